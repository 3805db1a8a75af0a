"""A scan file: a measurement, described in TOML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo.calibration import Tolerances, calibrate, is_plus_jwt
from sparsetomo.io import networks
from sparsetomo.io import scan_parts as parts
from sparsetomo.io import scan_schema as schema
from sparsetomo.io.readings import Layout, Readings, are_same_frequencies, describe_first_reading
from sparsetomo.io.scan_antennas import make_receivers, make_transmitters, select_pairs
from sparsetomo.io.scan_fields import read_sources
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Setup


def read_scan_file(path: Path) -> Measurement:
    """The calibrated measurement. Paths in the file are relative to it."""
    scan = schema.parse_scan_file(path)
    try:
        return _make_measurement(scan)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def list_referenced_files(item: Any) -> Iterator[Path]:
    """The files that a parsed scan file, or a value in it, refers to."""
    if isinstance(item, Path):
        is_pattern = networks.PAIR_FIELD.search(str(item))
        yield from networks.find_pair_files(item).values() if is_pattern else [item]
    elif isinstance(item, schema.Section | list):
        for member in item if isinstance(item, list) else dict(item).values():
            yield from list_referenced_files(member)


def _make_measurement(scan: schema.ScanFile) -> Measurement:
    receiver_section, transmitter_section = scan.get_antenna_sections()
    transmitters, transmitter_ports = make_transmitters(transmitter_section)
    receivers, receiver_ports = make_receivers(receiver_section)
    if hasattr(receivers, "axes") != (transmitters.rank == 3):
        raise ValueError(
            "a 3-D scan needs axes in [receivers], and axes or polarizations in [transmitters]"
        )
    selected = parts.make_frequencies(scan.frequencies)
    stored = parts.make_frequencies(scan.fields.frequencies)
    # This refuses wrong units and counts past the limits before any reading is loaded.
    setup = Setup(1e6 if selected is None else selected, transmitters, receivers)
    requested = select_pairs(scan, setup)
    mask, weights = map(parts.read_pair_array, (scan.pairs.mask, scan.pairs.weights))
    if mask is not None and mask.shape == requested.shape:
        requested &= mask != 0
    layout = Layout(
        requested,
        is_shared=scan.antennas is not None,
        ports=(receiver_ports, transmitter_ports),
        frequencies=selected,
        stored_frequencies=selected if stored is None else stored,
    )
    readings = {
        name: read_sources(sources, layout)
        for name in ("total", "incident", "scattered")
        if (sources := getattr(scan.fields, name))
    }
    hertz, *others = (part.frequencies for part in readings.values())
    if not all(are_same_frequencies(hertz, other) for other in others):
        raise ValueError("total and incident hold different frequencies: list those to use")
    setup = setup.replace(
        frequencies=hertz,
        background=parts.make_medium(scan.background, hertz),
        polarization=scan.polarization,
        enclosure=scan.enclosure and parts.make_wall(scan.enclosure),
    )
    grid, reference = parts.make_grid(scan.grid, setup.rank) if scan.grid else None, None
    if grid and scan.reference:
        reference = parts.make_reference(scan.reference, grid, setup)
    # Validates the keys that a measurement and a calibration both take.
    template = Measurement(setup, np.zeros(setup.shape), mask, weights, grid, reference)
    measured = _find_measured(readings, scan.fields, template.measured & requested, hertz)
    fields = {name: _apply_convention(part, scan.fields, name) for name, part in readings.items()}
    if "scattered" in fields:
        return template.replace(scattered=np.where(measured, fields["scattered"], 0), mask=measured)
    return calibrate(
        setup,
        total=fields["total"],
        incident=fields["incident"],
        time_convention="exp(-iwt)",
        mask=measured,
        weights=template.weights,
        grid=grid,
        reference=template.reference,
        tolerances=Tolerances(**scan.tolerances.model_dump(exclude_none=True)),
        **scan.fields.model_dump(include={"calibration", "weighting"}, exclude_none=True),
    )


def _find_measured(
    readings: dict[str, Readings], fields: schema.Fields, requested: Any, hertz: NDArray[np.float64]
) -> NDArray[np.bool_]:
    def check_pairs(is_invalid: Any, name: str, cause: str, remedy: str) -> None:
        if reading := describe_first_reading(is_invalid, hertz):
            sources = getattr(fields, name)
            files = sources[0].file if len(sources) == 1 else f"a file of {name}"
            raise ValueError(f"{files} has {cause} for {reading}; {remedy}")

    remedy = "if that marks a pair not measured, set skip_nan = true in [fields]"
    for name, part in readings.items():
        requested = requested & np.isfinite(part.values) if fields.skip_nan else requested
        check_pairs(requested & ~np.isfinite(part.values), name, "a blank, NaN or infinity", remedy)
    present = requested & np.any([part.values != 0 for part in readings.values()], axis=0)
    remedy = "the other scan has one, so this one is incomplete, or the pair should be skipped"
    for name, part in readings.items():
        if part.is_listed_by_pair:
            check_pairs(present & (part.values == 0), name, "no reading", remedy)
    # An all-zero scattered field is a valid scan of the empty background.
    return present if present.any() else requested


def _apply_convention(readings: Readings, fields: schema.Fields, name: str) -> NDArray[Any]:
    convention = fields.time_convention or readings.time_convention
    if convention is None:
        raise ValueError(
            f"fields.time_convention is required, since the file of {name} does not imply one: "
            '"exp(+jwt)" for network analysers and most engineering simulators, or "exp(-iwt)"'
        )
    return readings.values.conj() if is_plus_jwt(convention) else readings.values
