"""The readings that a scan file names, whatever format they are in."""

from pathlib import Path
from typing import Any

import numpy as np

from sparsetomo.io import networks, touchstone
from sparsetomo.io.arrays import parse_matrix, read_labelled_array
from sparsetomo.io.readings import Layout, Readings
from sparsetomo.io.rows import read_rows
from sparsetomo.io.scan_schema import Source
from sparsetomo.io.tables import TABLE_SUFFIXES, read_table

_AXES = ("frequency", "receiver", "transmitter")


def read_sources(sources: list[Source], layout: Layout) -> Readings:
    """The readings of one file, or of a list of arrays with one for each frequency."""
    if len(sources) == 1:
        return _read_source(sources[0], layout)
    if (stored := layout.stored_frequencies) is None or len(stored) != len(sources):
        raise ValueError(f"a list of {len(sources)} files needs as many frequencies, one for each")
    selected = layout.select_frequencies(stored, "the list of files")
    parts = [_read_source(sources[i], layout.restrict_to(stored[i])) for i in selected]
    conventions = {part.time_convention for part in parts}
    convention = conventions.pop() if len(conventions) == 1 else None
    values = np.concatenate([part.values for part in parts])
    return Readings(values, stored[selected], convention, any(p.is_listed_by_pair for p in parts))


def _read_source(source: Source, layout: Layout) -> Readings:
    path = source.file
    if networks.PAIR_FIELD.search(str(path)):
        _check_keys(source, "first")
        return networks.read_pair_files(path, layout, source.first)
    if touchstone.SUFFIX.fullmatch(path.suffix):
        _check_keys(source)
        return networks.read_multiport(path, None, layout)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        _check_keys(source, "variable", "axes", "imaginary")
        return _convert_array(source, *read_labelled_array(path, source.variable), layout)
    table = read_table(path, source.variable)
    sheet_keys = ["variable"] if source.variable == table.sheet else []
    if readings := read_rows(table, source, layout):
        _check_keys(source, "variable", "columns", "first")
    elif networks.find_pair_columns(table):
        _check_keys(source, *sheet_keys)
        readings = networks.read_multiport(path, table, layout)
    else:
        _check_keys(source, "axes", "imaginary", *sheet_keys)
        return _convert_array(source, *parse_matrix(table), layout)
    _check_complex(readings.values, source)
    return readings


def _check_keys(source: Source, *allowed_keys: str) -> None:
    if extra := source.model_fields_set - {"file", *allowed_keys}:
        raise ValueError(f"{source.file} is of a kind that takes no key {min(extra)!r}")


def _check_complex(values: Any, source: Source) -> None:
    if np.nan_to_num(values).any() and not np.nan_to_num(values.imag).any():
        raise ValueError(f"{source.file} holds only real numbers, and imaging needs the phase too")


def _convert_array(source: Source, values: Any, labels: list[str], layout: Layout) -> Readings:
    """`labels` is the order of the antenna axes that a table's labels state, or empty."""
    if (stored := layout.stored_frequencies) is None:
        raise ValueError(f"{source.file} does not state its frequencies: give them, in hertz")
    sizes = dict(zip(_AXES, (len(stored), *layout.requested.shape), strict=True))

    def arrange_axes(values: Any, labels: list[str], path: Path) -> Any:
        axes = list(source.axes or labels or _AXES)
        axes = axes if "frequency" in axes else ["frequency", *axes]
        if sorted(axes) != sorted(_AXES):
            raise ValueError(f"the axes of {path} must name receiver and transmitter once each")
        if labels not in ([], [axis for axis in axes if axis != "frequency"]):
            raise ValueError(f"{path} is labelled {labels}, which contradicts `axes`")
        values = _reshape_array(values, {axis: sizes[axis] for axis in axes}, path)
        return values.transpose([axes.index(axis) for axis in _AXES])

    values = arrange_axes(values, labels, source.file)
    if other := source.imaginary:
        imaginary, other_labels = read_labelled_array(other.file, other.variable)
        if np.iscomplexobj(values) or np.iscomplexobj(imaginary):
            raise ValueError(f"{source.file} and `imaginary` must be real arrays")
        values = values + 1j * arrange_axes(imaginary, other_labels or labels, other.file)
    _check_complex(values, source)
    selected = layout.select_frequencies(stored, source.file)
    return Readings(values[selected].astype(complex), stored[selected])


def _reshape_array(values: Any, sizes: dict[str, int], path: Path) -> Any:
    """The array with three axes of the given sizes."""
    first, second, third = shape = tuple(sizes.values())
    is_table = path.suffix.lower() in TABLE_SUFFIXES
    found, expected = ([n for n in dims if n != 1] for dims in (values.shape, shape))
    # MATLAB drops or adds axes of length 1, and a table holds the first axis as blocks of rows.
    if found == expected or (is_table and values.shape == (first * second, third)):
        return values.reshape(shape)
    if is_table and list(sizes)[-1] == "frequency" and values.shape == (first, second * third):
        return values.reshape(shape, order="F")  # MATLAB's writematrix puts pages side by side.
    hint = "check the numbers of antennas and frequencies"
    if sorted(found) == sorted(expected):
        hint = 'give its order, as in axes = ["transmitter", "receiver", "frequency"]'
    elif is_table:
        hint += ", or name its `columns` if it has a row for each reading"
    raise ValueError(f"{path} has shape {values.shape}, but the scan file needs {sizes}; {hint}")
