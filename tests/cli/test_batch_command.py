"""`reconstruct` with an output directory."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import sparsetomo as st
from small_scan import simulate_scan
from sparsetomo.cli._output_directory import OutputDirectory

BATCH = "reconstruct a.npz b.npz c.npz -o out --method bp"


def test_a_corrupt_scan_does_not_lose_the_others(run_command):
    Path("b.npz").write_bytes(b"corrupt")
    output = run_command(f"{BATCH} --format npz --format csv", expected_status=2)
    (message,) = (line for line in output.err.splitlines() if line.startswith("error: "))
    assert "b.npz" in message
    assert sorted(path.name for path in Path("out").glob("?.*")) == [
        "a.csv",
        "a.npz",
        "c.csv",
        "c.npz",
    ]
    np.testing.assert_array_equal(st.load("out/c.npz").data.scattered, simulate_scan(2).scattered)


def test_an_interrupted_run_resumes(run_command, monkeypatch):
    store = OutputDirectory.store_result

    def store_then_interrupt(*arguments):
        store(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(OutputDirectory, "store_result", store_then_interrupt)
        run_command(BATCH, expected_status=130)
    assert re.match("2 imaged.*1 already done", run_command(BATCH).out)
    assert run_command(BATCH).out.startswith("0 imaged")


def test_changed_scans_are_reconstructed_again(run_command):
    run_command(BATCH)
    simulate_scan(4).save("a.npz")
    Path("out/b.npz").unlink()
    assert run_command(BATCH).out.startswith("2 imaged")
    assert run_command(f"{BATCH} --lossy").out.startswith("3 imaged")
    assert run_command(BATCH).out.startswith("3 imaged")


def test_a_batch_never_writes_over_its_scans(run_command):
    assert "also an input" in run_command("reconstruct a.npz b.npz -o .", expected_status=2).err
    assert isinstance(st.load("a.npz"), st.Measurement)


def test_a_batch_replaces_only_its_own_results(run_command):
    Path("day2").mkdir()
    simulate_scan(3).save("day2/a.npz")
    assert (
        "not an earlier result"
        in run_command("reconstruct a.npz b.npz -o day2", expected_status=2).err
    )
    assert isinstance(st.load("day2/a.npz"), st.Measurement)
    run_command(BATCH)
    assert (
        "not an earlier result"
        in run_command("reconstruct day2/a.npz -o out", expected_status=2).err
    )
    np.testing.assert_array_equal(st.load("out/a.npz").data.scattered, simulate_scan(0).scattered)


def test_scans_with_the_same_stem_get_distinct_outputs(run_command):
    for name in "ab":
        Path(name).mkdir()
        os.link(f"{name}.npz", f"{name}/scan.npz")
    run_command("reconstruct a/scan.npz b/scan.npz a/../a/scan.npz c.npz -o out --method bp")
    assert {path.name for path in Path("out").glob("*.npz")} == {
        "a-scan.npz",
        "b-scan.npz",
        "c.npz",
    }


def test_scheduler_sends_scans_to_dask(run_command):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert run_command(f"{BATCH} --scheduler {cluster.scheduler_address}").out.startswith(
            "3 imaged"
        )
        assert cluster.workers[0].state.executed_count == 3


def test_a_change_that_preserves_size_and_modification_time_is_detected(run_command):
    run_command(BATCH)
    original = Path("a.npz").stat()
    simulate_scan(4).save("a.npz")
    os.utime("a.npz", ns=(original.st_atime_ns, original.st_mtime_ns))
    assert Path("a.npz").stat().st_size == original.st_size
    Path("b.npz").touch()
    assert run_command(BATCH).out.startswith("1 imaged, 2 already done")
    np.testing.assert_array_equal(st.load("out/a.npz").data.scattered, simulate_scan(4).scattered)


@pytest.mark.parametrize("name", ["a.npz", "a.csv"])
def test_a_modified_output_is_not_replaced(run_command, name):
    command = f"{BATCH} --format npz --format csv"
    run_command(command)
    shutil.copy(f"out/b{name[1:]}", f"out/{name}")
    assert "not an earlier result" in run_command(command, 2).err
    assert Path("out", name).read_bytes() == Path(f"out/b{name[1:]}").read_bytes()


def test_a_resumed_run_reports_unconverged_results(run_command):
    simulate_scan().replace(scattered=simulate_scan().scattered.conj()).save("a.npz")
    first, second = (run_command("reconstruct a.npz b.npz -o out --format csv") for _ in range(2))
    assert second.out.startswith(
        "0 imaged, 2 already done, 0 failed; the results (1 not converged)"
    )
    assert second.err == first.err
    assert second.err.startswith("warning: a.npz: ")


def test_a_partial_journal_line_loses_only_its_scan(run_command):
    run_command(BATCH)
    with Path("out/.sparsetomo-done").open("ab") as journal:
        journal.write(b'\n{"scan": "../a.np')
    Path("out/a.npz").unlink()
    assert run_command(BATCH).out.startswith("1 imaged")
    assert run_command(BATCH).out.startswith("0 imaged")


def test_concurrent_runs_do_not_replace_each_others_results(run_command):
    Path("day2").mkdir()
    simulate_scan(1).save("day2/a.npz")
    paths = [Path("a.npz"), Path("a.npz"), Path("day2/a.npz")]
    first, duplicate, other = (OutputDirectory(Path("out"), [p], ["npz"], "", []) for p in paths)
    result = st.reconstruct(simulate_scan(0), method="bp")
    first.store_result(paths[0], result)
    duplicate.store_result(paths[1], result)
    with pytest.raises(FileExistsError, match="not an earlier result"):
        other.store_result(paths[2], st.reconstruct(simulate_scan(1), method="bp"))
    np.testing.assert_array_equal(st.load("out/a.npz").permittivity, result.permittivity)
    assert sorted(path.name for path in Path("out").iterdir()) == [".sparsetomo-done", "a.npz"]
