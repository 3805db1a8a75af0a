"""The default method's last choice: a few uniform shapes, or pixels."""

import numpy as np
import pytest

import sparsetomo as st
from method_scenes import compute_contrast_error

GRID, FINE = st.Grid.square(32, 2.0), st.Grid.square(192, 2.0)
AIR = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
X, Y = np.meshgrid(FINE.x, FINE.y)
U, V = 0.8 * X + 0.6 * Y, 0.8 * Y - 0.6 * X
ANGLE, RADIUS = np.arctan2(Y, X), np.hypot(X, Y)


def simulate_scene(contrast, noise=0.05):
    """A measurement of this contrast on the fine grid, and its map on the coarse one."""
    data = st.simulate(1 + contrast, FINE, AIR, noise=noise).replace(grid=GRID)
    return data, 1 + contrast.reshape(32, 6, 32, 6).mean((1, 3))


def make_disc_mask(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


@pytest.mark.parametrize(
    "contrast",
    [
        pytest.param(
            0.45 * make_disc_mask(-0.4, 0.3, 0.33) + 0.3 * make_disc_mask(0.35, -0.25, 0.25),
            id="discs",
        ),
        pytest.param(
            0.3 * make_disc_mask(0, 0, 0.6) + 0.6 * make_disc_mask(0.15, 0.1, 0.25), id="inclusion"
        ),
        pytest.param((0.4 + 0.2j) * make_disc_mask(0.2, 0.1, 0.35), id="lossy"),
        pytest.param(0.5 * (np.hypot(U / 0.6, V / 0.3) < 1), id="ellipse"),
        pytest.param(0.5 * ((abs(U) < 0.5) & (abs(V) < 0.3)), id="box"),
    ],
)
def test_shape_model_beats_pixels_on_simple_objects(contrast):
    data, truth = simulate_scene(contrast)
    shapes, pixels = st.reconstruct(data), st.reconstruct(data, shapes=False)
    assert shapes.choices["shapes"] and not pixels.choices["shapes"]
    assert compute_contrast_error(shapes, truth) < min(
        0.02, 0.8 * compute_contrast_error(pixels, truth)
    )


@pytest.mark.parametrize(
    "contrast",
    [
        pytest.param(0.6 * np.exp(-((RADIUS / 0.4) ** 2)), id="smooth"),
        pytest.param(0.5 * (0.5 + 0.1 * np.cos(5 * ANGLE) > RADIUS), id="five lobes"),
        pytest.param((0.4 + 0.4 * X) * make_disc_mask(0, 0, 0.5), id="graded"),
    ],
)
def test_other_objects_keep_their_pixels(contrast):
    data, _ = simulate_scene(contrast)
    result = st.reconstruct(data)
    assert not result.choices["shapes"]
    assert (result.permittivity == st.reconstruct(data, shapes=False).permittivity).all()


@pytest.mark.parametrize(("noise", "contrast"), [(0.05, 0.08), (0.005, 0.02)])
def test_a_low_contrast_object_beside_a_simple_one_is_kept(noise, contrast):
    data, truth = simulate_scene(
        0.5 * make_disc_mask(-0.3, 0.2, 0.4) + contrast * make_disc_mask(0.5, -0.5, 0.15), noise
    )
    corner = np.s_[:13, 19:]
    actual = st.reconstruct(data).permittivity
    assert (actual[corner] - 1).sum() == pytest.approx((truth[corner] - 1).sum(), rel=0.25)


def test_shapes_are_rasterized_on_the_users_grid():
    data, _ = simulate_scene(0.45 * make_disc_mask(-0.4, 0.3, 0.33))
    grid = st.Grid((150, 170), pixel=0.012)
    truth = st.phantoms.cylinders(grid, [(-0.4, 0.3, 0.33, 1.45)])
    assert compute_contrast_error(st.reconstruct(data, grid), truth) < 0.03
