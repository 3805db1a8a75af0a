"""Streams tasks through a `concurrent.futures` executor or a Dask client."""

import queue
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

_POLL_INTERVAL_SECONDS = 1.0
_NO_WORKER_WARNING_SECONDS = 3.0
_SCHEDULER_TIMEOUT_SECONDS = 120.0


class TaskRunner:
    """Runs tasks on a `concurrent.futures` executor, at most `max_pending` at a time."""

    def __init__(self, executor: Any, max_pending: int) -> None:
        self._executor, self._max_pending = executor, max_pending
        self._pending: dict[Future[Any], int] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    def map_unordered(
        self, function: Callable[[Any], Any], arguments: Iterable[Any]
    ) -> Generator[tuple[int, Any]]:
        """Yield (index, return value or exception) for each of `arguments`, as it finishes."""
        try:
            for index, argument in enumerate(arguments):
                try:
                    future = self._submit_task(function, argument)
                except Exception as error:  # A broken executor must not discard finished tasks.
                    yield index, error
                    continue
                self._pending[future] = index
                future.add_done_callback(self._finished.put)
                while len(self._pending) >= self._max_pending or not self._finished.empty():
                    yield from self._collect_outcomes()
            while self._pending:
                yield from self._collect_outcomes()
        finally:
            for future in self._pending:
                future.cancel()

    def _submit_task(self, function: Callable[[Any], Any], argument: Any) -> Future[Any]:
        return self._executor.submit(function, argument)

    def _collect_outcomes(self) -> Iterator[tuple[int, Any]]:
        try:
            future = self._finished.get(timeout=_POLL_INTERVAL_SECONDS)
        except queue.Empty:
            if failure := self._check_executor():
                for future in list(self._pending):
                    outcome = self._get_outcome(future) if future.done() else failure
                    yield self._pending.pop(future), outcome
        else:
            if future in self._pending:
                yield self._pending.pop(future), self._get_outcome(future)

    def _get_outcome(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except Exception as error:
            return error

    def _check_executor(self) -> Exception | None:
        """Called while no task finishes. Returns the reason if the pending ones never will."""
        return None


class DaskTaskRunner(TaskRunner):
    """Also monitors the scheduler, whose loss can leave Dask's futures unresolved forever."""

    def __init__(self, executor: Any, client: Any, max_pending: int) -> None:
        super().__init__(executor, max_pending)
        self._client, self._connection = client, client.scheduler_comm
        self._address = getattr(client.scheduler, "address", "an unknown address")
        self._failure: Exception | None = None
        self._no_worker_deadline = time.monotonic() + _NO_WORKER_WARNING_SECONDS

    def _detect_connection_loss(self) -> Exception | None:
        # A reconnection replaces `scheduler_comm`, and discards the submitted tasks.
        if self._client.status != "running" or self._client.scheduler_comm is not self._connection:
            self._record_failure("the connection was closed")
        return self._failure

    def _record_failure(self, cause: str) -> None:
        message = f"lost the Dask scheduler at {self._address}: {cause}"
        self._failure = self._failure or ConnectionError(message)

    def _submit_task(self, function: Callable[[Any], Any], argument: Any) -> Future[Any]:
        if failure := self._detect_connection_loss():
            raise ConnectionError(*failure.args)
        return super()._submit_task(function, argument)

    def _get_outcome(self, future: Future[Any]) -> Any:
        return (future.cancelled() and self._detect_connection_loss()) or super()._get_outcome(
            future
        )

    def _check_executor(self) -> Exception | None:
        if self._detect_connection_loss():
            return self._failure
        try:
            workers = self._client.sync(
                self._client.nthreads, callback_timeout=_SCHEDULER_TIMEOUT_SECONDS
            )
        except Exception as error:
            self._record_failure(str(error) or type(error).__name__)
            return self._failure
        if workers:
            self._no_worker_deadline = time.monotonic() + _NO_WORKER_WARNING_SECONDS
        elif time.monotonic() > self._no_worker_deadline:
            # Not an error, because workers may be waiting in a job queue.
            self._no_worker_deadline = float("inf")
            warnings.warn(
                f"the Dask scheduler at {self._address} has no workers; "
                f"{len(self._pending)} submitted scans are waiting for one",
                RuntimeWarning,
                stacklevel=2,
            )
        return None


def make_task_runner(executor: Any, max_pending: int) -> TaskRunner:
    """The runner for a `concurrent.futures` executor, a Dask client or its executor."""
    if hasattr(executor, "get_executor"):
        return DaskTaskRunner(executor.get_executor(pure=False), executor, max_pending)
    if hasattr(client := getattr(executor, "_client", None), "scheduler_comm"):
        return DaskTaskRunner(executor, client, max_pending)
    if not hasattr(executor, "submit"):
        raise ValueError("executor must be a concurrent.futures executor or a Dask client")
    return TaskRunner(executor, max_pending)
