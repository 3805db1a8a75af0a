"""Invalid inputs. Each must raise ValueError with its cause."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as strategy

import sparsetomo as st
from small_scan import GRID, SETUP, make_truth, simulate_scan

FIELD = np.ones(SETUP.shape, complex)
TWO_FREQUENCIES = SETUP.replace(frequencies=[4e8, 5e8])


def make_measurement(scattered=FIELD, **keywords):
    return st.Measurement(SETUP, scattered, **keywords)


def run_simulation(permittivity=None, grid=GRID, setup=SETUP, **keywords):
    image = np.ones(grid.shape) if permittivity is None else permittivity
    return st.simulate(image, grid, setup, **keywords)


CASES = [
    ("pixels must be at least 1", lambda: st.Grid.square(0, 1)),
    ("pixels must be a whole number", lambda: st.Grid.square(2.5, 1)),
    ("4096", lambda: st.Grid.square(10**9, 1)),
    ("pixels must be at most", lambda: st.Grid.square(10**30, 1)),
    ("side", lambda: st.Grid.square(8, -1)),
    ("side", lambda: st.Grid.square(8, np.nan)),
    ("side must be numbers", lambda: st.Grid.square(8, "wide")),
    ("radius", lambda: st.Grid.disc(8, 0)),
    ("holds no pixel", lambda: st.Grid((8, 8), 1, radius=0.1)),
    ("shape", lambda: st.Grid(8, 1)),
    ("center", lambda: st.Grid((8, 8), 1, (0, 0, 0))),
    ("center", lambda: st.Grid((8, 8), 1, (0, np.inf))),
    ("count", lambda: st.ring(10**12, 1)),
    ("radius", lambda: st.ring(4, np.nan)),
    ("frequencies is empty", lambda: SETUP.replace(frequencies=[])),
    ("frequencies must be positive", lambda: SETUP.replace(frequencies=0)),
    ("frequencies must be positive", lambda: SETUP.replace(frequencies=[1e9, np.nan])),
    ("frequencies must be positive", lambda: SETUP.replace(frequencies=-1e9, background=2 + 1j)),
    ("GHz", lambda: SETUP.replace(frequencies=2.4)),
    ("MHz", lambda: SETUP.replace(frequencies=2400)),
    ("limit is 4096", lambda: SETUP.replace(frequencies=np.full(5000, 1e9))),
    ("limit is 4096", lambda: SETUP.replace(receivers=st.ring(5000, 2))),
    ("readings", lambda: st.Setup([1e9] * 9, st.PlaneWaves(np.ones(4000)), st.ring(4000, 2))),
    ("millimetres", lambda: SETUP.replace(receivers=st.ring(12, 2100))),
    ("receivers must have shape", lambda: SETUP.replace(receivers=st.ring(12, 2).T)),
    ("receivers is empty", lambda: SETUP.replace(receivers=np.empty((0, 2)))),
    ("receivers must be real", lambda: SETUP.replace(receivers=[[1j, 2]])),
    ("rectangular", lambda: SETUP.replace(receivers=[[1, 2], [3]])),
    (r"receivers\[1\] is NaN", lambda: SETUP.replace(receivers=[[3, 0], [np.nan, 0]])),
    ("LineSources", lambda: SETUP.replace(transmitters=st.ring(4, 2))),
    ("angle", lambda: SETUP.replace(transmitters=st.PlaneWaves([np.inf]))),
    ("background has a permittivity of 0.5", lambda: SETUP.replace(background=0.5)),
    ("time convention", lambda: SETUP.replace(background=40 - 10j)),
    ("one frequency only", lambda: TWO_FREQUENCIES.replace(background=40 + 10j)),
    ("background has 3 values", lambda: TWO_FREQUENCIES.replace(background=st.Medium([2, 3, 4]))),
    ("scattered has shape", lambda: make_measurement(FIELD.transpose(0, 2, 1))),
    ("scattered has shape", lambda: st.Measurement(TWO_FREQUENCIES, FIELD[0])),
    ("scattered holds NaN", lambda: make_measurement(FIELD * np.nan)),
    ("calibrate", lambda: make_measurement(FIELD * 1e200)),
    ("mask is false", lambda: make_measurement(mask=False)),
    ("mask has shape", lambda: make_measurement(mask=np.ones(5, bool))),
    ("mask must be true or false", lambda: make_measurement(mask=0.5)),
    ("weights must be finite and not negative", lambda: make_measurement(weights=-1)),
    ("weights must be finite and not negative", lambda: make_measurement(weights=np.nan)),
    ("reference needs the grid", lambda: make_measurement(reference=make_truth())),
    ("reference has shape", lambda: make_measurement(reference=make_truth()[1:], grid=GRID)),
    ("setup must be a Setup", lambda: st.Measurement(FIELD, SETUP)),
    ("inside the imaged region", lambda: run_simulation(grid=st.Grid.square(64, 4))),
    ("millimetres", lambda: run_simulation(grid=st.Grid.square(16, 1000))),
    ("resolves none", lambda: run_simulation(grid=st.Grid.square(2, 1))),
    ("permittivity.* has shape", lambda: run_simulation(np.ones((8, 8)))),
    ("permittivity has shape", lambda: run_simulation(np.ones(256))),
    ("permittivity has shape", lambda: run_simulation(np.ones((0, 16, 16)))),
    ("permittivity that is NaN", lambda: run_simulation(make_truth() * np.nan)),
    ("at least 1", lambda: run_simulation(make_truth() - 1)),
    ("time convention", lambda: run_simulation(make_truth() - 0.1j)),
    ("not both", lambda: run_simulation(make_truth() + 0.1j, conductivity=0.1)),
    ("one frequency only", lambda: run_simulation(make_truth() + 0.1j, setup=TWO_FREQUENCIES)),
    ("conductivity has shape", lambda: run_simulation(conductivity=np.ones(3))),
    ("noise", lambda: run_simulation(noise=-0.1)),
    ("noise", lambda: run_simulation(noise=np.nan)),
    ("seed", lambda: run_simulation(seed=-1)),
    ("kernel", lambda: run_simulation(kernel="exact")),
    ("tolerance", lambda: run_simulation(tolerance=0)),
    ("threads", lambda: run_simulation(threads=0)),
    ("threads", lambda: run_simulation(threads=10**6)),
    ("progress", lambda: run_simulation(progress="yes")),
    ("one frequency", lambda: st.green_matrices(GRID, TWO_FREQUENCIES)),
    ("memory", lambda: st.green_matrices(st.Grid.square(2048, 1), SETUP)),
    ("data must be a Measurement", lambda: st.reconstruct("scan.toml")),
    ("grid must be a Grid", lambda: st.reconstruct(simulate_scan(), 32)),
    ("unknown method", lambda: st.reconstruct(simulate_scan(), method="guess")),
    ("colour", lambda: st.reconstruct(simulate_scan(), colour=1)),
    ("noise", lambda: st.reconstruct(simulate_scan(), noise="low")),
    ("noise", lambda: st.reconstruct(simulate_scan(), noise=np.nan)),
    ("noise", lambda: st.reconstruct(simulate_scan(), noise=[1, 2])),
    ("noise", lambda: st.reconstruct(simulate_scan(), noise=10**40)),
    ("start has shape", lambda: st.reconstruct(simulate_scan(), start=np.ones((4, 4)))),
    ("start needs the grid", lambda: st.reconstruct(make_measurement(), start=make_truth())),
    (
        "start is on",
        lambda: st.reconstruct(
            simulate_scan(),
            GRID.replace(pixel=0.05),
            start=st.assess(simulate_scan(), GRID, make_truth()),
        ),
    ),
    (
        "differs from Solver.setup",
        lambda: st.Solver(SETUP.replace(background=2), GRID).solve(simulate_scan()),
    ),
    ("alpha", lambda: st.fit_total_field(simulate_scan(), GRID, make_truth(), alpha=2)),
    ("maps must be numbers", lambda: st.assess(simulate_scan(), GRID, None)),
    ("not a single one", lambda: st.reconstruct_many(simulate_scan())),
    ("not a single one", lambda: st.reconstruct_many("scan.toml")),
    ("colour", lambda: st.reconstruct_many([simulate_scan()], colour=1)),
    ("executor", lambda: st.reconstruct_many([simulate_scan()], executor=4)),
    ("range", lambda: st.phantoms.discs(GRID, permittivity=2)),
    ("memory", lambda: st.phantoms.discs(GRID, count=10**12)),
    ("positive radius", lambda: st.phantoms.cylinders(GRID, [(0, 0, -1, 2)])),
]


@pytest.mark.parametrize(("cause", "call"), CASES, ids=[cause for cause, _ in CASES])
def test_invalid_argument_raises_value_error(cause, call):
    with pytest.raises(ValueError, match=cause):
        call()


def test_antennas_on_the_boundary_or_outside_a_disc_are_accepted():
    corners = SETUP.replace(receivers=st.ring(4, 0.6, start_angle=np.pi / 4))
    assert np.isfinite(run_simulation(make_truth(), st.Grid.disc(16, 0.5), corners).scattered).all()
    with pytest.raises(ValueError, match=r"receivers\[0\].*inside"):
        run_simulation(setup=corners)
    edge = SETUP.replace(receivers=[[0.5, 0.1], [-0.2, -0.5]])
    assert np.isfinite(run_simulation(make_truth(), setup=edge).scattered).all()


ARBITRARY_VALUES = strategy.recursive(
    strategy.none()
    | strategy.integers()
    | strategy.floats()
    | strategy.complex_numbers()
    | strategy.text(max_size=3),
    lambda inner: strategy.lists(inner, max_size=3),
    max_leaves=6,
)
ARGUMENTS = [
    *((GRID, name) for name in ("shape", "pixel", "center", "radius")),
    *((SETUP, name) for name in ("frequencies", "transmitters", "receivers", "background")),
    *(
        (make_measurement(grid=GRID), name)
        for name in ("scattered", "mask", "weights", "reference")
    ),
]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(strategy.sampled_from(ARGUMENTS), ARBITRARY_VALUES)
def test_arbitrary_argument_is_accepted_or_raises_value_error(argument, value):
    original, name = argument
    try:
        changed = original.replace(**{name: value})
    except ValueError as error:
        assert str(error)
    else:
        assert repr(changed.replace()) == repr(changed)
