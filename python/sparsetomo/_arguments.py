"""Converts a caller's arguments to the types that the core takes. The core checks their values."""

import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core

_MAX_INTEGER = 2**63 - 1


def as_numbers(value: Any, name: str, *, allow_complex: bool = False) -> NDArray[Any]:
    """`value` as a float64 array, or complex128 if it is complex and that is allowed."""
    check_unmasked(value, name)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{name} must be numbers, not {type(value).__name__} ({array.dtype})")
    if array.dtype.kind == "c" and not allow_complex:
        raise ValueError(f"{name} must be real, not complex")
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def check_unmasked(value: Any, name: str) -> None:
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise ValueError(f"{name} has masked entries, which would be read as values")


def split_masked(
    value: Any, name: str, *, allow_complex: bool = False
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """`as_numbers` that accepts a masked array: the values, and true where not masked."""
    if isinstance(value, np.ma.MaskedArray):
        values = as_numbers(value.data, name, allow_complex=allow_complex)
        return values, ~np.ma.getmaskarray(value)
    values = as_numbers(value, name, allow_complex=allow_complex)
    return values, np.broadcast_to(True, values.shape)


def as_number(value: Any, name: str, *, allow_complex: bool = False) -> Any:
    array = as_numbers(value, name, allow_complex=allow_complex)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}")
    return array.item()


def as_count(value: Any, name: str, minimum: int = 1, maximum: int = _MAX_INTEGER) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be a whole number, not {value!r}") from None
    if count < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {count}")
    if count > maximum:
        raise ValueError(f"{name} must be at most {maximum}, not {count}")
    return count


def as_choice(value: Any, name: str, choices: Any) -> Any:
    """The member of one of the core's enumerations that `value` names."""
    members = choices.__members__
    if not isinstance(value, str) or value not in members:
        raise ValueError(f"{name} must be one of {', '.join(members)}, not {value!r}")
    return members[value]


def as_threads(threads: int | None) -> int:
    """The core's thread count, in which 0 selects the default."""
    count = 0 if threads is None else as_count(threads, "threads", maximum=2**31 - 1)
    if count > 1 and not _core.built_with_openmp():
        warnings.warn("sparsetomo was built without OpenMP, so it uses one thread", stacklevel=3)
    return count


def as_vector(value: Any, name: str) -> NDArray[np.float64]:
    """A read-only 1-D copy. Takes one number, or a row or column as MATLAB saves them."""
    array = as_numbers(value, name)
    if array.squeeze().ndim > 1:
        raise ValueError(f"{name} must be one number or a list, not of shape {array.shape}")
    return copy_read_only(array.ravel())


def as_points(value: Any, name: str, rank: int = 2) -> NDArray[np.float64]:
    """A read-only (n, rank) copy."""
    array = as_numbers(value, name)
    if array.ndim != 2 or array.shape[1] != rank:
        columns = "an x and a y" if rank == 2 else "an x, a y and a z"
        raise ValueError(f"{name} must have shape (n, {rank}), {columns} a row, not {array.shape}")
    return copy_read_only(array)


def broadcast_argument(array: NDArray[Any], shape: tuple[int, ...], name: str) -> NDArray[Any]:
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not fit {shape}") from None


def copy_read_only(array: Any, dtype: type | None = None) -> NDArray[Any]:
    """An immutable copy, so that a validated value cannot change."""
    copy = np.array(array, dtype=dtype, order="C")
    copy.flags.writeable = False
    return copy


def check_type(value: Any, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
