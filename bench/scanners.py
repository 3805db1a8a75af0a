"""Contrast error, in percent, on simulated tanks with one imperfection at a time.

    python bench/scanners.py [--scenes 6] [--seed 0] [--methods tv tikhonov] [IMPERFECTION ...]

Each scene holds two irregular objects, simulated on a grid three times finer than the image. Every
tank has unknown antenna gains and a noise floor. The columns are the default method with
`calibration="pairs"`, the default, and the best other method with the default calibration.
"""

import argparse
import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

import sparsetomo as st

GRID = st.Grid.disc(32, radius=0.08)
FINE_GRID = st.Grid.disc(96, radius=0.08)


@dataclass(frozen=True)
class Scanner:
    """A tank and its errors. Relative errors are standard deviations unless stated otherwise."""

    antenna_count: int = 16
    frequencies: tuple[float, ...] = (0.65e9, 0.95e9)
    noise: float = 0.004  # of the weakest pairs' field
    position_error: float = 0  # metres
    medium_error: float = 0  # the error of the permittivity; that of the conductivity is 3 times it
    drift: float = 0
    connector_error: float = 0  # the change in one antenna's gain
    outlier_fraction: float = 0
    coupling: float = 0  # of the field of adjacent antennas, along a path outside the liquid
    pair_gain_error: float = 0
    wall_radius: float | None = None
    is_wall_stated: bool = True


SCANNERS = {
    "perfect": Scanner(),
    "positions": Scanner(position_error=1.5e-3),
    "medium": Scanner(medium_error=0.06),
    "drift": Scanner(drift=0.01),
    "connector": Scanner(connector_error=0.3, outlier_fraction=0.01),
    "coupling": Scanner(coupling=0.3),
    "switch": Scanner(pair_gain_error=0.1),
    "wall": Scanner(wall_radius=0.13),
    "unstated_wall": Scanner(wall_radius=0.13, is_wall_stated=False),
}
SCANNERS["all"] = replace(
    SCANNERS["connector"], position_error=1.5e-3, medium_error=0.06, drift=0.01, wall_radius=0.13
)


@dataclass(frozen=True)
class Scene:
    """Raw readings under exp(-iwt), with the setup as stated and as it is."""

    nominal_setup: st.Setup
    true_setup: st.Setup
    total: NDArray[np.complex128]
    incident: NDArray[np.complex128]
    permittivity: NDArray[np.float64]

    def calibrate(self, **options) -> st.Measurement:
        readings = {"total": self.total, "incident": self.incident}
        return st.calibrate(
            self.nominal_setup, **readings, time_convention="exp(-iwt)", grid=GRID, **options
        )

    def compute_error(self, result: st.Result) -> float:
        medium = self.true_setup.medium
        loss = (result.conductivity - medium.conductivity) / (
            2 * np.pi * np.median(self.true_setup.frequencies) * 8.8541878128e-12
        )
        error = np.hypot(result.permittivity - self.permittivity, loss)[GRID.region]
        return 100 * np.linalg.norm(error) / np.linalg.norm(self.permittivity - medium.permittivity)


def draw_objects(rng: np.random.Generator, background: float) -> NDArray[np.float64]:
    points = FINE_GRID.x + 1j * FINE_GRID.y[:, None]
    image = np.full(points.shape, background)
    direction = np.exp(2j * np.pi * rng.random())
    for side, ratio in ((1, rng.uniform(1.2, 1.6)), (-1, rng.uniform(0.4, 0.8))):
        offset = points - side * rng.uniform(0.025, 0.045) * direction
        ripple = sum(0.25 / n * np.cos(n * np.angle(offset) + 7 * rng.random()) for n in (2, 3, 5))
        image[abs(offset) < rng.uniform(0.012, 0.02) * (1 + ripple)] = ratio * background
    return image


def simulate_scene(scanner: Scanner, seed: int) -> Scene:
    object_rng, rng = (np.random.default_rng([seed, stream]) for stream in range(2))

    def draw_complex(*shape: int) -> NDArray[np.complex128]:
        return rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)

    def make_setup(antennas, medium, wall_radius) -> st.Setup:
        sources, wall = st.LineSources(antennas), wall_radius and st.MetalWall(wall_radius)
        return st.Setup(scanner.frequencies, sources, antennas, medium, enclosure=wall)

    def expand(factors: NDArray[np.complex128]) -> NDArray[np.complex128]:
        return factors[:, :, None] * factors[:, None, :]

    count, shape = scanner.antenna_count, (len(scanner.frequencies), scanner.antenna_count)
    antennas = st.ring(count, 0.11)
    stated_radius = scanner.wall_radius if scanner.is_wall_stated else None
    nominal_setup = make_setup(antennas, st.Medium(24, 0.2), stated_radius)
    errors = 1 + scanner.medium_error * rng.choice([-1, 1], 2) * [1, 3]
    true_setup = make_setup(
        antennas + scanner.position_error * rng.normal(size=antennas.shape),
        st.Medium(24 * errors[0], 0.2 * errors[1]),
        scanner.wall_radius,
    )
    image = draw_objects(object_rng, 24 * errors[0])
    incident = st.incident_field(true_setup)
    weak_field = np.quantile(abs(incident), 0.25, axis=(1, 2), keepdims=True)
    coupling = np.roll(np.eye(count), 1, axis=0) * draw_complex(*shape, 1) * scanner.coupling
    incident = incident + (coupling + coupling.mT) * abs(incident)
    total = incident + st.simulate(image, FINE_GRID, true_setup).scattered

    drift = 1 + scanner.drift * draw_complex(*shape)
    drift[:, rng.integers(count)] += scanner.connector_error * np.exp(2j * np.pi * rng.random())
    total = total * expand(drift)
    is_outlier = rng.random(total.shape) < scanner.outlier_fraction
    total = np.where(is_outlier, 2 * total * draw_complex(*total.shape), total)
    gains = expand(rng.uniform(0.6, 1.4, shape) * np.exp(2j * np.pi * rng.random(shape)))
    pair_errors = scanner.pair_gain_error / np.sqrt(2) * draw_complex(*total.shape)
    gains = gains * (1 + pair_errors + pair_errors.mT)
    total, incident = (
        gains * field + scanner.noise * weak_field * draw_complex(*field.shape)
        for field in (total, incident)
    )
    truth = image.reshape(32, 3, 32, 3).mean(axis=(1, 3))
    return Scene(nominal_setup, true_setup, total, incident, truth)


def measure_error(scenes: list[Scene], method: str | None = None, **options) -> float:
    return np.mean(
        [s.compute_error(st.reconstruct(s.calibrate(**options), method=method)) for s in scenes]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="IMPERFECTION", help=", ".join(SCANNERS))
    parser.add_argument("--scenes", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=["tv", "tikhonov", "dbim", "mr-csi"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", st.ReconstructionWarning)
    print('| Imperfection | `"pairs"` | Default | Best other method |\n|---|---|---|---|')
    for name in arguments.names or SCANNERS:
        seeds = range(arguments.seed, arguments.seed + arguments.scenes)
        scenes = [simulate_scene(SCANNERS[name], seed) for seed in seeds]
        error, method = min((measure_error(scenes, other), other) for other in arguments.methods)
        print(
            f"| {name} | {measure_error(scenes, calibration='pairs'):.1f} "
            f"| {measure_error(scenes):.1f} | {error:.1f} (`{method}`) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
