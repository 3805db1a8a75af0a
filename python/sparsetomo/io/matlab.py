"""Numeric arrays from MATLAB files: version 4 through SciPy, 5 to 7 here, and 7.3 through h5py.

SciPy's reader of versions 5 to 7 is not used: one invalid type code crashes the interpreter, and
it inflates compressed variables without a limit.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._extras import import_extra
from sparsetomo._files import check_expansion, check_input, translate_parse_errors

type Variable = tuple[str, NDArray[Any] | str]

_MAX_DEPTH, _MAX_VARIABLES = 8, 10_000
# Codes of data types, array classes and array flags, from MathWorks' "MAT-File Format".
_DATA_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_DATA_TYPES |= {12: "i8", 13: "u8"}
_NUMERIC_CLASSES = dict(enumerate(["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], 6))
_OTHER_CLASSES = {1: "cell", 2: "struct", 4: "char", 5: "sparse"}
_COMPRESSED, _STRUCT, _OPAQUE, _LOGICAL_FLAG, _COMPLEX_FLAG = 15, 2, 17, 0x200, 0x800


def read_matlab(path: Path) -> dict[str, NDArray[Any] | str]:
    """Each variable as an array of its MATLAB shape and class, or a description if not numeric.

    A field of a struct is named "struct.field".
    """
    with check_input(path).open("rb") as file:
        header = file.read(128)
    if header[124:] in (b"\x00\x02IM", b"\x02\x00MI"):
        reader = _read_version_73(path, import_extra("h5py", "hdf5"))
    elif header[126:] in (b"IM", b"MI"):
        reader = _read_version_5(path, "<" if header[126:] == b"IM" else ">")
    elif 0 in header[:4]:  # Version 4 has no header, and starts with a small integer.
        reader = _read_version_4(path)
    else:
        raise ValueError(f"{path} is not a MATLAB file; from Octave, save it with -v7")
    check_expansion(path, path.stat().st_size)
    with translate_parse_errors(path, "a MATLAB file"):
        variables = list(islice(reader, _MAX_VARIABLES + 1))
    if len(variables) > _MAX_VARIABLES:
        raise ValueError(f"{path} has more than the limit of {_MAX_VARIABLES} variables and fields")
    return {name: value for name, value in variables if name}


def _read_version_4(path: Path) -> Iterator[Variable]:
    from scipy.io import loadmat

    for name, value in loadmat(path).items():
        is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biufc"
        yield name, value if is_numeric else "char or sparse array"


def _read_version_5(path: Path, order: str) -> Iterator[Variable]:
    expanded_bytes = 0
    for data_type, data in _iterate_elements(memoryview(path.read_bytes())[128:], order):
        if data_type == _COMPRESSED:
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(data[:4096], 8))[1]
            check_expansion(path, expanded_bytes := expanded_bytes + size)
            inflater = zlib.decompressobj()
            data = memoryview(inflater.decompress(data, size + 16))[8 : size + 8]
            if not inflater.eof:
                raise ValueError("a variable does not have the size that it states")
        yield from _parse_array(data, order, None)


def _iterate_elements(block: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while block:
        data_type, size = struct.unpack_from(f"{order}II", block)
        if data_type >> 16:  # A small element has up to four bytes of data in its tag.
            yield data_type & 0xFFFF, block[4:8][: data_type >> 16]
            size = 0
        elif 8 + size > len(block):
            raise ValueError("an element is longer than its container, so it is truncated")
        else:
            yield data_type, block[8 : 8 + size]
        block = block[8 + size + (0 if data_type == _COMPRESSED else -size % 8) :]


def _parse_array(block: memoryview, order: str, name: str | None) -> Iterator[Variable]:
    """The array, or the fields of a scalar struct. `name` is None at the top level."""
    elements = _iterate_elements(block, order)

    def read_element() -> NDArray[Any]:
        data_type, data = next(elements)
        return np.frombuffer(data, order + _DATA_TYPES[data_type])

    flags = int(read_element()[0]) if block else _OPAQUE
    class_code = flags & 0xFF
    shape = read_element().tolist() if class_code != _OPAQUE else []
    stored_name = bytes(next(elements)[1]).decode() if block else ""
    name = name or stored_name
    if class_code in _NUMERIC_CLASSES:
        values = read_element().astype(
            bool if flags & _LOGICAL_FLAG else _NUMERIC_CLASSES[class_code]
        )
        values = _join_parts(values, read_element()) if flags & _COMPLEX_FLAG else values
        yield name, values.reshape(shape, order="F")
    elif class_code == _STRUCT and math.prod(shape) == 1 and name.count(".") < _MAX_DEPTH:
        name_length = read_element()[0]
        for field in np.frombuffer(next(elements)[1], f"S{name_length}"):
            yield from _parse_array(next(elements)[1], order, f"{name}.{field.decode()}")
    else:
        yield name, f"{_OTHER_CLASSES.get(class_code, 'table, string or object')} array"


def _join_parts(real: NDArray[Any], imaginary: NDArray[Any]) -> NDArray[Any]:
    values = real.astype(np.result_type(real, np.complex64))
    values.imag = imaginary.reshape(real.shape)
    return values


def _read_version_73(path: Path, h5py: Any) -> Iterator[Variable]:
    expanded_bytes, names = 0, list[str]()
    with h5py.File(path, "r") as file:
        file.visit(names.append)  # It follows no link to another file.
        for name, item in ((name.replace("/", "."), file[name]) for name in names):
            class_name = np.bytes_(item.attrs.get("MATLAB_class", "")).decode()
            # Text, objects and empty arrays are stored as integers, with these attributes.
            is_encoded = {"MATLAB_empty", "MATLAB_object_decode"} & set(item.attrs)
            if name.startswith("#") or not isinstance(item, h5py.Dataset):
                continue
            if class_name == "char" or is_encoded or not _is_plain_dataset(item, h5py):
                yield name, f"{class_name} array" if class_name else "external or filtered dataset"
                continue
            expanded_bytes += 16 * max(item.size, math.prod(item.chunks or ()))
            check_expansion(path, expanded_bytes)
            values = np.asarray(item[()]).T  # HDF5 lists the axes in reverse order.
            values = _join_parts(values["real"], values["imag"]) if values.dtype.names else values
            yield name, values.astype(bool) if class_name == "logical" else values


def _is_plain_dataset(dataset: Any, h5py: Any) -> bool:
    """Whether it needs no other file or plug-in and has a standard type, which h5py requires."""
    built_in = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
    storage, dtype = dataset.id.get_create_plist(), dataset.dtype
    filters = {storage.get_filter(index)[0] for index in range(storage.get_nfilters())}
    if dataset.shape is None or dataset.external or dataset.is_virtual or filters - built_in:
        return False
    if dtype.names == ("real", "imag") and dtype[0].kind in "iuf":
        dtype = np.dtype([("real", dtype[0]), ("imag", dtype[0])])
    elif dtype.kind not in "biufc":
        return False
    return dtype.itemsize <= 16 and dataset.id.get_type() == h5py.h5t.py_create(dtype, logical=True)
