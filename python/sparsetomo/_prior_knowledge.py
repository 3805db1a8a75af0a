"""Converts the options `bounds`, `regions` and `denoiser` to the values that the core takes."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_number, as_numbers
from sparsetomo.grid import Grid

_BOUNDED_MAPS = ("permittivity", "conductivity")


def expand_bounds(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with `bounds` replaced by `min_permittivity` and its like."""
    expanded = dict(options)
    bounds = expanded.pop("bounds", None)
    if bounds is None:
        return expanded
    if not isinstance(bounds, Mapping):
        raise ValueError(
            f"bounds must be a mapping such as {{'permittivity': (1, 80)}}, not {bounds!r}"
        )
    for name, limits in bounds.items():
        if name not in _BOUNDED_MAPS:
            raise ValueError(f"bounds has key {name!r}, expected {' or '.join(_BOUNDED_MAPS)}")
        label = f"bounds[{name!r}]"
        if np.shape(np.array(limits, dtype=object)) != (2,):
            raise ValueError(f"{label} must be a pair (lower, upper), not {limits!r}")
        for prefix, limit, unbounded in zip(("min", "max"), limits, (-np.inf, np.inf), strict=True):
            if limit is None or (value := as_number(limit, label)) == unbounded:
                continue
            if expanded.get(option := f"{prefix}_{name}") is not None:
                raise ValueError(f"{label} and {option} are both given")
            expanded[option] = value
    return expanded


def as_labels(argument: Any, grid: Grid, name: str) -> NDArray[np.float64]:
    """Integer labels in the grid's shape, or in a whole multiple of it."""
    labels = as_numbers(argument, name)
    factor = labels.shape[-1] // grid.shape[-1] if labels.ndim else 0
    if factor < 1 or labels.shape != tuple(factor * count for count in grid.shape):
        raise ValueError(
            f"{name} has shape {labels.shape}, expected the grid's {grid.shape} "
            "or a whole multiple of it"
        )
    if (is_invalid := ~(abs(labels) < 2**31) | (labels != labels.round())).any():
        raise ValueError(f"{name} must hold 32-bit integer labels, not {labels[is_invalid][0]}")
    return labels


def to_native_regions(regions: Any, grid: Grid | None) -> Any:
    if grid is None:
        raise ValueError("regions needs the grid that it is drawn on: give grid too")
    labels = as_labels(regions, grid, "regions")
    factor = labels.shape[-1] // grid.shape[-1]
    own = grid.replace(shape=labels.shape, pixel=grid.pixel / factor)
    return _core.Regions(own._native, labels.reshape(-1, labels.shape[-1]))


def to_native_denoiser(function: Any, grid: Grid) -> Any:
    """Wraps `function(image)` or `function(image, noise_deviation)`. The core checks the values."""
    if not callable(function):
        raise ValueError(f"denoiser must be a function, not {type(function).__name__}")
    takes_deviation = _requires_second_argument(function)

    def apply_denoiser(rows: NDArray[np.float64], deviation: float) -> NDArray[np.float64]:
        image = rows.reshape(grid.shape)
        output = function(image, deviation) if takes_deviation else function(image)
        denoised = as_numbers(output, "denoiser's return value")
        if denoised.shape != image.shape:
            raise ValueError(f"denoiser returned shape {denoised.shape}, expected {image.shape}")
        return denoised.reshape(rows.shape)

    return _core.Denoiser(apply_denoiser)


def _requires_second_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except ValueError:  # Functions of extension modules may have no signature.
        return False
    except TypeError:
        return True
    return False
