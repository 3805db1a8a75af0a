"""`sparsetomo inpaint`."""

from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from sparsetomo.cli._common import FILE, print_message, threads_option
from sparsetomo.imaging import inpaint
from sparsetomo.imaging.image_files import read_image
from sparsetomo.io import overwrite
from sparsetomo.io.image_writer import select_pixel_type, write_image


def _read_mask(path: Path, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """True where the file is white, in a shape that broadcasts to the image's `shape`."""
    levels = np.atleast_3d(read_image(path).get_color_channels())
    mask = levels > levels.max(initial=0) / 2
    mask = mask[..., :1] if (mask == mask[..., :1]).all() else mask
    if mask.shape[:2] != shape[:2] or mask.shape[2:] not in ((1,), shape[2:]):
        raise ValueError(f"{path} has shape {levels.shape}, which does not fit an image of {shape}")
    return mask if len(shape) > 2 else mask[..., 0]


@click.command()
@click.argument("image", type=FILE)
@click.argument("known", type=FILE, required=False)
@click.option(
    "-o", "--output", type=FILE, required=True, help="An image file, or .npy for the values."
)
@threads_option
def command(image: Path, known: Path | None, output: Path, threads: int | None) -> None:
    """Fill in the missing pixels of IMAGE, an image file or an array file.

    KNOWN is white, or 1, where a pixel was measured, and black, or 0, where it is missing.
    Without it, fully transparent pixels are missing. NaN and no-data pixels always are.
    """
    overwrite.check_outputs([(output, overwrite.IMAGE)], filter(None, [image, known]))
    source = read_image(image)
    values, mask = source.pixels, ~source.find_missing()
    if known:
        mask &= _read_mask(known, values.shape)
    elif source.has_alpha:
        alpha = values[..., -1:]
        mask &= alpha > 0
        opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
        if np.isin(alpha, (0, opaque)).all():  # The result has no transparency to keep.
            values, mask = values[..., :-1], mask[..., :-1]
    if not known and mask.all():
        raise ValueError(f"{image} has no NaN or transparent pixels: give a mask as KNOWN")
    pixel_type = select_pixel_type(output, values)
    write_image(output, inpaint(values, mask, threads=threads), pixel_type)
    print_message(f"Wrote {output}: filled in {1 - mask.mean():.1%} of the pixels")
