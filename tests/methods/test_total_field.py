"""`fit_total_field` against dense normal equations."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import sparsetomo as st
from dense_model import DenseModel
from small_scan import GRID, make_truth, simulate_scan


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    alpha=strategies.sampled_from([0.01, 0.1, 0.9]),
    background=strategies.sampled_from([1.0, 2 + 0.5j]),
    radius=strategies.sampled_from([None, 0.3]),
    weighted=strategies.booleans(),
    transmitters=strategies.sampled_from([1, 5, 18]),
)
def test_matches_the_dense_solution(alpha, background, radius, weighted, transmitters):
    grid = st.Grid((9, 11), 0.06, radius=radius)
    setup = st.Setup(4e8, st.LineSources(st.ring(transmitters, 1.0)), st.ring(13, 1.1), background)
    real, guess = (
        st.phantoms.cylinders(grid, [(x, 0, 0.15, background + 0.8 + 0.1j)], background)
        for x in (0.1, -0.05)
    )
    data = st.simulate(real, grid, setup, noise=0.05)
    if weighted:
        uniform = np.random.default_rng(0).random(setup.shape)
        data = data.replace(mask=uniform > 0.3, weights=50 * uniform)
    model = DenseModel(data, grid, alpha)
    expected = model.fit_field(guess.ravel() / background - 1)
    actual = st.fit_total_field(data, grid, guess, alpha)
    assert np.linalg.norm(actual - expected) < 1e-3 * np.linalg.norm(expected)


def test_an_empty_object_gives_the_incident_field():
    incident = DenseModel(simulate_scan(), GRID, 0.1).incident
    actual = st.fit_total_field(simulate_scan(), GRID, np.ones(GRID.shape))
    assert np.linalg.norm(actual - incident) < 1e-3 * np.linalg.norm(incident)


@pytest.mark.parametrize("alpha", [0, 1, -0.1, np.nan])
def test_refuses_a_bad_alpha(alpha):
    with pytest.raises(ValueError, match="alpha"):
        st.fit_total_field(simulate_scan(), GRID, make_truth(), alpha)


def test_refuses_several_frequencies():
    data = st.simulate(make_truth(), GRID, simulate_scan().setup.replace(frequencies=[3e8, 4e8]))
    with pytest.raises(ValueError, match="one frequency"):
        st.fit_total_field(data, GRID, make_truth())
