"""Batches against a plain loop, and the memory of a long one."""

import subprocess
import sys

import pytest

import sparsetomo as st

GRID = st.Grid.square(32, 2.0)
SETUP = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
SIDES = ["sparsetomo", "a loop of single calls"]


@pytest.mark.parametrize("side", SIDES)
def test_reconstruct_many(benchmark, side):
    benchmark.group = "reconstruct_many, 32 scans at 32 x 32"
    scans = st.simulate(st.phantoms.discs(GRID, count=32), GRID, SETUP, noise=0.05)
    many = (
        st.reconstruct_many
        if side == "sparsetomo"
        else lambda each: list(map(st.reconstruct, each))
    )
    results = benchmark.pedantic(many, (scans,), rounds=3)
    assert len(results) == len(scans)


@pytest.mark.parametrize("side", SIDES)
def test_simulate_a_stack(benchmark, side):
    benchmark.group = "simulate, a stack of 500 at 32 x 32"
    stack = st.phantoms.discs(GRID, count=500)

    def simulate():
        if side == "sparsetomo":
            return st.simulate(stack, GRID, SETUP)
        return [st.simulate(image, GRID, SETUP) for image in stack]

    assert len(benchmark.pedantic(simulate, rounds=3)) == len(stack)


STREAM = """
import resource
import sparsetomo as st

grid = st.Grid.square(32, 2.0)
setup = st.Setup(400e6, st.LineSources(st.ring(16, 3.0)), st.ring(32, 3.0))
data = st.simulate(st.phantoms.discs(grid), grid, setup, noise=0.05)
scans = (data.replace() for _ in range(10_000))
for done, _ in enumerate(st.reconstruct_each(scans, method="bp"), 1):
    if done in (500, 10_000):
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def test_memory_is_flat(benchmark):
    benchmark.group = "reconstruct_each, 10,000 scans by bp"
    printed = benchmark.pedantic(subprocess.check_output, ([sys.executable, "-c", STREAM],))
    early, late = map(float, printed.split())
    benchmark.extra_info.update({"peak MB after 500": early, "peak MB after 10,000": late})
    assert late < early + 10
