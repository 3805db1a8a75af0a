"""Reading UVFITS."""

import gzip

import numpy as np
import pytest

from lab_files import get_data_file
from sparsetomo.imaging import read_uvfits

fits = pytest.importorskip("astropy.io.fits")


@pytest.fixture
def path(tmp_path):
    """Three baselines, the last an autocorrelation; two bands of two channels; RR, LL, RL, LR."""
    data = np.zeros((3, 1, 1, 2, 2, 4, 3), np.float32)
    data[...] = [[1, 2, 1], [5, 6, 3], [99, 99, 1], [99, 99, 1]]
    data[1, ..., 1, :] = [np.nan, 0, -1]
    data[1, :, :, 0, 0, 0, 2] = 0
    seconds = [np.array([1e-6, 2e-6, 0]), np.array([3e-6, -1e-6, 0])]
    groups = fits.GroupsHDU(fits.GroupData(data, parnames=["UU--", "VV--"], pardata=seconds))
    axes = [("COMPLEX", 1, 1), ("STOKES", -1, -1), ("FREQ", 1e9, 1e6), ("IF", 1, 1)]
    for n, (name, first, step) in enumerate([*axes, ("RA", 0, 1), ("DEC", 0, 1)], 2):
        groups.header.update({f"CTYPE{n}": name, f"CRVAL{n}": first, f"CDELT{n}": step})
    columns = [("IF FREQ", [[0, 1e8]]), ("CH WIDTH", [[1e6, -1e6]])]
    bands = [fits.Column(name, "2D", array=values) for name, values in columns]
    parts = fits.HDUList([groups, fits.BinTableHDU.from_columns(bands, name="AIPS FQ")])
    parts.writeto(tmp_path / "a.uvfits")
    return tmp_path / "a.uvfits"


def test_bands_channels_hands_and_flags(path):
    uv, visibilities, weights = read_uvfits(path)
    hertz = np.array([1000e6, 1001e6, 1100e6, 1099e6])
    expected = np.vstack([np.outer(hertz, [1e-6, 3e-6]), np.outer(hertz[1:], [2e-6, -1e-6])])
    np.testing.assert_allclose(uv, expected, rtol=1e-6)
    np.testing.assert_allclose(visibilities, [4 - 5j] * 4 + [1 - 2j] * 3)
    np.testing.assert_allclose(weights, [4] * 4 + [1] * 3)


@pytest.mark.parametrize(
    "corrupt_contents",
    [lambda raw: raw[:3000], lambda raw: raw[:100], gzip.compress, lambda raw: b""],
    ids=["truncated in the data", "truncated in the header", "compressed", "empty"],
)
@pytest.mark.filterwarnings("ignore")
def test_corrupt_files_are_refused_by_name(path, corrupt_contents):
    path.write_bytes(corrupt_contents(path.read_bytes()))
    with pytest.raises(ValueError, match=r"a\.uvfits"):
        read_uvfits(path)


@pytest.mark.filterwarnings("ignore")
def test_a_source_written_by_pyuvdata_has_the_expected_phase(tmp_path):
    pyuvdata = pytest.importorskip("pyuvdata", minversion="3.1")
    from astropy.coordinates import EarthLocation
    from astropy.utils import iers

    positions = dict(enumerate(500 * np.random.default_rng(0).normal(size=(4, 3))))
    site = EarthLocation.from_geodetic(-107.6, 34.1, 2100)
    east, north, declination = 3e-4, 1e-4, 0.7
    with iers.conf.set_temp("auto_download", False):
        data = pyuvdata.UVData.new(
            freq_array=np.array([1.4e9, 1.401e9]),
            polarization_array=np.array([-1, -2]),
            times=np.array([2458000.3, 2458000.32]),
            telescope=pyuvdata.Telescope.new(
                name="test",
                instrument="test",
                location=site,
                antenna_positions=positions,
                update_from_known=False,
            ),
            antpairs=[(1, 0), (2, 0), (3, 1)],
            do_blt_outer=True,
            empty=True,
        )
        # A point source reads 1 while the array is phased to it.
        ascension = data.lst_array.mean()
        data.phase(ra=ascension + east / np.cos(declination), dec=declination + north, cat_name="a")
        data.data_array[:], data.flag_array[:], data.nsample_array[:] = 1, False, 1
        data.phase(ra=ascension, dec=declination, cat_name="b")
        data.write_uvfits(str(tmp_path / "point.uvfits"))
    uv, visibilities, _ = read_uvfits(tmp_path / "point.uvfits")
    np.testing.assert_allclose(visibilities, np.exp(-2j * np.pi * uv @ [east, north]), atol=0.01)


