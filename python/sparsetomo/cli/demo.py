"""`sparsetomo demo`."""

import functools
import time
import warnings
from pathlib import Path

import click

import sparsetomo as st
from sparsetomo.cli._common import FILE, print_message, threads_option
from sparsetomo.cli._options import make_ring_setup
from sparsetomo.cli._scenes import simulate_on_refined_grid
from sparsetomo.io import overwrite
from sparsetomo.metrics import (
    CONTRAST_ERROR_DEFINITION,
    compute_contrast_error_percent,
    compute_error_percent,
)
from sparsetomo.registry import find_method

_GRID = st.Grid.square(64, side=2.0)
# x, y, radius and permittivity: a rod in a tube, a coated rod, and two plain ones.
_CYLINDERS = [
    (-0.3, 0.25, 0.55, 1.6),
    (-0.3, 0.25, 0.36, 1.0),
    (-0.22, 0.2, 0.16, 2.0),
    (0.42, -0.5, 0.32, 1.35),
    (0.46, -0.52, 0.14, 1.8),
    (0.58, 0.5, 0.2, 1.9),
    (-0.45, -0.62, 0.16, 1.5),
]
_VOLUME_GRID = st.Grid.cube(20, side=1.2)
# x, y, z, radius and permittivity: a ball with a dense core, and a small one.
_SPHERES = [
    (-0.14, 0.1, 0.1, 0.33, 1.5),
    (-0.14, 0.1, 0.1, 0.17, 2.0),
    (0.33, 0.1, -0.3, 0.17, 1.8),
]
_BASELINES = {2: ("bp", "tv"), 3: ("bp", "tikhonov")}  # By rank: tv is slow on a volume.
_NOISE = 0.05


@click.command()
@click.option(
    "-o",
    "--output",
    type=FILE,
    default="sparsetomo-demo.png",
    show_default=True,
    help="The plot.",
)
@click.option("--method", type=click.Choice(list(st.methods())), help="In place of the default.")
@click.option("--3d", "is_volume", is_flag=True, help="Balls in a stack of three rings of dipoles.")
@threads_option
def command(output: Path, method: str | None, is_volume: bool, threads: int | None) -> None:
    """Simulate a noisy scan of rods and a tube, image it, and save a plot.

    The plot holds the truth, back-propagation, total variation (in 3-D, Tikhonov regularization)
    and the default method.
    """
    overwrite.check_outputs([(output, overwrite.PLOT)])
    method = find_method(method).name
    name, grid, setup = "rods and a tube", _GRID, make_ring_setup()
    phantom = functools.partial(st.phantoms.cylinders, rows=_CYLINDERS)
    if is_volume:
        name, grid = "balls", _VOLUME_GRID
        setup = make_ring_setup([400e6], 10, 16, antenna_radius=1.2, heights=(-0.9, 0, 0.9))
        phantom = functools.partial(st.phantoms.spheres, rows=_SPHERES)
    data = simulate_on_refined_grid(phantom, grid, setup, noise=_NOISE, threads=threads)
    print_message(f"Simulated {name} with {100 * _NOISE:.0f} % noise: {data.setup}")

    truth = phantom(grid)
    panels = {"truth": truth}
    for name in (*(baseline for baseline in _BASELINES[grid.rank] if baseline != method), method):
        start_time = time.perf_counter()
        with warnings.catch_warnings():
            if name == "bp":  # Its large residual is expected.
                warnings.simplefilter("ignore", st.ReconstructionWarning)
            result = st.reconstruct(data, method=name, threads=threads)
        milliseconds = 1e3 * (time.perf_counter() - start_time)
        error = compute_error_percent(result, truth)
        contrast_error = compute_contrast_error_percent(result, truth)
        panels[f"{result.method}: contrast error {contrast_error:.0f} %"] = result.permittivity
        print_message(
            f"{result.method:>8}: error {error:.1f} %, contrast error {contrast_error:.1f} %, "
            f"misfit {100 * result.misfit:.1f} %, {milliseconds:.0f} ms"
        )
    print_message(CONTRAST_ERROR_DEFINITION)
    st.plots.plot_maps(panels, grid, output)
    print_message(f"Wrote {output}")
    if not st.built_with_openmp():
        print_message("This build has no OpenMP, so it runs on one thread.")
