"""The module leaves the interpreter as it found it."""

import io
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import EXAMPLE, TESTDATA, command_rows, document, line, output, python

import ocpcheck
from ocpcheck import _jobs, _native

ENDLESS = """
    import gzip, signal, sys, ocpcheck
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    bomb = gzip.compress(b"{") + gzip.compress(b" " * 50_000_000) * 2000
    print("ready", flush=True)
    try:
        {}
    except KeyboardInterrupt:
        print("interrupted", ocpcheck.validate(b"[]").status, flush=True)
"""


@pytest.mark.parametrize(
    "call",
    [
        "ocpcheck.validate(bomb)",
        "ocpcheck.validate(sys.stdin.buffer)",
        "ocpcheck.validate(sys.argv[1])",
        "list(ocpcheck.validate_all('-', lines=True))",
    ],
)
def test_ctrl_c_ends_a_check_that_would_not_end(call, tmp_path):
    os.mkfifo(tmp_path / "silent")
    with python(ENDLESS.replace("{}", call), tmp_path / "silent") as child:
        watchdog = threading.Timer(20, child.kill)
        watchdog.start()
        assert child.stdout.readline() == "ready\n"
        threading.Timer(0.3, child.send_signal, [signal.SIGINT]).start()
        assert child.stdout.readline() == "interrupted fail\n"
        assert child.wait() == 0
        watchdog.cancel()


def test_other_threads_run_during_a_check(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        report = threads.submit(ocpcheck.validate, path)
        # More than a pipe holds, so that the writer needs the GIL while the check is under way.
        with path.open("wb", buffering=0) as pipe:
            for piece in [b" " * 4096] * 1000 + [line()]:
                pipe.write(piece)
        assert report.result().ok


@pytest.mark.parametrize("error", [OSError("mine"), EOFError(), KeyboardInterrupt(), SystemExit(3)])
@pytest.mark.parametrize("head", [b"", b'{"nodes": [', line(), b"\x1f\x8b\x08\x00"])
def test_a_file_objects_exception_comes_back_as_itself(head, error):
    class Failing(io.BytesIO):
        def read(self, size):
            assert threading.current_thread() is threading.main_thread()
            if data := super().read(size):
                return data
            raise error

    with pytest.raises(type(error)) as raised:
        ocpcheck.validate(Failing(head), partial=True)
    assert raised.value is error


def test_a_panic_is_an_exception():
    with pytest.raises(RuntimeError, match="internal error"):
        list(_jobs.results(_native.panic_in_job(), str))
    assert ocpcheck.validate(EXAMPLE).ok


def test_threads_check_side_by_side():
    sources = [path.read_bytes() for path in sorted(TESTDATA.glob("rules/E1*.fail.ocp.json"))[:8]]
    halfway = threading.Barrier(len(sources), timeout=20)

    class Meeting(io.BytesIO):
        """Gives its second half only once every check has asked for its own."""

        def read(self, size):
            half = len(self.getvalue()) // 2
            if self.tell() == half:
                halfway.wait()
            return super().read(size if self.tell() else half)

    with ThreadPoolExecutor(len(sources)) as threads:
        assert list(threads.map(ocpcheck.validate, map(Meeting, sources))) == list(map(ocpcheck.validate, sources))


def test_threads_get_the_reports_that_one_thread_gets():
    sources = [form for path in TESTDATA.glob("rules/*.json") for form in (path, path.read_bytes())]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ocpcheck.validate, sources)) == list(map(ocpcheck.validate, sources))


@pytest.mark.parametrize("call", ["_native.check_small(settings, data)", "job.poll()"])
def test_the_gil_is_released(call):
    script = f"""
        import sys, threading
        from ocpcheck import _native
        settings, data = _native.Settings({{}}), b'{{"nodes": [' + b"{{}}," * 5000 + b"{{}}]}}"
        job = _native.check_one(settings, None, False)
        # Threads now take turns only where one gives up the GIL.
        sys.setswitchinterval(1000)
        gate, has_run = threading.Lock(), []
        gate.acquire()
        threading.Thread(target=lambda: has_run.append(gate.acquire())).start()
        gate.release()
        # The job waits for as long as its request is kept.
        kept = [{call} for _ in range(200) if not has_run]
        print(has_run)
    """
    assert output(script) == "[True]\n"


