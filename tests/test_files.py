"""Atomic writes, and size-limited reads."""

import io
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as strategy

from sparsetomo._files import atomic_write, check_output, read_npy, read_npz


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_no_temporary_file(tmp_path, fault):
    path = tmp_path / "result"
    path.write_bytes(b"old")
    with pytest.raises(fault), atomic_write(path) as file:
        file.write(b"half")
        raise fault
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "private", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_unwritable_outputs_are_refused(tmp_path):
    source = tmp_path / "scan.npz"
    source.touch()
    (tmp_path / "alias.npz").symlink_to(source)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [
        ("alias.npz", "also an input"),
        ("missing/out.npz", "no directory"),
        ("scan.npz/out.npz", "no directory"),
        (".", "directory"),
        ("pipe", "device"),
    ]:
        with pytest.raises((ValueError, OSError), match=cause):
            check_output(tmp_path / name, [source])


def make_header_bytes(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        buffer, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue()


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    np.savez(tmp_path / "a.npz", a=np.array([{}]))
    for read, name in ((read_npy, "a.npy"), (read_npz, "a.npz")):
        with pytest.raises(ValueError, match="pickled"):
            read(tmp_path / name)


def test_a_header_cannot_claim_more_than_the_file_holds(tmp_path):
    (tmp_path / "a.npy").write_bytes(make_header_bytes((10**6, 10**6)))
    with pytest.raises(ValueError, match=r"a\.npy.*truncated"):
        read_npy(tmp_path / "a.npy")


def test_a_small_file_that_expands_enormously_is_refused(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.npy", "w") as member,
    ):
        member.write(make_header_bytes((260 * 2**17,)))
        for _ in range(260):
            member.write(bytes(2**20))
    with pytest.raises(ValueError, match="expands to 260 MiB"):
        read_npz(tmp_path / "a.npz")


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    position=strategy.floats(0, 1, exclude_max=True),
    byte=strategy.integers(0, 255),
    truncate=strategy.booleans(),
)
def test_a_corrupt_archive_is_refused_or_reads_correctly(
    tmp_path_factory, position, byte, truncate
):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, field=np.arange(20.0))
    content = bytearray(buffer.getvalue())
    index = int(position * len(content))
    content[index] = byte
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(content[:index] if truncate else content)
    try:
        arrays = read_npz(path)
    except ValueError as error:
        assert "damaged.npz" in str(error)
    else:
        assert all(np.array_equal(array, np.arange(20.0)) for array in arrays.values())
