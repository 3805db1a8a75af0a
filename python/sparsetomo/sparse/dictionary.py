"""A dictionary of atoms."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparsetomo import _core
from sparsetomo._arguments import as_count, copy_read_only
from sparsetomo._cast import cast_atoms
from sparsetomo._files import PathLike, read_archive, write_archive
from sparsetomo.sparse._arrays import Array, as_floats, as_matrix, as_rows, as_shape

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Dictionary:
    """Atoms of which signals are sparse combinations.

    Args:
        matrix: (length, atoms), real or complex, one atom a column. It is copied.
        signal_shape: the shape of a signal before it is flattened in row order, such as (8, 8)
            for patches. Solvers then take signals in that shape too, and `plot` draws it.

    Attributes:
        signal_shape: as above; (length,) by default.
        code_shape: the shape of a code; (atoms,) unless the atoms form a grid.
        dtype: the scalar type of the atoms.
    """

    signal_shape: tuple[int, ...]
    code_shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _matrix: Array | None = None

    def __init__(self, matrix: ArrayLike, signal_shape: int | tuple[int, ...] | None = None):
        self._matrix = copy_read_only(as_matrix(matrix, "matrix"))
        if not np.isfinite(self._matrix).all():
            raise ValueError("matrix must be finite, with no NaN")
        length, atoms = self._matrix.shape
        self.signal_shape = as_shape(
            length if signal_shape is None else signal_shape, "signal_shape"
        )
        self.code_shape, self.dtype = (atoms,), self._matrix.dtype
        if math.prod(self.signal_shape) != length:
            raise ValueError(f"signal_shape {self.signal_shape} does not hold {length} values")

    @property
    def shape(self) -> tuple[int, int]:
        """(length of a signal, number of atoms)."""
        return math.prod(self.signal_shape), math.prod(self.code_shape)

    @property
    def matrix(self) -> Array:
        """The read-only (length, atoms) array. A structured dictionary builds it on first use."""
        if self._matrix is None:
            length, atoms = self.shape
            _core.require_memory(
                4.0 * self.dtype.itemsize * length * atoms, f"the matrix of {self}"
            )
            self._matrix = copy_read_only(
                self._analyze_rows(np.eye(length, dtype=self.dtype)).conj()
            )
        return self._matrix

    @property
    def atom_norms(self) -> Array:
        """The Euclidean norm of each atom, (atoms,)."""
        return np.linalg.norm(self.matrix, axis=0)

    def synthesize(self, codes: ArrayLike) -> Array:
        """The signals D s of codes (..., atoms), with shape (..., *signal_shape)."""
        rows, batch, _ = as_rows(as_floats(codes, "codes"), self.code_shape, "codes")
        return self._synthesize_rows(rows).reshape(*batch, *self.signal_shape)

    def analyze(self, signals: ArrayLike) -> Array:
        """The correlations D^H y of signals (..., length), with shape (..., *code_shape)."""
        rows, batch, _ = as_rows(as_floats(signals, "signals"), self.signal_shape, "signals")
        return self._analyze_rows(rows).reshape(*batch, *self.code_shape)

    def _synthesize_rows(self, rows: Array) -> Array:
        return rows @ self.matrix.T

    def _analyze_rows(self, rows: Array) -> Array:
        return (rows.conj() @ self.matrix).conj()

    def plot(self, path: PathLike | None = None, *, count: int = 256) -> "Figure":
        """Draw up to `count` atoms, evenly chosen, each on its own scale. `path` saves the image.

        Atoms of two axes, or of a square length, are images, and others curves. Of a complex
        atom the real part is drawn.
        """
        from sparsetomo.sparse._plot import plot_atoms

        total = self.shape[1]
        count = min(as_count(count, "count", maximum=4096), total)
        atoms = [self.synthesize(np.eye(1, total, i * total // count)[0]) for i in range(count)]
        return plot_atoms(np.real(atoms), total, path)

    def save(self, path: PathLike, *, dtype: DTypeLike | None = None) -> None:
        """Write the matrix to a `.npz` file. A `dtype` such as "float16" makes the file smaller."""
        matrix = cast_atoms(self.matrix, self.dtype if dtype is None else dtype)
        arrays = {"matrix": matrix, "signal_shape": self.signal_shape}
        write_archive(path, "dictionary", arrays)

    @staticmethod
    def load(path: PathLike) -> Dictionary:
        """Read a file that `save` wrote."""
        arrays = read_archive(path, "dictionary")
        try:
            return Dictionary(arrays["matrix"], arrays["signal_shape"].tolist())
        except KeyError as error:
            raise ValueError(f"{path} is not a whole dictionary: it has no array {error}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype) if copy else np.asarray(self.matrix, dtype)

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.signal_shape))
        return f"<{type(self).__name__}: {self.shape[1]} atoms of {size} values, {self.dtype}>"
