"""The column names and units that every reader of tables recognizes, as whole words only."""

import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

_DEGREE = math.pi / 180
_METRIC = {"": 1.0, "d": 0.1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9}
_METRIC_NAMES = {"": 1.0, "centi": 1e-2, "milli": 1e-3, "micro": 1e-6}
_LENGTH = {"inch(es)?|in$": 0.0254, "mils?": 2.54e-5, "ft|feet": 0.3048}
_LENGTH |= {f"{prefix}m": scale for prefix, scale in _METRIC.items()}
_LENGTH |= {f"{prefix}met(er|re)s?": scale for prefix, scale in _METRIC_NAMES.items()}
_FREQUENCY = {"hz|hertz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9, "thz": 1e12}
_ANGLE = {"deg(rees?)?": _DEGREE, "rad(ians?)?": 1.0, "mrad": 1e-3}
_RATIO = {"percent": 0.01}
_VOLTAGE = {f"{prefix}v( m)?": scale for prefix, scale in _METRIC.items()}
_LEVEL = {f"db{prefix}v( m)?": scale for prefix, scale in _METRIC.items()} | {"dbm?": 1.0}
_CONDUCTIVITY = {
    f"{prefix}(s|siemens|mho) {length}m": scale / _METRIC[length]
    for prefix, scale in _METRIC.items()
    for length in ("", "c", "m")
}
_EPSILON = "e|er|eps|epsr|epsilon|perm|permittivity"
_AXIS = "(pos|position) ?{0}|{0}( ?(0|pos|position|coord|coordinate|loc|location))?"
_ORIENTATION = "([anpu]|axis|axes|dipole|orientation|pol|polari[sz]ation) ?{0}"

# Quantity: (pattern of its words, pattern of each unit and its SI value). The first match counts.
QUANTITIES: dict[str, tuple[str, dict[str, float]]] = {
    "frequency": ("frequency|frequencies|freq|f|stimulus|[kmg]?hz", _FREQUENCY),
    "transmitter": (r"(transmitter|tx|source|src|view|emitter)(?! \d)", {}),
    "receiver": (r"(receiver|rx|probe)(?! \d)", {}),
    "phase": ("phase|angle|c?ang|arg|deg(rees?)?|rad(ians?)?", _ANGLE),
    "decibels": ("db(m|[mu]?v)?|decibels?|log ?mag(nitude)?", _LEVEL),
    "real": ("real|re", _VOLTAGE),
    "imaginary": ("imaginary|imag|im", _VOLTAGE),
    "magnitude": ("magnitude|(lin ?)?mag|amplitude|amp|abs", _VOLTAGE),
    "value": (r"value|field|reading|total|incident|scattered|s ?\d+|[rt]x ?\d+", _VOLTAGE),
    "loss tangent": (r"tan ?(d|delta)?|tangent|dissipation|df|\w+ imag \w+ real", _RATIO),
    "loss factor": ("imag(inary)?|im|double prime|loss factor|(dielectric |^)loss$|e(ps)? ?i", {}),
    "conductivity": ("conductivity|cond|sigma|[mu]?s c?m", _CONDUCTIVITY),
    "permittivity": (f"{_EPSILON}|real|re|dielectric( constant)?|dk", {}),
    **{f"axis {axis}": (_ORIENTATION.format(axis), {}) for axis in "xyz"},
    **{axis: (_AXIS.format(axis), _LENGTH) for axis in "xyz"},
    "height": ("height", _LENGTH),
    "radius": ("radius|r|rho", _LENGTH),
    "azimuth": ("azimuth|angle|phi|theta", _ANGLE),
    "port": ("port|channel", {}),
    "antenna": ("antenna|ant|element|receiver|rx|probe|transmitter|tx|source", {}),
    "label": ("index|id|no|n|number|name|label", {}),
}
VALUE_QUANTITIES = ("real", "imaginary", "magnitude", "decibels", "phase", "value")
# Words that do not change a column's meaning, and words that make it another quantity.
_NEUTRAL_WORDS = (
    f"{_EPSILON}|r|rel|relative|part|index|id|no|number|in|of|s[0-9]+|value|field|total|incident|"
    "scattered|measured|sweep|electric(al)?|medium|liquid|antenna|mag|magnitude|amplitude|loss"
)
_EXCLUDED_WORDS = "std|stdev|err(or)?|uncertainty|temp(erature)?|ifbw|bandwidth|[mu]?w|squared"
_DIMENSIONAL_UNITS = (_FREQUENCY, _LENGTH, _ANGLE, _CONDUCTIVITY)
_SYMBOLS = {"''": " imag ", '"': " imag ", "'": " real ", "°": " deg ", "μ": "u"}
_SYMBOLS |= {"%": " percent ", "#": " number ", "\u025b": " eps ", "\u03c1": " rho "}
_GREEK = {"EPSILON": "eps", "SIGMA": "sigma", "DELTA": "delta", "PHI": "phi", "THETA": "theta"}
_SYMBOLS |= {unicodedata.lookup(f"GREEK SMALL LETTER {key}"): f" {_GREEK[key]} " for key in _GREEK}
_MULTIPLIER = re.compile(r"\b1e[-+]?\d|10 ?(\^|\*\*)|[x*\xd7] ?10+\b|[(\[]10+ ")
# "Length unit: mm", "Positions in mm" and a row of units state a unit; "radius 150 mm" does not.
_UNIT_STATEMENT = re.compile(r"(?i)unit| in |[(\[/_]|^\W*(\w{1,3}\b\W*)+$")
_MEASURE = re.compile(r"^.*\d\W*$|\d\s*[^\s\d]+")
_CAMEL_CASE = r"[kKmMGT]?Hz|dB(?:[mu]?V|m\b)?|[mu][SV]\b|[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+"


@dataclass(frozen=True)
class Column:
    """A recognized column. It is qualified if its name has unknown words, as "tx power" does."""

    index: int
    name: str
    quantity: str
    is_qualified: bool = False


def normalize_name(name: str) -> str:
    """Lower-case words between single spaces: "freqGHz" and "Freq [GHz]" give "freq ghz"."""
    name = unicodedata.normalize("NFKC", name[:200].replace("\xba", "°").replace("\xb4", "'"))
    name = re.sub("[\u2019\u2032]", "'", name.replace("\u201d", '"'))
    name = re.sub("|".join(_SYMBOLS), lambda symbol: _SYMBOLS[symbol[0]], name)
    name = re.sub(r"(?i)(?<![a-z])[kmg]?hz|(?<![a-z])db\b", lambda unit: unit[0].lower(), name)
    name = re.sub(r"(?i)\b([xyz])([cm]m)\b", r"\1 \2", name)
    words = (
        " ".join(re.findall(_CAMEL_CASE, word)) if len(word) > 2 else word
        for word in re.findall("[A-Za-z0-9]+", name)
    )
    return " ".join(word for word in words if word != "per").lower()


def _remove_words(pattern: str, words: str) -> str:
    return re.sub(rf"\b(?:{pattern})\b", "", words)


def classify_column(index: int, name: str, quantities: Collection[str]) -> Column | None:
    """The column, if its name states one of `quantities`."""
    words = normalize_name(name)
    for quantity, (pattern, units) in QUANTITIES.items():
        if quantity in quantities and _remove_words(pattern, words) != words:
            remainder = _remove_words("|".join([*units, pattern, _NEUTRAL_WORDS]), words).strip()
            if _remove_words(_EXCLUDED_WORDS, remainder) == remainder:
                return Column(index, name, quantity, bool(remainder))
    return None


def get_unit_scale(path: Path, column: Column, context: list[str]) -> float:
    """The SI value of the unit in the column's name, or else of one in the `context` lines."""
    units = QUANTITIES[column.quantity][1]

    def find_scales(*lines: str) -> set[float]:
        words = "\n".join(map(normalize_name, lines))
        return {scale for unit, scale in units.items() if re.search(rf"(?m)\b({unit})\b", words)}

    scales = find_scales(column.name)
    if _MULTIPLIER.search(column.name):
        scales = set()
    elif units not in _DIMENSIONAL_UNITS:
        scales = {max(scales, default=1.0)}
    elif not scales and not column.is_qualified:
        scales = find_scales(*(_MEASURE.sub("", x) for x in context if _UNIT_STATEMENT.search(x)))
        scales = scales or (set() if units is _ANGLE else {1.0})
    if len(scales) != 1:
        raise ValueError(
            f"{path}: the unit of column {column.name!r} is unknown or ambiguous; state it in the "
            "name, as in 'x (mm)', 'f (GHz)', 'phase (deg)' or 'conductivity (S/m)'"
        )
    return scales.pop()
