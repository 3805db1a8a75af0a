"""The default method's global search, on objects whose pixel images have local minima."""

import numpy as np
import pytest

import sparsetomo as st
from method_scenes import compute_contrast_error

GRID = st.Grid.square(28, 1.4)
AIR = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(24, 3.1))
pytestmark = pytest.mark.filterwarnings("error::sparsetomo.ReconstructionWarning")


def simulate_trefoil(setup, grid, radius, permittivity, background=1.0):
    """The data of a three-lobed object on pixels half the size, and its map on `grid`."""
    size = grid.shape[0]
    fine = st.Grid.square(2 * size, size * grid.pixel)
    points = fine.x + 1j * fine.y[:, None] - 0.2 * radius
    is_inside = abs(points) < radius * (1 + 0.12 * np.cos(3 * np.angle(points)))
    image = np.where(is_inside, permittivity, background)
    data = st.simulate(image, fine, setup, noise=0.03).replace(grid=grid)
    return data, image.reshape(size, 2, size, 2).mean((1, 3))


@pytest.mark.parametrize("permittivity", [6.0, 5 + 0.3j])
def test_a_dense_irregular_object_is_reconstructed(permittivity):
    data, expected = simulate_trefoil(AIR, GRID, 0.33, permittivity)
    result = st.reconstruct(data)
    assert compute_contrast_error(result, expected) < 0.2
    assert result.choices["lossy"] == np.iscomplex(permittivity)


def test_an_air_void_is_reconstructed_without_the_readings_of_neighbouring_antennas():
    liquid, antennas = 40 + 6j, st.ring(20, 0.11)
    setup = st.Setup(8e8, st.LineSources(antennas), antennas, liquid)
    data, expected = simulate_trefoil(setup, st.Grid.disc(32, 0.07), 0.032, 1.0, liquid)
    separation = abs((np.arange(20)[:, None] - np.arange(20) + 10) % 20 - 10)
    result = st.reconstruct(data.replace(mask=separation > 1))
    assert compute_contrast_error(result, expected, liquid) < 0.15
