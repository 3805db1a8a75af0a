"""The plot of a scan's antennas, measured pairs and resolution."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from sparsetomo._files import PathLike
from sparsetomo.antennas import PlaneWaves
from sparsetomo.grid import Grid
from sparsetomo.measurement import Measurement
from sparsetomo.plotting.figures import AxesArgument, create_figure, save_figure, unpack_axes
from sparsetomo.plotting.maps import draw_map

_MAX_LABELS = 12
# Antenna labels closer than this fraction of the array's width would overlap.
_MIN_LABEL_SPACING = 0.09


def plot_scan_layout(
    data: Measurement,
    grid: Grid,
    resolution: Any,
    path: PathLike | None,
    ax: AxesArgument,
    vmin: float | None,
    vmax: float | None,
) -> Figure:
    """The figure of `sparsetomo.plot_layout`, with `resolution` in metres, or None in 3-D."""
    if ax is None:
        ax = create_figure(path, 14.5, 4.6, "constrained").subplots(1, 3)
    figure, (antenna_axes, pair_axes, resolution_axes) = unpack_axes(ax, [3])
    _draw_antennas(antenna_axes, data, grid, "xy")
    _draw_pairs(figure, pair_axes, data)
    if resolution is None:
        _draw_antennas(resolution_axes, data, grid, "xz")
        return save_figure(figure, path)
    image = draw_map(resolution_axes, resolution, grid, cmap="viridis_r", vmin=vmin, vmax=vmax)
    resolution_axes.set_title("how well the data constrain each pixel")
    figure.colorbar(image, label="smallest resolved detail (m)", shrink=0.85)
    return save_figure(figure, path)


def _draw_antennas(axes: Axes, data: Measurement, grid: Grid, plane: str) -> None:
    """The antennas, the imaging domain and any wall, projected on `plane`."""
    columns = ["xyz".index(name) for name in plane]
    center = np.take(grid.center, columns)
    (left, right), (bottom, top) = np.reshape(grid.extent, (-1, 2))[columns]
    region: Patch = Rectangle((left, bottom), right - left, top - bottom)
    if grid.radius is not None:
        region = Circle(tuple(center), grid.radius)
    region.set(facecolor="0.9", edgecolor="0.4", label="imaged region")
    axes.add_patch(region)
    if wall := data.setup.enclosure:
        axes.add_patch(Circle((0, 0), wall.radius, fill=False, linewidth=2, label="wall"))
    if (reference := data.reference) and grid == data.grid:
        style: Any = {"cmap": "Greens", "zorder": 1.5, "alpha": 0.6, "metal": reference.metal}
        draw_map(axes, reference.permittivity, grid, plane=plane, **style)
        axes.use_sticky_edges = False
    receivers = data.setup.receiver_positions[:, columns]
    transmitters: Any = data.setup.transmitters
    if hasattr(transmitters, "positions"):
        sources = transmitters.positions[:, columns]
        axes.plot(*sources.T, "^", color="tab:red", markersize=9, label="transmitters")
    else:
        if isinstance(transmitters, PlaneWaves):
            directions = np.c_[np.cos(transmitters.angles), np.sin(transmitters.angles)]
        else:
            directions = transmitters.directions[:, columns]
        max_radius = np.linalg.norm(receivers - center, axis=1).max()
        sources = center - 1.3 * max_radius * directions
        style = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.005}
        axes.quiver(*sources.T, *(0.22 * max_radius * directions).T, color="tab:red", **style)
    axes.plot(*receivers.T, ".", color="tab:blue", markersize=4, label="receivers")
    min_spacing = _MIN_LABEL_SPACING * np.ptp([*sources, *receivers, center], axis=0).max()
    _label_antennas(axes, sources, center, "tab:red", 13, min_spacing)
    if not np.array_equal(sources, receivers):
        _label_antennas(axes, receivers, center, "tab:blue", -16, min_spacing)
    axes.set(xlabel=f"{plane[0]} (m)", ylabel=f"{plane[1]} (m)", aspect="equal")
    axes.set_title("antennas, numbered from 1")
    axes.autoscale(tight=False)
    axes.margins(0.12)
    axes.locator_params(nbins=5)
    if plane == "xy":
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2 if wall else 3, frameon=False
        )


def _label_antennas(
    axes: Axes, positions: Any, center: Any, color: str, offset_points: float, min_spacing: float
) -> None:
    """Label a subset of the antennas, offset radially from `center` by `offset_points`."""
    labelled = np.empty((0, 2))
    for index in range(0, len(positions), -(-len(positions) // _MAX_LABELS)):
        if (np.linalg.norm(labelled - positions[index], axis=1) < min_spacing).any():
            continue
        labelled = np.vstack([labelled, positions[index]])
        outward = np.exp(1j * np.angle((positions[index] - center) @ [1, 1j])) * offset_points
        axes.annotate(
            str(index + 1),
            positions[index],
            (outward.real, outward.imag),
            textcoords="offset points",
            color=color,
            fontsize="small",
            ha="center",
            va="center",
        )


def _draw_pairs(figure: Figure, axes: Axes, data: Measurement) -> None:
    weights = (data.measured if data.weights is None else data.measured * data.weights).mean(axis=0)
    receivers, transmitters = weights.shape
    image = axes.imshow(
        np.ma.masked_equal(weights / weights.max(), 0),
        extent=(0.5, transmitters + 0.5, receivers + 0.5, 0.5),
        aspect="auto",
        interpolation="nearest",
        cmap="cividis",
        vmin=0,
    )
    axes.set(xlabel="transmitter", ylabel="receiver", title="pairs (blank: not used)", box_aspect=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    figure.colorbar(image, label="relative weight", shrink=0.85)
