"""Column names, units and labels, as instruments, solvers and spreadsheets export them."""

import itertools

import numpy as np
import openpyxl
import pytest
from hypothesis import given, strategies

import sparsetomo as st
from lab_files import format_matrix, format_touchstone, make_random_complex, make_seeded_settings
from sparsetomo.io.scan_tables import read_frequencies, read_medium, read_vectors

HERTZ = [8e8, 9e8]
PAIRS = list(itertools.permutations(range(4), 2))
FIELD = 0.01 * make_random_complex((2, 4, 4)) * ~np.eye(4, dtype=bool)
POINTS = np.array([[0.1, 0.01], [0.02, 0.11], [-0.1, 0.03], [0.04, -0.12]])
RING = "ring = { count = 4, radius = 0.1 }"
FORMATS = {
    "ri": lambda z: [z.real, z.imag],
    "mv": lambda z: [1e3 * z.real, 1e3 * z.imag],
    "ma": lambda z: [abs(z), np.angle(z)],
    "db": lambda z: [20 * np.log10(abs(z)), np.angle(z, deg=True)],
    "complex": lambda z: [f"{z.real}{z.imag:+}i"],
    "labview": lambda z: [f"{z.real:.12f} {z.imag:+.12f} i"],
}


def load_scan(directory, source='"a.csv"', antennas=RING, frequencies=HERTZ):
    (directory / "scan.toml").write_text(
        f"frequencies = {frequencies}\n[antennas]\n{antennas}\n"
        f'[fields]\ntime_convention = "exp(-iwt)"\nscattered = {source}\n'
    )
    return st.load(directory / "scan.toml")


def format_table(header, rows, delimiter=","):
    return header + "\n" + "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def write_table(directory, header, rows, delimiter=",", encoding="utf-8"):
    (directory / "a.csv").write_text(format_table(header, rows, delimiter), encoding)
    return directory / "a.csv"


def make_rows(form):
    return [
        [HERTZ[f] / 1e9, t + 1, r + 1, *FORMATS[form](FIELD[f, r, t])]
        for f in range(2)
        for r, t in PAIRS
    ]


def assert_expected_field(data, expected=FIELD):
    np.testing.assert_allclose(data.scattered, expected, atol=1e-11)


@pytest.mark.parametrize(
    ("header", "form", "delimiter", "encoding"),
    [
        ("f (GHz),tx,rx,Amplitude (dBm),Phase (°)", "db", ",", "cp1252"),
        ("f;tx;rx;mag;phase\nGHz;;;dB;°", "db", ";", "cp1252"),
        ("FreqGHz\tTxID\tRxID\tS21 Log Mag\tS21 Phase (deg)", "db", "\t", "utf-16"),
        ("freq_ghz,source_index,probe_index,S21(DB),S21(DEG)", "db", ",", "utf-8"),
        ("Frequency / GHz  Tx antenna  Rx antenna  LinMag  Angle [rad]", "ma", "   ", "utf-8"),
        ("f,tx,rx,re,im\n[GHz],[-],[-],[mV],[mV]", "mv", ",", "utf-8"),
        (
            "% Model: a.mph\n% freq (GHz)  tx  rx  real(emw.Ez) (V/m)  imag(emw.Ez) (V/m)",
            "ri",
            "  ",
            "utf-8",
        ),
        ("% freq (GHz)   tx   rx   Electric field, z component (V/m)", "complex", "  ", "utf-8"),
        ("!CSV A.01.01\nBEGIN CH1_DATA\nFreq(GHz),tx,rx,REAL,IMAG", "ri", ",", "utf-8"),
        (
            "Samples\t24\t24\t24\n***End_of_Header***\nGHz\ttx\trx\tvalue\tComment",
            "labview",
            "\t",
            "cp1252",
        ),
    ],
)
def test_rows_of_readings(tmp_path, header, form, delimiter, encoding):
    write_table(tmp_path, header, [*make_rows(form), [], ["END"]], delimiter, encoding)
    assert_expected_field(load_scan(tmp_path))


