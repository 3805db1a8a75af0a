"""TE polarization in every method, and TM and TE scans inverted together."""

import numpy as np
import pytest
from scipy import ndimage

import sparsetomo as st
from method_scenes import (
    FINE,
    GRID,
    ITERATIVE,
    ONE_STEP,
    SETUP,
    compute_contrast_error,
    simulate_scene,
)

TE = SETUP.replace(polarization="TE")
MAX_ERRORS = {"sparse": 0.25, "bp": 0.9} | dict.fromkeys(ITERATIVE + ONE_STEP, 0.6)
SETUPS = {
    "air": TE,
    "frequencies": TE.replace(frequencies=[3e8, 4e8]),
    "wall": TE.replace(enclosure=st.DielectricWall(2.3, 0.1, 2)),
    "lossy tank": TE.replace(background=1 + 0.08j, enclosure=st.MetalWall(2.3)),
}


@pytest.mark.parametrize("method", MAX_ERRORS)
@pytest.mark.parametrize("name", SETUPS)
def test_method_images_a_te_scan(name, method):
    setup = SETUPS[name]
    background = setup.background
    data, expected = simulate_scene(background + 0.2, background + 0.12, setup, 0.02, background)
    result = st.reconstruct(data, method=method)
    assert compute_contrast_error(result, expected, background) < MAX_ERRORS[method]
    assert not result.metal.any()


def test_default_images_a_lossy_object_in_te():
    data, expected = simulate_scene(1.5 + 0.4j, 1.25, TE)
    assert compute_contrast_error(st.reconstruct(data), expected) < 0.25


@pytest.mark.parametrize("method", ["sparse", "als", "dbim", "csi", "tv"])
def test_tm_and_te_scans_are_inverted_together(method):
    (tm, expected), (te, _) = simulate_scene(), simulate_scene(setup=TE)
    result = st.reconstruct([tm, te], method=method)
    assert result.converged
    assert compute_contrast_error(result, expected) < MAX_ERRORS[method]
    assert st.assess(te, GRID, result).misfit < 0.15
    assert not np.array_equal(result.permittivity, st.reconstruct(tm, method=method).permittivity)


def test_prior_knowledge_applies_in_te():
    data, expected = simulate_scene(setup=TE)
    labels = st.phantoms.cylinders(FINE, [(-0.2, 0.1, 0.22, 2), (0.27, -0.22, 0.16, 2)]) > 1.5
    labels = labels * (1 + (FINE.x > 0.07))
    for hard_regions in (False, True):
        result = st.reconstruct(data, regions=labels, hard_regions=hard_regions)
        assert result.permittivity[11, 6] == pytest.approx(1.5, rel=0.03)
        assert result.permittivity[6, 14] == pytest.approx(1.25, rel=0.03)
    bounded = st.reconstruct(data, bounds={"permittivity": (1, 1.4)})
    assert bounded.permittivity.max() == pytest.approx(1.4, abs=1e-3)
    denoised = st.reconstruct(data, denoiser=lambda image: ndimage.median_filter(image, 3))
    assert compute_contrast_error(denoised, expected) < 0.35
