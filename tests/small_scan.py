"""A scan that is quick to simulate and to image, for tests of what surrounds the solvers."""

import functools

import numpy as np

import sparsetomo as st

GRID = st.Grid.square(16, side=1.0)
SETUP = st.Setup(400e6, st.LineSources(st.ring(8, 2.0)), st.ring(12, 2.1))


def make_truth(index=0):
    return st.phantoms.cylinders(GRID, [(0.15 - 0.02 * index, -0.1, 0.22, 1.3)])


@functools.cache
def simulate_scan(index=0):
    return st.simulate(make_truth(index), GRID, SETUP, noise=0.02, seed=index)


def make_scan_with_options():
    """A measurement with every optional part."""
    grid = st.Grid.disc(12, 0.05, center=(0.001, 0.002))
    medium = st.Medium([20, 19], [0.2, 0.25])
    setup = st.Setup([0.8e9, 1e9], st.PlaneWaves([0, 2, 4]), st.ring(5, 0.07), medium)
    reference = st.phantoms.cylinders(grid, [(0, 0, 0.02, 18)], background=20)
    return st.simulate(reference, grid, setup, noise=0.01).replace(
        mask=~np.eye(5, 3, dtype=bool), weights=[1, 2, 3], reference=(reference, 0.2)
    )


VOLUME_GRID = st.Grid((6, 7, 8), 0.08, center=(0.02, -0.03, 0.05))
_POSITIONS = [(x, y, z) for z in (-0.4, 0.4) for x, y in st.ring(6, 0.8)]
DIPOLES = st.Dipoles(_POSITIONS, [(0, 0, 1), (0.6, 0.8, 0)] * 6)
VOLUME_SETUP = st.Setup(400e6, DIPOLES, DIPOLES)


def make_volume():
    return st.phantoms.spheres(VOLUME_GRID, [(0.14, -0.11, 0.09, 0.13, 1.4)])


def simulate_volume_scan(transmitters=DIPOLES):
    setup = VOLUME_SETUP.replace(transmitters=transmitters)
    return st.simulate(make_volume(), VOLUME_GRID, setup, noise=0.02)


def assert_same_measurement(actual, expected):
    assert (actual.setup, actual.grid) == (expected.setup, expected.grid)
    for name in ("scattered", "mask", "weights", "reference"):
        np.testing.assert_equal(getattr(actual, name), getattr(expected, name), err_msg=name)
    if expected.reference:
        np.testing.assert_equal(vars(actual.reference), vars(expected.reference))


def assert_same_result(actual, expected):
    assert_same_measurement(actual.data, expected.data)
    for name in vars(expected).keys() - {"data"}:
        np.testing.assert_equal(getattr(actual, name), getattr(expected, name), err_msg=name)
