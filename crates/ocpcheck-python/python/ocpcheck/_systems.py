"""Finds fsspec's file system for a URL, set up to give the stored bytes as they are now."""

from __future__ import annotations

import functools
import importlib
import os
import re
import threading
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ._address import HTTP, Address, Link, unmarked

# How many seconds an HTTP server may stay silent.
PATIENCE = 300

# A child of `fork` would wait for ever on a module that another thread was importing, so a fork waits for the import.
IMPORTING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=IMPORTING.acquire, after_in_parent=IMPORTING.release, after_in_child=IMPORTING.release)


def require(package: str) -> ModuleType:
    try:
        with IMPORTING:
            return importlib.import_module(package)
    except ImportError as error:
        raise ImportError(f"this URL needs {package}: pip install 'ocpcheck[fsspec]'") from error


class Systems:
    """The file systems of one job."""

    def __init__(self, storage_options: Mapping[str, Any] | None) -> None:
        self.storage_options = storage_options or {}
        # The archive that was opened last, by its URL. Opening it again for each member would read its index each time.
        self.archive: dict[str, Any] = {}

    def find(self, address: Address) -> tuple[Any, str]:
        """The file system, and the path within it."""
        if address.link is address.links[-1]:
            system, path = self.make(address)
            return system, unmarked(path)
        if (key := address.with_path("")) not in self.archive:
            self.archive = {key: self.make(address)[0]}
            make_names_relative(uncached(self.archive[key], address), address.link.protocol)
        archive = self.archive[key]
        return archive, unmarked(uncached(archive, address)._strip_protocol(str(address.link)))

    def forget(self) -> None:
        self.archive = {}

    def make(self, address: Address) -> tuple[Any, str]:
        fsspec, options, last = require("fsspec"), self.options(address), address.links[-1]
        with IMPORTING:
            for protocol in options:
                fsspec.get_filesystem_class(protocol)
        # fsspec shares this file system with the rest of the process, and with it the listings that it remembers.
        if last.protocol in HTTP:
            system, path = fsspec.filesystem(last.protocol, **options[last.protocol]), last.to_send()
        else:
            system, path = fsspec.core.url_to_fs(str(last), **options[last.protocol])
        system.invalidate_cache()
        return (system, path) if len(address.links) == 1 else fsspec.core.url_to_fs(address.to_send, **options)

    def options(self, address: Address) -> dict[str, dict[str, Any]]:
        """For each protocol. As in fsspec, the options that stand under no protocol are the first link's."""
        rest = dict(self.storage_options)
        protocols = dict.fromkeys(link.protocol for link in address.links)
        options = {protocol: dict(rest.pop(protocol, {})) for protocol in protocols}
        # The other protocols' options are for other URLs of the same call.
        others = {*require("fsspec").available_protocols(), *require("fsspec").registry}
        rest = {key: value for key, value in rest.items() if key not in others or not isinstance(value, Mapping)}
        options[address.links[0].protocol].update(rest)
        for link in address.links[:-1]:
            # A shared cache would answer with what an earlier check downloaded.
            options[link.protocol].setdefault("skip_instance_cache", True)
        if (last := address.links[-1].protocol) in HTTP:
            options[last] = for_http(options[last], is_streamed=len(address.links) == 1)
        return options


def uncached(system: Any, address: Address) -> Any:  # noqa: ANN401
    """The file system to ask about a path. Some caches would look for it in a listing of its folder, even over HTTP."""
    for _ in range(address.named):
        system = system.fs
    return system


def make_names_relative(archive: Any, protocol: str) -> None:  # noqa: ANN401
    """Names an archive's members as unpacking it would. fsspec neither lists nor opens one whose name is absolute."""

    def relative(name: str) -> str:
        return re.sub("/+", "/", name).lstrip("/")

    if protocol == "tar":
        for member in archive.tar.getmembers():
            member.name = relative(member.name)
            member.linkname = relative(member.linkname) if member.islnk() else member.linkname
        archive._index()
    elif protocol == "zip":
        for member in archive.zip.infolist():
            member.filename = relative(member.filename)
        archive.zip.filelist = [member for member in archive.zip.infolist() if member.filename]
        archive.zip.NameToInfo = {member.filename: member for member in archive.zip.infolist()}


@functools.lru_cache(maxsize=None)
def escaping_request() -> type:
    """A request that escapes what a redirect's target may not hold, such as a blank, and keeps its other escapes."""
    aiohttp, yarl = require("aiohttp"), require("yarl")

    class EscapingRequest(aiohttp.ClientRequest):  # type: ignore[misc, name-defined]
        def __init__(self, method: str, url: object, **keywords: object) -> None:
            super().__init__(method, yarl.URL(Link.parse(str(url)).to_send(), encoded=True), **keywords)

    return EscapingRequest


def for_http(given: dict[str, Any], is_streamed: bool) -> dict[str, Any]:
    client = {
        # aiohttp's own limit is on the whole download, which a large log would pass.
        "timeout": require("aiohttp").ClientTimeout(sock_connect=PATIENCE, sock_read=PATIENCE),
        # aiohttp takes an archive that lacks its end for a whole one.
        "auto_decompress": False,
        "requote_redirect_url": False,
        "request_class": escaping_request(),
        **(given.get("client_kwargs") or {}),
    }
    headers = {
        key: value for key, value in dict(given.get("headers") or {}).items() if key.lower() != "accept-encoding"
    }
    headers["Accept-Encoding"] = "identity"
    # Not every server knows ranges, so one streamed request is best. An archive or a cache of blocks needs ranges.
    streamed = {"block_size": 0} if is_streamed else {}
    return {**streamed, "encoded": True, **given, "client_kwargs": client, "headers": headers}
