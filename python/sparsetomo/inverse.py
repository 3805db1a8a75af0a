"""From measured fields to maps."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_number, as_threads, check_type
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.grid import Grid
from sparsetomo.maps import as_maps, to_native_maps
from sparsetomo.measurement import Measurement
from sparsetomo.registry import find_method, find_python_method, to_native_options
from sparsetomo.result import ReconstructionWarning, Result
from sparsetomo.scan import Setup


class Solver:
    """Prepares one setup and grid once, and solves often. Several threads may share one.

    The arguments are those of `reconstruct`, and each is an attribute.
    """

    def __init__(
        self,
        setup: Setup,
        grid: Grid,
        method: str | None = None,
        *,
        threads: int | None = None,
        progress: Progress = None,
        **options: Any,
    ) -> None:
        check_type(setup, Setup, "setup")
        check_type(grid, Grid, "grid")
        self.setup, self.grid, self.options = setup, grid, options
        self.method = find_method(method).name
        self.threads, self.progress = threads, progress
        self._native = None
        if module := find_python_method(method, options):
            _core.check(grid._native, setup._native)
            self._estimate = module.prepare(setup, grid, **options)
            return
        given = to_native_options(method, options, grid)
        with open_progress_hook(progress) as hook:
            self._native = _core.Solver(
                setup._native, grid._native, given, as_threads(threads), hook
            )

    def solve(
        self,
        data: Measurement,
        start: Any = None,
        *,
        threads: int | None = None,
        progress: Progress = None,
    ) -> Result:
        """Image one measurement of this solver's setup.

        `start` is a map to begin from, such as the previous frame's `Result`. `threads` and
        `progress` default to the solver's.
        """
        return emit_warnings(self._solve_scan(data, start, threads, progress))

    def _solve_scan(
        self, data: Measurement, start: Any, threads: int | None, progress: Progress
    ) -> Result:
        check_type(data, Measurement, "data")
        threads = self.threads if threads is None else threads
        if self._native is None:
            if data.setup != self.setup:
                raise ValueError("data.setup differs from Solver.setup")
            result = assess(data, self.grid, self._estimate(data, start, threads), threads=threads)
            return result.replace(method=self.method)
        first = to_native_maps(start, self.grid, self.setup, "start")
        with open_progress_hook(self.progress if progress is None else progress) as hook:
            fields = self._native.solve(data._native, first, as_threads(threads), hook)
        return Result._from_native(fields, data, self.grid)

    def __reduce__(self) -> tuple[Any, ...]:
        prepare = functools.partial(Solver, threads=self.threads, **self.options)
        return prepare, (self.setup, self.grid, self.method)

    def __repr__(self) -> str:
        return f"<Solver: {self.method} on {self.grid}, for {self.setup}>"


def reconstruct(
    data: Measurement | Sequence[Measurement],
    grid: Grid | None = None,
    method: str | None = None,
    *,
    start: Any = None,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Result:
    """Image a measurement. A result that does not explain it raises `ReconstructionWarning`.

    Args:
        data: The scattered field and its setup. A list of scans of one object, such as a TM and a
            TE one, is inverted together: the result holds the first scan and its prediction, the
            largest misfit, and the warnings of all.
        grid: By default that of a `Result` given as `start`, or `data.grid`, or else one chosen
            from the data.
        method: One of `methods()`; by default the first, "sparse".
        start: A map to begin from: a real or complex permittivity (ny, nx), a
            (permittivity, conductivity) pair, or a `Result`.
        threads: By default every core.
        progress: False for no bar, True for one even off a terminal, or a callable
            `(stage, done, total)`.
        **options: The method's own, such as `noise=0.03`; `methods()` lists them. What is given
            overrides what is estimated. `bounds={"permittivity": (1, 80)}` limits the maps,
            `regions=` takes integer labels in the grid's shape, and `denoiser=` a function to use
            as the prior.
    """
    return emit_warnings(
        reconstruct_without_warnings(data, grid, method, start, threads, progress, options)
    )


def reconstruct_without_warnings(
    data: Measurement | Sequence[Measurement],
    grid: Grid | None,
    method: str | None,
    start: Any,
    threads: int | None,
    progress: Progress,
    options: dict[str, Any],
) -> Result:
    """`reconstruct`, leaving it to the caller to raise the result's warnings."""
    scans: Any = data if isinstance(data, list | tuple) and data else [data]
    for scan in scans:
        check_type(scan, Measurement, "data")
    first = scans[0]
    if grid is None:
        grid = start.grid if isinstance(start, Result) else first.grid
    if grid is not None:
        check_type(grid, Grid, "grid")
        _core.check(grid._native, first.setup._native)  # Before any map of its size is copied.
    elif start is not None:
        raise ValueError("start needs the grid that it is drawn on: give grid too")
    elif options.get("denoiser") is not None:
        grid = choose_grid(first, threads=threads)
    if find_python_method(method, options):
        if len(scans) > 1:
            raise ValueError(f"method {method!r} takes one measurement, not {len(scans)}")
        solver = Solver(first.setup, grid or choose_grid(first, threads=threads), method, **options)
        return solver._solve_scan(first, start, threads, progress)
    given, maps = (
        to_native_options(method, options, grid),
        to_native_maps(start, grid, first.setup, "start"),
    )
    natives = [scan._native for scan in scans]
    with open_progress_hook(progress) as hook:
        outputs = _core.reconstruct(
            natives, grid and grid._native, given, maps, as_threads(threads), hook
        )
    results = [Result._from_native(*pair, grid) for pair in zip(outputs, scans, strict=True)]
    return results[0].replace(
        misfit=max(result.misfit for result in results),
        converged=all(result.converged for result in results),
        warnings=tuple(dict.fromkeys(text for result in results for text in result.warnings)),
    )


