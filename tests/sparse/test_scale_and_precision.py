"""The solvers at extreme scales and penalties, against known codes and linear programming."""

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy.sparse.linalg import aslinearoperator

from sparse_problems import DTYPES, make_sparse_problem
from sparsetomo import learn_dictionary
from sparsetomo.sparse import basis_pursuit, cosamp, fista, lasso, omp

pytestmark = pytest.mark.filterwarnings("error")

# Each takes the scales of the atoms and of the signals.
SOLVERS = {
    "fista": lambda A, y, atom_scale, scale: fista(A, y, 3e-3 * atom_scale * scale),
    "lasso": lambda A, y, atom_scale, scale: lasso(A, y, 1e-2 * atom_scale * scale),
    "basis_pursuit": lambda A, y, _, scale: basis_pursuit(A, y),
    "basis_pursuit with noise": lambda A, y, _, scale: basis_pursuit(A, y, 1e-3 * scale),
    "omp": lambda A, y, _, scale: omp(A, y, 3),
    "order-recursive omp": lambda A, y, _, scale: omp(A, y, 3, order_recursive=True),
    "omp with tolerance": lambda A, y, _, scale: omp(A, y, tolerance=1e-3 * scale),
    "cosamp": lambda A, y, _, scale: cosamp(A, y, tolerance=1e-3 * scale),
}


@pytest.mark.usefixtures("matrix_free")
@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("form", [np.asarray, aslinearoperator])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("atom_scale", [1e-11, 1e-5, 1e5, 1e11])
def test_single_precision_recovers_the_code_at_any_scale(name, form, dtype, atom_scale):
    count = 20 if form is np.asarray else 1
    matrix, codes, signals = make_sparse_problem(40, 60, 3, count, dtype)
    for scale in 1e-11, 1e11:
        actual = SOLVERS[name](form(matrix * atom_scale), signals * scale, atom_scale, scale)
        assert actual.dtype == dtype
        np.testing.assert_allclose(actual * (atom_scale / scale), codes, atol=0.02)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_signal_far_smaller_than_the_rest_of_its_batch(name, dtype):
    matrix, codes, signals = make_sparse_problem(40, 60, 3, 2, dtype)
    scale = float(np.finfo(dtype).tiny) ** 0.7
    signals[1] *= scale
    actual = SOLVERS[name](matrix, signals, 1, scale)
    np.testing.assert_allclose(actual[0], codes[0], atol=0.02)
    np.testing.assert_allclose(actual[1] / scale, codes[1], atol=0.02)


@pytest.mark.parametrize("solve", [omp, cosamp])
def test_atom_whose_squared_norm_underflows_is_selected(solve):
    matrix, codes, signals = make_sparse_problem(40, 60, 3, 1, np.float32)
    norms = np.where(codes[0] > 0, 1e-25, 1).astype(np.float32)
    assert norms.min() < 1
    np.testing.assert_allclose(solve(matrix * norms, signals, 3) * norms, codes, atol=1e-4)


@pytest.mark.parametrize("solve", [fista, lasso])
@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    dtype=some.sampled_from(DTYPES),
    exponent=some.integers(-30, -3),
    atom_count=some.sampled_from([100, 600]),
    count=some.sampled_from([1, 50]),
)
def test_small_penalty_recovers_the_sparse_code(solve, dtype, exponent, atom_count, count):
    count = count if atom_count == 100 else 1
    matrix, codes, signals = make_sparse_problem(50, atom_count, 3, count, dtype)
    np.testing.assert_allclose(solve(matrix, signals, 10.0**exponent), codes, atol=3e-3)


@pytest.mark.usefixtures("matrix_free")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("penalty", [1e-6, 1e-12])
def test_small_penalty_with_an_operator(dtype, penalty):
    matrix, codes, signals = make_sparse_problem(40, 100, 3, 1, dtype)
    np.testing.assert_allclose(fista(aslinearoperator(matrix), signals, penalty), codes, atol=1e-3)


@pytest.mark.parametrize("solve", [fista, lasso])
@pytest.mark.parametrize("penalty", [1e-6, 1e-12])
def test_small_penalty_with_a_dense_code_matches_linear_programming(solve, penalty):
    matrix, _, signals = make_sparse_problem(15, 50, 15, 1, np.float32, noise=0.1)
    parts = scipy.optimize.linprog(np.ones(100), A_eq=np.c_[matrix, -matrix], b_eq=signals[0]).x
    np.testing.assert_allclose(
        solve(matrix, signals[0], penalty), parts[:50] - parts[50:], atol=1e-3
    )


def test_learned_atoms_do_not_depend_on_the_scale_of_single_precision_samples():
    samples = make_sparse_problem(12, 16, 2, 300, np.complex64)[2]
    expected = learn_dictionary(samples, 16).matrix
    for scale in 2.0**-80, 2.0**35:
        np.testing.assert_array_equal(learn_dictionary(samples * scale, 16).matrix, expected)
