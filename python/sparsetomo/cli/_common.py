"""Shared options and console output. It does not import NumPy, so that `--help` is fast."""

import importlib
import inspect
import sys
from pathlib import Path
from typing import Any

import click

from sparsetomo._text import escape_text

type CommandTable = dict[str, tuple[str, str]]
"""Each command's name, with its module in this package and its one-line summary."""

FILE = click.Path(path_type=Path, readable=False)

threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="Threads to use.  [default: every core]"
)


def get_default(function: Any, name: str) -> Any:
    """The default of one of a function's parameters."""
    return inspect.signature(function).parameters[name].default


def make_parameter_option(function: Any, name: str, text: str) -> Any:
    """An option with the name and the default of one of a function's parameters."""
    return click.option(
        f"--{name}", default=get_default(function, name), show_default=True, help=text
    )


class LazyGroup(click.Group):
    """A group that imports a command's module only to run it."""

    def __init__(self, *arguments: Any, table: CommandTable, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.table:
            return None
        command = importlib.import_module(f"sparsetomo.cli.{self.table[cmd_name][0]}").command
        command.name = cmd_name
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self.table.items()])


def print_message(*lines: object, err: bool = False) -> None:
    """Print lines that may contain file names or file content. All commands print through this."""
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    for line in lines:
        click.echo(escape_text(line).encode(encoding, "backslashreplace").decode(encoding), err=err)


def print_diagnostic(severity: str, message: object, path: Path | None = None) -> None:
    """Print one line, such as "error: ...", on standard error. It names `path`, if given."""
    if isinstance(message, OSError) and message.filename is not None:
        message = f"{message.filename}: {message.strerror}"
    if path is not None and str(path) not in str(message):
        message = f"{path}: {message}"
    text = " ".join(str(message).split()) or type(message).__name__
    print_message(f"{severity}: {text}", err=True)
