"""Every method's contrast error on measured scans, and on scenes that tuning has not seen."""

import itertools
import os
import warnings
from pathlib import Path

import numpy as np

import sparsetomo as st
from scene_families import FAMILIES, make_scene

SEED, SCENE_COUNT = 2027, 3
METHODS = ["sparse", "tv", "tikhonov", "mr-csi"]
# (x, y, radius, permittivity), as Institut Fresnel documents its targets.
MEASURED = {
    "FoamDielExtTM.exp": [(0, 0, 0.04, 1.45), (-0.0555, 0, 0.0155, 3)],
    "FoamDielIntTM.exp": [(0, 0, 0.04, 1.45), (-0.005, 0, 0.0155, 3)],
    "dielTM_dec8f.txt": [(0, 0.028, 0.015, 3)],
}


def compute_percent_error(estimate, truth, background=0):
    """With the background's permittivity, this is the contrast error."""
    return float(100 * np.linalg.norm(estimate - truth) / np.linalg.norm(truth - background))


def score_family(name):
    scenes = [make_scene(name, SEED + index) for index in range(SCENE_COUNT)]
    for method in METHODS:
        results = st.reconstruct_many([scene.data for scene in scenes], method=method)
        yield np.mean([s.compute_error(r) for s, r in zip(scenes, results, strict=True)])


def score_measurement(path, cylinders):
    """Against the target moved by up to its positioning tolerance of 5 mm."""
    data, grid = st.load(path), st.Grid.square(64, 0.2)
    shifts = [s for s in itertools.product(range(-5, 6), repeat=2) if np.hypot(*s) <= 5]
    truths = [
        st.phantoms.cylinders(grid, np.add(cylinders, [x / 1e3, y / 1e3, 0, 0])) for x, y in shifts
    ]
    for method in METHODS:
        image = st.reconstruct(data, grid, method).permittivity
        yield min(compute_percent_error(image, truth, 1) for truth in truths)


def compute_rows():
    """Yields (name, one error per method)."""
    with warnings.catch_warnings(action="ignore", category=st.ReconstructionWarning):
        for name, cylinders in MEASURED.items():
            path = Path(os.environ.get("SPARSETOMO_DATA", ""), "fresnel", name)
            if path.exists():
                yield f"{path.stem}, measured", list(score_measurement(path, cylinders))
        for name in FAMILIES:
            yield name, list(score_family(name))
