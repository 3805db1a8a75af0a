import itertools

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.io import savemat

import lab_files as lab
import sparsetomo as st

HERTZ = [8e8, 9e8]
ANTENNAS = st.ring(6, 0.1)
SETUP = st.Setup(HERTZ, st.LineSources(ANTENNAS), ANTENNAS, st.Medium(20, 0.1))
PAIRS = ~np.eye(6, dtype=bool)
SCATTERED = 1e-3 * lab.make_random_complex(SETUP.shape) * PAIRS
EMPTY = lab.compute_line_source_field(SETUP.wavenumbers, ANTENNAS, ANTENNAS) + np.eye(6)
GAINS = lab.make_random_complex(SETUP.shape, 1)
RAW = {"total": np.conj(GAINS * (EMPTY + SCATTERED)), "incident": np.conj(GAINS * EMPTY)}
SECTIONS = {
    "top": "frequencies = [8e8, 9e8]",
    "background": "permittivity = 20\nconductivity = 0.1",
    "antennas": "ring = { count = 6, radius = 0.1 }",
    "fields": 'time_convention = "exp(+jwt)"\ntotal = "total.npy"\nincident = "incident.npy"',
}
GRID = "radius = 0.07\npixels = 24"


def format_scan(**changes):
    sections = {**SECTIONS, **changes}
    top = sections.pop("top")
    return "\n".join([top, *(f"[{name}]\n{keys}" for name, keys in sections.items() if keys)])


def load_scan(directory, **changes):
    for name, values in RAW.items():
        np.save(directory / name, values)
    (directory / "scan.TOML").write_text(format_scan(**changes), encoding="utf-8")
    return st.load(directory / "scan.TOML")


def format_fields(sources, convention='time_convention = "exp(+jwt)"'):
    return "\n".join([convention, *(f"{name} = {sources(name)}" for name in RAW)])


def assert_expected_fields(data, measured=PAIRS, selected=slice(None)):
    np.testing.assert_array_equal(data.measured, np.broadcast_to(measured, data.setup.shape))
    np.testing.assert_allclose(data.scattered, (SCATTERED * measured)[selected], atol=1e-10)


def write_multiport(path, values):
    path.with_suffix(".S6P").write_text(lab.format_touchstone(HERTZ, values, "DB"))
    return f'"{path.name}.S6P"'


def write_pair_files(path, values):
    path.mkdir(exist_ok=True)
    for ports in itertools.combinations(range(6), 2):
        text = lab.format_touchstone(HERTZ, values[np.ix_([0, 1], ports, ports)])
        (path / f"tx{ports[0] + 1:02}_rx{ports[1] + 1}.s2p").write_text(text)
    return f'"{path.name}/tx{{transmitter}}_rx{{receiver}}.s2p"'


def write_mat_file(path, values):
    savemat(path.with_suffix(".mat"), {"S": values.transpose(2, 1, 0), "other": values})
    axes = '["transmitter", "receiver", "frequency"]'
    return f'{{ file = "{path.name}.mat", variable = "S", axes = {axes} }}'


def write_mat_version_73(path, values):
    lab.write_matlab_73(path.with_suffix(".mat"), {"S": values})
    return f'"{path.name}.mat"'


def write_real_and_imaginary(path, values):
    np.savez(path, re=values.real, im=values.imag)
    file = f'file = "{path.name}.npz"'
    return f'{{ {file}, variable = "re", imaginary = {{ {file}, variable = "im" }} }}'


def write_file_per_frequency(path, values):
    for index, matrix in enumerate(values):
        path.with_suffix(f".{index}.csv").write_text(lab.format_matrix(matrix, "\t", "j"))
    return str([f"{path.name}.{index}.csv" for index in range(2)])


def write_stacked_blocks(path, values):
    path.with_suffix(".csv").write_text(lab.format_matrix(values.reshape(-1, 6)))
    return f'"{path.name}.csv"'


def write_shuffled_rows(path, values):
    names, *rows = lab.format_rows(HERTZ, values, first=0).splitlines()
    text = "\n".join(["Tank scan 7", names, *np.random.default_rng(0).permutation(rows)])
    path.with_suffix(".csv").write_text(text.replace(",", ";").replace(".", ","))
    return f'"{path.name}.csv"'


