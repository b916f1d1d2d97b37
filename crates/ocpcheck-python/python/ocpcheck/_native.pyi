import os
from typing import Any, final

from typing_extensions import Self, TypeAlias

from ._urls import Place

__all__ = [
    "VERSION",
    "Delivery",
    "Gatherer",
    "Job",
    "Notice",
    "Paths",
    "Question",
    "Release",
    "Request",
    "Settings",
    "append_line",
    "assemble",
    "check_all",
    "check_one",
    "check_small",
    "copy_journal",
    "filter",
    "migrate",
    "open_journal",
    "panic_in_job",
    "plan",
    "run_task",
    "salvage",
    "show",
]

_Path: TypeAlias = str | os.PathLike[str]

VERSION: str

@final
class Settings:
    def __new__(cls, keywords: dict[str, Any], is_for_task: bool = False) -> Self: ...
    @property
    def max_memory(self) -> int: ...

@final
class Paths:
    def __new__(
        cls, settings: Settings, include: list[str], exclude: list[str], lines: bool, files_from: _Path | None
    ) -> Self: ...
    def add(self, path: _Path) -> None: ...

@final
class Request:
    @property
    def stream(self) -> int: ...
    @property
    def url(self) -> str | None: ...
    @property
    def size(self) -> int: ...
    def give(self, bytes: bytes) -> None: ...
    def fail(self, cause: str) -> None: ...

@final
class Question:
    @property
    def url(self) -> str: ...
    @property
    def wants_listing(self) -> bool: ...
    def give(self, place: Place) -> None: ...

@final
class Release:
    @property
    def stream(self) -> int: ...

@final
class Notice:
    @property
    def message(self) -> str: ...

@final
class Delivery:
    @property
    def is_rejected(self) -> bool: ...
    @property
    def data(self) -> bytes: ...
    def confirm(self) -> None: ...

@final
class Job:
    def poll(self) -> list[str | bytes | tuple[int, int] | Request | Question | Release | Notice | Delivery] | None: ...
    def close(self) -> None: ...

@final
class Gatherer:
    def __new__(cls, settings: Settings) -> Self: ...
    def rows(self, task: bytes, outcome: bytes) -> list[str]: ...
    def waiting_rows(self) -> list[str]: ...
    def counts(self) -> tuple[int, int]: ...
    @property
    def is_over(self) -> bool: ...

def check_small(settings: Settings, bytes: bytes) -> str | None: ...
def check_one(settings: Settings, source: bytes | _Path | None, follow: bool) -> Job: ...
def check_all(settings: Settings, paths: Paths, write_baseline: _Path | None, failures_only: bool) -> Job: ...
def plan(settings: Settings, paths: Paths, task_size: int | str, failures_only: bool) -> Job: ...
def run_task(settings: Settings, task: bytes) -> Job: ...
def assemble(settings: Settings, source: bytes | _Path | None, target: _Path | None) -> Job: ...
def migrate(settings: Settings, source: bytes | _Path | None, target: _Path | None, to: str) -> Job: ...
def salvage(
    settings: Settings,
    source: bytes | _Path | None,
    target: _Path | None,
    header: bytes | None,
    dropping: tuple[bool, bool, list[str]],
    rejects: _Path | None,
) -> Job: ...
def filter(
    settings: Settings,
    paths: Paths,
    source: bytes | _Path | None,
    passed: tuple[bool, _Path | None],
    rejects: tuple[bool, _Path | None] | None,
) -> Job: ...
def show(
    settings: Settings, source: bytes | _Path | None, paths: list[str], ids: list[str], line: int | None
) -> Job: ...
def open_journal(path: _Path) -> None: ...
def append_line(path: _Path, line: bytes, sync: bool) -> None: ...
def copy_journal(path: _Path, copy: _Path) -> None: ...
def panic_in_job() -> Job: ...
