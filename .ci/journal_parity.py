"""Compares journals with the reference checker, and runs the producer of docs/journals.md.

Usage: journal_parity.py BINARY [COUNT [SEED]], with a Python that has the reference, and OCPCHECK_SHARED set.

Each parity mutant is split, interleaved and updated into a journal. ocpcheck's findings on it must be those of the
reference on a plain merge of its lines, and `assemble` must write that merge. The updates change ids and statuses at
will, and a merge does not show that, so X014 and X015 are ignored. X013 must name exactly the stray lines.
"""

import copy
import importlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(os.environ["OCPCHECK_SHARED"], "tools")))
parity = importlib.import_module("parity")

Object = dict[str, Any]
KEYED = ("groups", "nodes", "attempts", "artifacts")
LISTS = (*KEYED, "edges", "events")
HEADER = ("ocp", "producer", "privacy", "run")
WRONG = [value for value in parity.WRONG if value is not parity.DELETE]
GROUP = 25
IGNORE = "--ignore=X014,X015"
# The member by which a record of each list names another.
REFERENCE = {"groups": "parent", "nodes": "group", "attempts": "node", "artifacts": "producer"}
CASES = ("schema error", "dangling reference", "cycle", "run", "ocp", "header last")


def id_of(name: str, record: object) -> str | None:
    found = record.get("id") if name in KEYED and isinstance(record, dict) else None
    return found if isinstance(found, str) else None


def is_stray(line: Object) -> bool:
    has_member = line.keys() & {*HEADER, *LISTS, "flow", "ext"} or line.get("kind") in ("run", "flow")
    return bool(line) and not has_member


def merge(lines: list[Object]) -> Object:
    document: Object = {}
    for name, value in (member for line in lines for member in line.items()):
        if name not in LISTS:
            document[name] = value
            continue
        records = document.setdefault(name, [])
        for record in value:
            ids = [id_of(name, earlier) for earlier in records]
            if id_of(name, record) is not None and id_of(name, record) in ids:
                records[ids.index(id_of(name, record))] = record
            else:
                records.append(record)
    return document


def spoiled(name: str, record: Object, rng: random.Random, cases: Counter[str]) -> Object:
    """Another version of a record, with a fault."""
    case = rng.choice(CASES[: 3 if name == "groups" else 2])
    cases[case] += 1
    if case == "schema error":
        return record | {rng.choice([key for key in record if key != "id"] or ["ext"]): rng.choice(WRONG)}
    return record | {REFERENCE[name]: record["id"] if case == "cycle" else "nobody"}


def split(document: Object, rng: random.Random, cases: Counter[str]) -> list[Object]:
    queues: dict[str, list[Any]] = {}
    for name, value in document.items():
        if name not in LISTS:
            is_replaced = rng.random() < 0.3
            cases[name] += is_replaced
            queues[name] = [rng.choice(["0.1", "0.2", {"id": "old"}, *WRONG])] * is_replaced + [value]
        elif isinstance(value, list):
            records = list(value)
            for record in (record for record in value if id_of(name, record) is not None and rng.random() < 0.2):
                # Mostly the fault is mended later. Sometimes it comes last, and stands.
                at = rng.randint(0, len(records) if rng.random() < 0.1 else records.index(record))
                records.insert(at, spoiled(name, record, rng, cases))
            size = rng.randint(1, 3)
            queues[name] = [records[at : at + size] for at in range(0, len(records), size)] or [[]]
    order = [name for name, queue in queues.items() for _ in queue]
    rng.shuffle(order)
    if rng.random() < 0.3:
        cases["header last"] += 1
        order.sort(key=lambda name: name in HEADER)
    lines: list[Object] = [{}]
    for name in order:
        if name in lines[-1] or rng.random() < 0.7:
            lines.append({})
        lines[-1][name] = queues[name].pop(0)
    return lines


