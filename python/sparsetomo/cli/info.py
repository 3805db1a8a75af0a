"""`sparsetomo info`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

import sparsetomo as st
from sparsetomo.cli._common import FILE, print_message
from sparsetomo.io import overwrite
from sparsetomo.scan import describe_frequencies, describe_range

type Properties = Iterator[tuple[str, str]]


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--plot",
    type=FILE,
    help="Draw the antennas, the pairs in use, and how well the data constrain each pixel.",
)
def command(file: Path, plot: Path | None) -> None:
    """Print what FILE holds: a scan file, a Fresnel scan, or a saved .npz file."""
    if plot:
        overwrite.check_outputs([(plot, overwrite.PLOT)], st.io.input_files(file))
    loaded = st.load(file)
    result = loaded if isinstance(loaded, st.Result) else None
    data = result.data if result else loaded
    if not isinstance(data, st.Measurement):
        if plot:
            raise ValueError(f"{file} holds no scan, so it has no layout to draw")
        print_message(repr(loaded))
        return
    grid = result.grid if result else data.grid
    properties = [
        *_describe_scan(data),
        *_describe_grid(data, grid),
        *(record.describe().items() if (record := (result or data).calibration) else ()),
        *(_describe_result(result) if result else ()),
    ]
    for name, text in properties:
        print_message(f"{name:<13} {text}")
    if plot:
        st.plot_layout(data, grid, plot)
        print_message(f"Wrote {plot}")


def _format_material(permittivity: Any, conductivity: Any) -> str:
    loss = "" if conductivity is None else f", conductivity {describe_range(conductivity, 'S/m')}"
    return f"permittivity {describe_range(permittivity)}{loss}"


def _format_point(point: Any) -> str:
    return f"({', '.join(f'{value:.4g}' for value in np.round(point, 9) + 0)})"


def _format_antennas(antennas: Any) -> str:
    points = getattr(antennas, "positions", antennas)
    distances = describe_range(np.linalg.norm(points, axis=1), "m")
    text = f"{distances} from the origin; first at {', then '.join(map(_format_point, points[:2]))}"
    if isinstance(antennas, st.Dipoles):
        heights = describe_range(points[:, 2], "m")
        text += f"; z = {heights}; first axis {_format_point(antennas.axes[0])}"
    return text


def _describe_metal(metal: Any, name: str) -> Properties:
    if np.any(metal):
        yield name, f"{metal.sum()} {'pixels' if metal.ndim == 2 else 'voxels'} of metal"


def _describe_scan(data: st.Measurement) -> Properties:
    setup, measured = data.setup, data.measured
    sources = setup.transmitters
    yield "frequencies", describe_frequencies(setup.frequencies)
    yield "background", _format_material(setup.medium.permittivity, setup.medium.conductivity)
    yield "wavelength", describe_range(2 * np.pi / setup.wavenumbers.real, "m")
    yield "polarization", setup.polarization if setup.rank == 2 else "3-D vector fields"
    if setup.enclosure:
        yield "enclosure", repr(setup.enclosure)
    if isinstance(sources, st.PlaneWaves):
        layout = f"heading {describe_range(np.degrees(sources.angles), 'degrees')}"
    elif isinstance(sources, st.VectorPlaneWaves):
        direction, field = map(_format_point, (sources.directions[0], sources.polarizations[0]))
        layout = f"first heading {direction} with polarization {field}"
    else:
        layout = _format_antennas(sources)
    yield "transmitters", f"{repr(sources)[1:-1]}, {layout}"
    shared = sources == (setup.receivers if setup.rank == 3 else st.LineSources(setup.receivers))
    positions_text = "the same antennas" if shared else _format_antennas(setup.receivers)
    yield "receivers", f"{len(setup.receivers)}, {positions_text}"
    weighted = "" if data.weights is None else ", weighted"
    yield "readings", f"{measured.sum()} of {measured.size} in use{weighted}"
    for role, axes in (("transmitters", (0, 1)), ("receivers", (0, 2))):
        if unused_ports := (np.flatnonzero(~measured.any(axis=axes)) + 1).tolist():
            yield "unused", f"{role} {', '.join(map(str, unused_ports))}"
    scattered = np.linalg.norm(data.scattered[measured])
    incident = np.linalg.norm(st.incident_field(setup)[measured])
    if incident:
        yield "scattered", f"{100 * scattered / incident:.4g} % of the incident field"


def _describe_grid(data: st.Measurement, grid: st.Grid | None) -> Properties:
    if grid is None:
        yield "grid", "not given, so it will be chosen from the data"
        return
    size = f"{' x '.join(map(str, grid.shape))} {'pixels' if grid.rank == 2 else 'voxels'}"
    disc = "" if grid.radius is None else f", within {grid.radius:.4g} m of it"
    yield "grid", f"{size} of {grid.pixel:.4g} m, centre {_format_point(grid.center)}{disc}"
    if data.reference:
        yield "reference", _format_material(*data.reference)
        yield from _describe_metal(data.reference.metal, "reference")


def _describe_result(result: st.Result) -> Properties:
    yield "method", result.method
    yield "image", _format_material(result.permittivity, result.conductivity)
    yield from _describe_metal(result.metal, "image")
    status = "converged" if result.converged else "NOT converged"
    yield "misfit", f"{100 * result.misfit:.3g} %, {status}"
    if result.change_misfit is not None:
        yield "change misfit", f"{100 * result.change_misfit:.3g} %"
    if result.noise_level is not None:
        yield "noise", f"{100 * result.noise_level:.3g} %, estimated without the image"
    for name, value in result.choices.items():
        if isinstance(value, bool | int | float | str):
            yield "chosen", f"{name} = {f'{value:.4g}' if isinstance(value, float) else value}"
    for warning in result.warnings:
        yield "warning", warning
