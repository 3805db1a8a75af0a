import functools
import pickle

import numpy as np
import pytest
import scipy.fft

from sparse_problems import draw_gaussian, make_sparse_problem
from sparsetomo import Dictionary, sparse
from sparsetomo.sparse import Kronecker, Wavelet, dct

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("shapes", [[(3, 5)], [(3, 5), (4, 2)], [(2, 3), (4, 5), (1, 2), (3, 3)]])
def test_kronecker_acts_as_its_matrix(shapes):
    factors = [draw_gaussian(RNG, shape, complex) for shape in shapes]
    product, matrix = Kronecker(*factors), functools.reduce(np.kron, factors)
    codes = draw_gaussian(RNG, (2, *product.code_shape), complex)
    signals = product.synthesize(codes)
    assert signals.shape == (2, *product.signal_shape)
    np.testing.assert_allclose(signals.reshape(2, -1), codes.reshape(2, -1) @ matrix.T)
    np.testing.assert_allclose(
        product.analyze(signals[0]).ravel(), signals[0].ravel() @ matrix.conj()
    )
    np.testing.assert_allclose(product.matrix, matrix)
    np.testing.assert_allclose(product.atom_norms, np.linalg.norm(matrix, axis=0))


@pytest.mark.parametrize(
    ("solve", "parameter"), [(sparse.omp, 3), (sparse.cosamp, 3), (sparse.basis_pursuit, 0)]
)
def test_a_tensor_too_large_for_a_matrix_is_coded(solve, parameter):
    product = Kronecker(*(make_sparse_problem(20, 24, 1, seed=seed)[0] for seed in range(3)))
    code = np.zeros(product.code_shape)
    code[1, 2, 3], code[20, 5, 7], code[9, 9, 23] = 1, -2, 3
    np.testing.assert_allclose(solve(product, product.synthesize(code), parameter), code, atol=1e-5)
    assert product._matrix is None


def test_dct_matches_scipy():
    image = RNG.normal(size=(6, 9))
    np.testing.assert_allclose(dct((6, 9)).analyze(image), scipy.fft.dctn(image, norm="ortho"))
    overcomplete = dct((8, 8), atoms=16).matrix
    assert overcomplete.shape == (64, 256)
    np.testing.assert_allclose(np.linalg.norm(overcomplete, axis=0), 1)


@pytest.mark.parametrize("shape", [(16,), (8, 24), (4, 4, 8)])
def test_wavelet_matches_pywavelets(shape):
    pywt = pytest.importorskip("pywt")
    basis, signal = Wavelet(shape, "haar", levels=2), draw_gaussian(RNG, shape, complex)
    expected, _ = pywt.coeffs_to_array(pywt.wavedecn(signal, "haar", "periodization", 2))
    np.testing.assert_allclose(basis.analyze(signal), expected, atol=1e-12)
    basis = Wavelet(shape)
    np.testing.assert_allclose(basis.synthesize(basis.analyze(signal)), signal)
    np.testing.assert_allclose(basis.matrix.T @ basis.matrix, np.eye(signal.size), atol=1e-12)


@pytest.mark.parametrize("arguments", [(15,), (16, "bior2.2"), (16, "nothing"), (12, "haar", 3)])
def test_non_orthonormal_wavelet_raises_value_error(arguments):
    pytest.importorskip("pywt")
    with pytest.raises(ValueError, match=r"multiple|orthogonal"):
        Wavelet(*arguments)


def test_saving_and_pickling(tmp_path):
    dictionary, path = (
        Dictionary(draw_gaussian(RNG, (6, 9), complex), (2, 3)),
        tmp_path / "atoms.npz",
    )
    dictionary.save(path)
    with pytest.raises(ValueError, match="cannot hold"):
        dictionary.save(path, dtype="float16")
    for copy in Dictionary.load(path), pickle.loads(pickle.dumps(dictionary)):
        np.testing.assert_array_equal(copy.matrix, dictionary.matrix)
        assert repr(copy) == "<Dictionary: 9 atoms of 2 x 3 values, complex128>"
    dct((4, 4)).save(path, dtype="float16")
    np.testing.assert_allclose(Dictionary.load(path).matrix, dct((4, 4)).matrix, atol=1e-3)
    np.savez(path, matrix=np.eye(2))
    with pytest.raises(ValueError, match="not a dictionary"):
        Dictionary.load(path)


@pytest.mark.parametrize("arguments", [([[np.nan]],), ([1, 2],), (np.eye(4), (3, 2)), ("text",)])
def test_invalid_matrix_raises_value_error(arguments):
    with pytest.raises(ValueError, match=r"matrix|signal_shape"):
        Dictionary(*arguments)


def test_the_plot_shows_each_atom_in_reading_order(tmp_path):
    mosaic = Dictionary(3 * np.eye(4)).plot(tmp_path / "atoms.png").axes[0].images[0].get_array()
    assert np.argwhere(mosaic.filled(0) == 1).tolist() == [[1, 1], [1, 5], [5, 1], [5, 5]]
    curves = dct(10, 30).plot(tmp_path / "curves.png", count=7).axes[0]
    assert len(curves.collections[0].get_segments()) == 7
    assert curves.get_title() == "7 of 30 atoms"
