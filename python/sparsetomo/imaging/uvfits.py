"""The UVFITS format of AIPS, in which most interferometers' data are published."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparsetomo import _core
from sparsetomo._extras import import_extra
from sparsetomo._files import PathLike, check_input

# The codes of I, and of the products RR, LL, XX and YY that measure it.
_TOTAL_INTENSITY = (1, -1, -2, -5, -6)
# Writers use either letter case, so the units are matched in lower case.
_HERTZ = {"": 1.0, "hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ns": 1e-9, "nsec": 1e-9}
_SECONDS |= {"m": 1 / 299_792_458, "meters": 1 / 299_792_458, "km": 1e3 / 299_792_458}
_JANSKYS = {"mjy": 1e-3, "ujy": 1e-6, "kjy": 1e3}
# Flag tables store days in single precision.
_TIME_TOLERANCE_DAYS = 5e-7


class Visibilities(NamedTuple):
    """Samples of total intensity, in the convention of `interferometry`.

    Attributes:
        uv: the baselines (n, 2), in wavelengths.
        visibilities: (n,), complex, in janskys, or in the file's unit if that is no flux density.
        weights: (n,), the file's, which are usually 1 / variance.
    """

    uv: NDArray[np.float64]
    visibilities: NDArray[np.complex128]
    weights: NDArray[np.float64]

    def __repr__(self) -> str:
        longest = np.hypot(*self.uv.T).max(initial=0)
        return f"<{len(self.uv)} visibilities, on baselines of up to {longest:.3g} wavelengths>"


def read_uvfits(path: PathLike) -> Visibilities:
    """Read every band and channel of a UVFITS file of one source. Needs the `imaging` extra.

    The parallel hands are averaged by weight; autocorrelations are omitted, and so are samples
    flagged by their weight or by the newest AIPS FG table.
    The values are conjugated, because the format defines them with exp(+2 pi i (u x + v y)).
    """
    fits = import_extra("astropy.io.fits", "imaging")
    path = check_input(path)
    _core.require_memory(12.0 * path.stat().st_size, f"reading {str(path)!r}")
    with path.open("rb") as file, warnings.catch_warnings():
        # Astropy would decompress a file without a size limit.
        if file.read(6) != b"SIMPLE":
            raise ValueError(f"{path} is not an uncompressed FITS file")
        file.seek(0)
        warnings.filterwarnings("error", "File may have been truncated")
        try:
            with fits.open(file, memmap=False) as hdus:
                if not isinstance(hdus[0], fits.GroupsHDU):
                    raise ValueError("it is FITS, but holds no visibilities")
                return _read_visibilities(hdus)
        except (ValueError, OSError, LookupError, TypeError, Warning, fits.VerifyError) as error:
            raise ValueError(f"{path} cannot be read as UVFITS: {error}") from error


def _get_unit_scale(unit: str | None, scales: dict[str, float]) -> float:
    if (name := (unit or "").strip().lower()) not in scales:
        raise ValueError(f"the unit {unit!r} is not one of {', '.join(filter(None, scales))}")
    return scales[name]


def _get_parameter(hdu: Any, name: str, default: Any = None) -> NDArray[np.float64]:
    """A random parameter of every group. Its name may have a projection, as "UU---SIN" has."""
    for stored_name in hdu.data.parnames:
        if stored_name.partition("-")[0] == name:
            return np.asarray(hdu.data.par(stored_name), float)
    if default is None:
        raise ValueError(f"it has no random parameter {name}")
    return np.broadcast_to(np.asarray(default, float), len(hdu.data))


def _get_axis_offsets(header: Any, number: int) -> NDArray[Any]:
    return np.arange(header[f"NAXIS{number}"]) + 1 - header.get(f"CRPIX{number}", 1)


def _read_visibilities(hdus: Any) -> Visibilities:
    header = hdus[0].header
    axes = {header.get(f"CTYPE{number}"): number for number in range(2, header["NAXIS"] + 1)}
    if len(np.unique(_get_parameter(hdus[0], "SOURCE", 1))) > 1:
        raise ValueError("it holds several sources: split out one")
    # FITS counts axes from the last. A missing or unnamed axis of bands has length 1.
    order = [1 - axes[name] for name in ("IF", "FREQ", "STOKES", "COMPLEX") if name in axes]
    data = np.moveaxis(np.asarray(hdus[0].data.data, float), order, range(-len(order), 0))
    data = data.reshape(len(data), -1, *data.shape[-3:])
    uv = _compute_baselines(hdus, axes["FREQ"], band_count=data.shape[1])

    weights = data[..., 2] if data.shape[-1] > 2 else np.ones(data.shape[:-1])
    number = axes["STOKES"]
    step = header.get(f"CDELT{number}", 1)
    codes = header[f"CRVAL{number}"] + step * _get_axis_offsets(header, number)
    is_valid = np.isfinite(data).all(axis=-1) & (weights > 0) & np.isin(codes, _TOTAL_INTENSITY)
    _apply_flag_table(hdus, is_valid)
    weights = np.where(is_valid, weights, 0)
    sums = (weights * np.where(is_valid, data[..., 0] - 1j * data[..., 1], 0)).sum(axis=-1)
    totals: Any = weights.sum(axis=-1)
    is_used = (totals > 0) & uv.any(axis=-1)
    if not is_used.any():
        raise ValueError("it has no unflagged samples of total intensity")
    scale = _JANSKYS.get(str(header.get("BUNIT")).strip().lower(), 1.0)
    totals = totals[is_used]
    return Visibilities(uv[is_used], scale * sums[is_used] / totals, totals / scale**2)


def _compute_baselines(hdus: Any, axis_number: int, band_count: int) -> NDArray[np.float64]:
    """(group, band, channel, 2), in wavelengths."""
    header = hdus[0].header
    scale = _get_unit_scale(header.get(f"CUNIT{axis_number}"), _HERTZ)
    reference = scale * header[f"CRVAL{axis_number}"]
    offsets, widths = np.zeros(1), scale * np.array([header[f"CDELT{axis_number}"]])
    if band_count > 1 or "AIPS FQ" in hdus:
        table = hdus["AIPS FQ"].data
        if len(table) != 1:
            raise ValueError("it holds several frequency setups: split out one")
        offsets, widths = (
            np.ravel(table[name]).astype(float) * _get_unit_scale(table.columns[name].unit, _HERTZ)
            for name in ("IF FREQ", "CH WIDTH")
        )
        if "SIDEBAND" in table.names:
            widths = np.where(np.ravel(table["SIDEBAND"]) < 0, -abs(widths), widths)
    hertz = reference + offsets[:, None] + np.outer(widths, _get_axis_offsets(header, axis_number))
    names = [name.partition("-")[0] for name in hdus[0].data.parnames]
    units = _SECONDS | dict.fromkeys(("lambda", "wavelengths"), 1 / reference)
    seconds = [
        _get_parameter(hdus[0], name)
        * _get_unit_scale(header.get(f"PUNIT{names.index(name) + 1}"), units)
        for name in ("UU", "VV")
    ]
    return np.column_stack(seconds)[:, None, None] * hertz[..., None]


def _decode_antennas(hdu: Any) -> tuple[Any, Any, Any]:
    """The two antenna numbers and the subarray of every group."""
    if "ANTENNA1" in hdu.data.parnames:
        first, second = (_get_parameter(hdu, name) for name in ("ANTENNA1", "ANTENNA2"))
        return first, second, _get_parameter(hdu, "SUBARRAY", 1)
    # 256 first + second + (subarray - 1) / 100, or 65536 + 2048 first + second in large arrays.
    code, subarray = np.divmod(np.round(100 * _get_parameter(hdu, "BASELINE")), 100)
    first, second = np.where(code > 65535, np.divmod(code - 65536, 2048), np.divmod(code, 256))
    return first, second, subarray + 1


def _compute_relative_days(hdus: Any) -> NDArray[np.float64]:
    """The time of every group, in days from 0 h on the reference date."""
    from astropy.time import Time

    days = _get_parameter(hdus[0], "DATE") + _get_parameter(hdus[0], "_DATE", 0)
    if days.min() < 1e6:  # These are not Julian dates, so they are already relative.
        return days
    date = hdus["AIPS AN"].header.get("RDATE") if "AIPS AN" in hdus else None
    digits = re.sub(r"\D", "", str(date or hdus[0].header.get("DATE-OBS")))
    if len(digits) < 8:
        return days - (np.floor(days.min() - 0.5) + 0.5)
    return days - Time(f"{digits[:4]}-{digits[4:6]}-{digits[6:8]}", scale="tai").jd


def _apply_flag_table(hdus: Any, is_valid: NDArray[np.bool_]) -> None:
    """Clear the entries (group, band, channel, polarization) that the newest AIPS FG table flags.

    In the table, an identifier or an upper bound of 0 or less matches everything.
    """
    tables = [hdu for hdu in hdus if hdu.name == "AIPS FG"]
    if not tables:
        return
    first, second, subarray = _decode_antennas(hdus[0])
    identifiers = {"SUBARRAY": subarray, "FREQ ID": _get_parameter(hdus[0], "FREQSEL", 1)}
    if "SOURCE" in hdus[0].data.parnames:
        identifiers["SOURCE"] = _get_parameter(hdus[0], "SOURCE")
    days = _compute_relative_days(hdus)
    order = np.argsort(days)
    sorted_days = days[order]
    for flag in max(tables, key=lambda hdu: hdu.ver).data:
        start, stop = map(float, flag["TIME RANGE"])
        bounds = [start - _TIME_TOLERANCE_DAYS, stop + _TIME_TOLERANCE_DAYS]
        groups = order[slice(*np.searchsorted(sorted_days, bounds))] if start or stop else order
        for name, values in identifiers.items():
            groups = groups[(values[groups] == flag[name]) | (flag[name] <= 0)]
        for antenna in flag["ANTS"][flag["ANTS"] > 0]:
            groups = groups[(first[groups] == antenna) | (second[groups] == antenna)]
        if flag["ANTS"][0] == flag["ANTS"][1] > 0:
            continue  # An autocorrelation, which is never used.
        bands, channels = (
            slice(max(low, 1) - 1, high if high > 0 else None)
            for low, high in (flag["IFS"], flag["CHANS"])
        )
        is_valid[groups, bands, channels] &= ~flag["PFLAGS"][: is_valid.shape[-1]]
