"""Compares ocpcheck on OCP 0.4 with two oracles, as no reference that knows 0.4 can be installed.

Usage: parity_0_4.py SHARED BINARY SWEEP MUTANTS. SWEEP is -1 for the whole sweep.

- One wrong value at each place of a fullest run and a fullest flow: the paths of E010 against jsonschema's.
- The recorded runs and mutants of 0.3, raised to 0.4: every finding against the reference's at 0.3.
"""

import collections
import copy
import json
import random
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

Document = dict[str, Any]
Findings = list[tuple[str, ...]]
RUN_MEMBERS = ("run", "groups", "nodes", "edges", "attempts", "artifacts", "events")
GROUP = 25


def groups(documents: Iterable[Document]) -> Iterator[list[Document]]:
    rest = iter(documents)
    while group := list(islice(rest, GROUP)):
        yield group


def findings(binary: str, documents: list[Document]) -> list[Findings]:
    """Every other document has sorted keys, which put `flow` before `kind`, and `ocp` after the lists."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.ocp.json") for at in range(len(documents))]
        for at, (path, document) in enumerate(zip(paths, documents, strict=True)):
            # The padding makes a document too long for its version to be looked up before it is read.
            path.write_text(json.dumps(document, sort_keys=at % 2 == 0) + " " * (70_000 if at % 4 == 0 else 0))
        report = subprocess.run([binary, "validate", "--json", *paths], capture_output=True, check=False).stdout
    return [[(it["level"], it["code"], it["path"]) for it in row["findings"]] for row in json.loads(report)["files"]]


def sweep(parity: dict[str, Any], schema: Document, count: int) -> Iterator[Document]:
    whole = json.loads(json.dumps(parity["fullest"](schema, schema["$defs"])))
    whole["flow"]["digest"] = whole["run"]["flow"]["digest"] = "flw_0123456789ab"
    flow = {**{key: value for key, value in whole.items() if key not in RUN_MEMBERS}, "kind": "flow"}
    long = tuple("é" * (length + over) for length in parity["LENGTHS"] for over in (0, 1))
    edits = [
        (base, path, new)
        for base in (whole, flow)
        for path, old in parity["places"](base)
        for new in parity["WRONG"] + (long if isinstance(old, str) else ())
        if path != ("ocp",)
    ]
    # The kinds, and the members that a flow document may not have, are in every sample.
    always: list[tuple[Any, tuple[str], Any]] = [(whole, ("kind",), "flow"), (flow, ("kind",), "run")]
    empty: tuple[object, ...] = (None, [], {})
    always += [(flow, (key,), value) for key in RUN_MEMBERS for value in (*empty, whole[key])]
    for base, path, new in always + (edits if count < 0 else random.Random(4).sample(edits, count)):
        document = copy.deepcopy(base)
        parity["put"](document, path, new)
        yield document


def against_the_schema(parity: dict[str, Any], schema: Document, binary: str, count: int) -> Iterator[str | None]:
    """Gives the difference for each document, or None."""
    validator = Draft202012Validator(schema)
    for group in groups(sweep(parity, schema, count)):
        for document, found in zip(group, findings(binary, group), strict=True):
            ours = collections.Counter(path for _, code, path in found if code == "E010")
            errors = validator.iter_errors(document)
            theirs = collections.Counter("$" + "".join(f"[{step!r}]" for step in it.absolute_path) for it in errors)
            yield None if ours == theirs else f"missing {list(theirs - ours)}, extra {list(ours - theirs)}"


def against_the_reference(parity: dict[str, Any], shared: Path, binary: str, count: int) -> Iterator[str | None]:
    documents = [*parity["real"](), *parity["mutants"](random.Random(4), count, shared / "ocp/examples")]
    for group in groups(document for document in documents if document.get("ocp") == "0.3"):
        raised = findings(binary, [{**document, "ocp": "0.4"} for document in group])
        for found, judged in zip(raised, parity["conformance"].validate_many(group), strict=True):
            ours, theirs = parity["comparable"](found), parity["comparable"]([tuple(it[:3]) for it in judged])
            yield None if ours == theirs else f"missing {list(theirs - ours)}, extra {list(ours - theirs)}"


def tell(outcomes: Iterable[str | None], what: str) -> bool:
    """Returns whether all agree."""
    listed = list(outcomes)
    differences = [difference for difference in listed if difference]
    print(*differences[:10], f"{len(listed) - len(differences)} of {len(listed)} {what}", sep="\n")
    return bool(listed) and not differences


def main(shared: str, binary: str, swept: str, mutants: str) -> int:
    parity = runpy.run_path(str(Path(shared, "tools/parity.py")))
    schema = json.loads(Path(shared, "ocp-0.4/ocp-v0.4.schema.json").read_text(encoding="utf-8"))
    results = [
        tell(against_the_schema(parity, schema, binary, int(swept)), "documents of 0.4 agree with jsonschema"),
        tell(against_the_reference(parity, Path(shared), binary, int(mutants)), "raised documents agree"),
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
