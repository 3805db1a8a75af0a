"""The command line. Each command is a module of this package with a click `command` in it."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from sparsetomo._extras import MissingExtraError
from sparsetomo.cli._common import CommandTable, LazyGroup, print_diagnostic

COMMANDS: CommandTable = {
    "demo": ("demo", "Simulate a scan, image it, and save a plot."),
    "reconstruct": ("reconstruct", "Image one scan or many."),
    "simulate": ("simulate", "Simulate a scan of a phantom or a map."),
    "compare": ("compare", "Score several methods on the same scans."),
    "cross-validate": ("cross_validate", "Choose a method's option on held-out readings."),
    "train": ("train", "Train a dictionary or a network."),
    "info": ("info", "Print what a file holds, and draw its layout."),
    "inpaint": ("inpaint", "Fill in the missing pixels of an image."),
    "superresolve": ("superresolve", "Enlarge an image and restore its detail."),
    "mri": ("mri", "Reconstruct a slice from undersampled k-space."),
    "interferometry": ("interferometry", "Image the sky from radio visibilities."),
}


def _print_version(context: click.Context, _: click.Parameter, is_requested: bool) -> None:
    if not is_requested:
        return
    from sparsetomo import _core

    threads = f"with OpenMP; threads: {_core.default_threads()}"
    if not _core.built_with_openmp():
        threads = "built without OpenMP, so it runs on one thread"
    click.echo(f"sparsetomo {_core.__version__} ({threads})")
    context.exit()


@click.group(
    cls=LazyGroup, table=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and the threads available.",
)
def command() -> None:
    """Microwave tomography by sparse coding. Lengths are in metres and frequencies in hertz."""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print_diagnostic("warning", message)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit. Invalid input prints one line on standard error, with status 2."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.simplefilter("ignore", DeprecationWarning)  # Those are for developers.
            status = command.main(arguments, prog_name="sparsetomo", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.ClickException as error:
        print_diagnostic("error", error.format_message())
        status = 2
    except (ValueError, OSError, MemoryError, MissingExtraError) as error:
        print_diagnostic("error", error)
        status = 2
    except click.Abort:
        print_diagnostic("error", "interrupted")
        status = 130
    sys.exit(status or 0)
