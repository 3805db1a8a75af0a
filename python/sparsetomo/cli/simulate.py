"""`sparsetomo simulate`."""

from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

import sparsetomo as st
from sparsetomo.cli._common import FILE, print_message, threads_option
from sparsetomo.cli._options import (
    GridRequest,
    grid_options,
    make_default_grid,
    reject_setup_options,
    setup_options,
)
from sparsetomo.cli._scenes import PHANTOMS, make_phantom, simulate_on_refined_grid
from sparsetomo.forward import KERNELS
from sparsetomo.io import input_files, overwrite
from sparsetomo.io.archive import save_measurement
from sparsetomo.io.arrays import ARRAY_SUFFIXES, read_array
from sparsetomo.io.image_writer import write_image
from sparsetomo.io.readers import load_measurement


@click.command()
@click.argument("scene", metavar="[OBJECT]", default=PHANTOMS[0])
@click.option("-o", "--output", type=FILE, required=True, help="The measurement, as .npz.")
@click.option("--truth", type=FILE, help="Also save the permittivity map, as .npy.")
@click.option("--plot", type=FILE, help="Also draw the permittivity map.")
@click.option("--permittivity", type=float, help="A phantom's most extreme permittivity.")
@click.option("--conductivity", type=FILE, help="A map in S/m, to go with a map OBJECT.")
@click.option("--metal", type=FILE, help="A map on the grid that is 1 in a perfect conductor.")
@click.option("--noise", type=float, help="Noise as a fraction of the field's norm, such as 0.05.")
@click.option("--seed", default=0, show_default=True, help="Seeds the phantom and the noise.")
@click.option("--kernel", type=click.Choice(list(KERNELS)), help="The Green's function's form.")
@click.option("--like", type=FILE, help="Take the setup, mask and grid of this scan.")
@setup_options
@grid_options
@threads_option
def command(
    scene: str,
    output: Path,
    truth: Path | None,
    plot: Path | None,
    permittivity: float | None,
    conductivity: Path | None,
    metal: Path | None,
    like: Path | None,
    setup: st.Setup,
    grid: GridRequest,
    **keywords: Any,
) -> None:
    """Simulate a scan of OBJECT: discs, shapes, austria, or a map of permittivity.

    A map is a .npy, .npz, .mat or .csv file of shape (ny, nx), whose first row is the lowest y.
    With --height, or --like a 3-D scan, it has shape (nz, ny, nx), and discs are balls.
    By default the antennas and the grid are the paper's: 32 pixels across a 2 m square.
    A phantom is simulated on pixels half the size of those that it will be imaged on.
    """
    inputs = [
        Path(scene),
        *filter(None, [conductivity, metal]),
        *(input_files(like) if like else []),
    ]
    overwrite.check_outputs(
        [
            (output, overwrite.SIMULATED_MEASUREMENT),
            (truth, overwrite.IMAGE_ARRAY),
            (plot, overwrite.PLOT),
        ],
        inputs,
    )
    options = {name: value for name, value in keywords.items() if value is not None}
    template = None
    if like:
        reject_setup_options("--like")
        template = load_measurement(like)
        setup, region = template.setup, grid(template) or st.choose_grid(template)
    else:
        region = grid.apply_to(make_default_grid(setup))
    mask = read_array(metal) != 0 if metal else None

    if scene in PHANTOMS:
        if conductivity:
            raise ValueError("--conductivity goes with a map, not with a phantom")
        phantom = make_phantom(scene, setup, permittivity, options["seed"])
        if mask is not None and mask.shape != region.shape:
            raise ValueError(f"{metal} has shape {mask.shape}, but the grid has {region.shape}")
        image = phantom(region)
        data = simulate_on_refined_grid(phantom, region, setup, mask, **options)
    else:
        if permittivity is not None:
            raise ValueError("--permittivity goes with a phantom, not with a map")
        image = _read_map(scene, setup.rank)
        if grid.pixels is None:
            pixel = region.pixel * max(region.shape) / max(image.shape)
            region = region.replace(shape=image.shape, pixel=pixel)
        loss = read_array(conductivity) if conductivity else None
        data = st.simulate(st.Maps(image, loss, metal=mask), region, setup, **options)

    save_measurement(
        data.replace(mask=template.measured if template else None), output, simulated=True
    )
    if truth:
        write_image(truth, image)
    if plot:
        title = Path(scene).name
        masks = None if mask is None else {title: mask}
        st.plots.plot_maps({title: image.real}, region, plot, metal=masks)
    print_message(f"Wrote {output}: {setup}, on {region}")


def _read_map(name: str, rank: int) -> NDArray[Any]:
    if Path(name).suffix.lower() not in ARRAY_SUFFIXES:
        raise ValueError(f"OBJECT must be {', '.join(PHANTOMS)} or a file of a map, not {name!r}")
    image = read_array(name)
    if image.ndim != rank:
        expected = "(ny, nx)" if rank == 2 else "(nz, ny, nx)"
        raise ValueError(f"{name} must hold one map of shape {expected}, not {image.shape}")
    return image
