"""TE and metal against the TM scan of dielectrics with the same outlines, antennas and grid."""

import numpy as np
import pytest

import sparsetomo as st

GRID, FINE = st.Grid.square(64, 2.0), st.Grid.square(160, 2.0)
TM = st.Setup([2e8, 4e8], st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
#: scene: (polarization, how many of the two bodies are metal)
SCENES = {
    "TM dielectrics": ("TM", 0),
    "TE dielectrics": ("TE", 0),
    "TM metal": ("TM", 2),
    "TE metal": ("TE", 2),
    "TM metal and dielectric": ("TM", 1),
    "TE metal and dielectric": ("TE", 1),
}


def draw_bodies(grid):
    offsets = grid.x + 1j * grid.y[:, None] - np.reshape([-0.35 + 0.3j, 0.4 - 0.25j], (2, 1, 1))
    angles = np.angle(offsets)
    return abs(offsets) < 0.27 * (1 + 0.15 * np.cos(2 * angles + 1) + 0.1 * np.sin(3 * angles))


def simulate_scene(scene):
    polarization, metal_count = SCENES[scene]
    metal, dielectric = (part.any(0) for part in np.split(draw_bodies(FINE), [metal_count]))
    setup = TM.replace(polarization=polarization)
    return st.simulate(1 + 0.6 * dielectric, FINE, setup, metal=metal, noise=0.03)


@pytest.mark.parametrize("scene", SCENES)
def test_reconstruct_scene(benchmark, scene):
    benchmark.group = scene
    result = benchmark.pedantic(st.reconstruct, (simulate_scene(scene), GRID), rounds=10)
    expected = draw_bodies(GRID)[: SCENES[scene][1]].any(0)
    assert np.sum(result.metal ^ expected) <= 0.1 * expected.sum()


def test_dielectrics_without_metal_search(benchmark):
    benchmark.group = "TM dielectrics, with `metal=False`"
    data = simulate_scene("TM dielectrics")
    result = benchmark.pedantic(st.reconstruct, (data, GRID), {"metal": False}, rounds=10)
    assert not result.metal.any()
