"""The parity sweep, with clean records before the changed one, so that the scanner has learned when the fault comes.

Usage: warm_parity.py PARITY_PY BINARY COUNT [JUDGE]. COUNT is -1 for the whole sweep. The judge is the reference, or
else another ocpcheck binary, which is much quicker.
"""

import collections
import json
import random
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

Document = dict[str, Any]
Findings = list[tuple[str, ...]]
LISTS = ("groups", "nodes", "edges", "attempts", "artifacts", "events")
SPACINGS: list[dict[str, Any]] = [
    {"separators": (",", ":")},
    {},
    {"indent": 2},
    {"indent": "\t", "sort_keys": True},
    {"separators": (" , ", " :  "), "sort_keys": True, "ensure_ascii": False},
]
GROUP = 200


def warmed(documents: list[Document]) -> Iterator[Document]:
    """Each list gets the records that most documents of its version have there, twice, and then its own, twice."""
    seen: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for document in documents:
        for name in LISTS:
            seen[f"{document.get('ocp')} {name}"][json.dumps(document.get(name))] += 1
    for document in documents:
        for name in LISTS:
            usual = json.loads(seen[f"{document.get('ocp')} {name}"].most_common(1)[0][0])
            if isinstance(document.get(name), list) and isinstance(usual, list):
                document[name] = 2 * usual + 2 * document[name]
        yield document


def findings(binary: str, paths: list[Path]) -> list[Findings]:
    report = subprocess.run([binary, "validate", "--json", *paths], capture_output=True, check=False).stdout
    return [[(it["level"], it["code"], it["path"]) for it in row["findings"]] for row in json.loads(report)["files"]]


def main(parity_path: str, binary: str, count: str, judge: str = "") -> int:
    parity = runpy.run_path(parity_path)
    documents = warmed(list(parity["sweep"](random.Random(2), int(count))))
    total = agreed = 0
    with tempfile.TemporaryDirectory() as folder:
        while group := list(islice(documents, GROUP)):
            paths = [Path(folder, f"{at}.ocp.json") for at in range(len(group))]
            for at, (path, document) in enumerate(zip(paths, group, strict=True)):
                path.write_text(json.dumps(document, **SPACINGS[(total + at) % len(SPACINGS)]), encoding="utf-8")
            judged = findings(judge, paths) if judge else parity["conformance"].validate_many(group)
            for document, ours, theirs in zip(group, findings(binary, paths), judged, strict=True):
                is_same = parity["comparable"](ours) == parity["comparable"]([tuple(it[:3]) for it in theirs])
                total, agreed = total + 1, agreed + is_same
                if not is_same and total - agreed <= 5:
                    print(json.dumps(document))
    print(f"{agreed} of {total} warmed documents agree")
    return int(agreed < total or total == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
