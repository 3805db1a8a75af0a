"""`sparsetomo reconstruct`."""

import contextlib
import errno
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import sparsetomo as st
from sparsetomo._extras import import_extra
from sparsetomo._files import reserve_path
from sparsetomo.cli._common import FILE, print_diagnostic, print_message, threads_option
from sparsetomo.cli._error_bars import ErrorBarRequest, error_bar_options
from sparsetomo.cli._options import GridRequest, MethodRequest, grid_options, method_options
from sparsetomo.cli._output_directory import JournalRecord, OutputDirectory
from sparsetomo.io import EXPORT_SUFFIXES, export, input_files, overwrite
from sparsetomo.io.readers import load_measurement

_FORMATS = [suffix[1:] for suffix in (*EXPORT_SUFFIXES, ".png", ".pdf")]
_CONNECT_TIMEOUT_SECONDS = 10


@click.command()
@click.argument("scans", nargs=-1, required=True, type=FILE)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="A .npz, .mat, .csv, .nii, .nii.gz or .vti file; for many scans, a directory.",
)
@click.option("--plot", type=FILE, help="Draw the maps in this image file.")
@click.option("--plot-fit", type=FILE, help="Draw the convergence and the fit to the data.")
@click.option("--plot-calibration", type=FILE, help="Draw what self-calibration found.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(_FORMATS),
    multiple=True,
    help="What to write in a directory; repeat for several.  [default: npz]",
)
@click.option("--joint", is_flag=True, help="One image from all SCANS, such as a TM and a TE scan.")
@click.option("--scheduler", metavar="ADDRESS", help="Send the scans to this Dask scheduler.")
@error_bar_options
@threads_option
@grid_options
@click.option("--start", type=FILE, help="A saved result to begin from.")
@method_options
def command(
    scans: tuple[Path, ...],
    output: str | None,
    plot: Path | None,
    plot_fit: Path | None,
    plot_calibration: Path | None,
    formats: tuple[str, ...],
    joint: bool,
    scheduler: str | None,
    error_bars: ErrorBarRequest,
    threads: int | None,
    grid: GridRequest,
    start: Path | None,
    method: MethodRequest,
) -> int:
    """Image SCANS: scan files, Fresnel files, or saved measurements.

    With no output named, the result and its plot go to new files in the current directory.
    With a directory as the output, scans run in parallel, and running the command again
    reconstructs only those that are missing, failed or changed.
    """
    plots = plot, plot_fit, plot_calibration
    shared_inputs = [*method.files, *filter(None, [start, error_bars.region_means])]
    initial = _load_start(start) if start else None
    arguments: dict[str, Any] = {
        "grid": grid.apply_to(initial.grid) if initial else grid,
        "method": method.name,
        "start": initial,
        "threads": threads,
        **method.options,
    }
    to_directory = output is not None and (output.endswith(os.sep) or Path(output).is_dir())
    is_batch = bool(to_directory or formats or scheduler)
    if joint and is_batch:
        raise ValueError("--joint makes one image: it takes no directory, --format or --scheduler")
    if joint or (len(scans) == 1 and not is_batch):
        _reconstruct_single(
            scans, Path(output) if output else None, plots, shared_inputs, arguments, error_bars
        )
        return 0

    if output is None or (not to_directory and output.lower().endswith(EXPORT_SUFFIXES)):
        raise ValueError(
            "many scans, --format and --scheduler need a directory: give -o DIRECTORY; "
            "for one image of all scans, give --joint"
        )
    if any(plots):
        raise ValueError(
            "--plot, --plot-fit and --plot-calibration draw one scan; for a directory, give "
            "--format png"
        )
    scalars = {name: value for name, value in method.options.items() if not hasattr(value, "shape")}
    scalars |= {name: True for name, value in vars(error_bars).items() if value}
    settings = repr((st.__version__, grid, method.name, sorted(scalars.items())))
    directory = OutputDirectory(Path(output), scans, formats or ("npz",), settings, shared_inputs)
    with _connect_to_scheduler(scheduler) as executor:
        return _reconstruct_batch(directory, {**arguments, "executor": executor}, error_bars)


def _load_start(path: Path) -> st.Result:
    loaded = st.load(path)
    if not isinstance(loaded, st.Result):
        raise ValueError(f"--start needs a saved result, and {path} is not one")
    return loaded