def write_unnamed_rows(path, values):
    path.with_suffix(".txt").write_text(lab.format_rows(HERTZ, values).partition("\n")[2])
    return f'{{ file = "{path.name}.txt", columns = ["GHz", "tx", "rx", "real", "imaginary"] }}'


def write_polar_columns(path, _):
    lines = ["time,rx,tx,frequency," + ",".join(f"{n} mag,{n} phase" for n in RAW)]
    lines.append(",,,MHz,dB,deg,dB,deg")
    for f, r, t in np.ndindex(SETUP.shape):
        readings = [values[f, r, t] for values in RAW.values()]
        cells = [f"{20 * np.log10(abs(z))},{np.angle(z, deg=True)}" for z in readings]
        lines.append(",".join([f"2024-01-04 10:0{r},{r + 1},{t + 1},{HERTZ[f] / 1e6}", *cells]))
    (path.parent / "both.csv").write_text("\n".join(lines))
    return f'{{ file = "both.csv", variable = "{path.name}" }}'


ARRAYS = [
    write_mat_file,
    write_mat_version_73,
    write_real_and_imaginary,
    write_file_per_frequency,
    write_stacked_blocks,
]
ROWS = [write_shuffled_rows, write_unnamed_rows, write_polar_columns]


@pytest.mark.parametrize("write", [write_multiport, write_pair_files, *ARRAYS, *ROWS])
def test_every_format_gives_the_same_fields(tmp_path, write):
    keys = format_fields(lambda name: write(tmp_path / name, RAW[name]))
    assert_expected_fields(load_scan(tmp_path, fields=keys))
    one = load_scan(tmp_path, top="frequencies = 9e8", fields=f"{keys}\nfrequencies = {HERTZ}")
    assert_expected_fields(one, selected=slice(1, 2))
    unstated = keys.partition("\n")[2]
    if write in (write_multiport, write_pair_files):
        assert_expected_fields(load_scan(tmp_path, top="", fields=unstated))
    else:
        with pytest.raises(ValueError, match="time_convention is required"):
            load_scan(tmp_path, fields=unstated)


def test_input_files_are_all_listed(tmp_path):
    load_scan(
        tmp_path, fields=format_fields(lambda name: write_pair_files(tmp_path / name, RAW[name]))
    )
    expected = [tmp_path / "scan.TOML", *tmp_path.glob("*/*.s2p")]
    assert sorted(st.io.input_files(tmp_path / "scan.TOML")) == sorted(expected)


def test_a_pair_file_missing_from_one_scan(tmp_path):
    keys = format_fields(lambda name: write_pair_files(tmp_path / name, RAW[name]))
    (tmp_path / "total" / "tx02_rx4.s2p").unlink()
    with pytest.raises(ValueError, match="no reading for receiver 2 and transmitter 4"):
        load_scan(tmp_path, fields=keys)


@pytest.mark.parametrize("missing_count", [1, 3, 36])
def test_missing_final_rows_are_refused(tmp_path, missing_count):
    rows = lab.format_rows(HERTZ, SCATTERED).splitlines(keepends=True)
    (tmp_path / "a.csv").write_text("".join(rows[: -missing_count - 1]))
    with pytest.raises(ValueError, match=r"a\.csv"):
        load_scan(tmp_path, fields='time_convention = "exp(-iwt)"\nscattered = "a.csv"')


def test_separate_antennas_on_one_instrument(tmp_path):
    data = load_scan(
        tmp_path,
        antennas=None,
        transmitters="ring = { count = 3, radius = 0.1 }\nports = [1, 3, 5]",
        receivers=f"positions = {ANTENNAS[[3, 1]].tolist()}\nports = [4, 2]",
        fields=format_fields(lambda name: write_multiport(tmp_path / name, RAW[name])),
    )
    np.testing.assert_allclose(data.scattered, SCATTERED[:, [3, 1], ::2], atol=1e-10)


def test_plane_waves_and_scattered_fields(tmp_path):
    data = load_scan(
        tmp_path,
        antennas=None,
        transmitters="plane_waves = { count = 6, step_degrees = 10, start_degrees = 90 }",
        receivers="ring = { count = 6, radius = 0.1, clockwise = true, center = [1, 0] }",
        fields='time_convention = "exp(+jwt)"\nscattered = "total.npy"',
    )
    np.testing.assert_allclose(np.degrees(data.setup.transmitters.angles), range(90, 150, 10))
    np.testing.assert_allclose(data.setup.receivers, ANTENNAS * [1, -1] + [1, 0], atol=1e-15)
    np.testing.assert_array_equal(data.scattered, RAW["total"].conj())


