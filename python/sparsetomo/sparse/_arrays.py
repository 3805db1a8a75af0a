"""Arrays in the four scalar types of the core, copied only where they must be."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sparsetomo._arguments import as_count, as_numbers, check_unmasked

type Array = NDArray[Any]


def promote_scalar_type(*types: DTypeLike) -> np.dtype[Any]:
    """Single precision if all are single or half, else double; complex if any is."""
    kinds = [np.dtype(scalar_type) for scalar_type in types]
    single = all(kind.char in "efF" for kind in kinds)
    is_complex = any(kind.kind == "c" for kind in kinds)
    return np.dtype(("F" if single else "D") if is_complex else ("f" if single else "d"))


def as_floats(value: Any, name: str) -> Array:
    """Like `as_numbers`, but single precision stays single."""
    check_unmasked(value, name)
    if isinstance(value, np.ndarray) and value.dtype.kind in "fc":
        return np.asarray(value, promote_scalar_type(value.dtype))
    return as_numbers(value, name, allow_complex=True)


def as_matrix(value: Any, name: str) -> Array:
    matrix = as_floats(value, name)
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must be a matrix that is not empty, not of shape {matrix.shape}")
    return matrix


def as_contiguous(array: Array, dtype: DTypeLike) -> Array:
    """The array in row or column order, which the core reads in place."""
    return np.require(array, dtype, ["A"] if array.flags.forc else ["A", "C"])


def as_shape(shape: Any, name: str) -> tuple[int, ...]:
    sizes = tuple(as_count(size, name) for size in (shape if np.ndim(shape) else [shape]))
    if not sizes:
        raise ValueError(f"{name} is empty")
    return sizes


def as_rows(array: Array, shape: tuple[int, ...], name: str) -> tuple[Array, tuple[int, ...], bool]:
    """Items given flat or in `shape`, as rows; the axes before them; and whether they were flat."""
    length = int(np.prod(shape))
    flat = array.shape[-1:] == (length,)
    if not flat and array.shape[-len(shape) :] != shape:
        expected = f"{length}" + (f" or in {shape}" if len(shape) > 1 else "")
        raise ValueError(
            f"{name} has shape {array.shape}, which must end in {expected}: "
            "atoms are columns, while signals and codes are rows"
        )
    return array.reshape(-1, length), array.shape[: -1 if flat else -len(shape)], flat
