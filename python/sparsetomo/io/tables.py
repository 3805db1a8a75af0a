"""Tables of numbers in text files and workbooks, and the columns that their headers name."""

import contextlib
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np

from sparsetomo._files import check_expansion, check_input, translate_parse_errors
from sparsetomo.io import cells as syntax
from sparsetomo.io.columns import VALUE_QUANTITIES, Column, classify_column, get_unit_scale
from sparsetomo.io.text import check_last_number, make_line_error, quote_excerpt, read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".prn", ".lvm", ".xlsx")
_MAX_HEADING_LINES = 1000
_MAX_LINE_LENGTH = 1_000_000
# A spreadsheet's #DIV/0! starts an invalid row, not a comment. BEGIN and END enclose PNA data.
_ERROR_VALUE = r"#(?:N/A|[A-Z/0]+[!?])"
_COMMENT = re.compile(rf'[ \t"]*(?:[%!]|(?!{_ERROR_VALUE})#|(?i:begin\b|end\W*$)|[-=`]{{3}})')
_SUMMARY = re.compile(r"(?:grand )?(?:total|sum|mean|average)s?:?", re.IGNORECASE)
# Where a header may be split if its delimiter is not the data's: never inside brackets.
_HEADER_DELIMITERS = (r"(?:\s{2,}|\t)", r"(?<!/)\s+(?![\s(\[/])", ",", ";")
_OUTSIDE_BRACKETS = r"(?![^(\[]{0,80}[)\]])"


