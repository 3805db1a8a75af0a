"""The test of fit, its named diagnoses, and the automatic grid."""

import numpy as np
import pytest

import sparsetomo as st

pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")

GRID, FINE_GRID = st.Grid.square(20, 1.2), st.Grid.square(48, 1.8)
SETUP = st.Setup(400e6, st.LineSources(st.ring(12, 3.0)), st.ring(32, 3.1))
DISC = (0.1, -0.1, 0.25, 1.4)


def simulate_discs(discs=(DISC,), setup=SETUP, noise=0.02):
    image = st.phantoms.cylinders(FINE_GRID, discs)
    return st.simulate(image, FINE_GRID, setup, noise=noise).replace(grid=None)


def contains_disc(grid, disc):
    x, y, radius, _ = disc
    left, right, bottom, top = grid.extent
    return left < x - radius < x + radius < right and bottom < y - radius < y + radius < top


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_the_noise_level_is_independent_of_the_image(noise):
    data = simulate_discs(noise=noise)
    fitted, mismatched = (
        st.reconstruct(data, GRID),
        st.assess(data, GRID, np.full(GRID.shape, 1.01)),
    )
    assert fitted.converged and not fitted.diagnoses and not mismatched.converged
    assert fitted.noise_level == pytest.approx(noise, rel=0.2)
    assert mismatched.noise_level == pytest.approx(fitted.noise_level, rel=0.05)


def test_a_structured_residual_far_above_the_noise_fails():
    data = simulate_discs(noise=0.005)
    truth = st.phantoms.cylinders(GRID, [DISC])
    assert st.assess(data, GRID, truth).converged
    result = st.assess(data, GRID, 1 + 0.82 * (truth - 1))
    assert result.misfit < 0.2 and result.diagnoses == ("poor_fit",)


def test_maps_that_scatter_do_not_explain_a_zero_field():
    data = st.Measurement(SETUP, np.zeros(SETUP.shape))
    assert st.assess(data, GRID, np.ones(GRID.shape)).converged
    assert not st.assess(data, GRID, st.phantoms.cylinders(GRID, [DISC])).converged


def test_an_object_beyond_the_grid_is_named():
    assert "grid_edge" in st.reconstruct(simulate_discs([(0.5, 0, 0.25, 1.2)]), GRID).diagnoses


def test_a_limited_aperture_is_named_and_hatched(tmp_path):
    setup = SETUP.replace(
        transmitters=st.LineSources(st.ring(40, 3.0)[:10]), receivers=st.ring(80, 3.1)[:20]
    )
    result = st.reconstruct(simulate_discs(setup=setup), GRID)
    assert "limited_aperture" in result.diagnoses
    assert "hatched" in result.plot(tmp_path / "image.png").axes[0].get_xlabel()


def test_too_few_readings_are_named():
    setup = SETUP.replace(transmitters=st.LineSources(st.ring(4, 3.0)), receivers=st.ring(4, 3.0))
    data = simulate_discs(setup=setup).replace(mask=~np.eye(4, dtype=bool))
    assert "few_readings" in st.reconstruct(data, GRID).diagnoses


def test_the_wrong_polarization_is_named():
    setup = SETUP.replace(frequencies=[400e6, 650e6])
    data = simulate_discs(setup=setup.replace(polarization="TE"))
    assert "polarization" in st.reconstruct(data.replace(setup=setup), GRID).diagnoses


def test_drift_is_named_where_the_calibration_ignores_it():
    data, incident = simulate_discs(), st.incident_field(SETUP)
    total = (incident + data.scattered) * np.where(np.arange(32) == 5, 1.02, 1)[:, None]
    drifted = st.calibrate(
        SETUP, total=total, incident=incident, time_convention="exp(-iwt)", calibration="pairs"
    )
    assert "drift" in st.reconstruct(drifted, GRID).diagnoses


def test_the_automatic_grid_includes_a_weak_object_beside_a_strong_one():
    discs = [(-0.5, 0, 0.3, 2), (0.75, 0.1, 0.06, 1.6)]
    grid = st.choose_grid(simulate_discs(discs, noise=0.01))
    assert all(contains_disc(grid, disc) for disc in discs)
    assert np.ptp(st.choose_grid(simulate_discs(discs[:1], noise=0.01)).extent[:2]) < 1.5


def test_the_automatic_grid_lies_in_front_of_a_linear_array():
    antennas = np.c_[np.linspace(-1.5, 1.5, 16), np.zeros(16)]
    setup = st.Setup([300e6, 400e6, 500e6], st.LineSources(antennas), antennas)
    disc, scene_grid = (0.4, 1.2, 0.1, 1.5), st.Grid.square(16, 0.4, center=(0.4, 1.2))
    data = st.simulate(st.phantoms.cylinders(scene_grid, [disc]), scene_grid, setup, noise=0.02)
    grid = st.choose_grid(data)
    assert contains_disc(grid, disc) and grid.extent[2] > 0


def test_the_automatic_grid_of_a_volume_holds_the_object():
    positions = np.random.default_rng(0).normal(size=(40, 3))
    positions *= 2 / np.linalg.norm(positions, axis=1, keepdims=True)
    antennas = st.Dipoles(positions, np.cross(positions, [0.3, 0.5, 1]))
    scene_grid = st.Grid.cube(4, 0.12, center=(0.2, -0.1, 0.25))
    setup = st.Setup(400e6, antennas, antennas)
    grid = st.choose_grid(st.simulate(np.full(scene_grid.shape, 1.5), scene_grid, setup))
    half_side = grid.pixel * grid.shape[0] / 2
    assert grid.rank == 3
    assert (abs(np.subtract(grid.center, scene_grid.center)) + 0.06 < half_side).all()
