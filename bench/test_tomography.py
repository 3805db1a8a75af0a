"""Tomography against eispy2d and against dense NumPy. Every timed call includes its set-up."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest

import peer_eispy2d
import sparsetomo as st
import tomography_baselines as baselines
from accuracy import compute_percent_error

GRID = st.Grid.square(32, 2.0)
LINE_SOURCES = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
PLANE_WAVES = LINE_SOURCES.replace(transmitters=st.PlaneWaves(np.arange(16) * np.pi / 8))
DISCS = [(-0.4, 0.3, 0.33, 1.45), (0.35, -0.25, 0.25, 1.3), (0.3, 0.55, 0.17, 1.2)]
TRUTH = st.phantoms.cylinders(GRID, DISCS)
NOISE = 0.05
DICTIONARY = Path(__file__).parents[1] / "cpp" / "data" / "discs.npy"

against_eispy2d = pytest.mark.parametrize("side", ["sparsetomo", "eispy2d"])
against_numpy = pytest.mark.parametrize("side", ["sparsetomo", "NumPy and SciPy"])
pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")


@functools.cache
def simulate_scan(setup):
    fine = st.Grid.square(96, 2.0)
    return st.simulate(st.phantoms.cylinders(fine, DISCS), fine, setup, noise=NOISE)


def time_call(benchmark, work, rounds=20):
    return benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)


def time_eispy2d(benchmark, method):
    data = simulate_scan(PLANE_WAVES)
    peer_eispy2d.prepare_inversion(method, data, GRID, iterations=1)()  # Compiles it.
    rounds = 3 if method == "som" else 1
    image = benchmark.pedantic(peer_eispy2d.prepare_inversion(method, data, GRID), rounds=rounds)
    benchmark.extra_info["error %"] = compute_percent_error(image, TRUTH, 1)


def time_method(benchmark, method, setup=PLANE_WAVES):
    result = time_call(
        benchmark, functools.partial(st.reconstruct, simulate_scan(setup), GRID, method)
    )
    benchmark.extra_info["error %"] = compute_percent_error(result.permittivity, TRUTH, 1)


@against_eispy2d
def test_default_method(benchmark, side):
    benchmark.group = "the default method against eispy2d's SOM, 32 x 32"
    if side == "sparsetomo":
        time_method(benchmark, None)
    else:
        time_eispy2d(benchmark, "som")


@against_eispy2d
@pytest.mark.parametrize("method", ["som", "csi", "mr-csi", "dbim", "born", "bp"])
def test_same_method(benchmark, method, side):
    benchmark.group = f"{method}, 32 x 32"
    (time_method if side == "sparsetomo" else time_eispy2d)(benchmark, method)


@against_eispy2d
def test_fresnel_scan(benchmark, side):
    benchmark.group = "a nine-frequency Fresnel scan at 64 x 64, against eispy2d's SOM at 32 x 32"
    path = Path(os.environ.get("SPARSETOMO_DATA", ""), "fresnel", "FoamDielExtTM.exp")
    if not path.exists():
        pytest.skip("needs the directory SPARSETOMO_DATA")
    if side == "eispy2d":
        return time_eispy2d(benchmark, "som")
    work = functools.partial(st.reconstruct, st.load(path), st.Grid.square(64, 0.2))
    benchmark.extra_info["misfit %"] = 100 * time_call(benchmark, work, rounds=3).misfit


@against_eispy2d
def test_simulate(benchmark, side):
    benchmark.group = "simulate, 64 x 64, 16 sources, tolerance 0.001"
    grid, fine = st.Grid.square(64, 2.0), st.Grid.square(192, 2.0)
    image = st.phantoms.cylinders(grid, DISCS)
    if side == "sparsetomo":
        work = functools.partial(st.simulate, image, grid, PLANE_WAVES, tolerance=1e-3)
        field = time_call(benchmark, work).scattered[0]
    else:
        work = peer_eispy2d.prepare_simulation(image, grid, PLANE_WAVES, 1e-3)
        field = benchmark.pedantic(work, rounds=2, warmup_rounds=1)
    exact = st.simulate(st.phantoms.cylinders(fine, DISCS), fine, PLANE_WAVES).scattered[0]
    benchmark.extra_info["error %"] = compute_percent_error(field, exact)


@against_numpy
def test_green_matrices(benchmark, side):
    benchmark.group = "green_matrices, 32 x 32"
    ours = functools.partial(st.green_matrices, GRID, LINE_SOURCES, "pulse")
    theirs = functools.partial(baselines.compute_green_matrices, GRID, LINE_SOURCES)
    found = time_call(benchmark, ours if side == "sparsetomo" else theirs)
    assert max(map(compute_percent_error, found, theirs(), strict=True)) < 1e-6


@against_numpy
def test_fit_total_field(benchmark, side):
    benchmark.group = "fit_total_field, 32 x 32"
    data, guess = simulate_scan(LINE_SOURCES), 1 + 0.8 * (np.roll(TRUTH, 1, axis=0) - 1)
    known = (
        *st.green_matrices(GRID, LINE_SOURCES),
        baselines.compute_incident_field(GRID, LINE_SOURCES),
    )
    theirs = functools.partial(
        baselines.fit_total_field, *known, data.scattered[0], guess.ravel() - 1, 0.1
    )
    if side == "sparsetomo":
        field = time_call(benchmark, functools.partial(st.fit_total_field, data, GRID, guess))
        benchmark.extra_info["difference %"] = difference = compute_percent_error(field, theirs())
        assert difference < 0.1
    else:
        time_call(benchmark, theirs, rounds=5)


@against_numpy
def test_als(benchmark, side):
    benchmark.group = "als, 32 x 32"
    if side == "sparsetomo":
        return time_method(benchmark, "als", LINE_SOURCES)
    dictionary = np.load(DICTIONARY).astype(float)
    image = benchmark.pedantic(
        baselines.solve_als, (simulate_scan(LINE_SOURCES), GRID, dictionary, NOISE)
    )
    benchmark.extra_info["error %"] = compute_percent_error(image, TRUTH, 1)
