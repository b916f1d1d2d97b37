"""The benchmarks' inputs. Each is made once, under target/bench."""

import gzip
import json
import subprocess
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

RELEASE = Path("target/release")
BENCH = Path("target/bench")
SORTED = "--order sorted"
HEAD = '"ocp":"0.3","producer":{"name":"x","capabilities":{}},"privacy":{"profile":"full"},"run":{"id":"r"}'


def packaged(pattern: str) -> list[Path]:
    """Files that come with the reference."""
    return sorted(BENCH.glob(f"reference/lib/*/site-packages/loopmath/{pattern}"))


def made(name: str, write: Callable[[Path], object]) -> Path:
    path = BENCH / "logs" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write(path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def written(name: str, text: Iterable[str]) -> Path:
    def write(path: Path) -> None:
        with path.open("w", encoding="utf-8") as out:
            out.writelines(text)

    return made(f"{name}.json", write)


def log(shape: str, megabytes: int = 250, flags: str = "") -> Path:
    def write(path: Path) -> None:
        with path.open("wb") as out:
            command = [str(RELEASE / "make-log"), str(megabytes), "--shape", shape, *flags.split()]
            subprocess.run(command, stdout=out, check=True)

    return made("-".join([shape, str(megabytes), *flags.replace("--", "").split()]) + ".json", write)


def rewritten(shape: str, name: str, change: Callable[[int, str], str]) -> Path:
    """The plain log, with each numbered line changed."""
    with log(shape).open(encoding="utf-8") as lines:
        return written(f"{shape}-{name}", (change(number, line) for number, line in enumerate(lines)))


def sprinkled(shape: str, name: str, token: str) -> Path:
    """With an odd token in every thousandth record."""
    member = f'{{"odd":{token},'
    return rewritten(shape, name, lambda at, line: member + line[1:] if at % 1000 == 999 and line[0] == "{" else line)


def pretty(shape: str) -> Path:
    def text() -> Iterator[str]:
        yield from json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(json.loads(log(shape).read_bytes()))

    return written(f"{shape}-pretty", text())


def shuffled(shape: str) -> Path:
    """With edges in an order that does not rule a cycle out, so that the search for one runs."""

    def text() -> Iterator[str]:
        lines = log(shape).read_text(encoding="utf-8").splitlines(keepends=True)
        edges = [at for at, line in enumerate(lines) if line.startswith('{"from"') and line.endswith("},\n")]
        for at, line in zip(edges, sorted((lines[at] for at in edges), key=lambda line: line[14:26]), strict=True):
            lines[at] = line
        yield from lines

    return written(f"{shape}-shuffled", text())


def dangling(name: str, nodes_first: bool) -> Path:
    """Two million events that each name another node, of which there are none."""

    def text() -> Iterator[str]:
        yield f"{{{HEAD}," + ('"nodes":[],' if nodes_first else "") + '"events":['
        for at in range(2_000_000):
            yield ",\n" * (at > 0) + f'{{"at":"2026-03-01T09:00:00Z","type":"note","node":"missing-{at}"}}'
        yield "]}" if nodes_first else '],"nodes":[]}'

    return written(name, text())


def large_ext() -> Path:
    members = (f'"com.example.k{at}":{{"span":"{at:064x}","n":[1,2,3]}},' for at in range(1_900_000))
    return written("ext", chain([f'{{{HEAD},"nodes":[],"ext":{{'], members, ['"z":0}}']))


def recorded_runs() -> list[Path]:
    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        bundles = (gzip.decompress(path.read_bytes()) for path in packaged("priors/bundle/*.jsonl.gz"))
        for number, line in enumerate(line for bundle in bundles for line in bundle.splitlines()):
            (folder / f"{number:04}.ocp.json").write_bytes(line)

    return sorted(made("runs", write).iterdir())
