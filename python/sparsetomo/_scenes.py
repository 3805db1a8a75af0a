"""Known objects and their simulated scans, for training and for comparing methods.

An object here is one complex permittivity map, at the setup's lowest frequency.
"""

from typing import Any

from numpy.typing import NDArray

from sparsetomo._arguments import check_type
from sparsetomo.forward import simulate
from sparsetomo.grid import Grid
from sparsetomo.inverse import choose_grid
from sparsetomo.materials import loss_to_conductivity
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Setup


def get_conductivity_scale(setup: Setup) -> float:
    """The conductivity in S/m per unit of imaginary permittivity."""
    return loss_to_conductivity(1.0, setup.frequencies.min())


def get_background_permittivity(setup: Setup) -> complex:
    """The background's complex permittivity."""
    permittivity, conductivity = setup._map_background
    return complex(permittivity, conductivity / get_conductivity_scale(setup))


def resolve_grid(data: Measurement, grid: Grid | None) -> Grid:
    """The given grid, or else the one that `reconstruct` would take."""
    check_type(data, Measurement, "data")
    resolved = (data.grid or choose_grid(data)) if grid is None else grid
    check_type(resolved, Grid, "grid")
    return resolved


def simulate_like(
    template: Measurement, objects: NDArray[Any], grid: Grid, **options: Any
) -> list[Measurement]:
    """Simulate a stack of objects with the setup, mask and weights of `template`.

    `options` go to `simulate`.
    """
    conductivity = objects.imag * get_conductivity_scale(template.setup)
    scans = simulate(objects.real, grid, template.setup, conductivity=conductivity, **options)
    return [template.replace(scattered=scan.scattered, reference=None) for scan in scans]
