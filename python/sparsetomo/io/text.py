"""Text files: decoding, size limits, and errors that name a line."""

import re
from collections.abc import Sequence
from pathlib import Path

from sparsetomo import _core
from sparsetomo._files import check_input

MAX_LINES = 4_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def make_line_error(path: Path, line_number: int, cause: str) -> ValueError:
    """The error for a line, counted from 1."""
    return ValueError(f"{path}, line {line_number}: {cause}")


def quote_excerpt(text: str) -> str:
    """A short quotation that is safe to print."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def read_text(path: Path, max_mebibytes: int = 256) -> str:
    """The decoded file, with every line ending converted to a line feed."""
    from charset_normalizer import from_path

    size = check_input(path).stat().st_size
    if size > max_mebibytes << 20:
        raise ValueError(f"{path} exceeds the limit for text of its kind, {max_mebibytes} MiB")
    # Parsing takes about ten times the size of the text in memory.
    _core.require_memory(10 * size, f"reading {str(path)!r}")
    # The library's threshold and ranking are for prose, and misjudge tables with Greek symbols.
    matches = from_path(path, cp_isolation=_ENCODINGS, threshold=100)
    text = str(max(matches, key=lambda match: match.encoding.startswith("utf")))
    if "\0" in text:
        raise ValueError(f"{path} is binary, or UTF-16 text without a byte-order mark")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"{path} has more than the limit of {MAX_LINES:,} lines")
    return text


def check_last_number(path: Path, line_number: int, numbers: Sequence[str]) -> None:
    """Refuse a file with no final line break that ends inside the last of `numbers`.

    That number is a prefix of the format that all the others share, and is not one of them.
    """
    *previous, last = numbers
    formats, suffix = {_get_format(number) for number in previous}, _get_format(last)
    is_prefix = len(formats) == 1 and suffix not in formats and formats.pop().startswith(suffix)
    lacks_unit = all(number[-1:] in "ij" for number in previous) and last[-1:].isdigit()
    if len(previous) >= 8 and (is_prefix or lacks_unit) and last not in previous:
        cause = f"the file seems truncated inside {quote_excerpt(last)}; if not, add a line break"
        raise make_line_error(path, line_number, cause)


def _get_format(number: str) -> str:
    """What follows the integer part, with uniform digits and signs: 12.50e+03 gives .99e-99."""
    return re.sub(r"\d", "9", number.lstrip("+-0123456789")).replace("+", "-")
