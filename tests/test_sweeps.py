"""Dense sweeps are compressed for the inversion and interpolated in predictions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as hs

import sparsetomo as st

ANTENNAS = st.ring(12, 0.11)
GRID = st.Grid.disc(20, 0.06)
BAND = np.linspace(0.5e9, 1.1e9, 121)
BATH = st.Medium(25, 0.3)


def make_setup(frequencies, background=BATH, **options):
    return st.Setup(frequencies, st.LineSources(ANTENNAS), ANTENNAS, background, **options)


def rasterize_disc(size, value=34.0, background=25.0):
    axis = (np.arange(4 * size) + 0.5) * 0.03 / size - 0.06
    is_inside = np.hypot(axis - 0.015, 1.3 * axis[:, None] + 0.01) < 0.028
    return np.where(is_inside, value, background).reshape(size, 4, size, 4).mean((1, 3))


def compute_error(result):
    truth = rasterize_disc(20)
    return np.linalg.norm(result.permittivity - truth) / np.linalg.norm(truth - 25)


def compute_field_errors(actual, expected):
    return np.linalg.norm(actual - expected, axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))


@pytest.fixture(scope="module")
def noisy_sweep():
    return st.simulate(
        rasterize_disc(30), st.Grid.disc(30, 0.06), make_setup(BAND), noise=0.3
    ).replace(grid=GRID)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(hs.integers(0, 1000), hs.floats(5, 45))
def test_interpolated_sweep_in_any_order_matches_single_solves(seed, value):
    frequencies = np.random.default_rng(seed).uniform(0.5e9, 1.1e9, 90)
    image = rasterize_disc(20, value)
    sweep = st.simulate(image, GRID, make_setup(frequencies)).scattered
    single = st.simulate(image, GRID, make_setup(frequencies[:6])).scattered
    assert compute_field_errors(sweep[:6], single).max() < 1e-4


def test_interpolated_sweep_keeps_the_resonances_of_a_wall():
    options = {"background": st.Medium(25, 0.003), "enclosure": st.MetalWall(0.125)}
    band, image = np.linspace(0.5e9, 0.56e9, 100), rasterize_disc(20)
    sweep = st.simulate(image, GRID, make_setup(band, **options)).scattered
    single = st.simulate(image, GRID, make_setup(band[3::6], **options)).scattered
    assert compute_field_errors(sweep[3::6], single).max() < 3e-4


def test_interpolated_sweep_follows_an_irregular_background_table():
    permittivity = np.where(np.arange(len(BAND)) == 47, 26.0, 25.0)
    image = rasterize_disc(20)
    sweep = st.simulate(image, GRID, make_setup(BAND, st.Medium(permittivity, 0.3))).scattered
    pair = st.simulate(image, GRID, make_setup(BAND[[0, 47]], st.Medium([25, 26], 0.3))).scattered
    assert compute_field_errors(sweep[[0, 47]], pair).max() < 1e-4


@pytest.mark.parametrize("method", ["sparse", "tv"])
def test_compressed_sweep_averages_the_noise(noisy_sweep, method):
    result = st.reconstruct(noisy_sweep, method=method)
    subset = st.Measurement(make_setup(BAND[::24]), noisy_sweep.scattered[::24], grid=GRID)
    assert compute_error(result) < 0.8 * compute_error(st.reconstruct(subset, method=method))
    np.testing.assert_array_equal(result.frequencies, BAND)
    assert result.misfit == pytest.approx(0.3 / np.hypot(1, 0.3), rel=0.03)


def test_given_noise_level_refers_to_the_measured_frequencies(noisy_sweep):
    result = st.reconstruct(noisy_sweep, method="tv", noise=0.29)
    assert result.choices["noise"] == pytest.approx(0.29)
    assert compute_error(result) < 1.1 * compute_error(st.reconstruct(noisy_sweep, method="tv"))


def test_compressed_sweep_ignores_masked_readings_and_interference(noisy_sweep):
    rng = np.random.default_rng(1)
    scattered = noisy_sweep.scattered.copy()
    is_measured = rng.random(scattered.shape) > 0.2
    is_measured[50:58] = False
    scattered[~is_measured] = 1e3
    scattered[5::11] += 3 * scattered[0].std() * rng.standard_normal(scattered[5::11].shape)
    result = st.reconstruct(
        noisy_sweep.replace(scattered=scattered, weights=is_measured * 1.0), method="tv"
    )
    assert compute_error(result) < 1.3 * compute_error(st.reconstruct(noisy_sweep, method="tv"))
