import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import warnings
import weakref
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import sparsetomo as st
from small_scan import GRID, SETUP, simulate_scan

SCANS = [simulate_scan(index) for index in range(5)]


def assert_in_order(results, scans):
    assert len(results) == len(scans)
    for result, data in zip(results, scans, strict=True):
        expected = st.reconstruct(data, method="bp")
        np.testing.assert_allclose(result.permittivity, expected.permittivity, atol=1e-5)


def make_process_pool():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def test_local_threads_take_any_mix_of_setups_and_files(tmp_path):
    other = st.simulate(np.full(GRID.shape, 1.1), GRID, SETUP.replace(frequencies=3e8))
    SCANS[0].save(tmp_path / "scan.npz")
    results = st.reconstruct_many([*SCANS, other, tmp_path / "scan.npz"], method="bp", threads=2)
    assert_in_order(results, [*SCANS, other, SCANS[0]])
    assert st.reconstruct_many([]) == []


@pytest.mark.parametrize("make_pool", [ThreadPoolExecutor, make_process_pool])
def test_executors(make_pool):
    with make_pool() as pool:
        assert_in_order(st.reconstruct_many(iter(SCANS), GRID, "bp", executor=pool), SCANS)


def test_a_failed_scan_has_its_exception_at_its_index(tmp_path):
    with pytest.warns(st.ReconstructionWarning, match="scan 1 failed"):
        first, bad, last = st.reconstruct_many(
            [SCANS[0], tmp_path / "no.npz", SCANS[1]], method="bp"
        )
    assert isinstance(bad, FileNotFoundError)
    assert_in_order([first, last], SCANS[:2])


def test_an_error_that_fails_every_scan_is_raised():
    with pytest.raises(ValueError, match="inside the imaged region"):
        st.reconstruct_many(SCANS, st.Grid.square(64, 5.0))


class ExitOnUnpickle:
    def __reduce__(self):
        return os._exit, (1,)


def test_a_broken_pool_does_not_lose_what_was_finished():
    with make_process_pool() as pool, pytest.warns(st.ReconstructionWarning):
        results = st.reconstruct_many(
            [SCANS[0], ExitOnUnpickle(), SCANS[1]], GRID, "bp", executor=pool
        )
    assert_in_order(results[:1], SCANS[:1])
    assert all(isinstance(outcome, BrokenExecutor) for outcome in results[1:])


def test_a_stream_holds_only_a_few_scans_at_a_time():
    alive = weakref.WeakSet()

    def generate_scans():
        for _ in range(60):
            data = SCANS[0].replace()
            alive.add(data)
            yield data

    gc.disable()
    try:
        live_counts = [
            len(alive) for _ in st.reconstruct_each(generate_scans(), method="bp", threads=2)
        ]
    finally:
        gc.enable()
    assert len(live_counts) == 60
    assert max(live_counts) <= 8


def test_dask_survives_a_worker_killed_midway():
    distributed = pytest.importorskip("distributed")
    scans, killed = SCANS * 12, []
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        worker_pid = next(iter(client.run(os.getpid).values()))

        def get_grid_with_delay(data):
            time.sleep(0.02)
            return data.grid

        def kill_worker(_stage, done, _total):
            if done == 5:
                os.kill(worker_pid, signal.SIGKILL)
                killed.append(worker_pid)

        results = st.reconstruct_many(
            scans, get_grid_with_delay, "bp", executor=client, progress=kill_worker
        )
    assert killed
    assert_in_order(results, scans)


@pytest.fixture
def dask_client():
    """A client of an in-process cluster with one worker."""
    distributed = pytest.importorskip("distributed")
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, silence_logs=50, **options
        ) as cluster,
        distributed.Client(cluster.scheduler_address, timeout=1) as client,
    ):
        yield client, cluster


def test_finished_scans_survive_the_loss_of_the_scheduler_connection(dask_client):
    client, _ = dask_client

    def generate_scans():
        yield from SCANS[:2]
        while not outcomes:
            time.sleep(0.05)
            yield SCANS[0]
        client.loop.add_callback(client.scheduler_comm.comm.abort)
        yield from SCANS

    outcomes = []
    for _, outcome in st.reconstruct_each(generate_scans(), GRID, "bp", executor=client):
        outcomes.append(outcome)
    assert isinstance(outcomes[0], st.Result)
    failures = [outcome for outcome in outcomes if not isinstance(outcome, st.Result)]
    assert len(failures) >= len(SCANS)
    assert all("lost the Dask scheduler" in str(failure) for failure in failures)


def test_a_cluster_without_workers_warns_and_then_finishes(dask_client, monkeypatch):
    client, cluster = dask_client
    monkeypatch.setattr("sparsetomo._executors._POLL_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr("sparsetomo._executors._NO_WORKER_WARNING_SECONDS", 0)
    cluster.scale(0)
    while client.nthreads():
        time.sleep(0.01)
    messages = []

    def start_worker(message, *_):
        messages.append(str(message))
        cluster.scale(1)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", "the Dask scheduler")
        warnings.showwarning = start_worker
        results = st.reconstruct_many(SCANS[:2], GRID, "bp", executor=client)
    assert any("has no workers; 2 submitted scans" in message for message in messages)
    assert_in_order(results, SCANS[:2])


@pytest.mark.parametrize("initial_value", [None, "3"])
def test_a_local_cluster_does_not_limit_local_threads(initial_value):
    pytest.importorskip("distributed")
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    environment |= {"OMP_NUM_THREADS": initial_value} if initial_value else {}
    start_cluster = (
        "import distributed; distributed.LocalCluster(n_workers=1, host='127.0.0.1', "
        "dashboard_address=None).close();"
    )
    program = "import sparsetomo; print(sparsetomo.default_threads())"
    actual, expected = (
        subprocess.check_output([sys.executable, "-c", prefix + program], env=environment)
        for prefix in (start_cluster, "")
    )
    assert actual == expected
