"""`filter`."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import Keywords, is_document, paths_of, portable, several, split
from ._jobs import results
from ._report import Report
from ._targets import WritableFile, identity, refuse_same, refuse_unwritable, write_all

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._arguments import Source, StrPath


def filter(
    sources: Source | Iterable[StrPath],
    target: StrPath | WritableFile,
    rejects: StrPath | WritableFile | None = None,
    *,
    lines: bool = False,
    include: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **keywords: Unpack[Keywords],
) -> Generator[Report, None, None]:
    """Writes the documents that are ok to `target` and all others to `rejects`, and yields each report after that.

    `sources` are paths and URLs, or one binary file, bytes or dict. Nothing happens until the reports are iterated.
    """
    targets = [target] if rejects is None else [target, rejects]
    for name, each in zip(("target", "rejects"), targets):
        refuse_unwritable(name, each)
    if target is rejects or (identity(target) is not None and identity(target) == identity(rejects)):
        raise ValueError("the target and the rejects are the same file; choose another")
    if keywords.get("partial"):
        raise ValueError("partial: a partial check cannot pass a document on")
    settings = _native.Settings(portable(keywords))
    inputs = _native.Paths(settings, list(several(include)), list(several(exclude)), lines, None)
    document: Any = sources if is_document(sources) else None
    native, file = (None, None) if document is None else split(document)
    count = 0
    for source in paths_of(sources) if document is None else [document]:
        count += 1
        for each in targets:
            refuse_same(source, each)
        if document is None:
            inputs.add(source)
    if count == 0:
        raise ValueError("nothing to filter: sources is empty")

    def reports() -> Generator[Report, None, None]:
        job = _native.filter(settings, inputs, native, side(target), None if rejects is None else side(rejects))
        with closing(results(job, (str, _native.Delivery), file, storage_options)) as events:
            for event in events:
                if isinstance(event, str):
                    yield Report(event)
                elif isinstance(event, _native.Delivery):
                    deliver(targets[event.is_rejected], event.data)
                    event.confirm()

    return reports()


def side(target: StrPath | WritableFile) -> tuple[bool, StrPath | None]:
    """Whether the target is a file object, and its path if it has one, which must not be among the inputs."""
    if isinstance(target, (str, os.PathLike)):
        return False, target
    name = getattr(target, "name", None)
    return True, name if isinstance(name, str) and identity(name) is not None else None


def deliver(file: Any, data: bytes) -> None:  # noqa: ANN401
    write_all(file, data)
    # A consumer at the other end of a pipe must not wait for the file object's buffer to fill.
    if hasattr(file, "flush"):
        file.flush()
