"""`validate` and `validate_all`."""

from __future__ import annotations

import operator
import typing
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from . import _cluster, _executors, _native
from ._arguments import Keywords, paths_of, portable, several, split
from ._jobs import results
from ._report import Report

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

    from ._arguments import Source, StrPath
    from ._executors import DaskClient


def validate(
    source: Source,
    *,
    follow: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Checks one document or journal: a path or URL, bytes, a binary file or a dict.

    Keywords are the flags of `ocpcheck validate`, such as `strict=True` or `max_memory="256MiB"`. A bad or unreadable
    document is a report. Only wrong arguments and the file object's own exceptions raise.
    """
    settings = _native.Settings(portable(keywords))
    native, file = split(source)
    if follow and not isinstance(native, str):
        raise ValueError("follow: the source must be a path")
    row = _native.check_small(settings, native) if isinstance(native, bytes) else None
    if row is None:
        [row] = results(_native.check_one(settings, native, follow), str, file, storage_options)
    return Report(row)


class Reports(typing.Generator[Report, None, None]):
    """The reports of a run. After the last, `passed` and `failed` count the documents that are and are not `ok`."""

    def __init__(self, reports: Generator[Report, None, tuple[int, int]]) -> None:
        self._reports = reports
        self.passed: int | None = None
        self.failed: int | None = None

    def __next__(self) -> Report:
        try:
            return next(self._reports)
        except StopIteration as end:
            self.passed, self.failed = end.value or (self.passed, self.failed)
            raise StopIteration from None

    def send(self, value: None, /) -> Report:
        return next(self)

    def throw(self, *exception: Any) -> Report:  # noqa: ANN401
        return self._reports.throw(*exception)


def validate_all(
    paths: StrPath | Iterable[StrPath],
    executor: Executor | DaskClient | None = None,
    *,
    failures_only: bool = False,
    lines: bool = False,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    files_from: StrPath | None = None,
    write_baseline: StrPath | None = None,
    storage_options: Mapping[str, Any] | None = None,
    task_size: int | str = "64MiB",
    in_flight: int = 64,
    **keywords: Unpack[Keywords],
) -> Reports:
    """Yields the rows of one `ocpcheck validate` command for files, folders, JSON Lines and URLs, in its order.

    With `failures_only`, it yields only those that are not `ok`, and counts the others.

    An `executor` or a Dask client gets tasks of about `task_size` bytes, at most `in_flight` at a time. `max_memory` and
    `threads` then hold for each task, and `threads` is 1 by default. Closing the iterator cancels what is left.
    """
    if operator.index(in_flight) < 1:
        raise ValueError(f"in_flight: expected at least 1, found {in_flight}")
    if executor is not None and write_baseline is not None:
        raise ValueError("write_baseline cannot be used with an executor")
    if executor is not None and keywords.get("threads") is None:
        keywords["threads"] = 1
    options = portable(keywords)
    settings = _native.Settings(options)
    # The driver compares every run with its flows, so no task has to read them again.
    worker = _cluster.Worker({**options, "flow": []}, storage_options)
    inputs = _native.Paths(settings, list(several(include)), list(several(exclude)), lines, files_from)
    is_empty = files_from is None
    for path in paths_of(paths):
        inputs.add(path)
        is_empty = False
    if is_empty:
        # A pattern that matched no file must not look like a run in which all passed.
        raise ValueError("nothing to check: paths is empty")

    def here() -> Generator[Report, None, tuple[int, int]]:
        job = _native.check_all(settings, inputs, write_baseline, failures_only)
        events: Generator[Any, None, None] = results(job, (str, tuple), None, storage_options, stacklevel=4)
        with closing(events):
            for event in events:
                if isinstance(event, str):
                    yield Report(event)
                else:
                    passed, failed = event
        return passed, failed

    def elsewhere(executor: Executor | DaskClient) -> Generator[Report, None, tuple[int, int]]:
        # The pool comes first, since it may fork, which it should not do beside the plan's thread.
        pool = _executors.pool(executor)
        plan = _native.plan(settings, inputs, task_size, failures_only)
        with closing(results(plan, bytes, storage_options=storage_options)) as tasks:
            return (yield from _cluster.reports(pool, worker, _native.Gatherer(settings), tasks, in_flight))

    return Reports(here() if executor is None else elsewhere(executor))
