"""Dictionaries that are applied without their matrix: Kronecker products, DCT and wavelets."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core
from sparsetomo._arguments import as_count
from sparsetomo._extras import import_extra
from sparsetomo.sparse._arrays import Array, as_shape, promote_scalar_type
from sparsetomo.sparse.dictionary import Dictionary


class Kronecker(Dictionary):
    """The product D_1 (x) ... (x) D_n, applied factor by factor (Caiafa and Cichocki 2013).

    Factor k, a matrix or `Dictionary`, acts on axis k of a tensor. `signal_shape` holds the
    factors' lengths and `code_shape` their atom counts. `matrix` equals `numpy.kron` of them.

    Attributes:
        factors: the factors, each a `Dictionary`.
    """

    def __init__(self, *factors: ArrayLike | Dictionary):
        if not factors:
            raise ValueError("a Kronecker dictionary needs at least one factor")
        self.factors = tuple(f if isinstance(f, Dictionary) else Dictionary(f) for f in factors)
        self.signal_shape, self.code_shape = zip(*(f.shape for f in self.factors), strict=True)
        self.dtype = promote_scalar_type(*(f.dtype for f in self.factors))

    @property
    def atom_norms(self) -> Array:
        """The Euclidean norm of each atom, (atoms,)."""
        return functools.reduce(np.kron, [factor.atom_norms for factor in self.factors])

    def _synthesize_rows(self, rows: Array) -> Array:
        return self._apply_factors(rows, adjoint=False)

    def _analyze_rows(self, rows: Array) -> Array:
        return self._apply_factors(rows, adjoint=True)

    def _apply_factors(self, rows: Array, adjoint: bool) -> Array:
        # Each factor takes the first axis and leaves its result last, so all end up in order.
        tensor = rows.T
        for factor in self.factors:
            product = factor._analyze_rows if adjoint else factor._synthesize_rows
            tensor = product(tensor.reshape(factor.shape[0 if adjoint else 1], -1).T)
        return tensor.reshape(len(rows), self.shape[1 if adjoint else 0])


def dct(shape: int | tuple[int, ...], atoms: int | tuple[int, ...] | None = None) -> Dictionary:
    """Unit cosine atoms for signals of this shape, as a `Kronecker` if it has several axes.

    Along an axis of n samples, atom k is cos(pi k (i + 1/2) / atoms). `atoms` is the count for
    each axis. By default it is n, which gives the orthonormal DCT-II; `dct((8, 8), atoms=16)` is
    the usual overcomplete 64 x 256 dictionary.
    """
    sizes = as_shape(shape, "shape")
    counts = sizes if atoms is None else as_shape(atoms, "atoms")
    if len(counts) not in (1, len(sizes)):
        raise ValueError(f"atoms must be one number or one for each axis of {sizes}, not {counts}")
    factors = []
    for size, count in np.broadcast(sizes, counts):
        _core.require_memory(24.0 * size * count, f"a DCT of {size} x {count}")
        cosines = np.cos(np.pi / count * np.outer(np.arange(size) + 0.5, np.arange(count)))
        factors.append(Dictionary(cosines / np.linalg.norm(cosines, axis=0)))
    return factors[0] if len(factors) == 1 else Kronecker(*factors)


class Wavelet(Dictionary):
    """An orthonormal wavelet basis with periodic edges, for signals of any number of axes.

    It needs PyWavelets, from the `imaging` extra. A code has the signal's shape, with the
    coarsest coefficients in the first corner.

    Args:
        shape: the signal's shape. Every size must be a multiple of 2 ** levels.
        wavelet: an orthogonal wavelet by its PyWavelets name, such as "haar", "db4" or "sym8".
        levels: how often the signal is halved; by default as often as the shape allows.
    """

    def __init__(
        self, shape: int | tuple[int, ...], wavelet: str = "db4", levels: int | None = None
    ):
        pywt = import_extra("pywt", "imaging")
        self.signal_shape = self.code_shape = as_shape(shape, "shape")
        self.dtype, self.wavelet = np.dtype(float), wavelet
        # The discrete Meyer filter is listed as orthogonal, but is so only to a percent.
        names = set(pywt.wavelist(kind="discrete")) - {"dmey"}
        if (
            not isinstance(wavelet, str)
            or wavelet not in names
            or not pywt.Wavelet(wavelet).orthogonal
        ):
            raise ValueError(
                f"wavelet must be orthogonal (haar, dbN, symN, coifN), not {wavelet!r}"
            )
        common = math.gcd(*self.signal_shape)
        max_levels = (common & -common).bit_length() - 1
        self.levels = max(max_levels, 1) if levels is None else as_count(levels, "levels")
        if self.levels > max_levels:
            raise ValueError(f"shape {self.signal_shape} must be a multiple of 2 ** {self.levels}")
        _core.require_memory(32.0 * self.shape[0], f"a wavelet basis of shape {self.signal_shape}")

    @property
    def atom_norms(self) -> Array:
        """The Euclidean norm of each atom, (atoms,): all 1."""
        return np.ones(self.shape[1])

    def _synthesize_rows(self, rows: Array) -> Array:
        return self._transform_rows(rows, inverse=True)

    def _analyze_rows(self, rows: Array) -> Array:
        return self._transform_rows(rows, inverse=False)

    def _transform_rows(self, rows: Array, inverse: bool) -> Array:
        """Split or merge the leading corner along each axis, level by level."""
        pywt = import_extra("pywt", "imaging")
        tensor = rows.reshape(-1, *self.signal_shape).copy()
        for level in range(self.levels)[:: -1 if inverse else 1]:
            corner = tensor[:, *(slice(size >> level) for size in self.signal_shape)]
            for axis in range(1, tensor.ndim):
                arguments = (self.wavelet, "periodization", axis)
                if inverse:
                    corner[...] = pywt.idwt(*np.split(corner, 2, axis), *arguments)
                else:
                    corner[...] = np.concatenate(pywt.dwt(corner, *arguments), axis)
        return tensor.reshape(rows.shape)
