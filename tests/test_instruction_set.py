"""The choice among the builds of the core."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import sparsetomo as st

PROGRAM = "from sparsetomo import _core, get_instruction_set as f; print(f(), _core.__file__)"
IS_PORTABLE = len(st.__path__) > 1 and Path(st.__path__[-1]).parent.name == "_builds"


def import_in_subprocess(instruction_set):
    environment = os.environ | {"SPARSETOMO_INSTRUCTION_SET": instruction_set}
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_unknown_instruction_set_raises_import_error_that_lists_the_builds():
    message = import_in_subprocess("avx9").stderr
    assert "ImportError: SPARSETOMO_INSTRUCTION_SET is 'avx9'" in message
    assert st.get_instruction_set() in message


@pytest.mark.skipif(not IS_PORTABLE, reason="needs a portable wheel")
def test_portable_wheel_loads_the_highest_supported_level_unless_overridden():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    has_avx512 = {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"} <= flags
    highest = 4 if has_avx512 else 3 if {"avx2", "fma", "bmi2"} <= flags else 2
    for requested, expected in ("", f"x86-64-v{highest}"), ("x86-64-v2", "x86-64-v2"):
        reported, module_path = import_in_subprocess(requested).stdout.split(maxsplit=1)
        assert reported == Path(module_path).parent.name == expected
