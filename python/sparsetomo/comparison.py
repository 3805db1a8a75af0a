"""Several methods on the same scans."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparsetomo import metrics
from sparsetomo._arguments import as_count, check_type
from sparsetomo._candidates import (
    check_candidate,
    find_finished_grid,
    parse_candidates,
    run_candidate,
)
from sparsetomo._files import PathLike
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo._scenes import get_background_permittivity, get_conductivity_scale, resolve_grid
from sparsetomo._text import escape_text
from sparsetomo.grid import Grid
from sparsetomo.io.exports import write_table
from sparsetomo.maps import as_maps
from sparsetomo.measurement import Measurement
from sparsetomo.result import ReconstructionWarning, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Score(NamedTuple):
    """One method's means over the scans. The errors and the SSIM are None without a truth.

    Attributes:
        method: Its label.
        error_percent: |estimate - truth| / |truth| on the complex permittivity.
        ssim: The structural similarity of the permittivity, at most 1.
        misfit_percent: As in `Result`.
        seconds: For one reconstruction, with its set-up and its final forward solve; None for
            finished results.
        converged: The fraction of the results that converged.
        contrast_error_percent: |estimate - truth| / |truth - background| on the complex
            permittivity, so an empty image scores 100. Scans of an empty scene are left out.
    """

    method: str
    error_percent: float | None
    ssim: float | None
    misfit_percent: float
    seconds: float | None
    converged: float
    contrast_error_percent: float | None = None


# The heading and the format specification of each field of Score.
_COLUMNS = {
    "method": "",
    "error %": ".2f",
    "SSIM": ".3f",
    "misfit %": ".2f",
    "seconds": ".3f",
    "converged": ".0%",
    "contrast error %": ".1f",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The outcome of `compare`. It prints as a table, and a notebook also shows its maps.

    Attributes:
        scores: One for each method, by ascending contrast error or, without truth, misfit.
        results: Each method's results, by its label and then in the order of the scans.
        truths: The true complex permittivities at the lowest frequency, stacked; or None.
            They are NaN in metal, which the scores leave out.
        failures: The exception of each method that raised one. It has no score and no results.
    """

    scores: list[Score]
    results: dict[str, list[Result]]
    truths: NDArray[np.complex128] | None
    failures: dict[str, Exception] = field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        """Write the scores as a CSV table. A method that raised an exception has an empty row."""
        empty_cells = [None] * (len(Score._fields) - 1)
        rows = [*self.scores, *((label, *empty_cells) for label in self.failures)]
        write_table(path, Score._fields, rows)

    def plot(self, path: PathLike | None = None, scans: int = 2, **options: Any) -> "Figure":
        """Draw the permittivity on one colour scale, a row for each of `scans` scans.

        They are those whose truth varies most, or without truth the first. The default colour
        limits span the truth and the converged results. `options` are `ax`, `vmin`, `vmax`,
        `cmap` and `through`, as in `plots.plot_maps`.
        """
        from sparsetomo.plotting.maps import Panel, plot_panels

        first_results = next(iter(self.results.values()))
        order = np.arange(len(first_results))
        if self.truths is not None:
            order = np.argsort([-np.nanstd(truth.real) for truth in self.truths], kind="stable")
        rows = []
        for index in order[: as_count(scans, "scans")]:
            row, truth = [], None if self.truths is None else self.truths[index]
            if truth is not None:
                row.append(
                    Panel("truth", truth.real, first_results[index].grid, metal=np.isnan(truth))
                )
            for label, results in self.results.items():
                result, lines = results[index], [escape_text(label)]
                if truth is not None:
                    error = metrics.compute_contrast_error_percent(result, truth)
                    lines += [f"contrast error {error:.1f} %"] * bool(np.isfinite(error))
                lines += ["not converged"] * (not result.converged)
                title = "\n".join(lines)
                failed = not result.converged
                row.append(Panel(title, result.permittivity, result.grid, failed, result.metal))
            rows.append(row)
        return plot_panels(rows, path, **options)

    def _format_table(self) -> list[list[str]]:
        table = [list(_COLUMNS)]
        for score in self.scores:
            cells = zip(score, _COLUMNS.values(), strict=True)
            table.append(["-" if x is None else escape_text(format(x, spec)) for x, spec in cells])
        return table

    def _format_notes(self) -> list[str]:
        notes = [escape_text(f"{label} failed: {error}") for label, error in self.failures.items()]
        if self.truths is not None:
            notes.append(f"{metrics.ERROR_DEFINITION}; {metrics.CONTRAST_ERROR_DEFINITION}")
        return notes

    def __repr__(self) -> str:
        table = self._format_table()
        label_width, *widths = (max(map(len, column)) + 2 for column in zip(*table, strict=True))
        lines = [
            label.ljust(label_width) + "".join(map(str.rjust, cells, widths, strict=True))
            for label, *cells in table
        ]
        return "\n".join([*lines, *self._format_notes()])

    def _repr_png_(self) -> bytes:
        from sparsetomo.plotting.notebook import render_png

        return render_png(self.plot)

    def _repr_html_(self) -> str:
        from sparsetomo.plotting.notebook import render_html

        return render_html(self._format_table(), self._format_notes(), self._repr_png_())


