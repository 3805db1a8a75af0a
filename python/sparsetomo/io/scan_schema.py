"""The keys of a scan file. Lengths are in metres, and antennas are numbered from 1."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)

from sparsetomo.io.text import read_text

Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=4096)]
Point = Annotated[list[float], Field(min_length=2, max_length=3)]
Size = Annotated[list[Positive], Field(min_length=2, max_length=3)]
CountPair = Annotated[list[Count], Field(min_length=2, max_length=2)]
AsList = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
LowerCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
type OneOrMore[T] = Annotated[list[T], Field(min_length=1), AsList]
Numbers = OneOrMore[float]


class Section(BaseModel):
    """A table that suggests a key for one it does not know, and may need one of several keys."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)
    one_of: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: Any) -> Any:
        if isinstance(value, str) and issubclass(cls, FileReference):
            return {"file": value}
        if not isinstance(value, dict):
            raise ValueError(f"must be a table with keys from {', '.join(cls.model_fields)}")
        for key in value:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {cls._suggest_key(key)}")
        if cls.one_of and sum(key in value for key in cls.one_of) != 1:
            raise ValueError(f"needs exactly one of {', '.join(cls.one_of)}")
        return value

    @classmethod
    def _suggest_key(cls, key: str) -> str:
        locations = [name for name, kind in _SECTION_LOCATIONS.items() if key in kind.model_fields]
        cutoff = 0.8 if locations else 0.6
        if matches := difflib.get_close_matches(key.lower(), cls.model_fields, 1, cutoff):
            return f"did you mean {matches[0]!r}?"
        if locations:
            return f"it belongs {' or '.join(locations)}"
        return f"the keys here are {', '.join(cls.model_fields)}"


class FileReference(Section):
    """An array in another file. A bare name stands for { file = name }."""

    # The validation context is the directory of the scan file.
    file: Annotated[Path, Field(strict=False), AfterValidator(lambda x, info: info.context / x)]
    variable: str | None = None


class Sweep(Section):
    start: Positive
    stop: Positive
    count: Count


def _get_frequencies_tag(value: Any) -> str:
    return "=sweep" if isinstance(value, dict) and "file" not in value else "=values"


def _get_axes_tag(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(row, list) for row in value):
        return "=vector"
    return "=name" if isinstance(value, str) and "." not in value else "=rows"


# A tag selects one member of a union, so that a validation error refers to that member only.
type OrFile[T] = Annotated[
    Annotated[T, Tag("=inline")] | Annotated[FileReference, Tag("=file")],
    Discriminator(lambda value: "=file" if isinstance(value, str | dict) else "=inline"),
]
Points = OrFile[Annotated[list[Point], Field(min_length=1)]]
Frequencies = Annotated[
    Annotated[Sweep, Tag("=sweep")] | Annotated[OrFile[Numbers], Tag("=values")],
    Discriminator(_get_frequencies_tag),
]
Axes = Annotated[
    Annotated[Literal["x", "y", "z", "radial", "tangential", "polar"], LowerCase, Tag("=name")]
    | Annotated[Point, Tag("=vector")]
    | Annotated[Points, Tag("=rows")],
    Discriminator(_get_axes_tag),
]


class Debye(Section):
    static: Positive
    infinite: Positive
    relaxation_time: Positive


class ColeCole(Debye):
    alpha: float
    extra_poles: list[list[float]] = []


