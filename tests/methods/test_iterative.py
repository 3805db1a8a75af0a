"""Properties common to all iterative methods."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import sparsetomo as st
from method_scenes import (
    FINE,
    GRID,
    ITERATIVE,
    ONE_STEP,
    SETUP,
    compute_contrast_error,
    simulate_scene,
)

parametrize_methods = pytest.mark.parametrize("method", ITERATIVE)
ignore_warnings = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")
MAX_CONTRAST_ERROR = 0.28  # Back-propagation's error is more than twice this.


@parametrize_methods
def test_images_discs_and_fits_the_data_to_the_noise(method):
    data, truth = simulate_scene()
    stages = []
    result = st.reconstruct(data, method=method, progress=lambda *report: stages.append(report[0]))
    assert compute_contrast_error(result, truth) < {"tv": 0.1, "mr-csi": 0.16}.get(
        method, MAX_CONTRAST_ERROR
    )
    assert result.converged
    assert result.misfit < 0.06
    assert result.choices["lossy"] is False
    assert len(result.history) == result.choices["iterations"]
    assert method in stages


@parametrize_methods
def test_detects_loss(method):
    data, truth = simulate_scene(1.5 + 0.3j, 1.0 + 0.2j)
    result = st.reconstruct(data, method=method)
    assert result.choices["lossy"] is True
    assert compute_contrast_error(result, truth) < MAX_CONTRAST_ERROR
    with pytest.warns(st.ReconstructionWarning):
        assert not st.reconstruct(data, method=method, lossy=False).conductivity.any()


@parametrize_methods
def test_negative_contrast_in_a_lossy_liquid(method):
    liquid = 20 + 5j
    setup = SETUP.replace(frequencies=90e6, background=liquid)
    data, truth = simulate_scene(8 + 1j, 26 + 8j, setup, background=liquid)
    assert compute_contrast_error(st.reconstruct(data, method=method), truth, liquid) < 0.4


@parametrize_methods
def test_frequency_continuation_recovers_a_strong_scatterer(method):
    setup = SETUP.replace(frequencies=[500e6, 150e6, 300e6])
    data, truth = simulate_scene(3.0, 2.0, setup)
    assert compute_contrast_error(st.reconstruct(data, method=method), truth) < MAX_CONTRAST_ERROR


@parametrize_methods
def test_masked_and_downweighted_readings_are_tolerated(method):
    data, truth = simulate_scene()
    uniform = np.random.default_rng(0).random(SETUP.shape)
    missing, is_noisy = uniform < 0.15, uniform > 0.9
    corrupted = data.scattered + np.abs(data.scattered).max() * (100 * missing + is_noisy)
    data = data.replace(scattered=corrupted, mask=~missing, weights=np.where(is_noisy, 0.005, 1))
    assert compute_contrast_error(st.reconstruct(data, method=method), truth) < MAX_CONTRAST_ERROR


@pytest.mark.parametrize("method", ITERATIVE + ONE_STEP)
def test_images_the_change_from_a_reference(method):
    reference = st.phantoms.cylinders(GRID, [(0, 0, 0.5, 2.0)])
    change = st.phantoms.cylinders(GRID, [(0.15, 0.1, 0.2, 1.06)]) - 1
    data = st.simulate(reference + change, GRID, SETUP).replace(reference=reference)
    result = st.reconstruct(data, method=method)
    assert compute_contrast_error(result, reference + change, reference) < 0.45


@ignore_warnings
def test_back_propagation_locates_the_change_from_a_reference():
    reference = st.phantoms.cylinders(GRID, [(0, 0, 0.5, 2.0)])
    change = st.phantoms.cylinders(GRID, [(0.15, 0.1, 0.2, 1.06)]) - 1
    data = st.simulate(reference + change, GRID, SETUP).replace(reference=reference)
    result = st.reconstruct(data, method="bp")
    assert change.flat[(result.permittivity - reference).argmax()] == pytest.approx(0.06)
    assert compute_contrast_error(result, reference + change, reference) < 0.8


@parametrize_methods
@pytest.mark.parametrize("seed", range(3))
def test_an_unchanged_reference_explains_its_noisy_field(method, seed):
    reference = st.phantoms.cylinders(GRID, [(0, 0, 0.5, 2.0)])
    data = st.simulate(reference, GRID, SETUP, noise=0.02, seed=seed).replace(reference=reference)
    result = st.reconstruct(data, method=method)
    assert result.converged
    assert compute_contrast_error(result, reference) < 0.08


@ignore_warnings
@parametrize_methods
def test_initial_guess_avoids_a_local_minimum(method):
    rows = [(0, 0, 0.4, 3.6)]
    truth = st.phantoms.cylinders(GRID, rows)
    data = st.simulate(st.phantoms.cylinders(FINE, rows), FINE, SETUP, noise=0.02)
    result = st.reconstruct(data, GRID, method, start=1 + 0.93 * (truth - 1))
    assert compute_contrast_error(result, truth) < 0.2


@parametrize_methods
@pytest.mark.parametrize("permittivity", [1.2, 3])
def test_wrong_initial_guess_causes_no_local_minimum(method, permittivity):
    data, truth = simulate_scene()
    result = st.reconstruct(data, method=method, start=st.phantoms.austria(GRID, permittivity))
    assert result.converged and compute_contrast_error(result, truth) < MAX_CONTRAST_ERROR


@pytest.mark.parametrize("method", ITERATIVE + ONE_STEP)
def test_the_recorded_choices_are_options_that_give_the_same_image(method):
    data, _ = simulate_scene(1.05, 1.03)
    first = st.reconstruct(data, method=method)
    repeated = st.reconstruct(data, method=method, **first.choices)
    assert compute_contrast_error(repeated, first.permittivity) < 0.05
    assert len(st.reconstruct(data, method=method, iterations=3).history) == 3


@ignore_warnings
@pytest.mark.parametrize("method", ["tikhonov", "tv", "born", "als"])
def test_larger_weight_increases_the_misfit(method):
    data, _ = simulate_scene(1.05, 1.03)
    chosen = st.reconstruct(data, method=method)
    regularized = st.reconstruct(data, method=method, weight=30 * chosen.choices["weight"])
    assert regularized.misfit > 1.01 * chosen.misfit


@pytest.mark.parametrize("method", ["als", "som", "born"])
def test_threads_do_not_change_the_image(method):
    data, _ = simulate_scene(setup=SETUP.replace(frequencies=[300e6, 400e6]))
    one, two = (st.reconstruct(data, method=method, threads=n, iterations=1) for n in (1, 2))
    np.testing.assert_array_equal(one.permittivity, two.permittivity)


@ignore_warnings
@pytest.mark.parametrize("method", ITERATIVE + ONE_STEP)
@settings(max_examples=6, derandomize=True, deadline=None)
@given(
    shape=strategies.tuples(strategies.integers(1, 13), strategies.integers(1, 13)),
    antennas=strategies.tuples(strategies.integers(1, 19), strategies.integers(1, 9)),
    radius=strategies.sampled_from([None, 0.2]),
    size=strategies.sampled_from([1e-9, 1e-3, 1.0]),
)
def test_any_readings_give_a_physical_image(method, shape, antennas, radius, size):
    grid = st.Grid(shape, 0.05, radius=radius)
    setup = st.Setup(4e8, st.LineSources(st.ring(antennas[0], 2.0)), st.ring(antennas[1], 2.1))
    rng = np.random.default_rng(0)
    field = size * (rng.normal(size=setup.shape) + 1j * rng.normal(size=setup.shape))
    mask = (rng.random(setup.shape) < 0.7) | (field == field.flat[0])
    result = st.reconstruct(st.Measurement(setup, field, mask), grid, method, iterations=3)
    assert np.isfinite(result.misfit)
    assert result.permittivity.min() >= 1
    assert result.conductivity.min() >= 0
    assert (result.permittivity[~grid.region] == 1).all()


@parametrize_methods
def test_images_the_measured_foam_and_rod(method):
    path = Path(os.environ.get("SPARSETOMO_DATA", ""), "fresnel", "FoamDielExtTM.exp")
    if not path.exists():
        pytest.skip("needs the directory SPARSETOMO_DATA")
    data, grid = st.load(path), st.Grid.square(32, 0.2)
    lowest = data.setup.replace(frequencies=data.setup.frequencies[:3])
    data = st.Measurement(lowest, data.scattered[:3], data.measured[:3])
    truth = st.phantoms.cylinders(grid, [(0, 0, 0.04, 1.45), (-0.0555, 0, 0.0155, 3)])
    assert compute_contrast_error(st.reconstruct(data, grid, method), truth) < 0.4


@pytest.mark.parametrize("method", ["mr-csi", "tv", "tikhonov"])
def test_a_prior_does_not_erase_a_small_object_in_noisy_data(method):
    data = st.simulate(st.phantoms.cylinders(FINE, [(0.2, 0.1, 0.06, 2)]), FINE, SETUP, noise=0.05)
    gains = 1 + 0.15 * np.random.default_rng(0).normal(size=12)
    result = st.reconstruct(data.replace(scattered=gains * data.scattered), method=method)
    assert result.misfit < 0.25
