"""The default method on smooth and mixed objects, over frames, and with error bars."""

import numpy as np
import pytest
from scipy import ndimage

import sparsetomo as st
from method_scenes import compute_contrast_error
from scene_families import make_scene

GRID, FINE = st.Grid.square(32, 2.0), st.Grid.square(96, 2.0)
AIR = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
POINTS = FINE.x + 1j * FINE.y[:, None]
SMOOTH = 0.7 * np.exp(-(abs((POINTS - 0.4 - 0.2j) / 0.28) ** 2))
DISC = 0.5 * np.clip((0.27 - abs(POINTS + 0.5 + 0.3j)) / FINE.pixel + 0.5, 0, 1)
TREFOIL = 0.6 * (
    abs(POINTS - 0.45 - 0.3j) < 0.27 + 0.07 * np.cos(3 * np.angle(POINTS - 0.45 - 0.3j))
)
pytestmark = pytest.mark.filterwarnings("error::sparsetomo.ReconstructionWarning")


def simulate_contrast(contrast, noise=0.03, seed=0):
    data = st.simulate(1 + contrast, FINE, AIR, noise=noise, seed=seed).replace(grid=GRID)
    return data, 1 + contrast.reshape(32, 3, 32, 3).mean((1, 3))


def test_smooth_object_beats_tikhonov():
    data, truth = simulate_contrast(SMOOTH)
    result, baseline = (st.reconstruct(data, method=name) for name in ("sparse", "tikhonov"))
    assert result.choices["sharpness"] < 0.1 and not result.choices["shapes"]
    assert compute_contrast_error(result, truth) < 0.6 * compute_contrast_error(baseline, truth)


def test_mixed_image_beats_either_component():
    data, truth = simulate_contrast(SMOOTH + DISC)
    mixed, smooth, sharp = (
        compute_contrast_error(st.reconstruct(data, sharpness=value), truth)
        for value in (None, 0, 1)
    )
    assert mixed < 0.8 * min(smooth, sharp)


def test_shapes_replace_only_the_simple_object():
    data, truth = simulate_contrast(DISC + TREFOIL)
    result = st.reconstruct(data)
    assert result.choices["shapes"] and compute_contrast_error(result, truth) < 0.1
    assert np.ptp(result.permittivity[9:13, 6:10]) == 0 < np.ptp(result.permittivity[19:22, 22:25])


def test_shapes_keep_a_notch_that_the_data_show():
    disc = 0.5 * (abs(POINTS) < 0.55)
    data, truth = simulate_contrast(disc * (abs(POINTS - 0.55j) > 0.07), noise=0.02)
    notch = ndimage.gaussian_filter(truth - simulate_contrast(disc)[1], 1)
    found = ndimage.gaussian_filter(st.reconstruct(data).permittivity - truth, 1) + notch
    assert np.vdot(found, notch) / np.vdot(notch, notch) > 0.5


def test_frames_follow_a_small_change_and_find_a_new_object():
    first = st.reconstruct(simulate_contrast(TREFOIL)[0])
    data, truth = simulate_contrast(1.03 * TREFOIL, seed=1)
    second = st.reconstruct(data, start=first)
    assert len(second.history) < 5 and compute_contrast_error(second, truth) < 0.1
    third = st.reconstruct(simulate_contrast(TREFOIL + 0.1 * DISC, seed=2)[0], start=second)
    assert third.permittivity[9:13, 6:10].mean() == pytest.approx(1.05, abs=0.015)


@pytest.mark.parametrize("contrast", [SMOOTH, TREFOIL])
def test_error_bars_match_the_actual_error(contrast):
    data, truth = simulate_contrast(contrast)
    result = st.reconstruct(data)
    support = ndimage.binary_dilation(truth > 1.02, iterations=2)
    error = (result.permittivity - truth)[support]
    deviation = st.estimate_uncertainty(result).permittivity[support]
    assert np.mean(abs(error) > 2 * deviation) < 0.2
    assert 0.5 < np.linalg.norm(deviation) / np.linalg.norm(error) < 2.5


def test_region_mean_has_the_scatter_of_repeated_scans():
    mask = simulate_contrast(SMOOTH)[1] > 1.3
    means = []
    for seed in range(8):
        data, truth = simulate_contrast(SMOOTH, 0.05, seed)
        result = st.reconstruct(data)
        means.append(st.estimate_region_mean(result, mask))
    values, _, deviations, _ = np.transpose(means)
    assert values[-1] == pytest.approx(result.permittivity[mask].mean())
    assert 0.3 < np.sqrt(np.mean(((values - truth[mask].mean()) / deviations) ** 2)) < 2


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.zeros((32, 32)), "no pixel"),
        (np.ones((3, 3)), "has shape"),
        (np.full((32, 32), 2), "true or false"),
    ],
)
def test_invalid_mask_raises_value_error(mask, message):
    data, truth = simulate_contrast(SMOOTH)
    with pytest.raises(ValueError, match=message):
        st.estimate_region_mean(st.assess(data, GRID, truth), mask)


@pytest.mark.parametrize("seed", [2, 4])
def test_faint_texture_is_not_taken_for_model_error(seed):
    scene = make_scene("tissue", seed)
    result = st.reconstruct(scene.data)
    assert result.misfit < 3 * result.noise_level  # An erased object leaves 5 to 10 times as much.
    assert scene.compute_error(result) < 72
