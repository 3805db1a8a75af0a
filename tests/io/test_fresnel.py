import functools

import numpy as np
import pytest
from hypothesis import given, strategies

import sparsetomo as st
from lab_files import (
    LIGHT_SPEED,
    compute_line_source_field,
    get_data_file,
    make_random_complex,
    make_seeded_settings,
)

CAMPAIGNS = {36: (0.72, 0.76, 72, -2.4), 8: (1.67, 1.67, 360, 0), 18: (1.67, 1.67, 360, 0)}


@functools.cache
def make_scan(views, gigahertz=(2,)):
    """A file's lines, with a gain for each frequency and view, and the field that it holds."""
    source_radius, receiver_radius, positions, offset_degrees = CAMPAIGNS[views]
    wavenumbers = 2e9 * np.pi * np.array(gigahertz) / LIGHT_SPEED
    incident = compute_line_source_field(
        wavenumbers,
        st.ring(positions, receiver_radius),
        st.ring(views, source_radius, np.radians(offset_degrees)),
    )
    field, gains = (
        1e-3 * make_random_complex(incident.shape),
        make_random_complex((len(gigahertz), views), 1),
    )
    lines, scattered = [], np.zeros_like(field)
    for view, receiver, f in np.ndindex(views, positions, len(gigahertz)):
        if 60 <= (receiver * 360 / positions - view * 360 / views) % 360 <= 300:
            index = f, receiver, view
            scattered[index] = field[index]
            pair = np.conj(gains[f, view] * (incident[index] + np.array([field[index], 0])))
            numbers = " ".join(f"{x:.8e}" for x in pair.view(float))
            lines.append(f"{view + 1} {receiver + 1} {gigahertz[f]} {numbers}\n")
    return lines, scattered


def load_lines(tmp_path, lines, name="rodTM.exp"):
    (tmp_path / name).write_text("".join(lines), encoding="utf-8")
    return st.load(tmp_path / name)


@pytest.mark.parametrize("views", CAMPAIGNS)
def test_both_campaigns_are_calibrated(tmp_path, views):
    lines, scattered = make_scan(views, (2, 3))
    data = load_lines(tmp_path, ["# Polarization : TM (E //)\n", *lines])
    np.testing.assert_allclose(data.scattered, scattered, atol=1e-8)
    np.testing.assert_array_equal(data.measured, scattered != 0)
    assert data.setup.frequencies.tolist() == [2e9, 3e9]
    assert data.weights is None


def test_a_spreadsheets_shuffled_copy(tmp_path):
    lines, scattered = make_scan(8)
    rows = [row.replace(" ", ";").replace(".", ",") for row in lines]
    rows = [
        "\ufeffFoam;;;;;;\n",
        "view;rx;GHz;a;b;c;d\n",
        *np.random.default_rng(0).permutation(rows),
    ]
    np.testing.assert_allclose(
        load_lines(tmp_path, rows, "PLATE.CSV").scattered, scattered, atol=1e-8
    )


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("FoamDielExtTE.exp", ""),
        ("rectTE_8f.txt", ""),
        ("FOAMDIELEXTTE.EXP", ""),
        ("foam_te.txt", ""),
        ("renamedTM.exp", "# Polarization : TE (H //)\n"),
    ],
)
def test_te_is_read_from_the_header_or_the_name(tmp_path, name, header):
    lines, scattered = make_scan(8)
    data = load_lines(tmp_path, [header, *lines], name)
    assert data.setup.polarization == "TE"
    np.testing.assert_allclose(data.scattered, scattered, atol=1e-8)


def test_the_header_takes_precedence_over_the_name(tmp_path):
    lines = ["# Polarization : TM (E //)\n", *make_scan(8)[0]]
    assert load_lines(tmp_path, lines, "after_te.exp").setup.polarization == "TM"


@make_seeded_settings(25)
@given(strategies.integers(2, 130_000) | strategies.integers(2, 70))
def test_any_truncation_is_refused(tmp_path, length):
    with pytest.raises(ValueError, match=r"rodTM.exp, line \d+: "):
        load_lines(tmp_path, ["".join(make_scan(8)[0])[:-length]])


def test_eighteen_views_truncated_to_eight_are_refused(tmp_path):
    with pytest.raises(ValueError, match="a complete Fresnel scan of 8 views"):
        load_lines(tmp_path, make_scan(18)[0][: 8 * 241])


def test_a_repeated_row_is_refused(tmp_path):
    lines = make_scan(8)[0]
    with pytest.raises(ValueError, match="line 1929: repeats the reading of line 5"):
        load_lines(tmp_path, [*lines, lines[4]])


def test_2001_source_angle_is_the_axis_of_the_incident_phase():
    path = get_data_file("fresnel/dielTM_dec8f.txt")
    rows = np.loadtxt(path)
    rows = rows[(rows[:, 0] == 1) & (rows[:, 2] == 4) & (abs(rows[:, 1] - 37) <= 6)]
    phase = np.unwrap(np.angle(rows[:, 5] + 1j * rows[:, 6]))
    curvature, slope, _ = np.polyfit(5 * (rows[:, 1] - 37), phase, 2)
    x, y = st.load(path).setup.transmitters.positions[0]
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(-slope / (2 * curvature), abs=0.3)


def test_the_measured_scan_and_its_resaved_copy_agree():
    original = st.load(get_data_file("fresnel/FoamDielExtTM.exp"))
    copy = st.load(get_data_file("fresnel_resaved/FoamDielExtTM.txt"))
    assert original.setup == copy.setup
    assert original.measured.sum() == 9 * 241 * 8
    # The copy's numbers are rounded differently.
    np.testing.assert_allclose(copy.scattered, original.scattered, atol=2e-4)
