"""Plots of a result: its maps, its convergence and its data fit."""

import io
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from sparsetomo._arguments import check_type
from sparsetomo._files import PathLike
from sparsetomo._text import escape_text
from sparsetomo.forward import simulate
from sparsetomo.maps import Maps
from sparsetomo.measurement import Measurement
from sparsetomo.plotting.figures import (
    LITERAL_TEXT,
    AxesArgument,
    create_figure,
    save_figure,
    set_panel_title,
    unpack_axes,
)
from sparsetomo.plotting.maps import (
    CONDUCTIVITY_LABEL,
    PERMITTIVITY_LABEL,
    add_colorbar,
    draw_map,
    mask_map,
    resolve_color_limits,
)
from sparsetomo.plotting.slices import Slice, choose_slice_point, list_planes, make_slice
from sparsetomo.region_means import QUANTITIES, RegionMeans
from sparsetomo.resolution import compute_resolution
from sparsetomo.result import Result
from sparsetomo.scan import describe_frequencies

_MAX_DETAIL = 0.33  # A full ring resolves 0.28 wavelengths.
_MAX_POINTS = 5000  # More markers only occlude each other, and enlarge a vector file.


class _Quantity(NamedTuple):
    """One panel of `plot_result`."""

    values: NDArray[Any]
    label: str
    cmap: Any
    limits: tuple[float | None, float | None]
    is_shown_by_default: bool
    name: str = ""


def plot_result(
    result: Result,
    path: PathLike | io.BytesIO | None = None,
    *,
    ax: AxesArgument = None,
    vmin: float | None = None,
    vmax: float | None = None,
    cmap: Any = "viridis",
    conductivity_limits: tuple[float | None, float | None] = (None, None),
    uncertainty: Maps | None = None,
    region_means: RegionMeans | None = None,
    through: ArrayLike | None = None,
) -> Figure:
    """A result's permittivity and, unless it is uniform, its conductivity.

    Metal is grey. `vmin`, `vmax` and `cmap` apply to the permittivity, and `conductivity_limits`
    is in S/m. `uncertainty`, from `estimate_uncertainty`, adds the standard deviations, and
    `region_means`, from `estimate_region_means`, the outline and mean of each region. A volume is
    drawn as three orthogonal slices through the point `through`, by default that of the strongest
    contrast. `ax` has an Axes for the permittivity or for each of its slices, and optionally as
    many for the conductivity and then for each standard deviation. With a reference object,
    the change from it comes last.
    """
    check_type(result, Result, "result")
    if np.array(conductivity_limits, object).shape != (2,):
        raise ValueError(f"conductivity_limits must be (low, high), not {conductivity_limits!r}")
    has_loss_map = bool(np.ptp(result.conductivity) > 1e-6 * result.conductivity.max()) or any(
        limit is not None for limit in conductivity_limits
    )
    quantities = [
        _Quantity(result.permittivity, PERMITTIVITY_LABEL, cmap, (vmin, vmax), True, QUANTITIES[0]),
        _Quantity(
            result.conductivity,
            CONDUCTIVITY_LABEL,
            "magma",
            conductivity_limits,
            has_loss_map,
            QUANTITIES[1],
        ),
    ]
    if (
        region_means is not None
        and np.shape(getattr(region_means, "labels", ())) != result.grid.shape
    ):
        raise ValueError("region_means must be the outcome of estimate_region_means for this grid")
    changes = []
    if result.data.reference and result.data.grid == result.grid:
        changes = [
            quantity._replace(
                values=values,
                label=f"change in {quantity.label}",
                cmap="RdBu_r",
                name="",
                limits=(-(extreme := abs(values).max() or 1.0), extreme),
            )
            for quantity, values in zip(quantities, result.change, strict=True)
            if values is not None
        ]
    deviations = result._get_deviation_maps(uncertainty).values()
    for quantity, values in zip(quantities.copy(), deviations, strict=False):
        label = f"standard deviation of {quantity.label}"
        quantities.append(
            quantity._replace(values=values, label=label, cmap="cividis", limits=(0, None), name="")
        )
    quantities += changes
    grid, planes = result.grid, list_planes(result.grid)
    if ax is None:
        quantities = [quantity for quantity in quantities if quantity.is_shown_by_default]
        column_count = len(planes) if grid.rank == 3 else min(len(quantities), 2)
        row_count = math.ceil(len(quantities) * len(planes) / column_count)
        width, height = (4.3, 3.7) if grid.rank == 3 else (5.0, 4.2)
        figure = create_figure(path, width * column_count, height * row_count)
        cells = figure.add_gridspec(row_count, column_count)
        panels = [figure.add_subplot(cells[i]) for i in range(len(quantities) * len(planes))]
    else:
        figure, panels = unpack_axes(ax, [len(planes) * (i + 1) for i in range(len(quantities))])
    lowest = result.complex_permittivity()
    magnitude = abs(lowest - complex(np.median(lowest.real), np.median(lowest.imag)))
    point = choose_slice_point(
        np.where(result.metal, magnitude.max() + 1, magnitude), grid, through
    )
    groups = itertools.batched(panels, len(planes), strict=True)
    for group, quantity in zip(groups, quantities, strict=False):
        visible = [mask_map(quantity.values, grid, quantity.label, result.metal)]
        low, high = resolve_color_limits(visible, *quantity.limits)
        style = {"cmap": quantity.cmap, "vmin": low, "vmax": high, "metal": result.metal}
        for axes, plane in zip(group, planes, strict=True):
            image = draw_map(axes, quantity.values, grid, plane=plane, through=point, **style)
            if region_means is not None and quantity.name:
                _draw_regions(axes, region_means, quantity.name, make_slice(grid, plane, point))
        add_colorbar(image, group, quantity.label, visible)
        if grid.rank == 2 and {"limited_aperture", "few_readings"} & {*result.diagnoses}:
            _hatch_unresolved_pixels(group[0], result)
    _set_status_title(figure, result, None if ax is None else panels[0])
    return save_figure(figure, path)


