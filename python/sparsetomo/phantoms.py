"""Known objects for tests and training, as maps of relative permittivity.

Each value is the mean over its pixel. The random scenes and the Austria profile scale with the
grid's extent and not its pixels, so one seed gives the same scene on a finer grid.
`spheres`, `discs` and `shapes` take a 3-D grid.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_numbers, check_type
from sparsetomo._rasterization import (
    SHAPE_FACTORIES,
    SOLID_FACTORIES,
    Rasterizer,
    SignedDistance,
    erode_shape,
    make_ball,
)
from sparsetomo.grid import Grid

__all__ = ["austria", "cylinders", "discs", "shapes", "spheres"]

_MARGIN = 0.95  # Objects stay within this fraction of the grid's half width.


def cylinders(grid: Grid, rows: ArrayLike, background: complex = 1.0) -> NDArray[Any]:
    """A map (ny, nx) of cylinders, one (x, y, radius, permittivity) a row, lengths in metres.

    Later cylinders lie on top. Permittivities may be complex.
    """
    return _rasterize_balls(grid, rows, background, "xy")


def spheres(grid: Grid, rows: ArrayLike, background: complex = 1.0) -> NDArray[Any]:
    """`cylinders` in 3-D: a volume (nz, ny, nx), one (x, y, z, radius, permittivity) a row."""
    return _rasterize_balls(grid, rows, background, "xyz")


def _check_rank(grid: Grid, rank: int) -> None:
    check_type(grid, Grid, "grid")
    if grid.rank != rank:
        raise ValueError(f"this phantom is {rank}-D, but grid is {grid.rank}-D")


def _rasterize_balls(grid: Grid, rows: ArrayLike, background: complex, axes: str) -> NDArray[Any]:
    _check_rank(grid, len(axes))
    table = _check_finite(rows, "rows")
    if table.shape[1:] != (grid.rank + 2,) or not (table[:, -2].real > 0).all():
        raise ValueError(
            f"rows must each be ({', '.join(axes)}, radius, permittivity), with a positive radius"
        )
    outside = _check_scalar(background, "background")
    rasterizer = Rasterizer(grid, outside, table.dtype, supersampling=4 if grid.rank == 2 else 2)
    for row in table:
        center = (row[:-2].real - grid.center) / rasterizer.unit
        radius = row[-2].real / rasterizer.unit
        rasterizer.draw_shape(make_ball(radius), center, radius, row[-1])
    return rasterizer.get_image()


def austria(grid: Grid, permittivity: complex = 2.0, background: complex = 1.0) -> NDArray[Any]:
    """The Austria profile (ny, nx): two discs above a ring, at its usual size on a 2 m square."""
    _check_rank(grid, 2)
    value, outside = (
        _check_scalar(permittivity, "permittivity"),
        _check_scalar(background, "background"),
    )
    rasterizer = Rasterizer(grid, outside, np.result_type(value), supersampling=4)
    for x, y, radius, fill in (
        (0.3, 0.6, 0.2, value),
        (-0.3, 0.6, 0.2, value),
        (0.0, -0.2, 0.6, value),
        (0.0, -0.2, 0.3, outside),
    ):
        rasterizer.draw_shape(make_ball(radius), (x, y), radius, fill)
    return rasterizer.get_image()


def discs(
    grid: Grid,
    seed: int = 0,
    *,
    count: int | None = None,
    permittivity: tuple[complex, complex] = (1.0, 1.5),
    background: complex = 1.0,
) -> NDArray[Any]:
    """One to three discs, as Wei and Chen (2019) draw them: radius 0.15 to 0.4 m on a 2 m square.

    Args:
        grid: The pixels. On a 3-D grid the objects are balls.
        seed: Different seeds give unrelated scenes, also in stacks.
        count: If given, a stack of this many scenes.
        permittivity: The range that each object's value is drawn from. With complex bounds, the
            real and imaginary parts are drawn separately.
        background: The value outside the objects.

    Returns:
        A map in the grid's shape, or a stack of `count` of them.
    """
    return generate_scenes(_draw_random_discs, grid, seed, count, permittivity, background)


def shapes(
    grid: Grid,
    seed: int = 0,
    *,
    count: int | None = None,
    permittivity: tuple[complex, complex] = (1.0, 2.0),
    background: complex = 1.0,
) -> NDArray[Any]:
    """One to four ellipses, boxes, polygons, rings, arcs, strokes and blobs.

    Most have sharp edges and one value; some are blurred, graded, or hold an inclusion. The
    arguments are those of `discs`. In 3-D they are balls, ellipsoids, boxes and cylinders.
    """
    return generate_scenes(draw_random_shapes, grid, seed, count, permittivity, background)


type SceneGenerator = Callable[[Rasterizer, np.random.Generator, Callable[[], complex]], None]


def _draw_random_discs(
    rasterizer: Rasterizer, rng: np.random.Generator, sample_value: Callable[[], complex]
) -> None:
    for _ in range(rng.integers(1, 4)):
        radius = rng.uniform(0.15, 0.4)
        rasterizer.draw_shape(
            make_ball(radius), _sample_center(rasterizer, rng, radius), radius, sample_value()
        )


def draw_random_shapes(
    rasterizer: Rasterizer, rng: np.random.Generator, sample_value: Callable[[], complex]
) -> None:
    names = list(SHAPE_FACTORIES if rasterizer.grid.rank == 2 else SOLID_FACTORIES)
    # In descending size, so that large shapes do not occlude small ones.
    for size in np.sort(rng.uniform(0.12, 0.7, rng.integers(1, 5)))[::-1]:
        center, angle = _sample_center(rasterizer, rng, size), rng.uniform(0, 2 * np.pi)
        shape = _sample_shape(names, rng, size)
        blur = size * rng.uniform(0.2, 0.9) if rng.random() < 0.2 else 0.0
        end_value = sample_value() if rng.random() < 0.15 else None
        rasterizer.draw_shape(shape, center, size, sample_value(), angle, blur, end_value)
        if size > 0.3 and rng.random() < 0.3:
            inner = size * rng.uniform(0.2, 0.5)
            shape = _sample_shape(names, rng, inner)
            rasterizer.draw_shape(
                shape,
                center + size * rng.uniform(-0.3, 0.3, len(center)),
                inner,
                sample_value(),
                -angle,
            )


def make_scene_generator(
    names: list[str], sizes: tuple[float, float], coated: bool = False
) -> SceneGenerator:
    """A generator of one to three homogeneous shapes from `names`, with a shell if `coated`."""

    def draw_scene(
        rasterizer: Rasterizer, rng: np.random.Generator, sample_value: Callable[[], complex]
    ) -> None:
        for size in np.sort(rng.uniform(*sizes, rng.integers(1, 4)))[::-1]:
            center, angle = _sample_center(rasterizer, rng, size), rng.uniform(0, 2 * np.pi)
            shape = _sample_shape(names, rng, size)
            rasterizer.draw_shape(shape, center, size, sample_value(), angle)
            if coated:
                # The core's contrast can have either sign, as for fat under skin.
                core = 2 * sample_value() - sample_value() - 0.5
                rasterizer.draw_shape(
                    erode_shape(shape, rng.uniform(0.03, 0.12)), center, size, core, angle
                )

    return draw_scene


def _sample_shape(names: list[str], rng: np.random.Generator, size: float) -> SignedDistance:
    return (SHAPE_FACTORIES | SOLID_FACTORIES)[names[rng.integers(len(names))]](rng, size)


def _sample_center(
    rasterizer: Rasterizer, rng: np.random.Generator, size: float
) -> NDArray[np.float64]:
    """A uniform random centre for which an object of radius `size` is in the imaging domain."""
    while True:
        center = rng.uniform(-1, 1, rasterizer.grid.rank)
        if rasterizer.grid.radius is None or center @ center <= 1:
            return (_MARGIN - size) * center


def generate_scenes(
    draw_scene: SceneGenerator,
    grid: Grid,
    seed: int,
    count: int | None,
    permittivity: Any,
    background: complex = 1.0,
) -> NDArray[Any]:
    """Rasterize one scene (ny, nx), or a stack of `count`, each from its own random stream."""
    check_type(grid, Grid, "grid")
    seed = as_count(seed, "seed", minimum=0)
    scene_count = 1 if count is None else as_count(count, "count")
    value_range, outside = (
        _check_finite(permittivity, "permittivity"),
        _check_scalar(background, "background"),
    )
    if value_range.shape != (2,):
        raise ValueError("permittivity must be a range (low, high)")
    dtype = np.result_type(value_range, outside)
    _core.require_memory(scene_count * math.prod(grid.shape) * dtype.itemsize, "the stack")
    low, high = value_range.tolist()
    rasterizer = Rasterizer(grid, outside, dtype, supersampling=2)
    stack = np.empty((scene_count, *grid.shape), dtype)

    def sample_value() -> complex:
        real, imaginary = rng.random(2)
        drawn = low + complex(real * (high - low).real, imaginary * (high - low).imag)
        return drawn if dtype.kind == "c" else drawn.real

    for index in range(scene_count):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
        rasterizer.clear()
        draw_scene(rasterizer, rng, sample_value)
        stack[index] = rasterizer.get_image()
    return stack[0] if count is None else stack


def _check_finite(argument: Any, name: str) -> NDArray[Any]:
    values = as_numbers(argument, name, allow_complex=True)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity")
    return values


def _check_scalar(argument: Any, name: str) -> complex:
    values = _check_finite(argument, name)
    if values.size != 1:
        raise ValueError(f"{name} must be one number")
    return values.item()
