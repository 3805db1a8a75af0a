"""`sparsetomo train unet`."""

from pathlib import Path
from typing import Any

import click

import sparsetomo as st
from sparsetomo.cli._common import FILE, make_parameter_option, print_message, threads_option
from sparsetomo.cli._options import GridRequest, grid_options, setup_options
from sparsetomo.cli._scenes import make_template_scan
from sparsetomo.io import input_files, overwrite, read_array


@click.command()
@click.argument("scan", type=FILE, required=False)
@click.option("-o", "--output", type=FILE, required=True, help="The model, as .npz.")
@click.option("--maps", type=FILE, help="Train on this stack of permittivity maps, not on discs.")
@click.option("--permittivity", type=(float, float), metavar="LOW HIGH", help="The discs' range.")
@make_parameter_option(st.train_unet, "scenes", "How many disc scenes to draw.")
@make_parameter_option(st.train_unet, "noise", "Noise as a fraction of the field's norm.")
@make_parameter_option(st.train_unet, "epochs", "Passes over the scenes.")
@make_parameter_option(st.train_unet, "width", "Channels in the first level.")
@make_parameter_option(st.train_unet, "seed", "Seeds the scenes, the noise and the training.")
@setup_options
@grid_options
@threads_option
def command(
    scan: Path | None,
    output: Path,
    maps: Path | None,
    setup: st.Setup,
    grid: GridRequest,
    **options: Any,
) -> None:
    """Train the U-Net for the setup, mask and grid of SCAN, or for those that the options give.

    Each epoch ends with a checkpoint beside the output, and the same command continues from it.
    """
    inputs = [*(input_files(scan) if scan else []), *filter(None, [maps])]
    overwrite.check_outputs([(output, overwrite.UNET_MODEL)], inputs)
    template = make_template_scan(scan, setup, grid)
    if maps:
        options["scenes"] = read_array(maps)
    st.train_unet(output, template, **options)
    print_message(f"Wrote {output}: a U-Net for {template.setup}, on {template.grid}")
