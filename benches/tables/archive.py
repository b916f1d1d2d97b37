"""The table of small runs in docs/performance.md.

OCPCHECK_PYTHON names an interpreter that has this package and the reference. Without it, they are installed into an
environment of their own.
"""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import logs
import package
from logs import RELEASE
from measure import OCPCHECK, REFERENCE, Command, Job, run, share, table, take_turns

BARE_LINES: Command = (RELEASE / "bare-parse-lines",)
QUIET: Command = (*OCPCHECK, "--quiet")


def times(title: str, ours: float, theirs: float) -> list[str]:
    return [title, f"{ours * 1000:,.0f} ms", f"{theirs * 1000:,.0f} ms", f"{theirs / ours:.0f}"]


def small_runs(archive: Path, distinct: Path, python: str | Path) -> Iterator[list[str]]:
    yield share("the archive, of the bare parse", Job(QUIET, archive), Job(BARE_LINES, archive))
    yield share("the same, where no configuration repeats", Job(QUIET, distinct), Job(BARE_LINES, distinct))

    formats = [Job((*OCPCHECK, "--format=jsonl"), archive).once, Job(QUIET, archive).once]
    jsonl, quiet = (best.seconds for best in take_turns(formats, rounds=9))
    cells = f"{jsonl * 1000:,.0f} ms", f"{quiet * 1000:,.0f} ms", f"{jsonl / quiet:.2f}"
    yield ["the archive in `--format jsonl`, of the time in `--quiet`", *cells]

    files = logs.recorded_runs()
    [ours], theirs = (
        take_turns([partial(run, [*OCPCHECK, *files])], rounds=15),
        min(run([*REFERENCE, *files]) for _ in range(3)),
    )
    yield times(f"the {len(files):,} recorded runs as files, times the reference", ours.seconds, theirs.seconds)

    calls = run([python, package.__file__, "calls"]).output
    yield times("`ocpcheck.validate` of each run's bytes, times `validate_doc`", *map(float, calls.split()))


def main() -> None:
    python = os.environ.get("OCPCHECK_PYTHON") or package.install()
    archive, distinct = logs.archive(), logs.archive(is_distinct=True)
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)
    table(["work", "ocpcheck", "against", "ratio"], small_runs(archive, distinct, python))


if __name__ == "__main__":
    main()
