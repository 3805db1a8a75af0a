"""The flips and quarter turns that leave a scan unchanged, used for data augmentation."""

import itertools
from typing import Any

import numpy as np

from sparsetomo.antennas import PlaneWaves
from sparsetomo.grid import Grid
from sparsetomo.measurement import Measurement
from sparsetomo.unet.model import compute_relative_weights


def find_symmetries(scan: Measurement, grid: Grid) -> list[tuple[bool, list[int]]]:
    """Each as (swap x and y, the axes to flip afterwards), with x as axis -1 and y as -2."""
    if scan.setup.enclosure and any(grid.center):
        return [(False, [])]  # The wall is symmetric about the origin only.
    sources: Any = scan.setup.transmitters
    if isinstance(sources, PlaneWaves):
        transmitters = np.column_stack([np.cos(sources.angles), np.sin(sources.angles)])
    else:
        transmitters = sources.positions - grid.center
    antennas, weights = (
        (scan.setup.receivers - grid.center, transmitters),
        compute_relative_weights(scan),
    )
    symmetry_list = []
    for swap, x_sign, y_sign in itertools.product((False, True), (1, -1), (1, -1)):
        if swap and grid.shape[0] != grid.shape[1]:
            continue
        permutations = []
        for points in antennas:
            transformed = (points[:, ::-1] if swap else points) * (x_sign, y_sign)
            distances = np.linalg.norm(transformed[:, None] - points, axis=2)
            if distances.min(1).max() <= 1e-5 * np.abs(points).max():
                permutations.append(distances.argmin(1))
        is_identity = not swap and x_sign == y_sign == 1
        if is_identity or (
            len(permutations) == 2
            and np.allclose(weights[:, permutations[0]][..., permutations[1]], weights)
        ):
            symmetry_list.append(
                (swap, [axis for axis, sign in ((-1, x_sign), (-2, y_sign)) if sign < 0])
            )
    return symmetry_list
