import gzip
import multiprocessing
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from support import command_rows, dicts, line

import ocpcheck

LINES = line(slate="s") * 2000 + b"{oops\n" + line(slate="s", task="other")
FILES = {"a.json": line(), "a.jsonl": LINES, "a.jsonl.gz": gzip.compress(LINES), "a.json.gz": gzip.compress(line())}


class Handler(BaseHTTPRequestHandler):
    """Serves /MANNER/NAME. `cut` breaks off half way, and `quiet` does so without having promised a length."""

    def do_HEAD(self):
        _, manner, name = self.path.partition("?")[0].split("/")
        if name not in FILES or manner == "private" and self.headers["X-Key"] != "open":
            return self.send_error(403 if name in FILES else 404)
        data = FILES[name]
        self.send_response(200)
        if self.command == "HEAD" or manner != "quiet":
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            half = len(line(slate="s")) * 1000 if name == "a.jsonl" else len(data) // 2
            self.wfile.write(data[:half] if manner in ("cut", "quiet") else data)

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", params=["here", "processes"])
def executor(request):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool if request.param == "processes" else None


@pytest.mark.parametrize("name", FILES)
def test_a_url_has_the_rows_of_its_bytes(server, executor, name):
    url = f"{server}/whole/{name}"
    assert dicts(ocpcheck.validate_all(url, executor)) == command_rows("-", stdin=FILES[name], stdin_name=url)


def test_slates_span_urls_and_files(server, executor, tmp_path):
    (path := tmp_path / "a.json").write_bytes(line(slate="s", task="other"))
    reports = list(ocpcheck.validate_all([path, f"{server}/whole/a.jsonl?signed=1", path], executor))
    assert [report.counts for report in reports] == [{}] + [{"E194": 1}] * 2000 + [{"E001": 1}, {}, {}]


@pytest.mark.parametrize("manner", ["cut", "quiet"])
@pytest.mark.parametrize("name", FILES)
def test_a_download_that_breaks_off_is_unchecked(server, executor, manner, name):
    *whole, last = ocpcheck.validate_all(f"{server}/{manner}/{name}", executor, partial=True)
    assert (last.status, last.reason) == ("unchecked", "unreadable")
    assert all(report.status == "pass" for report in whole)


def test_storage_options_reach_the_server(server, executor):
    urls = [f"{server}/private/a.json", f"{server}/whole/missing.json", "nonesuch://a.json"]
    refused = list(ocpcheck.validate_all(urls, executor))
    assert [report.status for report in refused] == ["unchecked"] * 3
    assert "403" in refused[0].findings[0]["message"]
    [report] = ocpcheck.validate_all(urls[0], executor, storage_options={"headers": {"X-Key": "open"}})
    assert report.ok


def test_validate_takes_a_url_of_any_protocol():
    fsspec.filesystem("memory").pipe("/a.json", line())
    assert ocpcheck.validate("memory://a.json").ok


@pytest.mark.parametrize("package", ["fsspec", "aiohttp"])
def test_a_missing_extra_is_named(server, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=r"ocpcheck\[fsspec\]"):
        list(ocpcheck.validate_all(f"{server}/whole/a.json"))