def test_columns_of_other_quantities_are_skipped(tmp_path):
    header = "IF bandwidth (Hz),Source power (dBm),Probe temperature,f (GHz),tx,rx,dB,deg"
    write_table(tmp_path, header, [[10, -5, 21, *row] for row in make_rows("db")])
    assert_expected_field(load_scan(tmp_path))


@pytest.mark.parametrize(
    ("header", "form", "cause"),
    [
        ("f (GHz),tx,rx,Magnitude,phase (deg)", "db", "line 2: 'Magnitude' is negative"),
        ("f (GHz),tx,rx,Magnitude (mW),phase (rad)", "ma", "no columns for a complex reading"),
        ("f (GHz),tx,rx,mag,phase", "ma", "unit of column 'phase'"),
        ("f (rad/s),tx,rx,re,im", "ri", "unit of column 'f"),
        ("f (GHz),tx,rx,re,real", "ri", "both 're' and 'real'"),
    ],
)
def test_ambiguous_readings_are_refused(tmp_path, header, form, cause):
    write_table(tmp_path, header, make_rows(form))
    with pytest.raises(ValueError, match=cause):
        load_scan(tmp_path)


@pytest.mark.parametrize(
    ("names", "form"),
    [
        ('"re(S({r},{t})) []","im(S({r},{t})) []"', "ri"),
        ("dB(S({r},{t})) [],ang_deg(S({r},{t})) [deg]", "db"),
        ('"mag(St(T{r},T{t})) []","ang_rad(St(T{r},T{t})) [rad]"', "ma"),
        ("S{r}{t}(DB),S{r}{t}(DEG)", "db"),
        ("re:Trc1_S{r}{t},im:Trc1_S{r}{t}", "ri"),
        ("Tx{t}Rx{r} real,Tx{t}Rx{r} imag", "ri"),
        ("tx {t} rx {r}", "complex"),
        ("S{r}_{t}", "complex"),
    ],
)
def test_columns_for_each_pair(tmp_path, names, form):
    header = ",".join(["Freq [MHz]", *(names.format(r=r + 1, t=t + 1) for r, t in PAIRS)])
    cells = [np.ravel([FORMATS[form](matrix[pair]) for pair in PAIRS]) for matrix in FIELD]
    write_table(tmp_path, header, [[800.002, *cells[0]], [899.997, *cells[1]]])
    assert_expected_field(load_scan(tmp_path))


def test_cst_block_for_each_pair(tmp_path):
    header = '#\n#"Frequency / GHz"\t"S{0},{1} [Re]"\t"S{0},{1} [Im]"\t"Ref.Imp. [Re]"\n#------'
    blocks = [
        format_table(
            header.format(r + 1, t + 1),
            zip([0.8, 0.9], *FORMATS["ri"](FIELD[:, r, t]), [50, 50], strict=True),
            "\t",
        )
        for r, t in PAIRS
    ]
    (tmp_path / "a.txt").write_text("".join(blocks))
    assert_expected_field(load_scan(tmp_path, '"a.txt"'))


def test_analyser_table_for_each_pair(tmp_path):
    header = "BEGIN CH1_DATA\nFreq(Hz),S21(DB),S21(DEG)"
    for r, t in PAIRS:
        rows = [*zip(HERTZ, *FORMATS["db"](FIELD[:, r, t]), strict=True), ["END"]]
        (tmp_path / f"{t}_{r}.prn").write_text(format_table(header, rows))
    assert_expected_field(load_scan(tmp_path, '"{transmitter}_{receiver}.prn"'))


def test_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["notes"])
    sheet = workbook.create_sheet("rod")
    for row in [["Tank 3"], [], ["f (GHz)", "tx", "rx", "re", "im"], *make_rows("ri")]:
        sheet.append([None, *row])
    workbook.save(tmp_path / "a.xlsx")
    assert_expected_field(load_scan(tmp_path, '{ file = "a.xlsx", variable = "rod" }'))
    with pytest.raises(ValueError, match=r"worksheet.*'Sheet', 'rod'"):
        load_scan(tmp_path, '"a.xlsx"')