def _hatch_unresolved_pixels(axes: Axes, result: Result) -> None:
    """Hatch where the readings alone resolve no detail of `_MAX_DETAIL` shortest wavelengths."""
    noise = np.clip(result.noise_level or result.misfit, 0.05, 1)
    detail = compute_resolution(result.corrected_data, result.grid, noise)
    limit = _MAX_DETAIL * 2 * np.pi / abs(result.setup.wavenumbers).max()
    if min(detail.shape) > 1 and np.nanmax(detail) > limit:
        hatching = axes.contourf(
            result.grid.x, result.grid.y, detail, [limit, np.inf], colors="none", hatches=["//"]
        )
        hatching.set_edgecolor("0.7")
        axes.set_xlabel("x (m); hatched: poorly resolved by the data")


def _draw_regions(axes: Axes, regions: RegionMeans, quantity: str, section: Slice) -> None:
    """Outline each region, and write its mean at the point furthest inside it."""
    from scipy.ndimage import distance_transform_edt

    labels = np.pad(regions.labels[section.subscript], 1)
    left, right, bottom, _ = section.extent
    pixel = (right - left) / (labels.shape[1] - 2)
    y, x = (pixel * (np.arange(count) - 0.5) for count in labels.shape)
    box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    for label in sorted(regions.means.keys() & set(labels.flat)):
        axes.contour(left + x, bottom + y, labels == label, [0.5], colors="white", linewidths=0.8)
        depth = distance_transform_edt(labels == label)
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        text = regions.format_mean(label, quantity)
        axes.text(
            left + x[column],
            bottom + y[row],
            text,
            ha="center",
            va="center",
            fontsize="small",
            bbox=box,
        )
    axes.set(xlim=section.extent[:2], ylim=section.extent[2:])


