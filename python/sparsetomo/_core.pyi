# The compiled core is private, and typed by the modules that wrap it.
from typing import Any

__version__: str

def built_with_openmp() -> bool:
    """Whether one solve can use several threads."""

def default_threads() -> int:
    """The threads that a call uses by default."""

def __getattr__(name: str) -> Any: ...
def learn_patch_dictionary(
    images: Any, depths: list[int], group_count: int, seed: int, threads: int, progress: Any
) -> Any: ...
