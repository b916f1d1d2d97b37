"""The table of small runs, large logs and journals in docs/performance.md, and the inputs that suit no fast path.

OCPCHECK_EARLIER names a binary to compare those inputs with. OCPCHECK_PYTHON names an interpreter that has this
package and the reference; without it, they are installed into an environment of their own.
"""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import logs
import package
from journal import journal
from logs import RELEASE, log
from measure import BARE, OCPCHECK, REFERENCE, Command, Job, race, run, share, table, take_turns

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
    [ours], theirs = take_turns([partial(run, [*OCPCHECK, *files])], rounds=15), run([*REFERENCE, *files])
    yield times(f"the {len(files):,} recorded runs as files, times the reference", ours.seconds, theirs.seconds)

    calls = run([python, package.__file__, "calls"]).output
    yield times("`ocpcheck.validate` of each run's bytes, times `validate_doc`", *map(float, calls.split()))


def awkward() -> dict[str, tuple[Path, int]]:
    """Each input, with the exit status that it gives."""
    return {
        "events whose `detail` is 240 Japanese characters": (logs.japanese(240), 0),
        "the same with 150 characters": (logs.japanese(150), 0),
        "artifacts with 64 `consumers` each": (logs.many_consumers(), 0),
        "JSON Lines of tiny documents that fail": (logs.tiny_failures(), 1),
        "a retired key in an unknown member of every record": (logs.erring_on_tape("mixed", 50), 1),
    }


def against_earlier(inputs: dict[str, tuple[Path, int]], earlier: str | None) -> Iterator[list[str]]:
    binaries = [RELEASE / "ocpcheck", *([Path(earlier)] if earlier else [])]
    for title, (path, status) in inputs.items():
        jobs = {str(at): Job((it, "validate", "--threads=1"), path, status=status) for at, it in enumerate(binaries)}
        speeds = [best.speed for best in race(jobs, rounds=3).values()]
        compared = [f"{speeds[1]:,.0f} MB/s", f"{speeds[1] / speeds[0]:.2f}"] if earlier else ["", ""]
        yield [title, f"{speeds[0]:,.0f} MB/s", *compared]


def main() -> None:
    python = os.environ.get("OCPCHECK_PYTHON") or package.install()
    archive, distinct, inputs = logs.archive(), logs.archive(is_distinct=True), awkward()
    large = {shape: log(shape) for shape in ("mixed", "events", "graph")} | {"real": logs.real()}
    journals = Job(OCPCHECK, journal(200)), Job(OCPCHECK, log("mixed", 200))
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)

    rows = [
        *small_runs(archive, distinct, python),
        *(share(f"{shape}, of the bare parse", Job(OCPCHECK, path), Job(BARE, path)) for shape, path in large.items()),
        share("a journal, of its document's MB/s", *journals),
    ]
    table(["work", "ocpcheck", "against", "ratio"], rows)
    head = ["input, one thread", "ocpcheck", "the earlier binary", "times as slow"]
    table(head, against_earlier(inputs, os.environ.get("OCPCHECK_EARLIER")))


if __name__ == "__main__":
    main()
