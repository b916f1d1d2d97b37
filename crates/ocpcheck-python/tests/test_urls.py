import base64
import gzip
import io
import multiprocessing
import sys
import threading
import time
import zipfile
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock
from urllib.parse import unquote

import fsspec
import pytest
from support import command_rows, dicts, line

import ocpcheck
from ocpcheck import _urls
from ocpcheck._address import Address

LINES = line(slate="s") * 2000 + b"{oops\n" + line(slate="s", task="other")
FILES = {"a.json": line(), "a.jsonl": LINES, "a.jsonl.gz": gzip.compress(LINES), "a.json.gz": gzip.compress(line())}
SIGNED = "sig=s3cr3t%3A%40%2F%2b%7e&id=7"
# How many more answers fail, by URL.
FAILURES = Counter()
# A `changing` answer breaks off only after this, since a client may drop unread bytes once it sees the break.
HAS_READ = threading.Event()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


FILES_AND_OTHERS = {**FILES, "cut.jsonl.gz": FILES["a.jsonl.gz"][:-8], "a.zip": zipped(FILES), "a%3Ab%20c.json": line()}


class Handler(BaseHTTPRequestHandler):
    """Serves /MANNER/NAME. `cut` breaks off half way, and `quiet` does so without having promised a length.

    `busy`, `flaky` and `changing` fail only as often as FAILURES says.
    """

    def do_HEAD(self):
        path, _, query = self.path.partition("?")
        _, manner, name = path.split("/")
        if (data := FILES_AND_OTHERS.get(name)) is None:
            return self.send_error(404)
        is_let_in = {
            "private": self.headers["X-Key"] == "open",
            "signed": query == SIGNED,
            "login": self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:s3cr3t@").decode(),
        }
        if not is_let_in.get(manner, True):
            return self.send_error(403)
        fails = self.command == "GET" and FAILURES[self.path] > 0
        FAILURES[self.path] -= fails
        if manner == "busy" and fails:
            return self.send_error(503)
        if manner == "later" and (fails or self.command == "HEAD"):
            self.send_response(429)
            self.send_header("Retry-After", unquote(query))
            return self.end_headers()
        if manner == "blank":
            self.send_response(302)
            self.send_header("Location", f"/signed/a%3Ab c.json?{SIGNED}")
            return self.end_headers()
        if manner in ("moved", "lost"):
            self.send_response(302)
            self.send_header("Location", f"/signed/{name}?{SIGNED}" + ("x" if manner == "lost" else ""))
            return self.end_headers()
        if wanted := self.headers["Range"]:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            data = data[first : last + 1]
        self.send_response(206 if wanted else 200)
        if manner == "encoded":
            self.send_header("Content-Encoding", "gzip")
        if manner == "eager" and "deflate" in self.headers["Accept-Encoding"]:
            self.send_header("Content-Encoding", "deflate")
            data = zlib.compress(data)
        if self.command == "HEAD" or manner != "quiet":
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            half = len(line(slate="s")) * 1000 if name == "a.jsonl" else len(data) // 2
            data = data.replace(b'"me"', b'"we"') if manner == "changing" and fails else data
            self.wfile.write(data[:half] if fails or manner in ("cut", "quiet") else data)
            if manner == "changing" and fails:
                HAS_READ.wait(60)

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def hurry():
    _urls.PAUSES = (0,) * len(_urls.PAUSES)


@pytest.fixture(autouse=True)
def without_pauses(monkeypatch):
    monkeypatch.setattr(_urls, "PAUSES", _urls.PAUSES)
    hurry()


@pytest.fixture(scope="module", params=["here", "processes"])
def executor(request):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), hurry) as pool:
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


def test_each_url_of_a_mixed_list_gets_the_options_of_its_protocol(server, executor, tmp_path):
    (path := tmp_path / "a.json").write_bytes(line())
    urls = [f"{server}/private/a.json", f"file://{path}", f"zip://a.json::simplecache::{server}/private/a.zip"]
    options = {"http": {"headers": {"X-Key": "open"}}, "s3": {"anon": True}, "file": {"auto_mkdir": False}}
    assert [report.status for report in ocpcheck.validate_all(urls, executor, storage_options=options)] == ["pass"] * 3


