"""`sparsetomo train`."""

import click

from sparsetomo.cli._common import CommandTable, LazyGroup

COMMANDS: CommandTable = {
    "patches": ("train_patches", "The default method's dictionary of patches."),
    "discs": ("train_discs", "The dictionary of whole images for als."),
    "unet": ("train_unet", "The U-Net, for one setup and grid."),
}


@click.group(cls=LazyGroup, table=COMMANDS)
def command() -> None:
    """Train a dictionary or a network, from a seed."""
