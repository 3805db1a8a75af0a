"""Anti-aliased rasterization of shapes: each pixel holds the mean over its area.

A shape is a signed distance function of (x, y) or (x, y, z) about its centre, negative inside.
The coverage of a sample at distance d from a straight edge is about 1/2 - d / spacing, so a small
supersampling factor is as accurate as hundreds of point-in-shape tests per pixel.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

from sparsetomo import _core
from sparsetomo.grid import Grid

type SignedDistance = Callable[..., Any]


class Rasterizer:
    """Coordinates are about the grid's centre, in units of the imaged region's half width."""

    def __init__(
        self, grid: Grid, background: complex, dtype: DTypeLike, supersampling: int
    ) -> None:
        self.grid, self._background, self._supersampling = grid, background, supersampling
        self.unit = min(min(grid.shape) * grid.pixel / 2, grid.radius or np.inf)
        self._spacing = grid.pixel / supersampling / self.unit
        shape = [count * supersampling for count in grid.shape]
        _core.require_memory(64 * np.prod(shape, dtype=float), "rasterization on this grid")
        self._samples = [(np.arange(n) - (n - 1) / 2) * self._spacing for n in shape[::-1]]
        # Stored relative to the background, so that uncovered pixels equal it exactly.
        self._contrast = np.zeros(shape, np.result_type(dtype, background))
        self._outside = ~grid.region

    def clear(self) -> None:
        self._contrast.fill(0)

    def draw_shape(
        self,
        shape: SignedDistance,
        center: Any,
        size: float,
        value: complex,
        angle: float = 0.0,
        blur: float = 0.0,
        end_value: complex | None = None,
    ) -> None:
        """Composite a shape with bounding radius `size` over the image, turned by `angle` about z.

        Coverage rises over the width `blur` inside the edge. With `end_value`, the fill is a
        linear gradient from `value`.
        """
        half_extent = size + self._spacing
        window, offsets = [], []
        for axis, (samples, middle) in enumerate(zip(self._samples, center, strict=True)):
            window.append(
                slice(*samples.searchsorted((middle - half_extent, middle + half_extent)))
            )
            offsets.append((samples[window[-1]] - middle).reshape(-1, *[1] * axis))
        x, y, *z = offsets
        if angle:
            x, y = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        if blur:
            coverage = np.sin(np.pi / 2 * (-shape(x, y, *z) / blur).clip(0, 1)) ** 2
        else:
            coverage = (0.5 - shape(x, y, *z) / self._spacing).clip(0, 1)
        if end_value is not None:
            value = value + (end_value - value) * (0.5 + x / (2 * size)).clip(0, 1)
        patch = self._contrast[*window[::-1]]
        patch += coverage * (value - self._background - patch)

    def get_image(self) -> NDArray[Any]:
        step, total = self._supersampling, self._contrast
        for axis in range(total.ndim):
            leading = [slice(None)] * axis
            total = functools.reduce(np.add, (total[*leading, i::step] for i in range(step)))
        contrast = total / step**total.ndim
        return self._background + np.where(self._outside, 0, contrast)


def _compute_norm(components: Any) -> Any:
    return np.sqrt(sum(component * component for component in components))


def make_ball(radius: float) -> SignedDistance:
    """A disc in 2-D."""
    return lambda *point: _compute_norm(point) - radius


def make_ellipsoid(*semi_axes: float) -> SignedDistance:
    """An ellipse in 2-D."""

    def compute_distance(*point: Any) -> Any:
        # The level set over its gradient, which is exact at the edge.
        scaled = list(map(np.divide, point, semi_axes, strict=True))
        level = _compute_norm(scaled) + 1e-9
        gradient_norm = _compute_norm(map(np.divide, scaled, semi_axes, strict=True)) + 1e-9 / min(
            semi_axes
        )
        return (level - 1) * level / gradient_norm

    return compute_distance


def make_box(*half_sides: float) -> SignedDistance:
    """A rectangle in 2-D."""
    return lambda *point: functools.reduce(
        np.maximum, (abs(x) - half for x, half in zip(point, half_sides, strict=True))
    )


def make_cylinder(radius: float, half_height: float) -> SignedDistance:
    """A cylinder along z."""
    return lambda x, y, z: np.maximum(make_ball(radius)(x, y), abs(z) - half_height)


def erode_shape(shape: SignedDistance, depth: float) -> SignedDistance:
    return lambda *point: shape(*point) + depth


def _sample_disc(_: Generator, size: float) -> SignedDistance:
    return make_ball(size)


def _sample_ellipse(rng: Generator, size: float) -> SignedDistance:
    return make_ellipsoid(size, size * rng.uniform(0.3, 0.9))


def _sample_box(rng: Generator, size: float) -> SignedDistance:
    diagonal = rng.uniform(0.15, np.pi / 4)
    return make_box(size * np.cos(diagonal), size * np.sin(diagonal))


def _sample_polygon(rng: Generator, size: float) -> SignedDistance:
    side_count = rng.integers(3, 7)
    vertex_angles = (
        2 * np.pi * (np.arange(side_count) + rng.uniform(-0.2, 0.2, side_count)) / side_count
    )
    spans = np.diff(vertex_angles, append=vertex_angles[0] + 2 * np.pi)
    edges = list(zip(vertex_angles + spans / 2, size * np.cos(spans / 2), strict=True))
    return lambda x, y: np.max([x * np.cos(a) + y * np.sin(a) - apothem for a, apothem in edges], 0)


def _sample_ring(rng: Generator, size: float) -> SignedDistance:
    half_width = size * rng.uniform(0.1, 0.3)
    middle = make_ball(size - half_width)
    return lambda x, y: abs(middle(x, y)) - half_width


def _sample_arc(rng: Generator, size: float) -> SignedDistance:
    ring, cut = _sample_ring(rng, size), size * rng.uniform(-0.2, 0.7)
    return lambda x, y: np.maximum(ring(x, y), x - cut)


def _sample_stroke(rng: Generator, size: float) -> SignedDistance:
    """Two joined line segments with round caps."""
    half_width = size * rng.uniform(0.1, 0.25)
    angles = np.cumsum(rng.uniform(1.2, 2.6, 3))
    points = (size - half_width) * np.exp(1j * angles)

    def compute_distance(x: Any, y: Any) -> Any:
        offset = x + 1j * y - points[1]
        segments = points[[0, 2]] - points[1]
        return (
            np.min(
                [
                    abs(offset - segment * (offset / segment).real.clip(0, 1))
                    for segment in segments
                ],
                0,
            )
            - half_width
        )

    return compute_distance


def _sample_blob(rng: Generator, size: float) -> SignedDistance:
    """A circle whose radius is modulated by four harmonics."""
    orders = np.arange(2, 6)[:, None, None]
    amplitudes = rng.uniform(0, 0.4, orders.shape) / orders
    phases = rng.uniform(0, 2 * np.pi, orders.shape)
    mean = size / (1 + amplitudes.sum())
    return lambda x, y: (
        np.hypot(x, y)
        - mean * (1 + (amplitudes * np.cos(orders * np.arctan2(y, x) + phases)).sum(0))
    )


SHAPE_FACTORIES = {
    "disc": _sample_disc,
    "ellipse": _sample_ellipse,
    "box": _sample_box,
    "polygon": _sample_polygon,
    "ring": _sample_ring,
    "arc": _sample_arc,
    "stroke": _sample_stroke,
    "blob": _sample_blob,
}
"""Each samples a random shape whose bounding circle has the radius `size`."""


def _sample_ellipsoid(rng: Generator, size: float) -> SignedDistance:
    return make_ellipsoid(*size * rng.permutation([1, *rng.uniform(0.4, 0.9, 2)]))


def _sample_cuboid(rng: Generator, size: float) -> SignedDistance:
    half_sides = rng.uniform(0.4, 1, 3)
    return make_box(*size * half_sides / np.linalg.norm(half_sides))


def _sample_cylinder(rng: Generator, size: float) -> SignedDistance:
    diagonal = rng.uniform(0.4, 1.2)
    return make_cylinder(size * np.cos(diagonal), size * np.sin(diagonal))


SOLID_FACTORIES = {
    "ball": _sample_disc,
    "ellipsoid": _sample_ellipsoid,
    "cuboid": _sample_cuboid,
    "cylinder": _sample_cylinder,
}
"""The same in 3-D."""
