"""Measured or simulated fields, with the setup that they belong to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_numbers, broadcast_argument, check_type, copy_read_only
from sparsetomo._delegates import call_delegate
from sparsetomo._files import PathLike
from sparsetomo._value import Value
from sparsetomo.calibration_record import CalibrationRecord
from sparsetomo.grid import Grid
from sparsetomo.maps import Maps, as_maps
from sparsetomo.scan import Setup


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Measurement(Value):
    """The scattered field of unit sources, with time factor exp(-iwt).

    Attributes:
        setup: The antennas, frequencies and medium.
        scattered: The total field less the field in the empty background:
            (frequency, receiver, transmitter), or 2-D for one frequency. It may be NaN where
            it was not measured, and reads back as 0 there.
        mask: True where a pair was measured. It broadcasts to `scattered`; None is all true.
        weights: The weight of each reading, best inversely proportional to its error. It broadcasts
            to `scattered`; None is all 1.
        grid: The grid to image on when none is given, and the grid of `reference`.
        reference: A known object that is part of the scene, for difference imaging: a real or
            complex map, a (permittivity, conductivity) pair, or a `Result`.
        calibration: What `calibrate` found; None for other data. `setup` stays the nominal one.
    """

    setup: Setup
    scattered: NDArray[np.complex128]
    mask: NDArray[np.bool_] | None
    weights: NDArray[np.float64] | None
    grid: Grid | None
    reference: Maps | None
    calibration: CalibrationRecord | None

    def __init__(
        self,
        setup: Setup,
        scattered: ArrayLike,
        mask: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        grid: Grid | None = None,
        reference: Any = None,
        calibration: CalibrationRecord | None = None,
    ) -> None:
        check_type(setup, Setup, "setup")
        field, present = setup._as_fields(scattered, "scattered")
        if not present.all():
            mask = present if mask is None else present & _as_mask(mask, setup)
        if mask is not None:
            mask = _as_mask(mask, setup)
        if weights is not None:
            weights = copy_read_only(
                broadcast_argument(as_numbers(weights, "weights"), setup.shape, "weights")
            )
        grid = getattr(reference, "grid", None) if grid is None else grid
        if grid is not None:
            check_type(grid, Grid, "grid")
        if reference is not None:
            maps = as_maps(reference, grid, setup, "reference")
            real, loss, metal = (a if a is None else copy_read_only(a) for a in (*maps, maps.metal))
            reference = Maps(real, loss, metal=metal, dispersion=maps.dispersion)
        if calibration is not None:
            check_type(calibration, CalibrationRecord, "calibration")
        self._set_fields(setup=setup, mask=mask, weights=weights, grid=grid, reference=reference)
        self._set_fields(calibration=calibration)
        if mask is not None or weights is not None:
            field = np.where(self.measured | np.isfinite(field), field, 0)
        self._set_fields(scattered=copy_read_only(field, complex))
        _core.check(self._native)

    @property
    def measured(self) -> NDArray[np.bool_]:
        """True for each reading that counts, by `mask` and `weights`; shaped like `scattered`."""
        weights = self._effective_weights
        return np.ones(self.setup.shape, bool) if weights is None else weights != 0

    def replace(self, **changes: Any) -> Self:
        """A copy with the given arguments changed. Another field or setup drops `calibration`."""
        if "scattered" in changes or changes.get("setup", self.setup) != self.setup:
            changes.setdefault("calibration", None)
        return super().replace(**changes)

    def apply_calibration(self, record: CalibrationRecord | None = None) -> Self:
        """The data as methods see them: in the refined setup, corrected and without outliers.

        `record` is by default `calibration`; that of a `Result` also corrects the drift.
        """
        record = record or self.calibration
        if record is None:
            return self
        scattered, weights = _core.apply_calibration(self._native, record._native)
        return self._replace_readings(scattered, weights or self.measured, setup=record.setup)

    def _replace_readings(self, scattered: ArrayLike, weights: ArrayLike, **changes: Any) -> Self:
        """With `weights` as the core has them, where 0 marks a reading that does not count."""
        weights = np.asarray(weights)
        mask = weights > 0
        is_uniform = np.array_equal(weights, mask)
        return self.replace(
            scattered=scattered, mask=mask, weights=None if is_uniform else weights, **changes
        )

    def save(self, path: PathLike) -> None:
        """Write a `.npz` file that `load` reads back."""
        call_delegate("save_measurement", self, path)

    @property
    def _effective_weights(self) -> NDArray[Any] | None:
        if self.mask is None or self.weights is None:
            return self.weights if self.mask is None else self.mask
        return np.where(self.mask, self.weights, 0)

    @property
    def _native(self) -> Any:
        """Made for each call: a copy takes microseconds, and keeping it would double the memory."""
        weights = self._effective_weights
        return _core.Measurement(
            self.setup._native,
            self.scattered if weights is None else np.where(weights != 0, self.scattered, 0),
            [] if weights is None else weights,
            self.grid and self.grid._native,
            self.reference and self.reference._native,
            self.calibration and self.calibration._native,
        )

    def __repr__(self) -> str:
        parts = [f"{self.measured.sum()} of {self.scattered.size} readings", repr(self.setup)]
        if self.grid is not None:
            parts.append(repr(self.grid))
        if self.reference is not None:
            parts.append("with a reference object")
        return f"<Measurement: {', '.join(parts)}>"


def _as_mask(mask: ArrayLike, setup: Setup) -> NDArray[np.bool_]:
    values = as_numbers(mask, "mask")
    if not ((values == 0) | (values == 1)).all():
        raise ValueError("mask must be true or false; give other values as weights")
    return copy_read_only(broadcast_argument(values, setup.shape, "mask"), bool)