@pytest.mark.parametrize("cache", ["", "simplecache::"])
def test_a_redirect_with_a_blank_is_escaped_and_keeps_its_signature(server, cache):
    assert ocpcheck.validate(f"{cache}{server}/blank/a.json").status == "pass"


@pytest.mark.parametrize(("asked", "pause"), [("7", 7), ("date", 100), ("soon", 0), ("-1", 0), ("86400", None)])
def test_retry_after_is_heeded(server, monkeypatch, asked, pause):
    monkeypatch.setattr(_urls, "time", clock := Mock(time=time.time))
    asked = formatdate(time.time() + 100, usegmt=True).replace(" ", "%20") if asked == "date" else asked
    FAILURES[path := f"/later/a.json?{asked}"] = 1
    assert ocpcheck.validate(server + path).status == ("unchecked" if pause is None else "pass")
    pauses = [call.args[0] for call in clock.sleep.call_args_list]
    assert pauses == ([] if pause is None else [pytest.approx(pause, rel=0.2)])


def test_validate_takes_a_url_of_any_protocol():
    fsspec.filesystem("memory").pipe("/a.json", line())
    assert ocpcheck.validate("memory://a.json").ok


@pytest.mark.parametrize("package", ["fsspec", "aiohttp"])
def test_a_missing_extra_is_named(server, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=r"ocpcheck\[fsspec\]"):
        list(ocpcheck.validate_all(f"{server}/whole/a.json"))


def rows_of(name, url, **keywords):
    """The rows of a file's bytes, under the name that reports give `url`."""
    lines = {"lines": True} if ".jsonl" in name else {}
    return command_rows("-", stdin=FILES_AND_OTHERS[name], stdin_name=url, **lines, **keywords)


@pytest.mark.parametrize("cache", ["", "simplecache::", "filecache::"])
@pytest.mark.parametrize("path", ["encoded/cut.jsonl.gz", "encoded/a.jsonl.gz", "encoded/a.json.gz", "eager/a.jsonl"])
def test_a_content_encoding_changes_no_row(server, cache, path):
    url = f"{cache}{server}/{path}"
    assert dicts(ocpcheck.validate_all(url)) == rows_of(path.split("/")[1], url)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("{}/signed/a.jsonl?" + SIGNED, "{}/signed/a.jsonl?sig=***&id=7"),
        ("simplecache::{}/signed/a.jsonl?" + SIGNED, "simplecache::{}/signed/a.jsonl?sig=***&id=7"),
        ("zip://a.jsonl::{}/signed/a.zip?" + SIGNED, "zip://a.jsonl::{}/signed/a.zip?sig=***&id=7"),
        ("zip://a.jsonl::simplecache::{}/whole/a.zip", "zip://a.jsonl::simplecache::{}/whole/a.zip"),
        ("{}/moved/a.jsonl#s3cr3t", "{}/moved/a.jsonl#***"),
    ],
)
def test_a_signed_link_is_sent_as_given_and_shown_without_its_secret(server, executor, url, shown):
    assert dicts(ocpcheck.validate_all(url.format(server), executor)) == rows_of("a.jsonl", shown.format(server))


def test_only_what_a_link_may_not_hold_is_escaped(server):
    assert ocpcheck.validate(f"{server}/whole/a%3Ab c.json").ok
    assert Address("http://bü.example/ü%zz%2f?a=b c").to_send == "http://xn--b-eha.example/%C3%BC%25zz%2f?a=b%20c"


def test_a_password_is_sent_and_not_shown(server, executor):
    url = server.replace("//", "//me:{}@") + "/login/a.json"
    [report] = ocpcheck.validate_all(url.format("s3cr3t%40"), executor)
    assert (report.ok, report.path) == (True, url.format("***"))


