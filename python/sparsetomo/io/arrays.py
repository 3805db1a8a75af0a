"""One array of numbers from a NumPy, MATLAB, text or Excel file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sparsetomo._files import PathLike, check_input, read_npy, read_npz
from sparsetomo.io.cells import argsort_labels, is_text, parse_label_numbers
from sparsetomo.io.matlab import read_matlab
from sparsetomo.io.tables import TABLE_SUFFIXES, Table, classify_header, read_table

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", *TABLE_SUFFIXES)


def read_array(path: PathLike, variable: str | None = None) -> NDArray[Any]:
    """The real or complex array in a `.npy`, `.npz`, `.mat`, `.xlsx` or text (`.csv`) file.

    Args:
        path: The file.
        variable: Which array of a `.npz` or `.mat` file, or which worksheet; "a.b" is the field b
            of the struct a. Not needed where only one array holds more than a single number.
    """
    return read_labelled_array(check_input(path), variable)[0]


def read_labelled_array(path: Path, variable: str | None) -> tuple[NDArray[Any], list[str]]:
    """The array, and the order of its antenna axes if it is a table whose labels state it."""
    suffix, axes = path.suffix.lower(), list[str]()
    if suffix not in ARRAY_SUFFIXES:
        raise ValueError(f"{path}: the name of an array must end in {', '.join(ARRAY_SUFFIXES)}")
    table = read_table(path, variable) if suffix in TABLE_SUFFIXES else None
    if suffix in (".npz", ".mat"):
        variables = read_npz(path) if suffix == ".npz" else read_matlab(path)
        values = _select_variable(variables, variable, path)
    elif variable not in (None, table and table.sheet):
        raise ValueError(f"{path} holds one array, and has no variable {variable!r}")
    else:
        values, axes = parse_matrix(table) if table else (read_npy(path), axes)
    if values.dtype.kind not in "biufc" or values.size == 0:
        raise ValueError(f"{path} holds no numbers, but {values.size} of type {values.dtype}")
    return values, axes


def _select_variable(variables: Mapping[str, Any], name: str | None, path: Path) -> NDArray[Any]:
    arrays = {key: value for key, value in variables.items() if not isinstance(value, str)}
    candidates = [key for key, values in arrays.items() if values.size > 1] or list(arrays)
    if name in arrays or (name is None and len(candidates) == 1):
        return arrays[name or candidates[0]]
    listing = [f"{key} {getattr(value, 'shape', f'({value})')}" for key, value in variables.items()]
    cause = (
        "name the variable to read" if name is None else f"there is no array {name!r} of numbers"
    )
    raise ValueError(f"{path}: {cause}; it holds {', '.join(listing[:20]) or 'nothing'}")


def parse_matrix(table: Table) -> tuple[NDArray[Any], list[str]]:
    """The numbers, sorted by numbered labels, and the order of the antenna axes if labelled."""
    names = next(iter(table.headers), [])
    if _has_numeric_header(table):
        names = table.split_row(table.rows[0])
        table = table.slice_rows(1, None)
    width, labels = table.count_columns(), table.get_labels(0)
    names = names[:width] or [""]
    # Rows are labelled by text, or by numbers under a corner cell that is no column label.
    has_corner = not re.search(r"\d", names[0]) and parse_label_numbers(names[1:])
    if width > 1 and (has_corner or all(map(is_text, labels))):
        values = table.parse_numbers(range(1, width))[argsort_labels(labels)]
        row_names, names = [labels[0], *re.split(r"[\\/]", names[0])[:1]], names[1:]
    else:
        values, row_names = table.parse_numbers(), []
    if len(names) == values.shape[1]:
        values = values[:, argsort_labels(names)]
    roles = ["receiver", "transmitter"]
    for stated, step in (row_names[:1], 1), (names[:1], -1), (row_names[1:], 1):
        for column in classify_header([re.sub(r"\d", " ", name) for name in stated], roles):
            return values, sorted(roles, key=lambda role: role != column.quantity)[::step]
    return values, []


def _has_numeric_header(table: Table) -> bool:
    """As a data frame is saved: 0, 1, 2 ... after a corner cell, or above complex numbers."""
    cells = table.split_row(table.rows[0])
    has_corner = not re.search(r"\d", cells[0])
    numbers = sorted(cells[has_corner:], key=lambda cell: (len(cell), cell))
    if len(table.rows) < 2 or len(cells) < 3:
        return False
    is_range = any(numbers == [str(start + i) for i in range(len(numbers))] for start in (0, 1))
    return is_range and (has_corner or bool(re.search(r"\d ?[ij]", table.rows[1])))
