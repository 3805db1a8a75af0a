"""Reading image files."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from sparsetomo.cli import main
from sparsetomo.imaging.image_files import read_image

RAMP = np.linspace(0, 1, 12 * 14).reshape(12, 14)


def make_pixels(dtype, channel_count=1):
    limits = np.iinfo(dtype)
    pixels = np.dstack([np.roll(RAMP, channel) for channel in range(channel_count)]).squeeze()
    return (limits.min + pixels * (limits.max - limits.min)).astype(dtype)


def run_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([*map(str, arguments), "--threads", "1"])
    return exit_info.value.code


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4"])
@pytest.mark.parametrize("channel_count", [1, 3, 4])
def test_tiff_keeps_type_and_values(tmp_path, dtype, channel_count):
    pixels = make_pixels(dtype, channel_count)
    photometric = "rgb" if channel_count > 1 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric=photometric, compression="lzw")
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.pixels, pixels, strict=True)
    assert image.has_alpha == (channel_count == 4)


def test_tiff_planes_and_inverted_grey(tmp_path):
    pixels = make_pixels("u2", 3)
    planes = np.moveaxis(pixels, -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, pixels)
    tifffile.imwrite(tmp_path / "a.tif", planes[0], photometric="miniswhite")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, 65535 - planes[0])


@pytest.mark.parametrize("channel_count", [1, 2, 3, 4])
def test_png_keeps_sixteen_bits(tmp_path, channel_count):
    pixels = make_pixels("u2", channel_count)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pixels, pixels, strict=True)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGB"), ("a.tif", "RGB"), ("a.tif", "P")])
def test_orientation_matches_pillow(tmp_path, orientation, name, mode):
    image = Image.fromarray(make_pixels("u1", 3)).convert(mode)
    exif = image.getexif()
    exif[274] = orientation
    image.save(tmp_path / name, exif=exif)
    expected = ImageOps.exif_transpose(image).convert("RGB")
    np.testing.assert_array_equal(read_image(tmp_path / name).pixels, expected)


def test_no_data_and_transparent_color_are_inpainted(tmp_path):
    pixels = np.full((12, 14), 700, np.uint16)
    pixels[5, 5] = 9999
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, "9999")])
    Image.fromarray(pixels).save(tmp_path / "a.png", transparency=9999)
    for name in ("a.tif", "a.png"):
        assert run_command("inpaint", tmp_path / name, "-o", tmp_path / f"{name}.npy") == 0
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy").squeeze(), pixels * 0 + 700)
    assert run_command("superresolve", tmp_path / "a.tif", "-o", tmp_path / "b.npy") == 2


def test_inpaint_keeps_partial_transparency(tmp_path):
    pixels = make_pixels("u1", 4)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert run_command("inpaint", tmp_path / "a.png", "-o", tmp_path / "b.npy") == 0
    is_visible = pixels[..., 3] > 0
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy")[is_visible], pixels[is_visible])


@pytest.mark.parametrize("missing", [np.s_[0], np.s_[5], np.s_[-1], np.s_[:, 0], np.s_[:, -1]])
def test_empty_rows_and_columns_of_a_table_are_missing_pixels(tmp_path, missing):
    pixels = RAMP.copy()
    pixels[missing] = pixels[3, 3] = np.nan
    text = "".join(",".join(map(str, row)) + "\n" for row in pixels)
    (tmp_path / "a.csv").write_text(text.replace("nan", ""))
    np.testing.assert_array_equal(read_image(tmp_path / "a.csv").pixels, pixels)


def test_trailing_delimiter_is_ambiguous(tmp_path):
    (tmp_path / "a.csv").write_text("1,2,\n3,4,\n")
    with pytest.raises(ValueError, match="width is ambiguous"):
        read_image(tmp_path / "a.csv")
