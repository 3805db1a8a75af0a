"""Magnetic resonance images from undersampled k-space."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_numbers, as_threads
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.imaging._channels import as_channels

# The spread of power about an axis's centre, relative to uniform power, that separates an axis of
# spatial frequencies from the coil axis.
_MAX_FOURIER_SPREAD = 0.3


def mri(
    kspace: ArrayLike,
    *,
    coil_axis: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> NDArray[np.complex128]:
    """Reconstruct a slice from Cartesian k-space. Coil sensitivities are found from the data.

    Args:
        kspace: (ny, nx), or 3-D with an axis of coils; zero where unsampled, with the zero
            frequency at [ny // 2, nx // 2]. A real array may have a last axis of (real, imaginary).
        coil_axis: by default the axis along which the power is not concentrated at the centre.
        threads: how many to use; all by default. The result does not depend on it.
        progress: True or False for a bar, or a callable (stage, done, total).

    Returns:
        The complex image (ny, nx); take `abs` to view it. Full k-space from one coil gives
        `fftshift(ifft2(ifftshift(kspace), norm="ortho"))`. With several coils the magnitude is
        the root of their sum of squares.
    """
    coils = as_channels(_move_coils_first(kspace, coil_axis), "kspace")
    with open_progress_hook(progress) as hook:
        image = _core.mri(coils, as_threads(threads), hook)
    power = sum(abs(coil) ** 2 for coil in coils)
    center = tuple(slice(size // 4, size - size // 4) for size in image.shape)
    if np.fft.fftshift(power)[center].sum() > 10 * np.asarray(power)[center].sum():
        warnings.warn(
            "kspace has its energy in the corners, so it is not centred: apply numpy.fft.fftshift",
            stacklevel=2,
        )
    return image


def _move_coils_first(kspace: ArrayLike, coil_axis: int | None) -> NDArray[Any]:
    is_array = isinstance(kspace, np.ndarray) and kspace.dtype.kind in "biufc"
    array: Any = kspace if is_array else as_numbers(kspace, "kspace", allow_complex=True)
    if coil_axis is not None:
        axis = as_count(coil_axis, "coil_axis", -array.ndim, array.ndim - 1)
        array = np.moveaxis(array, axis, 0) if array.ndim > 2 else array
    elif array.ndim > 2 and array.shape[-1] == 2 and not np.iscomplexobj(array):
        array = array[..., 0] + 1j * array[..., 1]
    if array.ndim > 3:  # BART and MATLAB keep a slice axis of length 1.
        array = array.squeeze()
    if coil_axis is None and array.ndim == 3 and array.size:
        array = np.moveaxis(array, _find_coil_axis(array), 0)
    return array


def _find_coil_axis(kspace: NDArray[Any]) -> int:
    """The only axis whose power is not centred; else one much shorter than the first; else 0."""
    _core.require_memory(48.0 * kspace.size, "kspace")
    shortest = int(np.argmin(kspace.shape))
    if kspace.shape[shortest] == 1:
        return shortest
    uncentred_axes = []
    with np.errstate(all="ignore"):
        power = np.square(abs(kspace), dtype=float)
        for axis, size in enumerate(kspace.shape):
            profile = np.moveaxis(power, axis, 0).sum(axis=(1, 2))
            offsets = (np.arange(size) - size // 2) ** 2
            if profile @ offsets > _MAX_FOURIER_SPREAD * profile.sum() * offsets.mean():
                uncentred_axes.append(axis)
    if len(uncentred_axes) == 1:
        return uncentred_axes[0]
    return shortest if 2 * kspace.shape[shortest] <= len(kspace) else 0
