import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy.sparse.linalg import aslinearoperator

from sparse_problems import (
    DTYPES,
    compute_optimality_error,
    draw_gaussian,
    is_single_precision,
    make_sparse_problem,
)
from sparsetomo.sparse import ConvergenceWarning, dct, fista, lasso

pytestmark = pytest.mark.filterwarnings("error")
solvers = pytest.mark.parametrize("solve", [fista, lasso])


@solvers
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("atoms", "count"), [(131, 1), (131, 53), (601, 2), (601, 53)])
def test_solution_satisfies_optimality_conditions(solve, dtype, order, atoms, count):
    matrix, _, signals = make_sparse_problem(47, atoms, 6, count, dtype, noise=0.05)
    codes = solve(np.asarray(matrix, order=order), np.asarray(signals, order=order), 0.1)
    assert codes.dtype == dtype
    assert compute_optimality_error(matrix, signals, codes, 0.1) < (
        5e-4 if is_single_precision(dtype) else 3e-6
    )


@solvers
@pytest.mark.parametrize("dtype", DTYPES)
def test_operator_solution_matches_matrix_solution(solve, dtype, matrix_free):
    matrix, _, signals = make_sparse_problem(40, 90, 4, 2, dtype, noise=0.02)
    matrix[:, :30] *= 30
    codes = solve(aslinearoperator(matrix), signals, 0.1)
    np.testing.assert_allclose(codes, lasso(matrix, signals, 0.1), atol=2e-3)


@solvers
def test_an_orthonormal_basis_gives_soft_thresholding(solve):
    basis = dct(50)
    signal = draw_gaussian(np.random.default_rng(0), 50, complex)
    exact = basis.matrix.T @ signal
    exact *= np.maximum(1 - 0.8 / abs(exact), 0)
    np.testing.assert_allclose(solve(basis, signal, 0.8), exact, atol=1e-5)


@solvers
@pytest.mark.parametrize("count", [1, 20])
def test_without_a_penalty_it_is_least_squares(solve, count):
    matrix, _, signals = make_sparse_problem(60, 20, 20, count, noise=0.3)
    matrix *= np.logspace(-4, 4, 20)
    scale = np.logspace(-4, 4, 20)
    exact = np.linalg.lstsq(matrix / scale, signals.T, rcond=None)[0].T
    np.testing.assert_allclose(solve(matrix, signals, 0) * scale, exact, atol=1e-6)
    positive = [scipy.optimize.nnls(matrix / scale, signal)[0] for signal in signals]
    actual = solve(matrix, signals, 0, nonnegative=True)
    np.testing.assert_allclose(actual * scale, positive, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 60])
def test_nearly_parallel_atoms(dtype, count):
    rng = np.random.default_rng(1)
    matrix = np.exp(-(((np.linspace(0, 1, 80)[:, None] - rng.random(700)) / 0.05) ** 2))
    signals = np.cumsum(rng.normal(size=(count, 80)), axis=1) / 8
    codes = lasso(matrix.astype(dtype), signals.astype(dtype), 0.05)
    assert compute_optimality_error(matrix, signals, codes, 0.05) < (
        1e-2 if is_single_precision(dtype) else 1e-5
    )


def test_a_support_as_large_as_the_signal():
    matrix, _, signals = make_sparse_problem(200, 500, 150, noise=0.1)
    codes = lasso(matrix, signals, 1e-4)
    assert np.count_nonzero(codes) > 190
    assert compute_optimality_error(matrix, signals, codes, 1e-4) < 1e-4


@solvers
@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    shape=some.tuples(some.integers(1, 24), some.integers(1, 70)),
    count=some.sampled_from([1, 9]),
    dtype=some.sampled_from([float, complex]),
    fraction=some.floats(0.02, 1.2),
    nonnegative=some.booleans(),
    seed=some.integers(0, 1000),
)
def test_repeated_zero_and_unscaled_atoms(solve, shape, count, dtype, fraction, nonnegative, seed):
    rng = np.random.default_rng(seed)
    matrix = draw_gaussian(rng, shape, dtype)[:, rng.integers(shape[1], size=shape[1])]
    matrix *= rng.choice([0, 1, 1, 1, -1, 0.1, 7], shape[1])
    signals = draw_gaussian(rng, (count, shape[0]), dtype)
    penalty = fraction * max(abs(signals @ matrix.conj()).max(), 1)
    nonnegative &= dtype is float
    codes = solve(matrix, signals, penalty, nonnegative=nonnegative)
    assert compute_optimality_error(matrix, signals, codes, penalty, nonnegative) < 1e-5
    assert not nonnegative or codes.min() >= 0


@solvers
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_result_is_scale_equivariant(solve, scale):
    matrix, _, signals = make_sparse_problem(30, 80, 4, dtype=np.float32, noise=0.05)
    scaled = solve(matrix, signals * np.float32(scale), 0.1 * scale)
    np.testing.assert_allclose(scaled / scale, solve(matrix, signals, 0.1), atol=1e-4)


@solvers
def test_iteration_limit_warns(solve):
    matrix, _, signals = make_sparse_problem(40, 100, 12, 3)
    with pytest.warns(ConvergenceWarning, match="3 of 3 signals"):
        solve(matrix, signals, 0.01, max_iterations=3)


def test_a_sparse_matrix_with_complex_signals(matrix_free):
    matrix = scipy.sparse.csr_array(scipy.sparse.random(40, 70, 0.3, random_state=0))
    signal = draw_gaussian(np.random.default_rng(0), 40, complex)
    assert (
        compute_optimality_error(matrix.toarray(), signal, lasso(matrix, signal, 0.5), 0.5) < 1e-5
    )
