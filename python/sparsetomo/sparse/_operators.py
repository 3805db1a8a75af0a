"""Whatever a caller gives as a dictionary, in the form that the core takes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsetomo.sparse._arrays import Array, as_contiguous, as_matrix, promote_scalar_type
from sparsetomo.sparse.dictionary import Dictionary

# A matrix allows exact solvers and parallel batches. An operator is written out as one if that
# takes no more products than solving would, and little memory.
PRODUCTS_PER_SIGNAL = 256
MAX_MATRIX_ENTRIES = 2**22


class DictionaryAdapter:
    """An array, `Dictionary`, SciPy sparse matrix or linear operator."""

    def __init__(self, source: Any):
        self._norms: Any = ()
        if hasattr(source, "tocsr"):
            from scipy.sparse.linalg import aslinearoperator, norm

            stored = source.tocsr().astype(promote_scalar_type(source.dtype), copy=False)
            source, self._norms = aslinearoperator(stored), norm(stored, axis=0)
        self.is_operator = hasattr(source, "matvec")
        if not self.is_operator and not isinstance(source, Dictionary):
            source = as_matrix(source, "dictionary")
        self.source = source
        self.length, self.count = map(int, source.shape)
        self.dtype = promote_scalar_type(source.dtype)
        self.signal_shape = getattr(source, "signal_shape", (self.length,))
        self.code_shape = getattr(source, "code_shape", (self.count,))

    def to_matrix(self) -> Array:
        if not self.is_operator:
            return np.asarray(self.source)
        apply, adjoint = self._get_products(self.dtype)
        if self.count <= self.length:
            return np.array([apply(unit) for unit in np.eye(self.count, dtype=self.dtype)]).T
        return np.array([adjoint(unit) for unit in np.eye(self.length, dtype=self.dtype)]).conj()

    def to_core_argument(self, dtype: np.dtype[Any], signals: int) -> Any:
        """A matrix of `dtype`, or (rows, columns, apply, adjoint, atom norms)."""
        source = self.source
        small = (
            0 < self.length * self.count <= MAX_MATRIX_ENTRIES
            and min(self.length, self.count) <= PRODUCTS_PER_SIGNAL * signals
        )
        if small or isinstance(source, np.ndarray) or type(source) is Dictionary:
            return as_contiguous(self.to_matrix(), dtype)
        if self.is_operator:
            return self.length, self.count, *self._get_products(dtype), self._norms
        return self.length, self.count, source.synthesize, source.analyze, source.atom_norms

    def _get_products(self, dtype: np.dtype[Any]) -> list[Callable[[Array], Array]]:
        products = [self.source.matvec, self.source.rmatvec]
        _check_adjoint(self.source, self.dtype)
        if dtype.kind == self.dtype.kind:
            return products
        return [_extend_to_complex(product) for product in products]


def _extend_to_complex(product: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A real operator need not accept complex vectors."""
    return lambda vector: product(vector.real.copy()) + 1j * product(vector.imag.copy())


def _check_adjoint(operator: Any, dtype: np.dtype[Any]) -> None:
    """A wrong adjoint would give a wrong answer with no other sign of it."""
    rng = np.random.default_rng(0)
    parts = [1, 1j] if dtype.kind == "c" else [1]
    signal, code = (
        (rng.normal(size=(n, len(parts))) @ parts).astype(dtype) for n in operator.shape
    )
    try:
        forward, backward = operator.matvec(code.copy()), operator.rmatvec(signal.copy())
    except NotImplementedError:
        raise ValueError("the operator needs rmatvec, its conjugate transpose") from None
    if dtype.kind != "c" and (np.iscomplexobj(forward) or np.iscomplexobj(backward)):
        raise ValueError(f"the operator has dtype {dtype}, but gives complex values")
    size = np.linalg.norm(forward) + np.linalg.norm(backward)
    if not np.isfinite(size):
        raise ValueError("the operator gave values that are not finite")
    if abs(np.vdot(signal, forward) - np.vdot(backward, code)) > 1e-3 * size:
        raise ValueError("the operator's rmatvec is not the conjugate transpose of its matvec")
