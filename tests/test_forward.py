import numpy as np
import pytest
import scipy.special as special
from hypothesis import given, settings
from hypothesis import strategies as some

import sparsetomo as st
from exact_series import compute_cylinder_field, compute_relative_error

AIR = st.Setup(400e6, st.LineSources(st.ring(5, 3.0)), st.ring(21, 2.5))
LIQUID = st.Setup(1e9, st.LineSources(st.ring(5, 0.13)), st.ring(21, 0.14), background=20 + 4j)
WAVES = AIR.replace(transmitters=st.PlaneWaves([0.0, 1.0, 4.0]))
property_settings = settings(max_examples=25, deadline=None, derandomize=True)


def list_pixel_centers(grid):
    return np.stack(np.meshgrid(grid.x, grid.y), -1).reshape(-1, 2)


def compute_line_fields(k, sources, points):
    return 0.25j * special.hankel1(0, k * np.linalg.norm(points[:, None] - sources, axis=2))


@pytest.mark.parametrize(("kernel", "bound"), [("spectral", 1.5e-3), ("pulse", 1e-2)])
@pytest.mark.parametrize(
    ("setup", "grid", "radius", "inside", "outside"),
    [
        (AIR, st.Grid.square(64, 2.0), 0.45, 2.0, 1.0),
        (WAVES, st.Grid((53, 67), pixel=0.03), 0.5, 1.5 + 0.4j, 1.0),
        (LIQUID, st.Grid.disc(61, 0.07), 0.03, 8 + 1j, 20 + 4j),
    ],
)
def test_a_cylinder_matches_the_exact_series(setup, grid, radius, inside, outside, kernel, bound):
    image = st.phantoms.cylinders(grid, [(0, 0, radius, inside)], outside)
    field = st.simulate(image, grid, setup, kernel=kernel).scattered[0]
    assert (
        compute_relative_error(field, compute_cylinder_field(setup, radius, inside / outside - 1))
        < bound
    )


@property_settings
@given(some.floats(7, 9.3), some.floats(1, 80), some.floats(0, 1), some.floats(0.06, 0.3))
def test_hankel_functions_match_scipy(decades, permittivity, loss, radius):
    background = permittivity * (1 + 1j * loss)
    receivers = st.ring(3, radius) * [[1], [1.7], [2.9]]
    setup = st.Setup(10**decades, st.LineSources(receivers[:1]), receivers, background)
    grid, k = st.Grid((5, 7), pixel=0.002, center=(0.01, 0.02)), setup.wavenumbers[0]
    expected = (k * grid.pixel) ** 2 * compute_line_fields(k, list_pixel_centers(grid), receivers)
    np.testing.assert_allclose(st.green_matrices(grid, setup)[1], expected, rtol=1e-10)


@property_settings
@given(some.integers(2, 13), some.integers(2, 13), some.integers(1, 35), some.integers(0, 99))
def test_pulses_solve_the_dense_equations(ny, nx, transmitters, seed):
    grid = st.Grid((ny, nx), pixel=0.005, center=(0.004, -0.01))
    setup = LIQUID.replace(transmitters=st.LineSources(st.ring(transmitters, 0.1)))
    parts = np.random.default_rng(seed).random((2, ny, nx))
    image = 1 + 40 * parts[0] + 10j * parts[1]
    contrast = image.ravel() / (20 + 4j) - 1
    domain, receivers = st.green_matrices(grid, setup, "pulse")
    incident = compute_line_fields(
        setup.wavenumbers[0], setup.transmitters.positions, list_pixel_centers(grid)
    )
    expected = receivers * contrast @ np.linalg.solve(np.eye(ny * nx) - domain * contrast, incident)
    field = st.simulate(image, grid, setup, kernel="pulse").scattered[0]
    assert compute_relative_error(field, expected) < 2e-4


def test_the_spectral_kernel_integrates_a_gaussian_exactly():
    grid, k, width = st.Grid.square(33, 2.0), AIR.wavenumbers[0], 0.17
    source = np.exp(-(list_pixel_centers(grid) ** 2).sum(1) / (2 * width**2))
    # k^2 times the integral of g over a Gaussian, at its centre.
    half = (k.real * width) ** 2 / 2
    expected = half * np.exp(-half) * (1j * np.pi - special.expi(half))
    assert st.green_matrices(grid, AIR)[0][33 * 33 // 2] @ source == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-4])
def test_the_error_follows_the_tolerance(tolerance):
    grid = st.Grid.square(40, 2.0)
    image = st.phantoms.austria(grid, 2.5)
    loose, tight = (st.simulate(image, grid, AIR, tolerance=t).scattered for t in (tolerance, 1e-6))
    assert compute_relative_error(loose, tight) < 5 * tolerance


def test_a_coarse_grid_is_refined():
    coarse, fine = st.Grid.square(4, 1.0), st.Grid.square(64, 1.0)
    field, exact = (st.simulate(np.full(g.shape, 2.0), g, AIR).scattered for g in (coarse, fine))
    assert compute_relative_error(field, exact) < 0.1


def test_frequencies_are_independent_and_noise_has_its_stated_norm():
    grid = st.Grid.square(24, 2.0)
    image, loss = st.phantoms.discs(grid), np.full(grid.shape, 1e-3)
    both = AIR.replace(frequencies=[400e6, 250e6])
    clean = st.simulate(image, grid, both, conductivity=loss).scattered
    single_frequency = st.simulate(
        image, grid, AIR.replace(frequencies=250e6), conductivity=loss
    ).scattered
    noisy = st.simulate(image, grid, both, conductivity=loss, noise=0.05).scattered
    assert compute_relative_error(clean[1], single_frequency[0]) < 1e-4
    assert list(map(compute_relative_error, noisy, clean, strict=True)) == pytest.approx(
        [0.05, 0.05]
    )
