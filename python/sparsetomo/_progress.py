"""Progress bars for long-running calls."""

import contextlib
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

type Hook = Callable[[str, int, int], object]
type Progress = bool | Hook | None

_DISPLAY_DELAY_SECONDS = 1.0


class _DeferredProgressBar:
    """A hook that imports tqdm and shows a bar only after _DISPLAY_DELAY_SECONDS."""

    def __init__(self) -> None:
        self._show_after = time.monotonic() + _DISPLAY_DELAY_SECONDS
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._bar is None and time.monotonic() < self._show_after:
            return
        if self._bar is None or stage != self._bar.desc or done < self._bar.n:
            from tqdm import tqdm

            self.close()
            self._bar = tqdm(desc=stage, initial=done, total=total, leave=False)
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def open_progress_hook(progress: Progress) -> AbstractContextManager[Hook | None]:
    """A context that gives a callable `(stage, done, total)`, or None if no progress is shown.

    `progress` is None for a bar on a terminal, True for a bar anywhere, False for none, or the
    caller's own callable.
    """
    if callable(progress):
        return contextlib.nullcontext(progress)
    if progress is None:
        progress = sys.stderr is not None and sys.stderr.isatty()
    elif not isinstance(progress, bool):
        raise ValueError(f"progress must be True, False or a callable, not {progress!r}")
    return contextlib.closing(_DeferredProgressBar()) if progress else contextlib.nullcontext()
