"""The tables of `migrate` and `salvage`. An argument scales the logs, for a trial."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import logs
from logs import BENCH, RELEASE, SORTED, log
from measure import OCPCHECK, Command, Job, race, results_folder, table, to_file

SHAPES = ("mixed", "events", "graph")
MIGRATE: Command = (RELEASE / "ocpcheck", "migrate")
SALVAGE: Command = (RELEASE / "ocpcheck", "salvage")
REFERENCE: Command = (BENCH / "reference/bin/loopmath", "ocp", "migrate")


def old(source: Path) -> Path:
    """The log as one of 0.1, in which no edge has a tier."""

    def text() -> Iterator[str]:
        with source.open(encoding="utf-8") as lines:
            for line in lines:
                is_edge = '{"from":' in line
                yield re.sub(r',"tier":"\w+"', "", line) if is_edge else line.replace('"ocp":"0.3"', '"ocp":"0.1"')

    return logs.written(f"{source.stem}-old", text())


def cut(source: Path) -> Path:
    """The log without its last hundredth."""

    def write(path: Path) -> None:
        with path.open("wb") as out:
            subprocess.run(["head", "-c", str(source.stat().st_size // 100 * 99), source], stdout=out, check=True)

    return logs.made(f"{source.stem}-cut.json", write)


def speed_jobs(shape: str, megabytes: int, out: Path, header: Path) -> dict[str, Job]:
    plain, in_order = log(shape, megabytes), log(shape, megabytes, SORTED)
    migrate, salvage = (*MIGRATE, "--out", out), (*SALVAGE, "-o", out / "saved.json")
    return {
        "validate": Job(OCPCHECK, plain),
        "migrate": Job(migrate, old(plain)),
        "migrate, sorted keys": Job(migrate, old(in_order)),
        "migrate, sorted keys, a pipe to standard output": Job(to_file(MIGRATE, out / "new"), old(in_order), True),
        "salvage": Job(salvage, cut(plain)),
        "salvage --drop-dangling, sorted keys": Job(
            (*salvage, "--header", header, "--drop-dangling"), cut_end(in_order)
        ),
        "salvage --drop-invalid, faults in 1% of the events": Job((*salvage, "--drop-invalid"), spoiled(plain)),
    }


def spoiled(source: Path) -> Path:
    """The log with a time that is no time in every hundredth event."""

    def text() -> Iterator[str]:
        events = 0
        with source.open(encoding="utf-8") as lines:
            for line in lines:
                is_event = '{"at":"' in line
                events += is_event
                yield line.replace('{"at":"', '{"at":"about ') if is_event and events % 100 == 0 else line

    return logs.written(f"{source.stem}-spoiled", text())


def cut_end(source: Path) -> Path:
    """A sorted log up to its last node. The list is still open, so every edge and event is looked at."""

    def text() -> Iterator[str]:
        with source.open(encoding="utf-8") as lines:
            previous = ""
            for line in lines:
                if line.startswith('"ocp"'):
                    yield previous.removesuffix("],\n")
                    return
                yield previous
                previous = line

    return logs.written(f"{source.stem}-cut-end", text())


def against_validate(jobs: dict[str, Job], out: Path) -> dict[str, str]:
    bests = race({name: replace(job, out=out) for name, job in jobs.items()})
    return {name: f"{best}, {best.speed / bests['validate'].speed:.2f}" for name, best in bests.items()}


def once(job: Job, out: Path) -> str:
    return str(race({"job": replace(job, out=out)}, rounds=1)["job"])


def main() -> None:
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    small, usual, large = (max(1, round(megabytes * scale)) for megabytes in (10, 250, 2000))
    with results_folder() as out:
        scratch, header = out.parent, out.with_name("header.json")
        header.write_text(f"{{{logs.HEAD}}}".replace("{}", '{"groups":true,"events":true}'))

        jobs = [speed_jobs(shape, usual, out, header) for shape in SHAPES]
        # Writing the logs back to disk would compete with the first runs.
        subprocess.run(["sync"], check=True)
        results = [against_validate(each, out) for each in jobs]
        table([f"{usual} MB, against validate", *SHAPES], ([name, *(of[name] for of in results)] for name in jobs[0]))

        beside = {"ocpcheck migrate": MIGRATE, "loopmath ocp migrate": (*REFERENCE, "--home", scratch / "home")}
        rows = {
            name: [Job((*it, "--out", out), old(log(shape, small))) for shape in SHAPES] for name, it in beside.items()
        }
        table([f"{small} MB, one run", *SHAPES], ([name, *(once(it, out) for it in rows[name])] for name in rows))

        source, budget = log("mixed", large, SORTED), "--max-memory=64MiB"
        salvage = (*SALVAGE, budget, "--header", header, "--drop-dangling", "-o", out / "saved.json")
        piped = {
            "migrate": Job(to_file((*MIGRATE, budget), out / "new"), old(source), is_piped=True),
            "salvage --drop-dangling": Job(salvage, cut_end(source), is_piped=True),
            "salvage --drop-invalid, faults in 1% of the events": Job(
                (*SALVAGE, budget, "--drop-invalid", "-o", out / "saved.json"), spoiled(source), is_piped=True
            ),
        }
        head = [f"{large:,} MB, sorted keys, a pipe, {budget}", "mixed"]
        table(head, ([name, once(job, out)] for name, job in piped.items()))


if __name__ == "__main__":
    main()
