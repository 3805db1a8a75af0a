import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as strategy

import sparsetomo as st

GRID = st.Grid.square(32, 2.0)
FAMILIES = [st.phantoms.discs, st.phantoms.shapes]


def test_a_cylinder_matches_fine_point_sampling():
    grid = st.Grid((9, 14), 0.01, center=(0.5, -0.2))
    fine = grid.replace(shape=(9 * 64, 14 * 64), pixel=0.01 / 64)
    inside = np.hypot(fine.x - 0.52, fine.y[:, None] + 0.21) < 0.027
    expected = 3 + 2j * inside.reshape(9, 64, 14, 64).mean((1, 3))
    actual = st.phantoms.cylinders(grid, [(0.52, -0.21, 0.027, 3 + 2j)], background=3)
    np.testing.assert_allclose(actual, expected, atol=0.02)


def test_austria_has_its_area_and_orientation():
    image = st.phantoms.austria(GRID, 2.0) - 1
    assert image.sum() * GRID.pixel**2 == pytest.approx(np.pi * (0.08 + 0.36 - 0.09), rel=1e-3)
    assert image[np.searchsorted(GRID.y, 0.6), np.searchsorted(GRID.x, 0.3)] == 1


@pytest.mark.parametrize("family", FAMILIES)
@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(seed=strategy.integers(0, 2**40))
def test_a_seed_is_one_scene_on_any_grid(family, seed):
    coarse = family(GRID, seed, permittivity=(1, 2))
    fine = family(st.Grid.square(128, 2.0), seed, permittivity=(1, 2))
    np.testing.assert_allclose(fine.reshape(32, 4, 32, 4).mean((1, 3)), coarse, atol=0.15)
    assert 1 <= coarse.min() < coarse.max() <= 2


@pytest.mark.parametrize("family", FAMILIES)
def test_stacks_of_different_seeds_share_no_scene(family):
    first, second = (family(GRID, seed, count=10) for seed in (0, 1))
    np.testing.assert_array_equal(first[0], family(GRID, 0))
    assert len({image.tobytes() for image in (*first, *second)}) == 20


@pytest.mark.parametrize("family", FAMILIES)
def test_lossy_scenes_stay_within_a_disc_grid(family):
    grid = st.Grid.disc(24, 0.1)
    stack = family(grid, count=30, permittivity=(5, 50 + 20j), background=40 + 10j)
    assert (stack[:, ~grid.region] == 40 + 10j).all()
    assert stack.real.min() >= 5
    assert 0 <= stack.imag.min() < 9
