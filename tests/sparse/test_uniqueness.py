import numpy as np
import pytest
from scipy.sparse.linalg import aslinearoperator

from sparse_problems import make_sparse_problem
from sparsetomo import sparse

# Spikes and sines have coherence 1 / sqrt(n), and a comb of sqrt(n) spikes is as many sines.
SPIKES_AND_SINES = np.c_[np.eye(64), 3 * np.fft.fft(np.eye(64))]


@pytest.mark.parametrize("form", [np.asarray, aslinearoperator, sparse.Dictionary])
def test_spikes_and_sines(form):
    dictionary = form(SPIKES_AND_SINES)
    assert sparse.coherence(dictionary) == pytest.approx(1 / 8)
    assert sparse.guaranteed_sparsity(dictionary) == 4
    assert sparse.is_unique(dictionary, np.arange(128) < 4)
    assert not sparse.is_unique(dictionary, np.r_[np.arange(64) % 8 == 0, np.zeros(64)])


def test_coherence_bounds():
    assert sparse.guaranteed_sparsity(sparse.dct((4, 5))) == 20
    assert sparse.guaranteed_sparsity([[1, 2], [3, 6]]) == 0
    assert sparse.coherence([[1, 0], [3, 0]]) == 1


def test_kronecker_coherence_is_that_of_its_matrix():
    product = sparse.Kronecker(make_sparse_problem(9, 25, 1)[0], make_sparse_problem(6, 26, 1)[0])
    assert sparse.coherence(product) == pytest.approx(sparse.coherence(product.matrix))


def test_a_certified_code_is_what_basis_pursuit_finds():
    matrix, codes, signals = make_sparse_problem(40, 80, 7, 30)
    certified = np.array([sparse.is_unique(matrix, code, norm=1) for code in codes])
    assert 0 < certified.sum() < 30
    actual = sparse.basis_pursuit(matrix, signals)
    np.testing.assert_allclose(actual[certified], codes[certified], atol=1e-5)
    np.testing.assert_array_equal(actual[certified] != 0, codes[certified] != 0)
    assert not sparse.is_unique([[1, 1], [0, 0]], [1, 0], norm=1)
