"""Times a command and takes its peak resident memory."""

import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from logs import RELEASE

Command = Sequence[str | Path]
OCPCHECK: Command = (RELEASE / "ocpcheck", "validate")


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


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("|", " | ".join(head), "|\n" + "| --- " * len(head) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
