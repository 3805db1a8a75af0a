"""Small scenes for the tests of the methods, simulated on finer pixels than they are imaged on."""

import functools

import numpy as np

import sparsetomo as st

GRID = st.Grid.square(20, 1.2)
FINE = st.Grid.square(40, 1.2)
SETUP = st.Setup(400e6, st.LineSources(st.ring(12, 2.0)), st.ring(20, 2.1))
ITERATIVE = ["als", "dbim", "csi", "mr-csi", "cs-eb", "som", "tikhonov", "tv"]
ONE_STEP = ["born", "rytov", "extended-born"]


@functools.cache
def simulate_scene(first=1.5, second=1.25, setup=SETUP, noise=0.03, background=1.0):
    """A measurement of two discs, and their map."""
    rows = [(-0.2, 0.1, 0.22, first), (0.27, -0.22, 0.16, second)]
    fine = st.phantoms.cylinders(FINE, rows, background)
    data = st.simulate(fine, FINE, setup, noise=noise, seed=1).replace(grid=GRID)
    return data, st.phantoms.cylinders(GRID, rows, background)


def compute_contrast_error(result, truth, background=1.0):
    """1 for an empty image."""
    error = np.linalg.norm(result.complex_permittivity() - truth)
    return error / np.linalg.norm(truth - background)
