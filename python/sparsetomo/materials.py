"""Dielectric materials whose permittivity depends on frequency. Units are SI."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo._arguments import as_number, as_numbers
from sparsetomo._value import Value

VACUUM_PERMITTIVITY = 8.8541878128e-12  # In farads per metre.
# Tissue's slowest relaxation takes about 0.02 s, so a larger value was given in picoseconds.
_MAX_RELAXATION_SECONDS = 0.1

type Pole = tuple[float, float, float]


def loss_to_conductivity(loss: Any, hertz: Any) -> Any:
    """The conductivity in S/m of `loss`, the imaginary part of a relative permittivity."""
    return loss * (2 * np.pi * VACUUM_PERMITTIVITY * hertz)


@dataclass(frozen=True)
class RelaxationModel(Value):
    """Base of `Debye` and `ColeCole`."""

    static: float
    infinite: float
    relaxation_time: float

    def __post_init__(self) -> None:
        kind = type(self).__name__
        for name, value in list(vars(self).items()):
            if name != "extra_poles":
                self._set_fields(**{name: as_number(value, f"the {name} of a {kind} material")})
        if not 1 <= self.infinite <= self.static < np.inf:
            raise ValueError(
                f"a {kind} material needs static >= infinite >= 1, "
                f"not {self.static:g} and {self.infinite:g}"
            )
        conductivity, poles = self._get_loss_terms()
        if not 0 <= conductivity < np.inf:
            raise ValueError(f"conductivity must be finite and at least 0, not {conductivity:g}")
        for increment, seconds, alpha in poles:
            if not 0 < seconds <= _MAX_RELAXATION_SECONDS:
                raise ValueError(
                    f"relaxation_time must be above 0 and at most {_MAX_RELAXATION_SECONDS} "
                    f"seconds, not {seconds:g}; write 8.3 ps as 8.3e-12"
                )
            if not (0 <= alpha < 1 and 0 <= increment < np.inf):
                raise ValueError(
                    f"a pole needs 0 <= alpha < 1 and an increment of at least 0, "
                    f"not {alpha:g} and {increment:g}"
                )

    def _get_loss_terms(self) -> tuple[float, list[Pole]]:
        """The ionic conductivity, and the (increment, relaxation time, alpha) of each pole."""
        raise NotImplementedError

    def complex_permittivity(self, frequency: ArrayLike) -> NDArray[np.complex128]:
        """The relative permittivity at `frequency` hertz. Loss is a positive imaginary part."""
        hertz = as_numbers(frequency, "frequency")
        if not (np.isfinite(hertz) & (hertz > 0)).all():
            raise ValueError(f"frequencies must be positive and finite, not {hertz}")
        conductivity, poles = self._get_loss_terms()
        return sum(
            (
                increment / (1 + (-2j * np.pi * hertz * seconds) ** (1 - alpha))
                for increment, seconds, alpha in poles
            ),
            self.infinite + 1j * conductivity / loss_to_conductivity(1.0, hertz),
        )


@dataclass(frozen=True)
class Debye(RelaxationModel):
    """infinite + (static - infinite) / (1 - i w tau) + i conductivity / (w eps0).

    Attributes:
        static: The relative permittivity well below the relaxation frequency.
        infinite: The relative permittivity well above it.
        relaxation_time: tau, in seconds.
        conductivity: The ionic conductivity, in S/m.
    """

    conductivity: float = 0.0

    def _get_loss_terms(self) -> tuple[float, list[Pole]]:
        return self.conductivity, [(self.static - self.infinite, self.relaxation_time, 0.0)]


@dataclass(frozen=True)
class ColeCole(RelaxationModel):
    """A `Debye` material with a broadened pole: (static - infinite) / (1 + (-i w tau)^(1 - alpha)).

    Attributes:
        alpha: The broadening, from 0 (a Debye pole) to below 1.
        conductivity: The ionic conductivity, in S/m.
        extra_poles: Rows of (permittivity increment, relaxation time, alpha) to add, as in the
            four-pole models of tissue.
    """

    alpha: float
    conductivity: float = 0.0
    extra_poles: tuple[Pole, ...] = ()

    def __post_init__(self) -> None:
        rows = as_numbers(self.extra_poles, "extra_poles")
        if rows.size and rows.shape[1:] != (3,):
            raise ValueError("extra_poles must be rows of (increment, relaxation_time, alpha)")
        self._set_fields(extra_poles=tuple(map(tuple, rows.tolist())))
        super().__post_init__()

    def _get_loss_terms(self) -> tuple[float, list[Pole]]:
        first = (self.static - self.infinite, self.relaxation_time, self.alpha)
        return self.conductivity, [first, *self.extra_poles]
