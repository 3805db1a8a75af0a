"""The option `regions`."""

import functools
import pickle

import numpy as np
import pytest

import sparsetomo as st

GRID, FINE = st.Grid.disc(28, 0.06), st.Grid.disc(84, 0.06)
ANTENNAS = st.ring(14, 0.08)
SETUP = st.Setup([7e8, 1.2e9], st.LineSources(ANTENNAS), ANTENNAS, st.Medium(24, 0.4))
# Matching medium, muscle, bone and lesion.
PERMITTIVITY, CONDUCTIVITY = np.array([24.0, 48, 14, 42]), np.array([0.4, 0.8, 0.2, 0.7])


def draw_labels(grid, has_lesion=False):
    points = grid.x + 1j * grid.y[:, None]
    labels = 1 * (abs(points) < 0.04 + 0.005 * np.cos(3 * np.angle(points)))
    labels[abs(points.real - 0.004) / 0.023 + abs(points.imag) / 0.028 < 1] = 2
    labels[has_lesion & (abs(points - 0.004) < 0.008)] = 3
    return labels


@functools.cache
def simulate_limb(has_lesion=False):
    labels = draw_labels(FINE, has_lesion)
    maps = {"permittivity": PERMITTIVITY[labels], "conductivity": CONDUCTIVITY[labels]}
    data = st.simulate(**maps, grid=FINE, setup=SETUP, noise=0.02, tolerance=1e-4)
    return data.replace(grid=GRID)


@pytest.mark.parametrize("hard_regions", [False, True])
def test_exact_outlines_give_the_bone_within_three_percent(hard_regions):
    labels = draw_labels(FINE)
    result = st.reconstruct(simulate_limb(), regions=labels, hard_regions=hard_regions)
    is_bone = (labels == 2).reshape(28, 3, 28, 3).all((1, 3))
    assert result.permittivity[is_bone].mean() == pytest.approx(14, rel=0.03)
    assert result.converged
    assert not result.choices["shapes"]


def test_hard_regions_have_one_value_per_label():
    labels = draw_labels(GRID)
    solver = st.Solver(SETUP, GRID, regions=100 * labels - 7, hard_regions=True)
    result = pickle.loads(pickle.dumps(solver)).solve(simulate_limb())
    for label in (1, 2):
        values = result.permittivity[labels == label]
        assert np.ptp(values) < 1e-3
        assert values[0] == pytest.approx(PERMITTIVITY[label], rel=0.08)


def test_soft_regions_show_a_lesion_that_the_labels_lack():
    result = st.reconstruct(simulate_limb(has_lesion=True), regions=draw_labels(GRID))
    truth = draw_labels(GRID, has_lesion=True)
    assert result.permittivity[truth == 3].mean() > 28
    assert np.median(result.permittivity[truth == 2]) < 18


def test_regions_in_a_volume():
    grid, fine = st.Grid.cube(8, side=0.3), st.Grid.cube(16, side=0.3)
    positions = np.random.default_rng(0).normal(size=(12, 3))
    positions /= np.linalg.norm(positions, axis=1, keepdims=True)
    dipoles = st.Dipoles(positions, np.cross(positions, [0, 0, 1]))
    labels = np.zeros(fine.shape, int)
    labels[3:9, 5:12, 4:13] = 1
    data = st.simulate(1 + 0.5 * labels, fine, st.Setup(5e8, dipoles, dipoles), noise=0.02)
    result = st.reconstruct(data, grid, regions=labels, hard_regions=True)
    assert result.permittivity[3, 4, 4] == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regions": np.zeros((28, 27))}, r"shape \(28, 27\), expected the grid's \(28, 28\)"),
        ({"regions": np.full((28, 28), 0.5)}, "integer labels, not 0.5"),
        ({"regions": np.full((28, 28), np.nan)}, "integer labels, not nan"),
        ({"regions": np.arange(784).reshape(28, 28)}, "784 labels"),
        ({"regions": np.zeros((28, 28)), "method": "tv"}, "no option 'regions'"),
        ({"regions": np.zeros((28, 28)), "denoiser": np.copy}, "cannot be combined"),
        ({"hard_regions": True}, "requires regions"),
    ],
)
def test_invalid_regions_raise_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        st.reconstruct(simulate_limb(), **options)


def test_regions_need_a_grid():
    with pytest.raises(ValueError, match="give grid too"):
        st.reconstruct(simulate_limb().replace(grid=None), regions=draw_labels(GRID))
