"""The default method's estimate of the object's own dispersion."""

import functools

import numpy as np
import pytest

import sparsetomo as st
from method_scenes import SETUP, simulate_scene

GRID, FINE = st.Grid.disc(28, 0.05), st.Grid.disc(56, 0.05)
FREQUENCIES = np.array([8e8, 1.2e9, 1.7e9])
GLYCERINE, CONSTANT = st.Debye(52, 7, 140e-12, 0.05), st.Debye(24, 24, 1e-12, 0.4)
MUSCLE, FAT = st.Debye(54, 5, 9e-12, 0.75), st.Debye(6, 3, 12e-12, 0.04)


@functools.cache
def simulate_limb(medium, outer, inner):
    """The measurement, and the complex permittivity on GRID at each frequency."""
    points = FINE.x + 1j * FINE.y[:, None]
    labels = 1 * (abs(points) < 0.03 + 0.004 * np.cos(3 * np.angle(points)))
    labels[abs(points - 0.004) < 0.014] = 2
    antennas = st.ring(14, 0.07)
    setup = st.Setup(FREQUENCIES, st.LineSources(antennas), antennas, medium)
    fractions = {outer: labels == 1, inner: labels == 2}
    data = st.simulate(fractions, FINE, setup, noise=0.02, tolerance=1e-4).replace(grid=GRID)
    values = np.array([m.complex_permittivity(FREQUENCIES) for m in (medium, outer, inner)])
    return data, values.T[:, labels].reshape(-1, 28, 2, 28, 2).mean((2, 4))


def compute_errors(result, truth):
    return [
        np.linalg.norm(result.complex_permittivity(hertz) - expected)
        / np.linalg.norm(expected - expected[0, 0])
        for hertz, expected in zip(FREQUENCIES, truth, strict=True)
    ]


def test_tissue_in_glycerine_has_its_own_dispersion_and_stays_passive():
    data, truth = simulate_limb(GLYCERINE, MUSCLE, FAT)
    result = st.reconstruct(data)
    assert result.choices["dispersive"]
    errors = compute_errors(result, truth)
    assert errors[0] < 0.15
    assert errors[-1] < 0.7 * compute_errors(st.reconstruct(data, dispersive=False), truth)[-1]
    for hertz in FREQUENCIES:
        assert result.complex_permittivity(hertz).real.min() > 1 - 1e-6
        assert result.complex_permittivity(hertz).imag.min() > -1e-6


def test_dispersive_object_in_a_constant_medium_is_detected():
    data, truth = simulate_limb(CONSTANT, MUSCLE, FAT)
    result, constant = st.reconstruct(data), st.reconstruct(data, dispersive=False)
    assert result.choices["dispersive"]
    assert not constant.choices["dispersive"]
    assert constant.dispersion == ()
    assert max(compute_errors(result, truth)) < 0.8 * max(compute_errors(constant, truth))


@pytest.mark.parametrize("gains", [(1, 1), (1.03, 0.96 + 0.04j)])
def test_gain_error_is_not_taken_for_dispersion(gains):
    data, _ = simulate_scene(
        setup=SETUP.replace(frequencies=[3e8, 5e8], background=st.Medium(1, 1e-3))
    )
    result = st.reconstruct(data.replace(scattered=data.scattered * np.c_[[*gains]][..., None]))
    assert not result.choices["dispersive"]
    assert result.dispersion == ()
