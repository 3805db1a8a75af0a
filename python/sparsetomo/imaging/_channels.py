"""Arrays as the lists of channels that the core takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_numbers

_LAYOUTS = {
    "image": (-1, "(ny, nx) or (ny, nx, channels)", "channels", _core.MAX_CHANNELS),
    "kspace": (0, "(ny, nx) or (coils, ny, nx)", "coils", _core.MAX_COILS),
}


def as_channels(value: ArrayLike, name: str) -> list[NDArray[Any]]:
    """The 2-D planes of an "image" or a "kspace". Sizes are validated here, before any copy."""
    axis, shapes, kind, max_count = _LAYOUTS[name]
    array = value if isinstance(value, np.ndarray) else as_numbers(value, name, allow_complex=True)
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"{name} must have shape {shapes}, not {array.shape}")
    planes = np.moveaxis(array, axis, 0) if array.ndim == 3 else array[None]
    if len(planes) > max_count:
        raise ValueError(
            f"{name} must have shape {shapes} with at most {max_count} {kind}, not {array.shape}"
        )
    if planes[0].size > _core.MAX_PIXELS:
        raise ValueError(f"{name} has {planes[0].size} pixels, and the limit is {_core.MAX_PIXELS}")
    _core.require_memory(48.0 * array.size, name)
    return list(as_numbers(planes, name, allow_complex=name == "kspace"))
