"""Dispatch from a file's suffix to its reader."""

import os
import pkgutil
import re
from pathlib import Path
from typing import Any

from sparsetomo._arguments import check_type
from sparsetomo._files import PathLike, check_input, get_archive_kind, read_npz
from sparsetomo.io import archive
from sparsetomo.measurement import Measurement
from sparsetomo.result import Result

READERS = {
    r"\.toml": "sparsetomo.io.scan_file:read_scan_file",
    r"\.npz": "sparsetomo.io.readers:read_saved",
    r"\.(exp|txt|dat|csv|tsv|prn|xlsx)": "sparsetomo.io.fresnel:read_fresnel",
}
"""A pattern of lower-case suffixes, and its function of a path. Each is imported when needed."""

_NEEDS_SCAN_FILE = "write a scan file (.toml) that names it and gives the antenna positions"


def load(path: PathLike) -> Any:
    """Read a scan file, a Fresnel scan, or anything that a `save` method wrote.

    Returns:
        A calibrated `Measurement` for a scan file (`.toml`) or a Fresnel scan (`.exp`, `.txt`,
        `.dat`, `.csv`, `.tsv`); for a `.npz` file, the object that was saved.
    """
    path = check_input(path)
    for suffixes, reader in READERS.items():
        if re.fullmatch(suffixes, path.suffix.lower()):
            return pkgutil.resolve_name(reader)(path)
    raise ValueError(
        f"{path} is not a scan file (.toml), a Fresnel scan (.exp, .txt) or a saved .npz file; "
        f"if it holds readings, {_NEEDS_SCAN_FILE}"
    )


def load_measurement(scan: Measurement | PathLike) -> Measurement:
    """A measurement from itself or its file. A saved result gives the one that it imaged."""
    if not isinstance(scan, str | os.PathLike):
        check_type(scan, Measurement, "a scan that is not a file name")
        return scan
    loaded = load(scan)
    data = loaded.data if isinstance(loaded, Result) else loaded
    if not isinstance(data, Measurement):
        raise ValueError(f"{scan} holds a {type(loaded).__name__}, not a measurement")
    return data


def input_files(path: PathLike) -> list[Path]:
    """Every file that `load(path)` reads: the path itself, and those that a scan file names."""
    path = check_input(path)
    if path.suffix.lower() != ".toml":
        return [path]
    from sparsetomo.io.scan_file import list_referenced_files
    from sparsetomo.io.scan_schema import parse_scan_file

    return [path, *list_referenced_files(parse_scan_file(path))]


def read_saved(path: Path) -> Any:
    """The object that was saved in a `.npz` file."""
    arrays = read_npz(path)
    kind = get_archive_kind(arrays, path)
    if kind is None:
        raise ValueError(f"{path} holds plain arrays: if they are readings, {_NEEDS_SCAN_FILE}")
    if kind == "dictionary":
        return pkgutil.resolve_name("sparsetomo.sparse.dictionary:Dictionary").load(path)
    return archive.deserialize_arrays(kind, arrays, path)
