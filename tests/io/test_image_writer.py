import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as strategy
from hypothesis.extra import numpy as numpy_strategy
from PIL import Image

from sparsetomo.io.image_writer import write_image


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    image=numpy_strategy.arrays(
        strategy.sampled_from(["u1", "u2", ">u2", "i2", "i4"]),
        strategy.sampled_from([(3, 5), (5, 4), (3, 5, 2), (3, 5, 3), (3, 5, 4)]),
    ),
    suffix=strategy.sampled_from([".png", ".tif", ".bmp"]),
)
def test_integers_are_kept_or_refused(tmp_path_factory, image, suffix):
    if suffix == ".bmp" and image.shape[2:] not in ((), (3,)):
        return
    path = tmp_path_factory.getbasetemp() / f"image{suffix}"
    try:
        write_image(path, image.astype(float), image.dtype)
    except ValueError as error:
        assert "cannot hold" in str(error)
        assert suffix != ".tif"
        assert image.min() < 0 or image.max() > 255
    else:
        readers = {".tif": tifffile.imread, ".png": imagecodecs.imread, ".bmp": Image.open}
        np.testing.assert_array_equal(readers[suffix](path), image)


@pytest.mark.parametrize(
    ("offset", "scale", "expected_type"),
    [(0, 1, "f4"), (1e9, 1, "f8"), (0, 1e300, "f8"), (0, 1e-60, "f8")],
)
def test_a_tiff_file_keeps_floats(tmp_path, offset, scale, expected_type):
    image = offset + scale * np.random.default_rng(0).normal(size=(4, 5))
    write_image(tmp_path / "a.tif", image, image.dtype)
    actual = tifffile.imread(tmp_path / "a.tif")
    assert actual.dtype == expected_type
    np.testing.assert_allclose(actual, image, rtol=0, atol=1e-6 * scale)


def test_floats_are_mapped_to_eight_bits_unless_they_have_nan(tmp_path):
    with pytest.warns(UserWarning, match="maps the values -1 to 4"):
        write_image(tmp_path / "a.png", np.array([[-1.0, 0, 4]]))
    with pytest.raises(ValueError, match="cannot hold NaN"):
        write_image(tmp_path / "a.png", np.array([[0, np.nan]]))
    with Image.open(tmp_path / "a.png") as image:
        assert np.asarray(image).tolist() == [[0, 51, 255]]
