"""Results depend neither on the order of antennas and frequencies, nor on the scale of weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import sparsetomo as st
from method_scenes import SETUP, simulate_scene

METHODS = ["sparse", "tv", "csi", "rytov", "bp"]
pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(some.sampled_from(METHODS), some.integers(0, 99), some.sampled_from([1e-30, 1.0, 1e20]))
def test_order_and_weight_scale_change_nothing(method, seed, weight):
    data, _ = simulate_scene(setup=SETUP.replace(frequencies=[300e6, 400e6]))
    setup = data.setup
    orders = [np.random.default_rng([seed, count]).permutation(count) for count in setup.shape]
    permuted = setup.replace(
        frequencies=setup.frequencies[orders[0]],
        receivers=setup.receivers[orders[1]],
        transmitters=st.LineSources(setup.transmitters.positions[orders[2]]),
    )
    other = st.Measurement(
        permuted, data.scattered[np.ix_(*orders)], weights=weight, grid=data.grid
    )
    expected, found = (st.reconstruct(scan, method=method) for scan in (data, other))
    np.testing.assert_allclose(found.permittivity, expected.permittivity, atol=1e-4)
    np.testing.assert_allclose(found.predicted, expected.predicted[np.ix_(*orders)], atol=1e-6)
    assert (found.converged, found.misfit) == (
        expected.converged,
        pytest.approx(expected.misfit, 1e-3),
    )
