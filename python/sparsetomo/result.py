"""What a reconstruction returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from sparsetomo._arguments import as_number, as_numbers, broadcast_argument, check_type
from sparsetomo._delegates import call_delegate
from sparsetomo._files import PathLike
from sparsetomo._value import Value
from sparsetomo.calibration_record import CalibrationRecord
from sparsetomo.grid import Grid
from sparsetomo.maps import DispersionTerm, Maps
from sparsetomo.materials import loss_to_conductivity
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Setup

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReconstructionWarning(UserWarning):
    """A result that should not be trusted as it stands. The message names the likely causes."""


@dataclass(frozen=True, eq=False, repr=False)
class Result(Value):
    """The maps of an object, and how well they explain the data.

    Attributes:
        method: The method's name.
        grid: The grid of the maps.
        permittivity: Relative, in the grid's shape.
        conductivity: In S/m.
        data: The measurement that was imaged.
        predicted: A full forward solve of the maps: (frequency, receiver, transmitter).
        misfit: |predicted - measured| / |measured|, with the measurement's mask and weights.
        converged: Whether the maps explain the data. If not, `warnings` says why that may be.
        history: The method's own relative data residual after each iteration.
        choices: What was estimated or chosen, such as "noise" and "lossy". An option of the same
            name overrides the choice.
        frequencies: The frequencies that the method used, in hertz.
        warnings: Each was also raised as a `ReconstructionWarning`.
        metal: True in a perfect conductor; all false without one.
        dispersion: How the object varies with frequency, beyond the background's variation.
            `complex_permittivity` applies it.
        diagnoses: An identifier for each of `warnings`, such as "grid_edge".
        noise_level: The noise as a fraction of the scattered field, estimated without the image;
            None if the readings are too few for that.
        change_misfit: With a reference object, the misfit as a fraction of the change from that
            object's field.
        calibration: That of `data`, with the drift, faulty antennas and outliers that the
            inversion found. `predicted` and `misfit` refer to `corrected_data`.
    """

    method: str
    grid: Grid
    permittivity: NDArray[np.float64]
    conductivity: NDArray[np.float64]
    data: Measurement
    predicted: NDArray[np.complex128]
    misfit: float
    converged: bool
    history: NDArray[np.float64]
    choices: dict[str, Any]
    frequencies: NDArray[np.float64]
    warnings: tuple[str, ...]
    metal: NDArray[np.bool_] = None  # type: ignore[assignment]
    dispersion: tuple[DispersionTerm, ...] = ()
    diagnoses: tuple[str, ...] = ()
    noise_level: float | None = None
    change_misfit: float | None = None
    calibration: CalibrationRecord | None = None

    def __post_init__(self) -> None:
        if self.metal is None:
            self._set_fields(metal=np.zeros(self.grid.shape, bool))

    @classmethod
    def _from_native(cls, fields: dict[str, Any], data: Measurement, grid: Grid | None) -> Self:
        grid = fields["grid"] = grid or Grid(*fields["grid"].get_fields())
        for name in ("permittivity", "conductivity"):
            fields[name] = fields[name].reshape(grid.shape)
        metal = fields["metal"]
        fields["metal"] = metal.view(bool).reshape(grid.shape) if metal.size else None
        fields["dispersion"] = tuple(
            DispersionTerm(amplitude.reshape(grid.shape), np.array(response))
            for amplitude, response in fields["dispersion"]
        )
        for name in ("warnings", "diagnoses"):
            fields[name] = tuple(fields[name])
        if fields["calibration"]:
            fields["calibration"] = CalibrationRecord._from_native(
                fields["calibration"], data.setup
            )
        for name in ("predicted", "history", "frequencies"):
            fields[name] = np.array(fields[name])
        return cls(data=data, **fields)

    @property
    def setup(self) -> Setup:
        """The setup that the maps belong to: that of `data`, as self-calibration refined it."""
        return (self.calibration or self.data).setup

    @property
    def corrected_data(self) -> Measurement:
        """`data` as the maps explain it: in `setup`, with `calibration` applied."""
        return self.data.apply_calibration(self.calibration)

    @property
    def change(self) -> Maps:
        """The maps less the reference object or, without one, less the background."""
        background = self.setup._map_background
        reference = self.data.reference or (None, None)
        if self.data.reference and self.data.grid != self.grid:
            raise ValueError(f"the reference is on {self.data.grid}, and the maps on {self.grid}")
        own = self.permittivity, self.conductivity
        return Maps(
            *(
                np.where(self.grid.region, values - (empty if known is None else known), 0)
                for values, known, empty in zip(own, reference, background, strict=True)
            )
        )

    def complex_permittivity(self, frequency: float | None = None) -> NDArray[np.complex128]:
        """permittivity + i conductivity / (w eps0) at `frequency` hertz, by default the lowest.

        The dispersion of the background and of the object is interpolated between the scan's
        frequencies. Beyond them it is unknown, so such a frequency is refused if there is any.
        """
        setup = self.setup
        order = setup.frequencies.argsort()
        known = setup.frequencies[order]
        hertz = known[0] if frequency is None else as_number(frequency, "frequency")
        if not hertz > 0:
            raise ValueError(f"frequency must be positive, not {hertz}")

        def interpolate_change(values: Any) -> Any:
            change = np.broadcast_to(values, known.shape)[order]
            change = change - change[0]
            if change.any() and not known[0] * (1 - 1e-6) <= hertz <= known[-1] * (1 + 1e-6):
                raise ValueError(
                    f"frequency {hertz:g} Hz is outside the scan's {known[0]:g} to {known[-1]:g} "
                    "Hz, where the dispersion is known"
                )
            return np.interp(hertz, known, change)

        conductivity = self.conductivity + interpolate_change(setup.medium.conductivity)
        values = self.permittivity + interpolate_change(setup.medium.permittivity)
        values = values + 1j * conductivity / loss_to_conductivity(1.0, hertz)
        return values + sum(a * interpolate_change(response) for a, response in self.dispersion)

    def _get_deviation_maps(self, uncertainty: Maps | None) -> dict[str, NDArray[np.float64]]:
        """The maps of `uncertainty` under their exported names, checked against the grid."""
        if uncertainty is None:
            return {}
        check_type(uncertainty, Maps, "uncertainty")
        return {
            f"{name}_std": broadcast_argument(
                as_numbers(values, "uncertainty"), self.grid.shape, "uncertainty"
            )
            for name, values in uncertainty._asdict().items()
            if values is not None
        }

    def plot(self, path: PathLike | None = None, **options: Any) -> "Figure":
        """Draw the maps. With a `path`, save the figure; without, leave it for `pyplot.show`.

        `options` are those of `plots.plot_result`, such as `ax`, `vmax` and `uncertainty`.
        """
        return call_delegate("plot_result", self, path, **options)

    def plot_fit(self, path: PathLike | None = None, **options: Any) -> "Figure":
        """Draw convergence, and the measured against the predicted field; see `plots.plot_fit`."""
        return call_delegate("plot_fit", self, path, **options)

    def save(self, path: PathLike) -> None:
        """Write a `.npz` file that `load` reads back."""
        call_delegate("save_result", self, path)

    def _repr_html_(self) -> str:
        return call_delegate("render_result_html", self)

    def _repr_png_(self) -> bytes:
        return call_delegate("render_result_png", self)

    def __repr__(self) -> str:
        change = "" if self.change_misfit is None else f" ({self.change_misfit:.1%} of the change)"
        status = "converged" if self.converged else "NOT converged"
        size = " x ".join(map(str, self.grid.shape))
        return (
            f"<Result of {self.method}: {size} {'pixels' if self.grid.rank == 2 else 'voxels'}, "
            f"permittivity {self.permittivity.min():.3g} to {self.permittivity.max():.3g}, "
            f"conductivity {self.conductivity.min():.3g} to {self.conductivity.max():.3g} S/m, "
            f"misfit {self.misfit:.1%}{change}, {status}>"
        )
