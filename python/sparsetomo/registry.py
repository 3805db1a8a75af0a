"""The methods and their options. Those in C++ declare theirs there."""

import functools
import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from sparsetomo import _core
from sparsetomo._arguments import as_numbers
from sparsetomo._prior_knowledge import expand_bounds, to_native_denoiser, to_native_regions
from sparsetomo.grid import Grid

# Methods written in Python, by name. Each module is quick to import, and has `INFO: MethodInfo` and
# `prepare(setup, grid, **options)`, which returns a function (data, start, threads) -> maps.
_PYTHON_METHODS: dict[str, str] = {"unet": "sparsetomo.unet"}


class OptionInfo(NamedTuple):
    """One keyword of a method.

    Attributes:
        name: The keyword.
        type: "flag", "count", "number", "text", "dictionary", "regions" or "denoiser".
        default: None where the method chooses the value from the data.
        help: What it sets.
        minimum: The minimum count or number allowed.
        maximum: The maximum.
    """

    name: str
    type: str
    default: Any
    help: str
    minimum: float = 0
    maximum: float = 1e9


class MethodInfo(NamedTuple):
    """A method's name, a one-line summary, and its options."""

    name: str
    summary: str
    options: tuple[OptionInfo, ...]

    def __repr__(self) -> str:
        names = ", ".join(option.name for option in self.options)
        return f"<{self.name}: {self.summary} Options: {names}>"


@functools.cache
def _list_methods() -> tuple[MethodInfo, ...]:
    native = [
        MethodInfo(name, summary, tuple(OptionInfo(*option) for option in options))
        for name, summary, options in _core.methods()
    ]
    return (*native, *(importlib.import_module(path).INFO for path in _PYTHON_METHODS.values()))


def methods() -> dict[str, MethodInfo]:
    """Every method by name, with its options. The first is the default."""
    return {method.name: method for method in _list_methods()}


def find_method(name: str | None, options: Iterable[str] = ()) -> MethodInfo:
    """The named method, or the default for None. It must have an option of each given name."""
    by_name = methods()
    name = next(iter(by_name)) if name is None else name
    if not isinstance(name, str) or name not in by_name:
        raise ValueError(f"unknown method {name!r}; the methods are {', '.join(by_name)}")
    allowed = [option.name for option in by_name[name].options]
    if "min_permittivity" in allowed:
        allowed.append("bounds")
    for option in options:
        if option not in allowed:
            listed = ", ".join(allowed) or "none"
            raise ValueError(f"method {name!r} has no option {option!r}; it takes {listed}")
    return by_name[name]


def find_python_method(name: str | None, options: dict[str, Any]) -> ModuleType | None:
    """The module of a method written in Python, or None for one of the core's."""
    if find_method(name).name not in _PYTHON_METHODS:
        return None
    return importlib.import_module(_PYTHON_METHODS[find_method(name, options).name])


def to_native_options(
    method: str | None, options: dict[str, Any], grid: Grid | None
) -> dict[str, Any]:
    """The options as the core takes them. None leaves an option at its default."""
    values = {"method": method, **expand_bounds(options)}
    return {
        name: _to_native_value(value, name, grid)
        for name, value in values.items()
        if value is not None
    }


def _to_native_value(value: Any, name: str, grid: Grid | None) -> Any:
    if name == "regions":
        return to_native_regions(value, grid)
    if name == "denoiser" and grid is not None:
        return to_native_denoiser(value, grid)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, int) and abs(value) >= 2**31:
        raise ValueError(f"{name} is out of range: {value}")
    if isinstance(value, bool | int | float | str):
        return value
    matrix = getattr(value, "matrix", value)
    if np.ndim(matrix) != 2:
        raise ValueError(f"{name} must be a flag, a real number, text or a dictionary's matrix")
    return as_numbers(matrix, name)
