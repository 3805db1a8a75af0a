"""The plot of what self-calibration found."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from sparsetomo._arguments import check_type
from sparsetomo._files import PathLike
from sparsetomo.calibration_record import (
    AntennaFactors,
    CalibrationRecord,
    stack_antenna_positions,
)
from sparsetomo.plotting.figures import AxesArgument, create_figure, save_figure, unpack_axes

# The largest displacement is drawn at this fraction of the array's width.
_ARROW_FRACTION = 0.12
_TITLE_TOPICS = ("calibration", "incident scan", "permittivity", "conductivity")


def plot_calibration(
    record: CalibrationRecord, path: PathLike | None = None, *, ax: AxesArgument = None
) -> Figure:
    """The refined positions, each antenna's gain and drift, and the rejected readings.

    `record` is `result.calibration` or `data.calibration`, and `ax` is four Axes.
    """
    check_type(record, CalibrationRecord, "record")
    if ax is None:
        figure = create_figure(path, 15, 4.3, "constrained")
        topics = record.describe()
        shown = [name for name in _TITLE_TOPICS if name in topics]
        figure.suptitle("; ".join(f"{name}: {topics[name]}" for name in shown), wrap=True)
        ax = figure.subplots(1, 4)
    figure, (position_axes, gain_axes, drift_axes, outlier_axes) = unpack_axes(ax, [4])
    _draw_positions(position_axes, record)
    levels = record.gains and [20 * np.log10(abs(gains)) for gains in record.gains]
    levels = levels and [level - np.median(level, axis=1, keepdims=True) for level in levels]
    _draw_per_antenna(gain_axes, levels, record, "gain", "dB from the median")
    changes = record.drift and [100 * abs(drift - 1) for drift in record.drift]
    _draw_per_antenna(drift_axes, changes, record, "drift", "change between the scans (%)")
    _draw_outliers(outlier_axes, record)
    return save_figure(figure, path)


def _draw_positions(axes: Axes, record: CalibrationRecord) -> None:
    nominal = stack_antenna_positions(record.nominal_setup)[:, :2]
    shifts = stack_antenna_positions(record.setup)[:, :2] - nominal
    axes.plot(*nominal.T, ".", color="tab:blue")
    title = "positions: as stated"
    if largest := np.linalg.norm(shifts, axis=1).max():
        magnification = max(1, round(_ARROW_FRACTION * np.ptp(nominal, axis=0).max() / largest))
        arrows = magnification * shifts
        axes.quiver(*nominal.T, *arrows.T, angles="xy", scale_units="xy", scale=1, color="tab:red")
        title = f"position errors, magnified {magnification} times"
    if wall := record.setup.enclosure:
        axes.add_patch(Circle((0, 0), wall.radius, fill=False, color="0.4"))
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", title=title)
    axes.margins(0.15)
    axes.locator_params(nbins=4)


def _draw_per_antenna(
    axes: Axes, values: list[np.ndarray] | None, record: CalibrationRecord, title: str, label: str
) -> None:
    """The median over the frequencies of (frequency, antenna) `values` for each role."""
    if not values:
        axes.set(title=f"{title}: none estimated", xticks=[], yticks=[])
        return
    is_used = ~np.isin(record.setup.frequencies, record.excluded_frequencies)
    faults = record.faulty_receivers, record.faulty_transmitters
    roles = zip(AntennaFactors._fields, values, faults, ("o", "x"), strict=True)
    for role, per_frequency, faulty, marker in roles:
        medians = np.median(per_frequency[is_used], axis=0)
        axes.plot(np.arange(1, len(medians) + 1), medians, marker, fillstyle="none", label=role)
        for index in faulty:
            axes.axvspan(index + 0.5, index + 1.5, color="mistyrose", zorder=0)
    suffix = " (shaded: faulty)" if any(faults) else ""
    axes.set(xlabel="antenna, from 1", ylabel=label, title=title + suffix)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.legend(fontsize="small")


def _draw_outliers(axes: Axes, record: CalibrationRecord) -> None:
    receivers, transmitters = np.nonzero(record.rejected.any(axis=0))
    _, receiver_count, transmitter_count = record.setup.shape
    axes.plot(transmitters + 1, receivers + 1, "s", color="tab:red")
    axes.set(xlim=(0.5, transmitter_count + 0.5), ylim=(receiver_count + 0.5, 0.5), box_aspect=1)
    title = f"rejected readings: {record.rejected.sum()}"
    axes.set(xlabel="transmitter", ylabel="receiver", title=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
