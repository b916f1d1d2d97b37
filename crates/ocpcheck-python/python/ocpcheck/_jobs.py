"""Polls a native job, and reads for it what only Python can read."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Mapping
from typing import Any, TypeVar

from ._arguments import BinaryFile
from ._native import Job, Notice, Release, Request
from ._urls import Downloads

T = TypeVar("T")


def results(
    job: Job,
    kind: type[T] | tuple[type[T], ...],
    file: BinaryFile | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Generator[T, None, None]:
    """What the job gives. Any exception, such as KeyboardInterrupt or one from `file`, cancels the job."""
    downloads = Downloads(storage_options)
    try:
        while (events := job.poll()) is not None:
            for event in events:
                if isinstance(event, kind):
                    yield event
                elif isinstance(event, Request):
                    if file is None:
                        downloads.answer(event)
                    else:
                        event.give(read(file, event.size))
                elif isinstance(event, Release):
                    downloads.release(event.stream)
                elif isinstance(event, Notice):
                    warnings.warn(event.message, stacklevel=3)
    finally:
        job.close()
        downloads.close()


def read(file: BinaryFile, size: int) -> bytes:
    data: object = file.read(size)
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise TypeError(f"read() gave {type(data).__name__}, not bytes; the file must be binary and blocking")
    return bytes(data)
