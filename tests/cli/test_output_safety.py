"""No command destroys a file that is not its own earlier output."""

import contextlib
import resource
from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import sparsetomo as st
from small_scan import simulate_scan
from sparsetomo import cli
from sparsetomo.cli.reconstruct import _reserve_default_paths

# Each command with valid inputs, and a suffix for each of its output flags.
OUTPUT_FLAGS = {
    "demo": {"--output": "png"},
    "reconstruct b.npz": {
        "--output": "npz mat csv",
        "--plot": "png",
        "--plot-fit": "tif",
        "--plot-calibration": "png",
    },
    "simulate -o new.npz": {"--output": "npz", "--truth": "npy", "--plot": "png"},
    "compare b.npz": {"--csv": "csv", "--plot": "png"},
    "cross-validate b.npz noise 0.1": {"--output": "npz mat"},
    "train patches -o new.npz": {"--output": "npz", "--plot": "png"},
    "train discs": {"--output": "npz npy"},
    "train unet": {"--output": "npz"},
    "info b.npz": {"--plot": "png"},
    "inpaint user.npy": {"--output": "png"},
    "superresolve user.png": {"--output": "npy tif"},
    "mri user.mat": {"--output": "npy png"},
    "interferometry b.npz": {"--output": "npy", "--plot": "png"},
}
PIXELS = np.random.default_rng(0).integers(0, 256, (24, 24), np.uint8)


def read_directory():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("command", OUTPUT_FLAGS)
def test_no_output_flag_replaces_a_users_file(run_command, command):
    simulate_scan().save("user.npz")
    np.save("user.npy", PIXELS)
    savemat("user.mat", {"total": PIXELS})
    np.savetxt("user.csv", PIXELS, delimiter=",")
    for name in ("user.png", "user.tif"):
        Image.fromarray(PIXELS).save(name)
    expected = read_directory()
    for flag, suffixes in OUTPUT_FLAGS[command].items():
        for suffix in suffixes.split():
            assert "is not an earlier" in run_command(f"{command} {flag} user.{suffix}", 2).err
    assert read_directory() == expected


def test_every_output_flag_is_listed():
    def list_output_flags(command, name):
        if isinstance(command, click.Group):
            for child in command.list_commands(None):
                yield from list_output_flags(command.get_command(None, child), f"{name} {child}")
        for flag in (flag for parameter in command.params for flag in parameter.opts):
            if flag.startswith(("--output", "--plot", "--csv")):
                yield name.strip(), flag

    for name, flag in list_output_flags(cli.command, ""):
        assert any(line.startswith(name) and flag in flags for line, flags in OUTPUT_FLAGS.items())


@pytest.mark.parametrize(
    "command",
    [
        "reconstruct a.npz --method bp -o r.npz --plot r.png --plot-fit r.pdf",
        "reconstruct a.npz --method bp -o r.mat --plot r.svg --plot-fit r.jpg",
        "reconstruct a.npz --method bp -o r.csv --plot r.eps --plot-fit r.tif",
        "simulate --pixels 8 -o s.npz --truth s.npy",
        "compare a.npz -m bp --csv t.csv",
        "train discs --images 16 --atoms 4 --pixels 8 -o d.npy",
    ],
)
def test_a_rerun_replaces_its_earlier_outputs(run_command, command):
    run_command(command)
    inodes = {path: path.stat().st_ino for path in Path().glob("[d-z].*")}
    with contextlib.ExitStack() as stack:
        for path in inodes:
            stack.enter_context(path.open("rb"))  # Prevents reuse of the inode number.
        run_command(command)
        assert all(path.stat().st_ino != inode for path, inode in inodes.items())


def test_two_outputs_cannot_have_one_name(run_command):
    assert "two outputs" in run_command("reconstruct a.npz --plot p.png --plot-fit ./p.png", 2).err


@pytest.mark.parametrize("suffix", ["tif", "jpg", "bmp", "png", "npy"])
def test_a_short_write_fails_and_keeps_the_earlier_file(run_command, suffix):
    np.save("small.npy", PIXELS)
    command = f"superresolve small.npy -o large.{suffix}"
    run_command(command)
    expected = read_directory()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        message = run_command(command, 2).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message == f"error: large.{suffix}: File too large\n"
    assert read_directory() == expected


def test_concurrent_runs_get_distinct_default_names(run_command):
    with _reserve_default_paths(Path("day1/a.npz")) as (reserved, _):
        run_command("reconstruct a.npz --method bp")
        assert reserved.stat().st_size == 0
    assert sorted(map(str, Path().glob("a-*"))) == ["a-image-2.npz", "a-image-2.png"]
    assert st.load("a-image-2.npz").method == "bp"


@pytest.mark.parametrize("stem", ["caf\udce9", "a\x1b]0;x\x07", "a\nb", r"$\x{$"])
def test_any_file_name_is_printed_and_plotted_safely(run_command, stem):
    np.save(f"{stem}.npy", np.full((8, 8), 1.1))
    outputs = [
        run_command(["simulate", f"{stem}.npy", "-o", f"{stem}.npz", "--plot", "p.svg"]),
        run_command(["reconstruct", f"{stem}.npz", "--method", "bp", "-o", f"{stem}/"]),
    ]
    for output in outputs:
        assert output.out.count("\n") == 1
        assert all(line.isprintable() for line in (output.out + output.err).split("\n"))
    assert st.load(f"{stem}/{stem}.npz").method == "bp"