@dataclass(frozen=True)
class Table:
    """The unconverted data rows of a file. `heading` has the lines above them, nearest first."""

    path: Path
    rows: list[str]
    line_numbers: list[int]
    delimiter: str | None
    heading: list[str]
    lines: list[str]
    sheet: str | None = None
    column_names: list[str] | None = None

    def split_row(self, line: str) -> list[str]:
        """A line's cells, without trailing empty ones."""
        cells = [cell.strip() for cell in syntax.split_line(line, self.delimiter)]
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return cells

    def get_labels(self, column: int) -> list[str]:
        """The text of one column."""
        return ["".join(self.split_row(row)[column : column + 1]) for row in self.rows]

    def count_columns(self) -> int:
        return max(len(self.split_row(row)) for row in self.rows[:9])

    @cached_property
    def headers(self) -> list[list[str]]:
        """Each heading line with a name for every column, joined to the units rows below it."""
        if self.column_names:
            return [self.column_names]
        widths = {len(self.split_row(row)) for row in self.rows[:9]}
        headers: list[list[str]] = [[]]
        for line in self.heading:
            own = [cell.strip() for cell in syntax.split_line(line, self.delimiter or "\0")]
            others = [re.split(mark + _OUTSIDE_BRACKETS, line) for mark in _HEADER_DELIMITERS]
            matching = [cells for cells in (own, *others) if len(cells) in widths]
            if syntax.is_text(self.split_row(self.rows[0])[0]):  # R writes no corner cell.
                matching += [["", *cells] for cells in (own, *others) if len(cells) + 1 in widths]
            if matching or len(own) > min(widths):
                pairs = zip_longest([*matching, own][0], headers[-1], fillvalue="")
                unquoted = (re.sub('^"(.*)"$', r"\1", name) + f" {unit}" for name, unit in pairs)
                headers.append([name.strip() for name in unquoted])
        return headers[1:]

    def split_sections(self, has_header: Callable[[Table], bool]) -> Iterator[Table]:
        """Split the rows where comment lines between them are a new header."""
        section, start = self, 0
        for row in (np.flatnonzero(np.diff(self.line_numbers) > 1) + 1).tolist():
            between = self.lines[self.line_numbers[row - 1] : self.line_numbers[row] - 1]
            following = replace(self.slice_rows(row, row + 9), heading=_clean_heading(between))
            if has_header(following):
                yield replace(self.slice_rows(start, row), heading=section.heading)
                section, start = following, row
        yield replace(self.slice_rows(start, None), heading=section.heading)

    def slice_rows(self, start: int, stop: int | None) -> Table:
        return replace(self, rows=self.rows[start:stop], line_numbers=self.line_numbers[start:stop])

    def find_columns(self, quantities: Collection[str]) -> list[Column]:
        """The recognized columns of the header that names the most of `quantities`."""
        candidates = [classify_header(names, quantities) for names in self.headers]
        return max(candidates, key=lambda found: len({c.quantity for c in found}), default=[])

    def select_columns(self, columns: list[Column]) -> dict[str, Column]:
        """One column for each quantity. An unqualified name takes precedence."""
        selected: dict[str, Column] = {}
        for column in sorted(columns, key=lambda column: column.is_qualified):
            first = selected.setdefault(column.quantity, column)
            if first is not column and first.is_qualified == column.is_qualified:
                raise ValueError(
                    f"{self.path}: both {first.name!r} and {column.name!r} could be the "
                    f"{column.quantity}; rename one, or for readings set `variable` or `columns`"
                )
        return selected

    def read_quantities(self, columns: list[Column]) -> dict[str, np.ndarray]:
        """Each column in SI units, by quantity. Decibels are converted to a linear magnitude."""
        # A column with no unit takes that of the other columns, or of a title or comment.
        names, quantities = {column.name for column in columns}, {}
        context = [*names, *(text for text in self.heading if names - {*self.split_row(text)})]
        for index in (i for i, n in enumerate(self.headers[0]) if n.lower() in ("unit", "units")):
            context += set(self.get_labels(index))
        numbers = self.parse_numbers([c.index for c in columns], max(map(len, self.headers)))
        for column, values in zip(columns, numbers.T, strict=True):
            if column.quantity != "value":
                self.check_rows(values.imag != 0, f"column {column.name!r} must be real")
                values = values.real
            if column.quantity not in VALUE_QUANTITIES:
                self.check_rows(~np.isfinite(values), f"{column.name!r} is missing or not finite")
            with np.errstate(all="ignore"):
                values = 10 ** (values / 20) if column.quantity == "decibels" else values
                quantities[column.quantity] = values * get_unit_scale(self.path, column, context)
        return quantities

    def make_error(self, row: int, cause: str) -> ValueError:
        """The error for a data row, counted from 0."""
        return make_line_error(self.path, self.line_numbers[row], cause)

    def check_rows(self, is_invalid: np.ndarray, cause: str) -> None:
        """Refuse the first row in which `is_invalid` has a true entry."""
        if is_invalid.any():
            raise self.make_error(int(is_invalid.nonzero()[0][0]), cause)

    def check_distinct(self, keys: np.ndarray, subject: str = "reading") -> None:
        """Refuse two rows with the same key."""
        order = np.argsort(keys, kind="stable")
        for index in np.flatnonzero(np.diff(keys[order]) == 0)[:1]:
            cause = f"repeats the {subject} of line {self.line_numbers[order[index]]}"
            raise self.make_error(order[index + 1], cause)

    def parse_numbers(self, columns: Sequence[int] | None = None, width: int = 0) -> np.ndarray:
        """(row, column), real if possible. By default every column but trailing text columns."""
        width = width or self.count_columns()
        if columns is None:
            cells = list(zip_longest(*map(self.split_row, self.rows[:9]), fillvalue=""))
            while len(cells) > 1 and not syntax.count_numbers(cells[-1]) and any(cells[-1]):
                cells.pop()
            columns = range(len(cells))
        check_expansion(self.path, 16 * len(self.rows) * len(columns))
        # With white space as the delimiter, a missing cell would shift those after it.
        min_width = max(columns) + 1 if self.delimiter else width
        real = self._real_numbers
        if real is not None and min_width <= real.shape[1] <= width:
            return real[:, list(columns)]
        values = self._parse_cells(columns, min_width, width)
        return values if values.imag.any() else values.real.copy()

    @cached_property
    def _real_numbers(self) -> np.ndarray | None:
        """A table of plain real numbers, which NumPy reads twenty times faster."""
        rows = [row.rstrip(self.delimiter) for row in self.rows]
        if self.delimiter != "," and not any("." in row for row in rows):
            rows = [row.replace(",", ".") for row in rows]
        with contextlib.suppress(ValueError):
            values = np.loadtxt(rows, delimiter=self.delimiter, comments=None, ndmin=2)
            return values.reshape(len(rows), -1)
        return None

    def _parse_cells(self, columns: Sequence[int], min_width: int, width: int) -> np.ndarray:
        values = np.empty((len(self.rows), len(columns)), complex)
        decimal_marks: set[str] = set()
        for index, row in enumerate(self.rows):
            cells = syntax.split_line(row, self.delimiter)
            if len(cells) < min_width or "".join(cells[width:]).strip():
                is_last = len(cells) < min_width and index == len(self.rows) - 1
                cause = f"{len(cells)} values where {width} are expected"
                raise self.make_error(index, cause + ": is the file truncated?" * is_last)
            cells = [cells[column].strip() for column in columns]
            numbers = [syntax.parse_number(cell) for cell in cells]
            if None in numbers:
                cause = f"{quote_excerpt(cells[numbers.index(None)])} is not a number"
                raise self.make_error(index, cause)
            values[index] = numbers
            joined = "".join(cell for cell in cells if not syntax.GROUPED_DIGITS.fullmatch(cell))
            decimal_marks.update(mark for mark in ".," if mark in joined)
            if len(decimal_marks) == 2:
                cause = "the numbers mix points and commas, so the decimal mark is ambiguous"
                raise self.make_error(index, f"{cause}: save them with no thousands separator")
        return values


def classify_header(names: list[str], quantities: Collection[str]) -> list[Column]:
    """The columns whose names state one of `quantities`."""
    columns = (classify_column(index, name, quantities) for index, name in enumerate(names))
    return [column for column in columns if column]


