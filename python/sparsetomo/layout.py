"""A scan's resolution, and the layout plot for checking that its description was understood."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sparsetomo._arguments import check_type
from sparsetomo._files import PathLike
from sparsetomo._scenes import resolve_grid
from sparsetomo.grid import Grid
from sparsetomo.measurement import Measurement
from sparsetomo.plotting.figures import AxesArgument
from sparsetomo.plotting.layout import plot_scan_layout
from sparsetomo.resolution import compute_resolution


def resolution_map(
    data: Measurement, grid: Grid | None = None, *, noise: float = 0.05
) -> NDArray[np.float64]:
    """The size of the smallest detail that the readings resolve at each pixel: (ny, nx), metres.

    It follows from the antennas, frequencies, medium, mask and weights, for a weak change of
    permittivity in the empty background, and with no help from a prior. It is NaN outside the
    imaged region, and never below a fortieth of the grid's longer side.

    Args:
        data: The scan. Its field values play no part.
        grid: By default the measurement's, or else `choose_grid`'s.
        noise: The readings' error, as a fraction of the scattered field.
    """
    check_type(data, Measurement, "data")
    if data.setup.rank != 2:
        raise ValueError("resolution_map is for 2-D scans, and data is 3-D")
    return compute_resolution(data, resolve_grid(data, grid), noise)


def plot_layout(
    data: Measurement,
    grid: Grid | None = None,
    path: PathLike | None = None,
    *,
    ax: AxesArgument = None,
    vmin: float | None = None,
    vmax: float | None = None,
) -> Figure:
    """Draw the antennas, the weight of each pair, and the resolution at each pixel.

    `grid` defaults to the measurement's, or else to `choose_grid`'s. With a `path`, save the
    figure; without, leave it for `pyplot.show`. `ax` is three Axes, and `vmin` and `vmax` are the
    colour limits of the resolution, in metres. A 3-D scan has a side view of its
    antennas in place of the resolution.
    """
    grid = resolve_grid(data, grid)
    resolution = resolution_map(data, grid) if grid.rank == 2 else None
    return plot_scan_layout(data, grid, resolution, path, ax, vmin, vmax)
