import gzip
import io
import json
import os
import threading

import pytest
from support import command_rows, dicts, document, line

import ocpcheck

GOOD, BAD, TORN = line(run="good"), line(run="bad", nodes=[{"id": "a"}]), b'{"ocp": "0.\n'
ALL = GOOD + BAD + TORN + GOOD


def test_each_document_lands_on_its_side_and_has_the_commands_row(tmp_path):
    (source := tmp_path / "a.ocp.jsonl").write_bytes(ALL)
    for _ in range(2):
        reports = list(ocpcheck.filter(source, tmp_path / "good.jsonl.gz", tmp_path / "bad.jsonl"))
        assert dicts(reports) == command_rows(source)
        assert gzip.decompress((tmp_path / "good.jsonl.gz").read_bytes()) == GOOD * 2
        assert (tmp_path / "bad.jsonl").read_bytes() == BAD + TORN
    assert (reports[1].run_id, reports[1].producer, reports[1].flow) == ("bad", {"name": "me", "version": None}, None)


def test_bytes_replace_a_target_and_a_file_object_appends_to_it(tmp_path):
    for source, count in [(ALL, 2), (ALL, 2), (io.BytesIO(ALL), 4)]:
        assert len(list(ocpcheck.filter(source, tmp_path / "good.jsonl", lines=True))) == 4
        assert (tmp_path / "good.jsonl").read_bytes() == GOOD * count


def test_a_report_comes_after_its_bytes_while_the_pipe_is_open():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as producer:
        reports = ocpcheck.filter(source, passed := io.BytesIO(), rejects := io.BytesIO(), lines=True)
        producer.write(BAD + GOOD)
        # Without the timer a filter that waits for the end would hang the test.
        (timer := threading.Timer(60, producer.close)).start()
        assert [next(reports).ok, next(reports).ok] == [False, True]
        assert (passed.getvalue(), rejects.getvalue(), producer.closed) == (GOOD, BAD, False)
        timer.cancel()
        reports.close()


def test_a_folder_gives_json_lines_of_the_included_files(tmp_path):
    (tmp_path / "a.txt").write_text(json.dumps(document(), indent=1))
    passed = io.BytesIO()
    assert [report.ok for report in ocpcheck.filter(tmp_path, passed, include="*.txt")] == [True]
    assert [json.loads(each) for each in passed.getvalue().splitlines()] == [document()]
    assert dicts(ocpcheck.validate_all(tmp_path, include="*.txt")) == command_rows(tmp_path, include="*.txt")


def test_a_failed_write_raises_and_replaces_nothing(tmp_path):
    class Full:
        def write(self, data):
            raise OSError("no space")

    (target := tmp_path / "good.jsonl").write_bytes(b"old")
    with pytest.raises(OSError, match="no space"):
        list(ocpcheck.filter(ALL, target, Full(), lines=True))
    assert target.read_bytes() == b"old"


def test_no_input_is_a_target(tmp_path):
    (source := tmp_path / "a.ocp.jsonl").write_bytes(ALL)
    with source.open("ab") as appending, source.open("rb") as reading:
        other = io.BytesIO()
        cases = [(source, source), (source, other, source), (reading, source), (tmp_path, appending)]
        for arguments in [*cases, (source, other, other), ([], other)]:
            with pytest.raises(ValueError, match="input|same file|empty"):
                list(ocpcheck.filter(*arguments))
    assert source.read_bytes() == ALL


def test_a_missing_input_leaves_the_target_as_it_was(tmp_path):
    (target := tmp_path / "kept.ocp.jsonl").write_bytes(GOOD)
    with pytest.warns(UserWarning, match="was left as it was"):
        assert [report.status for report in ocpcheck.filter(tmp_path / "absent", target)] == ["unchecked"]
    assert target.read_bytes() == GOOD


def test_a_targets_name_decides_its_form(tmp_path):
    list(ocpcheck.filter(json.dumps(document(), indent=1).encode(), tmp_path / "day.ocp.jsonl"))
    assert [json.loads(each) for each in (tmp_path / "day.ocp.jsonl").read_bytes().splitlines()] == [document()]
    with pytest.raises(ValueError, match="would be its second"):
        list(ocpcheck.filter(ALL, tmp_path / "one.ocp.json", lines=True))
    assert not (tmp_path / "one.ocp.json").exists()


def test_a_torn_archive_is_set_aside(tmp_path):
    (target := tmp_path / "a.ocp.jsonl.gz").write_bytes(torn := gzip.compress(GOOD)[:-12])
    with pytest.warns(UserWarning, match="torn member"):
        list(ocpcheck.filter(io.BytesIO(ALL), target, lines=True))
    assert (gzip.decompress(target.read_bytes()), (tmp_path / "a.ocp.jsonl.1.gz").read_bytes()) == (GOOD * 2, torn)


def test_no_line_of_a_corrupt_member_goes_on(tmp_path):
    altered = gzip.compress(GOOD * 2, 0).replace(b"good", b"goad", 1)
    (source := tmp_path / "a.ocp.jsonl.gz").write_bytes(gzip.compress(GOOD) + altered)
    for each in [source, source.read_bytes(), source.as_uri()]:
        list(ocpcheck.filter(each, passed := io.BytesIO(), rejects := io.BytesIO(), lines=True))
        assert (passed.getvalue(), rejects.getvalue()) == (GOOD, GOOD.replace(b"good", b"goad") + GOOD)


def test_a_star_import_keeps_the_built_in_filter():
    assert "filter" not in ocpcheck.__all__
