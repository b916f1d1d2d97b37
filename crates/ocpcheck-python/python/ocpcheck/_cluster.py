"""Sends the tasks of a run to an executor, and gathers their rows in order."""

from __future__ import annotations

import uuid
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from typing import Any

from . import _native
from ._executors import Pool
from ._jobs import results
from ._report import Report


@dataclass(frozen=True)
class Worker:
    """What runs a task, wherever the executor puts it."""

    keywords: dict[str, Any]
    storage_options: Mapping[str, Any] | None
    version: str = _native.VERSION


def check(worker: Worker, task: bytes, _unique: str) -> bytes:
    """The last argument keeps Dask from answering with what an equal call found before the files changed."""
    if worker.version != _native.VERSION:
        raise RuntimeError(f"the driver has ocpcheck {worker.version}, but this worker has {_native.VERSION}")
    job = _native.run_task(_native.Settings(worker.keywords, is_for_task=True), task)
    [outcome] = results(job, bytes, storage_options=worker.storage_options)
    return outcome


def reports(
    pool: Pool, worker: Worker, gatherer: _native.Gatherer, tasks: Iterator[bytes], in_flight: int
) -> Generator[Report, None, tuple[int, int]]:
    """Yields the reports of all tasks, and returns how many documents passed and failed.

    At most `in_flight` tasks are running or waiting for their turn.
    """
    sent: deque[tuple[bytes, Future[bytes]]] = deque()
    try:
        while not gatherer.is_over:
            for task in islice(tasks, in_flight - len(sent)):
                sent.append((task, pool.submit(check, worker, task, uuid.uuid4().hex)))
            if not sent:
                break
            task, future = sent[0]
            outcome = pool.result(future)
            sent.popleft()
            yield from map(Report, gatherer.rows(task, outcome))
    finally:
        for _, future in sent:
            pool.cancel(future)
    while waiting := gatherer.waiting_rows():
        yield from map(Report, waiting)
    return gatherer.counts()
