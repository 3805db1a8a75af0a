"""Runs the command line in this process."""

import pytest

from sparsetomo.cli import main


def run_command(capsys, arguments, expected_status=0):
    """Run `arguments`, a string or a list, check the exit status, and return the output."""
    arguments = arguments.split() if isinstance(arguments, str) else list(map(str, arguments))
    with pytest.raises(SystemExit) as exit_info:
        main(arguments)
    output = capsys.readouterr()
    assert exit_info.value.code == expected_status, output
    return output
