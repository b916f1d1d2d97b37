"""`show`."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypedDict

from . import _native
from ._arguments import RewriteKeywords, portable, refuse_unknown, several, split
from ._jobs import results

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._arguments import Source


class Match(TypedDict):
    """A value, and where its first byte stands in the source."""

    path: str
    line: int
    column: int
    offset: int
    value: Any


def show(
    source: Source,
    *paths: str,
    ids: str | Iterable[str] | None = None,
    line: int | None = None,
    **keywords: Unpack[RewriteKeywords],
) -> Generator[Match, None, None]:
    """Yields the values at `paths`, and the records that define or name one of `ids`, in the source's order.

    JSON Lines need the `line` of one document. After the last match it raises `LookupError` if a path or an id had
    none, or if the source is cut or malformed before the search ends.
    """
    refuse_unknown(keywords, RewriteKeywords.__annotations__)
    wanted = list(several(ids))
    if not paths and not wanted:
        raise ValueError("nothing to show: name a path, such as 'run' or 'edges[7]', or ids")
    options = portable(keywords)
    storage_options = options.pop("storage_options", None)
    native, file = split(source)
    job = _native.show(_native.Settings(options), native, list(paths), wanted, line)
    return matches(results(job, bytes, file, storage_options))


def matches(pieces: Generator[bytes, None, None]) -> Generator[Match, None, None]:
    begun: list[bytes] = []
    with closing(pieces):
        for piece in pieces:
            *ends, rest = piece.split(b"\n")
            for end in ends:
                yield json.loads(b"".join([*begun, end]))
                begun.clear()
            begun.append(rest)
