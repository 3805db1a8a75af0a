"""Error bars for a reconstruction."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core
from sparsetomo._arguments import as_numbers, as_threads, check_type
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.maps import Maps, to_native_maps
from sparsetomo.result import Result


class RegionMean(NamedTuple):
    """The means of the maps over a region, with their standard deviations.

    Attributes:
        permittivity: Relative.
        conductivity: In S/m.
        permittivity_std: The standard deviation of `permittivity`.
        conductivity_std: The standard deviation of `conductivity`, in S/m.
    """

    permittivity: float
    conductivity: float
    permittivity_std: float
    conductivity_std: float


def estimate_uncertainty(
    result: Result, *, threads: int | None = None, progress: Progress = None
) -> Maps:
    """The standard deviation of each pixel's permittivity and conductivity.

    It covers the noise, the calibration's drift, and the detail that the data do not resolve. It
    does not cover a local minimum, so it holds only if `result.converged`. The conductivity's is 0
    if the result took the object to be lossless.

    Args:
        result: From any method, or from `assess`.
        threads: By default every core.
        progress: False for no bar, True for one even off a terminal, or a callable
            `(stage, done, total)`.
    """
    arguments = _to_native_arguments(result)
    with open_progress_hook(progress) as hook:
        deviations = _core.estimate_uncertainty(*arguments, as_threads(threads), hook)
    return Maps(*(values.reshape(result.grid.shape) for values in deviations))


def estimate_region_mean(
    result: Result, mask: ArrayLike, *, threads: int | None = None
) -> RegionMean:
    """The mean permittivity and conductivity where `mask` is true, with their standard deviations.

    The errors of neighbouring pixels are correlated, so these do not follow from
    `estimate_uncertainty`. `mask` has the grid's shape.
    """
    arguments = _to_native_arguments(result)
    values = as_numbers(mask, "mask")
    if values.shape != result.grid.shape:
        raise ValueError(f"mask has shape {values.shape}, but the grid has {result.grid.shape}")
    if not np.isin(values, (0, 1)).all():
        raise ValueError("mask must be true or false; select one label with `labels == value`")
    rows = values.reshape(-1, values.shape[-1])
    return RegionMean(*_core.estimate_region_mean(*arguments, rows, as_threads(threads)))


def _to_native_arguments(result: Result) -> tuple[Any, Any]:
    check_type(result, Result, "result")
    native = _core.Result(
        result.grid._native,
        to_native_maps(result, result.grid, result.setup, "result"),
        {name: value for name, value in result.choices.items() if isinstance(value, bool | float)},
        result.frequencies,
        result.calibration and result.calibration._native,
    )
    return result.data._native, native
