"""`sparsetomo cross-validate`."""

from pathlib import Path
from typing import Any

import click

import sparsetomo as st
from sparsetomo.cli._common import FILE, make_parameter_option, print_message, threads_option
from sparsetomo.cli._options import (
    GridRequest,
    MethodRequest,
    grid_options,
    method_options,
    parse_method_request,
)
from sparsetomo.io import export, input_files, overwrite
from sparsetomo.io.readers import load_measurement


@click.command()
@click.argument("scan", type=FILE)
@click.argument("option")
@click.argument("values", nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, help="The best value's result: .npz, .mat or .csv.")
@make_parameter_option(st.cross_validate, "folds", "The number of folds.")
@make_parameter_option(st.cross_validate, "seed", "Seeds the assignment of readings to folds.")
@threads_option
@grid_options
@method_options
def command(
    scan: Path,
    option: str,
    values: tuple[str, ...],
    output: Path | None,
    grid: GridRequest,
    method: MethodRequest,
    **settings: Any,
) -> None:
    """Find which of VALUES for a method's OPTION best predicts held-out readings of SCAN.

    For example: sparsetomo cross-validate scan.npz alpha 0.03 0.1 0.3 --method als
    """
    trials = [parse_method_request(method.name, **{option: value}) for value in values]
    method_files = [path for request in (method, *trials) for path in request.files]
    overwrite.check_outputs([(output, overwrite.RESULT)], [*input_files(scan), *method_files])
    data = load_measurement(scan)
    parsed = [trial.options[option] for trial in trials]
    validation = st.cross_validate(
        data, option, parsed, grid(data), method.name, **settings, **method.options
    )
    print_message(*str(validation).splitlines())
    if output:
        export(validation.result, output)
        print_message(f"Wrote {output}")
