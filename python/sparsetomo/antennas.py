"""Transmitters and receivers. Units are SI."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_count, as_number, as_points, as_vector
from sparsetomo._value import Value


def ring(count: int, radius: float, start_angle: float = 0.0) -> NDArray[np.float64]:
    """`count` points (count, 2) on a circle of `radius` metres about the origin.

    They run anticlockwise from `start_angle`, in radians from +x.
    """
    return _core.ring(
        as_count(count, "count"), as_number(radius, "radius"), as_number(start_angle, "start_angle")
    )


class Antennas(Value):
    """Base of the antenna types, whose fields are arrays with one row per antenna."""

    _description: ClassVar[str]
    rank: ClassVar[int] = 2

    def _list_arrays(self) -> list[NDArray[np.float64]]:
        return [getattr(self, field.name) for field in fields(self)]

    def _set_vectors(self, **arrays: ArrayLike) -> None:
        name = self._description
        self._set_fields(
            **{key: as_points(rows, f"the {key} of {name}", 3) for key, rows in arrays.items()}
        )
        counts = [len(array) for array in self._list_arrays()]
        if counts[0] != counts[1]:
            first, second = arrays
            raise ValueError(f"{name} have {counts[0]} {first}, but {counts[1]} {second}")

    @property
    def _native(self) -> Any:
        return getattr(_core, type(self).__name__)(*self._list_arrays())

    def __len__(self) -> int:
        return len(self._list_arrays()[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and all(
            map(np.array_equal, self._list_arrays(), other._list_arrays(), strict=True)
        )

    def __repr__(self) -> str:
        return f"<{len(self)} {self._description}>"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LineSources(Antennas):
    """Unit line sources, each radiating (i/4) H0(k r).

    Attributes:
        positions: (n, 2), in metres.
    """

    positions: NDArray[np.float64]
    _description = "line sources"

    def __init__(self, positions: ArrayLike) -> None:
        self._set_fields(positions=as_points(positions, "the positions of transmitters"))


@dataclass(frozen=True, eq=False, init=False, repr=False)
class PlaneWaves(Antennas):
    """Unit plane waves exp(ik (x cos a + y sin a)).

    Attributes:
        angles: The directions a in which they travel, in radians from +x: (n,).
    """

    angles: NDArray[np.float64]
    _description = "plane waves"

    def __init__(self, angles: ArrayLike) -> None:
        self._set_fields(angles=as_vector(angles, "the angles of transmitters"))


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dipoles(Antennas):
    """3-D transmitters or receivers.

    A dipole along p radiates (I + grad grad / k^2) exp(ikr) / (4 pi r) p, and reads p . E.

    Attributes:
        positions: (n, 3), in metres.
        axes: (n, 3); of unit length for unit dipoles.
    """

    positions: NDArray[np.float64]
    axes: NDArray[np.float64]
    _description = "dipoles"
    rank = 3

    def __init__(self, positions: ArrayLike, axes: ArrayLike) -> None:
        self._set_vectors(positions=positions, axes=axes)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class VectorPlaneWaves(Antennas):
    """3-D plane waves, each with the electric field polarization * exp(ik direction . r).

    Attributes:
        directions: Unit vectors along which they travel: (n, 3).
        polarizations: Perpendicular to those: (n, 3).
    """

    directions: NDArray[np.float64]
    polarizations: NDArray[np.float64]
    _description = "vector plane waves"
    rank = 3

    def __init__(self, directions: ArrayLike, polarizations: ArrayLike) -> None:
        self._set_vectors(directions=directions, polarizations=polarizations)


type Transmitters = LineSources | PlaneWaves | Dipoles | VectorPlaneWaves
