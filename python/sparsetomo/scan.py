"""The description of a scan: antennas, frequencies and the medium. Units are SI."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import (
    as_number,
    as_numbers,
    as_points,
    as_vector,
    broadcast_argument,
    split_masked,
)
from sparsetomo._value import Value
from sparsetomo.antennas import Antennas, Dipoles, Transmitters
from sparsetomo.materials import RelaxationModel, loss_to_conductivity


@dataclass(frozen=True, init=False)
class Medium(Value):
    """The background: one value of each property, or one for each of a setup's frequencies.

    In a medium that varies with frequency, maps hold the values at the lowest frequency. Maps
    without dispersion terms differ from the medium by the same amount at every frequency; a
    `Result` carries the object's own dispersion.

    Attributes:
        permittivity: Relative.
        conductivity: In S/m.
    """

    permittivity: float | tuple[float, ...]
    conductivity: float | tuple[float, ...]

    def __init__(self, permittivity: ArrayLike = 1.0, conductivity: ArrayLike = 0.0) -> None:
        for name, argument in (("permittivity", permittivity), ("conductivity", conductivity)):
            values = as_vector(argument, f"the {name} of a Medium").tolist()
            self._set_fields(**{name: values[0] if len(values) == 1 else tuple(values)})


type Material = complex | Medium | RelaxationModel


@dataclass(frozen=True)
class MetalWall(Value):
    """A perfectly conducting circular wall about the origin, with the antennas inside it.

    Attributes:
        radius: In metres.
    """

    radius: float

    def __post_init__(self) -> None:
        self._set_fields(radius=as_number(self.radius, "the wall's radius"))

    @property
    def _native(self) -> Any:
        return _core.MetalWall(self.radius)


@dataclass(frozen=True)
class DielectricWall(Value):
    """A circular wall about the origin, with the antennas inside it and air outside it.

    Attributes:
        radius: Of the inner surface, in metres.
        thickness: In metres.
        permittivity: Relative, with loss as a positive imaginary part.
    """

    radius: float
    thickness: float
    permittivity: complex

    def __post_init__(self) -> None:
        self._set_fields(
            radius=as_number(self.radius, "the wall's radius"),
            thickness=as_number(self.thickness, "the wall's thickness"),
            permittivity=as_number(
                self.permittivity, "the wall's permittivity", allow_complex=True
            ),
        )

    @property
    def _native(self) -> Any:
        return _core.DielectricWall(self.radius, self.thickness, self.permittivity)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Setup(Value):
    """The scanner: frequencies, antennas, background medium, polarization and enclosure.

    Attributes:
        frequencies: One or several, in hertz. Read back as (n,).
        transmitters: `LineSources` or `PlaneWaves`; in 3-D, `Dipoles` or `VectorPlaneWaves`.
        receivers: Positions (n, 2), in metres; in 3-D, `Dipoles`.
        background: A `Medium`, a `Debye` or `ColeCole` material, or a relative permittivity.
            That may be complex at one frequency, with loss as a positive imaginary part.
        polarization: In 2-D, "TM" if the fields are E_z, or "TE" if they are H_z.
        enclosure: In 2-D, the tank's `MetalWall` or `DielectricWall`, if it has one.
    """

    frequencies: NDArray[np.float64]
    transmitters: Transmitters
    receivers: Any
    background: Material
    polarization: str
    enclosure: MetalWall | DielectricWall | None

    if TYPE_CHECKING:

        @property
        def _native(self) -> Any: ...

    def __init__(
        self,
        frequencies: ArrayLike,
        transmitters: Transmitters,
        receivers: ArrayLike | Dipoles,
        background: Material = 1.0,
        polarization: str = "TM",
        enclosure: MetalWall | DielectricWall | None = None,
    ) -> None:
        if not isinstance(transmitters, Antennas):
            raise ValueError(
                "transmitters must be LineSources(positions) or PlaneWaves(angles); in 3-D, "
                "Dipoles(positions, axes) or VectorPlaneWaves(directions, polarizations)"
            )
        if not isinstance(polarization, str) or polarization.upper() not in ("TM", "TE"):
            raise ValueError(f'polarization must be "TM" or "TE", not {polarization!r}')
        if not isinstance(enclosure, MetalWall | DielectricWall | None):
            raise ValueError(
                f"enclosure must be a MetalWall or a DielectricWall, not {enclosure!r}"
            )
        if not isinstance(background, Medium | RelaxationModel):
            number = as_numbers(background, "background", allow_complex=True)
            if number.size != 1:
                raise ValueError("background must be one number or a Medium, Debye or ColeCole")
            background = number.item()
        self._set_fields(
            frequencies=as_vector(frequencies, "frequencies"),
            transmitters=transmitters,
            receivers=receivers
            if isinstance(receivers, Dipoles)
            else as_points(receivers, "receivers"),
            background=background,
            polarization=polarization.upper(),
            enclosure=enclosure,
        )
        medium = self.medium
        native = _core.Setup(
            self.frequencies,
            transmitters._native,
            self.receiver_positions,
            getattr(self.receivers, "axes", np.empty((0, 3))),
            *np.atleast_1d(medium.permittivity, medium.conductivity),
            self.polarization == "TE",
            enclosure and enclosure._native,
        )
        self._set_fields(_native=native)

    @property
    def receiver_positions(self) -> NDArray[np.float64]:
        """(n, rank), in metres."""
        return getattr(self.receivers, "positions", self.receivers)

    @property
    def rank(self) -> int:
        """2 or 3: the dimension of the scan."""
        return self.receiver_positions.shape[1]

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of this setup's fields: (frequencies, receivers, transmitters)."""
        return len(self.frequencies), len(self.receivers), len(self.transmitters)

    @property
    def medium(self) -> Medium:
        """`background`, converted to a `Medium`."""
        return self._to_medium(self.background, "background")

    def _to_medium(self, material: Material, name: str) -> Medium:
        """Any material, tabulated at this setup's frequencies."""
        if isinstance(material, Medium):
            return material
        if isinstance(material, RelaxationModel):
            values = material.complex_permittivity(self.frequencies)
            return Medium(values.real, loss_to_conductivity(values.imag, self.frequencies))
        value = as_number(material, name, allow_complex=True)
        return Medium(value.real, self._to_conductivity(value.imag, name) if value.imag else 0)

    def _tabulate_material(self, material: Material, name: str) -> NDArray[np.float64]:
        """The permittivity and the conductivity at each frequency: (2, frequency)."""
        medium, count = self._to_medium(material, name), len(self.frequencies)
        pair = medium.permittivity, medium.conductivity
        return np.array([broadcast_argument(np.array(values), (count,), name) for values in pair])

    @property
    def wavenumbers(self) -> NDArray[np.complex128]:
        """The background's wavenumber at each frequency, in radians per metre."""
        return np.array([self._native.wavenumber(index) for index in range(len(self.frequencies))])

    @property
    def _map_background(self) -> tuple[float, float]:
        """A map's permittivity and conductivity outside the object: at the lowest frequency."""
        table = self._tabulate_material(self.background, "background")
        return tuple(table[:, self.frequencies.argmin()])

    def _as_fields(self, readings: Any, name: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Readings in this setup's shape, and a mask that is true where they are present."""
        values, present = split_masked(readings, name, allow_complex=True)
        if self.shape not in (values.shape, (1, *values.shape)):
            raise ValueError(
                f"{name} has shape {values.shape}, but the setup needs "
                f"(frequencies, receivers, transmitters) = {self.shape}"
            )
        return values.reshape(self.shape), present.reshape(self.shape)

    def _to_conductivity(self, imaginary_permittivity: Any, name: str) -> Any:
        if len(self.frequencies) > 1:
            raise ValueError(
                f"{name} can be complex at one frequency only; with several, give permittivity "
                "and conductivity"
            )
        return loss_to_conductivity(imaginary_permittivity, self.frequencies.sum())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Setup) and self._native.equals(other._native)

    def __hash__(self) -> int:
        return hash((self.shape, self.frequencies.tobytes()))

    def __repr__(self) -> str:
        return (
            f"<Setup: {describe_frequencies(self.frequencies)}, {repr(self.transmitters)[1:-1]}, "
            f"{len(self.receivers)} receivers, in permittivity "
            f"{describe_range(self.medium.permittivity)} and "
            f"{describe_range(self.medium.conductivity, 'S/m')}"
            f"{', TE' if self.polarization == 'TE' else ''}"
            f"{f', inside {self.enclosure}' if self.enclosure else ''}>"
        )


def describe_frequencies(frequencies: NDArray[np.float64]) -> str:
    """Such as "400 MHz" or "9 frequencies from 2 GHz to 10 GHz"."""
    lowest, highest = (
        f"{hertz / 1e9:.4g} GHz" if hertz >= 1e9 else f"{hertz / 1e6:.4g} MHz"
        for hertz in (frequencies.min(), frequencies.max())
    )
    if len(frequencies) == 1:
        return lowest
    return f"{len(frequencies)} frequencies from {lowest} to {highest}"


def describe_range(values: Any, unit: str = "") -> str:
    """Such as "0.5 m" or "0.5 to 2 m"."""
    low, high = (f"{value:.4g}" for value in (np.min(values), np.max(values)))
    return f"{low if low == high else f'{low} to {high}'} {unit}".rstrip()
