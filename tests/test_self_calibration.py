"""What `calibrate` recovers from the incident scan of an imperfect scanner."""

import functools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as hst

import sparsetomo as st
from lab_files import compute_line_source_field, make_random_complex, make_seeded_settings
from scanners import SCANNERS, Scanner, simulate_scene

ANTENNAS = st.ring(14, 0.11)
SETUP = st.Setup([0.7e9, 0.9e9], st.LineSources(ANTENNAS), ANTENNAS, st.Medium(20, 0.1))
EMPTY = compute_line_source_field(SETUP.wavenumbers, ANTENNAS, ANTENNAS)
SCATTERED = 0.02 * compute_line_source_field(SETUP.wavenumbers, ANTENNAS, np.array([[0.02, 0.01]]))
SCATTERED = SCATTERED * SCATTERED.mT / 0.02
OFF_DIAGONAL = ~np.eye(14, dtype=bool)


@functools.cache
def get_scene(name):
    return simulate_scene(SCANNERS[name], seed=1)


def calibrate_readings(total, incident, setup=SETUP, **options):
    return st.calibrate(
        setup, total=total, incident=incident, time_convention="exp(-iwt)", **options
    )


def add_noise(field, seed, level=2e-5):
    return field + level * make_random_complex(field.shape, seed)


def compute_distances(setup):
    return np.linalg.norm(setup.receivers[:, None] - setup.receivers, axis=-1)


@make_seeded_settings(10)
@given(hst.integers(0, 2**31))
def test_antenna_gains_of_any_phase_are_recovered(seed):
    gains = make_random_complex((2, 14, 1), seed) * make_random_complex((2, 1, 14), seed + 1)
    data = calibrate_readings(gains * (EMPTY + SCATTERED), gains * EMPTY)
    record = data.calibration
    assert record.model == "antennas" and record.setup == SETUP
    product = record.gains.receivers[:, :, None] * record.gains.transmitters[:, None]
    np.testing.assert_allclose(product, gains, rtol=1e-4)
    np.testing.assert_allclose(data.scattered, SCATTERED * OFF_DIAGONAL, atol=1e-8)


def test_a_perfect_scanner_keeps_its_setup():
    scene = get_scene("perfect")
    record = scene.calibrate().calibration
    assert record.setup == scene.nominal_setup and not record.rejected.any()


def test_the_medium_is_refined_and_the_setup_stays_nominal():
    scene = get_scene("medium")
    data = scene.calibrate()
    expected = scene.true_setup.medium
    assert data.setup == scene.nominal_setup
    assert data.calibration.medium.permittivity == pytest.approx(expected.permittivity, rel=1e-3)
    assert data.calibration.medium.conductivity == pytest.approx(expected.conductivity, rel=1e-2)
    np.testing.assert_array_equal(data.calibration.setup.receivers, data.setup.receivers)
    assert "stated as 24" in str(data.calibration)


def test_an_unstated_dispersion_is_refined():
    frequencies = np.linspace(0.6e9, 1.2e9, 5)
    medium = st.Medium(np.linspace(21, 19, 5), 0.12 * (frequencies / 0.9e9) ** 2)
    setup = SETUP.replace(frequencies=frequencies)
    incident = st.incident_field(setup.replace(background=medium))
    data = calibrate_readings(add_noise(1.1 * incident, 0), add_noise(incident, 1), setup)
    np.testing.assert_allclose(data.calibration.medium.permittivity, medium.permittivity, rtol=3e-3)
    np.testing.assert_allclose(data.calibration.medium.conductivity, medium.conductivity, rtol=0.03)


@pytest.mark.parametrize("name", ["positions", "all"])
def test_positions_are_refined_up_to_a_rigid_motion(name):
    scene = get_scene(name)
    refined = scene.calibrate().calibration.setup
    np.testing.assert_allclose(
        compute_distances(refined), compute_distances(scene.true_setup), atol=2e-4
    )
    np.testing.assert_array_equal(refined.transmitters.positions, refined.receivers)


def test_a_tolerance_of_zero_fixes_a_quantity():
    scene = get_scene("medium")
    record = scene.calibrate(tolerances=st.Tolerances(conductivity=0)).calibration
    assert record.medium.conductivity == scene.nominal_setup.medium.conductivity
    scene = get_scene("positions")
    assert scene.calibrate(tolerances=st.Tolerances(position=0)).calibration.setup == (
        scene.nominal_setup
    )


