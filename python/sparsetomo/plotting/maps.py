"""Colour maps of a quantity on a grid, alone or in panels with one colour scale."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from sparsetomo._arguments import as_number, check_type, split_masked
from sparsetomo._files import PathLike
from sparsetomo._text import escape_text
from sparsetomo.grid import Grid
from sparsetomo.plotting.figures import (
    LITERAL_TEXT,
    AxesArgument,
    create_figure,
    save_figure,
    set_panel_title,
    unpack_axes,
)
from sparsetomo.plotting.slices import choose_slice_point, list_planes, make_slice

PERMITTIVITY_LABEL = "relative permittivity"
CONDUCTIVITY_LABEL = "conductivity (S/m)"

_MAX_COLUMNS = 6
_PANEL_INCHES = 2.7
_METAL_COLOR = "silver"


class Panel(NamedTuple):
    """One map of a figure. A failed one has a red title, and does not set the colour scale."""

    title: str
    values: ArrayLike
    grid: Grid
    failed: bool = False
    metal: ArrayLike | None = None


class _InsetTickLocator(MaxNLocator):
    """Keeps ticks away from the ends of an axis, where labels of adjacent panels would overlap."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        margin = 0.09 * (vmax - vmin)
        low, high = sorted((vmin + margin, vmax - margin))
        ticks = np.asarray(super().tick_values(low, high))
        return ticks[(low <= ticks) & (ticks <= high)]


def draw_map(
    axes: Axes,
    values: ArrayLike,
    grid: Grid,
    *,
    metal: ArrayLike | None = None,
    plane: str = "xy",
    through: ArrayLike | None = None,
    **style: Any,
) -> AxesImage:
    """Draw one real map on `axes`, blank outside the imaging domain and grey where `metal` is true.

    Of a volume it draws the slice in `plane` ("xy", "xz" or "yz") through the point `through`, by
    default that of the strongest contrast. `style` is passed to `imshow`.
    """
    array = mask_map(values, grid, "values", metal)
    section = make_slice(grid, plane, choose_slice_point(array, grid, through))
    placement: Any = {"origin": "lower", "extent": section.extent, "interpolation": "nearest"}
    image = axes.imshow(array[section.subscript], **placement | style)
    if metal is not None and (mask := np.asarray(metal, bool)[section.subscript]).any():
        axes.imshow(
            np.ma.masked_equal(mask, False),
            ListedColormap([_METAL_COLOR]),
            zorder=image.zorder,
            **placement,
        )
        patch = Patch(facecolor=_METAL_COLOR, edgecolor="black", label="metal")
        axes.legend(handles=[patch], loc="upper right", fontsize="small")
    axes.set(xlabel=f"{plane[0]} (m)", ylabel=f"{plane[1]} (m)")
    if section.caption:
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 2}
        axes.text(0.03, 0.97, section.caption, transform=axes.transAxes, va="top", bbox=box)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(_InsetTickLocator(nbins=3, steps=[1, 2, 2.5, 4, 5, 10]))
    return image


def plot_maps(
    maps: Mapping[str, ArrayLike],
    grid: Grid,
    path: PathLike | None = None,
    *,
    label: str = PERMITTIVITY_LABEL,
    ax: AxesArgument = None,
    vmin: float | None = None,
    vmax: float | None = None,
    cmap: Any = None,
    metal: Mapping[str, ArrayLike] | None = None,
    through: ArrayLike | None = None,
) -> Figure:
    """Real maps side by side on one colour scale, each titled with its key.

    `metal` has a mask for each key whose map has metal. A volume is a column of three orthogonal
    slices through the point `through`, by default that of the first map's strongest contrast.
    `ax` has one Axes for each map or slice.
    """
    check_type(maps, Mapping, "maps")
    if not maps:
        raise ValueError("maps is empty")
    metal = {} if metal is None else metal
    check_type(metal, Mapping, "metal")
    panels = [Panel(title, values, grid, metal=metal.get(title)) for title, values in maps.items()]
    options: dict[str, Any] = {"label": label, "ax": ax, "vmin": vmin, "vmax": vmax, "cmap": cmap}
    return plot_panels([panels], path, through=through, **options)


