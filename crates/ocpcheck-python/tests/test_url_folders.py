"""The URL of a folder gives the rows of that folder."""

import gzip
import io
import os
import shutil
import tarfile
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest
from support import command_rows, dicts, line

import ocpcheck

FILES = {
    "logs/a.ocp.json": line(slate="s"),
    "logs/a/b.ocp.journal": line(slate="s", task="other"),
    "logs/day.ocp.jsonl/_SUCCESS": b"",
    "logs/day.ocp.jsonl/part-0": line() + b"{oops\n",
    "logs/empty.ocp.json": b"",
    "logs/old/c.ocp.jsonl.gz": gzip.compress(line() * 3),
    "logs/readme.txt": b"",
    "logs/rotated.ocp.jsonl.1.gz": gzip.compress(b""),
    "logs/runs.jsonl": b'{"step": 1}\n',
}


class Store(fsspec.AbstractFileSystem):
    """Like S3, it has keys but no folders, takes a version in the query, and remembers its listings."""

    protocol = "store"
    objects = None

    def ls(self, path, detail=True):
        if path.endswith("locked"):
            raise PermissionError("Access Denied")
        if path not in self.dircache:
            listing = {}
            for key, data in self.objects.items():
                name, slash, _ = key[len(path) + 1 :].partition("/")
                if key.startswith(path + "/"):
                    kind = "directory" if slash else "file"
                    listing[name, kind] = {"name": f"{path}/{name}", "type": kind, "size": 0 if slash else len(data)}
            self.dircache[path] = list(listing.values())
        return self.dircache[path]

    def info(self, path):
        path = path.partition("?versionId=")[0]
        for known in self.dircache.get(self._parent(path), ()):
            if known["name"] == path:
                return known
        if path in self.objects:
            return {"name": path, "type": "file", "size": len(self.objects[path])}
        if self.ls(path):
            return {"name": path, "type": "directory", "size": 0}
        raise FileNotFoundError(path)

    def _open(self, path, *arguments, **keywords):
        data = self.objects[path.partition("?versionId=")[0]][: self.info(path)["size"]]
        return io.BytesIO(data)

    def invalidate_cache(self, path=None):
        self.dircache.clear()


@pytest.fixture
def objects(tmp_path, monkeypatch):
    """FILES in the store, and in the working folder as files and as archives."""
    monkeypatch.chdir(tmp_path)
    for name, data in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(data)
    for form in ("zip", "gztar"):
        shutil.make_archive("all", form, base_dir="logs")
    fsspec.register_implementation("store", Store, clobber=True)
    monkeypatch.setattr(Store, "objects", dict(FILES))
    return Store.objects


@pytest.fixture(params=["here", "threads"])
def executor(request):
    with ThreadPoolExecutor(2) as threads:
        yield threads if request.param == "threads" else None


