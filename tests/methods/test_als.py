"""The paper's method, and its dictionary."""

import numpy as np
import pytest

import sparsetomo as st
from dense_model import DenseModel
from method_scenes import GRID, SETUP, compute_contrast_error, simulate_scene
from sparsetomo.cli import main

DISCS = [(-0.2, 0.1, 0.22, 2), (0.27, -0.22, 0.16, 2), (0.3, 0.3, 0.2, 2), (-0.2, -0.35, 0.12, 2)]


def make_atoms(grid):
    return np.transpose([st.phantoms.cylinders(grid, [disc]).ravel() - 1 for disc in DISCS])


@pytest.mark.parametrize("alpha", [0.03, 0.1, 0.5])
def test_converges_to_a_fixed_point_of_both_steps(alpha):
    data, _ = simulate_scene()
    data = data.replace(mask=np.random.default_rng(0).random(SETUP.shape) > 0.2)
    atoms = make_atoms(GRID) / np.linalg.norm(make_atoms(GRID), axis=0)
    result = st.reconstruct(
        data, GRID, "als", alpha=alpha, dictionary=atoms, weight=5, iterations=9
    )
    contrast = result.permittivity.ravel() - 1
    code = np.linalg.lstsq(atoms, contrast, rcond=None)[0]
    np.testing.assert_allclose(code[2:], 0, atol=1e-5)
    # Lasso optimality: the gradient's magnitude is equal on active atoms, and smaller on the rest.
    model = DenseModel(data, GRID, alpha)
    correlation = model.compute_negative_gradient(contrast, model.fit_field(contrast)) @ atoms
    assert correlation[0] == pytest.approx(correlation[1], rel=0.15)
    assert np.abs(correlation[2:]).max() < correlation[0]


def test_takes_atoms_of_any_scale_on_a_rectangular_grid():
    data, _ = simulate_scene()
    grid = st.Grid((16, 20), GRID.pixel)
    atoms = np.column_stack([make_atoms(grid) * [1e3, -1e-3, 1, 1], np.zeros(320)])
    truth = 1 + (make_atoms(grid) @ [0.5, 0.25, 0, 0]).reshape(grid.shape)
    assert compute_contrast_error(st.reconstruct(data, grid, "als", dictionary=atoms), truth) < 0.03


@pytest.mark.parametrize("pixels", [12, 47])
def test_resamples_square_atoms_to_another_grid(pixels):
    data, _ = simulate_scene()
    grid = st.Grid.square(pixels, 1.2)
    truth = 1 + (make_atoms(grid) @ [0.5, 0.25, 0, 0]).reshape(grid.shape)
    assert (
        compute_contrast_error(
            st.reconstruct(data, grid, "als", dictionary=make_atoms(GRID)), truth
        )
        < 0.2
    )


@pytest.mark.parametrize(
    "dictionary", [np.ones((30, 4)), np.zeros((400, 4)), np.full((400, 4), np.nan)]
)
def test_refuses_a_dictionary_that_holds_no_images(dictionary):
    with pytest.raises(ValueError, match="dictionary"):
        st.reconstruct(simulate_scene()[0], method="als", dictionary=dictionary)


def test_the_command_learns_a_dictionary_from_a_seed(tmp_path):
    size = ["--images", "1200", "--atoms", "128", "--pixels", "12"]
    for name in ("discs.npz", "discs.npy"):
        with pytest.raises(SystemExit, match="0"):
            main(["train", "discs", "-o", str(tmp_path / name), *size])
    learned = st.load(tmp_path / "discs.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "discs.npy"), learned.matrix.astype("f2"))
    data, truth = simulate_scene()
    assert (
        compute_contrast_error(st.reconstruct(data, method="als", dictionary=learned), truth) < 0.35
    )