def test_no_failure_tells_a_secret(server, executor, tmp_path):
    login = server.replace("//", "//me:s3cr3t@")
    tails = ["/private/a.json", "/whole/no.json?token=s3cr3t", "/cut/a.json?a=x s3cr3t", "/lost/a.json", "/x/y?s3cr3t"]
    urls = [f"{cache}{login}{tail}" for cache in ("", "simplecache::", "zip://a::") for tail in tails]
    urls += [
        "memory://me:s3cr3t@host/a?key=s3cr3t",
        "nonesuch://me:s3cr3t@host/a",
        server.replace("//", "//me:x/s3cr3t@"),
    ]
    reports = list(ocpcheck.validate_all(urls, executor))
    assert [report.status for report in reports] == ["unchecked"] * len(urls)
    assert "s3cr3t" not in str(dicts(reports))
    assert "s3cr3t" not in str(ocpcheck.migrate(urls[1], tmp_path / "a.json").to_dict())
    with pytest.raises(ValueError, match=r"me:\*\*\*@.*a.jsonl\?sig=\*\*\*' is JSON Lines"):
        ocpcheck.validate(f"{login}/whole/a.jsonl?sig=s3cr3t")


@pytest.mark.parametrize(
    ("url", "name", "shown"),
    [
        ("s3://b/a.jsonl?versionId=x%2By", "s3://b/a.jsonl", None),
        ("s3://b/what?.jsonl", "s3://b/what?.jsonl", None),
        (
            "abfs://box@account/a#1.json?sv=1&sig=x",
            "abfs://box@account/a#1.json",
            "abfs://box@account/a#1.json?sv=***&sig=***",
        ),
        ("https://token@h:1/a%2Ejsonl?x=a::b", "https://***@h:1/a.jsonl", "https://***@h:1/a%2Ejsonl?x=***"),
        ("http://[::1]:80/a@b.json?dG9rZW4=", "http://[::1]:80/a@b.json", "http://[::1]:80/a@b.json?***"),
        ("sftp://me:a@b@h/a.json", "sftp://me:***@h/a.json", "sftp://me:***@h/a.json"),
        (
            "simplecache::tar://a.jsonl::ftp://me:x@h/a.tar",
            "tar://a.jsonl",
            "simplecache::tar://a.jsonl::ftp://me:***@h/a.tar",
        ),
        ("zip://::logs.zip", "zip://", None),
    ],
)
def test_what_the_text_of_a_url_says(url, name, shown):
    assert (Address(url).name, Address(url).shown) == (name, shown or url)


@pytest.mark.parametrize("manner", ["busy", "flaky"])
@pytest.mark.parametrize("name", FILES)
def test_a_passing_failure_is_tried_again(server, executor, manner, name):
    FAILURES[path := f"/{manner}/{name}"] = 3
    assert dicts(ocpcheck.validate_all(server + path, executor)) == rows_of(name, server + path)
    assert FAILURES[path] == 0


def test_a_lasting_failure_has_four_tries_and_a_refusal_one(server):
    FAILURES["/busy/a.json?id=1"] = 10
    assert "503" in ocpcheck.validate(f"{server}/busy/a.json?id=1").findings[0]["message"]
    assert FAILURES["/busy/a.json?id=1"] == 6
    tries = _urls.Tries(Address(server), None)
    with pytest.raises(PermissionError):
        tries.run(Mock(side_effect=[PermissionError, "a second try"]))


def test_two_states_of_a_file_are_never_joined(server, monkeypatch):
    def read_and_tell(download, size, read=_urls.Download.read):
        data = read(download, size)
        if b'"we"' in data:
            HAS_READ.set()
        return data

    monkeypatch.setattr(_urls.Download, "read", read_and_tell)
    FAILURES["/changing/a.jsonl"] = 1
    *_, last = ocpcheck.validate_all(f"{server}/changing/a.jsonl")
    assert last.status == "unchecked"
    assert "has changed" in last.findings[0]["message"]


def test_a_cache_is_filled_again_after_a_refusal_but_not_trusted_after_a_break(server, tmp_path):
    # The cache asks whether the file exists before it downloads it.
    FAILURES["/busy/a.json?id=2"] = FAILURES["/flaky/a.jsonl?id=2"] = 2
    options = {"simplecache": {"cache_storage": str(tmp_path)}}
    assert ocpcheck.validate(f"simplecache::{server}/busy/a.json?id=2", storage_options=options).ok
    [report] = ocpcheck.validate_all(f"simplecache::{server}/flaky/a.jsonl?id=2", storage_options=options)
    assert report.status == "unchecked"
