"""demo, simulate and reconstruct."""

import re
from pathlib import Path

import numpy as np
import pytest

import sparsetomo as st
from small_scan import GRID, SETUP, make_scan_with_options, make_truth, simulate_scan
from sparsetomo.cli import COMMANDS


def test_help_and_version(run_command):
    assert all(name in run_command("").out for name in COMMANDS)
    assert all("Usage" in run_command(f"{name} --help").out for name in COMMANDS)
    assert st.__version__ in run_command("--version").out


def test_demo_saves_a_plot(run_command):
    output = run_command("demo")
    errors = {name: float(size) for name, size in re.findall(r"(\S+): error (\S+)", output.out)}
    assert output.err == ""
    assert errors["sparse"] < errors["tv"] < errors["bp"]
    assert Path("sparsetomo-demo.png").stat().st_size > 10_000


def test_simulate_then_reconstruct(run_command):
    run_command(
        "simulate discs -o d.npz --truth t.npy --seed 3 --noise 0.02 --pixels 24 --plane-waves"
    )
    run_command("reconstruct d.npz -o r.npz")
    result, expected = st.load("r.npz"), np.load("t.npy")
    assert np.linalg.norm(result.permittivity - expected) < 0.3 * np.linalg.norm(expected - 1)


def test_simulate_a_map_like_another_scan(run_command):
    np.savetxt("map.csv", make_truth(), delimiter=",")
    simulate_scan().replace(mask=~np.eye(12, 8, dtype=bool)).save("model.npz")
    run_command("simulate map.csv --like model.npz -o d.npz")
    data = st.load("d.npz")
    np.testing.assert_allclose(data.scattered, st.simulate(make_truth(), GRID, SETUP).scattered)
    assert data.mask.sum() == 88


def test_phantom_uses_the_template_background(run_command):
    make_scan_with_options().save("model.npz")
    run_command(
        "simulate austria --like model.npz --pixels 32 --permittivity 15 -o d.npz --truth t.npy"
    )
    assert (np.load("t.npy").min(), np.load("t.npy").max()) == (15, 20)


def test_options_reach_the_method(run_command):
    run_command("reconstruct a.npz -o r.npz --noise 0.1 --no-lossy --pixels 20 --center 0.01 0")
    expected = st.reconstruct(
        simulate_scan(), st.Grid.square(20, 1, (0.01, 0)), noise=0.1, lossy=False
    )
    np.testing.assert_allclose(st.load("r.npz").permittivity, expected.permittivity, atol=1e-5)
    run_command("reconstruct b.npz -o next.npz --start r.npz")
    assert st.load("next.npz").grid == st.load("r.npz").grid


def test_default_output_names_replace_no_file(run_command):
    Path("a-image.png").write_text("mine")
    run_command("reconstruct a.npz --method bp")
    assert Path("a-image.png").read_text() == "mine"
    assert st.load("a-image-2.npz").method == "bp"


@pytest.mark.filterwarnings("default")
def test_an_unconverged_result_is_written_with_a_warning(run_command):
    simulate_scan().replace(scattered=simulate_scan().scattered.conj()).save("wrong.npz")
    assert run_command("reconstruct wrong.npz -o r.npz").err.startswith("warning: ")
    assert not st.load("r.npz").converged


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("recnostruct", "recnostruct"),
        ("reconstruct", "Missing argument"),
        ("reconstruct none.npz", "none.npz"),
        ("reconstruct a.npz -o a.npz", "also an input"),
        ("reconstruct a.npz -o nowhere/r.npz", "no directory"),
        ("reconstruct a.npz -o r.xls", "must end in"),
        ("reconstruct a.npz -o r.npz --plot nowhere/r.png", "no directory"),
        ("reconstruct a.npz --method guess", "guess"),
        ("reconstruct a.npz --method bp --noise 0.1", "no option 'noise'"),
        ("reconstruct a.npz --noise -1", "--noise"),
        ("reconstruct a.npz --side 200", "millimetres"),
        ("reconstruct a.npz --side 1 --radius 1", "not both"),
        ("reconstruct a.npz --pixels 100000", "4096"),
        ("reconstruct a.npz --start b.npz", "saved result"),
        ("reconstruct a.npz b.npz", "-o DIRECTORY"),
        ("reconstruct a.npz b.npz -o c.npz", "-o DIRECTORY"),
        ("reconstruct a.npz b.npz -o out --plot p.png", "--format png"),
        ("simulate cubes -o d.npz", "OBJECT"),
        ("simulate -o d.npz --frequency 2.4", "GHz"),
        ("simulate -o d.npz --antenna-radius 0.5", "inside"),
        ("simulate -o a.npz --like a.npz", "also an input"),
        ("simulate -o d.npz --like a.npz --receivers 9", "--receivers"),
        ("demo -o demo.txt", "must end in"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_nothing(run_command, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (message,) = run_command(line, expected_status=2).err.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
