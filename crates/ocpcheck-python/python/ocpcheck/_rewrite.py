"""The functions that write a document."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict

from . import _native
from ._arguments import RewriteKeywords, portable, split
from ._jobs import results
from ._report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._arguments import Source, StrPath


class WritableFile(Protocol):
    def write(self, data: bytes, /) -> int: ...


class Loss(TypedDict):
    """Bytes of the source, after any decompression, that are not in the result."""

    offset: int
    length: int
    cause: str


class Damage(TypedDict):
    """Compressed bytes of the source that were skipped, were not read, or cannot be trusted."""

    kind: Literal["torn", "corrupt", "skipped", "unread"]
    offset: int
    length: int
    cause: str


class Salvaged(TypedDict):
    """How many records were kept, the members that were added, and what was dropped, lost and damaged."""

    records: int
    added: list[str]
    dropped_edges: int
    dropped_events: int
    mended_lines: int
    assembled: bool
    losses: list[Loss]
    omitted_losses: int
    damage: list[Damage]
    omitted_damage: int


class Rewritten(Report):
    """The report on a result, under the name of its source. `written` says whether the target now holds it."""

    __slots__ = ("_notes", "_ok", "salvaged", "written")

    def __init__(
        self, text: str, written: bool, salvaged: Salvaged | None, ok: bool = True, notes: Sequence[str] = ()
    ) -> None:
        super().__init__(text)
        self.written = written
        self.salvaged = salvaged
        self._ok, self._notes = ok, notes

    @property
    def ok(self) -> bool:
        """Whether there is a result, it conforms, and no archive was damaged. The command then exits with 0."""
        return self._ok and super().ok

    @property
    def notes(self) -> list[str]:
        """The result's notes, then a sentence for each damage and for whatever else the rewrite has to say."""
        return [*super().notes, *self._notes]

    def __reduce__(self) -> tuple[Any, ...]:
        return Rewritten, (self._text, self.written, self.salvaged, self._ok, self._notes)


def migrate(
    source: Source, target: StrPath | WritableFile, *, to: str = "0.3", **keywords: Unpack[RewriteKeywords]
) -> Rewritten:
    """Brings one document to OCP 0.3 or 0.4, and never lowers its version. A result with errors is not written."""
    return rewrite(partial(_native.migrate, to=to), source, target, keywords)


def assemble(source: Source, target: StrPath | WritableFile, **keywords: Unpack[RewriteKeywords]) -> Rewritten:
    """Turns a journal into its document. A result with errors is not written."""
    return rewrite(_native.assemble, source, target, keywords)


def salvage(
    source: Source,
    target: StrPath | WritableFile,
    *,
    header: StrPath | bytes | Mapping[str, Any] | None = None,
    drop_dangling: bool = False,
    **keywords: Unpack[RewriteKeywords],
) -> Rewritten:
    """Keeps what a crash left whole. Lost members come from `header`. The result is written even if it has errors."""
    refuse_same(header, target)
    members = None if header is None else split(header)[0]
    text = Path(members).read_bytes() if isinstance(members, str) else members
    return rewrite(partial(_native.salvage, header=text, drop_dangling=drop_dangling), source, target, keywords)


def rewrite(
    start: Callable[[_native.Settings, bytes | str | None, StrPath | None], _native.Job],
    source: Source,
    target: StrPath | WritableFile,
    keywords: Mapping[str, Any],
) -> Rewritten:
    for key in keywords.keys() - RewriteKeywords.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {key!r}")
    if not isinstance(target, (str, os.PathLike)) and not hasattr(target, "write"):
        raise TypeError(f"target: expected a path or a binary file, found {type(target).__name__}")
    options = portable(keywords)
    storage_options = options.pop("storage_options", None)
    for needed in (source, *options.get("catalog", ())):
        refuse_same(needed, target)
    native, file = split(source)
    job = start(_native.Settings(options), native, target if isinstance(target, (str, os.PathLike)) else None)
    told = []
    with closing(results(job, (str, bytes), file, storage_options)) as pieces:
        for piece in pieces:
            if isinstance(piece, str):
                told.append(piece)
            elif isinstance(piece, bytes) and not isinstance(target, (str, os.PathLike)):
                write_all(target, piece)
    row, more = told
    return Rewritten(row, **json.loads(more))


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
