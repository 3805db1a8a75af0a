"""A mosaic of atoms."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from sparsetomo._files import PathLike
from sparsetomo.plotting.figures import create_figure, save_figure
from sparsetomo.sparse._arrays import Array


def plot_atoms(atoms: Array, total: int, path: PathLike | None) -> Figure:
    """Draw real `atoms` (count, ...), which were chosen from `total`, in reading order."""
    count, length = len(atoms), atoms[0].size
    peaks = np.abs(atoms).max(axis=tuple(range(1, atoms.ndim)), keepdims=True)
    atoms = atoms / np.where(peaks > 0, peaks, 1)
    if atoms.ndim == 2 and math.isqrt(length) ** 2 == length:
        atoms = atoms.reshape(count, math.isqrt(length), -1)
    columns = math.ceil(math.sqrt(count))
    figure = create_figure(path, 7, 7)
    axes = figure.subplots()
    if atoms.ndim == 2:
        x = np.linspace(0, 0.85, length)
        curves = [
            np.c_[i % columns + x, 0.42 * atom - i // columns] for i, atom in enumerate(atoms)
        ]
        axes.add_collection(LineCollection(curves, linewidths=0.7))
        axes.autoscale()
    else:
        grey = colormaps["gray"].with_extremes(bad="steelblue")
        axes.imshow(_tile_atoms(atoms, columns), grey, vmin=-1, vmax=1, interpolation="nearest")
    axes.set_axis_off()
    axes.set_title(f"{count} atoms" if count == total else f"{count} of {total} atoms")
    return save_figure(figure, path)


def _tile_atoms(atoms: Array, columns: int) -> Array:
    """One image with NaN between the atoms. Axes past the second stand side by side."""
    tiles = np.moveaxis(atoms, 2, -1).reshape(*atoms.shape[:2], -1)
    margins = ((0, -len(tiles) % columns), (1, 0), (1, 0))
    tiles = np.pad(tiles, margins, constant_values=np.nan)
    rows = tiles.reshape(-1, columns, *tiles.shape[1:]).swapaxes(1, 2)
    mosaic = rows.reshape(-1, columns * tiles.shape[2])
    return np.pad(mosaic, (0, 1), constant_values=np.nan)