def plot_panels(
    rows: Sequence[Sequence[Panel]],
    path: PathLike | io.BytesIO | None,
    *,
    label: str = PERMITTIVITY_LABEL,
    ax: AxesArgument = None,
    vmin: float | None = None,
    vmax: float | None = None,
    cmap: Any = None,
    through: ArrayLike | None = None,
) -> Figure:
    """Draw rows of equal length on one colour scale. A single long row is wrapped."""
    cells = []
    for row in rows:
        maps = [mask_map(p.values, p.grid, f"map {p.title!r}", p.metal) for p in row]
        point = choose_slice_point(maps[0], row[0].grid, through)
        for plane in list_planes(row[0].grid):
            cells += [(*pair, plane, point) for pair in zip(row, maps, strict=True)]
    arrays = [array for _, array, *_ in cells]
    converged = [array for panel, array, *_ in cells if not panel.failed]
    low, high = resolve_color_limits(converged or arrays, vmin, vmax)
    if ax is None:
        figure, all_axes = _create_panel_grid(path, len(cells) // len(rows[0]), len(rows[0]))
    else:
        figure, all_axes = unpack_axes(ax, [len(cells)])
    has_shared_axes = len({(panel.grid.extent, plane) for panel, _, plane, _ in cells}) == 1
    for axes, (panel, array, plane, point) in zip(all_axes, cells, strict=True):
        style = {"vmin": low, "vmax": high, "cmap": cmap, "metal": panel.metal}
        image = draw_map(axes, array, panel.grid, plane=plane, through=point, **style)
        width = _PANEL_INCHES - 0.3 if ax is None else axes.bbox.width / figure.dpi
        if plane == "xy":
            set_panel_title(
                axes, panel.title, width, **{"color": "tab:red"} if panel.failed else {}
            )
        if ax is None and has_shared_axes:
            axes.label_outer()
    add_colorbar(image, all_axes, label, arrays)
    return save_figure(figure, path)


def resolve_color_limits(
    arrays: Sequence[NDArray[Any]], vmin: float | None, vmax: float | None
) -> tuple[float, float]:
    """The given limits, with the range of the finite values of `arrays` as their defaults."""
    low, high = _compute_value_range(arrays)
    low = low if vmin is None else as_number(vmin, "vmin")
    high = max(high, low) if vmax is None else as_number(vmax, "vmax")
    low = min(low, high) if vmin is None else low
    if not -np.inf < low <= high < np.inf:
        raise ValueError(f"colour limits must be finite and ascending, not {vmin} and {vmax}")
    return low, high


def add_colorbar(
    image: AxesImage, all_axes: Sequence[Axes], label: str, arrays: Sequence[NDArray[Any]]
) -> None:
    """Add a colour bar, with an arrow at each end beyond which `arrays` have values."""
    (low, high), (vmin, vmax) = _compute_value_range(arrays), image.get_clim()
    extend: Any = ("neither", "min", "max", "both")[(low < vmin) + 2 * (high > vmax)]
    colorbar = all_axes[0].figure.colorbar(image, ax=list(all_axes), extend=extend)
    colorbar.set_label(escape_text(label), **LITERAL_TEXT)
    colorbar.ax.ticklabel_format(useOffset=False)


def _compute_value_range(arrays: Sequence[NDArray[Any]]) -> tuple[float, float]:
    values = np.concatenate([np.ma.masked_invalid(array).compressed() for array in arrays])
    return (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)


def _create_panel_grid(
    path: PathLike | io.BytesIO | None, row_count: int, column_count: int
) -> tuple[Figure, list[Axes]]:
    panel_count = row_count * column_count
    if row_count == 1:
        row_count = math.ceil(panel_count / _MAX_COLUMNS)
        column_count = math.ceil(panel_count / row_count)
    width, height = _PANEL_INCHES * column_count + 1.4, (_PANEL_INCHES + 0.6) * row_count + 0.4
    figure = create_figure(path, width, height)
    cells = figure.add_gridspec(row_count, column_count)
    return figure, [figure.add_subplot(cells[index]) for index in range(panel_count)]


def mask_map(values: ArrayLike, grid: Grid, name: str, metal: Any = None) -> NDArray[Any]:
    """`values`, masked outside the imaging domain and in metal."""
    check_type(grid, Grid, "grid")
    array, is_present = split_masked(values, name)
    if array.shape != grid.shape:
        raise ValueError(f"{name} has shape {array.shape}, but the grid has shape {grid.shape}")
    if metal is not None:
        if np.shape(metal) != grid.shape:
            raise ValueError(f"metal has shape {np.shape(metal)}, expected {grid.shape}")
        is_present = is_present & np.logical_not(metal)
    return np.ma.array(array, mask=~(is_present & grid.region))
