import numpy as np
import pytest
import scipy.optimize
from scipy.sparse.linalg import aslinearoperator

from sparse_problems import (
    DTYPES,
    compute_optimality_error,
    is_single_precision,
    make_sparse_problem,
)
from sparsetomo.sparse import ConvergenceWarning, basis_pursuit

pytestmark = pytest.mark.filterwarnings("error")
forms = pytest.mark.parametrize("form", [np.asarray, aslinearoperator])


@forms
@pytest.mark.parametrize("dtype", DTYPES)
def test_sparse_code_is_recovered(form, dtype, matrix_free):
    matrix, codes, signals = make_sparse_problem(50, 120, 7, 3, dtype)
    actual = basis_pursuit(form(matrix), signals)
    np.testing.assert_allclose(actual, codes, atol=3e-4 if is_single_precision(dtype) else 1e-5)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("count", [1, 12])
def test_it_matches_linear_programming(nonnegative, count):
    matrix, _, signals = make_sparse_problem(20, 80, 20, count, noise=0.1)
    matrix *= np.linspace(0.2, 3, 80)
    matrix[:, 0], matrix[:, 1] = 0, matrix[:, 2]
    columns = matrix if nonnegative else np.c_[matrix, -matrix]
    codes = basis_pursuit(matrix, signals, nonnegative=nonnegative)
    for signal, code in zip(signals, codes, strict=True):
        best = scipy.optimize.linprog(np.ones(columns.shape[1]), A_eq=columns, b_eq=signal)
        assert abs(code).sum() == pytest.approx(best.fun, rel=1e-5)
        assert np.linalg.norm(signal - matrix @ code) <= 2e-6 * np.linalg.norm(signal)


@forms
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("noise", [0.1, 2.0])
def test_with_noise_it_is_the_lasso_with_that_residual(form, dtype, noise, matrix_free):
    matrix, _, signals = make_sparse_problem(40, 100, 5, 2, dtype, noise=0.03)
    for signal, code in zip(signals, basis_pursuit(form(matrix), signals, noise), strict=True):
        residual = signal - matrix @ code
        assert np.linalg.norm(residual) == pytest.approx(noise, abs=1e-4)
        penalty = abs(matrix.conj().T @ residual).max()
        assert compute_optimality_error(matrix, signal, code, penalty) < 5e-3


def test_a_signal_within_the_noise_has_no_code():
    assert not basis_pursuit(np.eye(3), [1, 2, 2], noise=3).any()


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_bound_that_cannot_be_met_warns(noise):
    matrix, _, signals = make_sparse_problem(30, 5, 5, noise=0.1)
    with pytest.warns(ConvergenceWarning, match="noise"):
        code = basis_pursuit(matrix, signals[0], noise)
    np.testing.assert_allclose(code, np.linalg.lstsq(matrix, signals[0], rcond=None)[0], atol=1e-5)
