"""Perfect conductors in `simulate`, `assess` and reference objects."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as hs
from hypothesis.extra.numpy import arrays

import sparsetomo as st
from exact_series import compute_cylinder_field, compute_relative_error

POLARIZATIONS = ["TM", "TE"]
GRID = st.Grid.square(97, 1.2)


def make_setup(polarization, **options):
    sources = st.LineSources(st.ring(8, 1.3))
    return st.Setup(4e8, sources, st.ring(18, 1.4), polarization=polarization, **options)


def compute_distances(grid, center=0):
    return abs(grid.x + 1j * grid.y[:, None] - center)


def get_equal_area_radius(mask, grid):
    return grid.pixel * np.sqrt(mask.sum() / np.pi)


@pytest.mark.parametrize("polarization", POLARIZATIONS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"background": st.Medium(2, 0.01)},
        {"background": st.Medium(1, 0.002), "enclosure": st.MetalWall(1.6)},
        {"enclosure": st.DielectricWall(1.6, 0.1, 3)},
    ],
)
def test_metal_cylinder_matches_exact_series(polarization, options):
    grid = st.Grid.square(200, 1.2)
    setup, metal = make_setup(polarization, **options), compute_distances(grid) < 0.33
    background = np.full(grid.shape, setup.medium.permittivity)
    field = st.simulate(background, grid, setup, metal=metal).scattered[0]
    expected = compute_cylinder_field(setup, get_equal_area_radius(metal, grid), None)
    assert compute_relative_error(field, expected) < 0.005


@pytest.mark.parametrize("polarization", POLARIZATIONS)
@pytest.mark.parametrize("enclosure", [None, st.DielectricWall(1.6, 0.1, 3)])
def test_coated_metal_cylinder_matches_exact_series(polarization, enclosure):
    setup = make_setup(polarization, enclosure=enclosure)
    metal, coating = (compute_distances(GRID) < radius for radius in (0.2, 0.4))
    field = st.simulate(1.0 + coating, GRID, setup, metal=metal).scattered[0]
    radius, core_radius = (get_equal_area_radius(mask, GRID) for mask in (coating, metal))
    expected = compute_cylinder_field(setup, radius, 1, core_radius)
    # In TE the field is strongest in the pixels at the surface, which resolve it to first order.
    assert compute_relative_error(field, expected) < {"TM": 0.02, "TE": 0.07}[polarization]


def test_values_inside_metal_have_no_effect():
    setup, distances = make_setup("TM"), compute_distances(GRID)
    pipe, rod = (distances > 0.15) & (distances < 0.2), compute_distances(GRID, 0.4) < 0.1
    filled = st.simulate(1.0 + rod + 50 * (distances < 0.2), GRID, setup, metal=pipe)
    solid = st.simulate(1.0 + rod, GRID, setup, metal=distances < 0.2)
    np.testing.assert_array_equal(filled.scattered, solid.scattered)


def test_each_map_of_a_stack_takes_its_own_mask():
    setup = make_setup("TE")
    masks = np.array([compute_distances(GRID) < radius for radius in (0, 0.2)])
    empty, scan = st.simulate(np.ones(masks.shape), GRID, setup, metal=masks)
    expected = st.simulate(np.ones(GRID.shape), GRID, setup, metal=masks[1])
    assert not empty.scattered.any()
    np.testing.assert_array_equal(scan.scattered, expected.scattered)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(arrays(bool, (7, 7)).filter(np.any), hs.sampled_from(POLARIZATIONS))
def test_any_mask_conserves_energy(mask, polarization):
    """The optical theorem: a lossless object scatters what it takes from the incident wave."""
    angles, radius = np.arange(24) * np.pi / 12, 300
    setup = st.Setup(4e8, st.PlaneWaves([0]), st.ring(24, radius), polarization=polarization)
    field = st.simulate(np.ones(mask.shape), st.Grid.square(7, 0.3), setup, metal=mask).scattered
    phase = setup.wavenumbers[0] * radius
    pattern = field.ravel() * np.sqrt(np.pi * phase / 2) * np.exp(1j * (np.pi / 4 - phase))
    scattered = np.sum(abs(pattern) ** 2) / len(angles)
    assert scattered > 0
    assert -pattern[0].real == pytest.approx(scattered, rel=0.03, abs=1e-3)


def test_invalid_metal_raises_value_error():
    setup, air = make_setup("TM"), np.ones(GRID.shape)
    with pytest.raises(ValueError, match=r"metal has shape \(3, 3\)"):
        st.simulate(air, GRID, setup, metal=np.ones((3, 3)))
    with pytest.raises(ValueError, match="metal must be true or false"):
        st.simulate(air, GRID, setup, metal=air / 2)
    dipoles = st.Dipoles([[1, 0, 0]], [[0, 0, 1]])
    cube = st.Grid.cube(4, side=0.2)
    with pytest.raises(ValueError, match="metal, which is modelled in 2-D scans only"):
        st.simulate(np.ones(cube.shape), cube, st.Setup(4e8, dipoles, dipoles), metal=True)


def test_assess_accounts_for_metal():
    setup, metal = make_setup("TE"), compute_distances(GRID) < 0.3
    data = st.Measurement(setup, compute_cylinder_field(setup, 0.3, None))
    result = st.assess(data, GRID, st.Maps(np.ones(GRID.shape), metal=metal))
    assert result.converged and result.misfit < 0.02
    np.testing.assert_array_equal(result.metal, metal)


@pytest.mark.parametrize("polarization", POLARIZATIONS)
@pytest.mark.parametrize("method", [name for name in st.methods() if name != "unet"])
def test_method_images_a_dielectric_beside_known_metal(method, polarization):
    setup, grid, fine = make_setup(polarization), st.Grid.square(16, 1.2), st.Grid.square(48, 1.2)
    metal = compute_distances(grid, -0.3) < 0.2
    rod = compute_distances(fine, 0.25 + 0.1j) < 0.22
    scan = st.simulate(1 + 0.15 * rod, fine, setup, metal=np.kron(metal, np.ones((3, 3))))
    known = st.simulate(np.ones(fine.shape), fine, setup, metal=np.kron(metal, np.ones((3, 3))))
    reference = st.Maps(np.ones(grid.shape), metal=metal)
    field = st.simulate(reference.permittivity, grid, setup, metal=metal).scattered
    data = st.Measurement(
        setup, field + scan.scattered - known.scattered, grid=grid, reference=reference
    )
    result = st.reconstruct(data, method=method)
    np.testing.assert_array_equal(result.metal, metal)
    expected = 0.15 * rod.reshape(16, 3, 16, 3).mean((1, 3))
    assert compute_relative_error(result.permittivity - 1, expected) < (
        0.9 if method == "bp" else 0.7
    )
