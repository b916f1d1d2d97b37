"""Whoever does the work, the rows are those of one command."""

import gzip
import io
import itertools
import json
import multiprocessing
import os
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from pathlib import Path

import pytest
from support import EXAMPLE, command_rows, dicts, line

import ocpcheck


class Lazy(Executor):
    """Runs a task when its result is asked for, and remembers every future."""

    def __init__(self, before=lambda number: None):
        self.futures, self.before = [], before

    def submit(self, function, *arguments):
        future, number = Future(), len(self.futures)

        def result():
            self.before(number)
            future.set_result(None)
            return function(*arguments)

        future.result = result
        self.futures.append(future)
        return future


KEYWORDS = [
    {},
    {"strict": True, "deny_warnings": True},
    {"partial": True},
    {"flow": ["h.json"], "expect_ocp": "0.4"},
    {"max_findings": 0},
    {"max_findings": 1, "pedantic": True},
    {"ignore": ["E194:run.task.id", "E010"]},
    {"ignore": ["E194"], "strict": True},
    {"exclude": ["rules", "*.gz"], "lines": True},
    {"exclude": ["rules"], "journal": True},
    {"exclude": ["rules"], "fail_fast": True},
]


@pytest.mark.parametrize("keywords", KEYWORDS, ids=str)
def test_rows_are_the_commands(archive, keywords):
    expected = command_rows(*archive, **keywords)
    assert dicts(ocpcheck.validate_all(archive, **keywords)) == expected
    for task_size, in_flight in [(397, 64), (1000, 1), (5000, 3), ("64MiB", 64)]:
        reports = ocpcheck.validate_all(archive, Lazy(), task_size=task_size, in_flight=in_flight, **keywords)
        assert dicts(reports) == expected


@pytest.mark.parametrize("keywords", KEYWORDS, ids=str)
def test_failures_only_gives_the_rows_that_are_not_ok_and_counts_all(archive, keywords):
    rows = command_rows(*archive, **keywords)
    failures = [row for row in rows if not row["ok"]]
    for executor, only in itertools.product([None, Lazy()], [False, True]):
        reports = ocpcheck.validate_all(archive, executor, failures_only=only, task_size=1000, **keywords)
        assert (reports.passed, reports.failed) == (None, None)
        assert dicts(reports) == (failures if only else rows)
        assert (list(reports), reports.passed, reports.failed) == ([], len(rows) - len(failures), len(failures))


def test_by_default_a_task_has_its_threads_share_of_the_budget():
    whole = ocpcheck._native.Settings({}).max_memory
    shares = [ocpcheck._native.Settings({"threads": threads}, is_for_task=True).max_memory for threads in (1, 2)]
    # A container may allow fewer cores than the machine has, so only the proportion is known.
    assert shares[1] == 2 * shares[0] or shares[0] in (whole, 256 << 20)
    assert ocpcheck._native.Settings({"threads": 10_000}, is_for_task=True).max_memory == whole
    assert ocpcheck._native.Settings({"threads": 1, "max_memory": whole}, is_for_task=True).max_memory == whole


def test_a_run_that_is_closed_early_has_no_counts(archive):
    next(reports := ocpcheck.validate_all(archive))
    reports.close()
    assert (list(reports), reports.passed, reports.failed) == ([], None, None)


