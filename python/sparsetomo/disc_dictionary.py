"""The dictionary of whole images that `als` uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import phantoms
from sparsetomo._arguments import as_count
from sparsetomo._progress import Progress
from sparsetomo.grid import Grid
from sparsetomo.sparse import Dictionary, learn_dictionary

_CHUNK_SIZE = 1024


def learn_disc_dictionary(
    images: int = 250_000,
    atoms: int = 4096,
    pixels: int = 32,
    penalty: float = 0.02,
    seed: int = 0,
    *,
    threads: int | None = None,
    progress: Progress = None,
) -> Dictionary:
    """Learn a dictionary (pixels^2, atoms) for `als` from a stream of random disc scenes.

    The defaults give the library's own. Each image of contrast is scaled to norm 1, so that all
    contrasts have equal weight, and is coded with the l1 weight `penalty`.
    """
    grid = Grid.square(as_count(pixels, "pixels", minimum=8), 2.0)
    images, atoms = as_count(images, "images"), as_count(atoms, "atoms")
    rng = np.random.default_rng(as_count(seed, "seed", minimum=0))

    def generate_single_disc() -> NDArray[Any]:
        radius = rng.uniform(0.15, 0.4)
        return phantoms.cylinders(grid, [(*rng.uniform(-1, 1, 2) * (0.95 - radius), radius, 2)])

    def generate_chunks() -> Iterator[NDArray[np.float32]]:
        for first in range(0, images, _CHUNK_SIZE):
            count = min(_CHUNK_SIZE, images - first)
            # The first images become the atoms. With one disc in each, als's error is halved.
            if first < atoms:
                contrast = np.array([generate_single_disc() for _ in range(count)]) - 1
            else:
                contrast = phantoms.discs(grid, int(rng.integers(2**62)), count=count) - 1
            yield (contrast / np.linalg.norm(contrast, axis=(1, 2), keepdims=True)).astype("f4")

    return learn_dictionary(
        generate_chunks(),
        atoms,
        penalty,
        seed=seed,
        count=images,
        threads=threads,
        progress=progress,
    )
