"""The frequencies, medium, wall, grid and reference object that a scan file's sections describe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._arguments import as_vector
from sparsetomo._rasterization import Rasterizer, make_ball, make_box, make_cylinder, make_ellipsoid
from sparsetomo.grid import Grid
from sparsetomo.io import scan_schema as schema
from sparsetomo.io import scan_tables
from sparsetomo.io.arrays import read_array, read_labelled_array
from sparsetomo.io.readings import are_same_frequencies
from sparsetomo.maps import Maps, split_maps
from sparsetomo.materials import ColeCole
from sparsetomo.scan import DielectricWall, Material, Medium, MetalWall, Setup

# A disc that just fills a disc grid of 16 pixels loses 3 % of its area to the pixel boundary.
_MAX_CLIPPED_FRACTION = 0.04
# Samples across the grid, by its rank.
_MAX_SAMPLE_COUNT = {2: 2048, 3: 160}


def read_pair_array(source: schema.FileReference | None) -> NDArray[Any] | None:
    """A mask or weights, with receivers before transmitters."""
    if source is None:
        return None
    values, axes = read_labelled_array(source.file, source.variable)
    return values.T if axes == ["transmitter", "receiver"] else values


def make_frequencies(value: Any) -> NDArray[np.float64] | None:
    """In hertz, from a list, a sweep or a file."""
    if isinstance(value, schema.Sweep):
        value = np.linspace(value.start, value.stop, value.count)
    elif isinstance(value, schema.FileReference):
        value = scan_tables.read_frequencies(value.file, value.variable)
    if value is None:
        return None
    hertz = as_vector(value, "frequencies")
    if len(np.unique(hertz)) < len(hertz):
        raise ValueError("frequencies lists one frequency twice")
    return hertz


def make_wall(section: schema.Enclosure) -> MetalWall | DielectricWall:
    if section.thickness and section.permittivity:
        permittivity = section.permittivity * complex(1, section.loss_tangent)
        return DielectricWall(section.radius, section.thickness, permittivity)
    return MetalWall(section.radius)


def make_medium(section: schema.Background | None, hertz: NDArray[np.float64]) -> Material:
    """The background at these frequencies."""
    if section is None:
        return Medium()
    conductivity: Any = section.conductivity or [0.0]
    if model := section.debye or section.cole_cole:
        if section.frequencies or len(conductivity) > 1:
            raise ValueError(
                "background.debye and cole_cole take one conductivity and no frequencies"
            )
        return ColeCole(**{"alpha": 0.0, **dict(model)}, conductivity=conductivity[0])
    permittivity: Any = section.permittivity
    if table := section.table:
        if section.conductivity or section.frequencies:
            raise ValueError("background.table gives the frequencies and conductivity itself")
        return _interpolate_medium(hertz, *scan_tables.read_medium(table.file, table.variable))
    if section.frequencies:
        return _interpolate_medium(hertz, section.frequencies, permittivity, conductivity)
    return Medium(permittivity, conductivity)


def _interpolate_medium(hertz: NDArray[np.float64], tabulated: Any, *columns: Any) -> Medium:
    """`columns` are the permittivity and the conductivity at the `tabulated` frequencies."""
    distinct, order = np.unique(tabulated, return_index=True)
    if len(distinct) < len(tabulated) or set(map(len, columns)) - {1, len(distinct)}:
        raise ValueError("background needs one value, or one for each of its distinct frequencies")
    if not are_same_frequencies(hertz.clip(distinct[0], distinct[-1]), hertz):
        raise ValueError(
            f"background is tabulated from {distinct[0]:g} to {distinct[-1]:g} Hz, but the "
            f"scan is from {hertz.min():g} to {hertz.max():g} Hz"
        )
    return Medium(*(np.interp(hertz, distinct, np.resize(x, len(order))[order]) for x in columns))


def make_grid(section: schema.GridSection, rank: int) -> Grid:
    """A disc or ball, a square or cube, or pixels of a given size."""
    center = tuple(_check_length(section.center or [0.0] * rank, rank, "grid.center"))
    counts = section.pixels * rank if len(section.pixels) == 1 else section.pixels
    shape = tuple(_check_length(counts, rank, "grid.pixels"))
    if section.pixel:
        return Grid(shape, section.pixel, center)
    if len(set(shape)) > 1:
        raise ValueError(f"grid.pixels = {list(shape)} needs grid.pixel, the side of one pixel")
    if section.radius:
        return Grid._make_round(rank, shape[0], section.radius, center)
    assert section.side
    return Grid._make_box(rank, shape[0], section.side, center)


def _check_length[T](values: list[T], rank: int, key: str) -> list[T]:
    if len(values) != rank:
        raise ValueError(f"{key} has {len(values)} values, but a {rank}-D scan needs {rank}")
    return values


def make_reference(layers: list[schema.Layer], grid: Grid, setup: Setup) -> Maps:
    """The layers rasterized in order on the background, each pixel the mean over its area."""
    background = setup._map_background
    maps = [np.full(grid.shape, value) for value in background]
    metal = np.zeros(grid.shape, bool)
    for layer in layers:
        coverage = _compute_coverage(layer, grid)
        if layer.metal:
            covered = coverage * _read_material(layer.metal, grid) >= 0.5
            if not covered.any():
                raise ValueError("a metal reference covers no pixel's half: use more pixels")
            metal |= covered
            continue
        metal &= coverage < 0.5
        real, loss = (_read_material(x, grid) for x in (layer.permittivity, layer.conductivity))
        if np.iscomplexobj(real) and (np.imag(real) <= 0).all():
            real = np.conj(real)  # No material has gain, so this is loss under exp(+jwt).
        real, loss = split_maps(np.broadcast_to(real, grid.shape), loss, setup, "reference")
        for image, value in zip(maps, (real, background[1] if loss is None else loss), strict=True):
            image += coverage * (value - image)
    return Maps(*maps, metal=metal)


def _read_material(source: schema.FileReference | float | None, grid: Grid) -> Any:
    if not isinstance(source, schema.FileReference):
        return source
    values = read_array(source.file, source.variable)
    if values.shape != grid.shape:
        raise ValueError(f"{source.file} has shape {values.shape}, but the grid has {grid.shape}")
    return values


def _compute_coverage(layer: schema.Layer, grid: Grid) -> NDArray[Any]:
    """The fraction of each pixel that a layer's shape covers."""
    if not layer.list_shape_keys():
        return grid.region
    (key,), rank = layer.list_shape_keys(), grid.rank
    if schema.SHAPE_RANKS[key] != rank:
        keys = [name for name, shape_rank in schema.SHAPE_RANKS.items() if shape_rank == rank]
        raise ValueError(f"reference.{key} is not {rank}-D: use one of {', '.join(keys)}")
    supersampling = max(1, min(8, _MAX_SAMPLE_COUNT[rank] // max(grid.shape)))
    rasterizer = Rasterizer(grid, 0.0, float, supersampling)
    shape = getattr(layer, key)
    center = _check_length(shape.center or [0.0] * rank, rank, f"reference.{key}.center")
    size = getattr(shape, "size", None) or [2 * shape.radius] * rank
    size = [*size[:2], shape.height] if key == "cylinder" else size
    halves = np.divide(_check_length(size, rank, f"reference.{key}.size"), 2 * rasterizer.unit)
    if key in ("rectangle", "box"):
        outline, unit_measure = make_box(*halves), 2.0**rank
    elif key == "cylinder":
        outline, unit_measure = make_cylinder(*halves[1:]), 2 * np.pi
    else:
        outline = make_ball(halves[0]) if np.ptp(halves) == 0 else make_ellipsoid(*halves)
        unit_measure = np.pi if rank == 2 else 4 / 3 * np.pi
    offset = np.subtract(center, grid.center) / rasterizer.unit
    angle = np.radians(getattr(shape, "degrees", 0))
    rasterizer.draw_shape(outline, offset, float(np.linalg.norm(halves)), 1, angle)
    coverage = rasterizer.get_image().clip(0, 1)
    measure = coverage.sum() * (grid.pixel / rasterizer.unit) ** rank
    if measure < (1 - _MAX_CLIPPED_FRACTION) * unit_measure * halves.prod():
        raise ValueError("a reference shape reaches outside the grid: enlarge the grid to hold it")
    return coverage
