"""The default method, on data simulated with noise on pixels a third the size."""

import os
from pathlib import Path

import numpy as np
import pytest

import sparsetomo as st
from method_scenes import compute_contrast_error

GRID = st.Grid.square(32, 2.0)
AIR = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
DISCS = [(-0.4, 0.3, 0.33, 1.45), (0.35, -0.25, 0.25, 1.3)]
# These scenes are discs, so without `shapes=False` the pixels would go untested.
parametrize_shapes = pytest.mark.parametrize("shapes", [True, False])
pytestmark = pytest.mark.filterwarnings("error::sparsetomo.ReconstructionWarning")


def simulate_scene(rows=DISCS, grid=GRID, setup=AIR, noise=0.05, background=1.0):
    fine = st.Grid((3 * grid.shape[0], 3 * grid.shape[1]), pixel=grid.pixel / 3)
    image = st.phantoms.cylinders(fine, rows, background)
    data = st.simulate(image, fine, setup, noise=noise).replace(grid=grid)
    return data, st.phantoms.cylinders(grid, rows, background)


@pytest.mark.parametrize(("noise", "bound"), [(0, 0.03), (0.01, 0.03), (0.05, 0.05), (0.3, 0.16)])
@parametrize_shapes
def test_it_finds_the_image_and_the_noise(noise, bound, shapes):
    data, truth = simulate_scene(noise=noise)
    result = st.reconstruct(data, shapes=shapes)
    assert compute_contrast_error(result, truth) < bound
    assert result.choices["noise"] == pytest.approx(noise, rel=0.1, abs=0.004)
    assert result.converged and not result.choices["lossy"] and not result.conductivity.any()


def test_it_beats_total_variation():
    data, truth = simulate_scene()
    sparse_error, baseline_error = (
        compute_contrast_error(st.reconstruct(data, method=m), truth) for m in ("sparse", "tv")
    )
    assert sparse_error < 0.7 * baseline_error


@pytest.mark.parametrize("permittivity", [1.4 + 0.3j, 1.4 + 0.03j, 1 + 0.3j])
def test_it_decides_that_an_object_is_lossy(permittivity):
    data, truth = simulate_scene([(0.2, 0.1, 0.35, permittivity)])
    result = st.reconstruct(data)
    assert result.choices["lossy"] and compute_contrast_error(result, truth) < 0.06


def test_noise_that_looks_like_loss_in_a_blurred_image_is_not_kept_as_conductivity():
    fine = st.Grid.square(96, 2.0)
    scans = st.simulate(st.phantoms.shapes(fine, 77, count=19), fine, AIR, noise=0.05)
    assert not st.reconstruct(scans[18], GRID).conductivity.any()


def test_what_is_given_overrides_what_is_estimated():
    data, _ = simulate_scene([(0.2, 0.1, 0.35, 1.4 + 0.03j)])
    given = {"lossy": False, "noise": 0.08, "shapes": False}
    result = st.reconstruct(data, **given)
    assert given.items() <= result.choices.items() and not result.conductivity.any()


@pytest.mark.parametrize("shape", [(16, 16), (23, 23), (29, 53), (128, 128)])
@parametrize_shapes
def test_any_grid(shape, shapes):
    data, truth = simulate_scene(grid=st.Grid(shape, pixel=2 / min(shape)))
    assert compute_contrast_error(st.reconstruct(data, shapes=shapes), truth) < 0.13


def test_strong_scatterer_needs_no_initial_guess():
    fine = st.Grid.square(96, 2.0)
    result = st.reconstruct(
        st.simulate(st.phantoms.austria(fine, 2.8), fine, AIR, noise=0.05), GRID
    )
    assert compute_contrast_error(result, st.phantoms.austria(GRID, 2.8)) < 0.06


@pytest.mark.parametrize(("liquid", "radius"), [(20 + 4j, 0.02), (78 + 12j, 0.022)])
def test_plastic_in_a_liquid(liquid, radius):
    setup = st.Setup(1e9, st.LineSources(st.ring(24, 0.13)), st.ring(24, 0.13), liquid)
    data, truth = simulate_scene(
        [(0.01, 0, radius, 2.5)], st.Grid.square(36, 0.11), setup, background=liquid
    )
    assert compute_contrast_error(st.reconstruct(data), truth, liquid) < 0.1


def test_few_views_and_missing_pairs():
    data, truth = simulate_scene(setup=AIR.replace(transmitters=st.PlaneWaves([0, 2, 4])))
    mask = np.random.default_rng(0).random(data.scattered.shape) < 0.8
    masked = data.replace(scattered=np.where(mask, data.scattered, np.nan), mask=mask)
    assert compute_contrast_error(st.reconstruct(masked), truth) < 0.12


def test_weights_discount_a_bad_receiver():
    data, truth = simulate_scene()
    scattered, weights = data.scattered.copy(), np.ones((32, 1))
    scattered[0, 5] *= -30
    weights[5] = 1e-3
    result = st.reconstruct(data.replace(scattered=scattered, weights=weights))
    assert compute_contrast_error(result, truth) < 0.06


