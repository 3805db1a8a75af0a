"""`sparsetomo superresolve`."""

from pathlib import Path

import click

from sparsetomo.cli._common import FILE, make_parameter_option, print_message, threads_option
from sparsetomo.imaging import superresolve
from sparsetomo.imaging.image_files import read_image
from sparsetomo.io import overwrite
from sparsetomo.io.image_writer import select_pixel_type, write_image


@click.command()
@click.argument("image", type=FILE)
@click.option(
    "-o", "--output", type=FILE, required=True, help="An image file, or .npy for the values."
)
@make_parameter_option(superresolve, "factor", "2, 3 or 4.")
@threads_option
def command(image: Path, output: Path, factor: int, threads: int | None) -> None:
    """Enlarge IMAGE, an image file or an array file, and restore its detail."""
    overwrite.check_outputs([(output, overwrite.IMAGE)], [image])
    source = read_image(image)
    if missing_count := source.find_missing().sum():
        raise ValueError(f"{image} has {missing_count} NaN or no-data values: run inpaint first")
    values = source.pixels
    pixel_type = select_pixel_type(output, values)
    enlarged = superresolve(values, factor, threads=threads)
    write_image(output, enlarged, pixel_type)
    print_message(f"Wrote {output}: {enlarged.shape[1]} pixels wide and {enlarged.shape[0]} high")
