"""The output directory of a batch, with the journal that lets a run resume."""

import collections
import contextlib
import functools
import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sparsetomo as st
from sparsetomo._files import PLOT_SUFFIXES, check_output, replace_file, reserve_path
from sparsetomo.io import export, input_files
from sparsetomo.io.overwrite import PLOT, RESULT, detect_kind

_JOURNAL_NAME = ".sparsetomo-done"


class JournalRecord(NamedTuple):
    """One line of the journal, as a JSON object.

    Attributes:
        scan: Its path relative to the output directory, so that both can be moved together.
        input_digest: Of the settings and the content of every input file.
        output_digests: Of each output's content, by file name.
        converged: As in the result, as is `warnings`.
    """

    scan: str
    input_digest: str
    output_digests: dict[str, str]
    converged: bool
    warnings: Sequence[str]


class _Journal:
    """An append-only log. Format version 1 had bare digests, which `has_legacy_claim` reads."""

    def __init__(self, path: Path) -> None:
        self._path = check_output(path)
        self.reload_records()

    def reload_records(self) -> None:
        self.records: dict[str, list[JournalRecord]] = collections.defaultdict(list)
        self._legacy_digests = set()
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            if not line.startswith(b"{"):
                self._legacy_digests.add(line)
                continue
            with contextlib.suppress(ValueError, TypeError):  # A partial write.
                record = JournalRecord(**json.loads(line))
                self.records[record.scan].append(record)

    def append(self, record: JournalRecord) -> None:
        # The leading newline terminates a partial line that an interrupted run left.
        with self._path.open("ab") as file:
            file.write(b"\n" + json.dumps(record._asdict()).encode())
        self.records[record.scan].append(record)

    def has_legacy_record(self, scan: str, output_name: str) -> bool:
        digest = hashlib.blake2b(os.fsencode(repr((output_name, scan))), digest_size=16)
        return digest.hexdigest().encode() in self._legacy_digests


