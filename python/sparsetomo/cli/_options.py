"""Groups of options that several commands take. Each passes one object to its command."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

import sparsetomo as st
from sparsetomo._arguments import as_count
from sparsetomo.io.arrays import read_array
from sparsetomo.registry import OptionInfo, find_method

type Decorator = Callable[[Any], Any]

_DEFAULT_PIXELS = {2: 64, 3: 32}  # By the grid's rank.


def make_option_group(
    keyword: str, build: Callable[..., Any], names: Sequence[str], options: Sequence[Decorator]
) -> Decorator:
    """Adds `options`, called `names`, to a command that gets build(**values) as `keyword`."""

    def add_options(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def call_with_group(**values: Any) -> Any:
            built = build(**{name: values.pop(name) for name in names})
            return function(**values, **{keyword: built})

        return functools.reduce(
            lambda command, add: add(command), reversed(options), call_with_group
        )

    return add_options


@dataclass(frozen=True)
class GridRequest:
    """The grid options as given. Unset fields come from the scan's own grid."""

    pixels: int | None = None
    side: float | None = None
    radius: float | None = None
    center: tuple[float, float] | None = None
    center_z: float | None = None

    def __post_init__(self) -> None:
        if self.side is not None and self.radius is not None:
            raise ValueError("give --side for a square or --radius for a disc, not both")
        self.apply_to(st.Grid.square(1, 1.0) if self.center_z is None else st.Grid.cube(1, 1.0))

    def __call__(self, data: st.Measurement) -> st.Grid | None:
        """The grid for this measurement; None leaves the choice to `reconstruct`."""
        if self == GridRequest():
            return data.grid
        if data.grid is None and (self.side is not None or self.radius is not None):
            rank = data.setup.rank
            return self.apply_to(st.Grid((_DEFAULT_PIXELS[rank],) * rank, 1.0))
        return self.apply_to(data.grid or st.choose_grid(data, threads=1))

    def apply_to(self, grid: st.Grid) -> st.Grid:
        pixels = max(grid.shape) if self.pixels is None else as_count(self.pixels, "--pixels")
        if self.center_z is not None and grid.rank == 2:
            raise ValueError("--center-z is for 3-D scans, and this scan is 2-D")
        height = grid.center[2:] if self.center_z is None else (self.center_z,)
        center = (*(self.center or grid.center[:2]), *height)
        if self.side is not None:
            return st.Grid._make_box(grid.rank, pixels, self.side, center)
        if self.radius is not None:
            return st.Grid._make_round(grid.rank, pixels, self.radius, center)
        scale = pixels / max(grid.shape)
        shape = tuple(max(1, round(count * scale)) for count in grid.shape)
        return grid.replace(shape=shape, pixel=grid.pixel / scale, center=center)


grid_options = make_option_group(
    "grid",
    GridRequest,
    list(inspect.signature(GridRequest).parameters),
    [
        click.option("--pixels", type=int, help="Pixels across the grid."),
        click.option("--side", type=float, help="A square or cube of this side, in metres."),
        click.option("--radius", type=float, help="A disc or ball of this radius, in metres."),
        click.option("--center", type=(float, float), metavar="X Y", help="The region's centre."),
        click.option("--center-z", type=float, metavar="Z", help="In 3-D, that centre's height."),
    ],
)


@dataclass(frozen=True)
class MethodRequest:
    """A method's name, the keywords for it, and the files that they name."""

    name: str
    options: dict[str, Any]
    files: list[Path]


def parse_method_request(method: str, /, **values: Any) -> MethodRequest:
    """A request from option values as given on the command line."""
    options = {name: value for name, value in values.items() if value is not None}
    files = []
    for option in find_method(method, options).options:
        if (text := options.get(option.name)) is None:
            continue
        if option.type == "flag":
            options[option.name] = click.BOOL(text)
        elif option.type in ("count", "number"):
            options[option.name] = _parse_number(text, option)
        elif Path(text).is_file():
            files.append(Path(text))
        if option.type == "regions":
            options[option.name] = read_array(text)
        if option.type == "dictionary":
            options[option.name] = st.sparse.Dictionary.load(text).matrix
    return MethodRequest(method, options, files)


def _parse_number(text: str, option: OptionInfo) -> Any:
    parser: Any = click.IntRange if option.type == "count" else click.FloatRange
    try:
        return parser(option.minimum, option.maximum).convert(text, None, None)
    except click.BadParameter:
        kind = "an integer" if option.type == "count" else "a number"
        limits = f"from {option.minimum:g} to {option.maximum:g}"
        raise ValueError(
            f"{_format_flag(option.name)} must be {kind} {limits}, not {text}"
        ) from None


def _format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _format_method_list(methods: list[str]) -> str:
    excluded = [name for name in st.methods() if name not in methods]
    return (
        f"all but {', '.join(excluded)}"
        if 0 < 2 * len(excluded) < len(methods)
        else ", ".join(methods)
    )


