"""The default method on generated scatterers that are strong enough to have local minima.

    python bench/strong_scatterers.py [--seed SEED] [--count COUNT] [FAMILY ...]

It prints one row per family. The initial guess search was tuned on seed 0.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

import sparsetomo as st

OVERSAMPLING = 3
FAILURE_PERCENT = 50
AIR = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.1))

type Points = NDArray[np.complex128]
type Permittivity = NDArray[np.complex128]


@dataclass(frozen=True)
class Scene:
    setup: st.Setup
    grid: st.Grid
    background: complex
    #: On a grid that is OVERSAMPLING times finer than `grid`.
    permittivity: Permittivity
    mask: NDArray[np.bool_] | None = None
    noise: float = 0.03


def refine_grid(grid: st.Grid) -> st.Grid:
    return st.Grid.square(OVERSAMPLING * grid.shape[0], grid.shape[0] * grid.pixel)


def compute_points(grid: st.Grid) -> Points:
    fine = refine_grid(grid)
    return fine.x + 1j * fine.y[:, None]


def sample_offset(rng: np.random.Generator, limit: float) -> complex:
    return complex(*rng.uniform(-limit, limit, 2))


def sample_blob(rng: np.random.Generator, points: Points, radius: float) -> NDArray[np.bool_]:
    """The points inside a closed curve about 0 whose radius has random harmonics 2 to 5."""
    orders = np.arange(2, 6)
    amplitudes = rng.uniform(0, 0.36, 4) / orders
    phases = np.angle(points)[..., None] * orders + rng.uniform(0, 2 * np.pi, 4)
    return abs(points) < radius * (1 + np.cos(phases) @ amplitudes)


def generate_blob(rng: np.random.Generator, setup: st.Setup = AIR) -> Scene:
    grid = st.Grid.square(40, 2.0)
    inside = sample_blob(
        rng, compute_points(grid) - sample_offset(rng, 0.3), rng.uniform(0.25, 0.5)
    )
    return Scene(setup, grid, 1, np.where(inside, rng.uniform(3, 10), 1 + 0j))


def generate_ellipse(rng: np.random.Generator) -> Scene:
    grid = st.Grid.square(32, 2.0)
    points = (compute_points(grid) - sample_offset(rng, 0.3)) * 1j ** rng.uniform(0, 2)
    inside = np.hypot(points.real, points.imag / rng.uniform(0.6, 1)) < rng.uniform(0.3, 0.55)
    return Scene(AIR, grid, 1, np.where(inside, rng.uniform(3, 9), 1 + 0j))


def generate_cluster(rng: np.random.Generator) -> Scene:
    """Two or three objects of different permittivities."""
    grid, count = st.Grid.square(40, 2.0), rng.integers(2, 4)
    points = compute_points(grid) * 1j ** rng.uniform(0, 4)
    permittivity = np.ones_like(points)
    for center in 0.5 * 1j ** (4 * np.arange(count) / count):
        permittivity[sample_blob(rng, points - center, rng.uniform(0.17, 0.32))] = rng.uniform(3, 7)
    return Scene(AIR, grid, 1, permittivity)


def generate_ring(rng: np.random.Generator, setup: st.Setup = AIR) -> Scene:
    """A hollow object and a small solid one."""
    grid, radius = st.Grid.square(40, 2.0), rng.uniform(0.35, 0.5)
    points = (compute_points(grid) - sample_offset(rng, 0.1)) * 1j ** rng.uniform(0, 4) + 0.15
    inside = sample_blob(rng, points, radius) & (abs(points) > rng.uniform(0.4, 0.6) * radius)
    inside |= sample_blob(rng, points - radius - 0.3, 0.14)
    return Scene(setup, grid, 1, np.where(inside, rng.uniform(3, 10), 1 + 0j))


def generate_noisy_ring(rng: np.random.Generator) -> Scene:
    """The same objects with 10 % noise, in a region about one wavelength across."""
    frequencies = rng.uniform(1.7e8, 2.3e8) * np.array([1, 1.3, 1.6])
    return replace(generate_ring(rng, AIR.replace(frequencies=frequencies)), noise=0.1)


def generate_coated_blob(rng: np.random.Generator) -> Scene:
    """A lossy object with a core of another permittivity."""
    grid, radius = st.Grid.square(40, 2.0), rng.uniform(0.35, 0.5)
    points = compute_points(grid) - sample_offset(rng, 0.25)
    shell, core = rng.uniform(3, 8, 2) * (1 + 1j * rng.uniform(0, 0.1))
    permittivity = np.where(sample_blob(rng, points, radius), shell, 1)
    permittivity[sample_blob(rng, points - sample_offset(rng, 0.08), radius / 2)] = core
    return Scene(AIR, grid, 1, permittivity)


def generate_void(rng: np.random.Generator, count: int = 1) -> Scene:
    """Air or plastic in a liquid, without the readings between neighbouring antennas."""
    background = rng.uniform(25, 80) * (1 + 1j * rng.uniform(0.08, 0.25))
    antennas, grid = st.ring(24, 0.11), st.Grid.disc(36, 0.075)
    setup = st.Setup(8e8, st.LineSources(antennas), antennas, background)
    points = (compute_points(grid) - sample_offset(rng, 0.012)) * 1j ** rng.uniform(0, 4)
    permittivity = np.full_like(points, background)
    for center in 0.03 * (count > 1) * 1j ** (4 * np.arange(count) / count):
        radius = rng.uniform(0.022, 0.044) / count**0.8
        permittivity[sample_blob(rng, points - center, radius)] = rng.choice([1, 2.5, 4])
    separation = abs((np.arange(24)[:, None] - np.arange(24) + 12) % 24 - 12)
    return Scene(setup, grid, background, permittivity, separation > 1)


FAMILIES: dict[str, Callable[[np.random.Generator], Scene]] = {
    "ellipse": generate_ellipse,
    "blob": generate_blob,
    "cluster": generate_cluster,
    "ring": generate_ring,
    "coated": generate_coated_blob,
    "void": generate_void,
    "two_voids": partial(generate_void, count=2),
    "blob_te": partial(generate_blob, setup=AIR.replace(polarization="TE")),
    "noisy_ring": generate_noisy_ring,
    "ring_sweep": partial(generate_ring, setup=AIR.replace(frequencies=[2e8, 2.7e8, 3.4e8])),
}


def simulate_scene(family: str, seed: int, index: int) -> tuple[st.Measurement, Scene]:
    scene = FAMILIES[family](np.random.default_rng([seed, index, *family.encode()]))
    permittivity = np.real_if_close(scene.permittivity)
    data = st.simulate(permittivity, refine_grid(scene.grid), scene.setup, noise=scene.noise)
    return data.replace(grid=scene.grid, mask=scene.mask), scene


def score_scene(data: st.Measurement, scene: Scene) -> tuple[float, float, st.Result]:
    """The contrast error in percent, the CPU seconds, and the result."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        result = st.reconstruct(data, threads=1)
    seconds = time.process_time() - start
    size = scene.grid.shape[0]
    expected = scene.permittivity.real.reshape(size, OVERSAMPLING, size, -1).mean((1, 3))
    error = np.linalg.norm(result.permittivity - expected)
    return float(100 * error / np.linalg.norm(expected - scene.background.real)), seconds, result


def print_table(families: list[str], seed: int, count: int) -> None:
    print(f"| family | median error, % | over {FAILURE_PERCENT} % | of those, converged | CPU s |")
    print("|---|---|---|---|---|")
    for family in families:
        scores = [score_scene(*simulate_scene(family, seed, index)) for index in range(count)]
        errors, seconds, _ = zip(*scores, strict=True)
        failures = [result.converged for error, _, result in scores if error > FAILURE_PERCENT]
        print(
            f"| {family} | {np.median(errors):.1f} | {len(failures)} of {count} "
            f"| {sum(failures)} | {np.mean(seconds):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--count", type=int, default=12)
    arguments = parser.parse_args()
    print_table(arguments.families or list(FAMILIES), arguments.seed, arguments.count)
