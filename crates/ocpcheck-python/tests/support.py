"""Documents to check, and the installed command as the judge of what their rows should be."""

import json
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[3]
TESTDATA = ROOT / "testdata"
EXAMPLE = TESTDATA / "example.ocp.json"
COMMAND = Path(sysconfig.get_path("scripts")) / "ocpcheck"


def document(run="r", slate=None, task="t", **members):
    head = {"ocp": "0.3", "producer": {"name": "me", "capabilities": {}}, "privacy": {"profile": "full"}}
    in_slate = {"task": {"id": task}, "slate": {"id": slate, "members": ["r", "q"]}} if slate else {}
    return {**head, "run": {"id": run, **in_slate}, "nodes": [], **members}


def line(**arguments):
    return json.dumps(document(**arguments)).encode() + b"\n"


def flow(name="f", inputs=("t",)):
    rules = {"configuration": {}, "acceptance_rule": {"name": "n", "definition": "d"}, "objective": {"kind": "k"}}
    body = {"id": name, "version": 1, "inputs": {"ref": "r", "ids": list(inputs)}, **rules}
    return {
        key: value for key, value in document(ocp="0.4", kind="flow", flow=body).items() if key not in ("run", "nodes")
    }


def run_of(name="f", task="t"):
    run = {"id": "r", "flow": {"id": name, "version": 1}, "configuration": {}, "task": {"id": task}}
    return document(ocp="0.4") | {"run": run}


def as_lines(*documents):
    return b"".join(json.dumps(each).encode() + b"\n" for each in documents)


def flags(keywords):
    for name, value in keywords.items():
        for item in value if isinstance(value, list) else [value]:
            yield "--" + name.replace("_", "-") + ("" if item is True else f"={item}")


def command_rows(*paths, stdin=None, **keywords):
    command = [COMMAND, "validate", "--json", *flags(keywords), *paths]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["files"]


def dicts(reports):
    return [report.to_dict() for report in reports]


def python(script, *arguments):
    """Starts a script in an interpreter of its own."""
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def output(script, *arguments):
    """What a script prints, in an interpreter of its own. A crash or a hang fails the test."""
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout
