"""Trains the default method's dictionary of patches."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core, phantoms
from sparsetomo._arguments import as_count, as_numbers, as_threads
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo._volume_scenes import VOLUME_KINDS, generate_volume
from sparsetomo.grid import Grid

_USER_GROUP_COUNT = 640
_SCENES_PER_FAMILY = 4000
_VOLUME_GROUP_COUNT = 512
_VOLUMES_PER_KIND = 40
_VOLUME_SIZE = 22


class _SceneFamily(NamedTuple):
    generator: phantoms.SceneGenerator
    group_count: int
    weight: float


# Each family trains its own groups. Trained on a mixture, every group had to allow for corners
# and blur as well, and the error on generated discs was a sixth higher.
_FAMILIES = (
    _SceneFamily(phantoms.make_scene_generator(["disc"], (0.12, 0.5)), 480, 1.0),
    _SceneFamily(phantoms.make_scene_generator(["ellipse", "ring", "blob"], (0.25, 0.8)), 200, 0.7),
    _SceneFamily(
        phantoms.make_scene_generator(["box", "polygon", "arc", "stroke"], (0.25, 0.8)), 360, 0.7
    ),
    _SceneFamily(
        phantoms.make_scene_generator(["ellipse", "blob"], (0.4, 0.9), coated=True), 120, 0.5
    ),
    _SceneFamily(phantoms.draw_random_shapes, 120, 0.5),
)


def learn_patch_dictionary(
    images: Iterable[ArrayLike] | None = None,
    *,
    rank: int = 2,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> NDArray[np.float32]:
    """Patches for `reconstruct(..., dictionary=)`, as a matrix with one 6 x 6 atom a column.

    Args:
        images: Real maps (ny, nx) like the objects to image, of any offset and scale, with 12 to
            16 pixels per wavelength. Without any, it learns generated shapes; with seed 0 that
            is how the built-in dictionary was made.
        rank: 3 for 3-D scans. The maps are then (nz, ny, nx), and the atoms 4 x 4 x 4.
        seed: The same seed gives the same atoms, whatever the number of threads.
        threads: How many to use; all by default.
        progress: True or False for a bar, or a callable (stage, done, total).
    """
    seed = as_count(seed, "seed", minimum=0)
    if as_count(rank, "rank") not in (2, 3):
        raise ValueError(f"rank must be 2 or 3, not {rank}")
    with open_progress_hook(progress) as hook:

        def learn_groups(maps: Iterable[ArrayLike], group_count: int) -> NDArray[np.float32]:
            arrays = [
                as_numbers(image, "images") for image in (maps if np.iterable(maps) else [maps])
            ]
            if any(array.ndim != rank or array.size == 0 for array in arrays):
                raise ValueError(f"images must be a sequence or stack of {rank}-D maps")
            depths = [len(array) for array in arrays if rank == 3]
            rows = [array.reshape(-1, array.shape[-1]) for array in arrays]
            return _core.learn_patch_dictionary(
                rows, depths, group_count, seed, as_threads(threads), hook
            )

        if images is not None:
            return learn_groups(images, _USER_GROUP_COUNT if rank == 2 else _VOLUME_GROUP_COUNT)
        if rank == 3:
            rng = np.random.default_rng(seed)
            kinds = VOLUME_KINDS * _VOLUMES_PER_KIND
            return learn_groups(
                [generate_volume(k, _VOLUME_SIZE, rng) for k in kinds], _VOLUME_GROUP_COUNT
            )
        grid = Grid.square(32, side=2.0)
        parts = []
        for family in _FAMILIES:
            scenes = phantoms.generate_scenes(
                family.generator, grid, seed, _SCENES_PER_FAMILY, (1.05, 2)
            )
            parts.append(family.weight * learn_groups(scenes, family.group_count))
        return np.hstack(parts)
