"""The tables of docs/performance.md."""

import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import logs
from logs import BENCH, RELEASE, SORTED, log
from measure import OCPCHECK, Command, Run, run, table

SHAPES = ("mixed", "events", "graph")
REFERENCE: Command = (BENCH / "reference/bin/loopmath", "ocp", "validate")


@dataclass(frozen=True)
class Job:
    command: Command
    input: Path
    is_piped: bool = False

    def once(self) -> Run:
        return run([*self.command, "-"], self.input) if self.is_piped else run([*self.command, self.input])


@dataclass(frozen=True)
class Best:
    speed: float
    mib: float


def race(jobs: Mapping[str, Job], rounds: int = 5) -> dict[str, Best]:
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    for path in {job.input for job in jobs.values()}:
        subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
    runs = zip(*([job.once() for job in jobs.values()] for _ in range(rounds)), strict=True)
    bests = zip(jobs.items(), map(min, runs), strict=True)
    return {name: Best(job.input.stat().st_size / 1e6 / best.seconds, best.mib) for (name, job), best in bests}


def peers(shape: str) -> dict[str, Best]:
    [schema] = logs.packaged("**/ocp-v0.3.schema.json")
    commands: dict[str, Command] = {
        "ocpcheck": OCPCHECK,
        "ocpcheck, 1 thread": (*OCPCHECK, "--threads=1"),
        "bare parse": (RELEASE / "bare-parse",),
        "Blaze, schema only": (BENCH / "blaze/bin/jsonschema", "validate", "--fast", schema),
        "jsonschema crate, schema only": (BENCH / "peers/release/jsonschema-peer", schema),
    }
    results = race({name: Job(command, log(shape)) for name, command in commands.items()})
    return results | race({"reference, 10 MB, one run": Job(REFERENCE, log(shape, 10))}, rounds=1)


def variants(shape: str) -> dict[str, Job]:
    inputs = {
        "plain": log(shape),
        "sorted keys": log(shape, flags=SORTED),
        "one line": log(shape, flags="--one-line"),
        "pretty-printed": logs.pretty(shape),
        "non-ASCII escaped": logs.rewritten(shape, "escaped", lambda _, line: line.replace("é", "\\u00e9")),
        "a big integer in every 1,000th record": logs.sprinkled(shape, "integers", "9" * 30),
        "a lone surrogate in every 1,000th record": logs.sprinkled(shape, "surrogates", '"\\ud83d"'),
        "edges shuffled": logs.shuffled(shape),
    }
    jobs = {name: Job(OCPCHECK, path) for name, path in inputs.items()}
    return jobs | {
        "a pipe": Job(OCPCHECK, log(shape), is_piped=True),
        "--strict": Job((*OCPCHECK, "--strict"), log(shape)),
    }


def ratios(results: list[dict[str, Best]], pairs: Mapping[str, tuple[str, str]]) -> Iterator[list[str]]:
    for title, (name, base) in pairs.items():
        yield [title, *(f"{result[name].speed / result[base].speed:.2f}" for result in results)]


def main() -> None:
    jobs, files = [variants(shape) for shape in SHAPES], logs.recorded_runs()
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)

    results = [peers(shape) for shape in SHAPES]
    cell = "{0.speed:,.{1}f} MB/s, {0.mib:,.0f} MiB".format
    table(["", *SHAPES], ([name, *(cell(of[name], int(of[name].speed < 10)) for of in results)] for name in results[0]))
    bases = {"Blaze": "Blaze, schema only", "the bare parse": "bare parse", "1 thread": "ocpcheck, 1 thread"}
    table(["ocpcheck against", *SHAPES], ratios(results, {title: ("ocpcheck", base) for title, base in bases.items()}))

    forms = {name: (name, "plain") for name in jobs[0] if name != "plain"}
    table(["against the plain log", *SHAPES], ratios([race(each) for each in jobs], forms))

    ours, theirs = (min(run([*command, *files]) for _ in range(5)).seconds for command in (OCPCHECK, REFERENCE))
    print(
        f"{len(files):,} recorded runs: {ours * 1000:.0f} ms against {theirs:.1f} s, {theirs / ours:.0f}x\n", flush=True
    )

    shares = [log(shape, flags=flags) for shape in SHAPES for flags in ("", SORTED)]
    subprocess.run([RELEASE / "stage-shares", *shares], check=True)


if __name__ == "__main__":
    main()
