"""Reads URLs through fsspec."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ._native import Request

# How many seconds an HTTP server may stay silent.
PATIENCE = 300


class Download:
    """One URL, read once from its start to its end."""

    def __init__(self, url: str, storage_options: Mapping[str, Any]) -> None:
        try:
            import fsspec
        except ImportError as error:
            raise ImportError("a URL needs the extra 'fsspec': pip install 'ocpcheck[fsspec]'") from error
        options = dict(storage_options)
        if url.startswith(("http://", "https://")):
            options = {**http_defaults(options), **options}
        system, path = fsspec.core.url_to_fs(url, **options)
        self.left: int | None = system.size(path)
        self.file = system.open(path, "rb")

    def read(self, size: int) -> bytes:
        data = bytes(self.file.read(size))
        if self.left is not None:
            # A connection that is closed early can look like the end, and whole lines would then pass.
            if not data and self.left > 0:
                raise OSError(f"the download ended {self.left} bytes early")
            self.left -= len(data)
        return data


def http_defaults(options: dict[str, Any]) -> dict[str, Any]:
    try:
        import aiohttp
    except ImportError as error:
        raise ImportError("an HTTP URL needs the extra 'fsspec': pip install 'ocpcheck[fsspec]'") from error
    # aiohttp's own limit is on the whole download, which a large log would pass.
    timeout = aiohttp.ClientTimeout(sock_connect=PATIENCE, sock_read=PATIENCE)
    # One streamed request, since not every server knows ranges.
    return {"block_size": 0, "client_kwargs": {"timeout": timeout, **options.pop("client_kwargs", {})}}


class Downloads:
    """The URLs that a job has open."""

    def __init__(self, storage_options: Mapping[str, Any] | None) -> None:
        self.storage_options = storage_options or {}
        self.open: dict[int, Download] = {}

    def answer(self, request: Request) -> None:
        """A failure leaves the document unchecked. Only a missing package raises, since no URL is at fault."""
        assert request.url is not None
        try:
            if request.stream not in self.open:
                self.open[request.stream] = Download(request.url, self.storage_options)
            request.give(self.open[request.stream].read(request.size))
        except ImportError:
            raise
        except Exception as error:  # noqa: BLE001
            request.fail(describe(error))

    def release(self, stream: int) -> None:
        if (download := self.open.pop(stream, None)) is not None:
            # What was read has its verdict already.
            with contextlib.suppress(Exception):
                download.file.close()

    def close(self) -> None:
        for stream in list(self.open):
            self.release(stream)


def describe(error: BaseException) -> str:
    """With its cause, since fsspec calls a refused connection or a 403 a missing file."""
    text = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    return text if error.__cause__ is None else f"{text} ({describe(error.__cause__)})"
