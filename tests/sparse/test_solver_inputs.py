"""What every solver has in common: shapes, types, threads, interruption and bad input."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator

from sparse_problems import make_sparse_problem
from sparsetomo import Dictionary
from sparsetomo.sparse import basis_pursuit, cosamp, fista, lasso, omp

SOLVERS = [
    partial(fista, penalty=0.1),
    partial(lasso, penalty=0.1),
    partial(basis_pursuit, noise=0.1),
    partial(omp, nonzeros=3),
    partial(cosamp, nonzeros=3),
]
solvers = pytest.mark.parametrize("solve", SOLVERS, ids=lambda solve: solve.func.__name__)
MATRIX, _, SIGNALS = make_sparse_problem(12, 30, 3, 6)


@solvers
def test_shapes_and_layouts(solve):
    codes = solve(MATRIX, SIGNALS)
    strided = np.repeat(MATRIX, 2, axis=1)[:, ::2]
    np.testing.assert_array_equal(solve(strided, SIGNALS.astype(">f8")), codes)
    np.testing.assert_array_equal(solve(MATRIX, SIGNALS.reshape(2, 3, 12)), codes.reshape(2, 3, 30))
    np.testing.assert_array_equal(
        solve(Dictionary(MATRIX, (3, 4)), SIGNALS.reshape(6, 3, 4)), codes
    )
    np.testing.assert_array_equal(solve(MATRIX, SIGNALS, sparse=True).toarray(), codes)
    np.testing.assert_allclose(solve(MATRIX.tolist(), SIGNALS[0].tolist()), codes[0], atol=1e-4)
    assert solve(MATRIX.astype("f"), SIGNALS).dtype == float
    assert not solve(MATRIX, np.zeros(12, int)).any()


@solvers
@pytest.mark.parametrize(("atoms", "count"), [(70, 130), (2500, 1)])
def test_result_is_independent_of_thread_count(solve, atoms, count):
    matrix, _, signals = make_sparse_problem(
        260 if count == 1 else 20, atoms, 3, count, noise=0.005
    )
    np.testing.assert_array_equal(
        solve(matrix, signals, threads=3), solve(matrix, signals, threads=1)
    )


def test_calls_from_several_python_threads():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda solve: solve(MATRIX, SIGNALS), SOLVERS * 2))
    for solve, result in zip(SOLVERS * 2, results, strict=True):
        np.testing.assert_array_equal(result, solve(MATRIX, SIGNALS))


@solvers
def test_an_interrupt_stops_a_batch(solve):
    def raise_interrupt(stage, done, total):
        assert 0 < done < total == 600
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(MATRIX, np.tile(SIGNALS, (100, 1)), progress=raise_interrupt, threads=1)


def replace_last_entry(array, value):
    return np.where(np.arange(array.size).reshape(array.shape) == array.size - 1, value, array)


@solvers
@pytest.mark.parametrize(
    ("matrix", "signals", "message"),
    [
        (replace_last_entry(MATRIX, np.nan), SIGNALS, "dictionary must be finite"),
        (MATRIX, replace_last_entry(SIGNALS, np.inf), "signals must be finite"),
        (MATRIX, replace_last_entry(SIGNALS, np.nan), "signals must be finite"),
        (MATRIX, SIGNALS.T, "must end in 12"),
        (MATRIX, SIGNALS[:0], "signals is empty"),
        (MATRIX, 1.0, "signals has shape"),
        (MATRIX[:, :0], SIGNALS, "dictionary must be a matrix"),
        (MATRIX[0], SIGNALS, "dictionary must be a matrix"),
        ("dct", SIGNALS, "dictionary must be numbers"),
        (MATRIX * 1e-200, SIGNALS, "rescale"),
        (MATRIX, SIGNALS * 1e-200, "rescale"),
        (MATRIX, np.ma.masked_less(SIGNALS, 0), "masked"),
        (LinearOperator((12, 30), MATRIX.dot), SIGNALS, "needs rmatvec"),
        (LinearOperator((12, 30), MATRIX.dot, (2 * MATRIX.T).dot), SIGNALS, "not the conjugate"),
    ],
)
def test_invalid_problem_raises_value_error(solve, matrix, signals, message):
    with pytest.raises(ValueError, match=message):
        solve(matrix, signals)


@pytest.mark.parametrize(
    ("solve", "options", "message"),
    [
        (lasso, {"penalty": -1}, "penalty"),
        (fista, {"penalty": np.nan}, "penalty"),
        (fista, {"penalty": 1, "tolerance": -1}, "tolerance"),
        (fista, {"penalty": 1, "max_iterations": 0}, "max_iterations"),
        (fista, {"penalty": 1, "nonnegative": True}, "complex"),
        (basis_pursuit, {"noise": -1}, "noise"),
        (omp, {}, "nonzeros, tolerance or both"),
        (omp, {"nonzeros": 2.5}, "whole number"),
        (cosamp, {"tolerance": -1}, "tolerance"),
    ],
)
def test_invalid_option_raises_value_error(solve, options, message):
    with pytest.raises(ValueError, match=message):
        solve(MATRIX, 1j * SIGNALS, **options)


def test_an_error_in_an_operator_reaches_the_caller(matrix_free):
    calls = iter(range(25))

    def apply_adjoint(signal):
        if next(calls) == 24:
            raise OSError("read failed")
        return MATRIX.T @ signal

    with pytest.raises(OSError, match="read failed"):
        fista(LinearOperator((12, 30), MATRIX.dot, apply_adjoint), SIGNALS, 0.01)
