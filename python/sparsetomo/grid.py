"""The pixels or voxels that an object is drawn or imaged on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_number, as_vector
from sparsetomo._value import Value


@dataclass(frozen=True)
class Grid(Value):
    """The imaging domain. Images are `[iy, ix]` and volumes `[iz, iy, ix]`; y grows with the row.

    Attributes:
        shape: Pixels along (y, x), or voxels along (z, y, x).
        pixel: The side of a pixel, in metres.
        center: The (x, y) or (x, y, z) of the grid's middle, in metres. By default the origin.
        radius: If given, only pixels centred within this many metres of `center` are imaged.
    """

    shape: tuple[int, ...]
    pixel: float
    center: tuple[float, ...] = ()
    radius: float | None = None

    if TYPE_CHECKING:

        @property
        def _native(self) -> Any: ...

    def __post_init__(self) -> None:
        if np.shape(self.shape) not in ((2,), (3,)):
            raise ValueError(f"grid shape must be (ny, nx) or (nz, ny, nx), not {self.shape!r}")
        shape = tuple(as_count(count, "grid shape") for count in self.shape)
        center = tuple(as_vector(self.center, "grid center").tolist()) or (0.0,) * len(shape)
        if len(center) != len(shape):
            expected = "(x, y)" if len(shape) == 2 else "(x, y, z)"
            raise ValueError(f"grid center must be {expected}, not {self.center!r}")
        pixel = as_number(self.pixel, "grid pixel")
        radius = None if self.radius is None else as_number(self.radius, "grid radius")
        native = _core.Grid(shape, pixel, center, radius)
        self._set_fields(shape=shape, pixel=pixel, center=center, radius=radius, _native=native)

    @classmethod
    def square(cls, pixels: int, side: float, center: tuple[float, ...] = (0.0, 0.0)) -> Self:
        """`pixels` by `pixels`, over a square of `side` metres."""
        return cls._make_box(2, pixels, side, center)

    @classmethod
    def disc(cls, pixels: int, radius: float, center: tuple[float, ...] = (0.0, 0.0)) -> Self:
        """`pixels` across a disc of `radius` metres. Antennas may stand in the square's corners."""
        return cls._make_round(2, pixels, radius, center)

    @classmethod
    def cube(cls, pixels: int, side: float, center: tuple[float, ...] = (0.0, 0.0, 0.0)) -> Self:
        """`pixels` voxels along each edge of a cube of `side` metres."""
        return cls._make_box(3, pixels, side, center)

    @classmethod
    def ball(cls, pixels: int, radius: float, center: tuple[float, ...] = (0.0, 0.0, 0.0)) -> Self:
        """`pixels` voxels across a ball of `radius` metres."""
        return cls._make_round(3, pixels, radius, center)

    @classmethod
    def _make_box(cls, rank: int, pixels: int, side: float, center: tuple[float, ...]) -> Self:
        pixels = as_count(pixels, "pixels")
        return cls((pixels,) * rank, as_number(side, "side") / pixels, center)

    @classmethod
    def _make_round(cls, rank: int, pixels: int, radius: float, center: tuple[float, ...]) -> Self:
        radius = as_number(radius, "radius")
        if not radius > 0:
            raise ValueError(f"radius must be a positive length in metres, not {radius}")
        return cls._make_box(rank, pixels, 2 * radius, center).replace(radius=radius)

    @property
    def rank(self) -> int:
        """2 for an image, 3 for a volume."""
        return len(self.shape)

    @property
    def x(self) -> NDArray[np.float64]:
        """The x of each column's pixel centres, in metres: (nx,)."""
        return self._compute_centers(0)

    @property
    def y(self) -> NDArray[np.float64]:
        """The y of each row's pixel centres, in metres: (ny,)."""
        return self._compute_centers(1)

    @property
    def z(self) -> NDArray[np.float64]:
        """The z of each slice of a volume, in metres: (nz,)."""
        if self.rank == 2:
            raise AttributeError("a 2-D grid has no z")
        return self._compute_centers(2)

    @property
    def extent(self) -> tuple[float, ...]:
        """The outer edges in metres: (left, right, bottom, top), as `imshow` takes them.

        A volume adds the lowest and the highest z.
        """
        halves = (count * self.pixel / 2 for count in self.shape[::-1])
        pairs = zip(self.center, halves, strict=True)
        return tuple(middle + sign * half for middle, half in pairs for sign in (-1, 1))

    @property
    def region(self) -> NDArray[np.bool_]:
        """True for the pixels that are imaged, in the grid's shape."""
        return self._native.compute_region().view(bool).reshape(self.shape)

    def _get_axes(self) -> dict[str, NDArray[np.float64]]:
        """`x`, `y` and, for a volume, `z`, by name."""
        return {"xyz"[axis]: self._compute_centers(axis) for axis in range(self.rank)}

    def _compute_centers(self, axis: int) -> NDArray[np.float64]:
        count = self.shape[-1 - axis]
        return self.center[axis] + (np.arange(count) - (count - 1) / 2) * self.pixel