@pytest.mark.parametrize("stack", [32 << 10, 192 << 10])
def test_a_thread_with_a_small_stack_checks(stack, tmp_path):
    deep = line(nodes=[{"id": "a", "kind": "impl", "ext": {"com.example.a": "@"}}]).replace(
        b'"@"', b"[" * 900 + b"]" * 900
    )
    (tmp_path / "deep.ocp.json").write_bytes(deep)
    script = """
        import concurrent.futures.thread, io, os, sys, threading, ocpcheck
        os.chdir(sys.argv[2])
        example, deep = open(sys.argv[3], "rb").read(), open("deep.ocp.json", "rb").read()
        list(ocpcheck.validate_all(".", write_baseline="known"))
        def check():
            reports = [ocpcheck.validate(it, strict=True, baseline="known") for it in (example, deep, "deep.ocp.json")]
            reports.append(ocpcheck.salvage(example, io.BytesIO(), header=deep))
            with concurrent.futures.ThreadPoolExecutor(1) as threads:
                print(*map(bool, [*reports, *ocpcheck.validate_all(".", threads)]))
        threading.stack_size(int(sys.argv[1]))
        (thread := threading.Thread(target=check)).start()
        thread.join()
    """
    assert output(script, str(stack), tmp_path, EXAMPLE) == "True True True True True\n"


def test_a_fork_during_another_threads_first_check():
    script = """
        import os, signal, sys, threading, time, ocpcheck
        data = open(sys.argv[1], "rb").read()
        def check():
            return ocpcheck.validate(data, pedantic=True).status and ocpcheck.validate(sys.argv[1]).ok
        def in_child(work):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(0 if work() else 1)
            return os.waitpid(child, 0)[1] == 0
        def race(delay):
            threading.Thread(target=check).start()
            time.sleep(delay)
            return in_child(check)
        # Each race has a process of its own, in which no check has been made yet.
        print(all(in_child(lambda: race(step / 20_000)) for step in range(60)))
    """
    assert output(script, EXAMPLE) == "True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the threads in /proc")
def test_a_pool_forks_before_any_thread_is_started():
    """Python 3.12 warns of a fork in a process that has threads."""
    script = """
        import concurrent.futures, multiprocessing, os, sys, ocpcheck
        counts = []
        os.register_at_fork(before=lambda: counts.append(len(os.listdir("/proc/self/task"))))
        with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            print(all(ocpcheck.validate_all([sys.argv[1]] * 200, pool, task_size=1)), counts)
    """
    assert output(script, EXAMPLE) == "True [1, 1]\n"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_of_fork_checks_but_cannot_take_over_its_parents_check():
    large = document(nodes=[{"id": f"n{at}", "kind": "impl"} for at in range(50_000)])
    expected, reports = ocpcheck.validate(large, threads=2), ocpcheck.validate_all([EXAMPLE] * 1000)
    next(reports)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as children:
        assert children.submit(ocpcheck.validate, large, threads=2).result() == expected
    if (child := os.fork()) == 0:
        try:
            list(reports)
        except RuntimeError:
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert sum(map(bool, reports)) == 999


def test_max_memory_does_not_count_the_interpreter(tmp_path):
    """The command sets part of the budget aside for its process. So the module has room for a record that it refuses."""
    path, ballast = tmp_path / "a.json", b"x" * (100 << 20)
    for step in range(40):
        path.write_bytes(
            line(nodes=[{"id": "a", "kind": "impl", "ext": {"com.example.a": [0] * int(40_000 * 1.15**step)}}])
        )
        if (row := command_rows(path, max_memory="24MiB", threads=1)[0])["status"] != "pass":
            break
    assert row["reason"] == "memory"
    assert ocpcheck.validate(path, max_memory="24MiB", threads=1).ok
    assert ocpcheck.validate(EXAMPLE, max_memory=len(ballast) // 1000).reason == "memory"


def test_the_interpreter_exits_with_a_check_under_way():
    script = "import sys, ocpcheck; reports = ocpcheck.validate_all([sys.argv[1]] * 9999); print(next(reports).ok)"
    with python(script, EXAMPLE) as child:
        assert child.communicate(timeout=20)[0] == "True\n"
    assert child.returncode == 0
