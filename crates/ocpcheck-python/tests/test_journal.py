import bz2
import fcntl
import gzip
import json
import lzma
import os
import signal
import time
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import document, output, python

import ocpcheck

HEADER = {key: value for key, value in document().items() if key != "nodes"}


def node(name):
    return {"id": name, "kind": "impl"}


def test_load_gives_the_document_so_far_whatever_its_errors(tmp_path):
    with ocpcheck.Journal(tmp_path / "a.ocp.journal", sync=True) as journal:
        assert journal.load() == {}
        journal.append(nodes=[node("a"), node("b\n\ud83d")], self="a member like any other")
        journal.append(nodes=({"id": "a"},))
        assert journal.load() == {"nodes": [{"id": "a"}, node("b\n\ud83d")], "self": "a member like any other"}
    with pytest.raises(ValueError, match="closed"):
        journal.append(nodes=[])


def test_what_would_be_a_lost_line_is_refused_before_it_is_written(tmp_path):
    journal = ocpcheck.Journal(path := tmp_path / "a.ocp.journal")
    for members in ({}, {"nodes": node("a")}, {"events": None}, {"ext": {"x": float("nan")}}, {"ext": {"x": object()}}):
        with pytest.raises((TypeError, ValueError)):
            journal.append(**members)
    assert path.read_bytes() == b""
    with pytest.raises(ValueError, match="archive"):
        ocpcheck.Journal(tmp_path / "a.ocp.journal.gz")


def test_a_stray_line_is_refused(tmp_path):
    journal = ocpcheck.Journal(path := tmp_path / "a.ocp.journal")
    for members in ({"event": []}, node("a"), {"kind": ["run"]}):
        with pytest.raises(ValueError, match="OCP's members"):
            journal.append(**members)
    assert path.read_bytes() == b""
    for members in (*({key: value} for key, value in document().items()), {"kind": "run"}, {"ext": {}, "mine": 1}):
        journal.append(**members)
    assert ocpcheck.validate(path).ok


def test_load_opens_a_journal_that_does_not_assemble(tmp_path):
    (path := tmp_path / "a.ocp.journal").write_text('{"run": {"id": "r"}}\n{"event": []}\n{"run": {"id": "q"}}\n')
    assert ocpcheck.Journal(path).load() == {"run": {"id": "q"}, "event": []}


LINE = json.dumps(HEADER).encode() + b"\n"
COMPRESSED = {
    **{codec.__name__: codec.compress(LINE) for codec in (gzip, bz2, lzma, zlib)},
    "lzma alone": lzma.compress(LINE, lzma.FORMAT_ALONE),
    "torn gzip": gzip.compress(LINE)[:2],
    "empty zstd": bytes.fromhex("28b52ffd2000010000"),
    "empty lz4": bytes.fromhex("04224d1860408200000000"),
}


@pytest.mark.parametrize("codec", COMPRESSED)
def test_compressed_bytes_take_no_line_whatever_their_name(tmp_path, codec):
    journal = ocpcheck.Journal(path := tmp_path / "a.ocp.journal")
    path.write_bytes(COMPRESSED[codec])
    for call in (lambda: journal.append(nodes=[]), lambda: ocpcheck.Journal(path)):
        with pytest.raises(ValueError, match="compressed"):
            call()
    assert path.read_bytes() == COMPRESSED[codec]


def test_a_journal_whose_start_a_crash_has_zeroed_is_resumed(tmp_path):
    for start in (bytes(4096), bytes(100) + LINE[100:]):
        (path := tmp_path / "a.ocp.journal").write_bytes(start)
        ocpcheck.Journal(path).append(nodes=[])
        assert path.read_bytes().endswith(b'\n{"nodes":[]}\n')


def test_a_signal_handler_appends_while_an_append_or_a_load_is_under_way(tmp_path):
    script = """
        import signal, sys, ocpcheck
        journal, handled = ocpcheck.Journal(sys.argv[1]), []
        def handler(*_):
            ocpcheck.Journal(sys.argv[1]).append(events=[{}])
            handled.append(1)
            signal.setitimer(signal.ITIMER_REAL, 0.0005 if len(handled) < 300 else 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.0005)
        appended = 0
        while len(handled) < 300:
            journal.append(edges=[{"x": "x" * 5000}])
            appended += 1
            if appended == 20:
                journal.load()
        print(appended)
    """
    appended = int(output(script, path := tmp_path / "a.ocp.journal"))
    members = [key for line in path.read_bytes().splitlines() for key in json.loads(line)]
    assert (members.count("edges"), members.count("events")) == (appended, 300)


