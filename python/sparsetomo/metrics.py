"""Image quality metrics. A truth is a complex permittivity map at the lowest frequency.

It is NaN in metal, which the errors leave out.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo._scenes import get_background_permittivity
from sparsetomo.result import Result

ERROR_DEFINITION = "error = |estimate - truth| / |truth|"
CONTRAST_ERROR_DEFINITION = "contrast error = |estimate - truth| / |truth - background|"

_SSIM_WINDOW = 7


def compute_error_percent(result: Result, truth: NDArray[Any], baseline: complex = 0) -> float:
    """100 |estimate - truth| / |truth - baseline| over the imaging domain; NaN for a zero norm."""
    domain = result.grid.region & ~np.isnan(truth)
    reference_norm = np.linalg.norm(truth[domain] - baseline)
    # A truth that differs from the baseline only by rounding has no contrast.
    if reference_norm <= 1e-12 * np.linalg.norm(truth[domain]):
        return np.nan
    error_norm = np.linalg.norm((result.complex_permittivity() - truth)[domain])
    return float(100 * error_norm / reference_norm)


def compute_contrast_error_percent(result: Result, truth: NDArray[Any]) -> float:
    """100 |estimate - truth| / |truth - background|, so an empty image scores 100."""
    return compute_error_percent(result, truth, get_background_permittivity(result.data.setup))


def compute_ssim(image: ArrayLike, truth: ArrayLike, data_range: float) -> float:
    """The structural similarity of Wang et al. (2004), over windows of 7 pixels a side."""
    pair = np.array([image, truth], float)
    window_shape = np.minimum(pair.shape[1:], _SSIM_WINDOW)
    spatial_axes = tuple(range(1, pair.ndim))

    def average_over_windows(values: NDArray[Any]) -> NDArray[Any]:
        for axis, size in zip(spatial_axes, window_shape, strict=True):
            values = np.lib.stride_tricks.sliding_window_view(values, size, axis).mean(-1)  # type: ignore[call-overload]
        return values

    means = average_over_windows(pair)
    centered = pair - pair.mean()  # Avoids cancellation in the second moments.
    moments = average_over_windows(centered[[0, 1, 0]] * centered[[0, 1, 1]])
    moments -= (means[[0, 1, 0]] - pair.mean()) * (means[[0, 1, 1]] - pair.mean())
    moments *= window_shape.prod() / max(window_shape.prod() - 1, 1)
    c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2
    luminance = (2 * means.prod(0) + c1) / ((means**2).sum(0) + c1)
    return float(np.mean(luminance * (2 * moments[2] + c2) / (moments[0] + moments[1] + c2)))
