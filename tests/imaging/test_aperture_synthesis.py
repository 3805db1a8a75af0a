"""Interferometry, against the Fourier sum written out."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as strategy

from sparsetomo.imaging import interferometry
from sparsetomo.imaging._sky_model import GaussianSkyModel, VisibilitySamples

pytest.importorskip("finufft")
pytestmark = pytest.mark.filterwarnings("error")

SHAPE, PIXEL = (31, 40), 1e-6
Y, X = np.indices(SHAPE) - np.array([15, 20])[:, None, None]
SKY = np.exp(-((np.hypot(X - 3, Y + 2) - 7) ** 2) / 8) * (1 + 0.05 * X)
UV = np.random.default_rng(0).normal(size=(300, 2)) * 0.05 / PIXEL


def simulate_visibilities(sky, noise=0.0, uv=UV):
    phases = np.outer(uv[:, 0], X) + np.outer(uv[:, 1], Y)
    errors = np.random.default_rng(1).normal(size=(len(uv), 2)) @ [noise, 1j * noise]
    return np.exp(-2j * np.pi * PIXEL * phases) @ sky.ravel() + errors * abs(sky).sum()


def compute_error(image, sky=SKY):
    return np.linalg.norm(image - sky) / np.linalg.norm(sky)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 0.03), (0.02, 0.15)])
def test_an_off_centre_ring_is_recovered_with_its_flux(noise, tolerance):
    image = interferometry(UV, simulate_visibilities(SKY, noise), SHAPE, PIXEL)
    assert compute_error(image) < tolerance
    assert image.min() >= 0
    assert image.sum() == pytest.approx(SKY.sum(), rel=0.03)


def test_points_stay_points_where_the_baselines_resolve_a_pixel():
    sky, uv = np.zeros(SHAPE), np.random.default_rng(2).uniform(-0.4, 0.4, (200, 2)) / PIXEL
    sky[4, 30], sky[20, 7], sky[21, 9] = 1, 2, 0.1
    assert (
        compute_error(interferometry(uv, simulate_visibilities(sky, uv=uv), SHAPE, PIXEL), sky)
        < 0.02
    )


@settings(max_examples=8, deadline=None, derandomize=True)
@given(strategy.integers(1, 12), strategy.integers(2, 9), strategy.integers(4, 9))
def test_a_few_arbitrary_samples_give_a_finite_sky(count, rows, columns):
    values = np.random.default_rng(count).normal(size=(count, 2)) @ [1, 1j]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the image leaves")
        image = interferometry(UV[:count], values, (rows, columns))
    assert image.shape == (rows, columns)
    assert 0 <= image.min() <= image.max() < np.inf


def test_a_signed_sky():
    sky = SKY * (X - 3)
    assert (
        compute_error(
            interferometry(UV, simulate_visibilities(sky), SHAPE, PIXEL, nonnegative=False), sky
        )
        < 0.15
    )


def test_weights_discount_bad_samples_and_zero_drops_them():
    values, weights = simulate_visibilities(SKY), np.ones(len(UV))
    values[::3], weights[::3] = simulate_visibilities(SKY, 1.0)[::3], 1e-6
    values[0], weights[0] = np.nan, 0
    assert compute_error(interferometry(UV, values, SHAPE, PIXEL, weights=weights)) < 0.05


@pytest.mark.parametrize("width", [0.25, 1.0, 3.0])
def test_the_adjoint(width):
    rng = np.random.default_rng(3)
    model = GaussianSkyModel(
        VisibilitySamples(UV * PIXEL, simulate_visibilities(SKY), rng.random(len(UV))),
        SHAPE,
        width,
        1,
    )
    signal = rng.normal(size=2 * len(UV)).astype(np.float32)
    back_projection = model.apply_adjoint(signal)
    assert signal @ model.apply(back_projection) == pytest.approx(
        back_projection @ back_projection, rel=1e-3
    )


def test_uncalibrated_phases_are_reported():
    tracks = (UV[:40, None] * np.linspace(1, 1.1, 12)[:, None]).reshape(-1, 2)
    errors = np.exp(2j * np.pi * np.random.default_rng(4).random(40)).repeat(12)
    with pytest.warns(UserWarning, match="uncalibrated"):
        interferometry(tracks, simulate_visibilities(SKY, uv=tracks) * errors, SHAPE, PIXEL)


def test_no_signal_gives_an_empty_sky():
    assert not interferometry(UV, np.zeros(len(UV)), SHAPE).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"uv": UV.T}, "uv must have shape"),
        ({"uv": UV * 0}, "no baseline"),
        ({"uv": UV * 1e-3}, "must be in wavelengths"),
        ({"visibilities": np.ones(3)}, "one a row of uv"),
        ({"visibilities": np.full(len(UV), np.inf)}, "visibilities has NaN"),
        ({"weights": -1}, "not negative"),
        ({"weights": 0}, "weight above zero"),
        ({"shape": 64}, "two numbers"),
        ({"shape": (64, 10**6)}, "at most 2048"),
        ({"pixel": 2.0}, "too coarse"),
        ({"pixel": np.nan}, "positive angle"),
    ],
)
def test_invalid_input_raises_value_error(change, message):
    arguments = {"uv": UV, "visibilities": np.ones(len(UV)), "shape": SHAPE, "pixel": PIXEL}
    with pytest.raises(ValueError, match=message):
        interferometry(**arguments | change)


def test_a_side_too_long_for_the_usual_accuracy_is_imaged():
    uv = np.random.default_rng(0).uniform(-0.4, 0.4, (400, 2))
    visibilities = np.exp(-2j * np.pi * uv @ [1, 200])
    image = interferometry(uv, visibilities, (512, 4), 1.0)
    assert image[256 + 200, 2 + 1] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("fault", ["random phases", "source outside the field", "negative sky"])
def test_a_large_uncorrelated_residual_is_reported(fault):
    values = simulate_visibilities(SKY)
    faulty_values = {
        "random phases": values * np.exp(2j * np.pi * np.random.default_rng(5).random(len(UV))),
        "source outside the field": values + values.std() * np.exp(-2j * np.pi * UV @ [2e-4, 9e-5]),
        "negative sky": -values,
    }
    with pytest.warns(UserWarning, match="unexplained"):
        interferometry(UV, faulty_values[fault], SHAPE, PIXEL)


def test_strong_thermal_noise_on_many_samples_is_not_reported():
    uv = np.random.default_rng(6).normal(size=(4000, 2)) * 0.05 / PIXEL
    image = interferometry(uv, simulate_visibilities(SKY, 0.15, uv), SHAPE, PIXEL)
    assert image.sum() == pytest.approx(SKY.sum(), rel=0.15)


def test_a_child_forked_after_a_multithreaded_transform_does_not_deadlock():
    program = """
import os, signal
import numpy as np
from sparsetomo.imaging._sky_model import GaussianSkyModel, VisibilitySamples

uv = np.random.default_rng(0).uniform(-0.4, 0.4, (60_000, 2))
samples = VisibilitySamples(uv, np.ones(len(uv), complex), np.ones(len(uv)))

def transform():
    model = GaussianSkyModel(samples, (32, 32), 0.25, 2)
    return model.apply(model.apply_adjoint(np.ones(2 * len(uv), np.float32)))

expected = transform()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(int(np.linalg.norm(transform() - expected) > 1e-3 * np.linalg.norm(expected)))
print(os.wait()[1])
"""
    assert subprocess.check_output([sys.executable, "-Wignore", "-c", program]) == b"0\n"
