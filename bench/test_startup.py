"""Start-up, each in a fresh interpreter, against `import numpy`."""

import subprocess
import sys

import pytest

COMMANDS = {
    "import sparsetomo": ["-c", "import sparsetomo"],
    "sparsetomo --help": ["-m", "sparsetomo", "--help"],
    "import sparsetomo, with NumPy and the core": ["-c", "from sparsetomo import reconstruct"],
}


@pytest.mark.parametrize("side", ["sparsetomo", "import numpy"])
@pytest.mark.parametrize("task", COMMANDS)
def test_startup(benchmark, task, side):
    benchmark.group = task
    command = [sys.executable, *(COMMANDS[task] if side == "sparsetomo" else ["-c", side])]
    benchmark.pedantic(subprocess.check_output, (command,), rounds=15, warmup_rounds=2)
