"""Images of the sky from a radio interferometer's visibilities."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import (
    as_count,
    as_number,
    as_numbers,
    as_points,
    as_threads,
    broadcast_argument,
)
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.imaging._sky_model import (
    NUFFT_TOLERANCE,
    POINT_SOURCE_WIDTH,
    GaussianSkyModel,
    SkyFit,
    VisibilitySamples,
)

MAX_SIDE = 2048
MAX_VISIBILITIES = 10**8

# These were found on generated rings, crescents and double sources, seen by random arrays of six
# to eight stations. Widths are deviations of the finest atom, in fringes of the longest baseline.
_WIDTHS = (0.07, 0.1, 0.14, 0.195, 0.27)
_PENALTY_PER_NOISE = 0.3
# As fractions of the data's norm, above which no atom is used.
_TRIAL_PENALTIES = (1e-6, 1e-3, 5e-3, 2.5e-2)
# The fits are averaged with weights  width^4 exp(-chi^2 / 12):  this favours the smoothest fit.
_WIDTH_POWER, _CHI_SQUARED_SCALE = 4, 12
# The relative residual above which a correlated residual is reported, and above which any residual
# is reported unless the data are a detected signal in Gaussian noise.
_SMALL_RESIDUAL, _LARGE_RESIDUAL = 0.1, 0.5
# The significance threshold of the tests on the residual, in standard deviations.
_SIGNIFICANCE = 4
# Averaging over this fraction of a uv cell changes a source at the field's edge by 0.04 %.
_MERGE_CELL_FRACTION = 1 / 32


def interferometry(
    uv: ArrayLike,
    visibilities: ArrayLike,
    shape: tuple[int, int] = (64, 64),
    pixel: float | None = None,
    *,
    weights: ArrayLike | None = None,
    nonnegative: bool = True,
    threads: int | None = None,
    progress: Progress = None,
) -> NDArray[np.float64]:
    """Image the sky from visibilities whose phases are calibrated. Needs the `imaging` extra.

    The model is V(u, v) = sum of image[iy, ix] exp(-2 pi i (u x + v y)), where
    x = (ix - nx // 2) pixel points east and y = (iy - ny // 2) pixel points north.

    Args:
        uv: the baselines (n, 2), in wavelengths. Their mirror images are implied.
        visibilities: (n,), complex.
        shape: (ny, nx) of the image, which must hold all the emission.
        pixel: its pixel's side in radians; by default `default_pixel(uv)`.
        weights: (n,), in proportion to 1 / variance. A sample of weight 0 is ignored.
        nonnegative: whether brightness cannot be negative. Turn it off for Stokes Q, U or V.
        threads: how many to use; all by default.
        progress: True or False for a bar, or a callable (stage, done, total).

    Returns:
        The flux of each pixel (ny, nx), in the unit of the visibilities.
    """
    shape, thread_count = _check_shape(shape), as_threads(threads) or _core.default_threads()
    samples = _check_samples(uv, visibilities, weights)
    pixel = default_pixel(samples.uv) if pixel is None else as_number(pixel, "pixel")
    _check_pixel(samples.uv, shape, pixel)
    unit = abs(samples.values).max()
    if unit == 0:
        return np.zeros(shape)
    samples = VisibilitySamples(samples.uv * pixel, samples.values / unit, samples.weights)
    merged = samples.merge_nearby(shape, _MERGE_CELL_FRACTION)
    samples = merged.cap_weight_density(shape)

    widths = np.array(_WIDTHS) / np.hypot(*samples.uv.T).max()
    widths = np.unique(np.where(widths < 0.55, POINT_SOURCE_WIDTH, widths))
    min_penalty, pilot_fit = _select_penalty(samples, shape, widths[0], nonnegative, thread_count)
    noise = max(np.sqrt(pilot_fit.residual.power / 2), NUFFT_TOLERANCE)
    penalty = max(_PENALTY_PER_NOISE * noise, min_penalty)

    images, residuals, scores = [], [], []
    with open_progress_hook(progress) as hook:
        for width in widths:
            fit = GaussianSkyModel(samples, shape, width, thread_count).fit(penalty, nonnegative)
            chi_squared = len(samples.uv) * fit.residual.power / noise**2
            images.append(fit.image)
            residuals.append(fit.residual.values)
            scores.append(_WIDTH_POWER * np.log(width) - chi_squared / _CHI_SQUARED_SCALE)
            if hook:
                hook("interferometry", len(images), len(widths))
            if scores[-1] < max(scores) - 20:
                break  # Wider atoms fit worse still.
    averaging_weights = np.exp(np.array(scores) - max(scores))
    residual = np.average(residuals, axis=0, weights=averaging_weights)
    _check_residual(merged, pilot_fit.residual.values, residual, shape)
    return unit * np.average(images, axis=0, weights=averaging_weights)


def _select_held_out(samples: VisibilitySamples) -> NDArray[np.bool_]:
    return np.arange(len(samples.uv)) % 8 == 7


def _select_penalty(
    samples: VisibilitySamples,
    shape: tuple[int, int],
    width: float,
    nonnegative: bool,
    threads: int,
) -> tuple[float, SkyFit]:
    """The penalty that best predicts every eighth sample from the others, and its fit.

    Where the samples outnumber the sky's degrees of freedom, that penalty is near zero.
    """
    is_held_out = _select_held_out(samples)
    model = GaussianSkyModel(
        samples._replace(weights=samples.weights * ~is_held_out), shape, width, threads
    )
    norm = np.sqrt(samples.power * len(is_held_out))
    trials: list[tuple[float, float, SkyFit]] = []
    for penalty in norm * np.array(_TRIAL_PENALTIES):
        fit = model.fit(penalty, nonnegative)
        errors = samples.weights * abs(fit.residual.values) ** 2
        validation_error = errors[is_held_out].sum() / max(is_held_out.sum(), 1)
        if trials and validation_error > 1.2 * trials[-1][0]:
            break
        trials.append((validation_error, penalty, fit))
        if validation_error < 2 * errors[~is_held_out].mean():
            break
    _, penalty, fit = min(trials, key=lambda trial: trial[0])
    return penalty, fit._replace(residual=fit.residual._replace(weights=samples.weights))


def default_pixel(uv: ArrayLike) -> float:
    """An eighth of a fringe of the longest of the baselines (n, 2), in radians."""
    longest = np.hypot(*as_points(uv, "uv").T).max(initial=0)
    if not 0 < longest < np.inf:
        raise ValueError("uv must be finite, with a baseline longer than zero")
    return float(1 / (8 * longest))


def _check_shape(shape: Any) -> tuple[int, int]:
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be two numbers (ny, nx), not {shape!r}")
    rows, columns = (as_count(size, "shape", 2, MAX_SIDE) for size in shape)
    return rows, columns


def _check_samples(
    uv: ArrayLike, visibilities: ArrayLike, weights: ArrayLike | None
) -> VisibilitySamples:
    count = np.size(visibilities)
    if count > MAX_VISIBILITIES:
        raise ValueError(f"there are {count} visibilities, and the limit is {MAX_VISIBILITIES}")
    _core.require_memory(200.0 * count, "visibilities")
    points = as_points(uv, "uv")
    values = as_numbers(visibilities, "visibilities", allow_complex=True)
    if values.shape != (len(points),):
        raise ValueError(
            f"visibilities must have shape ({len(points)},), one a row of uv, not {values.shape}"
        )
    sample_weights = broadcast_argument(
        as_numbers(1 if weights is None else weights, "weights"), (count,), "weights"
    )
    if not np.all(np.isfinite(sample_weights) & (sample_weights >= 0)):
        raise ValueError("weights must be finite and not negative")
    used = sample_weights > 0
    for name, array in (("uv", points), ("visibilities", values)):
        if not np.isfinite(array[used]).all():
            raise ValueError(f"{name} has NaN or infinite values")
    if not points[used].any():
        raise ValueError("uv has no baseline with a length and a weight above zero")
    return VisibilitySamples(
        points[used], values[used].astype(complex), sample_weights[used] / sample_weights.max()
    )


def _check_pixel(uv: NDArray[Any], shape: tuple[int, int], pixel: float) -> None:
    if not 0 < pixel < np.inf:
        raise ValueError(f"pixel must be a positive angle in radians, not {pixel}")
    longest = abs(uv).max()
    if longest * pixel > 0.5 + 1e-9:
        raise ValueError(
            f"pixel is {pixel:.3g} rad, too coarse for baselines of {longest:.3g} wavelengths: "
            f"it can be at most {0.5 / longest:.3g} rad"
        )
    if longest * pixel * max(shape) < 0.25:
        raise ValueError(
            f"the baselines resolve nothing in a field of {pixel * max(shape):.3g} rad: "
            "uv must be in wavelengths, and pixel in radians"
        )


def _check_residual(
    samples: VisibilitySamples,
    pilot_values: NDArray[Any],
    final_values: NDArray[Any],
    shape: tuple[int, int],
) -> None:
    """Warn unless the residuals of the pilot and final fits are small or are thermal noise.

    `samples` has the caller's weights, under which such noise is white.
    """
    pilot, final = (samples._replace(values=values) for values in (pilot_values, final_values))
    relative_residual = np.sqrt(final.power / max(samples.power, 1e-300))
    # Noise averages down between neighbouring baselines, and model error does not.
    is_correlated = (
        min(pilot.power, final.power) > _SMALL_RESIDUAL**2 * samples.power
        and pilot.merge_nearby(shape, 1 / 4).power > 1.5 * pilot.power
    )
    if is_correlated or (
        relative_residual > _LARGE_RESIDUAL and not _is_signal_in_noise(samples, pilot, final)
    ):
        warnings.warn(
            f"the image leaves {relative_residual:.0%} of the visibilities unexplained: the phases "
            "may be uncalibrated, emission may lie outside the field or be negative, or the data "
            "may be mostly noise",
            stacklevel=3,
        )


def _is_signal_in_noise(
    samples: VisibilitySamples, pilot_residual: VisibilitySamples, residual: VisibilitySamples
) -> bool:
    """Whether the sky predicts held-out samples, and leaves circular Gaussian noise."""
    reduction = samples.weights * (abs(samples.values) ** 2 - abs(pilot_residual.values) ** 2)
    reduction = reduction[_select_held_out(samples)]
    if not reduction.sum() > _SIGNIFICANCE * np.linalg.norm(reduction):
        return False
    power = samples.weights * abs(residual.values) ** 2 / residual.power
    # The power of Gaussian noise is exponentially distributed, so its variance is 1 with a standard
    # error of 2 / sqrt(n). That of an unmodelled source is smaller.
    if power.var() < 1 - _SIGNIFICANCE * 2 / np.sqrt(len(power)):
        return False
    # Gain and phase errors, unlike noise, scale with the visibility and depend on its direction.
    predicted = samples.values - residual.values
    model_power = samples.weights * abs(predicted) ** 2
    anisotropy = power * np.cos(2 * np.angle(residual.values * predicted.conj()))
    return all(
        abs(terms.sum()) <= _SIGNIFICANCE * np.linalg.norm(terms)
        for terms in ((power - 1) * (model_power - model_power.mean()), anisotropy)
    )
