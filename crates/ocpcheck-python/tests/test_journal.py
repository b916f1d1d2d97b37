import json
import os
import signal
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import document, python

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
    assert ocpcheck.salvage(path, tmp_path / "run.ocp.json").ok
