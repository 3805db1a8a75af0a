"""Cross-validation."""

import numpy as np
import pytest

import scanners
import sparsetomo as st
from method_scenes import GRID, SETUP, compute_contrast_error, simulate_scene
from sparsetomo.validation import _assign_folds

pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")


def test_selects_the_weight_that_gives_the_best_image():
    data, truth = simulate_scene(noise=0.25)
    weights = [1e-6, 0.05, 100.0]
    validation = st.cross_validate(data, "weight", weights, method="tikhonov", lossy=False)
    images = [st.reconstruct(data, method="tikhonov", weight=w, lossy=False) for w in weights]
    assert np.argmin([image.misfit for image in images]) == 0
    assert np.argmin([compute_contrast_error(image, truth) for image in images]) == 1
    assert validation.best == 0.05
    np.testing.assert_array_equal(validation.result.permittivity, images[1].permittivity)
    assert repr(validation).splitlines()[2].endswith("best")


def test_held_out_readings_are_corrected_for_drift():
    def compute_misfit(name):
        data = scanners.simulate_scene(scanners.SCANNERS[name], seed=0).calibrate()
        return st.cross_validate(data, "weight", [1], folds=3).misfits[0]

    assert compute_misfit("drift") < 1.5 * compute_misfit("perfect")


def test_takes_any_kind_of_option():
    assert st.cross_validate(
        simulate_scene(1.5 + 0.3j)[0], "lossy", [False, True], method="csi"
    ).best
    validation = st.cross_validate(
        simulate_scene()[0], "alpha", np.array([0.05, 0.3]), method="als", folds=2
    )
    assert validation.misfits.max() < 0.15


def test_folds_cover_the_measured_pairs_and_keep_reciprocal_ones_together():
    setup = SETUP.replace(receivers=SETUP.transmitters.positions)
    data = st.Measurement(setup, np.ones(setup.shape), ~np.eye(12, dtype=bool))
    fold_indices = _assign_folds(data, 3, 0)
    np.testing.assert_array_equal(fold_indices, fold_indices.T)
    assert np.bincount(fold_indices.ravel() + 1).tolist() == [12, 44, 44, 44]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"values": []}, "values"),
        ({"option": "colour"}, "colour"),
        ({"folds": 1}, "folds"),
        ({"folds": 1000}, "folds"),
        ({"weight": 2.0}, "also given"),
    ],
)
def test_invalid_arguments_raise_value_error(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        st.cross_validate(
            simulate_scene()[0],
            **{"option": "weight", "values": [1], "grid": GRID, **arguments},
            method="tv",
        )
