"""Reading images with their shape, bit depth, sign, transparency and no-data pixels."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._files import check_expansion, check_input, translate_parse_errors
from sparsetomo.io.arrays import ARRAY_SUFFIXES, parse_matrix, read_array
from sparsetomo.io.tables import TABLE_SUFFIXES, read_table

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION_TAG, _NO_DATA_TAG = 274, 42113
# EXIF orientation: whether to transpose, and the axes to flip after that.
_ORIENTATIONS = {2: (False, (1,)), 3: (False, (0, 1)), 4: (False, (0,)), 5: (True, ())}
_ORIENTATIONS |= {6: (True, (1,)), 7: (True, (0, 1)), 8: (True, (0,))}


@dataclass(frozen=True)
class ImageFile:
    """The contents of an image or array file.

    Attributes:
        pixels: (ny, nx) or (ny, nx, channels) in the file's data type, oriented for display.
        has_alpha: Whether the last channel is opacity.
        no_data: The value that the file declares for missing pixels, or NaN.
    """

    pixels: NDArray[Any]
    has_alpha: bool = False
    no_data: float = math.nan

    def find_missing(self) -> NDArray[np.bool_]:
        """True where `pixels` is NaN or the no-data value."""
        return np.isnan(self.pixels) | (self.pixels == self.no_data)

    def get_color_channels(self) -> NDArray[Any]:
        """`pixels` without the alpha channel."""
        return self.pixels[..., :-1] if self.has_alpha else self.pixels


def read_image(path: Path) -> ImageFile:
    """Read a PNG, TIFF, JPEG or BMP image, or an array file."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        return ImageFile(_read_pixel_table(path))
    if path.suffix.lower() in ARRAY_SUFFIXES:
        pixels = read_array(path)
        return ImageFile(pixels, pixels.dtype == np.uint8 and pixels.shape[2:] in ((2,), (4,)))
    with check_input(path).open("rb") as file:
        is_tiff = file.read(4) in _TIFF_SIGNATURES
    with translate_parse_errors(path, "one PNG, TIFF, JPEG or BMP image"):
        return _read_tiff(path) if is_tiff else _read_with_pillow(path)


def _read_pixel_table(path: Path) -> NDArray[Any]:
    """Empty cells are NaN, even where they fill a whole row or column."""
    table = read_table(path)
    if not (delimiter := table.delimiter):
        return parse_matrix(table)[0]
    start = table.line_numbers[0] if table.heading or table.sheet else 0
    stop = table.line_numbers[-1] if table.sheet else len(table.lines)
    numbered = dict(zip(table.line_numbers, table.rows, strict=True))
    for number, line in enumerate(table.lines[start:stop], start + 1):
        if delimiter in line and not line.strip(f'{delimiter} "'):
            numbered[number] = line
    line_numbers = sorted(numbered)
    rows = [numbered[number] for number in line_numbers]
    empty_cell = re.compile(f'(?<![^{delimiter}]) *(?:"")?(?![^{delimiter}])')
    if all(row.endswith(delimiter) for row in rows) and not any(
        empty_cell.search(row[:-1]) for row in rows
    ):
        raise ValueError(
            f"{path}: every row ends with a delimiter, so the width is ambiguous; remove the "
            "delimiter, or write NaN after it for a column of missing pixels"
        )
    rows = [empty_cell.sub("nan", row) for row in rows]
    return parse_matrix(replace(table, rows=rows, line_numbers=line_numbers))[0]


def _read_with_pillow(path: Path) -> ImageFile:
    import imagecodecs
    from PIL import Image

    # Naming the formats excludes those that Pillow passes to another program.
    with Image.open(path, formats=["PNG", "TIFF", "JPEG", "BMP"]) as image:
        check_expansion(path, 8 * math.prod(image.size))
        if image.format == "PNG" and getattr(image, "n_frames", 1) > 1:
            raise ValueError("it holds several images")
        if image.format == "PNG":  # Pillow reduces 16-bit colour to 8 bits.
            pixels = imagecodecs.png_decode(path.read_bytes())
        else:
            mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
            pixels = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
        # Pillow orients a TIFF image while it loads it, and removes the tag.
        pixels = _orient_pixels(pixels, image.getexif().get(_ORIENTATION_TAG, 1))
    return ImageFile(pixels, has_alpha=pixels.shape[2:] in ((2,), (4,)))


def _read_tiff(path: Path) -> ImageFile:
    import tifffile
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    with tifffile.TiffFile(path) as file:
        pages: list[Any] = [page for page in file.pages if not page.aspage().is_reduced]
        if len(pages) != 1 or pages[0].imagedepth > 1:
            raise ValueError("it holds several images, or none")
        page = pages[0]
        is_direct = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
        if page.bitspersample < 8 or (page.dtype == np.uint8 and not is_direct):
            return _read_with_pillow(path)  # It converts palettes, CMYK and YCbCr to RGB.
        if not is_direct and (page.photometric != PHOTOMETRIC.MINISWHITE or page.dtype.kind != "u"):
            raise ValueError(f"{page.photometric.name} of type {page.dtype} is not supported")
        check_expansion(path, page.nbytes)
        pixels = page.asarray()
        orientation = page.tags.valueof(_ORIENTATION_TAG, 1)
        no_data = float(page.tags.valueof(_NO_DATA_TAG, "nan"))
    pixels = np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels
    pixels = pixels if is_direct else 2**page.bitspersample - 1 - pixels
    last_sample = page.extrasamples[-1] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    if last_sample == EXTRASAMPLE.ASSOCALPHA:
        pixels = _unpremultiply_alpha(pixels)
    has_alpha = last_sample != EXTRASAMPLE.UNSPECIFIED
    return ImageFile(_orient_pixels(pixels, orientation), has_alpha, no_data)


def _unpremultiply_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
    is_float, alpha = pixels.dtype.kind == "f", pixels[..., -1:]
    opaque = 1.0 if is_float else float(np.iinfo(pixels.dtype).max)
    color = pixels[..., :-1] * (opaque / np.where(alpha > 0, alpha, opaque))
    color = color if is_float else color.round().clip(max=opaque)
    return np.dstack([color.astype(pixels.dtype), alpha])


def _orient_pixels(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    is_transposed, flipped_axes = _ORIENTATIONS.get(orientation, (False, ()))
    return np.flip(pixels.swapaxes(0, 1) if is_transposed else pixels, flipped_axes)
