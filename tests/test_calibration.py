import numpy as np
import pytest

import sparsetomo as st
from lab_files import compute_line_source_field, make_random_complex

ANTENNAS = st.ring(10, 0.11)
SETUP = st.Setup([0.7e9, 0.9e9], st.LineSources(ANTENNAS), ANTENNAS, st.Medium(20, 0.1))
GRID = st.Grid.disc(24, 0.08)
EMPTY = compute_line_source_field(SETUP.wavenumbers, ANTENNAS, ANTENNAS)
SCATTERED = 1e-3 * make_random_complex(SETUP.shape)
OFF_DIAGONAL = np.broadcast_to(~np.eye(10, dtype=bool), SETUP.shape)


def calibrate_scan(gains=1.0, **changes):
    readings = {"total": gains * (EMPTY + SCATTERED), "incident": gains * EMPTY}
    return st.calibrate(SETUP, **{**readings, "time_convention": "exp(-iwt)", **changes})


@pytest.mark.parametrize(
    ("calibration", "shape"),
    [("pairs", (2, 10, 10)), ("views", (2, 1, 10)), ("gain", (2, 1, 1)), ("none", None)],
)
def test_each_calibration_cancels_its_gains(calibration, shape):
    data = calibrate_scan(make_random_complex(shape, 1) if shape else 1, calibration=calibration)
    np.testing.assert_array_equal(data.mask, OFF_DIAGONAL)
    np.testing.assert_allclose(data.scattered, SCATTERED * OFF_DIAGONAL, atol=1e-10)


def test_views_take_their_factor_from_the_opposite_receiver():
    gains = make_random_complex(SETUP.shape, 2)
    opposite = gains[:, (np.arange(10) + 5) % 10, np.arange(10)][:, None]
    expected = SCATTERED * gains / opposite * OFF_DIAGONAL
    actual = calibrate_scan(gains, calibration="views").scattered
    np.testing.assert_allclose(actual, expected, atol=1e-10)


@pytest.mark.parametrize("spelling", ["exp(+jwt)", "exp(jwt)", "exp(+iωt)"])
def test_the_other_time_convention_is_conjugated(spelling):
    data = calibrate_scan(
        total=(EMPTY + SCATTERED).conj(), incident=EMPTY.conj(), time_convention=spelling
    )
    np.testing.assert_allclose(data.scattered, SCATTERED * OFF_DIAGONAL, atol=1e-10)


def test_zeros_and_decibel_placeholders_are_unmeasured():
    gains = np.ones(SETUP.shape)
    gains[:, 0, 2], gains[1, 3, 7] = 0, 1e-10
    np.testing.assert_array_equal(calibrate_scan(gains).mask, OFF_DIAGONAL & (gains == 1))


def test_nan_is_refused_unless_it_is_masked_or_a_reflection():
    total = np.where(OFF_DIAGONAL, EMPTY, np.nan)
    assert not calibrate_scan(total=total).scattered.any()
    total[1, 2, 4] = np.nan
    with pytest.raises(ValueError, match=r"total holds NaN.*receiver 3 and transmitter 5"):
        calibrate_scan(total=total)
    assert calibrate_scan(total=total, mask=np.isfinite(total)).measured.sum() == 179
    assert calibrate_scan(total=np.ma.masked_invalid(total)).measured.sum() == 179


def test_weightings():
    assert calibrate_scan(weighting="uniform").weights is None
    weights = calibrate_scan(weighting="incident", weights=2).weights
    np.testing.assert_allclose(weights * abs(EMPTY), 2 * OFF_DIAGONAL, atol=1e-8)


def test_balanced_weighting_downweights_neighbours_and_a_pair_in_a_null():
    gains = np.ones(SETUP.shape)
    gains[:, 5, 0] = 0.01
    weights = calibrate_scan(gains, calibration="pairs").weights[0]
    assert weights[1, 0] < 0.7 * weights[4, 0]
    assert weights[5, 0] < 0.02 * weights[6, 1]


def test_a_reference_object_gives_the_field_of_the_whole_scene():
    reference = st.phantoms.cylinders(GRID, [(0, 0, 0.06, 25)], background=20)
    scene = st.phantoms.cylinders(GRID, [(0, 0, 0.06, 25), (0.02, 0, 0.01, 30)], background=20)
    before, after = (st.simulate(maps, GRID, SETUP).scattered for maps in (reference, scene))
    gains = make_random_complex(SETUP.shape, 3)
    data = calibrate_scan(
        total=gains * (EMPTY + after),
        incident=gains * (EMPTY + before),
        grid=GRID,
        reference=reference,
    )
    np.testing.assert_allclose(data.scattered, after * OFF_DIAGONAL, atol=1e-7)
    np.testing.assert_array_equal(data.reference.permittivity, reference)
    assert data.grid == GRID


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"total": EMPTY[0]}, "total has shape"),
        ({"incident": "file.csv"}, "incident must be numbers"),
        ({"incident": 0 * EMPTY}, "no measured pair"),
        ({"time_convention": "engineering"}, "time_convention must be"),
        ({"calibration": "pair"}, "calibration must be one of pairs"),
        ({"weights": -1}, "weights"),
        ({"mask": False}, "mask"),
        ({"reference": np.full(GRID.shape, 20.0)}, "needs the grid"),
    ],
)
def test_invalid_argument_raises_value_error(changes, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate_scan(**changes)
