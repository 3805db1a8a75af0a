"""Sparse codes of signals. Every solver takes its arguments as `fista` describes."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_number, as_threads
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.sparse._arrays import as_contiguous, as_floats, as_rows, promote_scalar_type
from sparsetomo.sparse._operators import DictionaryAdapter

_DEFAULT = _core.SolveOptions()

_ITERATION_LIMIT = "did not converge within max_iterations"
_TOLERANCE_NOT_MET = "could not be fitted to within tolerance"
_FAILURE_MESSAGES = {
    "fista": _ITERATION_LIMIT,
    "lasso": _ITERATION_LIMIT,
    "basis_pursuit": f"cannot be fitted to within noise, or {_ITERATION_LIMIT}",
    "omp": _TOLERANCE_NOT_MET,
    "cosamp": _TOLERANCE_NOT_MET,
}


class ConvergenceWarning(RuntimeWarning):
    """A solver did not converge on some signals. Their codes are the last iterates."""


def fista(
    dictionary: Any,
    signals: ArrayLike,
    penalty: float,
    *,
    nonnegative: bool = False,
    tolerance: float = _DEFAULT.tolerance,
    max_iterations: int = _DEFAULT.max_iterations,
    sparse: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Any:
    """Minimise 0.5 |y - A s|^2 + penalty |s|_1 by FISTA with restarts.

    Args:
        dictionary: A, (length, atoms), real or complex: an array, a `Dictionary`, a SciPy sparse
            matrix, or a `LinearOperator` that has `rmatvec`.
        signals: y, (length,) or one a row (..., length). A `Dictionary` also takes its
            `signal_shape` in place of the last axis, and then gives codes in its `code_shape`.
        penalty: the l1 weight. The code is zero from max |A^H y| up.
        nonnegative: keep every coefficient at or above zero; for real data only.
        tolerance: stop when the optimality conditions hold to this fraction of the penalty.
        max_iterations: stop with a `ConvergenceWarning` after this many.
        sparse: return a SciPy `csr_array` (signals, atoms), which saves memory on a large batch.
        threads: how many to use; all by default. The result does not depend on it.
        progress: True or False for a bar, or a callable (stage, done, total).

    Returns:
        The codes s, (..., atoms); in single precision if both inputs are.
    """
    options = _make_convex_options(nonnegative, tolerance, max_iterations)
    penalty = as_number(penalty, "penalty")
    return _encode_signals(
        "fista", dictionary, signals, penalty, options, sparse, threads, progress
    )


def lasso(
    dictionary: Any,
    signals: ArrayLike,
    penalty: float,
    *,
    nonnegative: bool = False,
    tolerance: float = _DEFAULT.tolerance,
    max_iterations: int = _DEFAULT.max_iterations,
    sparse: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Any:
    """Minimise 0.5 |y - A s|^2 + penalty |s|_1 by the fastest solver for the input.

    That is an exact active-set method for a real matrix, and otherwise FISTA. The arguments and
    the result, (..., atoms), are as in `fista`.
    """
    options = _make_convex_options(nonnegative, tolerance, max_iterations)
    penalty = as_number(penalty, "penalty")
    return _encode_signals(
        "lasso", dictionary, signals, penalty, options, sparse, threads, progress
    )


def basis_pursuit(
    dictionary: Any,
    signals: ArrayLike,
    noise: float = 0.0,
    *,
    nonnegative: bool = False,
    tolerance: float = _DEFAULT.tolerance,
    max_iterations: int = _DEFAULT.max_iterations,
    sparse: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Any:
    """The least |s|_1 with |y - A s| <= noise, a Euclidean norm in the units of the signals.

    The bound is met to within `tolerance` times |y|, and a `ConvergenceWarning` says if it cannot
    be. The other arguments and the result, (..., atoms), are as in `fista`.
    """
    options = _make_convex_options(nonnegative, tolerance, max_iterations)
    noise = as_number(noise, "noise")
    return _encode_signals(
        "basis_pursuit", dictionary, signals, noise, options, sparse, threads, progress
    )


def omp(
    dictionary: Any,
    signals: ArrayLike,
    nonzeros: int | None = None,
    *,
    tolerance: float | None = None,
    nonnegative: bool = False,
    order_recursive: bool = False,
    sparse: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Any:
    """Orthogonal matching pursuit: add the atom at the least angle to the residual, and refit.

    It stops at `nonzeros` atoms, or when the residual norm |y - A s| is at most `tolerance`; give
    either or both. With `order_recursive` it adds the atom that leaves the least residual after
    refitting, as SPAMS does, which fits a coherent dictionary a little better. The other arguments
    and the result, (..., atoms), are as in `fista`.
    """
    options = _make_greedy_options(nonzeros, tolerance, nonnegative, order_recursive)
    return _encode_signals("omp", dictionary, signals, 0, options, sparse, threads, progress)


def cosamp(
    dictionary: Any,
    signals: ArrayLike,
    nonzeros: int | None = None,
    *,
    tolerance: float | None = None,
    nonnegative: bool = False,
    sparse: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Any:
    """Compressive sampling matching pursuit, which selects many atoms at once and can drop them.

    With a `tolerance` the number of atoms grows until the residual norm meets it. The arguments
    and the result, (..., atoms), are as in `omp`.
    """
    options = _make_greedy_options(nonzeros, tolerance, nonnegative)
    return _encode_signals("cosamp", dictionary, signals, 0, options, sparse, threads, progress)


def _make_convex_options(nonnegative: bool, tolerance: float, max_iterations: int) -> Any:
    limit = as_count(max_iterations, "max_iterations")
    return _core.SolveOptions(bool(nonnegative), as_number(tolerance, "tolerance"), limit)


def _make_greedy_options(
    nonzeros: int | None, tolerance: float | None, nonnegative: bool, order_recursive: bool = False
) -> Any:
    return _core.GreedyOptions(
        None if nonzeros is None else as_count(nonzeros, "nonzeros"),
        None if tolerance is None else as_number(tolerance, "tolerance"),
        bool(nonnegative),
        bool(order_recursive),
    )


def _encode_signals(
    solver: str,
    dictionary: Any,
    signals: ArrayLike,
    parameter: float,
    options: Any,
    sparse: bool,
    threads: int | None,
    progress: Progress,
) -> Any:
    atoms, source = DictionaryAdapter(dictionary), as_floats(signals, "signals")
    if source.size == 0:
        raise ValueError("signals is empty")
    rows, batch, flat = as_rows(source, atoms.signal_shape, "signals")
    dtype, shape = promote_scalar_type(atoms.dtype, rows.dtype), (len(rows), atoms.count)
    if not sparse:
        _core.require_memory(dtype.itemsize * len(rows) * atoms.count, "without sparse=True, this")
    problem = (
        atoms.to_core_argument(dtype, len(rows)),
        as_contiguous(rows, dtype),
        parameter,
        options,
    )
    with open_progress_hook(progress) as hook:
        values, columns, starts, unconverged_count = _core.encode(
            solver, *problem, as_threads(threads), hook
        )
    if unconverged_count:
        message = (
            f"{solver}: {unconverged_count} of {len(rows)} signals {_FAILURE_MESSAGES[solver]}"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    if sparse:
        from scipy.sparse import csr_array

        fits_int32 = len(values) < 2**31
        return csr_array(
            (values, columns, starts.astype(np.int32) if fits_int32 else starts), shape
        )
    codes = np.zeros(shape, dtype)
    codes.ravel()[np.repeat(np.arange(0, codes.size, atoms.count), np.diff(starts)) + columns] = (
        values
    )
    return codes.reshape(*batch, *((atoms.count,) if flat else atoms.code_shape))
