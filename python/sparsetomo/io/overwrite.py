"""The overwrite guard: a command replaces a file only if it is an earlier output of the same kind.

A file's kind is detected from its content. Formats with no field for it end in a trailer, which
their readers ignore and which any program that rewrites the file drops.
"""

import contextlib
import os
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsetomo._files import (
    PLOT_SUFFIXES,
    PathLike,
    check_output,
    detect_archive_kind,
    make_kind_trailer,
)
from sparsetomo.io.exports import EXPORT_SUFFIXES
from sparsetomo.io.image_writer import IMAGE_SUFFIXES
from sparsetomo.io.volumes import NIFTI_SUFFIXES, VTK_TRAILER, is_exported_nifti


class OutputType(NamedTuple):
    """The kind of content that an output has, and the suffixes that its path may have."""

    kind: str
    suffixes: Collection[str]


RESULT = OutputType("result", EXPORT_SUFFIXES)
SIMULATED_MEASUREMENT = OutputType("simulated measurement", [".npz"])
DICTIONARY = OutputType("dictionary", [".npz"])
UNET_MODEL = OutputType("U-Net model", [".npz"])
SCORE_TABLE = OutputType("score table", [".csv"])
PLOT = OutputType("plot", PLOT_SUFFIXES)
IMAGE = OutputType("image", IMAGE_SUFFIXES)
IMAGE_ARRAY = OutputType("image", [".npy"])

_CSV_HEADERS = {
    "x (m),y (m),permittivity,conductivity (S/m)": RESULT,
    "x (m),y (m),z (m),permittivity,conductivity (S/m)": RESULT,
    "method,error_percent,ssim": SCORE_TABLE,
}
_MATLAB_RESULT_VARIABLES = {"permittivity", "method", "misfit", "predicted", "time_convention"}
# The creator field of PNG, of EPS and PDF, and of SVG.
_MATPLOTLIB_CREATOR = re.compile(rb"(Software\0|Creator:? \(?|<dc:title>)Matplotlib")
_PROBE_BYTES = 2**18


def check_outputs(
    outputs: Iterable[tuple[PathLike | None, OutputType]], inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse an output that is unwritable, is given twice, or would destroy another file.

    Outputs whose path is None are skipped.
    """
    inputs, targets = list(inputs), set()
    for path, (kind, suffixes) in outputs:
        if path is None:
            continue
        target = check_output(path, inputs, suffixes).resolve()
        if target in targets:
            raise ValueError(f"cannot write {path}: two outputs have that name")
        targets.add(target)
        if target.exists() and target.stat().st_size and detect_kind(Path(path)) != kind:
            raise ValueError(
                f"cannot write {path}: the file exists and is not an earlier {kind} from "
                "sparsetomo; choose another name, or delete it"
            )


def detect_kind(path: Path) -> str | None:
    """The kind of output that an existing file is, or None if this package did not write it."""
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return detect_archive_kind(path)
    if suffix == ".mat":
        from scipy.io import whosmat

        with contextlib.suppress(Exception):  # SciPy raises many types on a foreign file.
            if {name for name, *_ in whosmat(path)} >= _MATLAB_RESULT_VARIABLES:
                return RESULT.kind
        return None
    if path.name.lower().endswith(NIFTI_SUFFIXES):
        with contextlib.suppress(OSError, EOFError, zlib.error):
            return RESULT.kind if is_exported_nifti(path) else None
        return None
    with path.open("rb") as file:
        head = file.read(_PROBE_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _PROBE_BYTES, 0))
        tail = file.read()
    for header, output_type in _CSV_HEADERS.items():
        if head.startswith(header.encode()):
            return output_type.kind
    if tail.endswith(VTK_TRAILER):
        return RESULT.kind
    for output_type in (IMAGE, PLOT):
        if tail.endswith(make_kind_trailer(output_type.kind)):
            return output_type.kind
    if suffix in PLOT_SUFFIXES and _MATPLOTLIB_CREATOR.search(head + tail):
        return PLOT.kind
    # The build embeds a half-precision dictionary byte for byte, so that file has no trailer.
    is_half_precision = head.startswith(np.lib.format.MAGIC_PREFIX) and b"'<f2'" in head[:32]
    return DICTIONARY.kind if is_half_precision else None
