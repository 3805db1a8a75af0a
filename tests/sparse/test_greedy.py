from functools import partial

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy.sparse.linalg import aslinearoperator

from sparse_problems import DTYPES, draw_gaussian, is_single_precision, make_sparse_problem
from sparsetomo.sparse import ConvergenceWarning, cosamp, omp

pytestmark = pytest.mark.filterwarnings("error")
solvers = pytest.mark.parametrize("solve", [omp, cosamp])


def run_reference_omp(matrix, signal, nonzeros):
    support, code = [], np.zeros(matrix.shape[1], matrix.dtype)
    for _ in range(nonzeros):
        angles = abs(matrix.conj().T @ (signal - matrix @ code)) / np.linalg.norm(matrix, axis=0)
        support.append(np.argmax(angles))
        code[support] = np.linalg.lstsq(matrix[:, support], signal, rcond=None)[0]
    return code


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("count", "nonzeros"), [(1, 7), (53, 7), (3, 70)])
def test_omp_matches_numpy_reference(dtype, order, count, nonzeros):
    matrix, _, signals = make_sparse_problem(90, 150, 20, count, dtype, noise=0.1)
    matrix *= np.linspace(0.5, 5, 150)
    codes = omp(np.asarray(matrix, order=order), np.asarray(signals, order=order), nonzeros)
    expected = [run_reference_omp(matrix, signal, nonzeros) for signal in signals]
    assert codes.dtype == dtype
    np.testing.assert_allclose(codes, expected, atol=1e-4 if is_single_precision(dtype) else 1e-11)


def run_forward_selection(matrix, signal, nonzeros):
    def compute_residual_energy(support):
        return np.linalg.lstsq(matrix[:, support], signal, rcond=None)[1].item()

    support = []
    for _ in range(nonzeros):
        others = set(range(matrix.shape[1])) - set(support)
        support.append(min(others, key=lambda atom: compute_residual_energy([*support, atom])))
    return sorted(support)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [1, 7])
def test_order_recursive_omp_is_forward_selection(dtype, count):
    matrix, _, signals = make_sparse_problem(12, 40, 12, count, dtype)
    matrix = (matrix + 0.3) * np.linspace(0.5, 5, 40, dtype="f")
    for signal, code in zip(signals, omp(matrix, signals, 6, order_recursive=True), strict=True):
        assert np.flatnonzero(code).tolist() == run_forward_selection(matrix, signal, 6)


@solvers
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [np.asarray, aslinearoperator])
@pytest.mark.parametrize("rule", [{"nonzeros": 5}, {"tolerance": 0}])
def test_sparse_code_is_recovered(solve, dtype, form, rule, matrix_free):
    matrix, codes, signals = make_sparse_problem(80, 160, 5, 6, dtype)
    actual = solve(form(matrix), signals, **rule)
    np.testing.assert_allclose(actual, codes, atol=1e-5 if is_single_precision(dtype) else 1e-12)


def test_coefficients_of_very_different_sizes():
    matrix, codes, _ = make_sparse_problem(64, 256, 6, 60)
    codes[codes != 0] *= np.tile(np.logspace(0, -10, 6), 60)
    actual = omp(matrix, codes @ matrix.T, 6)
    np.testing.assert_allclose(actual, codes, atol=1e-14)


@pytest.mark.parametrize("count", [1, 30])
def test_omp_stops_as_soon_as_the_tolerance_is_met(count):
    matrix, _, signals = make_sparse_problem(40, 100, 8, count, noise=0.1)
    for signal, code in zip(signals, omp(matrix, signals, tolerance=0.6), strict=True):
        shorter_code = run_reference_omp(matrix, signal, np.count_nonzero(code) - 1)
        assert (
            np.linalg.norm(signal - matrix @ code)
            <= 0.6
            < np.linalg.norm(signal - matrix @ shorter_code)
        )


