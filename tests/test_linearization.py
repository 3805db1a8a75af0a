import pickle

import numpy as np
import pytest

import sparsetomo as st
from lab_files import make_random_complex
from small_scan import DIPOLES, VOLUME_GRID

GRID = st.Grid.disc(14, 0.4, center=(0.02, 0))
# Unsorted antennas and frequencies, in a lossy medium.
SETUP = st.Setup(
    [4e8, 3e8], st.LineSources(st.ring(5, 0.8, 1)), st.ring(7, 0.9)[::-1], st.Medium(1.5, 0.003)
)
CASES = {
    "TM": (GRID, SETUP),
    "TE": (GRID, SETUP.replace(polarization="TE")),
    "wall": (GRID, SETUP.replace(enclosure=st.MetalWall(1.0))),
    "3-D": (VOLUME_GRID, SETUP.replace(transmitters=DIPOLES, receivers=DIPOLES)),
}


def make_object(grid):
    return st.phantoms.shapes(grid, 1, permittivity=(2, 2.5), background=1.5)


def compute_relative_error(actual, expected):
    return np.linalg.norm(np.ravel(actual) - np.ravel(expected)) / np.linalg.norm(expected)


@pytest.mark.parametrize(("grid", "setup"), CASES.values(), ids=CASES)
def test_prediction_adjoint_and_finite_differences(grid, setup):
    values = make_object(grid)
    model = st.linearize(values, grid, setup)
    assert (
        compute_relative_error(model.predicted, st.simulate(values, grid, setup).scattered) < 3e-4
    )
    jacobian = model.jacobian
    change, fields = (
        make_random_complex(jacobian.shape[1]),
        make_random_complex(jacobian.shape[0], 1),
    )
    assert np.vdot(fields, jacobian @ change) == pytest.approx(
        np.vdot(jacobian.H @ fields, change), rel=1e-4
    )
    step = 0.01 * change.real.reshape(grid.shape)
    plus, minus = (st.simulate(values + s * step, grid, setup, tolerance=1e-6) for s in (1, -1))
    expected = (plus.scattered - minus.scattered) / 2
    assert compute_relative_error(jacobian @ step.ravel(), expected) < 5e-3


@pytest.mark.parametrize("polarization", ["TM", "TE"])
def test_metal_is_held_fixed(polarization):
    setup = SETUP.replace(frequencies=4e8, polarization=polarization)
    metal = np.pad(np.ones((3, 3), bool), ((2, 9), (5, 6)))
    values = st.phantoms.cylinders(GRID, [(0, 0.15, 0.15, 2.2)], 1.5)
    model = st.linearize(st.Maps(values, metal=metal), GRID, setup)
    step = 0.02 * (values - 1.5)
    plus, minus = (st.simulate(values + s * step, GRID, setup, metal=metal) for s in (1, -1))
    assert compute_relative_error(model.predicted, (plus.scattered + minus.scattered) / 2) < 1e-3
    expected = (plus.scattered - minus.scattered) / 2
    assert compute_relative_error(model.jacobian @ step.ravel(), expected) < 1e-2


def test_an_imaginary_change_is_a_change_of_loss():
    setup = CASES["TE"][1].replace(frequencies=4e8)
    values = make_object(GRID) + 0.3j
    model = st.linearize(values, GRID, setup)
    step = 0.01 * make_random_complex(GRID.shape)
    expected = (
        model.relinearize(values + step).predicted - model.relinearize(values - step).predicted
    ) / 2
    assert compute_relative_error(model.jacobian @ step.ravel(), expected) < 5e-3


def test_the_jacobian_is_linear_at_any_scale_and_takes_matrices():
    jacobian = st.linearize(np.full(GRID.shape, 0.9), GRID, SETUP).jacobian
    changes = make_random_complex((jacobian.shape[1], 2))
    assert compute_relative_error(1e60 * (jacobian @ (1e-60 * changes)), jacobian @ changes) < 1e-5
    assert not (jacobian.H @ np.zeros(jacobian.shape[0])).any()


@pytest.mark.parametrize(
    ("maps", "cause"),
    [
        (np.ones((3, 3)), "shape"),
        (np.full(GRID.shape, np.nan), "NaN"),
        (np.full(GRID.shape, 1e9), "does not converge"),
    ],
)
def test_invalid_maps_are_refused(maps, cause):
    with pytest.raises(ValueError, match=cause):
        st.linearize(maps, GRID, SETUP)


@pytest.mark.parametrize("name", ["TM", "TE", "3-D"])
def test_torch_gradient_check(name):
    torch = pytest.importorskip("torch")
    grid, setup = CASES[name]
    values = np.array([make_object(grid), make_object(grid) + 0.2])
    # Outputs of order 1 and inputs of similar effect, for one pair of tolerances.
    scale = abs(st.simulate(values[0], grid, setup).scattered).max()
    forward = st.make_torch_forward(grid, setup)
    inputs = (
        torch.tensor(values, requires_grad=True),
        torch.rand(
            grid.shape, dtype=float, generator=torch.Generator().manual_seed(0), requires_grad=True
        ),
    )
    options = {"eps": 0.03, "atol": 1e-7, "rtol": 1e-2, "fast_mode": True}
    assert torch.autograd.gradcheck(lambda a, b: forward(a, 0.02 * b) / scale, inputs, **options)
    single = st.make_torch_forward(grid, setup.replace(frequencies=4e8))
    lossy = torch.tensor(values + 0.2j, requires_grad=True)
    assert torch.autograd.gradcheck(lambda a: single(a) / scale, lossy, **options)


def test_torch_batches_equal_simulations():
    torch = pytest.importorskip("torch")
    stack = st.phantoms.discs(GRID, count=4, permittivity=(1.5, 2), background=1.5)
    forward = pickle.loads(pickle.dumps(st.make_torch_forward(GRID, SETUP)))
    fields = forward(torch.tensor(stack, dtype=torch.float32).reshape(2, 2, *GRID.shape))
    assert (fields.shape, fields.dtype) == ((2, 2, *SETUP.shape), torch.complex64)
    expected = [data.scattered for data in st.simulate(stack, GRID, SETUP)]
    assert compute_relative_error(fields.numpy(), expected) < 3e-4
    with pytest.raises(ValueError, match="has shape"):
        forward(torch.ones(3, 3))