@pytest.mark.parametrize(
    "tolerances", [st.Tolerances(position=-1), st.Tolerances(drift=np.nan), {"drift": 0}]
)
def test_invalid_tolerances_raise_value_error(tolerances):
    with pytest.raises(ValueError, match="tolerance"):
        calibrate_readings(EMPTY, EMPTY, tolerances=tolerances)


def test_an_unstated_metal_wall_is_found():
    record = get_scene("unstated_wall").calibrate().calibration
    assert record.setup.enclosure.radius == pytest.approx(0.13, abs=1e-4)
    assert "metal wall" in record.warnings[0]


def test_the_wrong_time_convention_is_named():
    record = calibrate_readings((EMPTY + SCATTERED).conj(), EMPTY.conj()).calibration
    assert "time convention" in record.warnings[0]


def test_a_switch_matrix_gets_a_factor_per_pair():
    gains = 1 + 0.1 * make_random_complex(SETUP.shape)
    data = calibrate_readings(gains * (EMPTY + SCATTERED), gains * EMPTY)
    assert data.calibration.model == "pairs"
    np.testing.assert_allclose(data.scattered, SCATTERED * OFF_DIAGONAL, atol=1e-10)


def test_multipath_leaves_only_a_common_factor_unknown():
    separation = abs((np.arange(14)[:, None] - np.arange(14) + 7) % 14 - 7)
    leakage = 0.04 * make_random_complex((2, 8))[:, separation] * (separation < 6)
    gains = np.exp(
        0.3 * make_random_complex((2, 14, 1), 1) + 0.3 * make_random_complex((2, 1, 14), 2)
    )
    data = calibrate_readings(gains * (EMPTY + leakage + SCATTERED), gains * (EMPTY + leakage))
    assert data.calibration.model == "multipath"
    np.testing.assert_allclose(
        data.scattered, SCATTERED * OFF_DIAGONAL, atol=2e-3 * abs(SCATTERED).max()
    )


def test_reciprocity_identifies_an_outlier_despite_one_sided_drift():
    total = add_noise(EMPTY + SCATTERED, 0)
    total[:, 3] *= 1.05
    total[1, 9, 2] *= -2
    data = calibrate_readings(total, add_noise(EMPTY, 1))
    assert np.argwhere(data.calibration.rejected).tolist() == [[1, 9, 2]]
    assert not data.measured[1, 9, 2] and "(10, 3)" in str(data.calibration)


@pytest.mark.parametrize("calibration", ["auto", "pairs"])
def test_a_frequency_of_noise_is_excluded(calibration):
    level = np.array([0, 1])[:, None, None]
    total, incident = add_noise(level * (EMPTY + SCATTERED), 0), add_noise(level * EMPTY, 1)
    data = calibrate_readings(total, incident, calibration=calibration)
    assert data.calibration.excluded_frequencies.tolist() == [0.7e9]
    assert data.measured.any(axis=(1, 2)).tolist() == [False, True]


def test_the_order_of_antennas_and_frequencies_is_irrelevant():
    scene = simulate_scene(Scanner(position_error=1e-3, medium_error=0.04), seed=2)
    setup, rng = scene.nominal_setup, np.random.default_rng(0)
    receivers, transmitters = rng.permutation(16), rng.permutation(16)
    index = np.ix_([1, 0], receivers, transmitters)
    permuted_setup = setup.replace(
        frequencies=setup.frequencies[::-1],
        receivers=setup.receivers[receivers],
        transmitters=st.LineSources(setup.receivers[transmitters]),
    )
    expected = scene.calibrate()
    data = calibrate_readings(scene.total[index], scene.incident[index], permuted_setup)
    np.testing.assert_allclose(data.scattered, expected.scattered[index], rtol=2e-3)
    np.testing.assert_allclose(data.weights, expected.weights[index], rtol=2e-2)


def test_the_record_follows_only_the_readings_that_it_describes():
    data = get_scene("medium").calibrate()
    assert pickle.loads(pickle.dumps(data)).calibration.setup == data.calibration.setup
    assert data.replace(grid=None).calibration is data.calibration
    assert data.replace(scattered=2 * data.scattered).calibration is None
    assert data.apply_calibration().setup == data.calibration.setup
    with pytest.raises(ValueError, match="other frequencies or antennas"):
        st.Measurement(SETUP, EMPTY, calibration=data.calibration)
