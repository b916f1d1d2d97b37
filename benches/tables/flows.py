"""The tables of OCP 0.4: large logs, a large flow, and many runs before their flow."""

import json
import subprocess
from pathlib import Path

from logs import SORTED, log, written
from measure import OCPCHECK, Job, race, run, table
from speed import SHAPES

HEAD = {"ocp": "0.4", "producer": {"name": "bench", "capabilities": {}}, "privacy": {"profile": "full"}}
RUNS = 500_000


def raised(path: Path) -> Path:
    """The same log at 0.4, with a `kind` beside its version."""
    with path.open(encoding="utf-8") as lines:
        changed = (line.replace('"ocp":"0.3"', '"kind":"run","ocp":"0.4"') for line in lines)
        target = written(f"{path.stem}-0.4", changed)
    if b"(ocp 0.4;" not in run([*OCPCHECK, target]).output:
        raise SystemExit(f"{target} is not of 0.4")
    return target


def flow(inputs: int) -> str:
    ids = [f"task-{at}" for at in range(inputs)]
    members = {
        "id": "f",
        "version": 1,
        "configuration": {},
        "inputs": {"ref": "tasks.jsonl", "ids": ids, "holdout": ids[::10]},
        "acceptance_rule": {"name": "done", "definition": "the tests pass"},
        "objective": {"kind": "cost_per_accepted"},
    }
    return json.dumps({**HEAD, "kind": "flow", "flow": members}) + "\n"


def run_of_flow(number: int) -> str:
    """The last run has a task that the flow lacks."""
    task = "unlisted" if number == RUNS - 1 else f"task-{number % 1000}"
    members = {"id": f"r{number}", "flow": {"id": "f", "version": 1}, "task": {"id": task}, "configuration": {}}
    return json.dumps({**HEAD, "run": members, "nodes": []}) + "\n"


def main() -> None:
    def share(path: Path) -> str:
        jobs = {"0.3": Job(OCPCHECK, path), "0.4": Job(OCPCHECK, raised(path))}
        # Writing the logs back to disk would compete with the runs.
        subprocess.run(["sync"], check=True)
        result = race(jobs, rounds=11)
        return f"{result['0.4'].speed / result['0.3'].speed:.2f}"

    orders = {"keys as in the specification": "", "sorted keys": SORTED}
    rows = [[name, *(share(log(shape, flags=flags)) for shape in SHAPES)] for name, flags in orders.items()]
    table(["at 0.4, against the same log at 0.3", *SHAPES], rows)

    rows = []
    for inputs in (250_000, 1_000_000, 4_000_000):
        path = written(f"flow-{inputs}", [flow(inputs)])
        best = min(run([*OCPCHECK, path]) for _ in range(3))
        rows.append([f"a flow with {inputs:,} input ids", f"{best.seconds:.2f} s", f"{best.mib:.0f} MiB"])
    runs = "".join(map(run_of_flow, range(RUNS)))
    for name, text in {"after": flow(1000) + runs, "before": runs + flow(1000)}.items():
        path = written(f"runs-{name}-flow", [text])
        best = run([*OCPCHECK, "--quiet", "--max-memory=64MiB", "--lines"], path, status=1)
        if f"{RUNS} passed, 1 failed".encode() not in best.output:
            raise SystemExit(best.output.decode())
        title = f"{RUNS:,} runs {name} their flow, a pipe, `--max-memory 64MiB`"
        rows.append([title, f"{best.seconds:.2f} s", f"{best.mib:.0f} MiB"])
    table(["input", "time", "peak memory"], rows)


if __name__ == "__main__":
    main()
