"""`sparsetomo compare`."""

import itertools
from pathlib import Path
from typing import Any

import click

import sparsetomo as st
from sparsetomo.cli._common import FILE, print_message, threads_option
from sparsetomo.cli._options import (
    GridRequest,
    MethodRequest,
    grid_options,
    parse_method_request,
    reject_setup_options,
    setup_options,
)
from sparsetomo.cli._scenes import (
    PHANTOMS,
    make_phantom,
    make_template_scan,
    simulate_on_refined_grid,
)
from sparsetomo.io import input_files, overwrite, read_array
from sparsetomo.io.readers import load_measurement

_DEFAULT_SCENE_COUNT = 5


@click.command()
@click.argument("scan", type=FILE, required=False)
@click.option(
    "-m",
    "--method",
    "names",
    type=click.Choice(list(st.methods())),
    multiple=True,
    help="Repeat for several.  [default: all, and unet only with --model]",
)
@click.option("--model", type=FILE, help="The U-Net's model.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="METHOD.OPTION=VALUE",
    help="As in als.alpha=0.2. Repeat an option to compare its values.",
)
@click.option("--truth", type=FILE, help="The true permittivity map of SCAN, such as a .npy file.")
@click.option("--csv", type=FILE, help="Write the table to this file.")
@click.option(
    "--plot", type=FILE, help="Draw the maps of the two scenes of highest contrast side by side."
)
@click.option(
    "--scenes", type=click.IntRange(1, 10_000), help=f"How many.  [default: {_DEFAULT_SCENE_COUNT}]"
)
@click.option("--phantom", "kind", type=click.Choice(PHANTOMS), default="discs", show_default=True)
@click.option("--permittivity", type=float, help="The phantoms' most extreme permittivity.")
@click.option("--noise", default=0.05, show_default=True, help="A fraction of the field's norm.")
@click.option("--seed", default=1, show_default=True, help="Of the first scene; training uses 0.")
@setup_options
@grid_options
@threads_option
def command(
    scan: Path | None,
    names: tuple[str, ...],
    model: Path | None,
    settings: tuple[str, ...],
    truth: Path | None,
    csv: Path | None,
    plot: Path | None,
    scenes: int | None,
    setup: st.Setup,
    grid: GridRequest,
    threads: int | None,
    **scene_options: Any,
) -> int:
    """Run methods on SCAN or on generated scenes, and print errors, SSIM, misfit and time.

    Without SCAN, scenes are simulated for the setup that the options give. With SCAN and --scenes,
    they are simulated for its setup, mask and grid.
    """
    requests = _parse_requests(names, [*settings, *([f"unet.model={model}"] if model else [])])
    inputs = [path for request in requests for path in request.files]
    inputs += [*(input_files(scan) if scan else []), *filter(None, [truth])]
    overwrite.check_outputs([(csv, overwrite.SCORE_TABLE), (plot, overwrite.PLOT)], inputs)
    if scan and not scenes:
        reject_setup_options("a scan")
        source = click.get_current_context().get_parameter_source
        if any(source(name) is click.core.ParameterSource.COMMANDLINE for name in scene_options):
            raise ValueError("--phantom, --permittivity, --noise and --seed go with --scenes")
        scans, truths = [load_measurement(scan)], [read_array(truth)] if truth else None
        region = grid(scans[0])
    elif truth:
        raise ValueError("--truth goes with a scan, not with generated scenes")
    else:
        template = make_template_scan(scan, setup, grid)
        region, (scans, truths) = (
            template.grid,
            _generate_scenes(template, scenes or _DEFAULT_SCENE_COUNT, **scene_options),
        )
    methods: dict[str, list[dict[str, Any]]] = {}
    for request in requests:
        methods.setdefault(request.name, []).append(request.options)
    comparison = st.compare(scans, methods, region, truth=truths, threads=threads)
    print_message(*str(comparison).splitlines())
    for path, write in ((csv, comparison.save), (plot, comparison.plot)):
        if path:
            write(path)
            print_message(f"Wrote {path}")
    return 2 if comparison.failures else 0


def _parse_requests(names: tuple[str, ...], settings: list[str]) -> list[MethodRequest]:
    """One request for each method and each combination of the values given for its options."""
    values: dict[str, dict[str, list[str]]] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        method, dot, option = key.partition(".")
        if not (equals and dot):
            raise ValueError(f"--set takes METHOD.OPTION=VALUE, not {setting!r}")
        values.setdefault(method, {}).setdefault(option, []).append(value)
    selected = names or [name for name in st.methods() if name != "unet" or name in values]
    if unused := values.keys() - set(selected):
        raise ValueError(f"an option is given for {min(unused)}, which is not among the methods")
    return [
        parse_method_request(name, **dict(zip(values.get(name, {}), combination, strict=True)))
        for name in dict.fromkeys(selected)
        for combination in itertools.product(*values.get(name, {}).values())
    ]


def _generate_scenes(
    template: Any, count: int, kind: str, permittivity: float | None, noise: float, seed: int
) -> tuple[list[st.Measurement], list[Any]]:
    scans, truths = [], []
    for scene_seed in range(seed, seed + count):
        phantom = make_phantom(kind, template.setup, permittivity, scene_seed)
        scan = simulate_on_refined_grid(
            phantom, template.grid, template.setup, noise=noise, seed=scene_seed
        )
        scans.append(template.replace(scattered=scan.scattered))
        truths.append(phantom(template.grid))
    return scans, truths
