"""Training a U-Net for one scan."""

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core, phantoms
from sparsetomo._arguments import as_count, as_numbers, check_type
from sparsetomo._files import PathLike, check_archive_output, check_output
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo._scenes import get_background_permittivity, resolve_grid, simulate_like
from sparsetomo.grid import Grid
from sparsetomo.measurement import Measurement
from sparsetomo.unet import check_rank

_SIMULATION_BATCH_SIZE = 32


def train_unet(
    path: PathLike,
    scan: Measurement,
    grid: Grid | None = None,
    *,
    scenes: int | ArrayLike = 4800,
    permittivity: tuple[complex, complex] | None = None,
    noise: float = 0.05,
    epochs: int = 4,
    width: int = 64,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> None:
    """Simulate a training set, train the U-Net on it, and save the model for `method="unet"`.

    Each epoch ends with a checkpoint beside `path`. The same call continues from it.

    Args:
        path: The `.npz` file to write.
        scan: A measurement with the setup, mask and weights to train for; its field is unused.
        grid: By default the one that `reconstruct` would take for `scan`.
        scenes: How many random disc scenes to draw, or your own maps of permittivity
            (n, ny, nx). Complex values are those at the lowest frequency.
        permittivity: The range of the discs' values; by default 1 to 1.5 times the background's.
        noise: Added to the simulated fields, as a fraction of their norm.
        epochs: Passes over the scenes.
        width: The channels of the first level. The others have twice and four times as many.
        seed: Seeds the scenes, the noise and the training.
        threads: By default every core.
        progress: As for `reconstruct`.
    """
    check_type(scan, Measurement, "scan")
    check_rank(scan.setup)
    from sparsetomo.unet.fitting import fit_network
    from sparsetomo.unet.model import KIND, MAX_WIDTH, UNetModel, compute_relative_weights
    from sparsetomo.unet.network import limit_threads, torch
    from sparsetomo.unet.symmetry import find_symmetries

    path = check_archive_output(path, KIND)
    checkpoint = check_output(path.with_suffix(".checkpoint.npz"))
    grid, seed = resolve_grid(scan, grid), as_count(seed, "seed", minimum=0)
    epochs, width = as_count(epochs, "epochs"), as_count(width, "width", minimum=4)
    if width > MAX_WIDTH or min(grid.shape) < 8:
        raise ValueError(f"width must be at most {MAX_WIDTH}, and the grid at least 8 x 8")
    background = get_background_permittivity(scan.setup)
    if np.ndim(scenes) == 0:
        count = as_count(scenes, "scenes")
        value_range = (
            (background, background + background.real / 2) if permittivity is None else permittivity
        )
        scenes = phantoms.discs(
            grid, seed, count=count, permittivity=value_range, background=background
        )
    objects = as_numbers(scenes, "scenes", allow_complex=True)
    if objects.shape[1:] != grid.shape or not (objects != background).any():
        raise ValueError(f"scenes must be maps of shape {grid.shape}, and not all empty")
    # About 40 maps of float32 are kept for each channel and each scene of a batch.
    _core.require_memory(64 * objects.size + 1280 * width * objects[0].size, "the training")

    scale = float(np.sqrt(np.mean(np.abs(objects - background) ** 2)))
    lossy = bool((objects.imag != background.imag).any())
    model = UNetModel(scan.setup, grid, compute_relative_weights(scan), scale, lossy)
    inputs = []
    with open_progress_hook(progress) as hook, limit_threads(threads):
        for first in range(0, len(objects), _SIMULATION_BATCH_SIZE):
            batch = objects[first : first + _SIMULATION_BATCH_SIZE]
            options = {"noise": noise, "seed": seed + first, "threads": threads, "progress": False}
            for data in simulate_like(scan, batch, grid, tolerance=1e-3, **options):
                inputs.append(model.make_network_input(data, threads))
            if hook:
                hook("simulating", len(inputs), len(objects))
        pairs = torch.stack([torch.stack(inputs), model.encode(objects)], 1)
        fit_network(
            model, pairs, find_symmetries(scan, grid), width, epochs, seed, checkpoint, hook
        )
    model.save(path)
    checkpoint.unlink()
