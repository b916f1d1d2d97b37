"""Runs the examples of docs/python.md."""

import re
import subprocess
import sys

import pytest
from support import ROOT, line

PAGE = (ROOT / "docs/python.md").read_text()
# Each example, and the output that the page shows after it.
EXAMPLES = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE, re.DOTALL)


def test_every_example_is_found():
    assert len(EXAMPLES) == PAGE.count("```python") > 3


@pytest.mark.parametrize(("code", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(code, output, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.ocp.json").write_bytes(line(nodes=[{"id": "build", "kind": "impl", "group": "teem"}]))
    (tmp_path / "logs/b.ocp.jsonl").write_bytes(line() + line(nodes=[{"id": "a"}, {"id": "b"}]) * 2)
    (tmp_path / "crashed.ocp.json").write_bytes(line(nodes=[{"id": id, "kind": "impl"} for id in "abc"])[:-9])
    (tmp_path / "example.py").write_text(code)
    runner = ["-m", "pytest"] if "def test_" in code else []
    command = [sys.executable, *runner, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert runner or [line.rstrip() for line in done.stdout.splitlines()] == output.splitlines()
