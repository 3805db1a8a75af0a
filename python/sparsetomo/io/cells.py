"""The syntax of a table's cells: delimiters, numbers and numbered labels."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

# In order of preference; None is any run of white space.
_DELIMITERS = (";", "\t", ",", None)
_UNSIGNED = r"(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][+-]?\d+)?|nan|inf)"
_NUMBER = re.compile(rf"[+-]?{_UNSIGNED}(?:j|[+-]{_UNSIGNED}j)?", re.ASCII)
_NUMBERED_LABEL = re.compile(r"([^\d.,]*)(\d{1,9})(\D*)", re.ASCII)
_SYMBOLS = str.maketrans("\N{MINUS SIGN}", "-", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
_MISSING_VALUES = {"", "na", "n/a", "#n/a"}
# One separator may be a decimal mark, but two, as in 800,000,000, can only group digits.
GROUPED_DIGITS = re.compile(r"\s*\d{1,3}([,.'\s])\d{3}(?:\1\d{3})+\s*")


def parse_number(cell: str) -> complex | None:
    """The value of a cell such as 1,5 or 1e-3+2i or (1-2j): NaN if empty, None if it is text."""
    cell = cell.strip().lower().translate(_SYMBOLS)
    if cell in _MISSING_VALUES:
        return complex(np.nan)
    if GROUPED_DIGITS.fullmatch(cell):
        return complex(re.sub(r"\D", "", cell))
    if cell.startswith("(") and cell.endswith(("j)", "i)")):  # In accounting, (1.5) is -1.5.
        cell = cell[1:-1]
    if cell.endswith(("i", "j")):
        cell = re.sub(r" ?([+-]) ?", r"\1", cell[:-1].rstrip(" *")).replace("+-", "-") + "j"
    cell = cell.replace(",", ".")
    return complex(cell.replace("d", "e")) if _NUMBER.fullmatch(cell) else None


def is_text(cell: str) -> bool:
    return parse_number(cell) is None


def count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) and not is_text(cell) for cell in cells)


def split_line(line: str, delimiter: str | None) -> list[str]:
    """The cells of a line. White space does not split a complex number such as 1 +2 i."""
    if delimiter is None:
        return re.sub(r" ([+-]) ?(\S+) ([ij])\b| ([+-]) ", r"\1\2\3\4", line).split()
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def choose_delimiter(lines: list[str]) -> str | None:
    """The delimiter that gives the most valid and the fewest invalid numbers in a sample."""
    sample = [line[:2000] for line in lines[:: len(lines) // 16 + 1] + lines[-4:]]

    def score_line(line: str, delimiter: str | None) -> int:
        cells = split_line(line, delimiter)
        numeric = [cell for cell in cells[:12] if re.match(r'\s*[-+.("]*\d', cell)]
        if delimiter is not None and len(cells) < 2:
            return -1
        return sum(-1 if is_text(cell) else 1 for cell in numeric)

    return max(_DELIMITERS, key=lambda mark: sum(score_line(line, mark) for line in sample))


def parse_label_numbers(labels: list[str]) -> list[int] | None:
    """The numbers of labels that differ in nothing else, as "Tx 2" and "tx1" do."""
    matches = [match for label in labels if (match := _NUMBERED_LABEL.fullmatch(label))]
    stems = {(match[1].strip().lower(), match[3].lower()) for match in matches}
    is_numbered = len(stems) == 1 and len(matches) == len(labels)
    return [int(match[2]) for match in matches] if is_numbered else None


def argsort_labels(labels: list[str]) -> np.ndarray:
    """The indices that sort numbered labels. Repeated labels belong to successive blocks."""
    numbers = parse_label_numbers(labels) or list(range(len(labels)))
    counters: defaultdict[int, Iterator[int]] = defaultdict(count)
    return np.lexsort((numbers, [next(counters[number]) for number in numbers]))
