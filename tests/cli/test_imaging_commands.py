"""inpaint, superresolve, mri and interferometry."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sparsetomo import imaging

COLOUR = np.random.default_rng(0).integers(0, 256, (12, 14, 3), np.uint8)
KNOWN = COLOUR[..., 0] > 100


@pytest.fixture(autouse=True)
def write_input_images(run_command):
    """Adds a.png and mask.png to the working directory."""
    Image.fromarray(COLOUR).save("a.png")
    Image.fromarray(KNOWN).save("mask.png")


def read_pixels(name):
    with Image.open(name) as opened:
        return np.asarray(opened)


def test_inpaint_takes_a_mask_transparency_or_nan(run_command):
    expected = imaging.inpaint(COLOUR, KNOWN)
    Image.fromarray(np.dstack([COLOUR, np.uint8(255) * KNOWN])).save("clear.png")
    Image.fromarray(KNOWN).convert("RGBA").save("painted.png")
    for inputs in ("a.png mask.png", "a.png painted.png", "clear.png"):
        run_command(f"inpaint {inputs} -o b.PNG")
        assert np.array_equal(read_pixels("b.PNG"), expected.round())
    np.save("a.npy", np.where(KNOWN[..., None], COLOUR, np.nan))
    run_command("inpaint a.npy -o b.npy")
    assert np.array_equal(np.load("b.npy"), expected)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_superresolve_keeps_sixteen_bits(run_command, suffix):
    deep = COLOUR[..., 0] * np.uint16(200)
    Image.fromarray(deep).save(f"deep.{suffix}")
    run_command(f"superresolve deep.{suffix} --factor 3 -o b.{suffix}")
    assert np.array_equal(read_pixels(f"b.{suffix}"), imaging.superresolve(deep, 3).round())


@pytest.mark.parametrize("suffix", ["png", "bmp"])
def test_overshoot_does_not_change_the_bit_depth(run_command, suffix):
    square = np.pad(np.full((8, 8), 255, np.int64), 8)
    np.save("square.npy", square)
    expected = imaging.superresolve(square, 2).round()
    assert expected.max() > 255
    run_command(f"superresolve square.npy -o b.{suffix}")
    assert np.array_equal(read_pixels(f"b.{suffix}"), expected.clip(0, 255))


def test_mri_writes_an_array_or_an_image(run_command):
    kspace = COLOUR[..., 1] * KNOWN * 1e-6j
    np.savez("k.npz", k=kspace, other=COLOUR)
    run_command("mri k.npz --variable k -o b.npy")
    assert np.array_equal(np.load("b.npy"), imaging.mri(kspace))
    run_command("mri k.npz --variable k -o b.png")
    assert read_pixels("b.png").max() == 255


def test_interferometry_reads_angles_with_units(run_command):
    pytest.importorskip("finufft")
    uv = np.random.default_rng(0).normal(size=(60, 2)) * 2e7
    east = np.radians(3e-3 / 3600)
    np.savez("v.npz", uv=uv, visibilities=np.exp(-2j * np.pi * uv[:, 0] * east))
    run_command("interferometry v.npz --pixels 16 --pixel 1mas -o b.npy --plot b.png")
    assert divmod(np.load("b.npy").argmax(), 16) == (8, 11)
    assert read_pixels("b.png").size > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inpaint a.png -o b.png", "give a mask"),
        ("inpaint a.png mask.png -o mask.png", "also an input"),
        ("superresolve a.png -o b.gif", "must end in"),
        ("superresolve a.png --factor 9 -o b.png", "factor must be"),
        ("superresolve cut.png -o b.png", "cut.png is damaged or not one PNG"),
        ("superresolve five.npy -o b.png", "cannot hold 5 channels"),
        ("mri absent.npy -o b.png", "absent.npy"),
        ("interferometry a.png", "give --output"),
        ("interferometry a.png --pixel 2ft -o b.npy", "--pixel"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_nothing(run_command, line, message):
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:200])
    np.save("five.npy", np.ones((4, 4, 5)))
    error_text = run_command(line, 2).err
    assert message in error_text
    assert error_text.count("\n") == 1
    assert list(Path().glob("b.*")) == [Path("b.npz")]
