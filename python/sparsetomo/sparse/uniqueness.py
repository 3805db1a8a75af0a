"""When a sparse code is the only one that explains a signal (Donoho and Elad 2003)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core
from sparsetomo.sparse._arrays import Array, as_floats, as_rows, promote_scalar_type
from sparsetomo.sparse._operators import DictionaryAdapter
from sparsetomo.sparse.structured import Kronecker

# Coherence is raised by this before it is used, so that rounding never proves too much.
_MARGIN = 1e-9
_BLOCK = 512


def coherence(dictionary: Any) -> float:
    """The mutual coherence: the largest |cosine| between two atoms, from 0 to 1.

    `dictionary` is as in `fista`. A zero atom gives 1, since no signal fixes its coefficient.
    """
    if isinstance(dictionary, Kronecker):
        return max(coherence(factor) for factor in dictionary.factors)
    matrix = _build_dense_matrix(DictionaryAdapter(dictionary))
    norms = np.linalg.norm(matrix, axis=0)
    if not norms.all():
        return 1.0
    unit, largest = matrix / norms, 0.0
    for first in range(0, unit.shape[1], _BLOCK):
        cosines = np.abs(unit[:, first : first + _BLOCK].conj().T @ unit[:, first:])
        np.fill_diagonal(cosines, 0)
        largest = max(largest, float(cosines.max()))
    return min(largest, 1.0)


def guaranteed_sparsity(dictionary: Any) -> int:
    """The largest K < (1 + 1 / coherence) / 2.

    Any code with at most K non-zeros is the sparsest for its signal. `omp` then finds it, and so
    does `basis_pursuit` if the atoms have equal norms.
    """
    bound = (1 + 1 / (coherence(dictionary) + _MARGIN)) / 2
    return min(math.ceil(bound) - 1, DictionaryAdapter(dictionary).count)


def is_unique(dictionary: Any, code: ArrayLike, *, norm: int = 0) -> bool:
    """Whether `code`, (atoms,), is provably the only best code of its signal.

    With `norm=0`, best is sparsest, and the proof is `guaranteed_sparsity`. With `norm=1` it is
    least in l1 norm, as in `basis_pursuit`, and the proof is Fuchs's certificate (2004), which
    holds for far more non-zeros. False means that the proof fails, not that another code exists.
    Every entry that is not exactly zero counts.
    """
    if norm not in (0, 1):
        raise ValueError(f"norm must be 0 or 1, not {norm!r}")
    atoms = DictionaryAdapter(dictionary)
    rows, _, _ = as_rows(as_floats(code, "code"), atoms.code_shape, "code")
    if len(rows) != 1 or not np.isfinite(rows).all():
        raise ValueError("code must be one code, and finite")
    support = np.flatnonzero(rows[0])
    if norm == 0:
        return len(support) <= guaranteed_sparsity(dictionary)
    # The least z with A_S^H z = sign(s) must have |a_j^H z| < 1 for every other atom.
    matrix, values = _build_dense_matrix(atoms), rows[0, support]
    z, _, rank, _ = np.linalg.lstsq(matrix[:, support].conj().T, values / abs(values), rcond=1e-7)
    others = np.delete(np.abs(z.conj() @ matrix), support)
    return bool(rank == len(support) and np.all(others < 1 - 1e-6))


def _build_dense_matrix(atoms: DictionaryAdapter) -> Array:
    _core.require_memory(48.0 * atoms.length * atoms.count, "the matrix of this dictionary")
    matrix = np.asarray(atoms.to_matrix(), promote_scalar_type(atoms.dtype, float))
    if not np.isfinite(matrix).all():
        raise ValueError("dictionary must be finite, with no NaN")
    return matrix
