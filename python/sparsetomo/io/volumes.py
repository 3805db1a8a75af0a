"""Maps for volume viewers: NIfTI and VTK. A 2-D image is one slice at z = 0."""

import gzip
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._files import PathLike, atomic_write
from sparsetomo.grid import Grid

NIFTI_SUFFIXES = (".nii", ".nii.gz")
_DESCRIPTION = "sparsetomo result"
VTK_TRAILER = f"<!-- {_DESCRIPTION} -->\n".encode()
_DESCRIPTION_OFFSET = 148
_MILLIMETRES_PER_METRE = 1e3


def _get_lower_corner(grid: Grid) -> NDArray[np.float64]:
    return np.array([*grid.extent[::2], -grid.pixel / 2][:3])


def _to_xyz_order(values: NDArray[Any]) -> NDArray[Any]:
    return np.atleast_3d(values.T)


def write_nifti(path: PathLike, grid: Grid, maps: Mapping[str, Any], status: str) -> None:
    """The maps along the fourth axis, named in a comment. Viewers expect millimetres."""
    import nibabel

    affine = np.diag([grid.pixel] * 3 + [1])
    affine[:3, 3] = _get_lower_corner(grid) + grid.pixel / 2
    affine[:3] *= _MILLIMETRES_PER_METRE
    stack = np.stack([_to_xyz_order(values) for values in maps.values()], -1, dtype=np.float32)
    image = nibabel.Nifti1Image(stack, affine)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = _DESCRIPTION + (": has a warning in its comment" if status else "")
    comment = f"volumes: {', '.join(maps)}\n{status}".encode()
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", comment))
    content = image.to_bytes()
    with atomic_write(path) as file:
        is_compressed = Path(path).suffix.lower() == ".gz"
        file.write(gzip.compress(content, mtime=0) if is_compressed else content)


def write_vtk(path: PathLike, grid: Grid, maps: Mapping[str, Any], status: str) -> None:
    """VTK image data in metres, with `maps` as cell data and `status` in a comment at the end."""
    from pyevtk.hl import imageToVTK

    # pyevtk writes to a path only.
    with tempfile.TemporaryDirectory() as directory, atomic_write(path) as file:
        written = imageToVTK(
            str(Path(directory, "image")),
            origin=tuple(_get_lower_corner(grid).tolist()),
            spacing=(grid.pixel,) * 3,
            cellData={name: np.asfortranarray(_to_xyz_order(x), float) for name, x in maps.items()},
        )
        file.write(Path(written).read_bytes())
        comment = re.sub("-+", "-", status)  # Two hyphens would end it.
        file.write(f"<!-- {comment} -->\n".encode() + VTK_TRAILER)


def is_exported_nifti(path: Path) -> bool:
    """Whether `write_nifti` wrote this file."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        file.seek(_DESCRIPTION_OFFSET)
        return file.read(len(_DESCRIPTION)) == _DESCRIPTION.encode()