def plot_fit(result: Result, path: PathLike | None = None, *, ax: AxesArgument = None) -> Figure:
    """A result's convergence, and the measured against the predicted field. `ax` is three Axes."""
    check_type(result, Result, "result")
    panels: Sequence[Axes]
    if ax is None:
        figure = create_figure(path, 13, 3.9, "constrained")
        panels = figure.subplots(1, 3, width_ratios=(1, 1.4, 1))
    else:
        figure, panels = unpack_axes(ax, [3])
    _draw_convergence(panels[0], result)
    data = result.corrected_data
    is_frequency_used = np.isin(data.setup.frequencies, result.frequencies)
    is_used = data.measured & is_frequency_used[:, None, None]
    is_used = is_used if is_used.any() else data.measured
    # The field of a reference object would hide the fit to the change.
    known: Any = 0
    if data.reference and data.grid:
        known = simulate(data.reference, data.grid, data.setup).scattered
    measured, predicted = data.scattered - known, result.predicted - known
    _draw_single_view(panels[1], data, (measured, predicted), is_used)
    _draw_all_readings(panels[2], measured[is_used], predicted[is_used])
    if ax is None or not result.converged:
        _set_status_title(figure, result, None if ax is None else panels[0])
    return save_figure(figure, path)


def format_status(result: Result) -> str:
    text = f"misfit {100 * result.misfit:.1f} %"
    if result.change_misfit is not None:
        text += f", {100 * result.change_misfit:.1f} % of the change"
    return text + ("" if result.converged else ": not converged")


def _set_status_title(figure: Figure, result: Result, axes: Axes | None) -> None:
    """Title `axes` or, if that is None, the figure."""
    title = f"{escape_text(result.method)}, {format_status(result)}"
    style: dict[str, Any] = {} if result.converged else {"color": "tab:red"}
    if axes is None:
        figure.suptitle(title, **LITERAL_TEXT, **style)
    else:
        set_panel_title(axes, title, axes.bbox.width / figure.dpi, **style)


def _draw_convergence(axes: Axes, result: Result) -> None:
    steps = np.arange(1, len(result.history) + 1)
    axes.plot(steps, 100 * result.history, ".-", label="the method's residual")
    misfit = result.change_misfit or result.misfit
    axes.axhline(100 * misfit, color="tab:orange", label="final misfit")
    if result.noise_level:
        axes.axhline(100 * result.noise_level, color="grey", linestyle="--", label="noise")
    if misfit > 0:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1e3 * low else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.set_xlim(0, len(steps) + 1)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set(xlabel="iteration", ylabel="relative residual (%)", title="convergence")
    axes.legend()


def _draw_single_view(axes: Axes, data: Measurement, fields: tuple[Any, Any], is_used: Any) -> None:
    frequency, transmitter = np.argwhere(is_used.any(axis=1))[0]
    view = (frequency, slice(None), transmitter)
    measured, predicted = (
        np.where(is_used[view], field[view], complex(np.nan, np.nan)) for field in fields
    )
    numbers = np.arange(1, len(measured) + 1)  # As scan files and the layout count antennas.
    for part, name, color in ((np.real, "real", "tab:blue"), (np.imag, "imaginary", "tab:orange")):
        axes.plot(numbers, part(measured), ".", color=color, label=f"{name}, measured")
        axes.plot(numbers, part(predicted), color=color, linewidth=1, label=f"{name}, predicted")
    frequency_label = describe_frequencies(data.setup.frequencies[[frequency]])
    axes.set(
        xlabel="receiver, from 1",
        ylabel="change in the field" if data.reference else "scattered field",
        title=f"transmitter {transmitter + 1}, {frequency_label}",
    )
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.margins(y=0.25)
    axes.legend(fontsize="small", ncols=2, loc="lower center")


def _draw_all_readings(axes: Axes, measured: Any, predicted: Any) -> None:
    subset = slice(None, None, -(-len(measured) // _MAX_POINTS))
    for part, name in ((np.real, "real"), (np.imag, "imaginary")):
        axes.plot(part(measured[subset]), part(predicted[subset]), ".", markersize=2, label=name)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    axes.set(xlabel="measured", ylabel="predicted", title="all views")
    axes.locator_params(nbins=4)
    axes.ticklabel_format(scilimits=(-2, 3))
    axes.legend(markerscale=4)