def test_positions_from_a_labelled_table(tmp_path):
    rows = [f"A{n + 1},{1e3 * y},{1e3 * x}" for n, (x, y) in enumerate(ANTENNAS)]
    (tmp_path / "p.csv").write_text("\n".join(["antenna,y (mm),x (mm)", *rows[::-1]]))
    assert_expected_fields(load_scan(tmp_path, antennas='positions = "p.csv"'))


def test_pairs_are_skipped_and_weighted(tmp_path):
    np.savetxt(tmp_path / "weights.txt", np.tile(np.arange(1, 7), (6, 1)))
    data = load_scan(
        tmp_path,
        antennas=SECTIONS["antennas"] + "\nskip_neighbours = 1\nskip = [2]",
        fields=SECTIONS["fields"] + '\nweighting = "uniform"',
        pairs='skip = [[4, 1]]\nweights = "weights.txt"',
    )
    is_used = np.isin((np.arange(6)[:, None] - np.arange(6)) % 6, [2, 3, 4])
    is_used[1], is_used[:, 1], is_used[3, 0] = False, False, False
    assert_expected_fields(data, is_used)
    np.testing.assert_array_equal(data.weights[0], is_used * np.arange(1, 7))
    assert load_scan(tmp_path, pairs="min_distance = 0.19").measured.sum() == 2 * 6


def test_the_ends_of_an_open_array_are_not_neighbours(tmp_path):
    arc = "ring = { count = 6, radius = 0.1, step_degrees = 20 }\nskip_neighbours = 1"
    assert load_scan(tmp_path, antennas=arc).measured[0, :, 0].tolist() == [0, 0, 1, 1, 1, 1]


def test_nan_is_an_error_unless_declared(tmp_path):
    is_used = PAIRS.copy()
    is_used[0, 2] = False
    np.save(tmp_path / "gaps.npy", np.where(is_used, RAW["total"], np.nan))
    keys = SECTIONS["fields"].replace("total.npy", "gaps.npy")
    with pytest.raises(ValueError, match=r"gaps.npy.*NaN.*receiver 1 and transmitter 3"):
        load_scan(tmp_path, fields=keys)
    assert_expected_fields(load_scan(tmp_path, fields=keys + "\nskip_nan = true"), is_used)


def test_a_debye_medium_at_its_relaxation_frequency(tmp_path):
    # There the pole's real and imaginary parts are each half of static - infinite.
    omega = 2 * np.pi * HERTZ[0]
    debye = f"debye = {{ static = 78, infinite = 6, relaxation_time = {1 / omega} }}"
    medium = load_scan(tmp_path, background=debye + "\nconductivity = 0.5").setup.medium
    assert medium.permittivity[0] == pytest.approx(42)
    assert medium.conductivity[0] == pytest.approx(0.5 + 36 * omega * 8.8541878128e-12)


@pytest.mark.parametrize(
    "table",
    ["1e9 20 0.4\n6e8 24 0.2\n", "sigma (S/m),f (MHz),eps\n0.2,600,24\n0.4,1000,20\n", None],
)
def test_a_tabulated_medium_is_interpolated(tmp_path, table):
    listed = "frequencies = [6e8, 1e9]\npermittivity = [24, 20]\nconductivity = [0.2, 0.4]"
    (tmp_path / "m.txt").write_text(table or "")
    medium = load_scan(tmp_path, background='table = "m.txt"' if table else listed).setup.medium
    np.testing.assert_allclose([medium.permittivity, medium.conductivity], [[22, 21], [0.3, 0.35]])


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        ("disc = { center = [0.02, 0], radius = 0.03 }", np.pi * 0.03**2),
        ("ellipse = { center = [0.02, 0], size = [0.06, 0.04] }", np.pi * 0.03 * 0.02),
        ("rectangle = { center = [0.02, 0], size = [0.05, 0.03], degrees = 30 }", 0.0015),
    ],
)
def test_reference_shapes_have_their_area_and_position(tmp_path, shape, area):
    data = load_scan(tmp_path, grid=GRID, reference=f"{shape}\npermittivity = 21")
    coverage = data.reference.permittivity - 20
    assert coverage.sum() * data.grid.pixel**2 == pytest.approx(area, rel=0.005)
    assert (coverage * data.grid.x).sum() / coverage.sum() == pytest.approx(0.02, abs=1e-4)
    np.testing.assert_allclose(data.reference.conductivity, 0.1)


