"""Lists and reads URLs for a job, and tries again after a passing failure."""

from __future__ import annotations

import calendar
import contextlib
import posixpath
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from email.utils import parsedate_tz
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ._address import HTTP, Address
from ._native import Question, Request
from ._systems import PATIENCE, Systems, uncached

T = TypeVar("T")

# The seconds before each further try of one URL.
PAUSES = (0.2, 0.5, 1.5)
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# How many bytes are read at a time to come back to where a download broke off.
STRIDE = 1 << 20
TAR_BLOCK = 512


class ListedFile(NamedTuple):
    """A file within a folder, or else a folder that could not be listed, with the `fault`."""

    within: str
    url: str
    shown: str
    size: int | None
    fault: str | None


class Place(NamedTuple):
    """What is at a URL. The native module applies the rules for folders to the entries."""

    shown: str
    name: str
    is_folder: bool
    entries: list[ListedFile]


class VanishedError(OSError):
    """A file could not be opened just after it was found. fsspec's caches say so for any failed request."""


class Tries:
    """The tries that one URL has left."""

    def __init__(self, address: Address, systems: Systems) -> None:
        self.pauses, self.systems = iter(PAUSES), systems
        self.has_cache = any(link.is_cache for link in address.links)

    def run(self, work: Callable[[], T]) -> T:
        while True:
            try:
                return work()
            except Exception as error:
                # A cache may keep the part of a download that broke off, and would give it for the whole.
                is_passing = is_refusal(error) or is_break(error) and not self.has_cache
                if not is_passing or (pause := next(self.pauses, None)) is None:
                    raise
                if (pause := max(pause, asked_pause(error))) > PATIENCE:
                    raise
            self.systems.forget()
            time.sleep(pause)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and its causes, since fsspec calls a refused connection or a 403 a missing file."""
    while error is not None:
        yield error
        error = error.__cause__


def is_refusal(error: BaseException) -> bool:
    """Whether a server said that it cannot answer just now."""
    statuses = (getattr(cause, "status", None) for cause in causes(error))
    return isinstance(error, VanishedError) or any(status in PASSING_STATUSES for status in statuses)


def asked_pause(error: BaseException) -> float:
    """The seconds that a server's `Retry-After` asks for, as a number or as a date."""
    for cause in causes(error):
        value = (getattr(cause, "headers", None) or {}).get("Retry-After", "").strip()
        if value.isdecimal():
            return float(value)
        with contextlib.suppress(ValueError, OverflowError):
            if date := parsedate_tz(value):
                # The oldest form of an HTTP date names no zone, and means GMT.
                return calendar.timegm(date[:6]) - (date[9] or 0) - time.time()
    return 0


def is_break(error: BaseException) -> bool:
    """Whether a connection was refused or lost."""
    aiohttp = sys.modules.get("aiohttp")
    of_http = (aiohttp.ClientPayloadError, aiohttp.ServerDisconnectedError) if aiohttp else ()
    return any(isinstance(cause, (ConnectionError, *of_http)) for cause in causes(error))


def describe(error: BaseException, address: Address) -> str:
    first, *others = (f"{type(cause).__name__}: {cause}" for cause in causes(error))
    text = first + "".join(f" ({other})" for other in others)
    return address.scrub(text).encode(errors="replace").decode()


def entries(system: Any, path: str) -> list[dict[str, Any]]:  # noqa: ANN401
    """What is in a folder. An object store may also list the empty object that stands for the folder itself."""
    try:
        return [entry for entry in system.ls(path, detail=True) if entry["name"].strip("/") != path.strip("/")]
    finally:
        system.invalidate_cache()


def is_folder(system: Any, path: str, info: Mapping[str, Any]) -> bool:  # noqa: ANN401
    if info["type"] == "directory":
        return True
    # In an object store an empty object may have the name of a prefix.
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, NotImplementedError):
        return info["size"] == 0 and bool(entries(system, path))
    return False


