"""Limbs of Debye and Cole-Cole tissue, and the default method's error on them.

    python bench/dispersive.py

Each is simulated on a grid three times finer than the one that it is imaged on.
"""

import warnings
from typing import NamedTuple

import numpy as np

import sparsetomo as st
from scene_families import REFINEMENT, Scene, draw_center, draw_level_set, make_tank

GRID = st.Grid.disc(44, 0.066)
FINE = st.Grid.disc(44 * REFINEMENT, 0.066)
# The static and infinite permittivity, relaxation time and conductivity of labels 1 to 3.
TISSUES = {
    "fat": (6, 3, 12e-12, 0.04),
    "muscle": (54, 5, 9e-12, 0.75),
    "bone": (17, 4, 20e-12, 0.15),
}
GLYCERINE = st.Debye(52, 7, 140e-12, 0.05)
# The frequencies and the matching medium.
SCANNERS = {
    "glycerine": ([8e8, 1.1e9, 1.4e9, 1.8e9], GLYCERINE),
    "wide band": ([5e8, 8e8, 1.2e9, 1.7e9, 2.4e9], st.ColeCole(36, 6, 70e-12, 0.1, 0.2)),
    "constant medium": ([7e8, 1.2e9, 1.9e9], st.Debye(24, 24, 1e-12, 0.5)),
}


class Limb(NamedTuple):
    scene: Scene
    labels: np.ndarray  # On FINE: 0 in the matching medium, and then as in TISSUES.


def draw_labels(rng):
    points = (FINE.x + 1j * FINE.y[:, None]) / FINE.radius
    outer = draw_level_set(rng, points - draw_center(rng, 0.06), rng.uniform(0.5, 0.62), 0.08)
    labels = np.where(outer < 1, 2, (outer < rng.choice([1, 1.15])).astype(int))
    labels[draw_level_set(rng, points - draw_center(rng, 0.12), rng.uniform(0.2, 0.3)) < 1] = 3
    return labels * FINE.region


def draw_tissue(rng, static, infinite, relaxation_time, conductivity):
    static, relaxation_time, conductivity = rng.uniform(0.8, 1.2, 3) * (
        static,
        relaxation_time,
        conductivity,
    )
    slow_pole = (rng.uniform(0, 0.3) * static, rng.uniform(1e-10, 1e-9), 0.1)
    return st.ColeCole(
        static, infinite, relaxation_time, rng.choice([0, 0.15]), conductivity, [slow_pole]
    )


def average_blocks(values):
    return values.reshape(len(GRID.y), REFINEMENT, -1, REFINEMENT).mean((1, 3))


def simulate_limb(setup, materials, labels, seed):
    """`materials` has one entry per label, from the matching medium's."""
    fractions = {material: labels == label for label, material in enumerate(materials) if label}
    data = st.simulate(fractions, FINE, setup, noise=0.03, seed=seed, tolerance=1e-4)
    lowest = setup.frequencies.min()
    values = np.array([material.complex_permittivity(lowest) for material in materials])
    truth = average_blocks(values[labels])
    maps = st.Maps(truth.real, st.scan.loss_to_conductivity(truth.imag, lowest))
    data = data.replace(grid=GRID, mask=~np.eye(len(setup.receivers), dtype=bool))
    return Limb(Scene(data, maps), labels)


def make_limb(scanner, seed):
    frequencies, medium = SCANNERS[scanner]
    rng = np.random.default_rng([seed, *scanner.encode()])
    materials = [medium, *(draw_tissue(rng, *tissue) for tissue in TISSUES.values())]
    return simulate_limb(
        make_tank(16, 0.082, frequencies, medium), materials, draw_labels(rng), seed
    )


def keep_lowest_frequency(data):
    return data.replace(mask=data.measured & (np.arange(len(data.scattered)) == 0)[:, None, None])


def main():
    warnings.simplefilter("ignore", st.ReconstructionWarning)
    print("contrast error, %: default, dispersive=False, lowest frequency alone")
    for scanner in SCANNERS:
        errors = []
        for scene, _ in (make_limb(scanner, seed) for seed in range(4)):
            results = (
                st.reconstruct(scene.data),
                st.reconstruct(scene.data, dispersive=False),
                st.reconstruct(keep_lowest_frequency(scene.data)),
            )
            errors.append([scene.compute_error(result) for result in results])
        print(f"{scanner:16}", np.mean(errors, 0).round(1))


if __name__ == "__main__":
    main()
