import csv
from xml.etree import ElementTree

import nibabel
import numpy as np
import pytest
from scipy.io import loadmat

import sparsetomo as st
from small_scan import VOLUME_GRID, simulate_scan, simulate_volume_scan
from sparsetomo.io.overwrite import detect_kind


@pytest.fixture(scope="module")
def result():
    return st.reconstruct(
        simulate_scan(), st.Grid((10, 14), 0.07, center=(0.1, -0.05)), method="bp"
    )


def test_matlab(tmp_path, result):
    st.io.export(result, tmp_path / "image.MAT")
    actual = loadmat(tmp_path / "image.MAT", squeeze_me=True)
    np.testing.assert_array_equal(actual["permittivity"], result.permittivity)
    np.testing.assert_array_equal(actual["x"], result.grid.x)
    np.testing.assert_array_equal(actual["y"], result.grid.y)
    assert (actual["method"], actual["misfit"]) == ("bp", result.misfit)


def test_csv_has_a_row_for_each_pixel(tmp_path, result):
    st.io.export(result, tmp_path / "image.csv")
    table = np.loadtxt(tmp_path / "image.csv", delimiter=",", skiprows=1).reshape(10, 14, 4)
    maps = result.permittivity[2, 5], result.conductivity[2, 5]
    assert table[2, 5].tolist() == [result.grid.x[5], result.grid.y[2], *maps]


def test_text_is_never_a_formula(tmp_path):
    st.io.write_table(tmp_path / "t.csv", ["=a", "b"], [["@SUM(A1)", -1.5], ["x,\ny", None]])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=a", "b"], ["'@SUM(A1)", "-1.5"], ["x,\ny", ""]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        st.io.write_table(tmp_path / "t.csv", ["a"], ([1 / n] for n in (1, 0)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("converged", [True, False])
def test_exports_carry_the_convergence_status(tmp_path, result, converged):
    result = result.replace(converged=converged, warnings=() if converged else ("caf\udce9\n",))
    for name in ("r.csv", "r.mat"):
        st.io.export(result, tmp_path / name)
    header = (tmp_path / "r.csv").read_text().splitlines()[0].split(",")
    assert header[4:] == ([] if converged else [r"warning: NOT converged; caf\udce9\n"])
    assert loadmat(tmp_path / "r.mat")["converged"] == converged


@pytest.fixture(scope="module")
def volume():
    """Its permittivity encodes each voxel's coordinates, and it has one voxel of metal."""
    grid = VOLUME_GRID
    z, y, x = np.meshgrid(grid.z, grid.y, grid.x, indexing="ij")
    metal = np.zeros(grid.shape, bool)
    metal[1, 2, 3] = True
    result = st.reconstruct(simulate_volume_scan(), method="bp")
    return result.replace(permittivity=encode_point(x, y, z), metal=metal)


def encode_point(x, y, z):
    return 9 + x + 3 * y + 10 * z


@pytest.mark.parametrize("name", ["a.nii", "a.NII.GZ"])
def test_nifti_has_coordinates_in_millimetres(tmp_path, volume, name):
    st.io.export(volume, tmp_path / name, uncertainty=st.Maps(0.1, 0.2))
    image = nibabel.load(tmp_path / name)
    values = image.get_fdata()
    assert (image.shape, image.header.get_xyzt_units()[0]) == ((8, 7, 6, 5), "mm")
    point = (image.affine @ [3, 2, 1, 1])[:3] / 1e3
    expected = [encode_point(*point), volume.conductivity[1, 2, 3], 1, 0.1, 0.2]
    assert values[3, 2, 1] == pytest.approx(expected, rel=1e-6)
    assert detect_kind(tmp_path / name) == "result"


def test_vtk_has_coordinates_in_metres(tmp_path, volume):
    st.io.export(volume, tmp_path / "a.vti")
    header, _, payload = (tmp_path / "a.vti").read_bytes().partition(b"<AppendedData")
    image = ElementTree.fromstring(header + b"</VTKFile>").find("ImageData")
    assert image.get("WholeExtent").split() == ["0", "8", "0", "7", "0", "6"]
    origin, spacing = (np.array(image.get(key).split(), float) for key in ("Origin", "Spacing"))
    point = origin + spacing * [3.5, 2.5, 1.5]
    for name, expected in {"permittivity": encode_point(*point), "metal": 1}.items():
        offset = int(image.find(f".//DataArray[@Name='{name}']").get("offset"))
        values = np.frombuffer(payload, "<f8", 336, payload.index(b"_") + 1 + offset + 8)
        assert values[3 + 8 * (2 + 7 * 1)] == pytest.approx(expected)
    assert detect_kind(tmp_path / "a.vti") == "result"


def test_volumes_and_metal_in_matlab_and_csv(tmp_path, volume):
    st.io.export(volume, tmp_path / "a.mat")
    actual = loadmat(tmp_path / "a.mat", squeeze_me=True)
    mesh = np.meshgrid(actual["x"], actual["y"], actual["z"])
    np.testing.assert_allclose(actual["permittivity"], encode_point(*mesh))
    assert np.argwhere(actual["metal"]).tolist() == [[2, 3, 1]]
    st.io.export(volume, tmp_path / "a.csv")
    *point, permittivity, _, metal = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(permittivity, encode_point(*point))
    np.testing.assert_array_equal(metal, volume.metal.ravel())
    assert detect_kind(tmp_path / "a.csv") == "result"


def test_an_image_is_one_slice_and_a_foreign_volume_is_not_a_result(tmp_path, result):
    st.io.export(result, tmp_path / "a.nii")
    values = nibabel.load(tmp_path / "a.nii").get_fdata()
    np.testing.assert_allclose(values[:, :, 0, 0].T, result.permittivity, rtol=1e-6)
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / "mri.nii.gz")
    assert detect_kind(tmp_path / "mri.nii.gz") is None
