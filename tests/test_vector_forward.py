"""TE, walls and 3-D against exact series and dense solves."""

import numpy as np
import pytest

import sparsetomo as st
from exact_series import compute_cylinder_field, compute_relative_error, compute_wall_field

AIR = st.Setup(400e6, st.LineSources(st.ring(5, 3.0)), st.ring(21, 2.5), polarization="TE")
TANK = st.Setup(9e8, st.LineSources(st.ring(5, 0.1)), st.ring(13, 0.104, 0.1), 22 + 3j)
WALLS = [st.MetalWall(0.125), st.DielectricWall(0.125, 0.008, 2.6 + 0.05j)]


def make_dipoles(count, radius, seed):
    vectors = np.random.default_rng(seed).normal(size=(2, count, 3))
    positions, axes = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
    return st.Dipoles(radius * positions, axes)


def rasterize_sphere(grid, radius, inside, outside=1.0):
    fine = st.Grid(tuple(4 * count for count in grid.shape), grid.pixel / 4)
    distance = np.sqrt(fine.x**2 + fine.y[:, None] ** 2 + fine.z[:, None, None] ** 2)
    fraction = np.clip((radius - distance) / fine.pixel + 0.5, 0, 1)
    blocks = [size for count in grid.shape for size in (count, 4)]
    return outside + (inside - outside) * fraction.reshape(blocks).mean((1, 3, 5))


@pytest.mark.parametrize(
    ("setup", "grid", "radius", "inside", "outside", "bound"),
    [
        (AIR, st.Grid.square(64, 2.0), 0.45, 2.0, 1.0, 0.005),
        (
            AIR.replace(transmitters=st.PlaneWaves([0, 1])),
            st.Grid((53, 67), 0.03),
            0.5,
            3 + 1j,
            1,
            0.01,
        ),
        (TANK.replace(polarization="TE"), st.Grid.disc(61, 0.07), 0.03, 8 + 1j, 22 + 3j, 0.01),
    ],
)
def test_te_cylinder_matches_exact_series(setup, grid, radius, inside, outside, bound):
    image = st.phantoms.cylinders(grid, [(0, 0, radius, inside)], outside)
    expected = compute_cylinder_field(setup, radius, inside / outside - 1)
    assert compute_relative_error(st.simulate(image, grid, setup).scattered[0], expected) < bound


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.parametrize(("polarization", "bound"), [("TM", 0.003), ("TE", 0.01)])
def test_wall_matches_exact_series(wall, polarization, bound):
    open_tank = TANK.replace(polarization=polarization)
    setup, grid = open_tank.replace(enclosure=wall), st.Grid.disc(48, 0.06)
    reflected = st.incident_field(setup)[0] - st.incident_field(open_tank)[0]
    assert compute_relative_error(reflected, compute_wall_field(setup)) < 1e-6
    image = st.phantoms.cylinders(grid, [(0, 0, 0.035, 35 + 5j)], 22 + 3j)
    expected = compute_cylinder_field(setup, 0.035, (35 + 5j) / (22 + 3j) - 1)
    assert compute_relative_error(st.simulate(image, grid, setup).scattered[0], expected) < bound


def test_sphere_matches_mie_series():
    miepython = pytest.importorskip("miepython")
    angles, distance = np.linspace(0.1, 3, 12), 19.0
    directions = np.c_[np.sin(angles), 0 * angles, np.cos(angles)]
    tangents = np.c_[np.cos(angles), 0 * angles, -np.sin(angles)]
    axes = np.vstack([tangents, np.tile([0, 1, 0], (12, 1))])
    receivers = st.Dipoles(distance * np.vstack([directions, directions]), axes)
    setup = st.Setup(5e9, st.VectorPlaneWaves([[0, 0, 1]] * 2, np.eye(3)[:2]), receivers)
    grid, k = st.Grid((24, 26, 22), 0.003), setup.wavenumbers[0].real
    field = st.simulate(rasterize_sphere(grid, 0.024, 2.5 + 0.3j), grid, setup).scattered[0]
    # miepython uses the time factor exp(+jwt) for the refractive index.
    index = np.sqrt(2.5 - 0.3j)
    s1, s2 = miepython.S1_S2(index, k * 0.024, np.cos(angles), norm="wiscombe")
    found = np.r_[field[:12, 0], field[12:, 1]] * -1j * k * distance * np.exp(-1j * k * distance)
    assert compute_relative_error(found, np.r_[s2, s1].conj()) < 0.015


def test_dipoles_are_reciprocal():
    dipoles, grid = make_dipoles(6, 0.08, 0), st.Grid((7, 9, 8), 0.005, (0.002, 0, -0.003))
    setup = st.Setup(1e9, dipoles, dipoles, st.Medium(20, 0.3))
    image = 5 + 30 * np.random.default_rng(1).random(grid.shape)
    for field in (st.simulate(image, grid, setup).scattered[0], st.incident_field(setup)[0]):
        assert compute_relative_error(field, field.T) < 1e-4


@pytest.mark.parametrize(
    ("setup", "grid"),
    [
        (TANK.replace(polarization="TE", enclosure=WALLS[0]), st.Grid((14, 16), 0.004)),
        (
            st.Setup(1e9, make_dipoles(3, 0.07, 1), make_dipoles(4, 0.08, 2), 22 + 3j),
            st.Grid((6, 8, 7), 0.006),
        ),
    ],
)
def test_fft_solve_matches_dense_green_matrices(setup, grid):
    contrast = np.random.default_rng(0).random(grid.shape)
    data = st.Measurement(setup, np.zeros(setup.shape), weights=1.0)
    field = st.fit_total_field(data, grid, (22 + 3j) * (1 + contrast), alpha=0.999999)
    sources = setup.transmitters if grid.rank == 3 else setup.transmitters.positions
    strength = setup.wavenumbers[0] ** 2 * grid.pixel**grid.rank
    domain, incident = st.green_matrices(grid, setup.replace(receivers=sources))
    chi = np.tile(contrast.ravel(), grid.rank)
    expected = np.linalg.solve(np.eye(len(chi)) - domain * chi, incident.T / strength)
    assert compute_relative_error(field, expected) < 5e-3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"polarization": "TX"}, "polarization must be"),
        ({"enclosure": st.MetalWall(0.1)}, "inside the enclosure"),
        ({"enclosure": WALLS[0], "transmitters": st.PlaneWaves([0])}, "not plane waves"),
        ({"receivers": make_dipoles(3, 0.1, 0)}, "transmitters must be Dipoles"),
        ({"transmitters": make_dipoles(3, 0.1, 0)}, "receivers with axes"),
    ],
)
def test_invalid_setup_raises_value_error(changes, message):
    with pytest.raises(ValueError, match=message):
        TANK.replace(**changes)