@pytest.mark.parametrize(
    ("header", "label"),
    [(",Rx2,Rx1,Rx3,Rx4", "Tx {}"), ("tx\\rx,2,1,3,4", "{}"), ("port,rx_2,rx_1,rx_3,rx_4", "{}")],
)
def test_labels_state_the_axes_of_a_matrix(tmp_path, header, label):
    lines = format_matrix(FIELD.transpose(0, 2, 1)[..., [1, 0, 2, 3]].reshape(8, 4)).split()
    write_table(
        tmp_path, header, [[label.format(i % 4 + 1), lines[i]] for i in (3, 1, 2, 0, 4, 7, 5, 6)]
    )
    assert_expected_field(load_scan(tmp_path))
    with pytest.raises(ValueError, match="contradicts `axes`"):
        load_scan(tmp_path, '{ file = "a.csv", axes = ["receiver", "transmitter"] }')


def test_labels_state_the_axes_of_a_mask_and_of_weights(tmp_path):
    weights = np.triu(np.arange(16).reshape(4, 4), 1)
    rows = [[f"Tx {index + 1}", *row] for index, row in enumerate(weights.T)]
    write_table(tmp_path, ",Rx 1,Rx 2,Rx 3,Rx 4", rows)
    np.save(tmp_path / "a.npy", FIELD)
    data = load_scan(tmp_path, '"a.npy"\n[pairs]\nweights = "a.csv"')
    np.testing.assert_array_equal(data.weights[0], weights)
    write_table(tmp_path, ",Rx 1,Rx 2,Rx 3,Rx 4", [[x, *np.sign(row)] for x, *row in rows])
    data = load_scan(tmp_path, '"a.npy"\n[pairs]\nmask = "a.csv"')
    np.testing.assert_array_equal(data.measured[0], weights > 0)


def test_labels_state_the_axes_of_an_imaginary_part(tmp_path):
    write_table(tmp_path, "Rx 1,Rx 2,Rx 3,Rx 4", FIELD[0].imag.T)
    np.save(tmp_path / "real.npy", FIELD[0].real)
    data = load_scan(tmp_path, '{ file = "real.npy", imaginary = "a.csv" }', frequencies=[8e8])
    assert_expected_field(data, FIELD[:1])


@pytest.mark.parametrize("role", ["transmitters", "receivers"])
def test_ports_of_one_role_apply_to_columns_for_each_pair(tmp_path, role):
    names = [f"Tx{t + 1} Rx{r + 1}" for r, t in PAIRS]
    cells = [FORMATS["complex"](FIELD[0][pair])[0] for pair in PAIRS]
    write_table(tmp_path, ",".join(["f (GHz)", *names]), [[0.8, *cells]])
    text = f"[transmitters]\n{RING}\n[receivers]\n{RING.replace('0.1', '0.2')}\n"
    text = text.replace(f"[{role}]", f"[{role}]\nports = [4, 3, 2, 1]")
    (tmp_path / "scan.toml").write_text(
        text + '[fields]\ntime_convention = "exp(-iwt)"\nscattered = "a.csv"'
    )
    expected = np.flip(FIELD[:1], 1 if role == "receivers" else 2)
    assert_expected_field(st.load(tmp_path / "scan.toml"), expected)


def test_matlab_pages_side_by_side(tmp_path):
    (tmp_path / "a.csv").write_text(format_matrix(np.hstack(FIELD)))
    source = '{ file = "a.csv", axes = ["receiver", "transmitter", "frequency"] }'
    assert_expected_field(load_scan(tmp_path, source))


