"""Imports of the optional libraries."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError):
    """An optional library is needed. The message gives the command that installs it."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, which the named extra of this package installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {module}, which is not installed; in the sparsetomo source directory, "
            f'run: pip install ".[{extra}]"',
            name=module,
        ) from error
