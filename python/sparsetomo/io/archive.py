"""The `.npz` files that `Measurement.save` and `Result.save` write: plain arrays, no pickles."""

import dataclasses
import json
import re
from typing import Any

import numpy as np

from sparsetomo._arguments import as_number, as_numbers, as_vector, copy_read_only
from sparsetomo._files import Arrays, PathLike, write_archive
from sparsetomo.antennas import Dipoles, LineSources, PlaneWaves, VectorPlaneWaves
from sparsetomo.calibration_record import AntennaFactors, CalibrationRecord, refine_setup
from sparsetomo.grid import Grid
from sparsetomo.maps import DispersionTerm, Maps
from sparsetomo.measurement import Measurement
from sparsetomo.result import Result
from sparsetomo.scan import DielectricWall, Medium, MetalWall, Setup

# The names of the arrays that hold each type's fields. A type is recognized by its last name.
_TRANSMITTER_ARRAYS = {
    Dipoles: ("transmitters", "transmitter_axes"),
    VectorPlaneWaves: ("plane_wave_directions", "plane_wave_polarizations"),
    PlaneWaves: ("plane_wave_angles",),
    LineSources: ("transmitters",),
}
_WALL_ARRAYS = {
    DielectricWall: ("wall_radius", "wall_thickness", "wall_permittivity"),
    MetalWall: ("wall_radius",),
}
_REFINED_NAMES = ("receivers", "transmitters", "permittivity", "conductivity", "wall_radius")
# A reader of version 1 would ignore the arrays with these names, and misread the file.
_VERSION_2_NAMES = re.compile(r"(polarization|wall_radius|receiver_axes|metal|responses|baseline)$")


def save_measurement(data: Measurement, path: PathLike, *, simulated: bool = False) -> None:
    """`simulated` marks a file that can be regenerated, and that `simulate -o` may replace."""
    arrays = {**_serialize_measurement(data), "simulated": simulated or None}
    write_arrays(path, "measurement", arrays)


def save_result(result: Result, path: PathLike, **extra_arrays: Any) -> None:
    arrays = {
        **extra_arrays,
        "method": result.method,
        **_serialize_maps(result, ""),
        **result.grid._get_axes(),
        **_serialize_grid(result.grid, "image"),
        "predicted": result.predicted,
        "misfit": result.misfit,
        "converged": result.converged,
        "history": result.history,
        "choices": json.dumps(result.choices, default=np.ndarray.tolist),
        "frequencies_used": result.frequencies,
        "warnings": np.array(result.warnings, str),
        "diagnoses": np.array(result.diagnoses, str),
        "noise_level": result.noise_level,
        "change_misfit": result.change_misfit,
        **_serialize_calibration(result.calibration, "result_calibration"),
        **_serialize_measurement(result.data),
    }
    write_arrays(path, "result", arrays)