def compare(
    data: Measurement | Sequence[Measurement],
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    grid: Grid | None = None,
    *,
    truth: Any = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Comparison:
    """Run methods on the same scans, one at a time, and score them.

    A method that raises an exception is reported with a warning, and the others are still scored.
    If all do, the first exception is raised.

    Args:
        data: One measurement, or a sequence of them.
        methods: A list, or a mapping from labels, of any of these. By default, every built-in
            method but "unet", which needs a model, and those that refuse the setup.

            - A method's name.
            - Its options, as in `{"als": {"alpha": 0.2}}` or `{"mine": {"method": "tv"}}`.
            - Several settings, as in `{"als": [{"alpha": 0.1}, {"alpha": 0.3}]}`.
            - A function of `(data, grid)` or `(data)` that returns a `Result`, or maps in any
              form that `start` takes.
            - A finished `Result`, or a list with one for each measurement.
        grid: By default that of a finished result, or else the one that `reconstruct` would take
            for the first measurement.
        truth: The object, in any form that `start` takes; for a sequence of measurements, a
            sequence of objects.
        threads: By default every core.
        progress: As for `reconstruct`.
    """
    if isinstance(data, Measurement):
        data, truth = [data], None if truth is None else [truth]
    if not isinstance(data, Sequence) or not data:
        raise ValueError("data must be a Measurement, or a sequence of at least one")
    for scan in data:
        check_type(scan, Measurement, "each of data")
    candidates = parse_candidates(methods, data)
    grid = resolve_grid(data[0], find_finished_grid(candidates) if grid is None else grid)
    truths = None if truth is None else _convert_truths(truth, data, grid)
    for label, specification in list(candidates.items()):
        try:
            check_candidate(specification, data[0], grid)
        except ValueError:
            if methods is not None or label == next(iter(candidates)):
                raise
            del candidates[label]  # A default entry that has no meaning for this setup.

    comparison = Comparison([], {}, truths)
    with open_progress_hook(progress) as hook:
        for position, (label, specification) in enumerate(candidates.items()):
            runs = []
            for index, scan in enumerate(data):
                try:
                    runs.append(run_candidate(label, specification, index, scan, grid, threads))
                    if truths is not None and runs[-1][0].grid != grid:
                        raise ValueError(f"its result is on {runs[-1][0].grid}, not on {grid}")
                except Exception as error:
                    comparison.failures[label] = error
                    break
                if hook:
                    hook("comparing", position * len(data) + index + 1, len(candidates) * len(data))
            else:
                comparison.results[label] = [result for result, _ in runs]
                comparison.scores.append(_compute_score(label, runs, truths))
    if not comparison.results:
        raise next(iter(comparison.failures.values()))
    for label, failure in comparison.failures.items():
        warnings.warn(f"method {label!r} failed: {failure}", ReconstructionWarning, stacklevel=2)
    comparison.scores.sort(key=_get_rank_key)
    return comparison


def _get_rank_key(score: Score) -> list[float]:
    values = (score.contrast_error_percent, score.error_percent, score.misfit_percent)
    return [np.inf if value is None or np.isnan(value) else value for value in values]


def _convert_truths(truths: Any, scans: Sequence[Measurement], grid: Grid) -> NDArray[Any]:
    if len(truths) != len(scans):
        raise ValueError(f"truth holds {len(truths)} objects, for {len(scans)} measurements")
    maps: list[Any] = []
    for truth, scan in zip(truths, scans, strict=True):
        permittivity, conductivity = converted = as_maps(truth, grid, scan.setup, "truth")
        if permittivity.shape != grid.shape or not np.isfinite(permittivity).all():
            raise ValueError(f"truth must be finite, and of the grid's shape {grid.shape}")
        if conductivity is None:
            maps.append(permittivity + 1j * get_background_permittivity(scan.setup).imag)
        else:
            maps.append(permittivity + 1j * conductivity / get_conductivity_scale(scan.setup))
        if converted.metal is not None:
            maps[-1] = np.where(converted.metal, np.nan, maps[-1])
    return np.array(maps)


def _average_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None and not np.isnan(value)]
    return float(np.mean(defined)) if defined else None


def _compute_score(
    label: str, runs: Sequence[tuple[Result, float | None]], truths: NDArray[Any] | None
) -> Score:
    results, durations = zip(*runs, strict=True)
    pairs = [] if truths is None else list(zip(results, truths, strict=True))
    data_range = 1.0 if truths is None else np.ptp(truths.real[~np.isnan(truths)]) or 1.0
    return Score(
        method=label,
        error_percent=_average_defined(metrics.compute_error_percent(*pair) for pair in pairs),
        ssim=_average_defined(
            metrics.compute_ssim(
                result.permittivity,
                np.where(np.isnan(truth), result.permittivity, truth.real),
                data_range,
            )
            for result, truth in pairs
        ),
        misfit_percent=100 * float(np.mean([result.misfit for result in results])),
        seconds=_average_defined(durations),
        converged=float(np.mean([result.converged for result in results])),
        contrast_error_percent=_average_defined(
            metrics.compute_contrast_error_percent(*pair) for pair in pairs
        ),
    )
