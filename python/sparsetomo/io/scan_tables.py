"""The antenna positions, frequencies and medium that a scan file reads from other files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._arguments import as_numbers
from sparsetomo.io.arrays import read_array
from sparsetomo.io.cells import parse_label_numbers
from sparsetomo.io.columns import Column, get_unit_scale
from sparsetomo.io.tables import TABLE_SUFFIXES, Table, classify_header, read_table
from sparsetomo.materials import loss_to_conductivity

_COORDINATES = ("x", "y", "z", "height", "radius", "azimuth")
_ORIENTATION = ("axis x", "axis y", "axis z")
_LOSSES = ("conductivity", "loss factor", "loss tangent")


def _find_columns(path: Path, variable: str | None, quantities: tuple[str, ...]) -> Any:
    """The table, if the file is one, and its columns by quantity."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return None, {}
    table = read_table(path, variable)
    return table, table.select_columns(table.find_columns(quantities))


def _read_unnamed(path: Path, variable: str | None, table: Table | None, order: list[str]) -> Any:
    """An array whose columns are the quantities in `order`, and the units that a title states."""
    heading = table.heading if table else []
    if table and len(order) > 1:
        # Names that are not understood may state another order. Prose has ", " or no delimiter.
        is_named = any(
            len(names) == len(order) and not parse_label_numbers(names) and "unit" not in names[0]
            for names in table.headers
        )
        has_header = is_named and table.delimiter and ", " not in heading[0]
        for words in (*(line.replace(",", " ").split() for line in heading), table.get_labels(0)):
            if has_header or len({c.quantity for c in classify_header(words[:64], order)}) > 1:
                raise ValueError(f"{path} needs a header that names its columns {', '.join(order)}")
    scales = [get_unit_scale(path, Column(0, name, name), heading) for name in order]
    return as_numbers(read_array(path, variable), str(path)), scales


def read_frequencies(path: Path, variable: str | None) -> NDArray[Any]:
    """In hertz."""
    table, columns = _find_columns(path, variable, ("frequency",))
    # One row under prose, such as "Sweep in GHz", is a list of frequencies.
    if columns and (len(table.rows) > 1 or re.search(r"[;\t]|,(?! )", table.heading[0])):
        return table.read_quantities([columns["frequency"]])["frequency"]
    values, scales = _read_unnamed(path, variable, table, ["frequency"])
    return values * scales


def read_medium(path: Path, variable: str | None) -> tuple[Any, Any, Any]:
    """The frequencies in hertz, the relative permittivity and the conductivity in S/m."""
    table, columns = _find_columns(path, variable, ("frequency", "permittivity", *_LOSSES))
    expected = "frequency, permittivity, and conductivity, loss factor or loss tangent"
    if len(columns) < 2:
        order = ["frequency", "permittivity", "conductivity"]
        values, scales = _read_unnamed(path, variable, table, order)
        if values.ndim != 2 or values.shape[1] != 3:
            raise ValueError(f"{path} needs 3 columns, or named columns: {expected}")
        return tuple((values * scales).T)
    losses = sorted((columns[q] for q in _LOSSES if q in columns), key=lambda c: c.is_qualified)
    if not losses or not {"frequency", "permittivity"} <= columns.keys():
        raise ValueError(f"{path} needs columns named {expected}; it has {', '.join(columns)}")
    used = [columns["frequency"], columns["permittivity"], losses[0]]
    hertz, permittivity, loss = table.read_quantities(used).values()
    if losses[0].quantity == "loss tangent":
        loss = loss * permittivity
    if losses[0].quantity != "conductivity":
        loss = loss_to_conductivity(abs(loss), hertz)
    return hertz, permittivity, loss


def read_vectors(
    path: Path, variable: str | None, is_orientation: bool = False, is_shared: bool = False
) -> tuple[NDArray[Any], list[int] | None]:
    """A row for each antenna in antenna order, and any ports that the file states.

    The rows are points in metres, (n, 2) or with z (n, 3), or with `is_orientation` axes (n, 3).
    Axes may be in plain columns x, y and z, unless the file `is_shared` by points and axes.
    """
    orientation = _ORIENTATION if is_orientation or is_shared else ()
    quantities = (*_COORDINATES, *orientation, "port", "antenna", "label")
    table, columns = _find_columns(path, variable, quantities)
    coordinates = [columns[name] for name in (*"xyz", *_ORIENTATION) if name in columns]
    if is_orientation and columns.keys() >= set(_ORIENTATION):
        columns |= dict(zip("xyz", map(columns.get, _ORIENTATION), strict=True))
        is_shared = False
    is_missing_axes = is_orientation and is_shared
    axes_error = ValueError(f"{path} needs the columns x, y, z, {', '.join(_ORIENTATION)}")
    if len(columns.keys() & _COORDINATES) < 2 and not columns.keys() & {"x", "y", "azimuth"}:
        points, scales = _read_unnamed(path, variable, table, ["x", "y"])
        if points.shape[1:] == (6,):
            points = points[:, 3:] if is_orientation else points[:, :3]
        elif is_missing_axes:
            raise axes_error
        elif points.ndim != 2 or points.shape[1] not in (2, 3):
            raise ValueError(f"{path} must have shape (n, 2) or (n, 3), not {points.shape}")
        may_be_indexed = points.shape[1] == 3 and np.ptp(points[:, 0]) == len(points) - 1 > 0
        if may_be_indexed and not is_orientation:
            raise ValueError(f"{path}: its first column may be x or an index; name the columns")
        return points * scales[0], None
    if is_missing_axes:
        raise axes_error
    plane = next((p for p in (["x", "y"], ["radius", "azimuth"]) if set(p) <= columns.keys()), None)
    if plane is None:
        raise ValueError(f"{path} needs columns x and y, or r and phi; it has {', '.join(columns)}")
    used = [columns[name] for name in plane + [z for z in ("z", "height") if z in columns][:1]]
    first, second, *height = table.read_quantities(used).values()
    if "radius" in plane:
        first, second = first * np.cos(second), first * np.sin(second)
    # The rows are sorted by the first numbered key; with no key, by an unused first column.
    keys = [columns[name] for name in ("antenna", "port", "label") if name in columns]
    keys.sort(key=lambda key: (key.quantity == "label", key.is_qualified))
    keys += [Column(0, "", "label")] if all(column.index for column in used + coordinates) else []
    numbered: dict[str, Any] = {}
    for key in keys:
        if numbers := parse_label_numbers(table.get_labels(key.index)):
            numbered.setdefault(key.quantity, np.array(numbers))
            if key.quantity != "label":
                table.check_distinct(np.array(numbers), key.quantity)
    order = np.argsort(next(iter(numbered.values()), np.arange(len(first))), kind="stable")
    ports = numbered.get("port", np.zeros(len(first), int))[order]
    points = np.column_stack([first, second, *height])[order]
    return points, (ports + (0 in ports)).tolist() if "port" in numbered else None