def test_a_signal_ends_the_wait_for_the_lock(tmp_path):
    script = """
        import signal, sys, ocpcheck
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            ocpcheck.Journal(sys.argv[1])
        except KeyboardInterrupt:
            print("interrupted")
    """
    with (path := tmp_path / "a.ocp.journal").open("ab") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        assert output(script, path) == "interrupted\n"


def test_load_reads_the_file_that_it_has_locked(tmp_path, monkeypatch):
    def salvage_once_removed(*arguments, **keywords):
        path.unlink()
        return ocpcheck.salvage(*arguments, **keywords)

    (path := tmp_path / "a.ocp.journal").write_bytes(LINE)
    monkeypatch.setattr("ocpcheck._journal.salvage", salvage_once_removed)
    assert ocpcheck.Journal(path).load() == HEADER


def test_a_failure_is_the_systems_error(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        ocpcheck.Journal(path := tmp_path / "absent/a.ocp.journal")
    assert caught.value.filename == str(path)


def test_a_torn_line_is_ended_and_warned_of(tmp_path):
    (path := tmp_path / "a.ocp.journal").write_bytes(b'{"nodes": [{"id": "to')
    journal = ocpcheck.Journal(path)
    with pytest.warns(UserWarning, match="lost lines"):
        assert journal.load() == {}
    journal.append(**HEADER)
    with path.open("ab") as other_writer:
        other_writer.write(b'{"nodes": [{"i')
    journal.append(nodes=[node("a")])
    with pytest.warns(UserWarning, match="lost lines in 2 places"):
        assert journal.load() == document(nodes=[node("a")])


def test_threads_write_whole_lines(tmp_path):
    journal = ocpcheck.Journal(path := tmp_path / "a.ocp.journal")
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda at: journal.append(nodes=[node(f"n{at}") | {"x": "x" * 100_000}]), range(200)))
    assert sorted(json.loads(line)["nodes"][0]["id"] for line in path.read_bytes().splitlines()) == sorted(
        f"n{at}" for at in range(200)
    )


# Each of four workers takes every fourth step. A step that was started, but has not ended, is taken up again.
PRODUCER = """
    import multiprocessing, os, sys, time, warnings
    import ocpcheck

    def work(journal, steps, started):
        for step in steps:
            attempt = {"id": f"a{step}", "node": f"n{step}", "status": "working"}
            if attempt["id"] not in started:
                node = {"id": f"n{step}", "kind": "impl", "ext": {"com.example.log": "x" * 50_000}}
                journal.append(nodes=[node], attempts=[attempt])
            if step > int(sys.argv[2]):
                time.sleep(100)
            journal.append(attempts=[{**attempt, "status": "done", "outcome": {"result": "done"}}])

    os.setpgrp()
    warnings.simplefilter("ignore")
    with ocpcheck.Journal(sys.argv[1]) as journal:
        started = {attempt["id"]: attempt["status"] for attempt in journal.load().get("attempts", [])}
        left = [step for step in range(400) if started.get(f"a{step}") != "done"]
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=work, args=(journal, left[at::4], started)) for at in range(4)]
        [worker.start() for worker in workers]
        [worker.join() for worker in workers]
"""


def test_a_producer_of_four_processes_is_killed_and_resumed(tmp_path):
    path, deadline = tmp_path / "run.ocp.journal", time.monotonic() + 120
    ocpcheck.Journal(path).append(**HEADER)
    with python(PRODUCER, path, "300") as producer:
        while path.stat().st_size < 5_000_000:
            assert time.monotonic() < deadline and producer.poll() is None
        os.killpg(producer.pid, signal.SIGKILL)
    # A kill seldom falls within a write, so the last line is torn here too.
    time.sleep(0.1)
    os.truncate(path, path.stat().st_size - 20)
    with pytest.warns(UserWarning, match="lost lines"):
        assert 0 < len(ocpcheck.Journal(path).load()["attempts"]) < 400

    with python(PRODUCER, path, "400") as producer:
        assert producer.wait(timeout=120) == 0
    with warnings.catch_warnings(action="ignore"):
        finished = ocpcheck.Journal(path).load()
    assert sorted(attempt["id"] for attempt in finished["attempts"]) == sorted(f"a{step}" for step in range(400))
    assert {attempt["status"] for attempt in finished["attempts"]} == {"done"}
    assert ocpcheck.validate(finished, deny_warnings=True).status == "pass"
    salvaged = ocpcheck.salvage(path, tmp_path / "run.ocp.json")
    assert (salvaged.written, salvaged.status, salvaged.ok) == (True, "pass", False)
