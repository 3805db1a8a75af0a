"""MRI."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from numpy import fft
from scipy import ndimage

from lab_files import get_data_file
from sparsetomo.imaging import mri

Y, X = np.mgrid[-1:1:63j, -1:1:72j]
SHAPES = 1.0 * (np.hypot(X, Y) < 0.8) - 0.5 * (np.hypot(2 * X - 0.5, Y) < 0.4)
HEAD = ndimage.gaussian_filter(SHAPES, 0.5) * np.exp(1j * (2 * X + Y**2))
MAPS = np.array(
    [np.exp(-(abs(X + 1j * Y - 1j**n) ** 2) / 2 + 1j * (n * X + 2 * n)) for n in range(4)]
)
MAPS /= np.linalg.norm(MAPS, axis=0)
MASK = np.random.default_rng(0).random(X.shape) < 0.12 + np.exp(-12 * (X**2 + Y**2))


def apply_centred(transform, values):
    return fft.fftshift(transform(fft.ifftshift(values, (-2, -1)), norm="ortho"), (-2, -1))


def compute_error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    strategies.integers(1, 24),
    strategies.integers(1, 24),
    strategies.sampled_from([1e-20, 1, 1e20]),
)
@pytest.mark.filterwarnings("ignore:.*not centred")
def test_measured_samples_are_kept_at_any_size_and_scale(rows, columns, scale):
    rng = np.random.default_rng(rows)
    sampled = rng.random((rows, columns)) < 0.5
    sampled[rows // 2, columns // 2] = True
    kspace = rng.normal(size=(rows, columns, 2)) @ [scale, 1j * scale] * sampled
    predicted = apply_centred(fft.fft2, mri(kspace))
    np.testing.assert_allclose(predicted[sampled], kspace[sampled], atol=1e-4 * scale)


def test_full_kspace_gives_the_inverse_transform():
    assert compute_error(mri(apply_centred(fft.fft2, HEAD)), HEAD) < 1e-5
    assert compute_error(abs(mri(apply_centred(fft.fft2, MAPS * HEAD))), abs(HEAD)) < 1e-5


@pytest.mark.parametrize("maps", [1, MAPS], ids=["one coil", "four coils"])
def test_undersampled_scans_are_recovered(maps):
    kspace = apply_centred(fft.fft2, maps * HEAD) * MASK
    zero_filled = np.linalg.norm(apply_centred(fft.ifft2, kspace).reshape(-1, *X.shape), axis=0)
    assert compute_error(abs(mri(kspace)), abs(HEAD)) < compute_error(zero_filled, abs(HEAD)) / 5


def test_coils_do_not_amplify_noise():
    noise = np.random.default_rng(1).normal(size=(*MAPS.shape, 2)) @ [0.03, 0.03j]
    kspace = (apply_centred(fft.fft2, MAPS * HEAD) + noise) * MASK
    assert compute_error(abs(mri(kspace)), abs(HEAD)) < 0.06
    assert np.array_equal(mri(kspace, threads=1), mri(kspace, threads=3))


def test_a_measured_scan_of_eight_coils_has_a_dark_background_and_a_sharp_scalp():
    kspace = np.load(get_data_file("mri/cartesian_ksp.npy"))
    image, zero_filled = abs(mri(kspace)), np.linalg.norm(apply_centred(fft.ifft2, kspace), axis=0)
    assert image[:20, :20].mean() < 0.05 * image.max()
    assert abs(np.diff(image)).max() > 2 * abs(np.diff(zero_filled)).max()


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda kspace: np.moveaxis(kspace, 0, -1),
        lambda kspace: np.moveaxis(kspace, 0, 1),
        lambda kspace: np.moveaxis(kspace, 0, -1)[:, :, None],
        lambda kspace: np.stack([kspace.real, kspace.imag], -1),
    ],
    ids=["coils last", "coils second", "slice axis", "real and imaginary last"],
)
def test_axis_order_does_not_change_the_image(rearrange):
    kspace = apply_centred(fft.fft2, MAPS * HEAD)
    assert compute_error(abs(mri(rearrange(kspace))), abs(HEAD)) < 1e-5


def test_coil_axis_is_found_when_it_is_the_longest():
    kspace = np.tile(apply_centred(fft.fft2, MAPS * HEAD)[:, 23:40, 28:44], (5, 1, 1))
    expected = mri(kspace, coil_axis=0)
    assert expected.shape == (17, 16)
    np.testing.assert_array_equal(mri(kspace), expected)
    np.testing.assert_array_equal(mri(np.moveaxis(kspace, 0, -1)), expected)


def test_uncentred_kspace_warns():
    with pytest.warns(UserWarning, match="not centred"):
        mri(fft.fft2(HEAD))


@pytest.mark.parametrize(
    ("kspace", "message"),
    [
        (np.zeros((8, 8)), "nothing was sampled"),
        (np.full((8, 8), np.nan), "kspace has NaN"),
        (np.ones(8), "kspace must have shape"),
        (np.ones((130, 200, 200)), "at most 128 coils"),
    ],
)
def test_invalid_kspace_raises_value_error(kspace, message):
    with pytest.raises(ValueError, match=message):
        mri(kspace)
