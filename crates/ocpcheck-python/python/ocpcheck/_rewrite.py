"""The functions that write a document."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._arguments import RewriteKeywords, portable, refuse_unknown, several, split
from ._jobs import results
from ._report import Report
from ._targets import WritableFile, refuse_same, refuse_unwritable, write_all

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._arguments import Source, StrPath


class Loss(TypedDict):
    """Bytes of the source, after any decompression, that are not in the result."""

    offset: int
    length: int
    cause: str


class Damage(TypedDict):
    """Compressed bytes of the source that were skipped, were not read, or cannot be trusted."""

    kind: Literal["torn", "corrupt", "skipped"]
    offset: int
    length: int
    cause: str


class LeftOut(TypedDict):
    """How many records of one list were left out, and how many of those had each code."""

    list: str
    records: int
    codes: dict[str, int]


class Salvaged(TypedDict):
    """How many records were kept, the members that were added, and what was dropped, lost and damaged."""

    records: int
    added: list[str]
    dropped_edges: int
    dropped_events: int
    left_out: list[LeftOut]
    left_out_because_of_others: int
    stopped: str | None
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
        self, text: str, written: bool, salvaged: Salvaged | None, ok: bool, notes: Sequence[str] = ()
    ) -> None:
        super().__init__(text)
        self.written = written
        self.salvaged = salvaged
        self._ok, self._notes = ok, notes

    @property
    def ok(self) -> bool:
        """Whether the command would exit with 0: there is a result, it conforms, and nothing was damaged."""
        return self._ok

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


def assemble(
    source: Source,
    target: StrPath | WritableFile,
    *,
    ignore: str | Iterable[str] | None = None,
    **keywords: Unpack[RewriteKeywords],
) -> Rewritten:
    """Turns a journal into its document. A result with errors is not written, but for those in `ignore`."""
    return rewrite(_native.assemble, source, target, keywords, ignore)


def salvage(
    source: Source,
    target: StrPath | WritableFile,
    *,
    header: StrPath | bytes | Mapping[str, Any] | None = None,
    drop_dangling: bool = False,
    drop_invalid: bool = False,
    keep: str | Iterable[str] | None = None,
    rejects: StrPath | None = None,
    ignore: str | Iterable[str] | None = None,
    **keywords: Unpack[RewriteKeywords],
) -> Rewritten:
    """Keeps what a crash left whole. Lost members come from `header`. The result is written even if it has errors.

    `drop_invalid` leaves out each record that has an error, but for those of the lists in `keep`. `rejects` gets them,
    and the bytes that are lost.
    """
    kept = list(several(keep))
    if kept and not (drop_dangling or drop_invalid):
        raise ValueError("keep needs drop_invalid or drop_dangling")
    refuse_same(header, target)
    for needed in (source, header, *several(keywords.get("catalog"))):
        refuse_same(needed, rejects)
    refuse_same(target, rejects)
    members = None if header is None else split(header)[0]
    text = Path(members).read_bytes() if isinstance(members, str) else members
    start = partial(_native.salvage, header=text, dropping=(drop_dangling, drop_invalid, kept), rejects=rejects)
    rewritten = rewrite(start, source, target, keywords, ignore)
    if salvaged := rewritten.salvaged:
        dangling = {} if drop_invalid else {each["list"]: each["records"] for each in salvaged["left_out"]}
        salvaged["dropped_edges"], salvaged["dropped_events"] = dangling.get("edges", 0), dangling.get("events", 0)
    return rewritten


def rewrite(
    start: Callable[[_native.Settings, bytes | str | None, StrPath | None], _native.Job],
    source: Source,
    target: StrPath | WritableFile,
    keywords: Mapping[str, Any],
    ignore: str | Iterable[str] | None = None,
) -> Rewritten:
    refuse_unknown(keywords, RewriteKeywords.__annotations__)
    refuse_unwritable("target", target)
    options = portable({**keywords, "ignore": ignore})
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
