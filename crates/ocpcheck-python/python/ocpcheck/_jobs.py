"""Polls a native job, and reads for it what only Python can read."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Mapping
from typing import Any, TypeVar

from ._arguments import BinaryFile
from ._native import Job, Notice, Question, Release, Request
from ._urls import Urls

T = TypeVar("T")


def results(
    job: Job,
    kind: type[T] | tuple[type[T], ...],
    file: BinaryFile | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Generator[T, None, None]:
    """What the job gives. Any exception, such as KeyboardInterrupt or one from `file`, cancels the job."""
    urls = Urls(storage_options)
    try:
        while (events := job.poll()) is not None:
            for event in events:
                if isinstance(event, kind):
                    yield event
                elif isinstance(event, Request):
                    if file is None:
                        urls.read(event)
                    else:
                        event.give(read(file, event.size))
                elif isinstance(event, Question):
                    urls.answer(event)
                elif isinstance(event, Release):
                    urls.release(event.stream)
                elif isinstance(event, Notice):
                    warnings.warn(event.message, stacklevel=3)
    finally:
        job.close()
        urls.close()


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
