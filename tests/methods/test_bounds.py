"""The option `bounds`."""

import pickle

import numpy as np
import pytest

import sparsetomo as st
from method_scenes import GRID, ITERATIVE, ONE_STEP, SETUP, compute_contrast_error, simulate_scene

pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")


@pytest.mark.parametrize("method", ["sparse", "bp", *ITERATIVE, *ONE_STEP])
def test_every_method_respects_an_active_bound(method):
    upper = 1.1 if method == "bp" else 1.3  # Back-propagation underestimates the peak of 1.5.
    bounds = {"permittivity": (None, upper)}
    result = st.reconstruct(simulate_scene()[0], method=method, bounds=bounds, threads=1)
    assert upper - 0.01 < result.permittivity.max() <= upper


def test_bound_constrains_the_solution_instead_of_clipping_it():
    data, _ = simulate_scene()
    clipped = np.minimum(st.reconstruct(data, method="tikhonov").permittivity, 1.3)
    bounded = st.reconstruct(data, method="tikhonov", max_permittivity=1.3)
    assert bounded.misfit < 0.8 * st.assess(data, GRID, clipped).misfit


def test_inactive_bounds_keep_the_accuracy():
    data, truth = simulate_scene()
    bounds = {"permittivity": (1, 80), "conductivity": (0, np.inf)}
    assert compute_contrast_error(st.reconstruct(data, bounds=bounds), truth) < 0.1


def test_solver_pickling_and_batches_pass_bounds_on():
    data, _ = simulate_scene()
    options = {"method": "born", "bounds": {"permittivity": [1, 1.1]}}
    solver = pickle.loads(pickle.dumps(st.Solver(SETUP, GRID, **options)))
    for result in (solver.solve(data), *st.reconstruct_many([data], **options)):
        assert result.permittivity.max() == pytest.approx(1.1)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ((1, 80), "must be a mapping"),
        ({"epsilon": (1, 80)}, "key 'epsilon'"),
        ({"permittivity": 80}, "must be a pair"),
        ({"permittivity": (5, 2)}, "min_permittivity 5 exceeds max_permittivity 2"),
        ({"permittivity": (2, 5)}, "exclude the background's 1"),
        ({"permittivity": (1, np.nan)}, "max_permittivity"),
        ({"conductivity": (-1, 1)}, "min_conductivity"),
    ],
)
def test_invalid_bounds_raise_value_error(bounds, message):
    with pytest.raises(ValueError, match=message):
        st.reconstruct(simulate_scene()[0], bounds=bounds)
