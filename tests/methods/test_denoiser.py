"""The option `denoiser`."""

import signal
import threading

import numpy as np
import pytest
from scipy import ndimage

import sparsetomo as st
from method_scenes import GRID, compute_contrast_error, simulate_scene


def apply_median_filter(image):
    return ndimage.median_filter(image, 3)


def test_median_filter_beats_tikhonov_on_uniform_objects():
    data, truth = simulate_scene()
    error = compute_contrast_error(st.reconstruct(data, denoiser=apply_median_filter), truth)
    assert error < 0.9 * compute_contrast_error(st.reconstruct(data, method="tikhonov"), truth)


def test_denoiser_gets_scaled_maps_in_the_grid_shape_on_the_calling_thread():
    calls = []

    def record_call(image, noise_deviation):
        calls.append((image.shape, threading.get_ident()))
        assert 0 == image.min() <= image.max() <= 1 + 1e-6
        assert 0 < noise_deviation < 1
        return ndimage.gaussian_filter(image, 0.4)

    coarse = st.Grid(shape=(11, 12), pixel=0.1)  # The core refines it for the wavelength.
    st.reconstruct(simulate_scene()[0], coarse, denoiser=record_call, threads=2)
    assert set(calls) == {(coarse.shape, threading.get_ident())}


@pytest.mark.parametrize(
    ("denoiser", "exception", "message"),
    [
        (lambda image: 1 // 0, ZeroDivisionError, "by zero"),
        (lambda image: signal.default_int_handler(signal.SIGINT, None), KeyboardInterrupt, None),
        (lambda image: image * np.nan, ValueError, "denoiser returned NaN"),
        (lambda image: image[1:], ValueError, r"shape \(19, 20\), expected \(20, 20\)"),
        (lambda image: 255 * image, ValueError, "expected the scale of its input"),
        (lambda image: None, ValueError, "must be numbers, not NoneType"),
        ("median", ValueError, "denoiser must be a function"),
    ],
)
def test_failures_of_the_denoiser_reach_the_caller(denoiser, exception, message):
    with pytest.raises(exception, match=message):
        st.reconstruct(simulate_scene()[0], GRID, denoiser=denoiser)
