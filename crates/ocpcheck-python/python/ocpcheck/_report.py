"""A row of the `json` format as an object."""

from __future__ import annotations

import json
from typing import Any, Generic, Literal, TypedDict, TypeVar, overload

T = TypeVar("T")

# How many causes `str` shows.
SHOWN = 10


class _Finding(TypedDict):
    level: Literal["error", "warning"]
    code: str
    path: str
    message: str
    line: int
    column: int
    offset: int


# One link of a cycle. `from` is a keyword, so the class syntax cannot spell it.
Link = TypedDict("Link", {"path": str, "from": str, "to": str})


class Finding(_Finding, total=False):
    """One breach of one rule. It has `record_id` if it is in a record with a string id, and `related` if it is a cycle."""

    record_id: str
    related: list[Link]


class Cause(TypedDict):
    """The findings of a document that share a code, a pattern and a constraint."""

    code: str
    pattern: str
    constraint: str | None
    count: int
    first: Finding


class _Member(Generic[T]):
    """A member of the row, which is None if the row does not have it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, report: None, owner: type) -> _Member[T]: ...
    @overload
    def __get__(self, report: Report, owner: type) -> T: ...
    def __get__(self, report: Report | None, owner: type) -> object:
        return self if report is None else report._members().get(self.name)


class Report:
    """The verdict on one document. Its attributes are the members of a `json` row, and it is true if it is `ok`."""

    __slots__ = ("_row", "_text")

    path = _Member[str]()
    ocp = _Member[Any]()
    kind: _Member[str | None] = _Member()
    run_id: _Member[str | None] = _Member()
    started_at: _Member[str | None] = _Member()
    producer: _Member[dict[str, Any] | None] = _Member()
    flow: _Member[dict[str, Any] | None] = _Member()
    errors = _Member[int]()
    warnings = _Member[int]()
    status = _Member[Literal["pass", "partial", "fail", "stopped", "unchecked"]]()
    reason: _Member[str | None] = _Member()
    counts: _Member[dict[str, int]] = _Member()
    omitted = _Member[int]()
    baselined = _Member[int]()
    baseline_unused: _Member[int | None] = _Member()
    uncompared_runs: _Member[int | None] = _Member()
    whole_until: _Member[int | None] = _Member()
    lost: _Member[dict[str, int] | None] = _Member()
    causes: _Member[list[Cause]] = _Member()
    findings: _Member[list[Finding]] = _Member()

    def __init__(self, text: str) -> None:
        """From the row as JSON text, which is parsed when a member is first asked for."""
        self._text = text
        self._row: dict[str, Any] | None = None

    def _members(self) -> dict[str, Any]:
        if self._row is None:
            self._row = self.to_dict()
        return self._row

    @property
    def ok(self) -> bool:
        """Whether the status is `pass` or `partial`."""
        # A run of many documents may ask nothing else, so the usual answer is found without parsing. Strings escape
        # their quotes, and an `ocp` that is an object could only add to what the text has.
        return ('"ok":true' in self._text and '"ok":false' not in self._text) or self._members()["ok"] is True

    @property
    def pending(self) -> list[str]:
        """What went unchecked, in a document that is damaged, or cut off under `partial`."""
        return list(self._members().get("pending", ()))

    @property
    def notes(self) -> list[str]:
        """Sentences about what the findings do not show, such as that a cause has outgrown its baseline."""
        return list(self._members().get("notes", ()))

    def to_dict(self) -> dict[str, Any]:
        """The row, as `ocpcheck validate --json` has it. Each call gives a new one."""
        row: dict[str, Any] = json.loads(self._text)
        return row

    def __bool__(self) -> bool:
        """Otherwise `assert validate(document)` would pass whatever the document."""
        return self.ok

    def __eq__(self, other: object) -> bool:
        return self._text == other._text if isinstance(other, Report) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self._text,)

    def __repr__(self) -> str:
        return f"<Report {self.path!r}: {self.status}, errors={self.errors}, warnings={self.warnings}>"

    def __str__(self) -> str:
        """The verdict, the first finding of each of the largest causes, and the notes."""
        lines = [f"{self.status.upper()}  {self.path}"]
        for cause in self.causes[:SHOWN]:
            more = f" (and {cause['count'] - 1} more)" if cause["count"] > 1 else ""
            lines.append("  {level} {code} {path}: {message} [line {line}]".format_map(cause["first"]) + more)
        if len(self.causes) > SHOWN:
            lines.append(f"  and {len(self.causes) - SHOWN} more causes")
        return "\n".join(lines + [f"  note: {note}" for note in self.notes])
