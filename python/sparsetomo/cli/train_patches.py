"""`sparsetomo train patches`."""

from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

import sparsetomo as st
from sparsetomo.cli._common import FILE, print_message, threads_option
from sparsetomo.io import overwrite, read_array


@click.command()
@click.argument("images", nargs=-1, type=FILE)
@click.option("-o", "--output", type=FILE, required=True, help="The dictionary, as .npz.")
@click.option("--plot", type=FILE, help="Also draw the atoms.")
@click.option("--volumes", is_flag=True, help="Train cubic patches, for 3-D scans.")
@click.option("--seed", default=0, show_default=True, help="Seeds the shapes and the training.")
@threads_option
def command(
    images: tuple[Path, ...],
    output: Path,
    plot: Path | None,
    volumes: bool,
    seed: int,
    threads: int | None,
) -> None:
    """Train the default method's patch dictionary, for `reconstruct --dictionary`.

    IMAGES are .npy, .npz, .mat or .csv files of one map (ny, nx) or a stack (n, ny, nx); with
    --volumes a map is (nz, ny, nx). Without any, it trains on generated shapes, as the built-in
    dictionary was.
    """
    overwrite.check_outputs([(output, overwrite.DICTIONARY), (plot, overwrite.PLOT)], images)
    rank = 3 if volumes else 2
    maps = [image for path in images for image in _read_maps(path, rank)] if images else None
    atoms = st.learn_patch_dictionary(maps, rank=rank, seed=seed, threads=threads)
    shape = (round(len(atoms) ** (1 / rank)),) * rank
    dictionary = st.sparse.Dictionary(atoms, shape)
    dictionary.save(output)
    if plot:
        dictionary.plot(plot)
    print_message(f"Wrote {output}: {atoms.shape[1]} atoms of {' x '.join(map(str, shape))} pixels")


def _read_maps(path: Path, rank: int) -> list[NDArray[Any]]:
    values = read_array(path)
    if values.ndim not in (rank, rank + 1):
        raise ValueError(f"{path} must hold a map or a stack of maps, not shape {values.shape}")
    return [values] if values.ndim == rank else list(values)