@pytest.mark.parametrize("placeholder", [1, 1e-10])
def test_touchstone_placeholders_are_unmeasured(tmp_path, placeholder):
    is_measured = np.tri(4, k=-1, dtype=bool)
    text = format_touchstone(HERTZ, np.where(is_measured, FIELD, placeholder), "DB")
    (tmp_path / "a.s4p").write_text(text)
    data = load_scan(tmp_path, '"a.s4p"')
    assert_expected_field(data, FIELD * is_measured)
    np.testing.assert_array_equal(data.measured[0], is_measured)


def test_repeated_frequency_is_refused_only_if_used(tmp_path):
    (tmp_path / "a.s4p").write_text(format_touchstone([9e8, 8e8, 9e8], FIELD[[1, 0, 0]]))
    assert_expected_field(load_scan(tmp_path, '"a.s4p"', frequencies=[8e8]), FIELD[:1])
    with pytest.raises(ValueError, match="repeats the frequency 900000000 Hz"):
        load_scan(tmp_path, '"a.s4p"')


@make_seeded_settings(60)
@given(
    order=strategies.permutations(range(4)),
    columns=strategies.permutations(range(4)),
    name=strategies.sampled_from(
        ["{} ({})", "{}pos_{}", "Position {} [{}]", "{} / {}", "{} in {}"]
    ),
    unit=strategies.sampled_from([("m", 1), ("mm", 1e-3), ("µm", 1e-6), ("inch", 0.0254)]),
    key=strategies.sampled_from(["port", "VNA port", "#", "Antenna no.", "ID"]),
)
def test_positions_follow_names_units_and_numbers(tmp_path, order, columns, name, unit, key):
    names = np.array([key, *(name.format(axis, unit[0]) for axis in "xyz")])
    rows = [[index + 1, *POINTS[index] / unit[1], 0.05 / unit[1]] for index in order]
    path = write_table(
        tmp_path, ",".join(names[columns]), [[row[c] for c in columns] for row in rows]
    )
    np.testing.assert_allclose(read_vectors(path, None)[0], np.c_[POINTS, [0.05] * 4])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("x (in),y (in)", POINTS / 0.0254),
        ("% Length unit,cm\n% x,y", POINTS * 100),
        ("Antenna positions in mm", POINTS * 1000),
        ("Tank of radius 150 mm\nx,y", POINTS),
        ("x,y\nmm,mm", POINTS * 1000),
        ("Var1,Var2", POINTS),
        ("Tank 3, empty", POINTS),
        ("Antenna diameter (mm),15\nAntennen um den Tank\nx,y", POINTS),
        ("ymm,xmm", POINTS[:, ::-1] * 1000),
        ("x,y,unit", [[*point, "cm"] for point in POINTS * 100]),
        ("x (mm),y,cable length (cm)", np.c_[POINTS * 1000, [7] * 4]),
        ("φ (°),r (mm)", np.c_[np.angle(POINTS @ [1, 1j], deg=True), 1e3 * np.hypot(*POINTS.T)]),
    ],
)
def test_position_units(tmp_path, header, rows):
    np.testing.assert_allclose(read_vectors(write_table(tmp_path, header, rows), None)[0], POINTS)


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("x (furlong),y (furlong)", POINTS, "unit of column"),
        ("x,y\npx,px", POINTS, "unit of column"),
        ("x (1e-3 m),y (1e-3 m)", POINTS, "unit of column"),
        ("north,east", POINTS, "needs a header that names its columns x, y"),
        ("x,y", [[1, 2], [3, ""]], "line 3: 'y' is missing"),
        ("x,z", POINTS, "needs columns x and y"),
        ("r,phi", POINTS, "unit of column 'phi'"),
        ("x,y,z", np.c_[POINTS, [0, 0.05] * 2], "unequal heights"),
        ("port,x,y", [[1, *point] for point in POINTS], "line 3: repeats the port of line 2"),
    ],
)
def test_ambiguous_positions_are_refused(tmp_path, header, rows, cause):
    write_table(tmp_path, header, rows)
    with pytest.raises(ValueError, match=cause):
        load_scan(tmp_path, antennas='positions = "a.csv"')


