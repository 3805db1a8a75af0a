"""Loads the C++ core, whose OpenMP runtime reads OMP_NUM_THREADS once, at load time."""

import functools
import importlib
import os
import sys
from pathlib import Path

_THREAD_VARIABLE = "OMP_NUM_THREADS"


def _is_environment_set_by_dask() -> bool:
    """Dask passes variables to the workers that it spawns by setting them in this process."""
    if "distributed" not in sys.modules:
        return False
    variables = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ", {})
    return _THREAD_VARIABLE in variables and all(
        os.environ.get(name) == str(value) for name, value in variables.items()
    )


def _read_initial_thread_variable() -> str | None:
    """The value with which this process was started. In a Dask worker that is Dask's value."""
    environment = os.fsdecode(Path("/proc/self/environ").read_bytes())
    entries = [entry.partition("=") for entry in environment.split("\0")]
    return next((value for name, _, value in entries if name == _THREAD_VARIABLE), None)


@functools.cache
def load_core() -> None:
    """Import `_core`, ignoring a thread limit that a Dask `LocalCluster` set for its workers."""
    if not _is_environment_set_by_dask():
        importlib.import_module("sparsetomo._core")
        return
    worker_value = os.environ.pop(_THREAD_VARIABLE, None)
    if (initial_value := _read_initial_thread_variable()) is not None:
        os.environ[_THREAD_VARIABLE] = initial_value
    try:
        importlib.import_module("sparsetomo._core")
    finally:
        if worker_value is not None:
            os.environ[_THREAD_VARIABLE] = worker_value
