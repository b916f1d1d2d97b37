"""Times commands, takes their peak resident memory, and races them against each other."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from logs import BENCH, RELEASE

Command = Sequence[str | Path]
OCPCHECK: Command = (RELEASE / "ocpcheck", "validate")
BARE: Command = (RELEASE / "bare-parse",)
REFERENCE: Command = (BENCH / "reference/bin/loopmath", "ocp", "validate")


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    mib: float
    output: bytes
    errors: bytes


def run(command: Command, piped: Path | None = None, status: int = 0) -> Run:
    """Fails unless the command exits with `status`. `piped` reaches it through a real pipe."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        cat = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
        # A direct child would inherit this process's own peak.
        timed = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
        done = subprocess.run(timed, stdin=cat.stdout if cat else None, capture_output=True, check=False)
        seconds = time.perf_counter() - start
        if cat:
            cat.communicate()
        if done.returncode != status:
            raise SystemExit(f"{command[:6]} exited with {done.returncode}: {(done.stdout + done.stderr)[-500:]!r}")
        return Run(seconds, int(peak.read()) / 1024, done.stdout, done.stderr)


def to_file(command: Command, path: Path) -> Command:
    """With standard output in a file."""
    return ("sh", "-c", 'exec "$@" > "$0"', path, *command)


@contextmanager
def results_folder() -> Iterator[Path]:
    """An empty folder for what commands write. From here on their sync returns at once, so no disk is timed."""
    with tempfile.TemporaryDirectory(dir=BENCH) as name:
        scratch = Path(name).resolve()
        out, no_sync, source = scratch / "out", scratch / "no-sync.so", b"int fsync(int fd) { (void)fd; return 0; }"
        out.mkdir()
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", no_sync], input=source, check=True)
        os.environ |= {"LD_PRELOAD": str(no_sync), "TMPDIR": str(scratch)}
        yield out


@dataclass(frozen=True)
class Job:
    command: Command
    input: Path
    is_piped: bool = False
    status: int = 0
    # A folder that is emptied after each run, since replacing a result would add the time of deleting it.
    out: Path | None = None

    def once(self) -> Run:
        source = "-" if self.is_piped else self.input
        done = run([*self.command, source], self.input if self.is_piped else None, self.status)
        for result in self.out.iterdir() if self.out else ():
            result.unlink()
        return done


@dataclass(frozen=True)
class Best:
    speed: float
    mib: float

    def __str__(self) -> str:
        return f"{self.speed:,.{int(self.speed < 10)}f} MB/s, {self.mib:,.0f} MiB"


Timed = TypeVar("Timed", Run, float)


def take_turns(jobs: Sequence[Callable[[], Timed]], rounds: int) -> list[Timed]:
    """Each job's quickest run. The jobs take turns, so that a slow spell of the machine falls on all of them."""
    return [min(runs) for runs in zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)]


def race(jobs: Mapping[str, Job], rounds: int = 5) -> dict[str, Best]:
    """Each job's best speed in MB/s, with its input in the page cache."""
    for path in {job.input for job in jobs.values()}:
        subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
    bests = zip(jobs.items(), take_turns([job.once for job in jobs.values()], rounds), strict=True)
    return {name: Best(job.input.stat().st_size / 1e6 / best.seconds, best.mib) for (name, job), best in bests}


def share(title: str, job: Job, base: Job, rounds: int = 9) -> list[str]:
    """A row with the speed of both jobs, and the first one's share of the second's."""
    ours, theirs = race({"job": job, "base": base}, rounds).values()
    return [title, str(ours), str(theirs), f"{ours.speed / theirs.speed:.2f}"]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("|", " | ".join(head), "|\n" + "| --- " * len(head) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
