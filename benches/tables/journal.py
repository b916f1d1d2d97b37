"""The tables of journals. The logs take 7 GB of disk, and a pipe 3 GB more while it is checked.

Give two sizes in MB to use them in place of 200 and 2000.
"""

import heapq
import json
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import logs
from logs import BENCH, RELEASE, log
from measure import OCPCHECK, Command, Job, Run, race, run, table

# So many attempts are working at once.
AT_WORK = 50
FAULTY = "--faults 7"


def members(document: Path) -> Iterator[tuple[str, int, int]]:
    """The name, offset and number of lines of each top-level member. The log has one record a line."""
    name, start, count, offset = "", 0, 0, 0
    with document.open("rb") as lines:
        for line in lines:
            if offset == 0 or line.startswith(b'"'):
                if name:
                    yield name, start, count
                name, start, count = line.split(b'"', 2)[1].decode(), offset, 0
            count, offset = count + 1, offset + len(line)
    yield name, start, count


def pieces(document: Path, name: str, start: int, count: int) -> Iterator[tuple[float, str]]:
    """A member's lines in the journal, each with how far the run has come when it is written."""
    with document.open(encoding="utf-8") as lines:
        lines.seek(start)
        is_list = False
        for index, line in enumerate(islice(lines, count)):
            # Without the comma or the root's closing brace.
            value = line[:-2] if index else line[:-2].split(":", 1)[1]
            if index == 0 and (is_list := value.startswith("[")):
                value = value[1:]
            if is_list:
                value = f"[{value}" if index == count - 1 else f"[{value}]"
            yield index / count if is_list else -1, f'{{"{name}":{value}}}\n'


def twice(attempts: Iterator[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    """Each attempt as it starts, and a little later as it ends."""
    at_work: deque[str] = deque()
    for progress, line in attempts:
        [attempt] = json.loads(line)["attempts"]
        started = {key: value for key, value in attempt.items() if key not in ("ended_at", "outcome", "cost")}
        yield progress, json.dumps({"attempts": [started | {"status": "working"}]}, separators=(",", ":")) + "\n"
        at_work.append(line)
        if len(at_work) > AT_WORK:
            yield progress, at_work.popleft()
    yield from ((1, line) for line in at_work)


def journal(megabytes: int, flags: str = "") -> Path:
    """The journal of a mixed log of that size, with its lists interleaved."""
    document = log("mixed", megabytes, flags)

    def write(path: Path) -> None:
        lists = {member[0]: pieces(document, *member) for member in members(document)}
        lists["attempts"] = twice(lists["attempts"])
        with path.open("w", encoding="utf-8") as out:
            out.writelines(line for _, line in heapq.merge(*lists.values(), key=lambda piece: piece[0]))

    return logs.made(f"{document.stem}-journal.ocp.journal", write)


def speeds(megabytes: int) -> Iterator[list[str]]:
    path, target = journal(megabytes), BENCH / "assembled.ocp.json"
    assemble: Command = (RELEASE / "ocpcheck", "assemble", "-o", target)
    subprocess.run(["sync"], check=True)
    results = race(
        {
            "validate the document": Job(OCPCHECK, log("mixed", megabytes)),
            "validate the journal": Job(OCPCHECK, path),
            "the same, from a pipe": Job((*OCPCHECK, "--journal"), path, is_piped=True),
            "the same, from a file, in `jsonl`": Job((*OCPCHECK, "--format=jsonl"), path),
            "assemble it into a file": Job(assemble, path),
        }
    )
    target.unlink()
    for name, best in results.items():
        yield [name, f"{best.speed:,.0f}", f"{best.speed / results['validate the document'].speed:.2f}"]


def check(path: Path, is_piped: bool, *flags: str) -> Run:
    """The best time and the worst peak."""
    source: Command = ("--stdin-name", path, "-") if is_piped else (path,)
    runs = [run([*OCPCHECK, "--json", *flags, *source], path if is_piped else None, status=1) for _ in range(2)]
    return Run(min(runs).seconds, max(each.mib for each in runs), runs[0].output, runs[0].errors)


def budgets(megabytes: int) -> Iterator[list[str]]:
    path = journal(megabytes, FAULTY)
    subprocess.run(["sync"], check=True)
    results = {
        "a file": check(path, False),
        "a file, `--max-memory 64MiB`": check(path, False, "--max-memory=64MiB"),
        "a pipe, `--max-memory 64MiB`": check(path, True, "--max-memory=64MiB"),
    }
    if len({result.output for result in results.values()}) > 1:
        raise SystemExit(f"the reports on {path} differ")
    size = path.stat().st_size / 1e6
    for name, result in results.items():
        yield [
            f"{size:,.0f} MB, {name}",
            f"{result.mib:.1f} MiB",
            f"{result.seconds:.2f} s",
            f"{size / result.seconds:,.0f}",
        ]


def main() -> None:
    small, large = map(int, sys.argv[1:] or (200, 2000))
    table(["", "MB/s of its input", "against the document"], speeds(small))
    table(["journal with faults", "peak memory", "time", "MB/s"], [*budgets(small), *budgets(large)])


if __name__ == "__main__":
    main()
