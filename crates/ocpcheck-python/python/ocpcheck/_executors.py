"""What some executors need beyond `concurrent.futures.Executor`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from typing import Any, Protocol, runtime_checkable

# How many seconds pass between two looks at a Dask client.
WATCH = 0.2


@runtime_checkable
class DaskClient(Protocol):
    def get_executor(self) -> Executor: ...


class Pool:
    def __init__(self, executor: Executor) -> None:
        self.executor = executor

    def submit(self, work: Callable[..., bytes], *arguments: object) -> Future[bytes]:
        return self.executor.submit(work, *arguments)

    def result(self, future: Future[bytes]) -> bytes:
        return future.result()

    def cancel(self, future: Future[bytes]) -> None:
        future.cancel()


class DaskPool(Pool):
    """Dask's executor settles and cancels its futures on the client's event loop, which stops when the client closes."""

    def __init__(self, executor: Executor, client: Any) -> None:  # noqa: ANN401
        super().__init__(executor)
        self.client = client

    @property
    def is_running(self) -> bool:
        return bool(self.client.status == "running")

    def loss(self) -> RuntimeError:
        return RuntimeError(f"the Dask client has lost its cluster or a task, and is {self.client.status}")

    def submit(self, work: Callable[..., bytes], *arguments: object) -> Future[bytes]:
        try:
            return super().submit(work, *arguments)
        except Exception as error:
            if self.is_running:
                raise
            raise self.loss() from error

    def result(self, future: Future[bytes]) -> bytes:
        while self.is_running and not future.done():
            wait([future], WATCH)
        # Dask cancels the futures of a cluster that has gone, if its event loop still runs.
        if future.cancelled() or not future.done():
            raise self.loss()
        if (error := future.exception()) is not None and not self.is_running:
            raise self.loss() from error
        return future.result()

    def cancel(self, future: Future[bytes]) -> None:
        if self.is_running:
            future.cancel()


def pool(executor: Executor | DaskClient) -> Pool:
    """The executor, ready for tasks. A pool of processes has started them."""
    # A client has `submit` too, but its futures are of another type.
    if isinstance(executor, DaskClient):
        return DaskPool(executor.get_executor(), executor)
    dask, processes = sys.modules.get("distributed.cfexecutor"), sys.modules.get("concurrent.futures.process")
    if dask and isinstance(executor, dask.ClientExecutor):
        return DaskPool(executor, executor._client)
    if processes and isinstance(executor, processes.ProcessPoolExecutor):
        # Under `fork`, its first task starts all of its processes.
        executor.submit(int)
    return Pool(executor)
