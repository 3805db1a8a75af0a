"""Institut Fresnel's 2-D scans of 2001 and 2005.

Belkebir and Saillard, Inverse Problems 17 (2001); Geffrin, Sabouroux and Eyraud, 21 (2005).
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparsetomo.antennas import LineSources, ring
from sparsetomo.calibration import calibrate
from sparsetomo.io.columns import normalize_name
from sparsetomo.io.tables import Table, read_table
from sparsetomo.measurement import Measurement
from sparsetomo.scan import Setup

_COLUMNS = "view, receiver, GHz, and the real and imaginary total and incident field"
_POLARIZATION_HEADER = re.compile(r"polari[sz]ation\W*(T[EM])\b", re.IGNORECASE)
# TE as a word, or after a target's name; not as in "plate" or "TEST".
_TE_NAME = re.compile(r"[a-z]TE(?![A-Z])|(?i:(?:^u?|[^a-z]|ext|int|diel|rect)te(?![a-z]))")
_OTHER_COLUMNS = re.compile(r"\b(e?inc(ident)?\b.*\be?tot(al)?|db|phase|mag|[km]hz)\b")


@dataclass(frozen=True)
class _Campaign:
    source_radius: float
    receiver_radius: float
    view_counts: tuple[int, ...]
    receiver_positions: int
    source_offset_degrees: float = 0.0


# In 2001 the incident field's phase is symmetric about a direction 2.4 degrees before the nominal.
_CAMPAIGN_2001 = _Campaign(0.72, 0.76, (36,), receiver_positions=72, source_offset_degrees=-2.4)
_CAMPAIGN_2005 = _Campaign(1.67, 1.67, (8, 18), receiver_positions=360)


def read_fresnel(path: Path) -> Measurement:
    """Read a scan, and calibrate it with one factor per frequency and view."""
    table = read_table(path)
    values = _parse_values(table)
    view, receiver = (values[:, column].astype(int) - 1 for column in (0, 1))
    gigahertz, frequency = np.unique(values[:, 2], return_inverse=True)
    campaign = (
        _CAMPAIGN_2001 if receiver.max() < _CAMPAIGN_2001.receiver_positions else _CAMPAIGN_2005
    )
    if (view_count := int(view.max()) + 1) not in campaign.view_counts:
        cause = f"it ends after view {view_count} of {' or '.join(map(str, campaign.view_counts))}"
        raise table.make_error(-1, f"{cause}, so it is not a complete Fresnel scan")

    # Receivers are from 60 to 300 degrees past the source.
    steps = np.arange(campaign.receiver_positions)[:, None] * 360 // campaign.receiver_positions
    measured = abs((steps - np.arange(view_count) * 360 // view_count) % 360 - 180) <= 120
    index = (frequency, receiver, view)
    _check_complete(table, index, measured, gigahertz)

    total, incident = np.zeros((2, len(gigahertz), *measured.shape), complex)
    total[index] = values[:, 3] + 1j * values[:, 4]
    incident[index] = values[:, 5] + 1j * values[:, 6]
    offset = np.radians(campaign.source_offset_degrees)
    setup = Setup(
        frequencies=gigahertz * 1e9,
        transmitters=LineSources(ring(view_count, campaign.source_radius, offset)),
        receivers=ring(campaign.receiver_positions, campaign.receiver_radius),
        polarization=_detect_polarization(path, table),
    )
    return calibrate(
        setup,
        total=total,
        incident=incident,
        time_convention="exp(+jwt)",
        calibration="views",
        weighting="uniform",
    )


def _detect_polarization(path: Path, table: Table) -> str:
    """The header's, or else TE if the name says so.

    A TE file holds the electric field tangential to the receivers' circle. In the far field that is
    H_z times a constant, which the calibration removes.
    """
    if stated := _POLARIZATION_HEADER.search("\n".join(table.heading)):
        return stated[1].upper()
    return "TE" if _TE_NAME.search(path.stem) else "TM"


def _parse_values(table: Table) -> np.ndarray:
    values = table.parse_numbers()
    if values.shape[1] != 7 or np.iscomplexobj(values):
        cause = f"a Fresnel scan has 7 real columns ({_COLUMNS}); other data needs a scan file"
        raise table.make_error(0, cause)
    if any(_OTHER_COLUMNS.search(normalize_name(" ".join(n))) for n in table.headers):
        raise table.make_error(0, f"the columns must be, in this order, {_COLUMNS}")
    indices, gigahertz = values[:, :2], values[:, 2]
    table.check_rows(~np.isfinite(values), "a value is missing or not finite")
    cause = "a Fresnel row starts with a view from 1 to 36 and a receiver from 1 to 360"
    table.check_rows((indices != indices.round()) | (indices < 1) | (indices > (36, 360)), cause)
    cause = "the third column of a Fresnel row is a frequency in GHz"
    table.check_rows((gigahertz < 0.1) | (gigahertz > 100), cause)
    return values


def _check_complete(
    table: Table, index: tuple[np.ndarray, ...], measured: np.ndarray, gigahertz: np.ndarray
) -> None:
    frequency, receiver, view = index
    cause = f"a complete Fresnel scan of {measured.shape[1]} views has no such view and receiver"
    table.check_rows(~measured[receiver, view], cause)
    table.check_distinct(np.ravel_multi_index(index, (len(gigahertz), *measured.shape)))
    missing = np.repeat(measured[None], len(gigahertz), axis=0)
    missing[index] = False
    for view, receiver, frequency in np.argwhere(missing.T)[:1]:
        cause = f"view {view + 1}, receiver {receiver + 1} at {gigahertz[frequency]:g} GHz"
        raise table.make_error(-1, f"the file ends with no row for {cause}, so it is incomplete")