def test_a_grid_is_chosen_around_the_object():
    result = st.reconstruct(simulate_scene()[0].replace(grid=None))
    left, right, bottom, top = result.grid.extent
    assert left < -0.73 and right > 0.6 and bottom < -0.5 and top > 0.63 and right - left < 2.5
    assert compute_contrast_error(result, st.phantoms.cylinders(result.grid, DISCS)) < 0.07


def test_a_coarse_grid_is_refined_for_a_high_frequency():
    data, _ = simulate_scene(
        grid=st.Grid.square(48, 2.0), setup=AIR.replace(frequencies=[1e9, 3e8, 6e8])
    )
    result = st.reconstruct(data, coarse := st.Grid.square(16, 2.0))
    assert list(result.frequencies) == [3e8, 6e8, 1e9]
    assert compute_contrast_error(result, st.phantoms.cylinders(coarse, DISCS)) < 0.03


def test_a_frequency_that_no_grid_resolves_is_left_out_and_recorded():
    data, truth = simulate_scene()
    both = st.Measurement(AIR.replace(frequencies=[4e8, 2e10]), np.repeat(data.scattered, 2, 0))
    with pytest.warns(st.ReconstructionWarning, match="left out"):
        result = st.reconstruct(both, GRID)
    assert list(result.frequencies) == [4e8] and compute_contrast_error(result, truth) < 0.06


def test_the_previous_frame_as_initial_guess_detects_a_new_object():
    solver = st.Solver(AIR, GRID)
    before = solver.solve(simulate_scene()[0])
    data, truth = simulate_scene([(-0.39, 0.3, 0.33, 1.45), DISCS[1], (0.5, 0.55, 0.17, 1.15)])
    result = solver.solve(data, start=before)
    assert compute_contrast_error(result, truth) < 0.06
    assert len(result.history) < len(solver.solve(data).history)


@pytest.mark.parametrize("permittivity", [1.1, 1.3, 2.5, 3, 4])
def test_wrong_initial_guess_is_tolerated(permittivity):
    data, truth = simulate_scene()
    result = st.reconstruct(data, start=st.phantoms.austria(GRID, permittivity))
    assert compute_contrast_error(result, truth) < 0.06


def test_conjugated_fields_are_named():
    data, _ = simulate_scene()
    with pytest.warns(st.ReconstructionWarning, match="complex conjugate fits better"):
        assert not st.reconstruct(data.replace(scattered=data.scattered.conj())).converged


@pytest.mark.parametrize("corrupt", [np.negative, lambda field: field[:, ::-1], lambda f: 10 * f])
def test_inconsistent_data_are_not_reported_as_converged(corrupt):
    data, _ = simulate_scene()
    with pytest.warns(st.ReconstructionWarning):
        result = st.reconstruct(data.replace(scattered=corrupt(data.scattered)))
    assert not result.converged and "Likely causes" in " ".join(result.warnings)


def test_a_zero_field_gives_the_background():
    result = st.reconstruct(st.Measurement(AIR, np.zeros(AIR.shape)), GRID)
    assert result.converged and result.misfit == 0 and (result.permittivity == 1).all()


def test_the_misfit_is_that_of_a_forward_solve():
    data, _ = simulate_scene()
    result = st.reconstruct(data)
    error = st.simulate(result.permittivity, GRID, AIR).scattered - data.scattered
    expected = np.linalg.norm(error) / np.linalg.norm(data.scattered)
    assert result.misfit == pytest.approx(expected, rel=0.01)


@pytest.mark.skipif(not st.built_with_openmp(), reason="needs threads")
@parametrize_shapes
def test_the_image_does_not_depend_on_the_threads(shapes):
    data, _ = simulate_scene(grid=st.Grid.square(64, 2.0))
    images = [
        st.reconstruct(data, threads=count, shapes=shapes).permittivity for count in (1, 2, 1)
    ]
    np.testing.assert_array_equal(images[0], images[1])
    np.testing.assert_array_equal(images[0], images[2])


def test_a_dictionary_of_the_users_own_shapes_helps():
    data, truth = simulate_scene()
    stripes = np.cos(np.arange(32) * np.linspace(0.5, 3, 20)[:, None, None]) * np.ones((32, 1))
    fitting, unfitting = (
        compute_contrast_error(st.reconstruct(data, dictionary=atoms, shapes=False), truth)
        for atoms in map(
            st.learn_patch_dictionary, (st.phantoms.discs(GRID, count=12), stripes[:3])
        )
    )
    assert fitting < 0.07 and fitting < unfitting / 2


def test_a_measured_scan_shows_the_foam_and_the_rod():
    path = Path(os.environ.get("SPARSETOMO_DATA", ""), "fresnel", "FoamDielExtTM.exp")
    if not path.exists():
        pytest.skip("needs the directory SPARSETOMO_DATA")
    result = st.reconstruct(st.load(path))
    x, y = np.meshgrid(result.grid.x, result.grid.y)
    # Geffrin, Sabouroux and Eyraud (2005) give 1.45 +- 0.15 and 3 +- 0.3.
    assert result.permittivity[np.hypot(x, y) < 0.03].mean() == pytest.approx(1.45, abs=0.15)
    assert result.permittivity[np.hypot(x + 0.0555, y) < 0.012].mean() == pytest.approx(3, abs=0.3)
    assert result.converged and not result.choices["lossy"]
