"""Threads, forks and Ctrl-C."""

import multiprocessing
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparsetomo as st
from small_scan import GRID, SETUP, assert_same_result, simulate_scan

pytestmark = pytest.mark.filterwarnings("ignore:.*(without OpenMP|multi-threaded)")


def test_python_threads_may_share_a_solver():
    solver = st.Solver(SETUP, GRID)
    scans = [simulate_scan(index) for index in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(solver.solve, scans))
    for data, result in zip(scans, results, strict=True):
        assert_same_result(result, st.reconstruct(data))


def test_the_thread_count_does_not_change_the_image():
    one, two = (st.reconstruct(simulate_scan(), threads=count).permittivity for count in (1, 2))
    np.testing.assert_allclose(two, one, atol=1e-4)


def test_a_forked_child_solves_after_its_parent_has():
    expected = st.reconstruct(simulate_scan(), threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        actual = pool.apply_async(st.reconstruct, (simulate_scan(),), {"threads": 2}).get(
            timeout=60
        )
    assert_same_result(actual, expected)
    assert_same_result(st.reconstruct(simulate_scan(), threads=2), expected)


# Each would take minutes, so ending at all within the test's timeout shows that it was stopped.
LONG_RUNNING_CALLS = {
    "simulate": "st.simulate(np.full(grid.shape, 3.0), grid, setup, threads=2)",
    "reconstruct": "st.reconstruct(data, grid, threads=2)",
    "reconstruct_many": "st.reconstruct_many([data] * 50, grid, threads=2)",
}


@pytest.mark.parametrize("call", LONG_RUNNING_CALLS.values(), ids=LONG_RUNNING_CALLS)
def test_sigint_cancels_a_long_running_call(call):
    script = f"""
        import signal, sys
        import numpy as np
        import sparsetomo as st

        signal.signal(signal.SIGINT, signal.default_int_handler)
        grid = st.Grid.square(384, 2.0)
        setup = st.Setup(np.linspace(6e8, 9e8, 12), st.LineSources(st.ring(48, 3)), st.ring(48, 3))
        data = st.Measurement(setup, 1e-3 * np.random.default_rng(0).normal(size=setup.shape))
        try:
            print("started", flush=True)
            {call}
        except KeyboardInterrupt:
            sys.exit(42)
    """
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)], stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(0.4)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=20) == 42
        finally:
            child.kill()
