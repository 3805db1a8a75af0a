"""No method is less accurate than in version 0.1.0, on a lossless and on a lossy scene."""

import pytest

import sparsetomo as st
from method_scenes import compute_contrast_error, simulate_scene

SCENES = [{}, {"first": 1.2 + 0.2j, "second": 1.6, "noise": 0.08}]
# Contrast error in percent, for each scene.
RECORDED_ERRORS = {
    "sparse": (0.6, 1.3),
    "als": (8.6, 11.4),
    "dbim": (14.7, 24.0),
    "csi": (17.2, 27.0),
    "mr-csi": (6.8, 13.7),
    "cs-eb": (17.1, 24.8),
    "som": (17.6, 27.3),
    "tikhonov": (14.4, 23.7),
    "tv": (5.3, 9.4),
    "born": (42.2, 63.0),
    "rytov": (39.7, 61.5),
    "extended-born": (102.3, 55.8),
    "bp": (71.9, 79.3),
}


@pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")
@pytest.mark.parametrize("method", RECORDED_ERRORS)
def test_error_is_at_most_the_recorded_one(method):
    for arguments, recorded in zip(SCENES, RECORDED_ERRORS[method], strict=True):
        data, truth = simulate_scene(**arguments)
        error = 100 * compute_contrast_error(st.reconstruct(data, method=method), truth)
        assert error < 1.1 * recorded + 0.5
