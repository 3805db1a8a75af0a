"""File access: atomic writes, and size-limited reads that execute no code."""

import contextlib
import io
import math
import os
import shutil
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core

type PathLike = str | os.PathLike[str]
type Arrays = dict[str, NDArray[Any]]

MAX_FILE_BYTES = 2**31
# Measured data compresses by a few times and a constant mask by a thousand, so the ratio limit
# applies only above _ALWAYS_ALLOWED_BYTES.
_MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 2**28
_MAX_KIND_BYTES = 1024

# A file has the lowest version whose readers do not misread it.
FORMAT_VERSIONS = (1, 2)
PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff", ".eps")


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be a file name, not {type(path).__name__}")
    return Path(path)


def check_input(path: PathLike) -> Path:
    """Refuse a path that is not a regular file within the size limit."""
    path = as_path(path)
    size = path.stat().st_size
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is {size / 2**30:.1f} GiB, and the limit is 2 GiB")
    return path


def check_expansion(path: PathLike, expanded_bytes: float) -> None:
    """Refuse a file whose contents, by its own headers, would take too much memory."""
    allowed = max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * Path(path).stat().st_size)
    limit = min(allowed, MAX_FILE_BYTES)
    if expanded_bytes > limit:
        raise ValueError(
            f"{path} expands to {expanded_bytes / 2**20:.0f} MiB, and the limit for a file of its "
            f"size is {limit / 2**20:.0f} MiB"
        )
    _core.require_memory(expanded_bytes, f"reading {str(path)!r}")


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Collection[str] = ()
) -> Path:
    """Refuse a path that cannot be written, is one of `inputs`, or has none of `suffixes`."""
    path = as_path(path)
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is a directory or a device, not a file")
    if suffixes and not path.name.lower().endswith(tuple(suffixes)):
        raise ValueError(f"cannot write {path}: the name must end in {', '.join(suffixes)}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no directory {path.parent}")
    if target.exists():
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise ValueError(f"cannot write {path}: it is also an input")
        if not os.access(target, os.W_OK):
            raise PermissionError(f"cannot write {path}: it is read-only")
    # Permission bits do not reveal a read-only mount or a virtual file system.
    probe = _make_temporary_path(target)
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from None
    probe.unlink()
    return path


def _make_temporary_path(target: Path) -> Path:
    return target.with_name(f".sparsetomo-{os.urandom(8).hex()}.tmp")


class _CheckedFile(io.FileIO):
    """A file that hides its descriptor. Given one, Pillow writes to it and ignores short writes."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")

    def sync(self) -> None:
        os.fsync(super().fileno())


def replace_file(source: Path, target: Path) -> None:
    """Rename `source` to `target` atomically, keeping the permissions of an existing `target`."""
    if target.exists():
        shutil.copymode(target, source)
    source.replace(target)


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` only if the block and every write succeed."""
    target = check_output(path).resolve()
    temporary = _make_temporary_path(target)
    try:
        with _CheckedFile(str(temporary), "x+") as raw, io.BufferedRandom(raw) as file:
            if target.exists():
                shutil.copymode(target, temporary)  # Before any private content is written.
            yield file
            file.flush()
            raw.sync()
        temporary.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename is None:
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def reserve_path(path: Path) -> Iterator[bool]:
    """Create `path` as an empty file, exclusively among processes, and yield whether that worked.

    On exit the placeholder is deleted, unless it has been replaced.
    """
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        is_reserved = False
    else:
        is_reserved = True
    try:
        yield is_reserved
    finally:
        if is_reserved and path.exists() and not path.stat().st_size:
            path.unlink()


def make_kind_trailer(kind: str) -> bytes:
    """The suffix by which `io.overwrite` identifies an output whose format has no metadata."""
    return f"\nsparsetomo {kind}\n".encode()


@contextlib.contextmanager
def translate_parse_errors(path: Path, file_type: str = "a NumPy file") -> Iterator[None]:
    """Raise a parser's error, which may have any type, as a ValueError that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is damaged or not {file_type}: {error}") from error


def _read_array(file: IO[bytes], stored_bytes: int) -> NDArray[Any]:
    npy = np.lib.format
    is_version_1 = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which could run code")
    if math.prod(shape) * max(dtype.itemsize, 1) > stored_bytes:
        raise ValueError(f"it is truncated, or too short for its shape {shape}")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def read_npy(path: PathLike) -> NDArray[Any]:
    """The array of a `.npy` file."""
    path = check_input(path)
    size = path.stat().st_size
    check_expansion(path, size)
    with path.open("rb") as file, translate_parse_errors(path):
        return _read_array(file, size)


def read_npz(path: PathLike) -> Arrays:
    """Every array of a `.npz` file, by name."""
    path = check_input(path)
    arrays = {}
    with path.open("rb") as file:
        with translate_parse_errors(path):
            archive = zipfile.ZipFile(file)
        check_expansion(path, sum(member.file_size for member in archive.infolist()))
        with translate_parse_errors(path):
            for member in archive.infolist():
                # zipfile bounds what a read inflates for these two methods only.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError("it is compressed in a way that NumPy does not write")
                with archive.open(member) as stream:
                    name = member.filename.removesuffix(".npy")
                    arrays[name] = _read_array(stream, member.file_size)
    return arrays


def check_archive_output(path: PathLike, kind: str) -> Path:
    """`check_output` for an archive of `kind`. Only a measurement may replace a measurement."""
    path = check_output(path, suffixes=[".npz"])
    if kind != "measurement" and (detect_archive_kind(path) or "").endswith("measurement"):
        raise ValueError(f"cannot write {path}: a {kind} would replace the measurement in it")
    return path


def write_archive(path: PathLike, kind: str, arrays: Mapping[str, Any], version: int = 1) -> None:
    """Write one of this package's `.npz` files. `kind` is such as "result" or "dictionary"."""
    check_archive_output(path, kind)
    labelled = {"kind": kind, "format_version": version, **arrays}
    with atomic_write(path) as file:
        np.savez(file, **labelled)


def detect_archive_kind(path: Path) -> str | None:
    """The kind of a `.npz` file, without reading its data. None for a missing or foreign file."""
    with (
        contextlib.suppress(ValueError, KeyError),
        translate_parse_errors(path),
        zipfile.ZipFile(path) as archive,
    ):
        if "simulated.npy" in archive.namelist():
            return "simulated measurement"
        with archive.open("kind.npy") as stream:
            return str(_read_array(stream, _MAX_KIND_BYTES))
    return None


def get_archive_kind(arrays: Arrays, path: PathLike) -> str | None:
    """The kind that `write_archive` was given, or None if it did not write these arrays."""
    if "kind" not in arrays or "format_version" not in arrays:
        return None
    version = arrays["format_version"].tolist()
    if version not in FORMAT_VERSIONS:
        raise ValueError(
            f"{path} has format version {version}, and this sparsetomo reads "
            f"up to {FORMAT_VERSIONS[-1]}"
        )
    return str(arrays["kind"])


def read_archive(path: PathLike, kind: str) -> Arrays:
    """The arrays of a file that `write_archive` wrote with this `kind`."""
    arrays = read_npz(path)
    actual = get_archive_kind(arrays, path)
    if actual != kind:
        raise ValueError(
            f"{path} holds {f'a {actual}' if actual else 'plain arrays'}, not a {kind}"
        )
    return arrays
