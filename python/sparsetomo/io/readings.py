"""The arguments and results of the readers of raw readings."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core

# Relative. A synthesizer's step size leaves a sweep a few parts per million off its nominal values.
FREQUENCY_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Layout:
    """What a scan file says about the readings.

    Attributes:
        requested: (receiver, transmitter), false for the pairs that it excludes.
        is_shared: Whether each antenna both transmits and receives.
        ports: The instrument's ports, from 1, for (receivers, transmitters), where known.
        frequencies: Those to use, in hertz; None for all.
        stored_frequencies: Those that an array holds, in hertz.
    """

    requested: NDArray[np.bool_]
    is_shared: bool
    ports: tuple[list[int] | None, list[int] | None]
    frequencies: NDArray[np.float64] | None
    stored_frequencies: NDArray[np.float64] | None

    def restrict_to(self, frequency: float) -> Self:
        """The layout of a file that holds this one frequency."""
        frequencies = np.array([frequency])
        return replace(self, frequencies=frequencies, stored_frequencies=frequencies)

    def select_frequencies(self, stored: NDArray[np.float64], name: object) -> NDArray[np.intp]:
        """The indices of the selected frequencies among those that a file stores."""
        if self.frequencies is None:
            return np.arange(len(stored))
        nearest = np.array([abs(stored - hertz).argmin() for hertz in self.frequencies])
        for hertz, found in zip(self.frequencies, stored[nearest], strict=True):
            if not are_same_frequencies(hertz, found):
                raise ValueError(f"{name} has no reading at {hertz:.9g} Hz, but at {found:.9g} Hz")
        return nearest

    def convert_antenna_numbers(
        self, pairs: NDArray[Any], first: int | None, name: object
    ) -> NDArray[np.intp]:
        """Rows of (receiver, transmitter) numbers, counted from 0 instead of from `first`."""
        counts = self.requested.shape
        if first is None:
            if pairs.min() > 0 and (pairs.max(axis=0) < counts).all():
                raise ValueError(
                    f"{name} has neither an antenna 0 nor the last antenna, so its numbering is "
                    "ambiguous: state first = 0 or first = 1 beside the file's name"
                )
            first = min(int(pairs.min()), 1)
        for role, numbers, count in zip(("receiver", "transmitter"), pairs.T, counts, strict=True):
            if (invalid := numbers[(numbers < first) | (numbers >= first + count)]).size:
                raise ValueError(
                    f"{name} has a {role} {invalid[0]:.0f}, but the scan file's {count} are "
                    f"numbered from {first} to {first + count - 1}"
                )
        return pairs.astype(np.intp) - first

    def allocate_values(self, frequency_count: int) -> NDArray[np.complex128]:
        """A zero array (frequency, receiver, transmitter)."""
        _core.require_memory(128 * frequency_count * self.requested.size, "the readings")
        return np.zeros((frequency_count, *self.requested.shape), complex)


@dataclass(frozen=True)
class Readings:
    """Raw values (frequency, receiver, transmitter), which are 0 where nothing was measured.

    `is_listed_by_pair` is true for a row or a file for each pair, of which some may be missing.
    """

    values: NDArray[np.complex128]
    frequencies: NDArray[np.float64]
    time_convention: str | None = None
    is_listed_by_pair: bool = False


def are_same_frequencies(first: Any, second: Any) -> bool:
    """Whether two frequencies, or lists of them, are equal up to rounding."""
    is_same_shape = np.shape(first) == np.shape(second)
    return is_same_shape and np.allclose(first, second, FREQUENCY_TOLERANCE, 0)


def describe_first_reading(is_selected: NDArray[np.bool_], hertz: Any) -> str | None:
    """The antennas and frequency of the first true entry, for an error message."""
    for index, receiver, transmitter in np.argwhere(is_selected)[:1]:
        pair = f"receiver {receiver + 1} and transmitter {transmitter + 1}"
        return f"{pair} (counted from 1) at {hertz[index]:.9g} Hz"
    return None
