"""OCP 0.4: flows, their runs, and migration."""

import io
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest
from support import as_lines, command_rows, dicts, document, flow, run_of

import ocpcheck


@pytest.fixture(params=["here", "threads"])
def executor(request, tmp_path, monkeypatch):
    """In a folder with a flow, a run of one of its inputs, and a run of another task."""
    monkeypatch.chdir(tmp_path)
    for name, content in {"flow": flow(), "in": run_of(), "out": run_of(task="stranger")}.items():
        Path(f"{name}.json").write_bytes(as_lines(content))
    with ThreadPoolExecutor(2) as threads:
        yield threads if request.param == "threads" else None


def test_a_run_is_compared_with_its_flow_in_any_order(executor):
    for paths in itertools.permutations(["flow.json", "in.json", "out.json"]):
        reports = list(ocpcheck.validate_all(paths, executor, task_size=1))
        assert dicts(reports) == command_rows(*paths)
        assert [report.path for report in reports if not report] == ["out.json"]


def test_a_flow_at_a_url_counts_too(executor):
    fsspec.filesystem("memory").pipe("/flow.json", as_lines(flow()))
    reports = ocpcheck.validate_all(["out.json", "memory://flow.json"], executor)
    assert [report.ok for report in reports] == [False, True]


@pytest.mark.parametrize("given", ["flow.json", [Path("flow.json")], flow(), as_lines(flow()), [flow("g"), flow()]])
def test_a_flow_that_is_given_has_no_row(executor, given):
    expected = command_rows("in.json", "out.json", flow="flow.json")
    assert [row["ok"] for row in expected] == [True, False]
    assert dicts(ocpcheck.validate_all(["in.json", "out.json"], executor, flow=given)) == expected
    assert ocpcheck.validate("out.json", flow=given).to_dict() == expected[1]
    assert ocpcheck.validate(run_of(task="stranger"), flow=given).counts == expected[1]["counts"]
    assert ocpcheck.validate("out.json", flow=None).ok


def test_many_rows_wait_for_their_flow(executor):
    Path("runs.jsonl").write_bytes(as_lines(run_of(), run_of(task="stranger")) * 500)
    reports = ocpcheck.validate_all(["runs.jsonl", "flow.json"], executor, task_size=5000, max_memory="24MiB")
    assert [report.ok for report in reports] == [True, False] * 500 + [True]


def test_fail_fast_raises_for_runs_that_came_before_their_flow(executor):
    reports = ocpcheck.validate_all(["in.json", "out.json", "flow.json"], executor, fail_fast=True)
    assert [next(reports).uncompared_runs for _ in range(3)] == [None, None, 2]
    with pytest.raises(ValueError, match="2 runs were not compared.*flow="):
        next(reports)
    reports = ocpcheck.validate_all(["in.json", "out.json", "flow.json"], executor, fail_fast=True, flow="flow.json")
    assert [report.ok for report in reports] == [True, False]


def test_a_flow_is_not_overwritten_by_a_baseline(tmp_path):
    (path := tmp_path / "flow.json").write_bytes(as_lines(flow()))
    (tmp_path / "run.json").write_bytes(as_lines(run_of()))
    with pytest.raises(ValueError, match="write_baseline"):
        list(ocpcheck.validate_all(tmp_path / "run.json", flow=path, write_baseline=path))
    assert path.read_bytes() == as_lines(flow())


def test_expect_ocp():
    assert ocpcheck.validate(flow(), expect_ocp="0.4").ok
    assert not ocpcheck.validate(document(), expect_ocp="0.4").ok


@pytest.mark.parametrize("version", ["0.2", "0.3", "0.4"])
def test_migrate_to(version):
    report = ocpcheck.migrate(document(ocp=version), target := io.BytesIO(), to="0.4")
    assert (report.ok, report.ocp, json.loads(target.getvalue())["ocp"]) == (True, "0.4", "0.4")


def test_no_version_is_lowered():
    report = ocpcheck.migrate(run_of(), target := io.BytesIO())
    assert (report.ok, report.written, target.getvalue()) == (False, False, b"")
    assert "to='0.4'" in str(report)
    for to in ("0.2", "0.9"):
        with pytest.raises(ValueError, match="to: expected"):
            ocpcheck.migrate(document(), io.BytesIO(), to=to)
