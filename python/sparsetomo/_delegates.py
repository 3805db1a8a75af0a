"""Dependency inversion for methods of the value types that a higher layer implements.

`Result.plot` calls a delegate by name, and the package's `__init__` binds that name to a function.
So the value types import neither `io` nor `plotting`, and each is imported on first use.
"""

import importlib
from typing import Any

_modules: dict[str, str] = {}


def register_delegates(module: str, *names: str) -> None:
    """Bind each of `names` to the function of that name in `module`."""
    _modules.update(dict.fromkeys(names, module))


def call_delegate(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(importlib.import_module(_modules[name]), name)(*arguments, **keywords)
