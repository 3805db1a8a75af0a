"""The planes in which a map is drawn: itself in 2-D, and three orthogonal slices in 3-D."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo._arguments import as_vector
from sparsetomo.grid import Grid
from sparsetomo.scan import describe_range

PLANES = ("xy", "xz", "yz")
# Smoothing moves the maximum of a homogeneous object from its edge to its interior.
_SMOOTHING_FRACTION = 0.05


class Slice(NamedTuple):
    """Selects a plane of a map, with the first letter of `plane` along the columns.

    Attributes:
        plane: One of `PLANES`.
        subscript: Selects the plane from the map.
        extent: In metres, as `imshow` takes it.
        caption: Such as "z = 0.01 m"; empty in 2-D.
    """

    plane: str
    subscript: tuple[Any, ...]
    extent: tuple[float, ...]
    caption: str


def list_planes(grid: Grid) -> tuple[str, ...]:
    return PLANES if grid.rank == 3 else PLANES[:1]


def choose_slice_point(values: NDArray[Any], grid: Grid, through: ArrayLike | None) -> Any:
    """`through`, or else the (x, y, z) at which a volume differs most from its median."""
    if through is not None or grid.rank == 2:
        return through
    from scipy.ndimage import gaussian_filter

    masked = np.ma.masked_invalid(values)
    deviation = np.ma.filled(abs(masked - np.ma.median(masked)), 0)
    if not deviation.any():
        return grid.center
    smoothed = gaussian_filter(deviation, _SMOOTHING_FRACTION * max(grid.shape), mode="constant")
    iz, iy, ix = np.unravel_index(smoothed.argmax(), grid.shape)
    return grid.x[ix], grid.y[iy], grid.z[iz]


def make_slice(grid: Grid, plane: str, through: ArrayLike | None) -> Slice:
    """The layer of voxels in `plane` that is nearest to the point `through`."""
    if plane not in list_planes(grid):
        raise ValueError(f"plane must be one of {', '.join(list_planes(grid))}, not {plane!r}")
    if grid.rank == 2:
        if through is not None:
            raise ValueError("through selects slices of a volume, but grid is 2-D")
        return Slice(plane, (), grid.extent, "")
    point, limits = as_vector(through, "through"), np.reshape(grid.extent, (3, 2))
    if len(point) != 3 or not ((limits[:, 0] <= point) & (point <= limits[:, 1])).all():
        raise ValueError(f"through must be an (x, y, z) in metres within the grid, not {point}")
    normal = 2 - PLANES.index(plane)
    name: str = "xyz"[normal]
    centers = getattr(grid, name)
    layer = abs(centers - point[normal]).argmin()
    caption = f"{name} = {describe_range(centers[layer].round(12) + 0, 'm')}"
    index = (*[slice(None)] * (2 - normal), layer)
    return Slice(plane, index, tuple(np.delete(limits, normal, axis=0).flat), caption)
