"""`sparsetomo train discs`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import sparsetomo as st
from sparsetomo._cast import cast_atoms
from sparsetomo._files import atomic_write
from sparsetomo.cli._common import FILE, make_parameter_option, print_message, threads_option
from sparsetomo.io import overwrite


@click.command()
@click.option("-o", "--output", type=FILE, required=True, help="The dictionary, as .npz or .npy.")
@make_parameter_option(st.learn_disc_dictionary, "images", "How many to draw.")
@make_parameter_option(st.learn_disc_dictionary, "atoms", "How many to learn.")
@make_parameter_option(st.learn_disc_dictionary, "pixels", "Pixels across an image.")
@make_parameter_option(st.learn_disc_dictionary, "penalty", "The l1 weight, for images of norm 1.")
@make_parameter_option(st.learn_disc_dictionary, "seed", "Seeds the images and the learning.")
@threads_option
def command(output: Path, **options: Any) -> None:
    """Learn the dictionary of whole images of discs that the method als uses.

    Give a .npz file to `reconstruct --dictionary`. A .npy file holds the bare matrix in half
    precision, as the library is built with it.
    """
    overwrite.check_outputs([(output, overwrite.DICTIONARY._replace(suffixes=[".npz", ".npy"]))])
    dictionary = st.learn_disc_dictionary(**options)
    if output.suffix.lower() == ".npz":
        dictionary.save(output)
    else:
        with atomic_write(output) as file:
            np.save(file, np.ascontiguousarray(cast_atoms(dictionary.matrix, "<f2")))
    print_message(f"Wrote {output}: {dictionary}")
