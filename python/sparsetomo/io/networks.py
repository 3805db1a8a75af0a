"""Readings as network parameters: Touchstone files, and tables with columns for each pair."""

import glob
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo.io.columns import VALUE_QUANTITIES, Column
from sparsetomo.io.readings import Layout, Readings, are_same_frequencies
from sparsetomo.io.rows import read_values
from sparsetomo.io.tables import TABLE_SUFFIXES, Table, read_table
from sparsetomo.io.touchstone import read_touchstone

PAIR_FIELD = re.compile(r"\{(transmitter|receiver)(?::0?\d?d?)?\}")
_S_PARAMETER = re.compile(
    r"(?i)(?<![a-z])s(?:t?[(\[][a-z]*(\d{1,4}), ?[a-z]*(\d{1,4})[)\]]|(\d{1,4})[,_](\d{1,4})"
    r"|_?(\d)(\d)|(\d\d)(\d\d))(?!\d)"
)
_ANTENNA = r"(?i)(?<![a-z]){}x?[ _]?(\d{{1,4}})(?!\d)"


def find_pair_columns(table: Table) -> dict[tuple[int, int], list[Column]]:
    """The columns of each (receiver, transmitter) named as in S21, S(2,1) or Tx1 Rx2."""
    columns = table.find_columns(["frequency", *VALUE_QUANTITIES])
    pairs = defaultdict(list)
    for column in columns:
        antennas = [re.search(_ANTENNA.format(role), column.name) for role in "rt"]
        numbers = [match[1] for match in antennas if match]
        if match := _S_PARAMETER.search(column.name):
            numbers = [number for number in match.groups() if number]
        if len(numbers) == 2:
            pairs[int(numbers[0]), int(numbers[1])].append(column)
    frequency = [column for column in columns if column.quantity == "frequency"]
    return {pair: frequency + found for pair, found in pairs.items() if frequency}


def _read_pair_columns(table: Table) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
    values: dict[tuple[int, int], Any] = {}
    frequencies = None
    for section in table.split_sections(lambda section: bool(find_pair_columns(section))):
        hertz = None
        for pair, columns in find_pair_columns(section).items():
            selected = section.select_columns(columns)
            if hertz is None:
                hertz = section.read_quantities([selected["frequency"]])["frequency"]
            frequencies = hertz if frequencies is None else frequencies
            if pair in values or not are_same_frequencies(hertz, frequencies):
                raise section.make_error(0, f"pair {pair} is repeated, or has other frequencies")
            values[pair] = read_values(section, selected)
    if frequencies is None:
        raise ValueError(f"{table.path} needs a frequency column, and columns such as 'S21 (dB)'")
    indices = np.array(list(values))
    indices -= min(indices.min(), 1)
    port_count = int(indices.max()) + 1
    _core.require_memory(64 * len(frequencies) * port_count**2, "the readings")
    matrices = np.zeros((len(frequencies), port_count, port_count), complex)
    matrices[:, *indices.T] = np.column_stack(list(values.values()))
    return frequencies, matrices


def _read_network(path: Path, table: Table | None, layout: Layout) -> Readings:
    """S[port, port] of a table or else a Touchstone file, with 0 for unmeasured parameters."""
    hertz, matrices = _read_pair_columns(table) if table else read_touchstone(path)
    # Analysers write exactly 1, or -200 dB, for a parameter that they did not measure.
    matrices[(matrices == 1) | (abs(matrices) < 1.001e-10)] = 0
    distinct, first, inverse = np.unique(hertz, return_index=True, return_inverse=True)
    selected = layout.select_frequencies(distinct, path)
    for index in np.flatnonzero(np.isin(inverse, selected) & (first[inverse] != range(len(hertz)))):
        if not np.array_equal(matrices[index], matrices[first[inverse[index]]]):
            raise ValueError(
                f"{path} repeats the frequency {hertz[index]:.9g} Hz with other values: "
                "list `frequencies` without it"
            )
    return Readings(matrices[first[selected]], distinct[selected], None if table else "exp(+jwt)")


def read_multiport(path: Path, table: Table | None, layout: Layout) -> Readings:
    """S[receiver's port, transmitter's port] of one file."""
    network = _read_network(path, table, layout)
    port_count, shape = network.values.shape[1], layout.requested.shape
    receivers, transmitters = layout.ports
    numbers_antennas = table and not _S_PARAMETER.search(str(table.heading))
    if port_count == max(shape) and (layout.is_shared or numbers_antennas):
        receivers = receivers or list(range(1, shape[0] + 1))
        transmitters = transmitters or list(range(1, shape[1] + 1))
    if receivers is None or transmitters is None:
        cause = (
            f"there are {shape[0]} antennas" if layout.is_shared else "the antennas are separate"
        )
        raise ValueError(f"{path} has {port_count} ports and {cause}: list each one's in `ports`")
    if (highest := max(receivers + transmitters)) > port_count:
        raise ValueError(f"{path} has {port_count} ports, so it has no port {highest}")
    values = network.values[:, *np.ix_(np.subtract(receivers, 1), np.subtract(transmitters, 1))]
    return Readings(values, network.frequencies, network.time_convention)


def find_pair_files(pattern: Path) -> dict[tuple[int, int], Path]:
    """The files that match a name such as "tx{transmitter}_rx{receiver}.s2p", by those numbers."""
    pieces = PAIR_FIELD.split(str(pattern))
    literals, roles = pieces[::2], pieces[1::2]
    if sorted(roles) != ["receiver", "transmitter"] or not literals[1]:
        raise ValueError(f"{pattern} needs one {{transmitter}} and one {{receiver}}, not adjacent")
    numbered = re.compile(r"(\d{1,9})".join(map(re.escape, literals)))
    files: dict[tuple[int, int], Path] = {}
    # Path.glob takes no absolute pattern.
    for name in sorted(glob.iglob("*".join(map(glob.escape, literals)))):  # noqa: PTH207
        if match := numbered.fullmatch(name):
            numbers = dict(zip(roles, map(int, match.groups()), strict=True))
            pair = numbers["receiver"], numbers["transmitter"]
            if files.setdefault(pair, Path(name)) != Path(name):
                raise ValueError(f"{files[pair]} and {name} name the same pair")
    if not files:
        raise FileNotFoundError(f"no file matches {pattern}")
    return files


def read_pair_files(pattern: Path, layout: Layout, first: int | None) -> Readings:
    """S21 of each pair's file, whose port 1 transmits. S12 gives a reverse pair with no file."""
    files = find_pair_files(pattern)
    indices = layout.convert_antenna_numbers(np.array(list(files)), first, pattern)
    for index, (pair, path) in enumerate(zip(indices, files.values(), strict=True)):
        table = read_table(path) if path.suffix.lower() in TABLE_SUFFIXES else None
        network = _read_network(path, table, layout)
        if (port_count := network.values.shape[1]) != 2:
            raise ValueError(f"{path} has {port_count} ports, and a pair's file needs 2")
        if index == 0:
            hertz, values = network.frequencies, layout.allocate_values(len(network.frequencies))
        if not are_same_frequencies(network.frequencies, hertz):
            raise ValueError(f"{path} and {next(iter(files.values()))} hold different frequencies")
        if network.values[:, 1, 0].any():
            values[:, *pair] = network.values[:, 1, 0]
        if layout.is_shared and not values[:, *pair[::-1]].any():
            values[:, *pair[::-1]] = network.values[:, 0, 1]
    return Readings(values, hertz, network.time_convention, is_listed_by_pair=True)
