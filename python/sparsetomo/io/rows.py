"""Tables with one row for each reading."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo.io.columns import VALUE_QUANTITIES, Column, normalize_name
from sparsetomo.io.readings import FREQUENCY_TOLERANCE, Layout, Readings, describe_first_reading
from sparsetomo.io.tables import Table, classify_header

KEY_QUANTITIES = ("transmitter", "receiver", "frequency")


def read_rows(table: Table, source: Any, layout: Layout) -> Readings | None:
    """The readings, or None if no header names a transmitter and a receiver column."""
    table = replace(table, column_names=source.columns)
    columns = table.find_columns(KEY_QUANTITIES + VALUE_QUANTITIES)
    keys = table.select_columns([c for c in columns if c.quantity in KEY_QUANTITIES])
    if not {"transmitter", "receiver"} <= keys.keys():
        if source.columns:
            raise ValueError(f"{table.path}: `columns` must include a transmitter and a receiver")
        return None
    columns = [column for column in columns if column.quantity in VALUE_QUANTITIES]
    if source.variable and source.variable != table.sheet:
        words = set(normalize_name(source.variable).split())
        columns = [c for c in columns if words <= set(normalize_name(c.name).split())]
        for names in () if columns else table.headers:
            columns += classify_header(["value" * (n == source.variable) for n in names], ["value"])
    key_values = table.read_quantities(list(keys.values()))
    for quantity, numbers in key_values.items():
        is_fraction = (numbers != numbers.round()) & (quantity != "frequency")
        table.check_rows((numbers < 0) | is_fraction, f"invalid {quantity}")
    pairs = np.c_[key_values["receiver"], key_values["transmitter"]]
    receiver, transmitter = layout.convert_antenna_numbers(pairs, source.first, table.path).T

    hertz: Any = key_values.get("frequency", layout.stored_frequencies)
    if "frequency" not in keys and np.shape(hertz) != (1,):
        raise ValueError(f"{table.path} has no frequency column, so give its one frequency")
    stored = np.unique(hertz)
    stored = stored[np.diff(stored, prepend=-np.inf) > FREQUENCY_TOLERANCE * stored]
    index = (np.searchsorted(stored, hertz, "right") - 1, receiver, transmitter)
    values = layout.allocate_values(len(stored))
    table.check_distinct(np.ravel_multi_index(index, values.shape))
    is_listed = np.zeros(values.shape, bool)
    values[index], is_listed[index] = read_values(table, table.select_columns(columns)), True
    selected = layout.select_frequencies(stored, table.path)
    _check_complete(table, is_listed[selected], layout.requested, stored[selected])
    return Readings(values[selected], stored[selected], is_listed_by_pair=True)


def read_values(table: Table, columns: dict[str, Column]) -> NDArray[np.complex128]:
    """Complex values from rectangular, polar or complex columns."""
    for form in ("real", "imaginary"), ("magnitude", "phase"), ("decibels", "phase"), ("value",):
        if set(form) <= columns.keys():
            first, *others = table.read_quantities([columns[name] for name in form]).values()
            if form[0] == "magnitude":
                cause = f"{columns[form[0]].name!r} is negative; for decibels, name it 'mag (dB)'"
                table.check_rows(first < 0, cause)
            with np.errstate(all="ignore"):
                if "phase" in form:
                    return first * np.exp(1j * others[0])
                return first + 1j * sum(others)
    raise ValueError(
        f"{table.path} has no columns for a complex reading: name them real and imaginary; "
        "magnitude (or dB) and phase (deg); or value, for a+bi"
    )


def _check_complete(table: Table, is_listed: Any, requested: Any, frequencies: Any) -> None:
    """Pairs may be absent, but not at some frequencies only, nor only at the end of the file."""
    is_ever_listed = is_listed.any(axis=0)
    missing = requested & is_ever_listed & ~is_listed
    for sequence in is_ever_listed[requested], is_ever_listed.T[requested.T]:
        if not missing.any() and sequence[: sequence.sum()].all():
            missing = requested & ~is_listed
    if reading := describe_first_reading(missing, frequencies):
        remedy = "if that pair was not measured, `skip` it in the scan file"
        raise table.make_error(-1, f"the file ends with no row for {reading}; {remedy}")