class OutputDirectory:
    """A scan is complete while the content of its inputs and outputs matches a journal record.

    Output names are generated, so a file is replaced only if the journal shows that its content
    was written for the same scan. A record is appended before its outputs are renamed into place,
    so an interruption at any point loses only the scans in progress.

    Attributes:
        pending: The scans to reconstruct.
        completed: The record of each other scan.
    """

    def __init__(
        self,
        path: Path,
        scans: Iterable[Path],
        formats: Sequence[str],
        settings: str,
        shared_inputs: Sequence[Path],
    ) -> None:
        self.path = path
        self._outputs = {
            scan: [path / f"{stem}.{suffix}" for suffix in dict.fromkeys(formats)]
            for scan, stem in _assign_output_stems(scans).items()
        }
        if path.exists() and not path.is_dir():
            raise ValueError(f"cannot write in {path}: it is a file, not a directory")
        path.mkdir(parents=True, exist_ok=True)
        self._journal = _Journal(path / _JOURNAL_NAME)

        # Inputs are hashed before they are loaded, so one that changes in between is redone.
        hash_once = functools.cache(_hash_file)
        inputs = {scan: [*shared_inputs, *_list_input_files(scan)] for scan in self._outputs}
        self._input_digests = {
            scan: _hash_inputs(settings, files, hash_once) for scan, files in inputs.items()
        }
        input_ids = {_get_file_id(file) for files in inputs.values() for file in files}
        self.pending: list[Path] = []
        self.completed: dict[Path, JournalRecord] = {}
        for scan, outputs in self._outputs.items():
            existing = list(filter(os.path.lexists, outputs))
            for output in existing:
                if output.exists() and _get_file_id(output) in input_ids:
                    raise ValueError(f"cannot write {output}: it is also an input")
            if record := self._find_matching_record(scan):
                self.completed[scan] = record
                continue
            self.pending.append(scan)
            for output in existing:
                self._check_replaceable(scan, output)

    def store_result(self, scan: Path, result: st.Result, **keywords: Any) -> None:
        """Write the outputs of `scan`. Raises FileExistsError if another run took their names."""
        outputs = self._outputs[scan]
        with tempfile.TemporaryDirectory(prefix=".sparsetomo-", dir=self.path) as staging:
            staged = {output: Path(staging, output.name) for output in outputs}
            for path in staged.values():
                write: Any = st.Result.plot if path.suffix in PLOT_SUFFIXES else export
                write(result, path, **keywords)
            with contextlib.ExitStack() as reservations:
                for output in outputs:
                    if not reservations.enter_context(reserve_path(output)):
                        self._check_replaceable(scan, output)
                digests = {path.name: _hash_file(path) for path in staged.values()}
                status = bool(result.converged), result.warnings
                key = self._get_journal_key(scan)
                self._journal.append(
                    JournalRecord(key, self._input_digests[scan], digests, *status)
                )
                for output, path in staged.items():
                    replace_file(path, output)

    def _get_journal_key(self, scan: Path) -> str:
        return os.path.relpath(scan.resolve(), self.path.resolve())

    def _find_matching_record(self, scan: Path) -> JournalRecord | None:
        for record in reversed(self._journal.records[self._get_journal_key(scan)]):
            if record.input_digest == self._input_digests[scan] and all(
                record.output_digests.get(output.name) == _hash_file(output)
                for output in self._outputs[scan]
            ):
                return record
        return None

    def _is_output_of(self, scan: Path, output: Path) -> bool:
        key = self._get_journal_key(scan)
        digests = {record.output_digests.get(output.name) for record in self._journal.records[key]}
        if digests - {None}:
            return _hash_file(output) in digests
        # A legacy claim has no content digest, so the file must at least be of the right kind.
        is_claimed = output.is_file() and self._journal.has_legacy_record(key, output.name)
        return is_claimed and detect_kind(output) in (RESULT.kind, PLOT.kind)

    def _check_replaceable(self, scan: Path, output: Path) -> None:
        if not self._is_output_of(scan, output):
            self._journal.reload_records()  # A concurrent run of the same scan may have written it.
            if not self._is_output_of(scan, output):
                raise FileExistsError(
                    f"cannot write {output}: it is not an earlier result of {scan}; "
                    "move it, or choose another directory"
                )
        check_output(output)


def _assign_output_stems(scans: Iterable[Path]) -> dict[Path, str]:
    """Each scan's stem or, where stems collide, its path relative to their common directory."""
    groups: dict[str, dict[str, Path]] = collections.defaultdict(dict)
    for scan in scans:
        groups[scan.stem.casefold()].setdefault(os.path.normpath(scan.absolute()), scan)
    stems = {}
    for group in groups.values():
        common_directory = os.path.commonpath(list(group))
        suffixes_differ = len({scan.suffix for scan in group.values()}) > 1
        for absolute_path, scan in group.items():
            parts = Path(absolute_path).relative_to(common_directory).parts
            stems[scan] = "-".join(parts if suffixes_differ else (*parts[:-1], scan.stem))
    for stem, count in collections.Counter(map(str.casefold, stems.values())).items():
        if count > 1:
            raise ValueError(f"{count} scans would be written under the name {stem}: rename one")
    return stems


def _list_input_files(scan: Path) -> list[Path]:
    try:
        return input_files(scan)
    except ValueError, OSError:
        return [scan]  # Loading raises the same error, which is reported for this scan alone.


def _get_file_id(path: Path) -> tuple[int, int] | None:
    status = path.stat() if path.exists() else None
    return status and (status.st_dev, status.st_ino)


def _hash_file(path: Path) -> str:
    """The content's SHA-256, or "" for what is not a readable regular file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _hash_inputs(settings: str, files: Iterable[Path], hash_file: Callable[[Path], str]) -> str:
    # Names count too: a reader may take a port number or a polarization from one.
    description = json.dumps([settings, [(file.name, hash_file(file)) for file in files]])
    return hashlib.sha256(description.encode()).hexdigest()