def test_a_range_may_end_at_any_byte(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(b"{}\n\n {}\r\n{oops\n\n\n[1]\n{}")
    for task_size in range(1, 26):
        assert dicts(ocpcheck.validate_all(path, Lazy(), task_size=task_size)) == command_rows(path)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_processes_with_another_working_folder(archive, method):
    expected = command_rows(*archive, strict=True)
    assert sum("first document" in finding["message"] for row in expected for finding in row["findings"]) > 10
    with ProcessPoolExecutor(2, multiprocessing.get_context(method), os.chdir, ["/"]) as pool:
        assert dicts(ocpcheck.validate_all(map(Path, archive), pool, task_size=1500, strict=True)) == expected


def test_a_baseline_covers_ranges_and_slates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (line(slate="s") + b"\n" + line(slate="s", task="other") + line(nodes=[{}])) * 4
    Path("a.jsonl").write_bytes(lines)
    assert sum(not report.ok for report in ocpcheck.validate_all("a.jsonl", write_baseline="known.json")) == 8
    Path("a.jsonl").write_bytes(lines * 2)
    expected = command_rows("a.jsonl", baseline="known.json")
    assert [row["ok"] for row in expected] == [True] * 12 + [True, False, False] * 4
    for executor in (None, Lazy()):
        assert dicts(ocpcheck.validate_all("a.jsonl", executor, task_size=300, baseline="known.json")) == expected


def test_no_baseline_is_written_of_an_unchecked_input(tmp_path):
    with pytest.warns(UserWarning, match="no baseline"):
        list(ocpcheck.validate_all(tmp_path / "missing", write_baseline=tmp_path / "known.json"))
    assert not list(tmp_path.iterdir())


def test_slates_that_cannot_spill_leave_new_ones_unchecked(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(b"".join(line(slate=f"s{at % 9000}") for at in range(9100)))
    keywords = {"max_memory": "24MiB", "temp_dir": tmp_path / "missing"}
    reports = list(ocpcheck.validate_all(path, Lazy(), task_size=50_000, **keywords))
    assert [reason for reason, _ in itertools.groupby(report.reason for report in reports)] == [None, "spill", None]


def test_a_file_that_shrinks_has_one_unchecked_row(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(line() * 20)
    executor = Lazy(lambda number: number == 2 and os.truncate(path, 0))
    reports = ocpcheck.validate_all([path, EXAMPLE], executor, task_size=2 * len(line()))
    assert [report.status for report in reports] == ["pass"] * 5 + ["unchecked", "pass"]


def test_a_pipe_is_not_left_to_a_worker(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reports = ocpcheck.validate_all([tmp_path / "pipe", "-", "/dev/stdin"], Lazy())
    assert [report.status for report in reports] == ["unchecked"] * 3


def test_tasks_in_flight_are_bounded_and_closing_cancels_them():
    reports = ocpcheck.validate_all([EXAMPLE] * 1000, executor := Lazy(), task_size=1, in_flight=5)
    for _ in itertools.islice(reports, 20):
        assert 0 < sum(not future.done() for future in executor.futures) <= 5
    reports.close()
    assert len(executor.futures) <= 25
    assert all(future.done() for future in executor.futures)


def test_small_files_travel_in_groups():
    assert sum(map(bool, ocpcheck.validate_all([EXAMPLE] * 1500, executor := Lazy()))) == 1500
    assert len(executor.futures) == 2


def test_the_executors_exception_is_raised_and_cancels_the_rest():
    error = ConnectionError("the scheduler is gone")

    def fail(number):
        if number == 3:
            raise error

    with pytest.raises(ConnectionError) as raised:
        list(ocpcheck.validate_all([EXAMPLE] * 10, executor := Lazy(fail), task_size=1))
    assert raised.value is error
    assert [future.cancelled() for future in executor.futures] == [False] * 3 + [True] * 7


def test_files_from_and_skipped_files(tmp_path):
    (tmp_path / "a.ocp.json").write_bytes(line())
    (tmp_path / "a.ocp.json.bak").touch()
    (tmp_path / "list").write_text(f"{tmp_path}\n")
    for executor in (None, Lazy()):
        with pytest.warns(UserWarning, match="skipped 1 file"):
            [report] = ocpcheck.validate_all([], executor, files_from=tmp_path / "list")
        assert report.path == str(tmp_path / "a.ocp.json")


def test_no_path_is_no_pass():
    with pytest.raises(ValueError, match="nothing to check"):
        ocpcheck.validate_all([])
    with pytest.raises(ValueError, match="names no file"):
        list(ocpcheck.validate_all([], files_from=os.devnull))


@pytest.mark.parametrize("form", [bytes, bytearray, memoryview, gzip.compress, io.BytesIO, json.loads])
def test_a_document_is_no_path(form):
    for paths in (form(line()), [EXAMPLE, form(line())]):
        with pytest.raises(TypeError, match="pass one document to validate"):
            ocpcheck.validate_all(paths)


def test_json_text_is_no_path():
    for executor in (None, Lazy()):
        reports = list(ocpcheck.validate_all([EXAMPLE, line().decode(), EXAMPLE], executor))
        assert [report.status for report in reports] == ["pass", "unchecked", "pass"]
        assert "pass text.encode()" in reports[1].findings[0]["message"]


def test_paths_may_be_the_keys_of_a_dict():
    assert [report.ok for report in ocpcheck.validate_all({EXAMPLE: "mine"})] == [True]
