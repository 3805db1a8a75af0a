"""The methods on small 3-D scans, with noisy data from a finer grid."""

import functools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as strategy

import sparsetomo as st
from exact_series import compute_relative_error
from sparsetomo._volume_scenes import VOLUME_KINDS, average_blocks, generate_volume
from test_vector_forward import make_dipoles, rasterize_sphere

BOX = st.Grid((9, 10, 11), 0.005)
BALL = st.Grid.ball(10, 0.028)
ANTENNAS = make_dipoles(16, 0.08, 0)
AIR = st.Setup(6e9, make_dipoles(8, 0.1, 1), make_dipoles(24, 0.12, 2))
BATH = st.Setup([1e9, 1.4e9], ANTENNAS, ANTENNAS, st.Medium([20, 19], [0.2, 0.25]))


def simulate_spheres(setup, grid, inside, outside, **options):
    fine = st.Grid(tuple(2 * count for count in grid.shape), grid.pixel / 2)
    image = rasterize_sphere(fine, 0.016, inside, outside)
    data = st.simulate(image, fine, setup, noise=0.02, tolerance=1e-3, **options)
    return data.scattered, average_blocks(image, 2)


@functools.cache
def make_scene(name):
    if name == "air":
        field, truth = simulate_spheres(AIR, BOX, 1.5, 1)
        return st.Measurement(AIR, field, grid=BOX), truth, 1
    field, truth = simulate_spheres(BATH, BALL, 26, 20)
    return st.Measurement(BATH, field, ~np.eye(16, dtype=bool), grid=BALL), truth, 20


def compute_contrast_error(name, **options):
    data, truth, background = make_scene(name)
    result = st.reconstruct(data, **options)
    assert result.permittivity.shape == truth.shape
    return compute_relative_error(result.permittivity - background, truth - background)


@pytest.mark.parametrize("name", ["air", "bath"])
@pytest.mark.parametrize(
    ("method", "bound"),
    [
        ("sparse", 0.2),
        ("tv", 0.3),
        ("bp", 0.9),
        ("born", 0.5),
        ("tikhonov", 0.6),
        ("dbim", 0.5),
        ("csi", 0.5),
        ("mr-csi", 0.5),
    ],
)
def test_method_recovers_sphere(name, method, bound):
    assert compute_contrast_error(name, method=method) < bound


def test_als_uses_dictionary_of_volumes():
    spheres = [rasterize_sphere(BOX, radius, 1, 0) for radius in np.linspace(0.006, 0.021, 7)]
    atoms = np.reshape(spheres, (7, -1)).T
    assert compute_contrast_error("air", method="als", dictionary=atoms) < 0.2


def test_difference_imaging_finds_change_inside_reference():
    reference = rasterize_sphere(BOX, 0.02, 1.6)
    change = np.roll(rasterize_sphere(BOX, 0.009, 0.3, 0), 1, axis=2)
    field = st.simulate(reference + change, BOX, AIR, noise=0.002).scattered
    result = st.reconstruct(st.Measurement(AIR, field, grid=BOX, reference=reference))
    assert compute_relative_error(result.permittivity - reference, change) < 0.4


def test_learned_volume_dictionary_is_usable():
    volumes = [generate_volume("rounded", 7, np.random.default_rng(0))]
    atoms = st.learn_patch_dictionary(volumes, rank=3)
    assert len(atoms) == 64
    assert compute_contrast_error("air", dictionary=atoms) < 0.35


@settings(max_examples=10, deadline=None, derandomize=True)
@given(strategy.sampled_from(VOLUME_KINDS), strategy.integers(0, 2**32))
def test_generated_volume_is_independent_of_size(kind, seed):
    coarse, fine = (generate_volume(kind, n, np.random.default_rng(seed)) for n in (8, 16))
    assert 0 <= fine.min() < fine.max() <= 1
    assert compute_relative_error(coarse, average_blocks(fine, 2)) < 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "rytov"}, "2-D scans only"),
        ({"method": "als"}, "2-D only"),
        ({"dictionary": np.eye(36)}, "cubic patches"),
    ],
)
def test_two_dimensional_option_raises_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        st.reconstruct(make_scene("air")[0], **options)


def test_oversized_volume_is_refused_before_allocation():
    try:
        st._core.require_memory(1e11, "the test")
    except ValueError:
        pass
    else:
        pytest.skip("the largest grid fits in this machine's memory")
    grid, data = st.Grid.cube(512, 0.05), make_scene("air")[0]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"\(512, 512, 512\) needs about"):
            st.reconstruct(data, grid)
        with pytest.raises(ValueError, match=r"\(512, 512, 512\) needs about"):
            st.simulate(np.broadcast_to(1.5, grid.shape), grid, AIR)
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()
