"""Choosing a method's option by cross-validation on held-out readings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._arguments import as_count
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo._scenes import resolve_grid
from sparsetomo.antennas import Dipoles, LineSources
from sparsetomo.grid import Grid
from sparsetomo.inverse import Solver, emit_warnings
from sparsetomo.measurement import Measurement
from sparsetomo.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The held-out misfit for each value of an option.

    Attributes:
        option: The option's name.
        values: The values that were tried.
        misfits: For each, |predicted - measured| / |measured| over the held-out readings.
        best: The value with the least of these.
        result: The reconstruction from all readings with that value.
    """

    option: str
    values: tuple[Any, ...]
    misfits: NDArray[np.float64]
    best: Any
    result: Result

    def __repr__(self) -> str:
        rows = [
            f"{value if np.isscalar(value) else f'number {number}'!s:>12}  {misfit:15.3%}"
            + "  best" * (value is self.best)
            for number, (value, misfit) in enumerate(zip(self.values, self.misfits, strict=True), 1)
        ]
        return "\n".join([f"{self.option:>12}  held-out misfit", *rows])


def cross_validate(
    data: Measurement,
    option: str,
    values: Iterable[Any],
    grid: Grid | None = None,
    method: str | None = None,
    *,
    folds: int = 4,
    seed: int = 0,
    start: Any = None,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> CrossValidation:
    """Choose the value of an option, such as `alpha` of "als", that best predicts held-out data.

    The measured antenna pairs are assigned at random to folds. Each fold in turn is left out, at
    all frequencies, and predicted from an image of the others.

    Args:
        data: The measurement.
        option: The name of any option of the method.
        values: Those to try.
        grid: As for `reconstruct`, as are `method`, `start`, `threads`, `progress` and `options`.
        folds: How many; each value costs this many reconstructions.
        seed: Seeds the assignment.
    """
    grid = resolve_grid(data, start.grid if grid is None and isinstance(start, Result) else grid)
    values = tuple(values) if isinstance(values, Iterable) else ()
    if not values:
        raise ValueError("values must list at least one value to try")
    if not isinstance(option, str) or option in options:
        raise ValueError(f"option must name an option that is not also given, not {option!r}")
    fold_indices = _assign_folds(
        data, as_count(folds, "folds", minimum=2), as_count(seed, "seed", minimum=0)
    )
    solvers = [Solver(data.setup, grid, method, **options, **{option: value}) for value in values]
    squared_errors, energies = np.zeros((2, len(values)))
    with open_progress_hook(progress) as hook:
        for completed_count, (index, fold) in enumerate(np.ndindex(len(values), folds), 1):
            training_data = data.replace(mask=data.measured & (fold_indices != fold))
            trial = solvers[index]._solve_scan(training_data, start, threads, False)
            # The prediction is of the data as that inversion corrected them, e.g. for drift.
            expected = data.apply_calibration(trial.calibration)
            weights = _compute_scoring_weights(expected) * (fold_indices == fold)
            errors = trial.predicted - expected.scattered
            squared_errors[index] += np.linalg.norm(weights * errors) ** 2
            energies[index] += np.linalg.norm(weights * expected.scattered) ** 2
            if hook:
                hook("cross-validation", completed_count, len(values) * folds)
    misfits = np.sqrt(squared_errors / np.where(energies > 0, energies, 1))
    best = int(misfits.argmin())
    result = emit_warnings(solvers[best]._solve_scan(data, start, threads, progress))
    return CrossValidation(option, values, misfits, values[best], result)


def _compute_scoring_weights(data: Measurement) -> NDArray[np.float64]:
    """The user's weights, or else ones that equalize the frequencies, as the methods do."""
    if data.weights is not None:
        return data.measured * data.weights
    norms = np.linalg.norm(data.measured * data.scattered, axis=(1, 2), keepdims=True)
    return data.measured / np.where(norms > 0, norms, np.inf)


def _assign_folds(data: Measurement, folds: int, seed: int) -> NDArray[np.intp]:
    """The fold of each (receiver, transmitter), or -1 where nothing was measured.

    A pair and its reverse share a fold, because by reciprocity their readings are equal.
    """
    setup, measured = data.setup, data.measured.any(axis=0)
    pairs = np.arange(measured.size).reshape(measured.shape)
    if isinstance(setup.transmitters, LineSources | Dipoles):
        # In 3-D, an antenna is a position together with an axis.
        receivers = setup.receivers._list_arrays() if setup.rank == 3 else [setup.receivers]
        rows = np.block([receivers, setup.transmitters._list_arrays()])
        positions = np.round(rows, 6) + 0.0
        antenna = np.unique(positions, axis=0, return_inverse=True)[1].ravel()
        receiver, transmitter = np.ix_(*np.split(antenna, [len(setup.receivers)]))
        pairs = np.minimum(receiver, transmitter) * len(positions) + np.maximum(
            receiver, transmitter
        )
    unique_pairs, pair_indices = np.unique(pairs[measured], return_inverse=True)
    if len(unique_pairs) < folds:
        raise ValueError(f"folds is {folds}, but data has only {len(unique_pairs)} antenna pairs")
    fold_indices = np.full(measured.shape, -1)
    fold_indices[measured] = (
        np.random.default_rng(seed).permutation(len(unique_pairs))[pair_indices] % folds
    )
    return fold_indices
