"""Scan-file keys for polarization, walls, dispersive media, metal and three dimensions."""

import numpy as np
import pytest

import sparsetomo as st

RING = "[antennas]\nring = { count = 6, radius = 0.1 }\n"
RINGS = "[antennas]\nring = { count = 3, radius = 0.1, heights = [-0.02, 0.03] }\n"
STACK = RINGS + 'axes = "z"\n'
POSITIONS = np.array([(x, y, z) for z in (-0.02, 0.03) for x, y in st.ring(3, 0.1)])
AXES = np.random.default_rng(0).normal(size=(6, 3))
UNIT_AXES = AXES / np.linalg.norm(AXES, axis=1, keepdims=True)
SQUARE = "[grid]\npixels = 20\nside = 0.1\n"


@pytest.fixture
def load_scan(tmp_path):
    def load_text(text):
        np.save(tmp_path / "field.npy", np.full((6, 6), 1e-3 + 1e-3j))
        fields = '[fields]\nscattered = "field.npy"\ntime_convention = "exp(-iwt)"'
        (tmp_path / "scan.toml").write_text(f"frequencies = 1e9\n{text}\n{fields}")
        return st.load(tmp_path / "scan.toml")

    return load_text


def test_polarization_wall_and_medium(load_scan):
    medium = "cole_cole = { static = 40, infinite = 6, relaxation_time = 2e-10, alpha = 0.1 }"
    setup = load_scan(
        f'polarization = "te"\n{RING}[enclosure]\nradius = 0.12\nmetal = true\n'
        f"[background]\n{medium}\nconductivity = 0.05"
    ).setup
    assert (setup.polarization, setup.enclosure) == ("TE", st.MetalWall(0.12))
    assert setup.background == st.ColeCole(40, 6, 2e-10, 0.1, 0.05)
    wall = "[enclosure]\nradius = 0.12\nthickness = 0.005\npermittivity = 2\nloss_tangent = 0.25"
    assert load_scan(RING + wall).setup.enclosure == st.DielectricWall(0.12, 0.005, 2 + 0.5j)


def test_metal_in_a_reference_lies_under_later_layers(load_scan):
    bar = "[[reference]]\nrectangle = { size = [0.04, 0.02] }\nmetal = true\n"
    cover = (
        "[[reference]]\nrectangle = { center = [0.02, 0], size = [0.02, 0.04] }\npermittivity = 2"
    )
    expected = np.zeros((20, 20), bool)
    expected[8:12, 6:12] = True
    np.testing.assert_array_equal(load_scan(RING + SQUARE + bar + cover).reference.metal, expected)


def test_stacked_rings_and_named_axes(load_scan):
    data = load_scan(STACK)
    np.testing.assert_allclose(data.setup.receivers.positions, POSITIONS, atol=1e-12)
    np.testing.assert_array_equal(data.measured[0], ~np.eye(6, dtype=bool))
    polar = np.array([-0.02, 0, -0.1]) / np.hypot(0.02, 0.1)
    for name, first in {"Z": (0, 0, 1), "tangential": (0, 1, 0), "polar": polar}.items():
        axes = load_scan(f'{RINGS}axes = "{name}"').setup.transmitters.axes
        np.testing.assert_allclose(axes[0], first, atol=1e-12)
    cone = STACK.replace("0.1,", "[0.1, 0.2], stagger_degrees = 90,")
    np.testing.assert_allclose(
        load_scan(cone).setup.receivers.positions[3], (0, 0.2, 0.03), atol=1e-12
    )


@pytest.mark.parametrize(
    "header", ["antenna,x (mm),y,z,axis x,axis y,axis z", "port,X [mm],Y [mm],Z [mm],px,py,pz"]
)
def test_a_table_of_positions_and_axes_is_sorted(tmp_path, load_scan, header):
    rows = np.c_[np.arange(1, 7), 1e3 * POSITIONS, AXES][[3, 0, 5, 1, 2, 4]]
    np.savetxt(tmp_path / "a.csv", rows, "%.15g", ",", header=header, comments="")
    antennas = load_scan('[antennas]\npositions = "a.csv"\naxes = "a.csv"').setup.receivers
    np.testing.assert_allclose(antennas.positions, POSITIONS, atol=1e-12)
    np.testing.assert_allclose(antennas.axes, UNIT_AXES, atol=1e-12)
    with pytest.raises(ValueError, match="unequal heights"):
        load_scan('[antennas]\npositions = "a.csv"')