def deserialize_arrays(kind: str, arrays: Arrays, path: PathLike) -> object:
    """The object that was saved as these arrays."""
    readers = {"measurement": _deserialize_measurement, "result": _deserialize_result}
    if kind not in readers:
        raise ValueError(f"{path} holds a {kind}, which load does not read")
    try:
        return readers[kind](arrays)
    except KeyError as error:
        raise ValueError(f"{path} is an incomplete {kind}: it has no array {error}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def write_arrays(path: PathLike, kind: str, arrays: dict[str, Any]) -> None:
    """Write the arrays that are not None, with the lowest format version that holds them."""
    present = {name: value for name, value in arrays.items() if value is not None}
    write_archive(path, kind, present, 2 if any(map(_VERSION_2_NAMES.search, present)) else 1)


def _serialize_fields(value: Any, names_by_type: dict[Any, tuple[str, ...]]) -> dict[str, Any]:
    if value is None:
        return {}
    return dict(zip(names_by_type[type(value)], dataclasses.astuple(value), strict=True))


def _deserialize_fields(arrays: Arrays, names_by_type: dict[Any, tuple[str, ...]]) -> Any:
    for kind, names in names_by_type.items():
        if names[-1] in arrays:
            return kind(*(arrays[name] for name in names))
    return None


def serialize_physics(setup: Setup) -> dict[str, Any]:
    """The polarization and the enclosure. It is empty for a TM scan with no wall."""
    polarization = {"polarization": "TE"} if setup.polarization == "TE" else {}
    return polarization | _serialize_fields(setup.enclosure, _WALL_ARRAYS)


def _serialize_maps(maps: Maps | Result, prefix: str) -> dict[str, Any]:
    arrays = {
        "permittivity": maps.permittivity,
        "conductivity": maps.conductivity,
        "metal": maps.metal if maps.metal is not None and maps.metal.any() else None,
        "dispersion_amplitudes": [term.amplitude for term in maps.dispersion] or None,
        "dispersion_responses": [term.response for term in maps.dispersion] or None,
    }
    return {prefix + name: values for name, values in arrays.items()}


def _deserialize_maps(arrays: Arrays, prefix: str, grid: Grid, setup: Setup) -> Maps:
    terms: Any = ()
    if (name := f"{prefix}dispersion_responses") in arrays:
        count = len(np.atleast_1d(arrays[name]))
        amplitudes = _get_array(arrays, f"{prefix}dispersion_amplitudes", (count, *grid.shape))
        responses = _get_array(arrays, name, (count, setup.shape[0]), allow_complex=True)
        terms = map(DispersionTerm, amplitudes, responses, strict=True)
    metal = _find_array(arrays, f"{prefix}metal", grid.shape)
    return Maps(
        _get_array(arrays, f"{prefix}permittivity", grid.shape),
        _find_array(arrays, f"{prefix}conductivity", grid.shape),
        metal=None if metal is None else metal != 0,
        dispersion=terms,
    )


def _get_array(arrays: Arrays, name: str, shape: tuple[int, ...], **options: bool) -> Any:
    values = as_numbers(arrays[name], name, **options)
    if values.shape != shape:
        raise ValueError(f"{name} has shape {values.shape}, not {shape}")
    return values


def _find_array(arrays: Arrays, name: str, shape: tuple[int, ...], **options: bool) -> Any:
    return _get_array(arrays, name, shape, **options) if name in arrays else None


def _find_number(arrays: Arrays, name: str) -> float | None:
    return as_number(arrays[name], name) if name in arrays else None


def _serialize_grid(grid: Grid | None, prefix: str) -> dict[str, Any]:
    names = ("shape", "pixel", "center", "radius") if grid else ()
    return {f"{prefix}_{name}": getattr(grid, name) for name in names}


def _deserialize_grid(arrays: Arrays, prefix: str) -> Grid:
    fields: list[Any] = [arrays[f"{prefix}_{name}"] for name in ("shape", "pixel", "center")]
    fields.append(arrays.get(f"{prefix}_radius"))
    return Grid(*fields)


def _serialize_calibration(record: CalibrationRecord | None, prefix: str) -> dict[str, Any]:
    if record is None:
        return {}
    arrays = {name: value for name, value in vars(record).items() if not name.endswith("setup")}
    arrays["warnings"] = np.array(record.warnings, str)
    arrays |= {f"refined_{name}": v for name, v in record._native.get_refined_values().items()}
    for name in "gains", "drift":
        if factors := arrays.pop(name):
            arrays |= {f"{name}_{role}": values for role, values in factors._asdict().items()}
    return {f"{prefix}_{name}": value for name, value in arrays.items()}


def _deserialize_calibration(arrays: Arrays, prefix: str, setup: Setup) -> CalibrationRecord | None:
    if f"{prefix}_model" not in arrays:
        return None

    def read_complex(name: str, shape: tuple[int, ...]) -> Any:
        values = _find_array(arrays, f"{prefix}_{name}", shape, allow_complex=True)
        return None if values is None else copy_read_only(values, complex)

    def read_factors(name: str) -> AntennaFactors | None:
        receivers = read_complex(f"{name}_receivers", setup.shape[:2])
        transmitters = read_complex(f"{name}_transmitters", setup.shape[::2])
        is_complete = receivers is not None and transmitters is not None
        return AntennaFactors(receivers, transmitters) if is_complete else None

    def read_vector(name: str) -> Any:
        return as_vector(arrays[f"{prefix}_{name}"], f"{prefix}_{name}")

    refined = {
        name: arrays[f"{prefix}_refined_{name}"]
        for name in _REFINED_NAMES
        if f"{prefix}_refined_{name}" in arrays or name in ("permittivity", "conductivity")
    }
    rejected = read_complex("rejected", setup.shape)
    return CalibrationRecord(
        model=str(arrays[f"{prefix}_model"]),
        nominal_setup=setup,
        setup=refine_setup(setup, refined),
        gains=read_factors("gains"),
        drift=read_factors("drift"),
        drift_tolerance=as_number(arrays[f"{prefix}_drift_tolerance"], "drift_tolerance"),
        gain_correction=read_complex("gain_correction", setup.shape[:1]),
        baseline=read_complex("baseline", setup.shape),
        rejected=np.broadcast_to(rejected is not None and rejected != 0, setup.shape),
        faulty_receivers=tuple(read_vector("faulty_receivers").astype(int).tolist()),
        faulty_transmitters=tuple(read_vector("faulty_transmitters").astype(int).tolist()),
        excluded_frequencies=read_vector("excluded_frequencies"),
        incident_residual=_find_number(arrays, f"{prefix}_incident_residual"),
        warnings=tuple(map(str, arrays[f"{prefix}_warnings"].flat)),
    )


def _serialize_measurement(data: Measurement) -> dict[str, Any]:
    setup = data.setup
    arrays = {
        "frequencies": setup.frequencies,
        **_serialize_fields(setup.transmitters, _TRANSMITTER_ARRAYS),
        "receivers": setup.receiver_positions,
        "receiver_axes": getattr(setup.receivers, "axes", None),
        **serialize_physics(setup),
        "background_permittivity": setup.medium.permittivity,
        "background_conductivity": setup.medium.conductivity,
        "scattered": data.scattered,
        "mask": data.mask,
        "weights": data.weights,
        **_serialize_grid(data.grid, "grid"),
        **_serialize_calibration(data.calibration, "calibration"),
    }
    if data.reference:
        arrays |= _serialize_maps(data.reference, "reference_")
    return arrays


def _deserialize_measurement(arrays: Arrays) -> Measurement:
    receivers, axes = arrays["receivers"], arrays.get("receiver_axes")
    setup = Setup(
        arrays["frequencies"],
        _deserialize_fields(arrays, _TRANSMITTER_ARRAYS) or LineSources(arrays["transmitters"]),
        receivers if axes is None else Dipoles(receivers, axes),
        Medium(arrays["background_permittivity"], arrays["background_conductivity"]),
        str(arrays.get("polarization", "TM")),
        _deserialize_fields(arrays, _WALL_ARRAYS),
    )
    grid = reference = None
    if arrays.keys() & {"grid_shape", "reference_permittivity"}:
        grid = _deserialize_grid(arrays, "grid")
        if "reference_permittivity" in arrays:
            reference = _deserialize_maps(arrays, "reference_", grid, setup)
    return Measurement(
        setup,
        arrays["scattered"],
        mask=arrays.get("mask"),
        weights=arrays.get("weights"),
        grid=grid,
        reference=reference,
        calibration=_deserialize_calibration(arrays, "calibration", setup),
    )


def _deserialize_result(arrays: Arrays) -> Result:
    data, grid = _deserialize_measurement(arrays), _deserialize_grid(arrays, "image")
    maps: Any = _deserialize_maps(arrays, "", grid, data.setup)
    choices = json.loads(str(arrays["choices"]))
    if not isinstance(choices, dict):
        raise ValueError("choices is not a JSON object")
    return Result(
        method=str(arrays["method"]),
        grid=grid,
        permittivity=maps.permittivity,
        conductivity=_get_array(arrays, "conductivity", grid.shape),
        metal=maps.metal,
        dispersion=maps.dispersion,
        data=data,
        predicted=_get_array(arrays, "predicted", data.setup.shape, allow_complex=True),
        misfit=as_number(arrays["misfit"], "misfit"),
        converged=bool(as_number(arrays["converged"], "converged")),
        history=as_vector(arrays["history"], "history"),
        choices=choices,
        frequencies=as_vector(arrays["frequencies_used"], "frequencies_used"),
        warnings=tuple(map(str, arrays["warnings"].flat)),
        diagnoses=tuple(map(str, np.ravel(arrays.get("diagnoses", ())))),
        noise_level=_find_number(arrays, "noise_level"),
        change_misfit=_find_number(arrays, "change_misfit"),
        calibration=_deserialize_calibration(arrays, "result_calibration", data.setup),
    )