class Download:
    """One URL, read from its start to its end."""

    def __init__(self, address: Address, systems: Systems) -> None:
        self.address, self.systems, self.tries = address, systems, Tries(address, systems)
        self.file: Any = None
        self.size: int | None = None
        # The number and the checksum of the bytes that the job has got.
        self.given, self.checksum = 0, 0

    def read(self, size: int) -> bytes:
        data = self.tries.run(partial(self.try_to_read, size))
        self.given, self.checksum = self.given + len(data), zlib.crc32(data, self.checksum)
        return data

    def try_to_read(self, size: int) -> bytes:
        try:
            if self.file is None:
                self.open()
                self.catch_up()
            return self.next_bytes(self.given, size)
        except Exception:
            self.close()
            raise

    def open(self) -> None:
        # An archive's file system closes its members once nothing refers to it.
        self.system, path = self.systems.find(self.address)
        source = uncached(self.system, self.address)
        info = source.info(path)
        if self.address.link.protocol not in HTTP and is_folder(source, path, info):
            raise IsADirectoryError("it is a folder")
        self.size = info.get("size")
        try:
            self.file = self.system.open(path, "rb")
        except FileNotFoundError as error:
            raise VanishedError("it was found, but could not be opened") from error

    def catch_up(self) -> None:
        """Reads again what the job has got already, so that the rest is known to belong to it."""
        position, checksum = 0, 0
        while position < self.given and (data := self.next_bytes(position, min(STRIDE, self.given - position))):
            position, checksum = position + len(data), zlib.crc32(data, checksum)
        if (position, checksum) != (self.given, self.checksum):
            raise OSError("the download broke off, and the file has changed since")

    def next_bytes(self, position: int, size: int) -> bytes:
        data = bytes(self.file.read(size))
        # A connection that is closed early can look like the end, and whole lines would then pass.
        if not data and self.size is not None and position < self.size:
            raise ConnectionError(f"the download ended {self.size - position} bytes early")
        return data

    def close(self) -> None:
        file, self.file = self.file, None
        # What was read has its verdict already.
        with contextlib.suppress(Exception):
            file.close()


class Urls:
    """Answers what a job asks about URLs. A failure becomes an `unchecked` row. Only a missing package raises."""

    def __init__(self, storage_options: Mapping[str, Any] | None) -> None:
        self.systems = Systems(storage_options)
        self.downloads: dict[int, Download] = {}

    def read(self, request: Request) -> None:
        assert request.url is not None
        if request.stream not in self.downloads:
            self.downloads[request.stream] = Download(Address(request.url), self.systems)
        download = self.downloads[request.stream]
        try:
            request.give(download.read(request.size))
        except ImportError:
            raise
        except Exception as error:  # noqa: BLE001
            request.fail(describe(error, download.address))

    def answer(self, question: Question) -> None:
        address = Address(question.url)
        is_folder = self.is_folder(address)
        found = list(self.walk(address)) if is_folder and question.wants_listing else []
        question.give(Place(address.shown, address.name, is_folder, found))

    def is_folder(self, address: Address) -> bool:
        def look() -> bool:
            system, path = self.systems.find(address)
            source = uncached(system, address)
            return is_folder(source, path, source.info(path))

        # HTTP has no folders. Whatever fails here is left to the download, which a worker may be able to make.
        with contextlib.suppress(Exception):
            return address.link.protocol not in HTTP and Tries(address, self.systems).run(look)
        return False

    def walk(self, root: Address) -> Iterator[ListedFile]:
        """Lists each folder by itself, since fsspec's `find` passes over one that it cannot list."""

        def entry(within: str, size: int | None = None, fault: str | None = None) -> ListedFile:
            url = root.child(within)
            return ListedFile(within, url, Address(url).shown, size, fault)

        if root.link.protocol == "tar" and not self.is_whole_tar(root):
            yield entry("", fault="the tar archive is cut or damaged, so not all of its files are known")
        due = [""]
        while due:
            folder = Address(root.child(within := due.pop()))
            try:
                listing = Tries(folder, self.systems).run(partial(self.listing, folder))
            except Exception as error:  # noqa: BLE001
                yield entry(within, fault=describe(error, folder))
                continue
            for info in listing:
                path = posixpath.join(within, info["name"].rstrip("/").rpartition("/")[2])
                if info["type"] == "directory":
                    due.append(path)
                elif info["type"] == "link":
                    yield entry(path, fault="a link to a folder is not followed within a URL")
                else:
                    yield entry(path, info.get("size"))

    def is_whole_tar(self, address: Address) -> bool:
        """`tarfile` takes a header that is cut or damaged for the end, where a block of zeros should be."""
        with contextlib.suppress(Exception):
            archive = uncached(self.systems.find(address)[0], address).tar
            archive.fileobj.seek(archive.offset)
            return bool(archive.fileobj.read(TAR_BLOCK) == bytes(TAR_BLOCK))
        return False

    def listing(self, folder: Address) -> list[dict[str, Any]]:
        """Only a link to a folder has the type `link`. Few file systems tell where it leads, so a loop would not show."""
        system, path = self.systems.find(folder)
        system = uncached(system, folder)
        return [
            {"name": info["name"], "type": "link" if system.isdir(info["name"]) else "file"}
            if info["type"] == "link" or info.get("islink")
            else info
            for info in entries(system, path)
        ]

    def release(self, stream: int) -> None:
        if (download := self.downloads.pop(stream, None)) is not None:
            download.close()

    def close(self) -> None:
        for stream in list(self.downloads):
            self.release(stream)
        self.systems.forget()