def emit_warnings(result: Result, prefix: str = "") -> Result:
    """Raise a result's warnings at the line that called this function's caller."""
    for message in result.warnings:
        warnings.warn(prefix + message, ReconstructionWarning, stacklevel=3)
    return result


def choose_grid(data: Measurement, *, threads: int | None = None) -> Grid:
    """A grid around what scatters, clear of the antennas and fine enough for the wavelength."""
    check_type(data, Measurement, "data")
    return Grid(*_core.choose_grid(data._native, as_threads(threads)).get_fields())


def assess(data: Measurement, grid: Grid, maps: Any, *, threads: int | None = None) -> Result:
    """Judge maps made elsewhere as `reconstruct` judges its own: prediction, misfit, warnings.

    `maps` takes the same forms as `start`. The warnings are recorded, and not raised.
    """
    check_type(data, Measurement, "data")
    check_type(grid, Grid, "grid")
    given = as_maps(maps, grid, data.setup, "maps")._native
    fields = _core.assess(data._native, grid._native, given, as_threads(threads))
    return Result._from_native(fields, data, grid)


def fit_total_field(
    data: Measurement,
    grid: Grid,
    permittivity: ArrayLike,
    alpha: float = 0.1,
    *,
    conductivity: ArrayLike | None = None,
    threads: int | None = None,
) -> NDArray[np.complex128]:
    """The total field E (pixel, transmitter) that best fits an object and data of one frequency.

    With L the diagonal matrix of the contrast of `permittivity` (ny, nx), it minimises
    `alpha^2 |(I - G_D L) E - E_i|^2 + (1 - alpha^2) |G_S L E - E_s|^2`.
    """
    check_type(data, Measurement, "data")
    check_type(grid, Grid, "grid")
    maps = to_native_maps((permittivity, conductivity), grid, data.setup, "permittivity")
    return _core.fit_total_field(
        data._native, grid._native, maps, as_number(alpha, "alpha"), as_threads(threads)
    )
