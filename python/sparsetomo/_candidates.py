"""Parses the `methods` argument of `compare` into labelled candidates."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sparsetomo.grid import Grid
from sparsetomo.inverse import Solver, assess
from sparsetomo.measurement import Measurement
from sparsetomo.registry import methods as list_registered_methods
from sparsetomo.result import Result

type Specification = Mapping[str, Any] | Callable[..., Any] | Sequence[Result]
"""The options of a built-in method with its name as "method", a function, or finished results."""


def parse_candidates(methods: Any, scans: Sequence[Measurement]) -> dict[str, Specification]:
    """Each candidate under a unique label."""
    if methods is None:
        methods = [name for name in list_registered_methods() if name != "unet"]
    entries: list[tuple[str | None, Any]]
    if isinstance(methods, Mapping):
        entries = [(str(label), value) for label, value in methods.items()]
    else:
        is_collection = isinstance(methods, Iterable) and not isinstance(methods, str)
        entries = [(None, value) for value in (methods if is_collection else [methods])]
    candidates: dict[str, Specification] = {}
    for key, value in entries:
        for label, specification in _expand_entry(key, value):
            if isinstance(specification, Sequence):
                _check_finished_results(label, specification, scans)
            unique_label, number = label, 1
            while unique_label in candidates:
                number += 1
                unique_label = f"{label} ({number})"
            candidates[unique_label] = specification
    if not candidates:
        raise ValueError("methods is empty")
    return candidates


def find_finished_grid(candidates: Mapping[str, Specification]) -> Grid | None:
    """The grid of the first finished result among `candidates`, if there is one."""
    return next(
        (value[0].grid for value in candidates.values() if isinstance(value, Sequence)), None
    )


def check_candidate(specification: Specification, scan: Measurement, grid: Grid) -> None:
    """Refuse an invalid method name or option before any solve."""
    if isinstance(specification, Mapping):
        Solver(scan.setup, grid, **specification)


def run_candidate(
    label: str,
    specification: Specification,
    index: int,
    scan: Measurement,
    grid: Grid,
    threads: int | None,
) -> tuple[Result, float | None]:
    """The result for the scan at `index`, and its time in seconds unless it was finished."""
    if isinstance(specification, Sequence):
        return specification[index], None
    start_time = time.perf_counter()
    if isinstance(specification, Mapping):
        solver = Solver(scan.setup, grid, progress=False, **specification)
        result = solver._solve_scan(scan, None, threads, False)
    else:
        estimate = _call_function(specification, scan, grid)
        if isinstance(estimate, Result) and _is_same_scan(estimate.data, scan):
            result = estimate
        else:
            result = assess(scan, grid, estimate, threads=threads).replace(method=label)
    return result, time.perf_counter() - start_time


def _expand_entry(label: str | None, value: Any) -> Iterator[tuple[str, Specification]]:
    items = list(value) if isinstance(value, list | tuple) else [value]
    if isinstance(value, str):
        yield label or value, {"method": value}
    elif callable(value):
        yield label or getattr(value, "__name__", type(value).__name__), value
    elif items and all(isinstance(item, Result) for item in items):
        yield label or items[0].method, items
    elif items and all(isinstance(item, Mapping) and (label or "method" in item) for item in items):
        for options in items:
            is_labelled = label is not None and len(items) == 1
            suffix = "" if is_labelled else _format_options(options, items)
            yield f"{label or options['method']}{suffix}", {"method": label, **options}
    else:
        raise ValueError(
            f"methods has an entry of type {type(value).__name__}: expected a method name, "
            "options, a list of options, a function, or finished results"
        )


def _format_options(options: Mapping[str, Any], settings: Sequence[Mapping[str, Any]]) -> str:
    """The scalar options of one setting, without those that all of several settings share."""
    scalars = {name: value for name, value in options.items() if np.isscalar(value)}
    return "".join(
        f" {name}={value!s}"
        for name, value in scalars.items()
        if (
            any(other.get(name) != value for other in settings)
            if len(settings) > 1
            else name != "method"
        )
    )


def _call_function(function: Callable[..., Any], scan: Measurement, grid: Grid) -> Any:
    """Pass `grid` to a parameter of that name, or else to a second required parameter."""
    signature = inspect.signature(function)
    parameter = signature.parameters.get("grid")
    if parameter and parameter.kind is not parameter.POSITIONAL_ONLY:
        return function(scan, grid=grid)
    try:
        signature.bind(scan)
    except TypeError:
        return function(scan, grid)
    return function(scan)


def _is_same_scan(first: Measurement, second: Measurement) -> bool:
    return (
        first.setup == second.setup
        and np.array_equal(first.scattered, second.scattered)
        and np.array_equal(first.measured, second.measured)
    )


def _check_finished_results(
    label: str, results: Sequence[Result], scans: Sequence[Measurement]
) -> None:
    if len(results) != len(scans):
        raise ValueError(f"{label!r} has {len(results)} results, for {len(scans)} measurements")
    for index, (result, scan) in enumerate(zip(results, scans, strict=True)):
        if not _is_same_scan(result.data, scan):
            raise ValueError(
                f"result {index} of {label!r} is of another measurement; "
                "to score its maps on this one, pass assess(data, result.grid, result)"
            )
