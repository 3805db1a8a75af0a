"""The default method across threads, sizes, interfaces and frames."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparsetomo as st
from accuracy import SEED
from test_tomography import (
    DISCS,
    GRID,
    LINE_SOURCES,
    NOISE,
    compute_percent_error,
    simulate_scan,
    time_call,
)


@pytest.mark.parametrize("side", ["two threads", "one thread"])
def test_threads(benchmark, side):
    benchmark.group = "threads, on the nine-frequency Fresnel scan at 64 x 64"
    path = Path(os.environ.get("SPARSETOMO_DATA", ""), "fresnel", "FoamDielExtTM.exp")
    if not path.exists():
        pytest.skip("needs the directory SPARSETOMO_DATA")
    data, grid = st.load(path), st.Grid.square(64, 0.2)
    threads = 2 if side == "two threads" else 1
    time_call(benchmark, lambda: st.reconstruct(data, grid, threads=threads), rounds=5)


@pytest.mark.parametrize("side", ["128 x 128", "512 x 512"])
@pytest.mark.parametrize("shapes", [True, False])
def test_grid_size(benchmark, shapes, side):
    benchmark.group = f"one scene on two grids, as {'shapes' if shapes else 'pixels'}"
    grid = st.Grid.square(int(side.split()[0]), 2.0)
    work = functools.partial(st.reconstruct, simulate_scan(LINE_SOURCES), grid, shapes=shapes)
    image = time_call(benchmark, work, rounds=5).permittivity
    # Finer pixels make the true edges sharper, so errors are compared on the same pixels too.
    factor = len(image) // 128
    averaged = image.reshape(128, factor, 128, factor).mean((1, 3))
    for name, found in (("error %", image), ("error % on 128 x 128", averaged)):
        truth = st.phantoms.cylinders(st.Grid.square(len(found), 2.0), DISCS)
        benchmark.extra_info[name] = compute_percent_error(found, truth, 1)


@pytest.mark.parametrize("side", ["from the last frame", "from nothing"])
def test_frames(benchmark, side):
    benchmark.group = "50 frames of a moving disc, 32 x 32"
    fine = st.Grid.square(96, 2.0)
    scenes = [[(-0.4 + 0.005 * frame, *DISCS[0][1:]), *DISCS[1:]] for frame in range(50)]
    stack = [st.phantoms.cylinders(fine, rows) for rows in scenes]
    scans, solver = (
        st.simulate(stack, fine, LINE_SOURCES, noise=NOISE),
        st.Solver(LINE_SOURCES, GRID),
    )

    def solve_frames():
        results = []
        for data in scans:
            warm = results and side == "from the last frame"
            results.append(solver.solve(data, start=results[-1] if warm else None))
        return results

    errors = [
        compute_percent_error(result.permittivity, st.phantoms.cylinders(GRID, rows), 1)
        for result, rows in zip(time_call(benchmark, solve_frames, rounds=3), scenes, strict=True)
    ]
    benchmark.extra_info["error %"] = np.mean(errors)
    benchmark.extra_info["frames a second"] = len(scans) / benchmark.stats["median"]


def make_ring_setup(count, radius=3.0):
    points = st.ring(count, radius)
    return LINE_SOURCES.replace(transmitters=st.LineSources(points), receivers=points)


UNUSUAL_SIZES = {
    "32 x 32": (32, LINE_SOURCES),
    "23 x 23": (23, LINE_SOURCES),
    "61 x 61": (61, LINE_SOURCES),
    "251 x 251": (251, LINE_SOURCES),
    "3 antennas": (32, make_ring_setup(3)),
    "360 antennas": (32, make_ring_setup(360)),
    "a lossy background": (32, make_ring_setup(24, 1.6).replace(background=1 + 0.2j)),
    "25 frequencies": (48, LINE_SOURCES.replace(frequencies=np.linspace(2e8, 8e8, 25))),
}


@pytest.mark.parametrize("case", UNUSUAL_SIZES)
def test_unusual_sizes(benchmark, case):
    benchmark.group = f"irregular objects with {case}"
    pixels, setup = UNUSUAL_SIZES[case]
    grid, fine = st.Grid.square(pixels, 2.0), st.Grid.square(96, 2.0)
    scene = st.phantoms.shapes(fine, SEED, background=setup.background)
    data = st.simulate(scene, fine, setup, noise=NOISE)
    time_call(benchmark, functools.partial(st.reconstruct, data, grid), rounds=3)


@pytest.mark.parametrize("side", ["Python", "command line"])
def test_interfaces(benchmark, side, tmp_path):
    benchmark.group = "file to file, 32 x 32"
    source, target = tmp_path / "scan.npz", tmp_path / "image.npz"
    simulate_scan(LINE_SOURCES).replace(grid=GRID).save(source)
    command = [sys.executable, "-m", "sparsetomo", "reconstruct", source, "-o", target]
    if side == "Python":
        time_call(benchmark, lambda: st.reconstruct(st.load(source)).save(target))
    else:
        time_call(benchmark, lambda: subprocess.check_output(command), rounds=5)


# The kernel's own record, because getrusage carries the parent's peak across exec.
# Pixels take more memory than shapes, so they are what is measured.
PEAK_MEMORY = """
import re, sys, sparsetomo as st
grid = st.Grid.square(int(sys.argv[1]), 2.0)
setup = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
st.reconstruct(st.simulate(st.phantoms.discs(grid), grid, setup, noise=0.05), shapes=False)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.parametrize("pixels", [256, 512])
def test_memory(benchmark, pixels):
    benchmark.group = f"a process that simulates and reconstructs at {pixels} x {pixels}"
    command = [sys.executable, "-c", PEAK_MEMORY, str(pixels)]
    kilobytes = int(benchmark.pedantic(subprocess.check_output, (command,)))
    benchmark.extra_info["peak MB"] = kilobytes / 1024
