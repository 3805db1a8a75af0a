"""Grid, Setup, Measurement and Result as values."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import sparsetomo as st
from small_scan import (
    GRID,
    SETUP,
    assert_same_measurement,
    assert_same_result,
    make_scan_with_options,
    simulate_scan,
)


def test_grid_coordinates():
    grid = st.Grid(shape=(2, 3), pixel=0.5, center=(1, -1))
    np.testing.assert_allclose(grid.x, [0.5, 1, 1.5])
    np.testing.assert_allclose(grid.y, [-1.25, -0.75])
    assert grid.extent == (0.25, 1.75, -1.5, -0.5)
    assert grid.region.all()


def test_disc_grid_holds_the_pixels_centred_inside():
    grid = st.Grid.disc(9, radius=0.1, center=(0.3, 0))
    np.testing.assert_array_equal(grid.region, np.hypot(grid.x - 0.3, grid.y[:, None]) <= 0.1)


def test_ring_starts_on_x_and_runs_anticlockwise():
    np.testing.assert_allclose(st.ring(4, 2), [[2, 0], [0, 2], [-2, 0], [0, -2]], atol=1e-15)


def test_complex_background_is_a_conductivity():
    setup = SETUP.replace(frequencies=1e9, background=40 + 10j)
    assert setup.background == 40 + 10j
    assert setup.medium.conductivity == pytest.approx(0.5563, rel=1e-4)
    assert setup.wavenumbers[0] == pytest.approx(2e9 * np.pi / 299_792_458 * np.sqrt(40 + 10j))


def test_values_are_immutable_and_own_their_arrays():
    receivers, field = st.ring(12, 2.1), np.ones((12, 8), complex)
    data = st.Measurement(SETUP.replace(receivers=receivers), field)
    receivers[:], field[:] = 0, np.nan
    assert data.setup == SETUP
    assert (data.scattered == 1).all()
    with pytest.raises(dataclasses.FrozenInstanceError):
        data.setup.frequencies = 1
    with pytest.raises(ValueError, match="read-only"):
        data.scattered[0] = 0


def test_equal_values_have_equal_hashes():
    assert len({GRID, st.Grid([16, 16], 1 / 16, np.zeros(2)), GRID.replace(pixel=0.1)}) == 2
    assert len({SETUP, SETUP.replace(background=st.Medium()), SETUP.replace(background=2)}) == 2


@pytest.mark.parametrize("clone", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
def test_values_survive_pickling_and_copying(clone):
    assert_same_measurement(clone(make_scan_with_options()), make_scan_with_options())
    solver = st.Solver(SETUP, GRID, "bp", lossy=True)
    result = solver.solve(simulate_scan())
    assert_same_result(clone(result), result)
    assert_same_result(clone(solver).solve(simulate_scan()), result)


@pytest.mark.parametrize("fill_value", [np.nan, np.inf, 1e300])
@pytest.mark.parametrize("keyword", ["mask", "weights", "masked array"])
def test_unmeasured_readings_are_ignored(fill_value, keyword):
    mask = ~np.eye(12, 8, dtype=bool)
    field = np.where(mask, simulate_scan().scattered[0], fill_value)
    if keyword == "masked array":
        data = st.Measurement(SETUP, np.ma.array(field, mask=~mask))
    else:
        data = st.Measurement(SETUP, field, **{keyword: mask})
    expected = st.reconstruct(simulate_scan().replace(mask=mask), GRID, "bp")
    np.testing.assert_array_equal(
        st.reconstruct(data, GRID, "bp").permittivity, expected.permittivity
    )


def test_repr_summarizes_each_type():
    assert "8 line sources, 12 receivers" in repr(SETUP)
    assert "24 of 30 readings" in repr(make_scan_with_options())
    assert "2 frequencies from 800 MHz to 1 GHz" in repr(make_scan_with_options())
    assert "Result of bp: 16 x 16 pixels" in repr(st.reconstruct(simulate_scan(), method="bp"))
    assert "bp on Grid" in repr(st.Solver(SETUP, GRID, "bp"))
