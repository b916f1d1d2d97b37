"""The tables on other forms of the logs, spilling, errors, and where the time goes."""

import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

import logs
from logs import RELEASE, SORTED, log
from measure import OCPCHECK, Best, Job, race, table

SHAPES = ("mixed", "events", "graph")


def variants(shape: str) -> dict[str, Job]:
    inputs = {
        "plain": log(shape),
        "sorted keys": log(shape, flags=SORTED),
        "one line": log(shape, flags="--one-line"),
        "pretty-printed": logs.pretty(shape),
        "non-ASCII escaped": logs.rewritten(shape, "escaped", lambda _, line: line.replace("é", "\\u00e9")),
        "a big integer in every 1,000th record": logs.sprinkled(shape, "integers", "9" * 30),
        "a lone surrogate in every 1,000th record": logs.sprinkled(shape, "surrogates", '"\\ud83d"'),
        "a warning in every 100th record": logs.warned(shape),
        "each record's keys in a random order": logs.reordered(shape),
        "edges shuffled": logs.shuffled(shape),
    }
    jobs = {name: Job(OCPCHECK, path) for name, path in inputs.items()}
    return jobs | {
        "`--strict`": Job((*OCPCHECK, "--strict"), log(shape)),
        "a pipe": Job(OCPCHECK, log(shape), is_piped=True),
        "that pipe into `wc -l` instead": Job(("wc", "-l"), log(shape), is_piped=True),
    }


def other_inputs() -> dict[str, Job]:
    long, lines = logs.long_records(), logs.recorded_json_lines()
    return {
        "mixed": Job(OCPCHECK, log("mixed")),
        "a top-level `ext` of 200 MB": Job(OCPCHECK, logs.large_member("ext")),
        "an unknown member of 200 MB": Job(OCPCHECK, logs.large_member("unknown")),
        "records of 100 KB to 2 MB, each an `ext` of small objects": Job(OCPCHECK, long),
        "the same, `--max-memory 256MiB`": Job((*OCPCHECK, "--max-memory=256MiB"), long),
        "the recorded runs as 250 MB of JSON Lines": Job(OCPCHECK, lines),
    }


def spilling() -> dict[str, tuple[Job, Job]]:
    """Each input without a budget, and with one that its ids outgrow."""
    cases = {
        "graph": (log("graph"), 0),
        "graph, sorted": (log("graph", flags=SORTED), 0),
        "real": (logs.real(), 0),
        "3 million nodes, each twice": (logs.duplicates(), 1),
    }
    bounded = (*OCPCHECK, "--max-memory=40MiB")
    return {
        name: (Job(OCPCHECK, path, status=status), Job(bounded, path, status=status))
        for name, (path, status) in cases.items()
    }


def floods(shape: str) -> dict[str, Path]:
    return {
        "a wrong value": logs.erring(shape),
        "a retired `ext` key": logs.erring_in_ext(shape),
        "a wrong value in a repeated field": logs.erring_twice(shape),
        "a retired key in an unknown member": logs.erring_on_tape(shape),
    }


def ratio(job: Job, base: Job) -> str:
    result = race({"job": job, "base": base}, rounds=3)
    return f"{result['job'].speed / result['base'].speed:.2f}"


def ratios(results: list[dict[str, Best]], pairs: Mapping[str, tuple[str, str]]) -> Iterator[list[str]]:
    for title, (name, base) in pairs.items():
        yield [title, *(f"{result[name].speed / result[base].speed:.2f}" for result in results)]


def main() -> None:
    jobs, others, spills = [variants(shape) for shape in SHAPES], other_inputs(), spilling()
    flooded = floods("mixed")
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)

    forms = {name: (name, "plain") for name in jobs[0] if name != "plain"}
    table(["against the plain log", *SHAPES], ratios([race(each) for each in jobs], forms))
    forms = {name: (name, "mixed") for name in others if name != "mixed"}
    table(["against mixed", "share"], ratios([race(others, rounds=3)], forms))
    table(["time under `--max-memory 40MiB`", "times"], ([name, ratio(*pair)] for name, pair in spills.items()))

    clean = Job(OCPCHECK, log("mixed"))
    rows = ([name, ratio(Job(OCPCHECK, path, status=1), clean)] for name, path in flooded.items())
    table(["an error in every record of mixed, against", "the clean log"], rows)

    shares = [*(log(shape, flags=flags) for shape in SHAPES for flags in ("", SORTED)), logs.real()]
    subprocess.run([RELEASE / "stage-shares", *shares], check=True)


if __name__ == "__main__":
    main()
