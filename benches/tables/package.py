"""The tables of the Python package. It installs the package into an environment of its own, and runs again in that."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from typing import Any

import logs
from measure import run, table, take_turns

HOME = logs.BENCH / "package"
TASK_MEGABYTES = (64 << 20) / 1e6
# The command from the same wheel as the module.
COMMAND = (Path(sys.executable).with_name("ocpcheck"), "validate")
DRIVER_COSTS = (
    "a document",
    "*w*, a worker's time for a document",
    "*d*, the driver's time for a document",
    "*t*, the driver's and the scheduler's time for a task",
    "one driver keeps up with",
    "which check",
)


def install() -> Path:
    """Returns the interpreter of the environment."""
    subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
    pip = [str(HOME / "bin/pip"), "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "pip>=25.1"], check=True)
    subprocess.run([*pip, "--group=test", "loopmath==0.3.2", "maturin>=1.9.4,<2"], check=True)
    subprocess.run(
        [*pip, "--no-build-isolation", "--force-reinstall", "-Cmaturin.build-args=--locked", "."], check=True
    )
    return HOME / "bin/python"


def best_seconds(
    jobs: Sequence[Callable[[], object]], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each function's best time, by the given clock."""

    def once(job: Callable[[], object]) -> float:
        start = clock()
        job()
        return clock() - start

    return take_turns([partial(once, job) for job in jobs], rounds)


def passed(reports: Any) -> int:  # noqa: ANN401
    """Looks at each verdict, as a caller would, and counts them."""
    count = 0
    for report in reports:
        if not report.ok:
            raise SystemExit(str(report))
        count += 1
    return count


class Replay(Executor):
    """Runs each task once and from then on answers at once, which leaves only the driver's own work."""

    def __init__(self) -> None:
        self.outcomes: dict[object, Any] = {}

    def submit(self, function: Callable[..., Any], /, *arguments: object, **_: object) -> Future[Any]:
        task, future = arguments[1], Future[Any]()
        if task not in self.outcomes:
            self.outcomes[task] = function(*arguments)
        future.set_result(self.outcomes[task])
        return future


def calls(runs: list[bytes]) -> list[float]:
    """The seconds that `validate` takes for these runs as bytes, and that `validate_doc` takes for them parsed."""
    from loopmath.ocp.conformance import validate_doc

    import ocpcheck

    parsed = [json.loads(text) for text in runs]
    return best_seconds([lambda: passed(map(ocpcheck.validate, runs)), lambda: list(map(validate_doc, parsed))], 3)


def in_process(log: Path, runs: list[bytes]) -> Iterator[list[str]]:
    import ocpcheck

    megabytes = log.stat().st_size / 1e6
    ours, command = best_seconds([lambda: passed([ocpcheck.validate(log)]), lambda: run([*COMMAND, log])])
    speeds = f"{megabytes / ours:,.0f} MB/s", f"the command: {megabytes / command:,.0f} MB/s"
    yield [f"`validate`, a log of {megabytes:,.0f} MB", *speeds, f"{command / ours:.2f}"]

    ours, theirs = calls(runs)
    each = (
        f"{ours / len(runs) * 1e6:,.0f} µs a call",
        f"`validate_doc`, already parsed: {theirs / len(runs) * 1e6:,.0f} µs",
    )
    yield [f"`validate`, {len(runs):,} recorded runs as bytes", *each, f"{theirs / ours:.0f}"]


def driver_costs(lines: Path, per_task: float, failures_only: bool) -> list[str]:
    """A column of the second table. A task takes the driver and the scheduler `per_task` seconds."""
    import ocpcheck

    def count(executor: Executor) -> int:
        passed(reports := ocpcheck.validate_all(lines, executor, failures_only=failures_only))
        return reports.passed or 0

    megabytes, documents = lines.stat().st_size / 1e6, count(replay := Replay())
    [driving] = best_seconds([lambda: count(replay)], 3, time.process_time)
    [checking] = best_seconds([lambda: count(Replay())], 1, time.process_time)
    driver = driving + per_task * megabytes / TASK_MEGABYTES
    return [
        f"{megabytes * 1000 / documents:.1f} kB",
        f"{(checking - driving) / documents * 1e6:.1f} µs",
        f"{driving / documents * 1e6:.2f} µs",
        f"{per_task * 1000:.1f} ms",
        f"{(checking - driving) / driver:,.0f} worker threads",
        f"{megabytes / driver / 1000:,.1f} GB/s",
    ]


def on_a_cluster(lines: Path, small: Path) -> tuple[list[str], list[list[str]]]:
    """The row for the first table, and the driver's costs."""
    from distributed import Client, LocalCluster

    import ocpcheck

    megabytes, tasks = lines.stat().st_size / 1e6, 500

    cluster: Any = LocalCluster
    with cluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        client: Any = Client
        with client(local) as connected:
            executor = connected.get_executor()
            jobs = [
                lambda: passed(ocpcheck.validate_all(lines, executor)),
                lambda: run([*COMMAND, "--threads=2", "--quiet", lines]),
            ]
            ours, command = best_seconds(jobs, 3)
            # This process is both the client and the scheduler.
            tiny = [lambda: passed(ocpcheck.validate_all([small] * tasks, executor, task_size=1))]
            [scheduling] = best_seconds(tiny, 3, time.process_time)

    columns = [driver_costs(lines, scheduling / tasks, failures_only) for failures_only in (False, True)]
    speeds = f"{megabytes / ours:,.0f} MB/s", f"the command, 2 threads: {megabytes / command:,.0f} MB/s"
    row = [f"two Dask workers, {megabytes:,.0f} MB of JSON Lines", *speeds, f"{command / ours:.2f}"]
    return row, [list(cells) for cells in zip(DRIVER_COSTS, *columns, strict=True)]


def report(log: Path, runs: list[bytes], lines: Path, small: Path) -> None:
    rows = list(in_process(log, runs))
    row, costs = on_a_cluster(lines, small)
    table(["", "ocpcheck from Python", "against", "ratio"], [*rows, row])
    table(["on the recorded runs as JSON Lines", "all reports", "`failures_only`"], costs)


def two_gigabytes(path: Path) -> None:
    once = b"\n".join(logs.recorded_lines()) + b"\n"
    with path.open("wb") as out:
        out.writelines([once] * round(2e9 / len(once)))


def main() -> None:
    if sys.argv[1:] == ["calls"]:
        print(*calls(logs.recorded_lines()))
        return
    if Path(sys.prefix).resolve() != HOME.resolve():
        subprocess.run([install(), __file__], check=True)
        return
    inputs = logs.log("mixed"), logs.recorded_lines(), logs.made("runs-2000.ocp.jsonl", two_gigabytes)
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)
    report(*inputs, logs.recorded_runs()[0])


if __name__ == "__main__":
    main()
