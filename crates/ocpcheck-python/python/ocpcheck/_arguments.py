"""The arguments that the functions share, and their form for the native module."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict

if TYPE_CHECKING:
    from typing_extensions import TypeAlias

    StrPath: TypeAlias = str | os.PathLike[str]
    Source: TypeAlias = "StrPath | bytes | bytearray | memoryview | Mapping[str, Any] | BinaryFile"
    Flow: TypeAlias = StrPath | bytes | Mapping[str, Any]


class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Shared(TypedDict, total=False):
    catalog: StrPath | Iterable[StrPath] | None
    max_findings: int | Literal["all"] | None
    stdin_name: StrPath
    journal: bool
    threads: int | None
    max_memory: int | str | None
    temp_dir: StrPath | None


class RewriteKeywords(Shared, total=False):
    storage_options: Mapping[str, Any] | None


class Keywords(Shared, total=False):
    """Each is the command's flag of that name."""

    partial: bool
    expect_ocp: str | None
    fail_fast: bool
    deny_warnings: bool
    ignore: str | Iterable[str] | None
    baseline: StrPath | None
    flow: Flow | Iterable[Flow] | None
    strict: bool
    pedantic: bool
    ordered: bool


def refuse_unknown(keywords: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for key in keywords.keys() - known.keys():
        raise TypeError(f"unexpected keyword argument {key!r}")


def several(value: object) -> Iterable[Any]:
    """The items of an argument that may be given none, one or many."""
    if value is None:
        return ()
    return value if isinstance(value, Iterable) and not isinstance(value, (str, bytes, os.PathLike)) else (value,)


def paths_of(value: object) -> Iterator[Any]:
    """The paths that `validate_all` or `filter` was given. A document in their place is refused, since it would name no file."""
    if isinstance(value, Mapping) and "ocp" not in value and any(map(is_there, value)):
        value = value.keys()
    for path in [value] if is_document(value) else several(value):
        if is_document(path):
            advice = "pass one document to validate, or save it as a file and pass its path"
            raise TypeError(f"validate_all takes paths and URLs, found {type(path).__name__}; {advice}")
        yield path


def is_document(value: object) -> bool:
    is_file = hasattr(value, "read") and not isinstance(value, os.PathLike)
    return is_file or isinstance(value, (bytes, bytearray, memoryview, Mapping))


def is_there(path: object) -> bool:
    return isinstance(path, (str, os.PathLike)) and ("://" in os.fspath(path) or os.path.exists(path))


def portable(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords in a form that can be pickled, and that means the same in another working folder."""
    result = dict(keywords)
    if "ignore" in result:
        result["ignore"] = list(several(result["ignore"]))
    if "catalog" in result:
        result["catalog"] = [absolute(path) for path in several(result["catalog"])]
    if "flow" in result:
        flows = [result["flow"]] if is_document(result["flow"]) else several(result["flow"])
        result["flow"] = [portable_flow(flow) for flow in flows]
    if result.get("baseline") is not None:
        result["baseline"] = absolute(result["baseline"])
    return result


def portable_flow(flow: Any) -> bytes | str | None:  # noqa: ANN401
    if isinstance(flow, (str, os.PathLike)):
        return absolute(flow)
    if not isinstance(flow, (bytes, bytearray, memoryview, Mapping)):
        raise TypeError(f"flow: expected a path, bytes or a dict, found {type(flow).__name__}")
    return split(flow)[0]


def absolute(path: StrPath) -> str:
    """Unlike `abspath`, it keeps a `..`, which may follow a link."""
    return os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def split(source: Source) -> tuple[bytes | str | None, BinaryFile | None]:
    """What the native module can read by itself, or else the file object that must be read for it."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source), None
    if isinstance(source, (str, os.PathLike)):
        return os.fsdecode(source), None
    if isinstance(source, Mapping):
        return json.dumps(dict(source)).encode(), None
    if hasattr(source, "read"):
        return None, source
    raise TypeError(f"expected a path, bytes, a binary file or a dict, found {type(source).__name__}")
