import pickle

import numpy as np
import pytest
from hypothesis import given, strategies

import sparsetomo as st
from lab_files import make_seeded_settings

HERTZ = np.array([1.5e9, 0.6e9, 1e9])
BATH = st.ColeCole(40, 6, 2e-10, alpha=0.1, conductivity=0.05)
GRID = st.Grid.square(24, 0.08)
SETUP = st.Setup(HERTZ, st.LineSources(st.ring(4, 0.08)), st.ring(6, 0.09), BATH)


def test_debye_loss_peaks_at_the_relaxation_frequency():
    water = st.Debye(78.4, 5.2, 8.3e-12)
    value = water.complex_permittivity(1 / (2 * np.pi * 8.3e-12))
    assert value == pytest.approx(5.2 + 73.2 * (1 + 1j) / 2)


def test_four_pole_muscle_matches_its_published_values():
    # Gabriel, Lau and Gabriel (1996): 54.8 and 0.978 S/m at 1 GHz.
    poles = [(7000, 353.68e-9, 0.1), (1.2e6, 318.31e-6, 0.1), (2.5e7, 2.274e-3, 0)]
    medium = SETUP.replace(
        frequencies=1e9, background=st.ColeCole(54, 4, 7.23e-12, 0.1, 0.2, poles)
    ).medium
    assert (medium.permittivity, medium.conductivity) == pytest.approx((54.8, 0.978), rel=2e-3)
    assert pickle.loads(pickle.dumps(SETUP)).background == BATH


@make_seeded_settings(30)
@given(strategies.floats(0, 0.9), strategies.floats(-13, -7), strategies.floats(0, 80))
def test_a_material_is_passive_and_its_permittivity_falls(alpha, log_seconds, increment):
    material = st.ColeCole(3 + increment, 3, 10**log_seconds, alpha)
    values = material.complex_permittivity(np.geomspace(1e6, 1e11, 20))
    assert (values.imag >= 0).all()
    assert (np.diff(values.real) <= 1e-9).all()


@pytest.mark.parametrize("polarization", ["TM", "TE"])
def test_dispersive_objects_equal_simulations_of_each_frequency(polarization):
    setup = SETUP.replace(polarization=polarization)
    core = st.phantoms.cylinders(GRID, [(0.005, 0, 0.012, 1)], 0)
    shell = st.phantoms.cylinders(GRID, [(0, 0, 0.025, 1)], 0) - core
    fills = {st.Debye(30, 10, 1e-10, 0.1): shell, st.ColeCole(50, 4, 1e-11, 0.2, 0.4): core}
    actual = st.simulate(fills, GRID, setup).scattered
    for hertz, field in zip(HERTZ, actual, strict=True):
        outside = BATH.complex_permittivity(hertz)
        values = outside + sum(
            x * (m.complex_permittivity(hertz) - outside) for m, x in fills.items()
        )
        expected = st.simulate(values, GRID, setup.replace(frequencies=hertz)).scattered[0]
        assert np.linalg.norm(field - expected) < 1e-3 * np.linalg.norm(expected)


def test_simulate_takes_maps_and_results():
    fills = {st.Debye(30, 10, 1e-10, 0.1): st.phantoms.cylinders(GRID, [(0, 0, 0.02, 1)], 0)}
    data = st.simulate(fills, GRID, SETUP)
    result = st.assess(data, GRID, fills)
    maps = st.Maps(result.permittivity, result.conductivity, dispersion=result.dispersion)
    for argument in (result, maps):
        actual = st.simulate(argument, GRID, SETUP).scattered
        np.testing.assert_allclose(actual, data.scattered, rtol=1e-3)
    with pytest.raises(ValueError, match="other frequencies"):
        st.simulate(result, GRID, SETUP.replace(frequencies=1e9))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: st.Debye(5, 78, 8e-12), "static >= infinite"),
        (lambda: st.Debye(78, 5, 8.3), "8.3e-12"),
        (lambda: st.Debye(78, 5, 8e-12, -1), "conductivity"),
        (lambda: st.ColeCole(78, 5, 8e-12, 1), "alpha"),
        (lambda: st.ColeCole(78, 5, 8e-12, 0, extra_poles=[1, 2]), "extra_poles"),
        (lambda: st.simulate({BATH: np.full(GRID.shape, 2)}, GRID, SETUP), "sum to at most 1"),
        (lambda: st.simulate({}, GRID, SETUP), "fill fractions"),
        (lambda: st.simulate({"fat": np.ones(GRID.shape)}, GRID, SETUP), "a material of"),
    ],
)
def test_invalid_materials_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
