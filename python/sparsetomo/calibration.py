"""From an instrument's raw readings to the fields of unit sources."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetomo import _core
from sparsetomo._arguments import as_choice, as_number, as_threads, check_type
from sparsetomo._value import Value
from sparsetomo.calibration_record import CalibrationRecord
from sparsetomo.grid import Grid
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Setup

_DEFAULTS = _core.CalibrateOptions()


@dataclass(frozen=True, kw_only=True)
class Tolerances(Value):
    """Standard deviations of the errors in a nominal setup, for self-calibration.

    A quantity keeps its nominal value if its tolerance is 0, or if the data show no error in it.

    Attributes:
        position: Of each antenna coordinate and of the wall radius, in metres. By default a
            fortieth of the wavelength in the medium.
        permittivity: Relative, of the medium. Air is taken as exact.
        conductivity: Relative, of the medium.
        drift: Of each antenna's relative change in gain between the two scans.
    """

    position: float | None = None
    permittivity: float = _DEFAULTS.tolerances.permittivity
    conductivity: float = _DEFAULTS.tolerances.conductivity
    drift: float = _DEFAULTS.tolerances.drift


def calibrate(
    setup: Setup,
    *,
    total: ArrayLike,
    incident: ArrayLike,
    time_convention: str,
    calibration: str = _DEFAULTS.calibration.name,
    weighting: str = _DEFAULTS.weighting.name,
    tolerances: Tolerances | None = None,
    mask: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    grid: Grid | None = None,
    reference: Any = None,
    threads: int | None = None,
) -> Measurement:
    """Turn readings with and without the object into the scattered field of unit sources.

    `scattered = factor * (total - incident)`, plus the field of `reference` if there is one. The
    factors take `incident` to its model. Reflections are masked, and so are unmeasured pairs:
    those that read zero, or 140 dB below the strongest pair. The result's `calibration` records
    the model, the gains, the refined setup and the frequencies that hold only noise.

    Args:
        setup: The antennas, frequencies and medium.
        total: Complex readings with the object, in any unit: (frequency, receiver, transmitter),
            or 2-D for one frequency.
        incident: The same without the object.
        time_convention: "exp(+jwt)", as network analysers have it, or "exp(-iwt)".
        calibration: "auto" chooses among "antennas", a gain per antenna that is fitted with the
            positions and the medium; "multipath", which leaves the gains' common factor to the
            inversion; and "pairs", a factor per pair. It also rejects outliers and allows for
            drift. Without self-calibration: "pairs"; "views", a factor per transmitter from the
            receiver opposite; a single "gain"; or "none".
        weighting: "auto" is 1 / the estimated error of each reading where antenna gains are
            fitted, and else "balanced", which down-weights strongly coupled pairs and pairs whose
            factor is unusual; "incident" is 1 / |incident field|; or "uniform".
        tolerances: How far self-calibration may move from `setup`; by default `Tolerances()`.
        mask: False for pairs to leave out, which may hold NaN. It broadcasts to the readings.
        weights: Multiplies the weighting. It broadcasts to the readings.
        grid: Becomes the measurement's grid.
        reference: The known object that was there during the incident scan, on `grid`: a real or
            complex map, a (permittivity, conductivity) pair, or a `Result`.
        threads: By default every core.
    """
    check_type(setup, Setup, "setup")
    total, in_total = setup._as_fields(total, "total")
    incident, in_incident = setup._as_fields(incident, "incident")
    # A measurement takes the arguments that the two share, and checks them.
    blank = np.ma.array(np.zeros(setup.shape), mask=~(in_total & in_incident))
    frame = Measurement(setup, blank, mask, weights, grid, reference)
    options = _core.CalibrateOptions()
    options.calibration = as_choice(calibration, "calibration", _core.Calibration)
    options.weighting = as_choice(weighting, "weighting", _core.Weighting)
    if tolerances is not None:
        check_type(tolerances, Tolerances, "tolerances")
        for name, value in vars(tolerances).items():
            if value is not None:
                setattr(options.tolerances, name, as_number(value, f"the {name} tolerance"))
    options.weights = [] if frame._effective_weights is None else frame._effective_weights
    options.grid = frame.grid and frame.grid._native
    options.reference = frame.reference and frame.reference._native
    convention = _core.TimeConvention
    scattered, core_weights, record = _core.calibrate(
        setup._native,
        total,
        incident,
        convention.plus_jwt if is_plus_jwt(time_convention) else convention.minus_iwt,
        options,
        as_threads(threads),
    )
    return frame._replace_readings(
        scattered, core_weights, calibration=CalibrationRecord._from_native(record, setup)
    )


def is_plus_jwt(time_convention: str) -> bool:
    """Whether a time factor, written with either i or j, is the conjugate of this package's."""
    spelled = "".join(str(time_convention).lower().split())
    match = re.fullmatch(r"exp\(([+-]?)[ij][w\N{GREEK SMALL LETTER OMEGA}]t\)", spelled)
    if not match:
        raise ValueError(
            f'time_convention must be "exp(+jwt)" or "exp(-iwt)", not {time_convention!r}'
        )
    return match[1] != "-"
