"""The commands `compare` and `cross-validate`."""

import csv
from pathlib import Path

import numpy as np
import pytest

import sparsetomo as st
from small_scan import make_truth

SMALL_SETUP = "--pixels 16 --side 1 --transmitters 8 --receivers 12"


def test_compare_on_generated_scenes(run_command):
    methods = "-m bp -m csi --set csi.lossy=false --set csi.iterations=2 --set csi.iterations=50"
    output = run_command(f"compare {methods} --scenes 2 {SMALL_SETUP} --csv t.csv --plot maps.png")
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [row["method"] for row in rows] == ["csi iterations=50", "csi iterations=2", "bp"]
    assert f"{float(rows[0]['error_percent']):.2f}" in output.out
    assert f"{float(rows[0]['contrast_error_percent']):.1f}" in output.out
    assert Path("maps.png").read_bytes().startswith(b"\x89PNG")


def test_compare_on_a_file_with_and_without_truth(run_command):
    np.save("truth.npy", make_truth())
    row = run_command("compare a.npz -m som").out.splitlines()[1]
    assert row.split()[:3] == ["som", "-", "-"]
    row = run_command("compare a.npz -m som --truth truth.npy").out.splitlines()[1]
    assert float(row.split()[1]) < 3


def test_train_and_compare_a_network(run_command):
    pytest.importorskip("torch")
    run_command(f"train unet -o unet.npz --scenes 8 --epochs 1 --width 4 {SMALL_SETUP}")
    output = run_command(f"compare -m unet --model unet.npz --scenes 1 {SMALL_SETUP}")
    assert output.out.splitlines()[1].startswith("unet")


def test_cross_validate(run_command):
    output = run_command("cross-validate a.npz iterations 1 20 --method csi -o best.npz")
    assert "best" in output.out.splitlines()[2]
    assert st.load("best.npz").choices["iterations"] == 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--set alpha=0.2", "METHOD.OPTION=VALUE"),
        ("-m bp --set tv.weight=1", "not among"),
        ("--set tv.colour=1", "colour"),
        ("--set tv.weight=heavy", "weight"),
        ("-m unet", "train unet"),
        ("--truth truth.npy", "--truth"),
    ],
)
def test_invalid_input_prints_one_line(run_command, arguments, cause):
    (line,) = run_command(f"compare {arguments} {SMALL_SETUP}", 2).err.splitlines()
    assert cause in line