def disagreements(binary: str, folder: Path, journals: list[list[Object]]) -> list[str]:
    paths = [folder / f"{index}.ocp.journal" for index in range(len(journals))]
    for index, (path, lines) in enumerate(zip(paths, journals, strict=True)):
        text = "".join(json.dumps(line, ensure_ascii=index % 3 == 0) + "\n" for line in lines)
        path.write_text(text, encoding="utf-8")
    documents = [merge(lines) for lines in journals]
    expected = parity.conformance.validate_many(copy.deepcopy(documents))
    report = subprocess.run([binary, "validate", "--json", IGNORE, *paths], capture_output=True, check=False)
    problems = []
    rows = json.loads(report.stdout)["files"]
    for path, lines, document, want, row in zip(paths, journals, documents, expected, rows, strict=True):
        strays = [number for number, line in enumerate(lines, 1) if is_stray(line)]
        others = [found for found in row["findings"] if found["code"] != "X013"]
        ours = parity.comparable([(found["level"], found["code"], found["path"]) for found in others])
        theirs = parity.comparable([tuple(found[:3]) for found in want])
        conforms = all(found[0] != "error" for found in want)
        if strays != [found["line"] for found in row["findings"] if found["code"] == "X013"]:
            problems.append(f"X013 is not on the lines {strays} of\n{path.read_text()}")
        elif ours != theirs or row["ok"] != (conforms and not strays):
            problems.append(f"missing {sorted(theirs - ours)}, extra {sorted(ours - theirs)} in\n{path.read_text()}")
        elif conforms:
            command = [binary, "assemble", IGNORE, "--ignore=X013", str(path)]
            assembled = subprocess.run(command, capture_output=True, check=True).stdout
            if json.dumps(json.loads(assembled)) != json.dumps(document):
                problems.append(f"another document from\n{path.read_text()}")
    return problems


def produce(binary: str, folder: Path) -> None:
    """The manual's producer writes a run while --follow watches, mends a fault, and resumes after a crash."""
    manual = (Path(__file__).parent.parent / "docs/journals.md").read_text(encoding="utf-8")
    [functions] = re.findall(r"```python\n(.*?)```", manual, flags=re.DOTALL)
    scope: Object = {}

    def ocpcheck(*arguments: str) -> int:
        return subprocess.run([binary, *arguments], capture_output=True, check=False).returncode

    os.chdir(folder)
    exec(functions, scope)  # noqa: S102 - the manual is what is tested
    append, journal = scope["append"], scope["open_journal"]("run.ocp.journal")
    append(journal, ocp="0.3", producer={"name": "me", "capabilities": {}}, privacy={"profile": "metadata_only"})
    append(journal, run={"id": "r1"}, nodes=[{"id": "build", "kind": "impl"}])
    append(journal, attempts=[{"id": "a1", "node": "build", "status": "working"}])
    append(journal, attempts=[{"id": "a1", "node": "build", "status": "done", "outcome": {"result": "done"}}])
    command = [binary, "validate", "--follow", "--format=jsonl", "run.ocp.journal"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
        assert follower.stdout
        watchdog = threading.Timer(30, follower.kill)
        watchdog.start()
        append(journal, nodes=[{"id": "check", "kind": 7}])
        finding = json.loads(follower.stdout.readline())
        assert (finding["code"], finding["path"]) == ("E010", "$['nodes'][1]['kind']"), finding
        assert ocpcheck("assemble", "run.ocp.journal", "-o", "run.ocp.json") == 1
        append(journal, nodes=[{"id": "check", "kind": "test"}])
        append(journal, run={"id": "r1", "ended_at": "2026-03-01T12:06:00Z"})
        assert json.loads(follower.stdout.readline())["status"] == "pass" and follower.wait() == 0
        watchdog.cancel()

    journal.write(b'{"nodes": [{"id": "to')
    journal.close()
    with scope["open_journal"]("run.ocp.journal") as resumed:
        append(resumed, nodes=[{"id": "resumed", "kind": "impl"}])
    assert ocpcheck("assemble", "run.ocp.journal", "-o", "run.ocp.json") == 1
    assert ocpcheck("salvage", "run.ocp.journal", "-o", "saved.ocp.journal") == 1
    assert ocpcheck("assemble", "saved.ocp.journal", "-o", "run.ocp.json") == 0
    document = json.loads(Path("run.ocp.json").read_bytes())
    assert [node["id"] for node in document["nodes"]] == ["build", "check", "resumed"]
    assert parity.conformance.validate_many([document]) == [[]]
    os.chdir(folder.parent)


def main(binary: str, count: str = "500", seed: str = "1") -> bool:
    binary, rng, cases = os.path.abspath(binary), random.Random(int(seed)), Counter[str]()
    mutants = parity.mutants(rng, int(count), parity.SHARED / "ocp/examples")
    journals = [split(mutant, rng, cases) for mutant in mutants if isinstance(mutant, dict)]
    assert all(cases[case] for case in CASES), cases
    with tempfile.TemporaryDirectory() as scratch:
        groups = (journals[at : at + GROUP] for at in range(0, len(journals), GROUP))
        problems = [problem for group in groups for problem in disagreements(binary, Path(scratch), group)]
        produce(binary, Path(scratch))
    print(*(problem[:2000] for problem in problems[:5]), sep="\n")
    print(f"{len(journals) - len(problems)} of {len(journals)} journals agree, and the manual's producer works")
    print("cases:", ", ".join(f"{cases[case]} {case}" for case in CASES))
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
