import struct
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.io import savemat

from lab_files import make_random_complex, make_seeded_settings, write_matlab_73
from sparsetomo.io import read_array

FIELD = make_random_complex((3, 4, 2))
MIXED = {
    "scan": {"note": "tank", "parts": np.array([1, "a"], object), "fields": {"total": FIELD}},
    "label": "text",
    "hertz": 1e9,
}
HEADER = b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM"


@pytest.mark.parametrize("compressed", [False, True])
def test_a_field_of_a_struct(tmp_path, compressed):
    savemat(tmp_path / "a.MAT", MIXED, do_compression=compressed)
    np.testing.assert_array_equal(read_array(tmp_path / "a.MAT", "scan.fields.total"), FIELD)
    np.testing.assert_array_equal(read_array(tmp_path / "a.MAT"), FIELD)
    with pytest.raises(ValueError, match=r"no array 'total'.*scan.fields.total \(3, 4, 2\)"):
        read_array(tmp_path / "a.MAT", "total")


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f4", "f8", "c8", "c16"])
def test_class_and_values_match_what_scipy_saved(tmp_path, dtype):
    values = (9 * (FIELD if dtype[0] == "c" else abs(FIELD).round())).astype(dtype)
    savemat(tmp_path / "a.mat", {"values": values})
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat"), values, strict=True)


@pytest.mark.parametrize("order", "<>")
def test_doubles_stored_as_bytes_are_doubles(tmp_path, order):
    def pack_element(data_type, data):
        return struct.pack(f"{order}II", data_type, len(data)) + data + bytes(-len(data) % 8)

    parts = [(6, struct.pack(f"{order}II", 6, 0)), (5, struct.pack(f"{order}ii", 2, 2))]
    parts += [(1, b"image"), (2, bytes([0, 1, 2, 3]))]
    header = HEADER if order == "<" else HEADER[:124] + b"\x01\x00MI"
    array = pack_element(14, b"".join(pack_element(*part) for part in parts))
    (tmp_path / "a.mat").write_bytes(header + array)
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat"), [[0.0, 2], [1, 3]], strict=True)


def test_a_cell_array_is_named_in_the_error(tmp_path):
    savemat(tmp_path / "a.mat", MIXED)
    with pytest.raises(ValueError, match=r"scan.parts \(cell array\)"):
        read_array(tmp_path / "a.mat", "scan.parts")


def test_version_4(tmp_path):
    savemat(tmp_path / "a.mat", {"E": FIELD[0]}, format="4")
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat"), FIELD[0])


def test_version_73(tmp_path):
    write_matlab_73(tmp_path / "a.mat", {"scan/total": FIELD, "other": FIELD.real})
    np.testing.assert_array_equal(read_array(tmp_path / "a.mat", "scan.total"), FIELD)
    with pytest.raises(ValueError, match="name the variable"):
        read_array(tmp_path / "a.mat")


def test_version_73_without_h5py_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[hdf5\]"'):
        read_array(tmp_path / "a.mat")


def test_version_73_reads_no_other_file(tmp_path):
    h5py = pytest.importorskip("h5py")
    write_matlab_73(tmp_path / "other.mat", {"secret": np.ones((2, 2))})
    write_matlab_73(tmp_path / "a.mat", {"own": FIELD})
    other = str(tmp_path / "other.mat")
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        file["linked"] = h5py.ExternalLink(other, "secret")
        file.create_dataset("raw", (16,), "u1", external=[(other, 0, 16)])
        layout = h5py.VirtualLayout((2, 2), float)
        layout[:] = h5py.VirtualSource(other, "secret", (2, 2))
        file.create_virtual_dataset("virtual", layout)
    for name in ("linked", "raw", "virtual"):
        with pytest.raises(ValueError, match="there is no array"):
            read_array(tmp_path / "a.mat", name)


def test_version_73_exceeding_the_expansion_limit(tmp_path):
    h5py = pytest.importorskip("h5py")
    write_matlab_73(tmp_path / "a.mat", {"own": FIELD})
    with h5py.File(tmp_path / "a.mat", "r+") as file:
        file.create_dataset("huge", (10**6, 10**6), float, compression="gzip")
    with pytest.raises(ValueError, match="expands"):
        read_array(tmp_path / "a.mat", "huge")


@pytest.mark.parametrize(("stated", "cause"), [(2**31, "expands"), (64, "size that it states")])
def test_compressed_data_is_bounded_by_its_stated_size(tmp_path, stated, cause):
    packed = zlib.compress(struct.pack("<II", 14, stated) + bytes(10**6))
    (tmp_path / "a.mat").write_bytes(HEADER + struct.pack("<II", 15, len(packed)) + packed)
    with pytest.raises(ValueError, match=cause):
        read_array(tmp_path / "a.mat")


@make_seeded_settings(300)
@given(
    compressed=strategies.booleans(),
    changes=strategies.dictionaries(
        strategies.integers(0, 900), strategies.integers(0, 255), max_size=4
    ),
    length=strategies.none() | strategies.integers(0, 900),
)
def test_corrupt_file_gives_numbers_or_names_the_file(tmp_path, compressed, changes, length):
    savemat(tmp_path / "a.mat", MIXED, do_compression=compressed)
    contents = bytearray((tmp_path / "a.mat").read_bytes())
    for offset, value in changes.items():
        contents[offset % len(contents)] = value
    (tmp_path / "a.mat").write_bytes(contents[:length])
    try:
        assert read_array(tmp_path / "a.mat", "scan.fields.total").size
    except ValueError as error:
        assert "a.mat" in str(error)
