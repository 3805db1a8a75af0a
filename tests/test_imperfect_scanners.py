"""Images from self-calibrated scans, and what is printed, plotted and saved of the calibration."""

import functools

import numpy as np
import pytest

import sparsetomo as st
from lab_files import get_data_file, make_random_complex
from scanners import GRID, SCANNERS, Scanner, simulate_scene

pytestmark = pytest.mark.filterwarnings("error::sparsetomo.ReconstructionWarning")


@functools.cache
def reconstruct_scene(name, method=None):
    scene = simulate_scene(SCANNERS[name], seed=0)
    return scene, st.reconstruct(scene.calibrate(), method=method)


def compute_error(name, method=None):
    scene, result = reconstruct_scene(name, method)
    return scene.compute_error(result)


@pytest.mark.parametrize("name", ["drift", "all"])
def test_an_imperfect_scanner_images_nearly_as_well_as_a_perfect_one(name):
    assert compute_error(name) < compute_error("perfect") + 4


def test_a_classical_method_gets_corrected_data():
    assert compute_error("connector", "tikhonov") < 1.2 * compute_error("perfect", "tikhonov")


def test_a_perfect_scanner_has_no_findings():
    record = reconstruct_scene("perfect")[1].calibration
    assert list(record.describe()) == ["calibration", "incident scan"]


def test_a_loose_connector_and_a_reciprocal_outlier_are_named():
    scene = simulate_scene(Scanner(), seed=3)
    scene.total[:, 6] *= 0.8j**0.2
    scene.total[:, :, 6] *= 0.8j**0.2
    scene.total[0, [1, 9], [9, 1]] *= 1.5
    result = st.reconstruct(scene.calibrate())
    record = result.calibration
    assert record.faulty_receivers == record.faulty_transmitters == (6,)
    pair_drift = record.drift.receivers[:, 6] * record.drift.transmitters[:, 0]
    np.testing.assert_allclose(pair_drift, 0.8j**0.2, atol=0.01)
    assert np.argwhere(record.rejected).tolist() == [[0, 1, 9], [0, 9, 1]]
    assert "receivers 7; transmitters 7" in str(record)
    data = result.corrected_data
    residual = np.linalg.norm(data.weights * (result.predicted - data.scattered))
    assert result.misfit == pytest.approx(residual / np.linalg.norm(data.weights * data.scattered))


def test_the_record_is_saved_and_plotted(tmp_path):
    expected = reconstruct_scene("all")[1]
    expected.save(tmp_path / "result.npz")
    actual = st.load(tmp_path / "result.npz")
    assert np.load(tmp_path / "result.npz")["format_version"] == 2
    assert actual.setup == expected.setup != actual.data.setup
    assert actual.noise_level == expected.noise_level
    np.testing.assert_equal(vars(actual.calibration), vars(expected.calibration))
    np.testing.assert_equal(vars(actual.data.calibration), vars(expected.data.calibration))
    titles = [axes.get_title() for axes in actual.calibration.plot(tmp_path / "record.png").axes]
    assert titles[2:] == [
        "drift (shaded: faulty)",
        f"rejected readings: {expected.calibration.rejected.sum()}",
    ]


def calibrate_follow_up(change):
    """Two scans of a known disc, with noise and drift."""
    setup = simulate_scene(Scanner(frequencies=(0.8e9,)), seed=0).nominal_setup
    discs = [(0, 0, 0.06, 30), (0.02, 0, 0.012, 30 + change)]
    maps = [st.phantoms.cylinders(GRID, discs[:count], background=24) for count in (1, 2)]
    incident, total = (
        (st.incident_field(setup) + st.simulate(image, GRID, setup).scattered)
        * (1 + 1e-3 * make_random_complex(setup.shape, seed))
        for seed, image in enumerate(maps)
    )
    drift = 1 + 0.005 * make_random_complex(16, 2)
    readings = {"total": total * np.outer(drift, drift), "incident": incident}
    return st.calibrate(
        setup, **readings, time_convention="exp(-iwt)", grid=GRID, reference=maps[0]
    )


def test_an_unchanged_scene_has_no_change():
    result = st.reconstruct(calibrate_follow_up(0))
    assert result.converged and abs(result.change.permittivity).max() < 1e-4


def test_a_change_has_its_own_misfit_and_plot(tmp_path):
    result = st.reconstruct(calibrate_follow_up(4))
    assert result.change.permittivity.max() == pytest.approx(4, rel=0.3)
    assert 10 * result.misfit < result.change_misfit < 0.2
    labels = [axes.get_ylabel() for axes in result.plot(tmp_path / "change.png").axes]
    assert "change in relative permittivity" in labels


def test_a_measured_tank_with_multipath_shows_plastic():
    with pytest.warns(st.ReconstructionWarning, match="unmodelled wall"):
        result = st.reconstruct(st.load(get_data_file("tank12/offset.toml")))
    change = result.change.permittivity
    assert result.calibration.model == "multipath" and result.converged
    assert change.min() < -25 and change.max() < -0.4 * change.min()
