"""The inputs that suit no fast path, on one thread, beside another binary if one is named."""

import argparse
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import logs
from measure import OCPCHECK, Job, race, table

MEGABYTES = 50


def jobs() -> dict[str, Job]:
    def job(path: Path, status: int = 0, *flags: str) -> Job:
        return Job((*OCPCHECK, "--threads=1", *flags), path, status=status)

    return {
        "each record's keys in a random order": job(logs.reordered("mixed", MEGABYTES)),
        "attempts with 10,000 distinct sets of keys": job(logs.key_sets()),
        "keys that are data, in `labels`, in `ext` and in the record": job(logs.keys_as_data("events", MEGABYTES)),
        "the same `ext` in every record": job(logs.constant_ext("events", MEGABYTES)),
        "indented": job(logs.pretty("mixed", MEGABYTES)),
        "`--strict`": job(logs.log("mixed", MEGABYTES), 0, "--strict"),
        "a wrong value in every record": job(logs.erring("mixed", MEGABYTES), 1),
        "a retired key in an unknown member of every record": job(logs.erring_on_tape("mixed", MEGABYTES), 1),
        "events whose `detail` is 240 Japanese characters": job(logs.japanese(240)),
        "the same with 150 characters": job(logs.japanese(150)),
        "artifacts with 64 `consumers` each": job(logs.many_consumers()),
        "JSON Lines of tiny documents that fail": job(logs.tiny_failures(), 1),
    }


def rows(all_jobs: dict[str, Job], other: Path | None) -> Iterator[list[str]]:
    for title, job in all_jobs.items():
        theirs = {"theirs": replace(job, command=(other, *job.command[1:]))} if other else {}
        bests = list(race({"ours": job, **theirs}, rounds=3).values())
        yield [title, *map(str, bests), *(f"{bests[0].speed / best.speed:.2f}" for best in bests[1:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="an ocpcheck binary to compare with")
    other, all_jobs = parser.parse_args().other, jobs()
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)
    table(
        ["input, one thread", "ocpcheck", *(["the other binary", "times as fast"] if other else [])],
        rows(all_jobs, other),
    )


if __name__ == "__main__":
    main()
