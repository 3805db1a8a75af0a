"""Random sparse coding problems, and plain NumPy checks of their solutions."""

import numpy as np

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def draw_gaussian(rng, shape, dtype=float):
    values = rng.normal(size=shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.normal(size=shape)
    return values.astype(dtype)


def make_sparse_problem(length, atoms, nonzeros, signals=1, dtype=float, noise=0.0, seed=0):
    """Unit Gaussian atoms, codes with entries of size 1 to 2, and their signals."""
    rng = np.random.default_rng(seed)
    matrix = draw_gaussian(rng, (length, atoms), dtype)
    matrix /= np.linalg.norm(matrix, axis=0)
    codes = np.zeros((signals, atoms), dtype)
    for code in codes:
        signs = draw_gaussian(rng, nonzeros, dtype)
        sizes = rng.uniform(1, 2, nonzeros)
        code[rng.choice(atoms, nonzeros, replace=False)] = sizes * signs / abs(signs)
    return matrix, codes, codes @ matrix.T + noise * draw_gaussian(rng, (signals, length), dtype)


def compute_optimality_error(matrix, signals, codes, penalty, nonnegative=False):
    """The worst distance of A^H r from the subgradient, relative to the penalty."""
    matrix, codes = matrix.astype(complex), codes.astype(complex)
    correlations = (signals - codes @ matrix.T) @ matrix.conj()
    signs = codes / np.where(codes == 0, 1, abs(codes))
    outside = (correlations.real if nonnegative else abs(correlations)) - penalty
    return np.where(codes == 0, outside, abs(correlations - penalty * signs)).max() / penalty


def is_single_precision(dtype):
    return np.finfo(dtype).bits == 32