def _make_method_option(name: str, owners: dict[str, OptionInfo]) -> Decorator:
    """One flag for the option that these methods have, with each one's meaning and default."""
    methods_by_help: dict[str, list[str]] = {}
    for method, option in owners.items():
        default = "" if option.default is None else f" Default: {option.default}."
        methods_by_help.setdefault(option.help + default, []).append(method)
    text = " ".join(
        f"[{_format_method_list(users)}] {help_text}"
        for help_text, users in methods_by_help.items()
    )
    kind = next(iter(owners.values())).type
    if kind == "flag":
        return click.option(
            f"{_format_flag(name)}/{_format_flag('no_' + name)}", name, default=None, help=text
        )
    metavar = "FILE" if kind in ("dictionary", "regions") else kind.upper()
    return click.option(_format_flag(name), name, metavar=metavar, help=text)


def method_options(function: Callable[..., Any]) -> Any:
    """`--method`, and every option in the registry, as the keyword `method`."""
    owners: dict[str, dict[str, OptionInfo]] = {}
    for method in st.methods().values():
        for option in method.options:
            if option.type != "denoiser":
                owners.setdefault(option.name, {})[method.name] = option
    choice = click.option(
        "--method",
        type=click.Choice(list(st.methods())),
        default=find_method(None).name,
        show_default=True,
    )
    flags = [_make_method_option(name, methods) for name, methods in owners.items()]
    return make_option_group(
        "method",
        lambda method, **values: parse_method_request(method, **values),
        ["method", *owners],
        [choice, *flags],
    )(function)


def make_ring_setup(
    frequencies: Sequence[float] = (400e6,),
    transmitters: int = 16,
    receivers: int = 32,
    antenna_radius: float = 3.0,
    plane_waves: bool = False,
    background_permittivity: float = 1.0,
    background_conductivity: float = 0.0,
    polarization: str = "TM",
    metal_wall: float | None = None,
    heights: Sequence[float] = (),
) -> st.Setup:
    """Antennas on one ring or, with `heights`, vertical dipoles on a ring at each height.

    The defaults are the paper's.
    """
    positions = st.ring(transmitters, antenna_radius)
    sources: Any = st.LineSources(positions)
    probes: Any = st.ring(receivers, antenna_radius)
    if heights:
        if plane_waves:
            raise ValueError("--plane-waves cannot be combined with --height")
        sources, probes = (_stack_dipoles(points, heights) for points in (positions, probes))
    elif plane_waves:
        sources = st.PlaneWaves(np.arctan2(positions[:, 1], positions[:, 0]))
    medium = st.Medium(background_permittivity, background_conductivity)
    wall = None if metal_wall is None else st.MetalWall(metal_wall)
    return st.Setup(frequencies, sources, probes, medium, polarization, wall)


def _stack_dipoles(points: Any, heights: Sequence[float]) -> st.Dipoles:
    positions = [(x, y, z) for z in heights for x, y in points]
    return st.Dipoles(positions, [(0, 0, 1)] * len(positions))


def make_default_grid(setup: st.Setup) -> st.Grid:
    """The paper's square, or a cube of the same side."""
    return st.Grid._make_box(setup.rank, 32, 2.0, ())


_RING_PARAMETERS = inspect.signature(make_ring_setup).parameters


def _make_ring_option(flag: str, text: str, name: str = "", **keywords: Any) -> Decorator:
    name = name or flag[2:].replace("-", "_")
    return click.option(
        flag, name, default=_RING_PARAMETERS[name].default, show_default=True, help=text, **keywords
    )


setup_options = make_option_group(
    "setup",
    make_ring_setup,
    list(_RING_PARAMETERS),
    [
        _make_ring_option(
            "--frequency", "In hertz; repeat for several.", "frequencies", multiple=True
        ),
        _make_ring_option("--transmitters", "How many, evenly spaced.", type=click.IntRange(min=1)),
        _make_ring_option("--receivers", "How many, evenly spaced.", type=click.IntRange(min=1)),
        _make_ring_option("--antenna-radius", "The ring's radius, in metres."),
        _make_ring_option("--plane-waves", "Plane waves in place of line sources.", is_flag=True),
        _make_ring_option("--background-permittivity", "Relative."),
        _make_ring_option("--background-conductivity", "In S/m."),
        _make_ring_option(
            "--polarization",
            "Of a 2-D scan.",
            type=click.Choice(["TM", "TE"], case_sensitive=False),
        ),
        _make_ring_option("--metal-wall", "The radius of a metal tank, in metres.", type=float),
        _make_ring_option(
            "--height",
            "For a 3-D scan: the z of a ring of vertical dipoles, in metres; repeat for several.",
            "heights",
            type=float,
            multiple=True,
        ),
    ],
)


def reject_setup_options(reason: str) -> None:
    """Refuse any of `setup_options` given on the command line, when `reason` supplies the setup."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        if parameter.name in _RING_PARAMETERS and source is click.core.ParameterSource.COMMANDLINE:
            raise ValueError(f"{parameter.opts[0]} cannot be combined with {reason}")
