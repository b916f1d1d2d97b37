"""The table of damaged logs in docs/performance.md, and a 2 GB one through a pipe under a small budget."""

import json
import random
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import logs
from logs import RELEASE
from measure import OCPCHECK, Job, race, results_folder, table

MB = 1_000_000


def spoil(record: str, kind: int) -> str:
    """A record's line with one of the kinds of damage that logs get."""
    middle = len(record) // 2
    return [
        record[:middle],
        record[:middle] + "\0" * 64 + record[middle:],
        '{"x":NaN,' + record[1:],
        "INFO retrying in 5 s\n" + record,
        '{"level":"info"}\n' + record,
        record.replace(",\n", "\n"),
    ][kind % 6]


def damaged(megabytes: int, every: int) -> Path:
    """The mixed log, with a place of damage after `every` so many bytes."""

    def lines() -> Iterator[str]:
        offset, places = every // 2, 0
        with logs.log("mixed", megabytes).open(encoding="utf-8") as clean:
            for line in clean:
                offset += len(line)
                is_due = offset >= (places + 1) * every and line.startswith("{") and line.endswith("},\n")
                yield spoil(line, places) if is_due else line
                places += is_due

    return logs.written(f"mixed-{megabytes}-damaged-{every}", lines())


def noise(megabytes: int) -> Path:
    def write(path: Path) -> None:
        with path.open("wb") as out:
            out.write(b'{"events":[')
            out.writelines(random.Random(seed).randbytes(MB) for seed in range(megabytes))

    return logs.made(f"noise-{megabytes}.json", write)


def brackets(megabytes: int, before: str) -> Path:
    parts = [before, *repeat('{"at":[' * (MB // 7), megabytes)]
    return logs.written(f"brackets-{megabytes}-{len(before)}", parts)


def main() -> None:
    clean, after_loss = Job(OCPCHECK, logs.log("mixed")), '{"events":[,'
    with_nan = logs.with_records("mixed", "nan", lambda _, record: '{"x":NaN,' + record[1:])
    jobs = {
        "a place of damage a megabyte": Job(OCPCHECK, damaged(250, MB), status=1),
        "`NaN` in every record": Job(OCPCHECK, with_nan, status=1),
        "25 MB of random bytes": Job(OCPCHECK, noise(25), status=1),
        "250 MB of them": Job(OCPCHECK, noise(250), status=1),
        '1 GB of `{"at":[`, which is refused': Job(OCPCHECK, brackets(1000, ""), status=2),
        "10 MB of it after a loss": Job(OCPCHECK, brackets(10, after_loss), status=1),
        "100 MB of it after a loss": Job(OCPCHECK, brackets(100, after_loss), status=1),
    }
    best = race({"clean": clean} | jobs, rounds=3)
    rows = ([name, str(best[name]), f"{best[name].speed / best['clean'].speed:.2f}"] for name in jobs)
    table(["", "speed", "share of the clean log's"], rows)

    large, budget = damaged(2000, 2 * MB), "--max-memory=64MiB"
    checked = Job((*OCPCHECK, "--json", budget), large, is_piped=True, status=1).once()
    with results_folder() as out:
        salvage = (RELEASE / "ocpcheck", "salvage", budget, "-o", out / "a.ocp.json", "--rejects", out / "rejects")
        salvaged = Job(salvage, large, is_piped=True, status=1, out=out).once()
    [row] = json.loads(checked.output)["files"]
    print(f"2 GB through a pipe, with {row['lost']['stretches']:,} losses and the counts {row['counts']}:")
    runs = {"validate": checked, "salvage": salvaged}
    table(["", "seconds", "MiB"], ([name, f"{it.seconds:.1f}", f"{it.mib:.0f}"] for name, it in runs.items()))


if __name__ == "__main__":
    main()