def checked(*arguments, **keywords):
    """The rows, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return dicts(ocpcheck.validate_all(*arguments, **keywords)), [str(warning.message) for warning in caught]


@pytest.mark.parametrize("keywords", [{}, {"partial": True}, {"exclude": ["old", "a/*"]}, {"lines": True}], ids=str)
@pytest.mark.parametrize(
    ("start", "path", "end"),
    [
        ("store://", "logs", ""),
        ("store://", "logs/", ""),
        ("store://", "logs/day.ocp.jsonl", ""),
        ("file://", "logs", ""),
        ("simplecache::store://", "logs", ""),
        ("zip://", "logs", "::all.zip"),
        ("tar://", "logs", "::all.tar.gz"),
    ],
)
def test_rows_and_warnings_are_those_of_the_folder(objects, executor, start, path, end, keywords):
    rows, notices = checked(start + path + end, executor, **keywords)
    assert all(row["path"].startswith(start + "logs/") and end in row["path"] for row in rows)
    assert str(rows).replace(start, "").replace(end, "") == str(command_rows(path, **keywords))
    assert [notice.replace(start.split("::")[-1], "") for notice in notices] == checked(path, **keywords)[1]


def test_skipped_files_are_a_warning(objects):
    [notice] = checked("store://logs")[1]
    assert "skipped 2 files" in notice
    assert "store://logs/runs.jsonl" in notice


@pytest.mark.parametrize("url", ["zip://{}::all.zip", "tar://{}::all.tar.gz", "store://{}?versionId=1"])
def test_a_member_or_a_version_is_checked_as_its_name_says(objects, executor, url):
    assert ocpcheck.validate(url.format("logs/a.ocp.json")).ok
    assert [row["ok"] for row in checked(url.format("logs/old/c.ocp.jsonl.gz"), executor)[0]] == [True] * 3


def test_a_whole_archive_is_a_folder(objects):
    assert len(checked("zip://::all.zip")[0]) == len(command_rows("logs"))


def pack(names):
    """Writes odd.tar and odd.zip. Each member is a document that fails."""
    with tarfile.open("odd.tar", "w") as tar, zipfile.ZipFile("odd.zip", "w") as zip:
        for name in names:
            member, data = tarfile.TarInfo(name), b"" if name.endswith("/") else b"[]"
            member.size, member.type = len(data), tarfile.REGTYPE if data else tarfile.DIRTYPE
            tar.addfile(member, io.BytesIO(data))
            zip.writestr(name, data)


@pytest.mark.parametrize("cache", ["", "simplecache::"])
@pytest.mark.parametrize("form", ["tar", "zip"])
def test_members_with_absolute_or_odd_names_are_checked(objects, executor, cache, form):
    names = ["/", "/a.ocp.json", "/var/", "/var/log/b.ocp.json", "//c.ocp.json", "d//e.ocp.json", "f.ocp.json"]
    pack([*names, "./g.ocp.json", "../h.ocp.json", "/var/../i.ocp.json"])
    rows, notices = checked(f"{cache}{form}://::odd.{form}", executor)
    assert ([row["status"] for row in rows], notices) == (["fail"] * 8, [])
    for path in ("/var/log", "var/log/b.ocp.json", "/var/log/b.ocp.json"):
        assert [row["status"] for row in checked(f"{cache}{form}://{path}::odd.{form}", executor)[0]] == ["fail"]


@pytest.mark.parametrize(
    "url",
    ["store://odd{}", "file://odd{}", "simplecache::store://odd{}", "zip://odd{}::odd.zip", "tar://odd{}::odd.tar"],
)
def test_a_listed_name_is_no_chain_and_no_query(objects, executor, url):
    names = ["/a::b.ocp.json", "/c:::d/e.ocp.json", "/f:/g.ocp.json", "/h?x=1/i.ocp.json", "/j::zip/k?y=2.ocp.json"]
    for name in names:
        Path("odd" + name).parent.mkdir(exist_ok=True, parents=True)
        Path("odd" + name).write_bytes(objects.setdefault("odd" + name, b"[]"))
    pack("odd" + name for name in names)
    rows = checked(url.format(""), executor)[0]
    assert [(row["path"], row["status"]) for row in rows] == [(url.format(name), "fail") for name in names]


@pytest.mark.parametrize("kept", [0, 100])
def test_a_tar_that_is_cut_between_files_is_unchecked(objects, kept):
    with tarfile.open("cut.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add("logs/a.ocp.json", "a.ocp.json")
        end = archive.offset
        archive.add("logs/a.ocp.json", "b.ocp.json")
    os.truncate("cut.tar", end + kept)
    assert [row["status"] for row in checked("tar://::cut.tar")[0]] == ["unchecked", "pass"]


@pytest.mark.parametrize("url", ["store://logs", "store://logs/a/", "zip://logs::all.zip", "file://logs"])
def test_a_folder_is_not_one_document(objects, url):
    with pytest.raises(ValueError, match="is a folder.*validate_all"):
        ocpcheck.validate(url, partial=True)
    assert not ocpcheck.salvage(url, "saved.json")
    assert not Path("saved.json").exists()


@pytest.mark.parametrize("marker", ["logs", "logs/"])
def test_an_empty_object_does_not_hide_the_folder_of_its_name(objects, marker):
    expected = checked("store://logs")
    objects[marker] = b""
    assert checked("store://logs") == expected


@pytest.mark.parametrize("url", ["store://logs/a", "store://logs/a/b.ocp.journal", "simplecache::store://logs/a"])
def test_no_listing_is_stale(objects, url):
    assert fsspec.filesystem("store").ls("logs/a")
    assert [row["ok"] for row in checked(url)[0]] == [True]
    fsspec.filesystem("store").ls("logs/a")
    objects["logs/a/b.ocp.journal"] += b"{oops\n"
    objects["logs/a/new.ocp.json"] = b"[]"
    assert [row["ok"] for row in checked(url)[0]] == [False] * (1 if url.endswith("journal") else 2)


def test_what_cannot_be_listed_is_unchecked(objects, executor):
    objects.update({"b/a.ocp.json": line(), "b/locked/a.ocp.json": line(), "b/z.ocp.json": line(), "c/a.txt": b""})
    rows = checked(["store://b", "store://c", "store://missing"], executor, partial=True)[0]
    assert [row["status"] for row in rows] == ["pass", "unchecked", "pass", "unchecked", "unchecked"]
    assert (rows[1]["path"], "Access Denied" in str(rows[1])) == ("store://b/locked", True)
    assert "the folder has no" in str(rows[3])
    assert [row["ok"] for row in checked("store://b", executor, exclude="locked")[0]] == [True, True]


def test_a_link_to_a_file_is_followed_and_one_to_a_folder_is_unchecked(objects):
    Path("logs/a/c.ocp.json").symlink_to("../a.ocp.json")
    Path("logs/a/loop").symlink_to(".")
    assert [row["status"] for row in checked("file://logs/a", ignore="E194")[0]] == ["pass", "pass", "unchecked"]
