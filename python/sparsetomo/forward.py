"""From an object to its fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import (
    as_choice,
    as_count,
    as_number,
    as_threads,
    broadcast_argument,
    check_type,
)
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.grid import Grid
from sparsetomo.maps import Maps, as_metal_mask, as_object_maps, split_maps
from sparsetomo.measurement import Measurement
from sparsetomo.result import Result
from sparsetomo.scan import Setup

_DEFAULTS = _core.SimulateOptions()
KERNELS = _core.Kernel.__members__


def simulate(
    permittivity: Any,
    grid: Grid,
    setup: Setup,
    *,
    conductivity: ArrayLike | None = None,
    metal: ArrayLike | None = None,
    noise: float = _DEFAULTS.noise,
    seed: int = _DEFAULTS.seed,
    kernel: str = _DEFAULTS.kernel.name,
    tolerance: float = _DEFAULTS.tolerance,
    threads: int | None = None,
    progress: Progress = None,
) -> Any:
    """The field that an object scatters. A grid too coarse for it is refined internally.

    Args:
        permittivity: Relative, as the mean over each pixel: a map in the grid's shape, or a
            stack of them to solve in parallel. It may be complex at one frequency, with loss as a
            positive imaginary part. It may also be `Maps`, a `Result`, or a mapping from
            materials (`Debye`, `ColeCole`, `Medium`) to the fraction of each pixel that they fill.
        grid: The map's pixels.
        setup: The antennas, frequencies and medium.
        conductivity: In S/m; it broadcasts to `permittivity`. By default the background's.
        metal: True in a perfect conductor, in 2-D only; it broadcasts to `permittivity`, whose
            values there and in enclosed holes have no effect.
        noise: The norm of added complex Gaussian noise, as a fraction of the field's norm at each
            frequency.
        seed: Seeds the noise. Map i of a stack uses `seed + i`.
        kernel: "spectral", or "pulse" for Richmond's method of moments. Only "pulse" equals a
            dense solve with `green_matrices`.
        tolerance: The accuracy of the field solves, as a relative residual.
        threads: By default every core.
        progress: False for no bar, True for one even off a terminal, or a callable
            `(stage, done, total)`.

    Returns:
        A `Measurement` that remembers `grid`; for a stack, a list of them.
    """
    check_type(grid, Grid, "grid")
    check_type(setup, Setup, "setup")
    _core.check(grid._native, setup._native)  # Refuses an oversized volume before it is copied.
    extras: dict[str, Any] = {}
    if isinstance(permittivity, Maps | Result | Mapping):
        if conductivity is not None:
            raise ValueError(
                "conductivity goes with an array, not with Maps, materials or a Result"
            )
        whole = as_object_maps(permittivity, grid, setup, "permittivity")
        (permittivity, conductivity), extras = whole, vars(whole)
    real, loss = split_maps(permittivity, conductivity, setup, "permittivity")
    if (
        real.ndim - grid.rank not in (0, 1)
        or real.size == 0
        or (grid.rank == 3 and real.shape[-3:] != grid.shape)
    ):
        raise ValueError(
            f"permittivity has shape {real.shape}, but must be a map of the grid's shape "
            f"{grid.shape}, or a stack of them"
        )
    if real.ndim == grid.rank:
        objects = [Maps(real, loss, **extras)]
    else:
        _core.require_memory(48 * real.size + 32 * len(real) * np.prod(setup.shape), "the stack")
        objects = [Maps(one, None if loss is None else loss[i]) for i, one in enumerate(real)]
    if metal is not None:
        masks = broadcast_argument(as_metal_mask(metal, "metal"), real.shape, "metal")
        for maps, mask in zip(objects, masks.reshape(-1, *real.shape[-grid.rank :]), strict=True):
            maps.metal = mask
    natives = [maps._native for maps in objects]
    options = _core.SimulateOptions()
    options.noise = as_number(noise, "noise")
    options.seed = as_count(seed, "seed", minimum=0)
    options.tolerance = as_number(tolerance, "tolerance")
    options.kernel = as_choice(kernel, "kernel", _core.Kernel)
    with open_progress_hook(progress) as hook:
        fields = _core.simulate(
            natives, grid._native, setup._native, options, as_threads(threads), hook
        )
    scans = [Measurement(setup, field, grid=grid) for field in fields]
    return scans[0] if real.ndim == grid.rank else scans


def incident_field(setup: Setup) -> NDArray[np.complex128]:
    """The field at the receivers in the empty background: (frequency, receiver, transmitter).

    It is 0 where a receiver stands on its transmitter.
    """
    check_type(setup, Setup, "setup")
    return np.array(_core.incident_field(setup._native))


def green_matrices(
    grid: Grid, setup: Setup, kernel: str = _DEFAULTS.kernel.name, *, threads: int | None = None
) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The dense Green's matrices of a setup of one frequency.

    With k^2 and the pixel area folded in, and chi = permittivity / background - 1,
    `E_t = E_i + G_D diag(chi) E_t` and `E_s = G_S diag(chi) E_t`.

    With the "pulse" kernel, a dense solve of these equals `simulate` on a grid that it need not
    refine. With "spectral", chi stands for values at the pixels' centres. A map holds means over
    pixels, which `simulate` converts first, so it is more accurate than that solve of the map.

    Returns:
        G_D (pixel, pixel) and G_S (receiver, pixel), with pixels in row order.
    """
    check_type(grid, Grid, "grid")
    check_type(setup, Setup, "setup")
    chosen = as_choice(kernel, "kernel", _core.Kernel)
    return _core.green_matrices(grid._native, setup._native, chosen, as_threads(threads))
