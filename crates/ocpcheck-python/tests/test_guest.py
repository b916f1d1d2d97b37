"""The module leaves the interpreter as it found it."""

import io
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import EXAMPLE, TESTDATA, document, line, python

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
    sources = [form for path in TESTDATA.glob("rules/*.json") for form in (path, path.read_bytes())]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ocpcheck.validate, sources)) == list(map(ocpcheck.validate, sources))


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


def test_max_memory_does_not_count_the_interpreter():
    ballast = b"x" * (100 << 20)
    assert ocpcheck.validate(EXAMPLE, max_memory="24MiB").ok
    assert ocpcheck.validate(EXAMPLE, max_memory=len(ballast) // 1000).reason == "memory"


def test_the_interpreter_exits_with_a_check_under_way():
    script = "import sys, ocpcheck; reports = ocpcheck.validate_all([sys.argv[1]] * 9999); print(next(reports).ok)"
    with python(script, EXAMPLE) as child:
        assert child.communicate(timeout=20)[0] == "True\n"
    assert child.returncode == 0
