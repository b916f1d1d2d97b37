"""Compares `ocpcheck migrate` with `loopmath ocp migrate`, on the examples of OCP 0.1 and 0.2 and on mutants of them.

The reference infers more than ocpcheck adds, so it must give the same document from our result as from the original.
Where we write nothing, it must not either. Run this with a Python that has loopmath, and name the ocpcheck binary.
"""

import argparse
import copy
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SHARED = Path(os.environ.get("OCPCHECK_SHARED", Path(__file__).resolve().parents[2] / "shared"))
REFERENCE = Path(sys.executable).with_name("loopmath")
NOTE = "dev.loopmath.migration"
WRONG: tuple[Any, ...] = (None, True, 7, "", "zz", [], {}, {"tier": "verified"})
ODD = {"big": 10**30, "small": 1e-7, "text": 'é 😀 "ocp": \\', "edges": [{}], "run": {"ext": {}}, "ocp": "0.1"}
SPELLINGS: tuple[dict[str, Any], ...] = ({}, {"indent": 2}, {"separators": (",", ":")}, {"indent": "\t"})


def objects(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects(part)


def shuffled(value: object, rng: random.Random) -> object:
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(item, rng) for item in value] if isinstance(value, list) else value


def mutant(example: dict[str, Any], rng: random.Random) -> str:
    """Changes what a migration reads or writes, and sometimes breaks one value."""
    document = copy.deepcopy(example)
    document["ocp"] = rng.choice((*["0.1"] * 8, *["0.2"] * 4, "0.3", "0.9"))
    document["producer"].setdefault("capabilities", {})
    ids = [node["id"] for node in document["nodes"]]
    if len(ids) > 1 and rng.random() < 0.5:
        document.setdefault("edges", []).append({"from": ids[0], "to": ids[-1], "kind": "spawn", "tier": "verified"})
    for edge in document.get("edges", []):
        if rng.random() < (0.6 if document["ocp"] == "0.1" else 0.05):
            edge.pop("tier", None)
    if rng.random() < 0.5:
        document["run"]["ext"] = rng.choice(({}, {"com.example.x": ODD}, {NOTE: {"from": "earlier"}}, {NOTE: None}))
    if rng.random() < 0.3:
        document["run"]["labels"] = {"task": "t1", "type": "bug_fix", "repo": "shop"}
    if rng.random() < 0.5:
        rng.choice([document, document["run"], *document.get("edges", [])])["unknown"] = ODD
    document = copy.deepcopy(document)
    if rng.random() < 0.3 and (broken := rng.choice(list(objects(document)))):
        broken[rng.choice(list(broken))] = rng.choice(WRONG)
    is_sorted, is_ascii = rng.random() < 0.4, rng.random() < 0.5
    return json.dumps(shuffled(document, rng), sort_keys=is_sorted, ensure_ascii=is_ascii, **rng.choice(SPELLINGS))


def migrate(command: list[str | Path], inputs: Path, out: Path) -> dict[str, Path]:
    """Returns the results that were written, by name."""
    done = subprocess.run(
        [*command, *sorted(inputs.iterdir()), "--out", out, "--json"], capture_output=True, check=False
    )
    if done.returncode not in (0, 1) or not done.stdout:
        raise SystemExit(f"{command[0]} exited with {done.returncode}: {done.stderr[-500:]!r}")
    return {Path(row["in"]).name: Path(row["out"]) for row in json.loads(done.stdout)["files"] if row["ok"]}


def value(path: Path | None) -> str | None:
    """As text, in which 1, 1.0 and true differ."""
    return json.dumps(json.loads(path.read_bytes()), sort_keys=True) if path else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ocpcheck", type=Path)
    parser.add_argument("--mutants", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    texts = (path.read_text(encoding="utf-8") for path in sorted((SHARED / "ocp/examples").rglob("*.ocp.json")))
    examples = [text for text in texts if json.loads(text)["ocp"] in ("0.1", "0.2")]
    rng = random.Random(args.seed)
    documents = examples + [mutant(json.loads(rng.choice(examples)), rng) for _ in range(args.mutants)]
    with tempfile.TemporaryDirectory() as name:
        scratch, ocpcheck = Path(name), [args.ocpcheck, "migrate"]
        reference: list[str | Path] = [REFERENCE, "ocp", "migrate", "--home", scratch / "home"]
        (scratch / "old").mkdir()
        originals = {f"{number:05}.ocp.json": text for number, text in enumerate(documents)}
        for name, text in originals.items():
            (scratch / "old" / name).write_text(text, encoding="utf-8")
        ours = migrate(ocpcheck, scratch / "old", scratch / "ours")
        twice = migrate(ocpcheck, scratch / "ours", scratch / "twice")
        direct = migrate(reference, scratch / "old", scratch / "direct")
        after_ours = migrate(reference, scratch / "ours", scratch / "after")
        wrong = {name for name in originals if value(direct.get(name)) != value(after_ours.get(name))}
        wrong |= {name for name in ours if name not in twice or twice[name].read_bytes() != ours[name].read_bytes()}

    for name in sorted(wrong)[:5]:
        print(f"{name}: written by ocpcheck: {name in ours}, by the reference: {name in direct}\n{originals[name]}")
    print(f"{len(examples)} examples and {args.mutants} mutants: {len(ours)} migrated, {len(wrong)} disagreements")
    sys.exit(bool(wrong) or len(ours) < len(documents) // 4)


if __name__ == "__main__":
    main()
