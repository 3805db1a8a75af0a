"""Files that sparsetomo 0.1.0 saved open with all their content."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sparsetomo as st
from command_line import run_command

DIRECTORY = Path(__file__).parents[1] / "data" / "format_1"
BATCH = "reconstruct measurement.npz -o batch/ --method bp"


def read_arrays(name):
    with np.load(DIRECTORY / name) as arrays:
        return dict(arrays)


def extract_grid_arrays(grid, prefix):
    return {f"{prefix}_{key}": getattr(grid, key) for key in ("shape", "pixel", "center", "radius")}


def extract_measurement_arrays(data):
    return {
        "frequencies": data.setup.frequencies,
        "transmitters": data.setup.transmitters.positions,
        "receivers": data.setup.receivers,
        "background_permittivity": data.setup.medium.permittivity,
        "background_conductivity": data.setup.medium.conductivity,
        "reference_permittivity": data.reference.permittivity,
        "reference_conductivity": data.reference.conductivity,
        **{name: getattr(data, name) for name in ("scattered", "mask", "weights")},
        **extract_grid_arrays(data.grid, "grid"),
    }


def assert_equal_to_saved(actual, expected):
    assert expected.pop("format_version") == 1
    for name in expected.keys() - {"kind"}:
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=name)


def test_measurement():
    actual = extract_measurement_arrays(st.load(DIRECTORY / "measurement.npz"))
    assert_equal_to_saved(actual, read_arrays("measurement.npz"))


def test_result():
    result = st.load(DIRECTORY / "batch/measurement.npz")
    expected = read_arrays("batch/measurement.npz")
    assert result.choices == json.loads(str(expected.pop("choices")))
    actual = {
        **vars(result),
        **extract_measurement_arrays(result.data),
        **extract_grid_arrays(result.grid, "image"),
        "frequencies_used": result.frequencies,
        "x": result.grid.x,
        "y": result.grid.y,
    }
    assert_equal_to_saved(actual, expected)


def test_dictionary():
    dictionary = st.load(DIRECTORY / "dictionary.npz")
    np.testing.assert_array_equal(dictionary.matrix, np.arange(12).reshape(4, 3) / 8)
    assert dictionary.signal_shape == (2, 2)


def test_scan_file():
    data, expected = st.load(DIRECTORY / "scan.toml"), read_arrays("expected.npz")
    saved = st.load(DIRECTORY / "measurement.npz")
    assert (data.setup, data.grid) == (saved.setup, saved.grid)
    assert np.argwhere(~data.measured).tolist() == [[0, 0, 1], [1, 0, 1]]
    np.testing.assert_allclose(data.scattered, expected["scan_scattered"])
    np.testing.assert_allclose(data.reference.permittivity, expected["scan_reference"], atol=0.02)


@pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")
def test_unet_model():
    pytest.importorskip("torch")
    data = st.load(DIRECTORY / "measurement.npz").replace(mask=None, weights=None, reference=None)
    actual = st.reconstruct(data, method="unet", model=DIRECTORY / "unet.npz").permittivity
    expected = read_arrays("expected.npz")["unet_permittivity"]
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_batch_record_identifies_its_outputs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(DIRECTORY, tmp_path / "copy"))
    assert run_command(capsys, BATCH).out.startswith("1 imaged")
    assert run_command(capsys, BATCH).out.startswith("0 imaged, 1 already done")


def test_batch_record_does_not_claim_a_file_of_another_kind(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(DIRECTORY, tmp_path / "copy"))
    shutil.copy("measurement.npz", "batch")
    assert "not an earlier result" in run_command(capsys, BATCH, 2).err
