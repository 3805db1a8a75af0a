"""The default method's search for perfect conductors."""

import numpy as np
import pytest

import sparsetomo as st
from exact_series import compute_cylinder_field, compute_relative_error

GRID, FINE = st.Grid.square(32, 1.6), st.Grid.square(96, 1.6)
POLARIZATIONS = ["TM", "TE"]


def make_setup(polarization="TM", frequencies=4e8, **options):
    sources = st.LineSources(st.ring(12, 2.0))
    return st.Setup(frequencies, sources, st.ring(26, 2.1), polarization=polarization, **options)


def draw_blob(grid, center=-0.3 + 0.2j, radius=0.25):
    offsets = grid.x + 1j * grid.y[:, None] - center
    return abs(offsets) < radius * (1 + 0.15 * np.cos(3 * np.angle(offsets) + 1))


def simulate_blob(setup, permittivity=1.0, metal=None):
    metal = draw_blob(FINE) if metal is None else metal
    maps = np.broadcast_to(permittivity, FINE.shape)
    return st.simulate(maps, FINE, setup, metal=metal, noise=0.03).replace(grid=GRID)


def measure_cylinder(setup, radius, contrast):
    field = compute_cylinder_field(setup, radius, contrast)
    noise = np.random.default_rng(0).normal(size=(*field.shape, 2)) @ [1, 1j]
    field += 0.03 * np.linalg.norm(field) / np.linalg.norm(noise) * noise
    return st.Measurement(setup, field, grid=GRID)


def compute_overlap(mask, expected):
    return np.sum(mask & expected) / np.sum(mask | expected)


@pytest.mark.parametrize("polarization", POLARIZATIONS)
@pytest.mark.parametrize(
    "options", [{}, {"background": 1 + 0.08j, "enclosure": st.MetalWall(2.3)}], ids=["air", "tank"]
)
def test_exact_cylinder_is_found(polarization, options):
    result = st.reconstruct(measure_cylinder(make_setup(polarization, **options), 0.31, None))
    assert compute_overlap(result.metal, np.hypot(GRID.x, GRID.y[:, None]) < 0.31) > 0.9
    assert result.converged and result.misfit < 0.15
    np.testing.assert_array_equal(result.permittivity, 1)


@pytest.mark.parametrize("polarization", POLARIZATIONS)
def test_two_conductors_are_found(polarization):
    def draw_pair(grid):
        return draw_blob(grid) | draw_blob(grid, 0.35 - 0.25j, 0.18)

    data = simulate_blob(make_setup(polarization, [2e8, 4e8]), metal=draw_pair(FINE))
    result = st.reconstruct(data)
    assert compute_overlap(result.metal, draw_pair(GRID)) > 0.88
    expected = st.simulate(result, GRID, data.setup).scattered
    assert compute_relative_error(result.predicted, expected) < 1e-3


@pytest.mark.parametrize("polarization", POLARIZATIONS)
def test_dielectric_beside_metal_is_imaged(polarization):
    rod = 0.6 * draw_blob(FINE, 0.35 - 0.25j)
    result = st.reconstruct(simulate_blob(make_setup(polarization, [2e8, 4e8]), 1 + rod))
    assert compute_overlap(result.metal, draw_blob(GRID)) > 0.88
    expected = rod.reshape(32, 3, 32, 3).mean((1, 3))
    assert compute_relative_error(result.permittivity - 1, expected) < 0.3


def test_tm_and_te_scans_of_metal_are_inverted_together():
    result = st.reconstruct([simulate_blob(make_setup(name)) for name in POLARIZATIONS])
    assert result.converged and compute_overlap(result.metal, draw_blob(GRID)) > 0.9


@pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")
@pytest.mark.parametrize("polarization", POLARIZATIONS)
@pytest.mark.parametrize(("background", "permittivity"), [(1, 45 + 35j), (1, 20), (4, 1)])
def test_dielectric_is_not_reported_as_metal(polarization, background, permittivity):
    setup = make_setup(polarization, 2e8, background=background)
    data = measure_cylinder(setup, 0.2, permittivity / background - 1)
    assert not st.reconstruct(data, st.Grid.square(16, 0.8)).metal.any()


@pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")
def test_option_turns_the_search_off():
    data, grid = measure_cylinder(make_setup(frequencies=2e8), 0.2, None), st.Grid.square(16, 0.8)
    assert st.reconstruct(data, grid).metal.any()
    assert not st.reconstruct(data, grid, metal=False).metal.any()
