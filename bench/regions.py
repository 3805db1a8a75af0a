"""The errors of `regions=` on generated limbs, with exact, incomplete and displaced outlines.

python bench/regions.py
"""

import warnings

import numpy as np

import sparsetomo as st
from dispersive import FINE, TISSUES, average_blocks, draw_labels, simulate_limb
from scene_families import REFINEMENT, make_tank

BONE = 3
SETUP = make_tank(16, 0.082, [8e8, 1.2e9, 1.6e9], st.Medium(24, 0.6))


def make_limb(seed, has_lesion=False):
    """Without dispersion. The lesion, in the bone, has label 4."""
    rng = np.random.default_rng([seed, 1])
    labels = draw_labels(rng)
    if has_lesion:
        points = FINE.x + 1j * FINE.y[:, None]
        labels[abs(points - points[labels == BONE].mean() - 0.003) < 0.006] = 4
    rows = [rng.uniform(0.8, 1.2, 2) * (row[0], row[3]) for row in TISSUES.values()]
    materials = [
        st.Debye(value, value, 1e-12, loss) for value, loss in [(24, 0.6), *rows, (40, 0.8)]
    ]
    return simulate_limb(SETUP, materials, labels, seed)


def list_cases(seed):
    """Yield (name, limb, labels)."""
    centers = np.s_[REFINEMENT // 2 :: REFINEMENT, REFINEMENT // 2 :: REFINEMENT]
    limb, diseased = make_limb(seed), make_limb(seed, has_lesion=True)
    yield "exact", limb, limb.labels[centers]
    yield "exact, finer", limb, limb.labels
    yield "lesion missing", diseased, np.minimum(diseased.labels, BONE)[centers]
    yield "displaced 4 mm", limb, np.roll(limb.labels, 4, axis=1)[centers]


def compute_errors(limb, result):
    """The contrast error, and the error of the mean permittivity of the bone, in percent."""
    is_bone, truth = average_blocks(limb.labels >= BONE) == 1, limb.scene.truth.permittivity
    ratio = result.permittivity[is_bone].mean() / truth[is_bone].mean()
    return limb.scene.compute_error(result), 100 * abs(ratio - 1)


def main():
    warnings.simplefilter("ignore", st.ReconstructionWarning)
    errors = {}
    for name, limb, labels in (case for seed in range(4) for case in list_cases(seed)):
        settings = {}, {"regions": labels}, {"regions": labels, "hard_regions": True}
        results = (st.reconstruct(limb.scene.data, **options) for options in settings)
        errors.setdefault(name, []).append([compute_errors(limb, result) for result in results])
    print("(contrast error, bone error) in %: no regions, soft, hard")
    for name, values in errors.items():
        print(f"{name:16}", *np.mean(values, 0).round(1))


if __name__ == "__main__":
    main()