def read_table(path: Path, sheet: str | None = None) -> Table:
    """Find the delimiter and the data rows, skipping blank rows and comments."""
    is_workbook = path.suffix.lower() == ".xlsx"
    sheet, text = _read_worksheet(path, sheet) if is_workbook else (None, read_text(path))
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > _MAX_LINE_LENGTH:
        cause = f"it is longer than the limit of {_MAX_LINE_LENGTH:,} characters"
        raise make_line_error(path, lines.index(longest) + 1, cause)
    filled = [index for index, line in enumerate(lines) if line.strip().strip(' \t,;"\xa0\x1a')]
    head = filled[:_MAX_HEADING_LINES]
    # A LabVIEW measurement file has numeric rows in its header.
    header_end = max((i for i in head if lines[i].startswith("***End_of_Header")), default=-1)
    rows = [i for i in filled if i > header_end and not _COMMENT.match(lines[i])]
    delimiter = "\t" if is_workbook else syntax.choose_delimiter([lines[i] for i in rows])
    last_rows = (syntax.split_line(lines[i], delimiter) for i in rows[-5:])
    typical = max(last_rows, key=syntax.count_numbers, default=[])
    head_rows = (
        (i, syntax.split_line(lines[i], delimiter)[:64]) for i in rows[:_MAX_HEADING_LINES]
    )
    start = _find_first_row(head_rows, typical[:64])
    if start is None:
        raise ValueError(f"{path} holds no table of numbers")
    heading = [lines[index] for index in head if header_end < index < start]
    repeated = set(heading)  # Concatenated files repeat their header.
    rows = [index for index in rows if index >= start and lines[index] not in repeated]
    while len(rows) > 1 and _is_footer(syntax.split_line(lines[rows[-1]], delimiter), typical):
        rows.pop()
    data_rows, line_numbers = [lines[i] for i in rows], [i + 1 for i in rows]
    table = Table(path, data_rows, line_numbers, delimiter, _clean_heading(heading), lines, sheet)
    if rows[-1] == len(lines) - 1 and not lines[-1][-1].isspace():
        tail = [table.split_row(row[-400:]) or [""] for row in table.rows[-40:]]
        # A matrix's diagonal may be written as a bare 0, which ends the last row and no other.
        if syntax.parse_number(tail[-1][-1]) != 0:
            check_last_number(path, len(lines), [row[-1] for row in tail])
    return table


def _clean_heading(lines: list[str]) -> list[str]:
    return [line.lstrip("#%! ").rstrip(" ") for line in reversed(lines) if line.strip("#-= \t")]


def _is_footer(cells: list[str], typical: list[str]) -> bool:
    """Whether a final line is a summary row, or a note with no number in it."""
    is_note = cells[0][:1].isalpha() and not syntax.count_numbers(cells) and len(typical) > 1
    return is_note or bool(_SUMMARY.fullmatch(cells[0].strip()))


def _find_first_row(rows: Iterator[tuple[int, list[str]]], typical: list[str]) -> int | None:
    """The index of the first data row. An invalid row below the header counts, to be reported."""
    start = None
    for index, cells in rows:
        number_count = syntax.count_numbers(cells)
        labels = {re.sub(r"\d+", "0", "".join(row[:1])) for row in (cells, typical)}
        widths = {sum(bool(cell.strip()) for cell in row) for row in (cells, typical)}
        is_similar = len(widths) == 1 or not syntax.is_text(cells[0])
        if not number_count and re.search(_ERROR_VALUE, "".join(cells)):
            start = index if start is None else start
        elif not number_count:
            start = None
        elif len(labels) == 1 or not any(map(syntax.is_text, cells)):
            return index if start is None else start
        elif start is None and is_similar and 2 * number_count >= syntax.count_numbers(typical):
            start = index
    return start


def _read_worksheet(path: Path, name: str | None) -> tuple[str, str]:
    """The name and tab-separated text of the worksheet `name`, or of the only one with values."""
    import pandas as pd

    with check_input(path).open("rb") as file, translate_parse_errors(path, "an Excel workbook"):
        check_expansion(path, 4 * sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        workbook = pd.ExcelFile(file, engine="openpyxl")
        cell_counts = ((s.max_row or 0) * (s.max_column or 0) for s in workbook.book.worksheets)
        check_expansion(path, 16 * sum(cell_counts))
        sheets = pd.read_excel(workbook, None, header=None, dtype=object)
    names = [key for key, sheet in sheets.items() if not sheet.empty]
    if name not in names and len(names) != 1:
        raise ValueError(f"{path}: set `variable` to one of the worksheets with values, {names}")
    name = str(name if name in names else names[0])
    sheet = sheets[name].replace(r"\s", " ", regex=True)
    sheet = sheet.loc[:, sheet.notna().any().cummax()]  # Remove the empty columns on the left.
    return name, sheet.to_csv(sep="\t", header=False, index=False)
