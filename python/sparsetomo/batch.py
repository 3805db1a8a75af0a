"""Many scans, on the local cores or on any executor."""

import contextlib
import functools
import os
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sparsetomo import _core
from sparsetomo._arguments import as_count, check_type
from sparsetomo._executors import TaskRunner, make_task_runner
from sparsetomo._files import PathLike
from sparsetomo._progress import Progress, open_progress_hook
from sparsetomo.grid import Grid
from sparsetomo.inverse import Solver, emit_warnings, reconstruct_without_warnings
from sparsetomo.io.readers import load_measurement
from sparsetomo.measurement import Measurement
from sparsetomo.registry import find_method
from sparsetomo.result import ReconstructionWarning, Result
from sparsetomo.scan import Setup

type Scan = Measurement | PathLike
type GridChoice = Grid | Callable[[Measurement], Grid | None] | None
type Outcome = Result | Exception

# The limit on scans submitted to an executor. Its worker count is unknown and may grow, as on
# Slurm, so this saturates a large cluster while bounding memory.
_MAX_PENDING_SCANS = 512
_MAX_THREADS = 1024


@dataclass(frozen=True)
class _Job:
    """The settings of a batch. Its copies on a worker compare equal, and so share a solver."""

    grid: GridChoice = field(compare=False)
    method: str | None = field(compare=False)
    start: Any = field(compare=False)
    options: dict[str, Any] = field(compare=False)
    threads: int
    job_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def reconstruct_scan(self, scan: Scan, progress: Progress = False) -> Result:
        data = load_measurement(scan)
        grid = self.grid(data) if callable(self.grid) else self.grid
        if grid is None and self.start is None:
            grid = data.grid
        if grid is None:
            return reconstruct_without_warnings(
                data, None, self.method, self.start, self.threads, progress, self.options
            )
        return _get_solver(self, data.setup, grid)._solve_scan(data, self.start, None, progress)


@functools.lru_cache(maxsize=2)
def _get_solver(job: _Job, setup: Setup, grid: Grid) -> Solver:
    return Solver(setup, grid, job.method, threads=job.threads, progress=False, **job.options)


class _CancellationToken(threading.Event):
    """Once set, it cancels the solves that have it as their progress hook."""

    def __call__(self, *_: object) -> None:
        self.poll()

    def poll(self) -> None:
        if self.is_set():
            raise CancelledError


def _run_on_threads(
    job: _Job, scans: Iterable[Scan], worker_count: int
) -> Generator[tuple[int, Outcome]]:
    token = _CancellationToken()
    with ThreadPoolExecutor(worker_count, "sparsetomo") as pool:
        try:
            task = functools.partial(job.reconstruct_scan, progress=token)
            yield from TaskRunner(pool, 2 * worker_count).map_unordered(task, scans)
        finally:
            token.set()
    _get_solver.cache_clear()


def _make_path_absolute(scan: Scan) -> Scan:
    """A worker may have another working directory."""
    return Path(scan).absolute() if isinstance(scan, str | os.PathLike) else scan


def reconstruct_each(
    scans: Iterable[Scan],
    grid: GridChoice = None,
    method: str | None = None,
    *,
    start: Any = None,
    executor: Any = None,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Generator[tuple[int, Outcome]]:
    """`reconstruct_many` as a stream: yields (index, result or exception) as each scan finishes.

    It prefetches a bounded number of `scans` and keeps no result, so its memory use is
    constant. A result's warnings are recorded in it, and not raised.
    """
    _check_scan_collection(scans)
    find_method(method, [name for name, value in options.items() if value is not None])
    if grid is not None and not callable(grid):
        check_type(grid, Grid, "grid")
    total = len(scans) if isinstance(scans, Sized) else 0
    threads = None if threads is None else as_count(threads, "threads", maximum=_MAX_THREADS)
    if executor is None:
        # One scan per core has higher throughput than all cores on each scan.
        core_count = threads or _core.default_threads()
        worker_count = min(core_count, total or core_count)
        job = _Job(grid, method, start, options, core_count // worker_count)
        outcomes = _run_on_threads(job, scans, worker_count)
    else:
        job = _Job(grid, method, start, options, threads or 1)
        runner = make_task_runner(executor, _MAX_PENDING_SCANS)
        outcomes = runner.map_unordered(job.reconstruct_scan, map(_make_path_absolute, scans))
    with open_progress_hook(progress) as hook, contextlib.closing(outcomes):
        for finished_count, indexed_outcome in enumerate(outcomes, 1):
            if hook:
                hook("scans", finished_count, total)
            yield indexed_outcome


def reconstruct_many(
    scans: Iterable[Scan],
    grid: GridChoice = None,
    method: str | None = None,
    *,
    start: Any = None,
    executor: Any = None,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> list[Any]:
    """`reconstruct` for each scan, in parallel. Scans of one setup and grid share the operators.

    Args:
        scans: Measurements, or names of files that `load` reads.
        grid: As for `reconstruct`, or a function that gives a measurement's grid.
        method: As for `reconstruct`.
        start: One starting map for all.
        executor: A `concurrent.futures` executor or a Dask client. By default, local threads.
        threads: Without an executor, the total (every core). With one, the count per scan (1).
        progress: As for `reconstruct`, counting scans.
        **options: The method's own.

    Returns:
        The results, in the order of `scans`. A scan that fails has its exception at its index
        and raises a `ReconstructionWarning`. If all fail, the first exception is raised.
    """
    _check_scan_collection(scans)
    scans = list(scans)
    outcomes: list[Any] = [None] * len(scans)
    for index, outcome in reconstruct_each(
        scans,
        grid,
        method,
        start=start,
        executor=executor,
        threads=threads,
        progress=progress,
        **options,
    ):
        outcomes[index] = outcome
    if outcomes and not any(isinstance(outcome, Result) for outcome in outcomes):
        raise outcomes[0]
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Result):
            emit_warnings(outcome, f"scan {index}: ")
        else:
            warnings.warn(f"scan {index} failed: {outcome}", ReconstructionWarning, stacklevel=2)
    return outcomes


def _check_scan_collection(scans: Any) -> None:
    if isinstance(scans, str | bytes) or not isinstance(scans, Iterable):
        raise ValueError("scans must be a list of measurements or file names, not a single one")
