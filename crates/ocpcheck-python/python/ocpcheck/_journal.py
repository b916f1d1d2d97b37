"""`Journal`, through which a producer appends to a journal and resumes from it."""

from __future__ import annotations

import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import absolute
from ._rewrite import salvage

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._arguments import StrPath

LISTS = ("groups", "nodes", "edges", "attempts", "artifacts", "events")
OTHER_MEMBERS = ("ocp", "producer", "privacy", "run", "flow", "ext")
# A plain line after a compressed member would make the whole file unreadable.
ARCHIVE_ENDINGS = (".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2", ".bzip2", ".lz4", ".lzma", ".br", ".zip")


class Journal:
    """A journal that any number of threads and processes append to. The file is made if it does not exist.

    With `sync`, each line is on the disk before `append` returns, and so outlasts a crash of the machine.
    """

    def __init__(self, path: StrPath, sync: bool = False) -> None:
        self.path, self.sync, self._is_closed = absolute(path), sync, False
        if self.path.lower().endswith(ARCHIVE_ENDINGS):
            raise ValueError(f"{self.path} is named as an archive; compress a journal only once it is finished")
        _native.open_journal(self.path)
        if sync:
            sync_folder(os.path.dirname(os.path.realpath(self.path)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Refuses later appends. Nothing is buffered, so nothing is lost without it."""
        self._is_closed = True

    def append(self, /, **members: Any) -> None:  # noqa: ANN401
        """Writes one line with these top-level members, such as `nodes=[{"id": "build", "kind": "impl"}]`."""
        if self._is_closed:
            raise ValueError("the journal is closed")
        _native.append_line(self.path, line_of(members), bool(self.sync))

    def load(self) -> dict[str, Any]:
        """The document so far, whatever its errors. Lines that a crash has damaged are left out, with a warning."""
        with tempfile.TemporaryDirectory() as folder:
            copy, target = Path(folder, "copy.ocp.journal"), Path(folder, "document.ocp.json")
            _native.copy_journal(self.path, copy)
            report = salvage(copy, target, max_findings=1)
            is_blank = not report.written and is_only_space(copy)
            if report.status == "unchecked":
                raise OSError(f"cannot load {self.path}: {report.findings[0]['message']}")
            document: dict[str, Any] = json.loads(target.read_bytes()) if report.written else {}
        if report.salvaged and report.salvaged["losses"]:
            losses, more = report.salvaged["losses"], report.salvaged["omitted_losses"]
            places = "1 place" if len(losses) + more == 1 else f"{len(losses) + more} places"
            first = f"the first is at offset {losses[0]['offset']}: {losses[0]['cause']}"
            warnings.warn(f"{self.path} has lost lines in {places}; {first}", stacklevel=2)
        elif not report.written and not is_blank:
            warnings.warn(f"{self.path} has nothing but lost lines", stacklevel=2)
        return document


def line_of(members: dict[str, Any]) -> bytes:
    """Refuses what would be a lost or a stray line, since a journal cannot take one back."""
    if members.keys().isdisjoint((*LISTS, *OTHER_MEMBERS)) and members.get("kind") not in ("run", "flow"):
        raise ValueError("append needs one of OCP's members, such as events=[...]; your own data belongs in ext")
    for name in LISTS:
        if not isinstance(members.get(name, ()), (list, tuple)):
            raise TypeError(f"{name}: expected a list of records, found {type(members[name]).__name__}")
    return json.dumps(members, allow_nan=False, separators=(",", ":")).encode() + b"\n"


def is_only_space(path: Path) -> bool:
    with open(path, "rb") as file:
        return all(piece.isspace() for piece in iter(lambda: file.read(1 << 16), b""))


def sync_folder(path: str) -> None:
    """A new file outlasts a crash only if its folder's entry does."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
