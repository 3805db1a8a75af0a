"""Speed, memory and accuracy in 3-D: `python bench/volumes.py [speed] [memory] [accuracy]`.

Scenes are generated with seeds that the built-in dictionary was not trained on, simulated on a grid
twice as fine as the image's, and given 3 % noise. Errors are relative to the true contrast.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import sparsetomo as st
from scipy_baseline import simulate_baseline
from sparsetomo._volume_scenes import VOLUME_KINDS, VolumeKind, average_blocks, generate_volume

EPS0 = 8.8541878128e-12
SIDE = 0.1


class Scanner(NamedTuple):
    frequency: float
    background: complex
    densest: complex
    antenna_radius: float


SCANNERS = {
    "air": Scanner(5e9, 1, 2.6, 0.2),
    "bath": Scanner(1.2e9, 20 + 4.5j, 38 + 11j, 0.1),
}


def make_setup(scanner: Scanner, antenna_count: int) -> st.Setup:
    """Dipoles on a golden spiral, tangent to its sphere and alternately along both directions."""
    index = np.arange(antenna_count)
    z, azimuth = 1 - (2 * index + 1) / antenna_count, np.pi * (3 - np.sqrt(5)) * index
    normals = np.c_[np.sqrt(1 - z**2)[:, None] * np.c_[np.cos(azimuth), np.sin(azimuth)], z]
    east = np.c_[-np.sin(azimuth), np.cos(azimuth), 0 * z]
    axes = np.where(index[:, None] % 2, east, np.cross(normals, east))
    dipoles = st.Dipoles(scanner.antenna_radius * normals, axes)
    return st.Setup(scanner.frequency, dipoles, dipoles, scanner.background)


def make_object(scanner: Scanner, kind: VolumeKind, size: int, seed: int) -> NDArray[Any]:
    fraction = generate_volume(kind, size, np.random.default_rng([1, seed])).astype(float)
    return scanner.background + (scanner.densest - scanner.background) * fraction


def make_scene(
    scanner: Scanner, kind: VolumeKind, seed: int, size: int = 24, antenna_count: int = 32
) -> tuple[st.Measurement, st.Grid, NDArray[Any]]:
    fine = make_object(scanner, kind, 2 * size, seed)
    setup = make_setup(scanner, antenna_count)
    data = st.simulate(fine, st.Grid.cube(2 * size, SIDE), setup, noise=0.03, tolerance=3e-3)
    return st.Measurement(setup, data.scattered), st.Grid.cube(size, SIDE), average_blocks(fine, 2)


def compute_error(result: st.Result, truth: NDArray[Any], scanner: Scanner) -> float:
    found = result.permittivity + 1j * result.conductivity / (2 * np.pi * scanner.frequency * EPS0)
    return float(100 * np.linalg.norm(found - truth) / np.linalg.norm(truth - scanner.background))


def measure_seconds(function: Callable[[], object]) -> float:
    """The least wall-clock time of three calls."""
    durations = []
    for _ in range(3):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def report_speed() -> None:
    scanner = SCANNERS["air"]
    data, grid, truth = make_scene(scanner, "irregular", 0)
    arguments = make_object(scanner, "irregular", 32, 0), st.Grid.cube(32, SIDE), data.setup
    ours, baseline = (
        measure_seconds(partial(function, *arguments, tolerance=1e-4))
        for function in (st.simulate, simulate_baseline)
    )
    print(
        f"simulate, 32^3 voxels, 32 sources: {ours:.2f} s, "
        f"{baseline / ours:.1f} times as fast as the baseline ({baseline:.2f} s)"
    )
    ours = measure_seconds(partial(st.reconstruct, data, grid))
    baseline = measure_seconds(partial(simulate_baseline, truth, grid, data.setup))
    print(
        f"reconstruct, 24^3 voxels, 32 antennas: {ours:.2f} s, "
        f"{ours / baseline:.1f} baseline simulations of {baseline:.2f} s"
    )


def measure_peak_gigabytes(data: st.Measurement, grid: st.Grid) -> float:
    st.reconstruct(data, grid)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9


def report_memory() -> None:
    # A child's peak starts at its parent's, so the scene is simulated in a child of its own.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        data, _, _ = pool.submit(make_scene, SCANNERS["air"], "irregular", 0, 20, 64).result()
        start = time.perf_counter()
        peak = pool.submit(measure_peak_gigabytes, data, st.Grid.cube(64, SIDE)).result()
    seconds = time.perf_counter() - start
    print(f"reconstruct, 64^3 voxels, 64 antennas: peak {peak:.2f} GB, {seconds:.0f} s")


def report_accuracy() -> None:
    print("| medium | object | `sparse` (%) | `tv` (%) |\n|---|---|---|---|")
    for name, scanner in SCANNERS.items():
        for seed, kind in enumerate(VOLUME_KINDS):
            data, grid, truth = make_scene(scanner, kind, seed)
            sparse, tv = (
                compute_error(st.reconstruct(data, grid, method=method), truth, scanner)
                for method in ("sparse", "tv")
            )
            print(f"| {name} | {kind} | {sparse:.1f} | {tv:.1f} |", flush=True)


if __name__ == "__main__":
    reports = {"speed": report_speed, "memory": report_memory, "accuracy": report_accuracy}
    for report_name in sys.argv[1:] or reports:
        reports[report_name]()