@solvers
def test_a_tolerance_that_cannot_be_met_warns(solve):
    matrix, _, signals = make_sparse_problem(30, 5, 5, noise=0.1)
    with pytest.warns(ConvergenceWarning, match="tolerance"):
        code = solve(matrix, signals[0], tolerance=1e-3)
    np.testing.assert_allclose(code, np.linalg.lstsq(matrix, signals[0], rcond=None)[0])


@solvers
@pytest.mark.parametrize("count", [1, 20])
def test_unlimited_nonnegative_pursuit_is_nonnegative_least_squares(solve, count):
    rng = np.random.default_rng(0)
    matrix, signals = rng.random((30, 25)), rng.random((count, 30))
    expected = [scipy.optimize.nnls(matrix, signal)[0] for signal in signals]
    np.testing.assert_allclose(solve(matrix, signals, 25, nonnegative=True), expected, atol=1e-9)


@pytest.mark.parametrize("solve", [omp, partial(omp, order_recursive=True), cosamp])
@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    shape=some.tuples(some.integers(1, 20), some.integers(1, 70)),
    count=some.sampled_from([1, 17]),
    dtype=some.sampled_from([float, complex]),
    nonzeros=some.integers(1, 25),
    seed=some.integers(0, 1000),
)
def test_repeated_zero_and_unscaled_atoms(solve, shape, count, dtype, nonzeros, seed):
    rng = np.random.default_rng(seed)
    matrix = draw_gaussian(rng, shape, dtype)[:, rng.integers(shape[1], size=shape[1])]
    matrix *= rng.choice([0, 1, 1, -1, 1e-3, 1e3], shape[1])
    signals = draw_gaussian(rng, (count, shape[0]), dtype)
    for signal, code in zip(signals, solve(matrix, signals, nonzeros), strict=True):
        assert np.count_nonzero(code) == min(nonzeros, np.linalg.matrix_rank(matrix))
        used = matrix[:, code != 0]
        correlations = used.conj().T @ (signal - matrix @ code) / np.linalg.norm(used, axis=0)
        np.testing.assert_allclose(correlations, 0, atol=1e-8)


@pytest.mark.parametrize("order_recursive", [False, True])
def test_single_precision_is_stable_with_more_atoms_than_the_rank(order_recursive):
    rng = np.random.default_rng(0)
    random_walks = np.cumsum(rng.normal(size=(300, 48)), axis=1)
    random_walks = (random_walks - random_walks.mean(axis=1, keepdims=True)).astype(np.float32)
    matrix, signals = random_walks[:200].T, random_walks[200:]
    codes = omp(matrix, signals, 48, order_recursive=order_recursive)
    errors = np.linalg.norm(signals - codes @ matrix.T, axis=1) / np.linalg.norm(signals, axis=1)
    assert errors.max() < 1e-2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "CF")
def test_omp_with_many_atoms_matches_numpy_reference(dtype, order):
    """Too many atoms for the Gram matrix; in double precision, pairs that int16 cannot separate."""
    matrix, _, signals = make_sparse_problem(33, 1501, 9, 11, dtype, noise=0.1)
    if not is_single_precision(dtype):
        matrix[:, 751:] = matrix[:, :750] + 1e-6 * matrix[:, 751:]
    matrix *= np.linspace(0.5, 5, 1501)
    codes = omp(np.asarray(matrix, order=order), signals, 6)
    expected = [run_reference_omp(matrix, signal, 6) for signal in signals]
    np.testing.assert_allclose(codes, expected, atol=1e-4 if is_single_precision(dtype) else 1e-11)


def test_order_recursive_omp_with_many_atoms_is_forward_selection():
    matrix, _, signals = make_sparse_problem(12, 400, 12, 5)
    for signal, code in zip(signals, omp(matrix, signals, 3, order_recursive=True), strict=True):
        assert np.flatnonzero(code).tolist() == run_forward_selection(matrix, signal, 3)
