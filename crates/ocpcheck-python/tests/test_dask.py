import os
import signal
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from support import command_rows, dicts, line

import ocpcheck


@pytest.fixture(scope="module")
def client():
    # Even with no dashboard the scheduler serves a health page, which would otherwise take the port 8787.
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        yield client


def test_rows_are_the_commands(client, archive):
    reports = ocpcheck.validate_all(archive, client.get_executor(), task_size=2000, strict=True)
    assert dicts(reports) == command_rows(*archive, strict=True)


def test_a_changed_file_is_checked_anew(client, tmp_path):
    for data, status in [(line(), "pass"), (line(ocp="9.9"), "fail")]:
        (path := tmp_path / "a.json").write_bytes(data)
        assert [report.status for report in ocpcheck.validate_all(path, client.get_executor())] == [status]


def test_rows_stay_equal_when_a_worker_is_killed(client, archive, tmp_path):
    victim = min(client.run(os.getpid).values())

    class Deadly:
        """Has the victim, one of this cluster's workers, die within a task, once the run is under way."""

        def submit(self, function, *arguments):
            def task():
                if os.getpid() == victim and (tmp_path / "armed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(victim, signal.SIGKILL)
                return function(*arguments)

            return client.get_executor(pure=False).submit(task)

    reports = ocpcheck.validate_all(archive, Deadly(), task_size=1000, in_flight=8)
    rows = [next(reports).to_dict() for _ in range(10)]
    Path("armed").touch()
    assert rows + dicts(reports) == command_rows(*archive)
    assert Path("killed").exists()
