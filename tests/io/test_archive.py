import pickle

import numpy as np
import pytest

import sparsetomo as st
from small_scan import (
    GRID,
    SETUP,
    assert_same_measurement,
    assert_same_result,
    make_scan_with_options,
    simulate_scan,
    simulate_volume_scan,
)
from sparsetomo.maps import DispersionTerm


@pytest.mark.parametrize("make", [simulate_scan, make_scan_with_options])
def test_what_is_saved_loads_unchanged(tmp_path, make):
    data = make()
    result = st.reconstruct(data, method="bp").replace(warnings=("one", "two"))
    data.save(tmp_path / "data.npz")
    result.save(tmp_path / "result.npz")
    assert_same_measurement(st.load(tmp_path / "data.npz"), data)
    assert_same_result(st.load(tmp_path / "result.npz"), result)
    with np.load(tmp_path / "result.npz", allow_pickle=False) as plain:
        np.testing.assert_array_equal(dict(plain)["permittivity"], result.permittivity)


def make_dispersive_reference():
    setup = SETUP.replace(frequencies=[3e8, 4e8])
    fill = st.phantoms.cylinders(GRID, [(0, 0, 0.2, 1)], 0)
    return st.simulate(1 + fill, GRID, setup).replace(reference={st.Debye(3, 2, 1e-9): fill})


def replace_setup(**changes):
    return simulate_scan().replace(setup=SETUP.replace(**changes))


WAVES = st.VectorPlaneWaves([(0, 0, 1)], [(1, 0, 0)])
METAL = np.pad(np.ones((2, 2), bool), 7)
VERSION_2_SCANS = {
    "te": lambda: replace_setup(polarization="TE"),
    "metal wall": lambda: replace_setup(enclosure=st.MetalWall(2.3)),
    "dielectric wall": lambda: replace_setup(enclosure=st.DielectricWall(2.3, 0.1, 3 + 0.1j)),
    "dipoles": simulate_volume_scan,
    "waves": lambda: simulate_volume_scan(WAVES),
    "dispersive reference": make_dispersive_reference,
    "metal reference": lambda: simulate_scan().replace(
        reference=st.Maps(np.ones((16, 16)), metal=METAL)
    ),
}


def read_version(path):
    with np.load(path) as arrays:
        return arrays["format_version"]


@pytest.mark.parametrize("make", VERSION_2_SCANS.values(), ids=VERSION_2_SCANS)
def test_version_2_measurements_survive_saving_and_pickling(tmp_path, make):
    data = make()
    data.save(tmp_path / "data.npz")
    assert read_version(tmp_path / "data.npz") == 2
    assert_same_measurement(st.load(tmp_path / "data.npz"), data)
    assert_same_measurement(pickle.loads(pickle.dumps(data)), data)


def test_a_result_is_version_2_only_if_version_1_would_misread_it(tmp_path):
    plain = st.reconstruct(simulate_scan(), method="bp")
    term = DispersionTerm(METAL * 0.5, np.array([0j]))
    volume = st.reconstruct(simulate_volume_scan(), method="bp")
    results = [plain, plain.replace(metal=METAL), plain.replace(dispersion=(term,)), volume]
    for result, version in zip(results, [1, 2, 2, 2], strict=True):
        result.save(tmp_path / "result.npz")
        assert read_version(tmp_path / "result.npz") == version
        assert_same_result(st.load(tmp_path / "result.npz"), result)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"receivers": None}, "no array 'receivers'"),
        ({"permittivity": np.ones(3)}, "permittivity has shape"),
        ({"frequencies": 0.4}, "GHz"),
        ({"choices": "[1]"}, "choices"),
    ],
)
def test_an_altered_file_is_refused_by_name(tmp_path, change, cause):
    path = tmp_path / "result.npz"
    st.reconstruct(simulate_scan(), method="bp").save(path)
    with np.load(path) as saved:
        arrays = {**saved, **change}
    np.savez(path, **{name: value for name, value in arrays.items() if value is not None})
    with pytest.raises(ValueError, match=rf"result\.npz.*{cause}"):
        st.load(path)


def test_a_measurement_is_not_replaced_by_another_kind(tmp_path):
    path = tmp_path / "scan.npz"
    simulate_scan().save(path)
    for value in (st.reconstruct(simulate_scan(1), method="bp"), st.Dictionary(np.eye(2))):
        with pytest.raises(ValueError, match="would replace the measurement"):
            value.save(path)
    assert_same_measurement(st.load(path), simulate_scan())


@pytest.mark.parametrize(("scale", "cause"), [(1e-7, "atom 1 .* too small"), (1e6, "too large")])
def test_a_dictionary_is_not_saved_in_a_type_that_loses_an_atom(tmp_path, scale, cause):
    with pytest.raises(ValueError, match=cause):
        st.Dictionary([[1, scale], [1e-9, scale / 3]]).save(tmp_path / "d.npz", dtype="float16")
    assert not list(tmp_path.iterdir())
