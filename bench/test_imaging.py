"""The four linear imaging problems against their peers: time, and PSNR in `extra_info`.

Nothing was tuned on these images or these baselines. The constants of `mri` were chosen on
generated scans, among the settings that keep its PSNR on this k-space.
"""

import functools
import time

import numpy as np
import pytest

import sparsetomo as st
from lab_files import get_data_file

MICROARCSECOND = np.pi / (180 * 3600e6)


def compute_psnr(estimate, truth, peak):
    return float(10 * np.log10(peak**2 / np.mean((estimate - truth) ** 2)))


def load_test_images(size):
    """The four images from 0 to 1, astronaut in colour: whole, or their central 256 x 256."""
    data = pytest.importorskip("skimage.data")
    for name in ("camera", "astronaut", "coins", "brick"):
        image = getattr(data, name)() / 255
        rows, columns = (n // 2 * 2 if size == "whole" else 256 for n in image.shape[:2])
        top, left = (image.shape[0] - rows) // 2, (image.shape[1] - columns) // 2
        yield name, image[top : top + rows, left : left + columns]


def get_channel_axis(image):
    return -1 if image.ndim == 3 else None


def score_images(benchmark, restore, inputs, truths):
    """One timed pass over the four images."""
    seconds = []

    def time_restoration(arguments):
        start = time.perf_counter()
        result = restore(*arguments)
        seconds.append(time.perf_counter() - start)
        return result

    results = benchmark.pedantic(lambda: list(map(time_restoration, inputs)), rounds=1)
    scores = {
        name: compute_psnr(result, truth, 1)
        for result, (name, truth) in zip(results, truths.items(), strict=True)
    }
    benchmark.extra_info["psnr"] = float(np.mean(list(scores.values())))
    benchmark.extra_info["psnr_by_image"] = scores
    benchmark.extra_info["seconds for the slowest"] = max(seconds)


@pytest.mark.parametrize("side", ["sparsetomo", "scikit-image"])
@pytest.mark.parametrize("missing", [50, 80])
def test_inpaint(benchmark, side, missing, size="256 x 256"):
    restoration = pytest.importorskip("skimage.restoration")
    benchmark.group = f"inpaint, four images, {size}, {missing} % missing"
    truths, rng, inputs = dict(load_test_images(size)), np.random.default_rng(0), []
    for truth in truths.values():
        known = rng.random(truth.shape[:2]) >= missing / 100
        inputs.append(((truth.T * known.T).T, known))

    def biharmonic(image, known):
        return restoration.inpaint_biharmonic(image, ~known, channel_axis=get_channel_axis(image))

    restore = st.imaging.inpaint if side == "sparsetomo" else biharmonic
    score_images(benchmark, restore, inputs, truths)


@pytest.mark.parametrize("side", ["sparsetomo", "scikit-image"])
@pytest.mark.parametrize("size", ["256 x 256", "whole"])
def test_superresolve(benchmark, side, size):
    transform = pytest.importorskip("skimage.transform")
    benchmark.group = f"superresolve by 2, four images, {size}"
    truths = dict(load_test_images(size))
    inputs = [
        (transform.downscale_local_mean(truth, (2, 2, 1)[: truth.ndim]),)
        for truth in truths.values()
    ]

    def bicubic(image):
        return transform.rescale(image, 2, order=3, channel_axis=get_channel_axis(image))

    restore = st.imaging.superresolve if side == "sparsetomo" else bicubic
    score_images(benchmark, restore, inputs, truths)


@pytest.mark.parametrize("side", ["sparsetomo", "SigPy"])
def test_mri(benchmark, side):
    """Magnitudes are scored against the image of the full k-space."""
    sigpy, mri = pytest.importorskip("sigpy"), pytest.importorskip("sigpy.mri")
    benchmark.group = "mri, 256 x 256, 4x Poisson sampling"
    full = st.io.read_array(get_data_file("mri/se_t1_sag_data.mat"))
    full = full / abs(sigpy.ifft(full)).max()
    truth = abs(sigpy.ifft(full))
    kspace = full * mri.poisson(full.shape, 4, calib=(24, 24), seed=0)

    def wavelet(weight):
        maps = np.ones_like(kspace[None])
        return mri.app.L1WaveletRecon(kspace[None], maps, weight, show_pbar=False).run()

    if side == "sparsetomo":
        solve = functools.partial(st.imaging.mri, kspace)
    else:
        weights = np.geomspace(2.5e-4, 0.032, 8)
        best = max(weights, key=lambda weight: compute_psnr(abs(wavelet(weight)), truth, 1))
        benchmark.extra_info["weight"] = float(best)
        solve = functools.partial(wavelet, best)
    benchmark.extra_info["psnr"] = compute_psnr(abs(benchmark.pedantic(solve, rounds=2)), truth, 1)


@pytest.mark.parametrize("side", ["sparsetomo", "Hogbom CLEAN"])
@pytest.mark.parametrize("pixels", [64, 256])
def test_interferometry(benchmark, side, pixels):
    """A lopsided ring of 0.6 Jy, 42 uas across, with the file's baselines and thermal noise.

    CLEAN is given the settings that come closest to the truth.
    """
    finufft, _ = pytest.importorskip("finufft"), pytest.importorskip("astropy")
    import hogbom

    benchmark.group = f"interferometry, a ring on the M87 baselines, {pixels} x {pixels}"
    name = "interferometry/SR1_M87_2017_101_lo_hops_netcal_StokesI.uvfits"
    uv, _, weights = st.imaging.read_uvfits(get_data_file(name))
    y, x = (np.mgrid[:pixels, :pixels] - pixels // 2) * 128 / pixels
    truth = np.exp(-0.5 * ((np.hypot(x, y) - 21) / 5) ** 2) * (1 - 0.5 * np.sin(np.arctan2(y, x)))
    truth *= 0.6 / truth.sum()
    pixel = 128 / pixels * MICROARCSECOND
    visibilities = finufft.nufft2d2(*(2 * np.pi * pixel * uv.T[::-1]).copy(), truth + 0j, isign=-1)
    visibilities += np.random.default_rng(0).normal(size=(len(uv), 2)) @ [1, 1j] / np.sqrt(weights)

    if side == "sparsetomo":
        arguments = uv, visibilities, truth.shape, pixel
        solve = functools.partial(st.imaging.interferometry, *arguments, weights=weights)
    else:
        step = pixels // 64  # Searching on the finer grid takes a minute.
        coarse = truth[::step, ::step] * step**2
        *rules, steps, width = hogbom.best_settings(uv, visibilities, weights, pixel * step, coarse)
        settings = *rules, steps, width * step
        benchmark.extra_info["robust_positive_steps_width"] = list(map(float, settings))
        solve = functools.partial(hogbom.clean, uv, visibilities, weights, pixels, pixel, *settings)
    benchmark.extra_info["psnr"] = compute_psnr(
        benchmark.pedantic(solve, rounds=2), truth, truth.max()
    )
