"""The tables of peak memory. Every log goes through a pipe. The logs take 28 GB of disk."""

import subprocess
from pathlib import Path

import logs
from logs import SORTED, log
from measure import OCPCHECK, Run, run, table

FAULTY = f"{SORTED} --faults 7"


def check(path: Path, *flags: str, status: int = 0, rounds: int = 2) -> Run:
    """The best time and the worst peak."""
    runs = [run([*OCPCHECK, "--json", "--stats", *flags, "-"], path, status) for _ in range(rounds)]
    return Run(min(runs).seconds, max(each.mib for each in runs), runs[0].output, runs[0].errors)


def cells(result: Run) -> list[str]:
    spilled = int(result.errors.split()[-1])
    return [f"{result.mib:.1f} MiB", f"{spilled / 1e6:,.0f} MB", f"{result.seconds:.2f} s"]


def bounded(megabytes: int, budget: str) -> list[list[str]]:
    path, name = log("mixed", megabytes, FAULTY), f"{megabytes // 1000} GB mixed, sorted, with faults"
    free, bound = check(path, status=1), check(path, "--max-memory", budget, status=1)
    if free.output != bound.output:
        raise SystemExit(f"the reports on {path} differ")
    return [[name, *cells(free)], [f"the same, `--max-memory {budget}`", *cells(bound)]]


def main() -> None:
    passing = {
        "250 MB mixed": log("mixed"),
        "250 MB mixed, sorted": log("mixed", flags=SORTED),
        "2.5 GB mixed": log("mixed", 2500),
        "250 MB graph": log("graph"),
        "250 MB graph, sorted": log("graph", flags=SORTED),
        "1 GB events": log("events", 1000),
        "1 GB events, sorted": log("events", 1000, SORTED),
        "5 GB events": log("events", 5000),
        "5 GB events, sorted": log("events", 5000, SORTED),
        "a 200 MB `ext`": logs.large_member("ext"),
    }
    failing = {
        "2 million dangling references, after `nodes`": logs.dangling("dangling", nodes_first=True),
        "the same, before `nodes`": logs.dangling("dangling-forward", nodes_first=False),
    }
    subprocess.run(["sync"], check=True)
    rows = [[name, *cells(check(path))] for name, path in passing.items()]
    rows += [[name, *cells(check(path, status=1))] for name, path in failing.items()]
    budgeted = check(failing["the same, before `nodes`"], "--max-memory", "48MiB", status=1)
    rows += [["the same, `--max-memory 48MiB`", *cells(budgeted)]]
    table(["input", "peak memory", "spilled", "time"], rows + bounded(2000, "64MiB") + bounded(10_000, "256MiB"))


if __name__ == "__main__":
    main()
