"""`sparsetomo mri`."""

from pathlib import Path

import click

from sparsetomo.cli._common import FILE, print_message, threads_option
from sparsetomo.imaging import mri
from sparsetomo.io import overwrite
from sparsetomo.io.arrays import read_array
from sparsetomo.io.image_writer import write_image


@click.command()
@click.argument("kspace", type=FILE)
@click.option(
    "-o",
    "--output",
    type=FILE,
    required=True,
    help="An image of the magnitude, or .npy for the complex image.",
)
@click.option("--variable", help="Which array of a .npz or .mat file.")
@click.option("--coil-axis", type=int, help="The axis of the coils, from 0; by default detected.")
@threads_option
def command(
    kspace: Path, output: Path, variable: str | None, coil_axis: int | None, threads: int | None
) -> None:
    """Reconstruct a slice from KSPACE, a .npy, .npz, .mat or .csv file.

    It holds centred k-space, (ny, nx) or with an axis of coils, that is zero where unsampled.
    """
    overwrite.check_outputs([(output, overwrite.IMAGE)], [kspace])
    samples = read_array(kspace, variable)
    image = mri(samples, coil_axis=coil_axis, threads=threads)
    write_image(output, image if output.suffix.lower() == ".npy" else abs(image / abs(image).max()))
    print_message(f"Wrote {output}: from {(samples != 0).mean():.1%} of k-space")
