"""Inpainting and super-resolution of grey and colour images."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_threads, as_vector, split_masked
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.imaging._channels import as_channels


def inpaint(
    image: ArrayLike, known: ArrayLike, *, threads: int | None = None, progress: Progress = None
) -> NDArray[np.float64]:
    """Fill in the missing pixels of an image.

    Args:
        image: (ny, nx) or (ny, nx, channels), in any unit. Missing pixels may hold anything.
        known: true, or 1, where a pixel was measured; (ny, nx), or the shape of `image` if the
            channels differ. The masked entries of a masked array are missing too.
        threads: how many to use; all by default. The result does not depend on it.
        progress: True or False for a bar, or a callable (stage, done, total).

    Returns:
        Floats with the shape and unit of `image`: the known pixels unchanged, and the others
        within their range.
    """
    unmasked: Any = np.True_
    if isinstance(image, np.ma.MaskedArray):
        image, unmasked = split_masked(image, "image")
    channels, shape, mask = as_channels(image, "image"), np.shape(image), np.asarray(known)
    if mask.shape not in (shape, shape[:2]):
        raise ValueError(f"known has shape {mask.shape}, which does not fit an image of {shape}")
    if mask.dtype.kind not in "biuf" or np.any((mask != 0) & (mask != 1)):
        raise ValueError("known must hold only true and false, or 1 and 0")
    if not unmasked.all():
        mask = np.logical_and(np.atleast_3d(mask), np.atleast_3d(unmasked))
    masks = list(np.moveaxis(np.atleast_3d(mask.astype(np.uint8)), -1, 0))
    with open_progress_hook(progress) as hook:
        return _stack_channels(
            _core.inpaint(channels, masks, as_threads(threads), hook), len(shape)
        )


def superresolve(
    image: ArrayLike,
    factor: int = 2,
    *,
    bounds: tuple[float, float] | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> NDArray[np.float64]:
    """Enlarge an image, each of whose pixels is the mean of a block of the result.

    Args:
        image: (ny, nx) or (ny, nx, channels), in any unit.
        factor: 2, 3 or 4 pixels along a block.
        bounds: the lowest and highest value that a pixel can take. By default integers stay within
            their type, floats from 0 to 1 stay so, and an image with no negative value gets none.
        threads: how many to use; all by default. The result does not depend on it.
        progress: True or False for a bar, or a callable (stage, done, total).

    Returns:
        Floats in the unit of `image`, (factor ny, factor nx) or with its channels.
    """
    channels, array = as_channels(image, "image"), np.asarray(image)
    limits = as_vector(_infer_bounds(array) if bounds is None else bounds, "bounds")
    if len(limits) != 2:
        raise ValueError(f"bounds must be two numbers, the lowest and the highest, not {bounds}")
    count = as_count(factor, "factor", minimum=2)
    with open_progress_hook(progress) as hook:
        upsampled = _core.superresolve(channels, count, *limits, as_threads(threads), hook)
    return _stack_channels(upsampled, array.ndim)


def _infer_bounds(image: NDArray[Any]) -> tuple[float, float]:
    signed = image.min() < 0
    if image.dtype.kind in "iu":
        return np.iinfo(image.dtype).min if signed else 0, float(np.iinfo(image.dtype).max)
    return (-np.inf, np.inf) if signed else (0, 1 if image.max() <= 1 else np.inf)


def _stack_channels(channels: list[NDArray[np.float64]], dimensions: int) -> NDArray[np.float64]:
    return channels[0] if dimensions == 2 else np.stack(channels, axis=-1)
