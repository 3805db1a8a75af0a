"""Narrowing conversions for storage."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def cast_atoms(matrix: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Convert atoms (length, count) to `dtype`, unless one would lose more than rounding error."""
    target: Any = np.dtype(dtype)
    if target.kind not in "fc" or (matrix.dtype.kind == "c" and target.kind != "c"):
        raise ValueError(f"dtype {target} cannot hold {matrix.dtype} atoms")
    with np.errstate(over="ignore", under="ignore"):
        converted = matrix.astype(target)
    if not np.isfinite(converted).all():
        raise ValueError(f"the atoms are too large for dtype {target}")
    peaks = np.abs(matrix).max(axis=0)
    underflows = np.abs(converted - matrix).max(axis=0) > np.finfo(target).eps * peaks
    if underflows.any():
        index = underflows.argmax()
        raise ValueError(f"atom {index} (peak {peaks[index]:.3g}) is too small for dtype {target}")
    return converted
