"""Inpainting and super-resolution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy import interpolate, ndimage

from sparsetomo.imaging import inpaint, superresolve

Y, X = np.mgrid[:72, :84]
IMAGE = ndimage.gaussian_filter(
    0.25 + 0.4 * (np.hypot(X - 40, Y - 36) < 25) + 0.2 * (np.sin(0.5 * X + 0.3 * Y) > 0), 0.6
)
COLOUR = np.dstack([IMAGE, 1 - IMAGE, IMAGE**2])
KNOWN = np.random.default_rng(0).random(IMAGE.shape) < 0.35
property_settings = settings(max_examples=20, deadline=None, derandomize=True)


def compute_rms_error(estimate, truth=IMAGE):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def compute_block_means(image, factor):
    rows, columns = (size // factor for size in image.shape[:2])
    return image.reshape(rows, factor, columns, factor, *image.shape[2:]).mean((1, 3))


def test_inpainting_halves_the_error_of_cubic_interpolation():
    cubic = interpolate.griddata((Y[KNOWN], X[KNOWN]), IMAGE[KNOWN], (Y, X), "cubic")
    cubic_error = np.sqrt(np.nanmean((cubic - IMAGE) ** 2))
    assert compute_rms_error(inpaint(IMAGE * KNOWN, KNOWN)) < cubic_error / 2


def test_missing_pixels_are_never_read():
    expected = inpaint(IMAGE, KNOWN)
    assert np.array_equal(inpaint(np.where(KNOWN, IMAGE, np.nan), KNOWN), expected)


def test_joint_channels_have_lower_error_than_separate_ones():
    known = np.random.default_rng(1).random(COLOUR.shape) < 0.25
    separate = np.dstack([inpaint(COLOUR[..., c], known[..., c]) for c in range(3)])
    assert compute_rms_error(inpaint(COLOUR * known, known), COLOUR) < 0.8 * compute_rms_error(
        separate, COLOUR
    )


def test_stripes_continue_through_a_hole():
    stripes, known = np.sin(0.5 * X + 0.3 * Y), np.hypot(X - 40, Y - 36) > 7
    assert abs(inpaint(stripes * known, known) - stripes).max() < 0.1


@pytest.mark.parametrize("scale", [1e-30, 255, 1e30])
def test_result_is_scale_equivariant(scale):
    filled = inpaint((IMAGE - 7) * scale, KNOWN) / scale + 7
    assert compute_rms_error(filled, inpaint(IMAGE, KNOWN)) < 2e-3


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_superresolution_has_lower_error_than_cubic_splines(factor):
    downsampled = compute_block_means(IMAGE, factor)
    cubic = ndimage.zoom(downsampled, factor, grid_mode=True, mode="reflect")
    assert compute_rms_error(superresolve(downsampled, factor)) < 0.8 * compute_rms_error(cubic)


def test_bounds_follow_the_type_unless_given():
    edge = np.uint8(255) * (X > Y)[:16, :16]
    assert np.ptp(superresolve(edge)) <= 255
    assert np.ptp(superresolve(edge, bounds=(-np.inf, np.inf))) > 255


def test_result_is_independent_of_thread_count():
    downsampled = compute_block_means(COLOUR, 2)
    assert np.array_equal(
        superresolve(downsampled, threads=1), superresolve(downsampled, threads=3)
    )


def test_progress_callback_is_called_and_can_cancel():
    def cancel_solve(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        inpaint(IMAGE, KNOWN, progress=cancel_solve)


@some.composite
def draw_image(draw):
    """Noise, flat areas and lone spikes, of awkward shapes."""
    shape = draw(some.tuples(some.integers(1, 20), some.integers(1, 20)))
    shape += draw(some.sampled_from([(), (1,), (3,)]))
    noise = np.random.default_rng(draw(some.integers(0, 99))).random(shape)
    return draw(some.sampled_from([noise, np.ones(shape), 1e6 * (noise > 0.98), noise - 0.5]))


@property_settings
@given(draw_image(), some.floats(0, 1))
def test_inpainting_keeps_known_pixels_and_their_range(image, known_fraction):
    known = np.random.default_rng(0).random(image.shape[:2]) < known_fraction
    known[0, 0] = True
    filled = inpaint(image, known)
    assert np.array_equal(filled[known], image[known])
    assert image[known].min() <= filled.min() <= filled.max() <= image[known].max()


@property_settings
@given(draw_image(), some.integers(2, 4))
def test_superresolution_keeps_block_means(image, factor):
    means = compute_block_means(superresolve(image, factor), factor)
    np.testing.assert_allclose(means, image, atol=1e-12 * abs(image).max())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: inpaint(IMAGE, KNOWN.T), "known has shape"),
        (lambda: inpaint(IMAGE, KNOWN * 255), "only true and false"),
        (lambda: inpaint(IMAGE, KNOWN & False), "at least one pixel"),
        (lambda: inpaint(IMAGE * np.nan, KNOWN), "image has NaN"),
        (lambda: inpaint(IMAGE + 0j, KNOWN), "image must be real"),
        (lambda: inpaint(np.zeros((0, 3)), KNOWN), "image must have shape"),
        (lambda: superresolve("photo.png"), "image must be numbers"),
        (lambda: superresolve(COLOUR.T), "at most 16 channels"),
        (lambda: superresolve(IMAGE, 5), "factor must be 2, 3 or 4"),
        (lambda: superresolve(IMAGE, 2.5), "whole number"),
        (lambda: superresolve(IMAGE, bounds=(0, 0.5)), "bounds must hold"),
        (lambda: superresolve(np.broadcast_to(0.0, (10**5, 10**5))), "the limit is"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
