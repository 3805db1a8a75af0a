"""Hogbom's CLEAN (1974), the baseline for interferometry, with the settings that can be tuned."""

import itertools

import finufft
import numpy as np
from scipy.ndimage import gaussian_filter


def dirty_image(uv, values, side, pixel):
    u, v = 2 * np.pi * pixel * uv.T.copy()
    return finufft.nufft2d1(v, u, values.astype(complex), (side, side), isign=1, nthreads=1).real


def robust_weights(uv, weights, field, robust):
    """Briggs's weighting: -2 is about uniform, and 2 about natural."""
    cells = np.round(uv * field * np.where(uv[:, :1] < 0, -1, 1))
    cell = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    density = np.bincount(cell, weights)
    strength = (5 * 10.0**-robust) ** 2 * weights.sum() / np.sum(density**2)
    return weights / (1 + density[cell] * strength)


def components(uv, visibilities, weights, side, pixel, robust, positive, stops, gain=0.05):
    """The point model, in flux a pixel, after each number of steps in `stops`."""
    weights = robust_weights(uv, weights, side * pixel, robust)
    weights = weights / weights.sum()
    residual = dirty_image(uv, weights * visibilities, side, pixel)
    beam = dirty_image(uv, weights, 2 * side, pixel)
    model = np.zeros((side, side))
    for step in range(1, max(stops) + 1):
        y, x = divmod(np.argmax(residual if positive else abs(residual)), side)
        flux = gain * residual[y, x]
        model[y, x] += flux
        residual -= flux * beam[side - y : 2 * side - y, side - x : 2 * side - x]
        if step in stops:
            yield step, model.copy()


def clean(uv, visibilities, weights, side, pixel, robust, positive, steps, width):
    """The model restored with a Gaussian of deviation `width` pixels, and no residual added."""
    ((_, model),) = components(uv, visibilities, weights, side, pixel, robust, positive, [steps])
    return gaussian_filter(model, width, mode="constant").clip(0)


def best_settings(uv, visibilities, weights, pixel, truth):
    """The weighting, sign rule, depth and restoring beam that come closest to the truth."""
    errors = {}
    for rules in itertools.product((-2, 0, 2), (False, True)):
        stops = [100, 200, 400, 800, 1600, 3200, 6400, 12800]
        for steps, model in components(uv, visibilities, weights, len(truth), pixel, *rules, stops):
            for width in np.geomspace(1, 5, 25) * len(truth) / 64:
                restored = gaussian_filter(model, width, mode="constant").clip(0)
                errors[*rules, steps, width] = np.linalg.norm(restored - truth)
    return min(errors, key=errors.get)
