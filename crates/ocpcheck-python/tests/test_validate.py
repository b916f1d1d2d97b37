import gzip
import io
import json
import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from support import COMMAND, EXAMPLE, TESTDATA, command_rows, document, line

import ocpcheck

BAD = document(nodes=[{"id": "a", "kind": "impl", "group": "nobody"}, {"id": "b"}, {"id": "c"}])


def test_the_command_is_native_and_of_the_same_release():
    assert not COMMAND.read_bytes().startswith(b"#!")
    assert subprocess.check_output([COMMAND, "--version"], text=True).split() == ["ocpcheck", ocpcheck.__version__]


def test_every_fixture_has_the_commands_row_and_each_member_is_an_attribute():
    for path in sorted(TESTDATA.glob("rules/*.json")):
        report, [row] = ocpcheck.validate(path, pedantic=True), command_rows(path, pedantic=True)
        assert report.to_dict() == row
        assert {name: getattr(report, name) for name in row} == row


@pytest.mark.parametrize("padding", [0, 3_000_000])
@pytest.mark.parametrize("form", [bytes, bytearray, memoryview, io.BytesIO, gzip.compress, json.loads])
def test_each_kind_of_source_is_checked_like_standard_input(form, padding):
    data = json.dumps({"ext": {"com.example.a": ["x" * 98] * (padding // 100)}, **BAD}).encode()
    assert [ocpcheck.validate(form(data)).to_dict()] == command_rows("-", stdin=data)


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"\xff\xfe", line() * 2, b"\x1f\x8b"])
def test_bad_bytes_are_a_report(data):
    report = ocpcheck.validate(data)
    assert not report
    assert [report.to_dict()] == command_rows("-", stdin=data)


@pytest.mark.parametrize(
    "keywords", [{}, {"partial": True}, {"pedantic": True, "fail_fast": True}, {"stdin_name": "a.ocp.journal"}]
)
def test_small_bytes_get_the_report_of_a_stream(keywords):
    for path in sorted(TESTDATA.glob("rules/*.json")):
        whole = path.read_bytes()
        for data in (whole, whole[: len(whole) // 2], whole * 2):
            assert ocpcheck.validate(data, **keywords) == ocpcheck.validate(io.BytesIO(data), **keywords)


def test_a_dict_that_is_no_json_fails():
    assert ocpcheck.validate(document(ext={"com.example.a": float("nan")})).counts == {"E001": 1}


def test_a_document_cannot_speak_for_its_report():
    assert not ocpcheck.validate(b'{"ocp":{"ok":true}}', stdin_name='"ok":true')
    assert ocpcheck.validate(line(), stdin_name='"ok":false')


def test_a_str_is_a_path():
    report = ocpcheck.validate(json.dumps(document()))
    assert (report.status, report.reason, report.ok) == ("unchecked", "unreadable", False)
    assert "pass text.encode()" in report.findings[0]["message"]
    assert ocpcheck.validate(str(EXAMPLE)).path == str(EXAMPLE)


def test_a_file_may_have_a_name_like_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "{}").write_bytes(line())
    assert ocpcheck.validate("{}").ok
    assert "No such file" in ocpcheck.validate("[old] a.json").findings[0]["message"]


def test_fail_fast_does_not_wait_for_a_buffered_pipe_to_fill():
    reader, writer = os.pipe()
    with open(reader, "rb") as source, ThreadPoolExecutor() as threads, open(writer, "wb", buffering=0) as pipe:
        pipe.write(line(nodes=[{"id": "a"}, {"id": "b"}])[:-3] + b",")
        assert threads.submit(ocpcheck.validate, source, fail_fast=True).result(20).status == "stopped"


def test_a_non_blocking_pipe_with_no_bytes_has_not_ended():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.write(writer, line())
    with open(reader, "rb") as source, open(writer, "wb"), pytest.raises(TypeError, match="blocking"):
        ocpcheck.validate(source)


def test_a_subclass_that_changes_read_is_read_through_it():
    class Reversed(io.BytesIO):
        def read(self, size):
            return super().read(size)[::-1]

    assert ocpcheck.validate(Reversed(line()[::-1])).ok


@pytest.mark.parametrize(
    "keywords",
    [
        {"max_findings": 1},
        {"max_findings": "all", "threads": 1, "max_memory": "32MiB"},
        {"ignore": "E115"},
        {"ignore": ["E010:nodes[*]", "E115:*"]},
        {"fail_fast": True},
        {"expect_ocp": "0.2"},
        {"partial": True},
        {"stdin_name": "x.ocp.journal"},
        {"journal": True},
    ],
)
def test_keywords_are_the_flags(keywords):
    data = json.dumps(BAD).encode()[: -1 if "partial" in keywords else None]
    assert [ocpcheck.validate(data, **keywords).to_dict()] == command_rows("-", stdin=data, **keywords)


def test_a_journal_by_name_by_keyword_and_followed(tmp_path):
    journal = line() + b'{"nodes": [{"id": "a", "kind": "impl"}]}\n'
    assert not ocpcheck.validate(journal)
    assert ocpcheck.validate(journal, journal=True)
    assert ocpcheck.validate(io.BytesIO(journal), journal=True)
    (path := tmp_path / "a.ocp.journal").write_bytes(journal)
    assert ocpcheck.validate(path)
    with ThreadPoolExecutor() as threads, path.open("ab", buffering=0) as file:
        report = threads.submit(ocpcheck.validate, path, follow=True)
        assert not wait([report], timeout=0.2).done
        file.write(b'{"nodes": [{"id": "b"}], "run": {"id": "r", "ended_at": "2026-03-01T12:00:00Z"}}\n')
        assert report.result().counts == {"E010": 1}


def test_a_journal_that_loses_data_fails_unless_that_is_ignored(tmp_path):
    journal = line() + b'{"event": []}\n'
    report = ocpcheck.validate(journal, journal=True)
    assert (report.status, report.counts, report.notes) == ("fail", {"X013": 1}, [])
    refused = ocpcheck.assemble(journal, out := io.BytesIO())
    assert not refused and not out.getvalue() and "ignore X013" in refused.notes[0]
    assert ocpcheck.assemble(journal, out, ignore="X013").written and b'"event"' in out.getvalue()
    for name, ok in [("a.ocp.journal", True), ("a.ocp.json", False)]:
        salvaged = ocpcheck.salvage(journal, tmp_path / name, journal=True)
        assert (salvaged.written, salvaged.ok, salvaged.counts) == (True, ok, {"X013": 1})


def test_deny_warnings_and_strict():
    path = TESTDATA / "rules/X001.fail.ocp.json"
    assert ocpcheck.validate(path, deny_warnings=True).ok
    assert ocpcheck.validate(path, strict=True).counts == {"X001": 1}
    assert not ocpcheck.validate(path, strict=True, deny_warnings=True).ok


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"stirct": True}, TypeError),
        ({"strict": "yes"}, TypeError),
        ({"threads": 0}, ValueError),
        ({"max_findings": -1}, ValueError),
        ({"max_memory": "plenty"}, ValueError),
        ({"expect_ocp": "9"}, ValueError),
        ({"ignore": "E001"}, ValueError),
        ({"ignore": ["E999"]}, ValueError),
        ({"catalog": "missing.json"}, FileNotFoundError),
        ({"catalog": [TESTDATA / "rules/E001.fail.ocp.json"]}, ValueError),
        ({"flow": "missing.json"}, FileNotFoundError),
        ({"flow": EXAMPLE}, ValueError),
        ({"flow": [TESTDATA]}, ValueError),
        ({"flow": document()}, ValueError),
        ({"flow": io.BytesIO(b"{}")}, TypeError),
        ({"baseline": "missing.json"}, FileNotFoundError),
        ({"baseline": EXAMPLE}, ValueError),
    ],
)
def test_a_wrong_keyword_is_named(keywords, error):
    for function in (ocpcheck.validate, ocpcheck.validate_all):
        with pytest.raises(error, match=next(iter(keywords))):
            function(EXAMPLE, **keywords)


@pytest.mark.parametrize("source", [TESTDATA, "runs.jsonl", "runs.ndjson.gz"])
def test_many_documents_are_refused(source):
    with pytest.raises(ValueError, match="validate_all"):
        ocpcheck.validate(source)


@pytest.mark.parametrize("source", [None, 3, [b"{}"], io.StringIO("{}"), {"a": object()}])
def test_other_sources_are_refused(source):
    with pytest.raises(TypeError):
        ocpcheck.validate(source)


def test_a_report_can_be_pickled_and_printed():
    report = ocpcheck.validate(BAD)
    assert pickle.loads(pickle.dumps(report)) == report
    assert (report.reason, report.pending, report.whole_until) == (None, [], None)
    assert "error E115 $['nodes'][0]['group']" in str(report)
    report.to_dict()["findings"].clear()
    assert len(report.findings) == report.errors == 3
