"""Polls a native job, and reads for it what only Python can read."""

from __future__ import annotations

import io
import os
import select
import warnings
from collections.abc import Generator, Mapping
from typing import Any, TypeVar

from ._arguments import BinaryFile
from ._native import Job, Notice, Question, Release, Request
from ._urls import Urls

T = TypeVar("T")

# How many milliseconds a pipe may be silent before the job's other events are seen to.
STALL = 20


def results(
    job: Job,
    kind: type[T] | tuple[type[T], ...],
    file: BinaryFile | None = None,
    storage_options: Mapping[str, Any] | None = None,
    stacklevel: int = 3,
) -> Generator[T, None, None]:
    """What the job gives. Any exception, such as KeyboardInterrupt or one from `file`, cancels the job."""
    urls = Urls(storage_options)
    request: Request | None = None
    is_drained = False
    try:
        while (events := job.poll()) is not None:
            for event in events:
                if isinstance(event, kind):
                    yield event
                elif isinstance(event, Request):
                    if file is None:
                        urls.read(event)
                    else:
                        request = event
                elif isinstance(event, Question):
                    urls.answer(event)
                elif isinstance(event, Release):
                    urls.release(event.stream)
                elif isinstance(event, Notice):
                    warnings.warn(event.message, stacklevel=stacklevel)
            # A read that blocked would hold back the results for the bytes before it.
            if request is not None and file is not None and not (is_drained and has_stalled(file)):
                data = read(file, request.size)
                request.give(data)
                is_drained = len(data) < request.size
                request = None
    finally:
        job.close()
        urls.close()


def has_stalled(file: object) -> bool:
    """Whether a plain file object with an empty buffer has no bytes at hand. Of any other object that cannot be known."""
    raw = file.raw if type(file) is io.BufferedReader else file
    if type(raw) is not io.FileIO or not hasattr(select, "poll") or not os.get_blocking(raw.fileno()):
        return False
    poller = select.poll()
    poller.register(raw, select.POLLIN)
    return not poller.poll(STALL)


def read(file: BinaryFile, size: int) -> bytes:
    # A buffered `read` waits for all of `size`. `read1` gives no bytes also when a non-blocking file has none yet.
    data: object = has_true_read1(file) and file.read1(size) or file.read(size)  # type: ignore[attr-defined]
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise TypeError(f"read() gave {type(data).__name__}, not bytes; the file must be binary and blocking")
    return bytes(data)


def has_true_read1(file: BinaryFile) -> bool:
    """Whether `read1` gives the bytes of `read`. A wrapper or a subclass that changes only `read` would be bypassed."""
    for owner in (file, *type(file).__mro__):
        members = getattr(owner, "__dict__", ())
        if "read1" in members or "read" in members:
            return "read1" in members
    return False
