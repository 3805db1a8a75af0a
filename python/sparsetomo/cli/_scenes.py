"""Simulated scans of phantoms."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sparsetomo as st
from sparsetomo.cli._options import GridRequest, make_default_grid, reject_setup_options
from sparsetomo.io.readers import load_measurement

type Phantom = Callable[[st.Grid], NDArray[np.float64]]

PHANTOMS = ("discs", "shapes", "austria")

# Simulating on the reconstruction grid (the inverse crime) understates every method's error.
_REFINEMENT_FACTOR = 2
_MAX_REFINED_SIDE = {2: 256, 3: 32}  # By the grid's rank.


def make_phantom(name: str, setup: st.Setup, permittivity: float | None, seed: int) -> Phantom:
    """A function that rasterizes the phantom. `permittivity` is its value of highest contrast."""
    background, _ = setup._map_background
    if name == "austria":
        value = 2 * background if permittivity is None else permittivity
        return lambda grid: st.phantoms.austria(grid, value, background)
    value_range = (background, 1.5 * background if permittivity is None else permittivity)
    generate = getattr(st.phantoms, name)
    return lambda grid: generate(grid, seed, permittivity=value_range, background=background)


def simulate_on_refined_grid(
    phantom: Phantom, grid: st.Grid, setup: st.Setup, metal: Any = None, **options: Any
) -> st.Measurement:
    """A measurement for `grid`, of `phantom` rasterized on a finer grid. `metal` is on `grid`."""
    factor = _REFINEMENT_FACTOR if max(grid.shape) <= _MAX_REFINED_SIDE[grid.rank] else 1
    fine = grid.replace(shape=np.multiply(grid.shape, factor), pixel=grid.pixel / factor)
    fine_metal = None if metal is None else np.kron(metal, np.ones((factor,) * grid.rank, bool))
    maps = st.Maps(phantom(fine), metal=fine_metal)
    return st.simulate(maps, fine, setup, **options).replace(grid=grid)


def make_template_scan(path: Path | None, setup: st.Setup, grid: GridRequest) -> st.Measurement:
    """The setup, mask, weights and grid for generated scenes: from `path`, or from the options."""
    if path is None:
        return st.Measurement(
            setup, np.zeros(setup.shape), grid=grid.apply_to(make_default_grid(setup))
        )
    reject_setup_options("a scan")
    data = load_measurement(path)
    return data.replace(grid=grid(data) or st.choose_grid(data), reference=None)
