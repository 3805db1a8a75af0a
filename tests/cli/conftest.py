import functools

import pytest

import command_line
from small_scan import simulate_scan


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a directory that holds the scans a.npz, b.npz and c.npz."""
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate("abc"):
        simulate_scan(index).save(f"{name}.npz")
    return functools.partial(command_line.run_command, capsys)