def test_axes_inline_and_in_arrays(tmp_path, load_scan):
    for name, values in {"both": np.c_[POSITIONS, AXES], "points": POSITIONS, "axes": AXES}.items():
        np.save(tmp_path / name, values)
    files = [('"both.npy"', '"both.npy"'), ('"points.npy"', '"axes.npy"')]
    for positions, axes in [*files, (POSITIONS.tolist(), AXES.tolist())]:
        antennas = load_scan(f"[antennas]\npositions = {positions}\naxes = {axes}").setup.receivers
        np.testing.assert_allclose(
            np.c_[antennas.positions, antennas.axes], np.c_[POSITIONS, UNIT_AXES]
        )
    with pytest.raises(ValueError, match="needs the columns"):
        load_scan('[antennas]\npositions = "points.npy"\naxes = "points.npy"')


def test_vector_plane_waves(load_scan):
    receivers = STACK.replace("antennas", "receivers") + "[transmitters]\n"
    waves = load_scan(
        receivers + 'plane_waves = { count = 6 }\npolarizations = "z"'
    ).setup.transmitters
    np.testing.assert_allclose(waves.directions[:, :2], st.ring(6, 1), atol=1e-12)
    text = f'directions = {AXES.tolist()}\npolarizations = "polar"'
    np.testing.assert_allclose(load_scan(receivers + text).setup.transmitters.directions, UNIT_AXES)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("pixels = 8\nside = 0.1", st.Grid.cube(8, 0.1)),
        ("pixels = 8\nradius = 0.05\ncenter = [0, 0, 0.01]", st.Grid.ball(8, 0.05, (0, 0, 0.01))),
        ("pixels = [4, 5, 6]\npixel = 0.01", st.Grid((4, 5, 6), 0.01)),
    ],
)
def test_volume_grids(load_scan, keys, expected):
    assert load_scan(f"{STACK}[grid]\n{keys}").grid == expected


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        ("ball = { radius = 0.03, center = [0, 0, 0.01] }", 4 / 3 * np.pi * 0.03**3),
        ("ellipsoid = { size = [0.06, 0.04, 0.02], center = [0, 0, 0.01] }", np.pi * 8e-6),
        ("box = { size = [0.05, 0.04, 0.02], degrees = 30, center = [0, 0, 0.01] }", 4e-5),
        ("cylinder = { radius = 0.02, height = 0.05, center = [0, 0, 0.01] }", np.pi * 2e-5),
    ],
)
def test_solid_references_have_their_volume_and_centre(load_scan, shape, volume):
    data = load_scan(f"{STACK}{SQUARE}[[reference]]\n{shape}\npermittivity = 2")
    fill = data.reference.permittivity - 1
    assert fill.sum() * data.grid.pixel**3 == pytest.approx(volume, rel=0.005)
    assert np.average(data.grid.z, weights=fill.sum((1, 2))) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RINGS, "unequal heights"),
        (f"[antennas]\npositions = {POSITIONS.tolist()}", "unequal heights"),
        (RINGS + 'axes = "up"', "antennas.axes"),
        (RINGS + "axes = [0, 0, 0]", "zero or undefined"),
        (RINGS + "axes = [[0, 0, 1], [0, 0, 1]]", "2 rows, expected 1 or 6"),
        (STACK + "skip_neighbours = 1", "min_distance"),
        (f'polarization = "TE"\n{STACK}', "for 2-D scans"),
        (f'polarization = "H"\n{RING}', "polarization"),
        (RING + "[enclosure]\nradius = 0.12", "either metal = true"),
        (RING + SQUARE + "center = [0, 0, 0]", "a 2-D scan needs 2"),
        (STACK + SQUARE + "[[reference]]\ndisc = { radius = 0.01 }\npermittivity = 2", "not 3-D"),
        (RING + SQUARE + "[[reference]]\ndisc = { radius = 0.001 }\nmetal = true", "more pixels"),
        (STACK.replace("antennas", "receivers") + RING.replace("antennas", "transmitters"), "axes"),
    ],
)
def test_contradictions_are_refused(load_scan, text, cause):
    with pytest.raises(ValueError, match=cause):
        load_scan(text)
