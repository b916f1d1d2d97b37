"""The paths and file objects that are written to."""

from __future__ import annotations

import os
import stat
from typing import Any, Protocol


class WritableFile(Protocol):
    def write(self, data: bytes, /) -> int: ...


def refuse_unwritable(name: str, target: object) -> None:
    if not isinstance(target, (str, os.PathLike)) and not hasattr(target, "write"):
        raise TypeError(f"{name}: expected a path or a binary file, found {type(target).__name__}")


def write_all(file: WritableFile, data: bytes) -> None:
    """An unbuffered file may take only a part at a time."""
    while data:
        count = file.write(data)
        if not count:
            raise TypeError(f"write() gave {count}, not how many bytes it took; the file must be binary and blocking")
        data = data[count:]


def refuse_same(needed: object, target: object) -> None:
    """The native module guards paths, but cannot see which file is behind a file object."""
    found = identity(needed)
    if found is not None and found == identity(target):
        raise ValueError("the target is also an input; choose another")


def identity(file: Any) -> tuple[int, int] | None:  # noqa: ANN401
    try:
        status = os.stat(file if isinstance(file, (str, os.PathLike)) else file.fileno())
    except (AttributeError, OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