@contextlib.contextmanager
def _reserve_default_paths(scan: Path) -> Iterator[tuple[Path, Path]]:
    """Unused paths for a result and its plot, which no concurrent run can also select."""
    for number in itertools.count(1):
        stem = f"{scan.stem}-image" + (f"-{number}" if number > 1 else "")
        paths = Path(f"{stem}.npz"), Path(f"{stem}.png")
        with contextlib.ExitStack() as reservations:
            if all(reservations.enter_context(reserve_path(path)) for path in paths):
                yield paths
                return


def _reconstruct_single(
    scans: tuple[Path, ...],
    output: Path | None,
    plots: tuple[Path | None, Path | None, Path | None],
    shared_inputs: list[Path],
    arguments: dict[str, Any],
    error_bars: ErrorBarRequest,
) -> None:
    plot, plot_fit, plot_calibration = plots
    overwrite.check_outputs(
        [(output, overwrite.RESULT), *((path, overwrite.PLOT) for path in plots)],
        [*(path for scan in scans for path in input_files(scan)), *shared_inputs],
    )
    use_default_paths = not (output or any(plots))
    if use_default_paths:
        with _reserve_default_paths(scans[0]):
            pass  # An unwritable directory fails before the solve.
    data = [load_measurement(scan) for scan in scans]
    if plot_calibration and not data[0].calibration:
        raise ValueError(
            f"--plot-calibration needs total and incident scans, which {scans[0]} lacks"
        )
    grid = arguments["grid"](data[0]) if callable(arguments["grid"]) else arguments["grid"]
    error_bars.check_labels(grid)
    result = st.reconstruct(data, **{**arguments, "grid": grid})
    print_message(repr(result)[1:-1])
    for line in str(result.calibration or "").splitlines():
        print_message(line)
    keywords, failure = {}, None
    try:
        keywords = error_bars.estimate_error_bars(result, arguments["threads"])
    except ValueError as error:
        failure = error  # Raised after the result is written, so that the solve is not lost.
    print_message(*str(keywords.get("region_means", "")).splitlines())
    with contextlib.ExitStack() as reservations:
        if use_default_paths:
            output, plot = reservations.enter_context(_reserve_default_paths(scans[0]))
        writers: list[Any] = [
            functools.partial(export, **keywords),
            functools.partial(st.Result.plot, **keywords),
            st.Result.plot_fit,
        ]
        writers.append(lambda result, path: result.calibration.plot(path))
        paths = output, plot, plot_fit, plot_calibration
        for path, write in zip(paths, writers, strict=True):
            if path:
                write(result, path)
                print_message(f"Wrote {path}")
    if failure:
        raise ValueError(f"the outputs have no error bars: {failure}")


def _connect_to_scheduler(address: str | None) -> contextlib.AbstractContextManager[Any]:
    if address is None:
        return contextlib.nullcontext()
    return import_extra("distributed", "cluster").Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)


def _reconstruct_batch(
    directory: OutputDirectory, arguments: dict[str, Any], error_bars: ErrorBarRequest
) -> int:
    imaged_count = unconverged_count = 0

    def report_status(scan: Path, status: st.Result | JournalRecord) -> None:
        nonlocal unconverged_count
        unconverged_count += not status.converged
        for message in status.warnings:
            print_diagnostic("warning", message, scan)

    for scan, record in directory.completed.items():
        report_status(scan, record)
    with contextlib.closing(st.reconstruct_each(directory.pending, **arguments)) as outcomes:
        for index, outcome in outcomes:
            scan = directory.pending[index]
            if isinstance(outcome, Exception):
                print_diagnostic("error", outcome, scan)
                continue
            try:
                keywords = error_bars.estimate_error_bars(outcome, arguments["threads"])
                directory.store_result(scan, outcome, **keywords)
            except (OSError, ValueError) as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise  # Every later scan would fail too.
                print_diagnostic("error", error, scan)
                continue
            if "region_means" in keywords:
                print_message(scan, *str(keywords["region_means"]).splitlines())
            imaged_count += 1
            report_status(scan, outcome)
    failed_count = len(directory.pending) - imaged_count
    print_message(
        f"{imaged_count} imaged, {len(directory.completed)} already done, {failed_count} failed; "
        f"the results ({unconverged_count} not converged) are in {directory.path}"
    )
    return 2 if failed_count else 0