def write_flagged_file(path, flag_changes, header_changes=(), uv_scale=1, frequency_scale=1):
    """Baselines 1-2, 1-3 and 2-3 at 6 h and 12 h; two channels; RR reads 1 and LL reads 3."""
    data = np.zeros((6, 1, 1, 1, 2, 2, 3))
    data[...] = [[1, 0, 1], [3, 0, 1]]
    parameters = {"UU---SIN": uv_scale * 1e-9 * np.arange(1, 7), "VV---SIN": np.zeros(6)}
    parameters |= {"BASELINE": np.tile([258.0, 259, 515], 2)}
    parameters |= {"DATE": 2451544.5 + np.repeat([1.25, 1.5], 3)}
    groups = fits.GroupsHDU(
        fits.GroupData(data, parnames=list(parameters), pardata=list(parameters.values()))
    )
    hertz = 1e9 * frequency_scale
    axes = [("COMPLEX", 1, 1), ("STOKES", -1, -1), ("FREQ", hertz, 9 * hertz), ("IF", 1, 1)]
    for n, (name, first, step) in enumerate(axes, 2):
        groups.header.update({f"CTYPE{n}": name, f"CRVAL{n}": first, f"CDELT{n}": step})
    groups.header.update({"DATE-OBS": "2000-01-01", **dict(header_changes)})
    flag = {"SOURCE": 0, "SUBARRAY": 0, "FREQ ID": -1, "ANTS": [0, 0], "TIME RANGE": [0, 99]}
    flag |= {"IFS": [1, 0], "CHANS": [1, 0], "PFLAGS": [True] * 4} | flag_changes
    formats = ["1J", "1J", "1J", "2J", "2E", "2J", "2J", "4X"]
    columns = [fits.Column(key, f, array=[flag[key]]) for key, f in zip(flag, formats, strict=True)]
    fits.HDUList([groups, fits.BinTableHDU.from_columns(columns, name="AIPS FG")]).writeto(path)
    return path


ALL_BASELINES = [1, 10, 2, 20, 3, 30, 4, 40, 5, 50, 6, 60]


@pytest.mark.parametrize(
    ("flag", "expected_u", "expected_value"),
    [
        ({"ANTS": [3, 0]}, [1, 10, 4, 40], 2),
        ({"ANTS": [3, 1]}, [1, 10, 3, 30, 4, 40, 6, 60], 2),
        ({"TIME RANGE": [1.4, 1.5]}, ALL_BASELINES[:6], 2),
        ({"CHANS": [2, 2]}, ALL_BASELINES[::2], 2),
        ({"PFLAGS": [False, True, False, False]}, ALL_BASELINES, 1),
        ({"SUBARRAY": 2}, ALL_BASELINES, 2),
    ],
)
def test_flag_table_is_applied(tmp_path, flag, expected_u, expected_value):
    uv, visibilities, _ = read_uvfits(write_flagged_file(tmp_path / "a.uvfits", flag))
    np.testing.assert_allclose(uv[:, 0], expected_u, rtol=1e-6)
    np.testing.assert_allclose(visibilities, expected_value)


def test_stated_units_are_converted(tmp_path):
    units = {"CUNIT4": "MHz", "PUNIT1": "m", "BUNIT": "mJy"}
    path = write_flagged_file(tmp_path / "a.uvfits", {"IFS": [2, 2]}, units, 299_792_458, 1e-6)
    uv, visibilities, weights = read_uvfits(path)
    np.testing.assert_allclose(uv[:, 0], ALL_BASELINES, rtol=1e-6)
    np.testing.assert_allclose([visibilities.mean(), weights.mean()], [2e-3, 2e6])
    with pytest.raises(ValueError, match="the unit 'km/s'"):
        read_uvfits(write_flagged_file(tmp_path / "b.uvfits", {}, {"CUNIT4": "km/s"}))


def test_an_image_is_refused(tmp_path):
    fits.writeto(tmp_path / "image.fits", np.ones((2, 2)))
    with pytest.raises(ValueError, match="holds no visibilities"):
        read_uvfits(tmp_path / "image.fits")


def test_m87_has_its_published_baselines_and_flux():
    name = "interferometry/SR1_M87_2017_101_lo_hops_netcal_StokesI.uvfits"
    uv, visibilities, _ = read_uvfits(get_data_file(name))
    lengths = np.hypot(*uv.T)
    assert 8e9 < lengths.max() < 8.5e9
    assert 1 < np.median(abs(visibilities[lengths < 1e7])) < 1.4
