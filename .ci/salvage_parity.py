"""Has the reference checker judge the results of `salvage --drop-invalid`.

Usage: salvage_parity.py BINARY [COUNT [SEED]], with a Python that has the reference, and OCPCHECK_SHARED set.

Each parity mutant is salvaged. The reference must find no error in any record of the result, and must pass the result
exactly if ocpcheck does. A mutant that the reference passes must come out unchanged, and the kept and rejected records
together must be the mutant's.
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
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(os.environ["OCPCHECK_SHARED"], "tools")))
parity = importlib.import_module("parity")

LISTS = ("groups", "nodes", "edges", "attempts", "artifacts", "events")
IN_RECORD = re.compile(rf"\$\['({'|'.join(LISTS)})'\]\[(\d+)\]")


def errors(document: object) -> list[tuple[str, str]]:
    (findings,) = parity.conformance.validate_many([copy.deepcopy(document)])
    return [(found[1], found[2]) for found in findings if found[0] == "error"]


def problem(binary: str, mutant: dict[str, Any], rejects: Path) -> str | None:
    text = json.dumps(mutant).encode()
    command = [binary, "salvage", "-", "--drop-invalid", "--rejects", str(rejects)]
    ran = subprocess.run(command, input=text, capture_output=True, check=False)
    result = json.loads(ran.stdout)
    remaining = errors(result)
    if any(IN_RECORD.match(path) or code in ("E121", "E122") for code, path in remaining):
        return f"the result has {remaining}"
    if ran.returncode != bool(remaining):
        return f"exit {ran.returncode} with {remaining}"
    if not errors(mutant) and ran.stdout != text:
        return "a sound document was changed"
    for reject in map(json.loads, rejects.read_bytes().splitlines()):
        place = IN_RECORD.fullmatch(reject["path"])
        assert place, reject
        result[place[1]].insert(int(place[2]), reject["record"])
    return None if json.dumps(result).encode() == text else "the result and the rejects are not the input"


def main(binary: str, count: str = "300", seed: str = "1") -> bool:
    mutants = parity.mutants(random.Random(int(seed)), int(count), parity.SHARED / "ocp/examples")
    documents = [mutant for mutant in mutants if isinstance(mutant, dict)]
    problems, rejected = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        rejects = Path(scratch, "rejects.jsonl")
        for document in documents:
            if found := problem(binary, document, rejects):
                problems.append(f"{found} in\n{json.dumps(document)}")
            rejected += len(rejects.read_bytes().splitlines())
    assert rejected, "no mutant had an invalid record"
    print(*(found[:2000] for found in problems[:5]), sep="\n")
    print(f"{len(documents) - len(problems)} of {len(documents)} results agree, with {rejected} records left out")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