class Enclosure(Section):
    radius: Positive
    metal: bool = False
    thickness: Positive | None = None
    permittivity: Positive | None = None
    loss_tangent: Annotated[float, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _check_material(self) -> Self:
        keys = self.model_fields_set - {"radius", "metal"}
        if keys if self.metal else not keys >= {"thickness", "permittivity"}:
            raise ValueError("needs either metal = true, or both thickness and permittivity")
        return self


class Background(Section):
    one_of = ("permittivity", "debye", "cole_cole", "table")
    permittivity: Numbers | None = None
    conductivity: Numbers | None = None
    frequencies: Numbers | None = None
    debye: Debye | None = None
    cole_cole: ColeCole | None = None
    table: FileReference | None = None


class AngleRange(Section):
    """Evenly spaced directions, by default around the whole circle."""

    count: Count
    start_degrees: float = 0
    step_degrees: Positive | None = None
    clockwise: bool = False


class Ring(AngleRange):
    """One ring, or a stack of them with one at each height."""

    radius: OneOrMore[Positive]
    heights: Annotated[list[float], Field(min_length=1, max_length=256), AsList] = [0]
    stagger_degrees: float = 0
    center: Point = [0, 0]


class Receivers(Section):
    one_of: ClassVar[tuple[str, ...]] = ("ring", "positions")
    ring: Ring | None = None
    positions: Points | None = None
    axes: Axes | None = None
    ports: list[Count] | None = None
    skip: Annotated[list[Count], AsList] = []


class Antennas(Receivers):
    skip_neighbours: Annotated[int, Field(ge=0)] = 0


class Transmitters(Receivers):
    one_of = ("ring", "positions", "plane_waves", "plane_wave_degrees", "directions")
    plane_waves: AngleRange | None = None
    plane_wave_degrees: Numbers | None = None
    directions: Points | None = None
    polarizations: Axes | None = None

    @model_validator(mode="after")
    def _check_orientation(self) -> Self:
        if (self.polarizations if self.ring or self.positions else self.axes) is not None:
            raise ValueError("antennas at positions take axes, and plane waves polarizations")
        if self.directions and self.polarizations is None:
            raise ValueError("directions needs polarizations")
        return self


class Source(FileReference):
    """Readings in another file."""

    axes: list[Literal["frequency", "receiver", "transmitter"]] | None = None
    imaginary: FileReference | None = None
    columns: list[str] | None = None
    first: Literal[0, 1] | None = None


class Fields(Section):
    scattered: OneOrMore[Source] | None = None
    total: OneOrMore[Source] | None = None
    incident: OneOrMore[Source] | None = None
    time_convention: str | None = None
    frequencies: Frequencies | None = None
    calibration: str | None = None
    weighting: str | None = None
    skip_nan: bool = False

    @model_validator(mode="after")
    def _check_readings(self) -> Self:
        keys = {name for name in ("scattered", "total", "incident") if getattr(self, name)}
        if keys not in ({"scattered"}, {"total", "incident"}):
            raise ValueError("needs either scattered, or both total and incident")
        if self.scattered and (self.calibration or self.weighting):
            raise ValueError("calibration and weighting need total and incident, not scattered")
        return self


class TolerancesSection(Section):
    position: float | None = None
    permittivity: float | None = None
    conductivity: float | None = None
    drift: float | None = None


class Pairs(Section):
    skip: list[CountPair] = []
    min_distance: Positive | None = None
    mask: FileReference | None = None
    weights: FileReference | None = None


class Shape(Section):
    center: Point | None = None


class RoundShape(Shape):
    radius: Positive


class Cylinder(RoundShape):
    height: Positive


class RotatedShape(Shape):
    size: Size
    degrees: float = 0


SHAPE_RANKS = dict.fromkeys(("disc", "ellipse", "rectangle"), 2)
SHAPE_RANKS |= dict.fromkeys(("ball", "ellipsoid", "box", "cylinder"), 3)


class Layer(Section):
    """A part of the reference object: a shape of one material, or maps of the whole grid."""

    disc: RoundShape | None = None
    ellipse: RotatedShape | None = None
    rectangle: RotatedShape | None = None
    ball: RoundShape | None = None
    ellipsoid: RotatedShape | None = None
    box: RotatedShape | None = None
    cylinder: Cylinder | None = None
    permittivity: OrFile[float] | None = None
    conductivity: OrFile[float] | None = None
    metal: OrFile[bool] = False

    def list_shape_keys(self) -> list[str]:
        return [key for key in SHAPE_RANKS if getattr(self, key)]

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        has_permittivity = self.permittivity is not None
        if (has_permittivity or self.conductivity) if self.metal else not has_permittivity:
            raise ValueError("needs either permittivity or metal")
        is_map = isinstance(self.metal or self.permittivity, FileReference)
        if len(self.list_shape_keys()) not in ((0, 1) if is_map else (1,)):
            raise ValueError(
                "needs one of disc, ellipse and rectangle (in 3-D: ball, ellipsoid, box and "
                "cylinder), or a permittivity or metal file"
            )
        return self


class GridSection(Section):
    one_of = ("radius", "side", "pixel")
    pixels: Annotated[list[Count], Field(min_length=1, max_length=3), AsList]
    radius: Positive | None = None
    side: Positive | None = None
    pixel: Positive | None = None
    center: Point | None = None


class ScanFile(Section):
    frequencies: Frequencies | None = None
    polarization: Annotated[Literal["tm", "te"], LowerCase] = "tm"
    background: Background | None = None
    enclosure: Enclosure | None = None
    antennas: Antennas | None = None
    transmitters: Transmitters | None = None
    receivers: Receivers | None = None
    fields: Fields
    tolerances: TolerancesSection = Field(default_factory=TolerancesSection)
    pairs: Pairs = Field(default_factory=Pairs)
    reference: Annotated[list[Layer], Field(max_length=256), AsList] = []
    grid: GridSection | None = None

    def get_antenna_sections(self) -> tuple[Any, Any]:
        """The section of the receivers, and that of the transmitters."""
        return self.antennas or self.receivers, self.antennas or self.transmitters

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        keys = self.model_fields_set & {"antennas", "transmitters", "receivers"}
        if keys not in ({"antennas"}, {"transmitters", "receivers"}):
            raise ValueError("needs either [antennas], or both [transmitters] and [receivers]")
        if self.fields.scattered and "tolerances" in self.model_fields_set:
            raise ValueError("[tolerances] needs total and incident, not scattered")
        if self.reference and not self.grid:
            raise ValueError("[[reference]] needs a [grid] to be rasterized on")
        return self


_SECTION_LOCATIONS: dict[str, type[Section]] = {
    "at the top, above every [section]": ScanFile,
    "in [background]": Background,
    "in [enclosure]": Enclosure,
    "in [antennas]": Antennas,
    "in [transmitters]": Transmitters,
    "in a ring = {...}": Ring,
    "in [fields]": Fields,
    "beside a file, as in total = { file = ..., ... }": Source,
    "in [tolerances]": TolerancesSection,
    "in [pairs]": Pairs,
    "in [[reference]]": Layer,
    "in [grid]": GridSection,
}
_ERROR_MESSAGES = {"missing": "this key is required", "path_type": "must be a file name"}


def parse_scan_file(path: Path) -> ScanFile:
    """The validated keys of a scan file."""
    text = read_text(path, max_mebibytes=1)
    try:
        return ScanFile.model_validate(tomllib.loads(text), context=path.parent)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; write a path with / or in 'single quotes'" if "\\" in str(error) else ""
        raise ValueError(f"{path} is not valid TOML: {error}{hint}") from None
    except ValidationError as error:
        first = error.errors()[0]
        keys = [part for part in first["loc"] if isinstance(part, str) and part[:1] != "="]
        cause = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        cause = _ERROR_MESSAGES.get(first["type"], cause)
        raise ValueError(": ".join(filter(None, [str(path), ".".join(keys), cause]))) from None