def test_port_column_selects_touchstone_ports(tmp_path):
    (tmp_path / "a.s4p").write_text(format_touchstone(HERTZ, FIELD))
    ports = [3, 0, 1]
    write_table(
        tmp_path, "antenna,port,x,y", [[i + 1, ports[i] + 1, *POINTS[i]] for i in (2, 0, 1)]
    )
    data = load_scan(tmp_path, '"a.s4p"', 'positions = "a.csv"')
    np.testing.assert_allclose(data.setup.receivers, POINTS[:3])
    assert_expected_field(data, FIELD[:, *np.ix_(ports, ports)])


LOSS_FACTOR = 0.3 / (2 * np.pi * 8e8 * 8.8541878128e-12)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("frequency,permittivity,conductivity (mS/cm)", [8e8, 25, 3]),
        ("freq_MHz,eps_r,sigma_uS_per_cm", [800, 25, 3000]),
        ("time (seconds),frequency,e',e''", [2, 8e8, 25, LOSS_FACTOR]),
        ("frequency,e',e''/e'", [8e8, 25, LOSS_FACTOR / 25]),
        ("frequency,u',u'',e',e''", [8e8, 1, 0, 25, LOSS_FACTOR]),
        ("f (MHz),\u03b5\u2032,\u03b5\u2033,Refl.R,Refl.I", [800, 25, LOSS_FACTOR, 0.1, 0.2]),
        ("f (MHz),\u03c3 (S/m),\u03b5r", [800, 0.3, 25]),
        ("f (GHz),Re(\u03b5),tan(\u03b4)", [0.8, 25, LOSS_FACTOR / 25]),
        ("Frequency [GHz],Loss Tangent,Dielectric Constant", [0.8, LOSS_FACTOR / 25, 25]),
        ("GHz,Permittivity (imag),Permittivity (real)", [0.8, -LOSS_FACTOR, 25]),
        ("f,eps,tan delta (%)", [8e8, 25, 4 * LOSS_FACTOR]),
        ("f,eps_prime,eps_double_prime", [8e8, 25, LOSS_FACTOR]),
        ("f,Dk,Df\nGHz,,", [0.8, 25, LOSS_FACTOR / 25]),
        ('"frequency","e\'","e\'\'"', [8e8, 25, LOSS_FACTOR]),
        ("f (MHz),eps,conductivity error,sigma", [800, 25, 0.01, 0.3]),
        ("Permittivity of the liquid", [8e8, 25, 0.3]),
    ],
)
def test_probe_tables(tmp_path, header, row):
    columns = read_medium(write_table(tmp_path, header, [row]), None)
    np.testing.assert_allclose(np.ravel(columns), [8e8, 25, 0.3])


@pytest.mark.parametrize(
    "header",
    [
        "f,eps,sigma (kS/m)",
        "f,eps,temperature",
        "a,b,c",
        "f,eps,loss tangent x 1000",
        "Frequency (Hz) Loss factor Permittivity",
    ],
)
def test_ambiguous_probe_tables_are_refused(tmp_path, header):
    with pytest.raises(ValueError, match=r"a\.csv"):
        read_medium(write_table(tmp_path, header, [[8e8, 25, 0.3]]), None)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Frequency (MHz)", [[800], [900]]),
        ("# Sweep in GHz", [[0.8, 0.9]]),
        ("n,f,power\n,kHz,dBm", [[1, 8e5, 0], [2, 9e5, 0]]),
    ],
)
def test_frequency_file_units(tmp_path, header, rows):
    hertz = read_frequencies(write_table(tmp_path, header, rows), None)
    np.testing.assert_allclose(hertz.ravel(), HERTZ)


def test_a_frequency_column_of_one_row(tmp_path):
    path = write_table(tmp_path, "index,frequency (GHz),power (dBm)", [[1, 0.8, 5]])
    np.testing.assert_allclose(read_frequencies(path, None), [8e8])