def test_a_reference_map(tmp_path):
    known = st.phantoms.cylinders(st.Grid.disc(24, 0.07), [(0, 0.02, 0.02, 25)], background=20)
    np.savetxt(tmp_path / "known.csv", known, delimiter=",")
    data = load_scan(tmp_path, grid=GRID, reference='permittivity = "known.csv"')
    np.testing.assert_allclose(data.reference.permittivity, known)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"background": "permitivity = 20"}, "background: .*did you mean 'permittivity'"),
        ({"antennas": "ring = { count = 6, radious = 1 }"}, "antennas.ring: .*mean 'radius'"),
        ({"feilds": "total = 1"}, "did you mean 'fields'"),
        ({"grid": GRID + "\nskip_neighbours = 1"}, r"belongs in \[antennas\]"),
        ({"grid": "pixels = 32"}, "grid: needs exactly one of radius, side"),
        ({"grid": "pixels = 32\nside = 0.3"}, "inside the imaged region"),
        ({"grid": "pixels = 100000\nside = 0.1"}, "grid.pixels: .*4096"),
        ({"antennas": "ring = { count = 6, radius = 110 }"}, "millimetres"),
        ({"antennas": "ring = { count = 6, radius = nan }"}, "radius: .*finite"),
        ({"antennas": "ring = { count = 5, radius = 0.1 }"}, r"total.npy has shape \(2, 6, 6\)"),
        ({"antennas": None}, r"needs either \[antennas\]"),
        ({"top": "frequencies = [0.8, 0.9]"}, "looks like GHz"),
        ({"top": ""}, "total.npy does not state its frequencies"),
        ({"top": "frequencies = [8e8,"}, "not valid TOML.*line"),
        ({"fields": 'total = "total.npy"'}, "both total and incident"),
        ({"pairs": "skip = [[7, 1]]"}, "receiver 7, but there are 6"),
        ({"background": "frequencies = [1e9, 2e9]\npermittivity = [2, 3]"}, "tabulated from"),
        ({"reference": "disc = { radius = 0.01 }\npermittivity = 2"}, r"needs a \[grid\]"),
        ({"grid": GRID, "reference": "disc = { radius = 0.08 }\npermittivity = 9"}, "outside"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=f"scan.TOML.*{cause}"):
        load_scan(tmp_path, **changes)


KEYS = {
    "top": ["frequencies"],
    "background": ["permittivity", "conductivity", "frequencies", "table", "debye"],
    "antennas": ["positions", "ports", "skip", "skip_neighbours"],
    "fields": ["frequencies", "calibration", "weighting", "skip_nan", "time_convention"],
    "pairs": ["mask", "weights", "skip", "min_distance"],
    "grid": ["center", "pixels", "side"],
    "reference": ["permittivity"],
}
VALUES = ["0", "-1", "3", "1e308", "true", '""', '"total.npy"', '"scan.TOML"', "[]", "{}", "[1, 2]"]
VALUES += ["[[1, 2]]", '{ file = "." }', "{ start = 8e8, stop = 9e8, count = 2 }", "1979-05-27"]


@lab.make_seeded_settings(120)
@given(
    key=strategies.sampled_from([(name, key) for name, keys in KEYS.items() for key in keys]),
    value=strategies.sampled_from(VALUES),
)
def test_any_value_of_any_key_loads_or_is_refused(tmp_path, key, value):
    sections = {**SECTIONS, "grid": GRID}
    lines = sections.get(key[0], "").split("\n")
    other_lines = [line for line in lines if not line.startswith(key[1]) and key[1] != "positions"]
    sections[key[0]] = "\n".join([*other_lines, f"{key[1]} = {value}"])
    try:
        assert load_scan(tmp_path, **sections).measured.any()
    except ValueError as error:
        assert "scan.TOML" in str(error)


@pytest.mark.parametrize(("name", "readings"), [("tank12", 48), ("osmi", 552)])
def test_the_example_scans(name, readings):
    assert st.load(lab.get_data_file(f"{name}/scan.toml")).measured.sum() == readings
