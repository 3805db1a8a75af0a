"""What calibration and self-calibration found out about a scanner."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._arguments import as_choice, copy_read_only
from sparsetomo._delegates import call_delegate
from sparsetomo._files import PathLike
from sparsetomo._value import Value
from sparsetomo.scan import Medium, MetalWall, Setup, describe_frequencies, describe_range

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MODEL_DESCRIPTIONS = {
    "antennas": "a gain per antenna",
    "multipath": "a gain per antenna, with their common factor fitted in the inversion",
    "pairs": "a factor per pair",
    "views": "a factor per transmitter",
    "gain": "one factor",
    "none": "no factor",
}
_MAX_LISTED_READINGS = 8


class AntennaFactors(NamedTuple):
    """One complex factor per frequency and antenna. A reading has the product of two.

    Attributes:
        receivers: (frequency, receiver).
        transmitters: (frequency, transmitter).
    """

    receivers: NDArray[np.complex128]
    transmitters: NDArray[np.complex128]


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationRecord(Value):
    """The calibration of a scan. `print` gives a summary, with antennas counted from 1.

    `data.calibration` holds what the incident scan determines. `result.calibration` adds `drift`,
    `gain_correction`, the faulty antennas and the outliers that only the image exposes.

    Attributes:
        model: The value of `calibration` that was given or chosen; never "auto".
        nominal_setup: The setup as stated.
        setup: The setup with the refined positions, medium and wall, which the methods use.
        gains: In instrument units per unit field, under exp(-iwt); None for a model without them.
        drift: The gains during the total scan over those during the incident scan; None if
            no drift was found.
        drift_tolerance: The prior standard deviation of the drift.
        gain_correction: For "multipath", the factor that the inversion applied to the scattered
            field: (frequency,).
        baseline: The calibrated incident scan, less the field of a reference object. None if the
            model is not self-calibrated.
        rejected: True for each outlier that was left out: (frequency, receiver, transmitter).
        faulty_receivers: Indices of those that drifted far more than the others, or lost most
            of their readings.
        faulty_transmitters: Likewise.
        excluded_frequencies: Those that hold only noise and were left out, in hertz.
        incident_residual: The median relative residual of the incident scan under antenna gains
            and `setup`; None if they were not fitted.
        warnings: Findings that a reconstruction repeats among its warnings.
    """

    model: str
    nominal_setup: Setup
    setup: Setup
    gains: AntennaFactors | None
    drift: AntennaFactors | None
    drift_tolerance: float
    gain_correction: NDArray[np.complex128] | None
    baseline: NDArray[np.complex128] | None
    rejected: NDArray[np.bool_]
    faulty_receivers: tuple[int, ...]
    faulty_transmitters: tuple[int, ...]
    excluded_frequencies: NDArray[np.float64]
    incident_residual: float | None
    warnings: tuple[str, ...]

    @property
    def medium(self) -> Medium:
        """The refined medium."""
        return self.setup.medium

    def plot(self, path: PathLike | None = None, **options: Any) -> "Figure":
        """Draw the positions, gains, drift and rejected readings; `path` as in `Result.plot`."""
        return call_delegate("plot_calibration", self, path, **options)

    @classmethod
    def _from_native(cls, native: Any, nominal_setup: Setup) -> Self:
        def convert_factors(factors: Any) -> AntennaFactors | None:
            arrays = copy_read_only(factors.receivers), copy_read_only(factors.transmitters)
            return AntennaFactors(*arrays) if arrays[0].size else None

        def convert_array(values: list[Any], dtype: type) -> NDArray[Any] | None:
            return copy_read_only(values, dtype) if values else None

        rejected = convert_array(native.rejected, bool)
        return cls(
            model=native.model.name,
            nominal_setup=nominal_setup,
            setup=refine_setup(nominal_setup, native.get_refined_values()),
            gains=convert_factors(native.gains),
            drift=convert_factors(native.drift),
            drift_tolerance=native.drift_tolerance,
            gain_correction=convert_array(native.gain_correction, complex),
            baseline=convert_array(native.baseline, complex),
            rejected=np.broadcast_to(False, nominal_setup.shape) if rejected is None else rejected,
            faulty_receivers=tuple(native.faulty_receivers),
            faulty_transmitters=tuple(native.faulty_transmitters),
            excluded_frequencies=copy_read_only(native.excluded_frequencies, float),
            incident_residual=native.incident_residual,
            warnings=tuple(native.warnings),
        )

    @property
    def _native(self) -> Any:
        native = _core.CalibrationRecord()
        native.model = as_choice(self.model, "model", _core.Calibration)
        native.setup = self.setup._native
        for name in ("gains", "drift"):
            if factors := getattr(self, name):
                setattr(native, name, _core.AntennaFactors(*factors))
        if self.rejected.any():
            native.rejected = self.rejected
        for name in (
            "drift_tolerance",
            "gain_correction",
            "baseline",
            "faulty_receivers",
            "faulty_transmitters",
            "excluded_frequencies",
            "incident_residual",
            "warnings",
        ):
            if (value := getattr(self, name)) is not None:
                setattr(native, name, value)
        return native

    def describe(self) -> dict[str, str]:
        """The findings as text, by topic. A topic without a finding is absent."""
        topics = {"calibration": f"{self.model}: {_MODEL_DESCRIPTIONS[self.model]}"}
        if self.incident_residual is not None:
            topics["incident scan"] = f"{self.incident_residual:.1%} from the model"
        topics |= self._describe_setup()
        if self.gain_correction is not None:
            degrees = np.angle(self.gain_correction, deg=True).round()
            magnitudes = abs(self.gain_correction).round(2)
            topics["common gain"] = (
                f"corrected by {describe_range(magnitudes)} at {describe_range(degrees, 'degrees')}"
            )
        if self.drift:
            change = abs(np.hstack(self.drift) - 1)
            topics["drift"] = f"median {np.median(change):.1%}, largest {change.max():.1%}"
        for name in ("faulty_receivers", "faulty_transmitters"):
            if indices := getattr(self, name):
                listed = ", ".join(str(index + 1) for index in indices)
                text = f"{name.removeprefix('faulty_')} {listed}"
                topics["faulty"] = f"{topics['faulty']}; {text}" if "faulty" in topics else text
        if count := self.rejected.sum():
            pairs = (np.argwhere(self.rejected.any(axis=0)) + 1).tolist()
            shown = [str(tuple(pair)) for pair in pairs[:_MAX_LISTED_READINGS]]
            shown += ["..."] * (len(pairs) > len(shown))
            topics["outliers"] = f"{count} at (receiver, transmitter) {', '.join(shown)}"
        if len(self.excluded_frequencies):
            topics["only noise"] = f"{describe_frequencies(self.excluded_frequencies)}, left out"
        return topics

    def _describe_setup(self) -> dict[str, str]:
        topics = {}
        shifts = np.linalg.norm(
            stack_antenna_positions(self.setup) - stack_antenna_positions(self.nominal_setup),
            axis=1,
        )
        if shifts.any():
            rms_mm, max_mm = 1e3 * np.sqrt(np.mean(shifts**2)), 1e3 * shifts.max()
            topics["positions"] = f"moved by {rms_mm:.2g} mm rms, at most {max_mm:.2g} mm"
        for name, unit in (("permittivity", ""), ("conductivity", "S/m")):
            refined, nominal = getattr(self.medium, name), getattr(self.nominal_setup.medium, name)
            if np.any(np.subtract(refined, nominal)):
                texts = describe_range(refined, unit), describe_range(nominal, unit)
                topics[name] = "{} in the medium, stated as {}".format(*texts)
        if (wall := self.setup.enclosure) and wall != self.nominal_setup.enclosure:
            topics["wall radius"] = f"{1e3 * wall.radius:.1f} mm"
        return topics

    def __str__(self) -> str:
        return "\n".join(f"{topic}: {text}" for topic, text in self.describe().items())

    def __repr__(self) -> str:
        return f"<CalibrationRecord: {'; '.join(str(self).splitlines())}>"


def stack_antenna_positions(setup: Setup) -> NDArray[np.float64]:
    """The positions of the receivers, then of the transmitters unless those are plane waves."""
    receivers = setup.receiver_positions
    return np.vstack([receivers, getattr(setup.transmitters, "positions", receivers[:0])])


def refine_setup(nominal: Setup, values: dict[str, Any]) -> Setup:
    """`nominal` with other "receivers", "transmitters", medium properties and "wall_radius"."""
    changes: dict[str, Any] = {}
    for name in values.keys() & {"receivers", "transmitters"}:
        antennas = getattr(nominal, name)
        is_array = isinstance(antennas, np.ndarray)
        changes[name] = values[name] if is_array else antennas.replace(positions=values[name])
    changes["background"] = Medium(values["permittivity"], values["conductivity"])
    if "wall_radius" in values:
        radius = float(values["wall_radius"])
        wall = nominal.enclosure
        changes["enclosure"] = wall.replace(radius=radius) if wall else MetalWall(radius)
    refined = nominal.replace(**changes)
    return nominal if refined == nominal else refined
