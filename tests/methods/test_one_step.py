"""The approximations, each where it holds."""

import numpy as np
import pytest

import sparsetomo as st
from method_scenes import GRID, ONE_STEP, SETUP, compute_contrast_error, simulate_scene

pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")


@pytest.mark.parametrize("method", ONE_STEP)
def test_images_weak_discs(method):
    data, truth = simulate_scene(1.02, 1.02, noise=0.05)
    assert compute_contrast_error(st.reconstruct(data, method=method), truth) < 0.3


def convert_means_to_samples(means):
    """Values at the pixel centres of the band-limited function that has these pixel means.

    Averaging over a pixel multiplies the spectrum by a sinc, so this divides by it.
    """
    size = 8 * len(means)  # Zero padding prevents wrap-around.
    response = np.sinc(np.fft.fftfreq(size))
    spectrum = np.fft.fft2(means, (size, size)) / np.outer(response, response)
    return np.fft.ifft2(spectrum)[: means.shape[0], : means.shape[1]]


def test_born_solves_its_linear_system():
    data, _ = simulate_scene(
        1.02, 1.02, SETUP.replace(transmitters=st.PlaneWaves(np.arange(9) * 0.7))
    )
    x, y = (values.ravel() for values in np.meshgrid(GRID.x, GRID.y))
    angles, k = data.setup.transmitters.angles, data.setup.wavenumbers[0]
    incident = np.exp(1j * k * (np.outer(x, np.cos(angles)) + np.outer(y, np.sin(angles))))
    result = st.reconstruct(data, method="born")
    # A result holds pixel means, and the Green's matrix acts on values at the pixel centres.
    contrast = convert_means_to_samples(result.permittivity - 1)
    data_operator = st.green_matrices(GRID, data.setup)[1] * contrast.ravel()
    residual = np.linalg.norm(data_operator @ incident - data.scattered) / np.linalg.norm(
        data.scattered
    )
    assert residual == pytest.approx(result.history[-1], rel=0.01)
    assert residual < 0.04


def compute_errors(rows, grid, setup, methods):
    truth = st.phantoms.cylinders(grid, rows)
    data = st.simulate(truth, grid, setup, noise=0.01)
    return [compute_contrast_error(st.reconstruct(data, method=name), truth) for name in methods]


def test_rytov_beats_born_on_a_large_low_contrast_object_whose_phase_wraps():
    grid, frequency, radius, permittivity = st.Grid.disc(64, 1.0), 1.1e9, 0.9, 1.2
    order = np.random.default_rng(0).permutation(96)
    setup = st.Setup(frequency, st.PlaneWaves(np.arange(16) * np.pi / 8), st.ring(96, 1.1)[order])
    assert 2 * radius * setup.wavenumbers[0].real * (np.sqrt(permittivity) - 1) > 1.2 * np.pi
    born, rytov = compute_errors([(0, 0, radius, permittivity)], grid, setup, ["born", "rytov"])
    assert rytov < 0.5 < 0.8 < born


def test_extended_born_beats_born_on_a_small_dense_object():
    grid = st.Grid.square(16, 0.2)
    setup = st.Setup(400e6, st.LineSources(st.ring(12, 0.16)), st.ring(16, 0.17))
    born, extended = compute_errors([(0.01, 0, 0.06, 4.0)], grid, setup, ["born", "extended-born"])
    assert extended < 0.6 * born
