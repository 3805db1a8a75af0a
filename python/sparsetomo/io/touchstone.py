"""Touchstone 1 and 2 files, parsed by scikit-rf."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sparsetomo.io.text import check_last_number, make_line_error, quote_excerpt, read_text

SUFFIX = re.compile(r"\.(?:s(\d+)p|ts)", re.IGNORECASE)
MAX_PORTS = 4096
_KEYWORD = re.compile(r"\[(.*?)\]\s*(.*)")


def read_touchstone(path: Path) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
    """The frequencies in hertz and S as (frequency, port, port), in the file's order."""
    # Not skrf.Network, which tries to unpickle the file first.
    from skrf.io.touchstone import Touchstone

    text = read_text(path)
    keywords, lines = _split_sections(path, text)
    stated_ports = keywords["number of ports"]
    port_count = int(stated_ports) if re.fullmatch("[0-9]{1,9}", stated_ports) else 0
    is_full = keywords["matrix format"] == "full"
    if not 1 <= port_count <= MAX_PORTS:
        raise ValueError(f"{path}: the number of ports must be given, from 1 to {MAX_PORTS}")
    if not is_full:  # scikit-rf would transpose a two-port triangle, and read its empty half.
        keywords["two-port data order"] = "12_21"
    value_count = 2 * port_count**2 if is_full else port_count * (port_count + 1)
    if value_count == 8:
        _remove_noise_parameters(lines)
    # In version 1, scikit-rf takes any descending frequency for the start of noise parameters.
    header = ["[version] 2.0", keywords["#"], f"[number of ports] {port_count}"]
    header += [f"[{key}] {keywords[key]}" for key in ("matrix format", "two-port data order")]
    stream = io.StringIO("\n".join([*header, *lines.values()]))
    stream.name = "network.ts"
    try:
        if sum(line.count(" ") + 1 for line in lines.values()) % (value_count + 1):
            raise ValueError("the number of values does not match the number of ports")
        with warnings.catch_warnings(action="ignore"):
            frequencies, matrices = Touchstone(stream).get_sparameter_arrays()
        if len(frequencies) < int(keywords.get("number of frequencies", 0)):
            raise ValueError("it has fewer frequencies than it states, so it is truncated")
        if not all(0 <= frequency < np.inf for frequency in frequencies):
            raise ValueError("a frequency is negative or not finite")
    except (ValueError, LookupError, TypeError) as error:
        _check_data_lines(path, lines, value_count)
        raise ValueError(f"{path} is not a valid Touchstone file: {error}") from error
    if re.search(r"\n[^!\n]*\S\Z", text[-10_000:]) and max(lines) == text.count("\n") + 1:
        # The second of each pair, since an angle may be formatted unlike its magnitude.
        values = " ".join(list(lines.values())[-20:]).split()[::-1]
        tail = [
            value
            for i, value in enumerate(values)
            if i % (value_count + 1) in range(0, value_count, 2)
        ]
        check_last_number(path, max(lines), tail[::-1])
    return frequencies, matrices


def _split_sections(path: Path, text: str) -> tuple[dict[str, str], dict[int, str]]:
    """The keywords, and the data lines by line number with single spaces and decimal points."""
    keywords = {"matrix format": "full", "two-port data order": "21_12"}
    keywords["number of ports"] = (SUFFIX.fullmatch(path.suffix) or [None, None])[1] or ""
    lines, keyword = {}, ""
    for number, raw_line in enumerate(text.lower().split("\n"), 1):
        line = raw_line.partition("!")[0].strip(" \t,;\x1a")
        if match := _KEYWORD.fullmatch(line):
            keyword, keywords[match[1]] = match.groups()
            if keyword in ("noise data", "end"):
                break
            if keyword == "mixed-mode order":
                raise make_line_error(path, number, "mixed-mode parameters are not supported")
        elif line.startswith("#"):
            keywords["#"] = keywords.get("#") or _normalize_option_line(path, number, line)
        elif "#" not in keywords and re.fullmatch(r"[-+.\d][-+.\d\se,;]*", line):
            raise make_line_error(
                path, number, "data comes before an option line: '# Hz S RI R 50'"
            )
        elif line and "#" in keywords and keyword not in ("reference", "begin information"):
            is_decimal = "." not in line and re.search(r"[^,\s][\s;]+[^,\s]", line)
            line = line.replace(",", "." if is_decimal else " ")
            lines[number] = " ".join(line.replace(";", " ").split())
    if not lines or keywords["matrix format"] not in ("full", "lower", "upper"):
        raise ValueError(f"{path} holds no Touchstone data in a Full, Lower or Upper matrix format")
    return keywords, lines


def _normalize_option_line(path: Path, line_number: int, line: str) -> str:
    """The standard allows the options in any order, and scikit-rf does not."""
    words = re.findall(r"[a-z]+", re.sub(r"\br\b.*?(?=\b[a-z]|$)", " ", line))
    unit = [word for word in words if word in ("hz", "khz", "mhz", "ghz")] or ["ghz"]
    form = [word for word in words if word in ("ri", "ma", "db")] or ["ma"]
    if len(unit) + len(form) > 2 or set(words) - {*unit, *form, "s"}:
        cause = "is not an option line for S-parameters, such as '# Hz S RI R 50'"
        raise make_line_error(path, line_number, f"{quote_excerpt(line)} {cause}")
    return f"# {unit[0]} s {form[0]} r 50"


def _remove_noise_parameters(lines: dict[int, str]) -> None:
    """In version 1 these are the final lines of five values, which restart the frequencies."""
    last = max((number for number, line in lines.items() if line.count(" ") != 4), default=0)
    noise = [number for number in lines if number > last]
    if last and noise and lines[last].count(" ") == 8:
        starts = [re.match(r"(\d*\.?\d+(e[-+]?\d+)?)?", lines[n]) for n in (noise[0], last)]
        first_noise, last_network = (float(start[0] or "nan") for start in starts if start)
        for number in noise if first_noise <= last_network else ():
            del lines[number]


def _check_data_lines(path: Path, lines: dict[int, str], value_count: int) -> None:
    """Locate the cause of a failure, since scikit-rf's errors name no line."""
    remaining = start = 0
    for number, line in lines.items():
        for value in line.split():
            if not re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", value):
                raise make_line_error(path, number, f"{quote_excerpt(value)} is not a number")
        if not remaining:
            remaining, start = value_count + 1, number
        if (remaining := remaining - len(line.split())) < 0:
            cause = f"the frequency on line {start} does not have {value_count} values"
            raise make_line_error(path, number, f"{cause}: check the number of ports")
    if remaining:
        cause = f"the file is truncated in the frequency on line {start}, or has fewer ports"
        raise make_line_error(path, max(lines), cause)
