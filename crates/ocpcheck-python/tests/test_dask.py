import os
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from support import EXAMPLE, command_rows, dicts, line, output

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


def test_a_client_is_an_executor(client, archive):
    assert dicts(ocpcheck.validate_all(archive, client, task_size=2000, flow="h.json")) == command_rows(
        *archive, flow="h.json"
    )


@pytest.mark.parametrize(("executor", "closed"), [("client", "cluster"), ("client.get_executor()", "client")])
def test_the_iterator_raises_when_the_cluster_closes(executor, closed):
    script = f"""
        import sys, threading, time, ocpcheck
        from distributed import Client, LocalCluster
        page = {{"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
        # With no worker, no task ends.
        cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=page)
        client = Client(cluster)
        def close():
            while len(cluster.scheduler.tasks) < 8:
                time.sleep(0.01)
            {closed}.close()
            client.close()
            cluster.close()
        (closer := threading.Thread(target=close)).start()
        try:
            list(ocpcheck.validate_all([sys.argv[1]] * 100, {executor}, task_size=1, in_flight=8))
        except RuntimeError as error:
            print(error)
        closer.join()
    """
    assert "the Dask client has lost its cluster" in output(script, EXAMPLE)


@pytest.mark.parametrize("executor", [lambda client: client, Client.get_executor])
def test_a_client_that_closes_before_a_task_is_sent_is_a_runtime_error(client, executor):
    with Client(client.scheduler.address, set_as_default=False) as other:
        reports = ocpcheck.validate_all([EXAMPLE] * 3, executor(other), task_size=1, in_flight=1)
        assert next(reports).ok
    with pytest.raises(RuntimeError, match="the Dask client has lost its cluster"):
        list(reports)


def test_a_future_that_a_closed_client_never_settles_is_not_waited_for():
    class Closing:
        status = "running"

        def get_executor(self):
            return self

        def submit(self, *arguments):
            self.status = "closed"
            return Future()

    with ThreadPoolExecutor() as threads, pytest.raises(RuntimeError, match="is closed"):
        threads.submit(list, ocpcheck.validate_all(EXAMPLE, Closing())).result(20)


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
