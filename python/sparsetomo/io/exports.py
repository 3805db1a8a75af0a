"""Results and tables for other programs: MATLAB, spreadsheets and volume viewers."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sparsetomo._arguments import check_type
from sparsetomo._files import PathLike, atomic_write, check_output
from sparsetomo._text import escape_text
from sparsetomo.io.archive import save_result
from sparsetomo.io.volumes import NIFTI_SUFFIXES, write_nifti, write_vtk
from sparsetomo.maps import Maps
from sparsetomo.region_means import RegionMeans
from sparsetomo.result import Result

EXPORT_SUFFIXES = (".npz", ".mat", ".csv", *NIFTI_SUFFIXES, ".vti")
_UNITS = {"x": "m", "y": "m", "z": "m", "conductivity": "S/m", "conductivity_std": "S/m"}
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def export(
    result: Result,
    path: PathLike,
    *,
    uncertainty: Maps | None = None,
    region_means: RegionMeans | None = None,
) -> None:
    """Write a result's maps and their coordinates, in the format of the suffix of `path`.

    The formats are `.mat`, `.csv`, NIfTI (`.nii`, `.nii.gz`), VTK (`.vti`) and `.npz`. Only the
    `.npz` file, which is the one that `Result.save` writes, can be loaded again. `uncertainty`,
    from `estimate_uncertainty`, adds the maps `permittivity_std` and `conductivity_std`.
    `region_means`, from `estimate_region_means`, adds its table to a `.npz` or `.mat` file.
    """
    check_type(result, Result, "result")
    suffix = check_output(path, suffixes=EXPORT_SUFFIXES).suffix.lower()
    deviations = result._get_deviation_maps(uncertainty)
    maps = {name: getattr(result, name) for name in ("permittivity", "conductivity")}
    maps |= ({"metal": result.metal} if result.metal.any() else {}) | deviations
    notes = ["NOT converged"] * (not result.converged) + list(map(escape_text, result.warnings))
    status = f"warning: {'; '.join(notes)}" if notes else ""
    table = {}
    if region_means is not None:
        check_type(region_means, RegionMeans, "region_means")
        table = region_means._to_arrays()
    if suffix == ".npz":
        save_result(result, path, **deviations, **table)
    elif suffix == ".mat":
        _write_matlab(result, path, maps, table)
    elif suffix == ".csv":
        _write_pixels(result, path, maps, status)
    elif suffix == ".vti":
        write_vtk(path, result.grid, maps | {"region": result.grid.region}, status)
    else:
        write_nifti(path, result.grid, maps, status)


def _write_pixels(result: Result, path: PathLike, maps: dict[str, Any], status: str) -> None:
    centers = result.grid._get_axes()
    mesh = np.meshgrid(*reversed(centers.values()), indexing="ij")[::-1]
    table = np.stack([*mesh, *maps.values()], axis=-1)
    header = [f"{name} ({_UNITS[name]})" if name in _UNITS else name for name in (*centers, *maps)]
    # A header cell with no column below it leaves the table readable as numeric columns.
    rows = map(np.ndarray.tolist, table.reshape(-1, len(header)))
    write_table(path, [*header, *filter(None, [status])], rows)


def _write_matlab(
    result: Result, path: PathLike, maps: dict[str, Any], table: dict[str, Any]
) -> None:
    from scipy.io import savemat

    maps = maps | {"metal": result.metal, "region": result.grid.region}
    variables = {
        **result.grid._get_axes(),
        # MATLAB's meshgrid order is (y, x, z).
        **{name: np.moveaxis(values, (-2, -1), (0, 1)) for name, values in maps.items()},
        **table,
        "method": escape_text(result.method),
        "misfit": result.misfit,
        "converged": np.bool_(result.converged),
        "warnings": np.array(list(map(escape_text, result.warnings)), object),
        "polarization": result.data.setup.polarization if result.grid.rank == 2 else "vector",
        "time_convention": "exp(-iwt)",
        "frequencies": result.data.setup.frequencies,
        "scattered": result.data.scattered,
        "predicted": result.predicted,
        "mask": result.data.measured,
    }
    with atomic_write(path) as file:
        savemat(file, variables, do_compression=True)


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a CSV table atomically. Text that a spreadsheet would evaluate is escaped."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_escape_cell, header))
        writer.writerows(map(_escape_cell, row) for row in rows)
        text.detach()


def _escape_cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float | np.integer | np.floating):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text
