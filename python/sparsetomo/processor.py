"""The build of the core that this process uses."""

from sparsetomo._processor import instruction_set


def get_instruction_set() -> str:
    """The instruction set of the loaded core.

    From a portable wheel that is "x86-64-v2", "x86-64-v3" or "x86-64-v4". From any other build it
    is the value that `SPARSETOMO_ARCH` had, "native" by default.
    """
    return instruction_set
