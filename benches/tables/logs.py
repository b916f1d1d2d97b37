"""The benchmarks' inputs. Each is made once, under target/bench."""

import gzip
import json
import random
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

RELEASE = Path("target/release")
BENCH = Path("target/bench")
SORTED = "--order sorted"
HEAD = '"ocp":"0.3","producer":{"name":"x","capabilities":{}},"privacy":{"profile":"full"},"run":{"id":"r"}'
# The members that hold an id, at any depth of a record.
ID_MEMBERS = {
    *("id", "parent", "group", "from", "to", "from_attempt", "to_attempt", "artifact", "node", "attempt"),
    *("ref", "via", "launched_by", "producer", "writers", "consumers", "supersedes"),
}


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


def rewritten(shape: str, name: str, change: Callable[[int, str], str], megabytes: int = 250) -> Path:
    """The plain log, with each numbered line changed."""
    with log(shape, megabytes).open(encoding="utf-8") as lines:
        return written(f"{shape}-{megabytes}-{name}", (change(number, line) for number, line in enumerate(lines)))


def sprinkled(shape: str, name: str, token: str) -> Path:
    """With an odd token in every thousandth record."""
    member = f'{{"odd":{token},'
    return rewritten(shape, name, lambda at, line: member + line[1:] if at % 1000 == 999 and line[0] == "{" else line)


def with_records(shape: str, name: str, change: Callable[[int, str], str], megabytes: int = 250) -> Path:
    """The plain log, with each record changed that stands alone on its line."""

    def change_line(at: int, line: str) -> str:
        is_record = at > 0 and line.startswith("{") and line.endswith("},\n")
        return change(at, line[:-2]) + ",\n" if is_record else line

    return rewritten(shape, name, change_line, megabytes)


def retired(record: str, prefix: str) -> str:
    member = f'"ext":{{"{prefix}x":1'
    return record.replace('"ext":{', member + ",") if '"ext"' in record else f"{record[:-1]},{member}}}}}"


def warned(shape: str) -> Path:
    """With a warning, W182, in every hundredth record."""
    return with_records(shape, "warned", lambda at, record: retired(record, "dev.dagr.") if at % 100 == 99 else record)


def erring_in_ext(shape: str) -> Path:
    """With an error, E181, in every record."""
    return with_records(shape, "erring-in-ext", lambda _, record: retired(record, "ocp."))


def erring(shape: str, megabytes: int = 250) -> Path:
    """With an error, E010, in every record: a string that the schema describes is a number."""
    names = {'{"at"': "actor", '{"fr': "evidence"}

    def change(_: int, record: str) -> str:
        name = names.get(record[:5]) or names.get(record[:4]) or ("cwd" if '"status"' in record else "vertex")
        return f'{record[:-1]},"{name}":7}}'

    return with_records(shape, "erring", change, megabytes)


def erring_twice(shape: str) -> Path:
    """With an error, E010, in every record, in the second of two members with one key."""
    return with_records(shape, "erring-twice", lambda _, record: record[:-1] + ',"ext":{},"ext":[]}')


def erring_on_tape(shape: str, megabytes: int = 250) -> Path:
    """With an error, E181, in every record, inside an unknown member, which the scanner leaves to the walker."""
    return with_records(
        shape, "erring-in-unknown", lambda _, record: record[:-1] + ',"x":{"ext":{"ocp.x":1}}}', megabytes
    )


def reordered(shape: str, megabytes: int = 250) -> Path:
    """With each record's keys in a random order."""
    shuffle = random.Random(1).sample

    def change(_: int, record: str) -> str:
        members = json.loads(record, object_pairs_hook=lambda pairs: dict(shuffle(pairs, len(pairs))))
        return json.dumps(members, separators=(",", ":"), ensure_ascii=False)

    return with_records(shape, "reordered", change, megabytes)


def key_sets() -> Path:
    """Attempts that each have one of 10,000 sets of optional members."""
    optional = {
        **{key: "text" for key in ("actor", "harness", "effort", "session", "vertex", "cwd")},
        **{key: "2026-03-01T09:00:00Z" for key in ("started_at", "ended_at")},
        "n": 1,
        "round": 2,
        "model": {"id": "large"},
        "cause": {"type": "initial"},
        "labels": {"team": "core"},
        "cost": {"input_tokens": 1200, "usd": 0.25},
    }
    chooser = random.Random(1)
    sets = chooser.sample(range(1 << len(optional)), 10_000)

    def attempt(at: int) -> str:
        bits = chooser.choice(sets)
        members = {key: value for bit, (key, value) in enumerate(optional.items()) if bits >> bit & 1}
        return json.dumps({"id": f"attempt-{at}", "node": "n", "status": "working", **members}, separators=(",", ":"))

    attempts = (",\n" * (at > 0) + attempt(at) for at in range(200_000))
    return written("key-sets", chain([f'{{{HEAD},"nodes":[{{"id":"n","kind":"impl"}}],"attempts":['], attempts, ["]}"]))


def keys_as_data(shape: str, megabytes: int) -> Path:
    """With keys that no other record has."""

    def change(at: int, record: str) -> str:
        return f'{record[:-1]},"k{at}":1,"labels":{{"l{at}":"x"}},"ext":{{"com.example.e{at}":{{"p{at}":true}}}}}}'

    return with_records(shape, "keys-as-data", change, megabytes)


def constant_ext(shape: str, megabytes: int) -> Path:
    ext = '"ext":{"com.example.host":{"name":"builder-7","zone":"west","cores":16,"spot":false}}'
    return with_records(shape, "constant-ext", lambda _, record: f"{record[:-1]},{ext}}}", megabytes)


def pretty(shape: str, megabytes: int = 250) -> Path:
    def text() -> Iterator[str]:
        document = json.loads(log(shape, megabytes).read_bytes())
        yield from json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(document)

    return written(f"{shape}-{megabytes}-pretty", text())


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


def large_member(name: str) -> Path:
    """A top-level member of 200 MB that is no list."""
    members = (f'"com.example.k{at}":{{"span":"{at:064x}","n":[1,2,3]}},' for at in range(1_900_000))
    return written(name, chain([f'{{{HEAD},"nodes":[],"{name}":{{'], members, ['"z":0}}']))


def long_records() -> Path:
    """Nodes of 100 KB to 2 MB, each with an `ext` of many small objects."""

    def text() -> Iterator[str]:
        steps = [f'{{"step":{at},"tool":"read","ok":true,"ms":{at % 977}}}' for at in range(45_000)]
        lengths = random.Random(1).choices(range(2_250, len(steps)), k=240)
        yield f'{{{HEAD},"nodes":['
        for at, length in enumerate(lengths):
            yield ",\n" * (at > 0) + f'{{"id":"n{at}","kind":"impl","ext":{{"a.b":[{",".join(steps[:length])}]}}}}'
        yield "]}"

    return written("long-records", text())


def duplicates() -> Path:
    """Three million nodes, and then the same again."""
    nodes = (",\n" * (at > 0) + f'{{"id":"node-{at % 3_000_000:020}","kind":"impl"}}' for at in range(6_000_000))
    return written("duplicates", chain([f'{{{HEAD},"nodes":['], nodes, ["]}"]))


def japanese(length: int) -> Path:
    """Events whose `detail` has so many characters of three bytes each. The profile allows 500 characters."""
    detail = '"detail":"' + ("テストを実行して結果を確認しました。" * length)[:length] + '"'
    return rewritten("events", f"japanese-{length}", lambda _, line: re.sub('"detail":"[^"]*"', detail, line), 15)


def many_consumers() -> Path:
    """Artifacts that 64 attempts each have read."""
    attempts, choose = [f"task-{at:04}.a1" for at in range(2000)], random.Random(1).sample

    def artifact(at: int) -> dict[str, object]:
        writer, *readers = choose(attempts, 65)
        record = {"id": f"file-{at}", "path": f"src/{at}.rs", "kind": {"value": "code", "tier": "heuristic"}}
        counts = {"first_write_at": "2026-03-01T09:00:00Z", "n_writes": 1, "n_reads": len(readers)}
        return record | counts | {"producer": writer, "writers": [writer], "consumers": readers}

    def text() -> Iterator[str]:
        lists: dict[str, Iterable[object]] = {
            "nodes": ({"id": name.removesuffix(".a1"), "kind": "impl"} for name in attempts),
            "attempts": ({"id": name, "node": name.removesuffix(".a1"), "status": "working"} for name in attempts),
            "artifacts": map(artifact, range(40_000)),
        }
        yield "{" + HEAD.replace("{}", '{"artifacts":true}')
        for name, records in lists.items():
            yield f',\n"{name}":[' + ",\n".join(json.dumps(it, separators=(",", ":")) for it in records) + "]"
        yield "}"

    return written("many-consumers", text())


def tiny_failures() -> Path:
    """JSON Lines of documents that lack most of their required members."""
    lines = (f'{{"ocp":"0.3","run":{{"id":"r{at}"}}}}\n' for at in range(100_000))
    return made("tiny-failures.ocp.jsonl", lambda path: path.write_text("".join(lines)))


def archive(is_distinct: bool = False) -> Path:
    """100 MB of small runs as JSON Lines, each a changed copy of a recorded one."""

    def write(path: Path) -> None:
        command = [str(BENCH / "reference/bin/python"), str(Path(__file__).with_name("make_archive.py")), "100"]
        with path.open("wb") as out:
            subprocess.run(command + ["--distinct"] * is_distinct, stdout=out, check=True)

    return made(f"archive{'-distinct' * is_distinct}.ocp.jsonl", write)


def recorded_lines() -> list[bytes]:
    bundles = (gzip.decompress(path.read_bytes()) for path in packaged("priors/bundle/*.jsonl.gz"))
    return [line for bundle in bundles for line in bundle.splitlines()]


def recorded_runs() -> list[Path]:
    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for number, line in enumerate(recorded_lines()):
            (folder / f"{number:04}.ocp.json").write_bytes(line)

    return sorted(made("runs", write).iterdir())


def recorded_json_lines() -> Path:
    """The recorded runs, over and over, as 250 MB of JSON Lines."""

    def write(path: Path) -> None:
        once = b"\n".join(recorded_lines()) + b"\n"
        path.write_bytes(once * round(250e6 / len(once)))

    return made("runs.ocp.jsonl", write)


def renamed(value: object, suffix: str, is_id: bool = False) -> object:
    """With a suffix on every id that a record defines or names."""
    if isinstance(value, dict):
        kept = ("ext", "model", "setting", "tariff")
        return {key: part if key in kept else renamed(part, suffix, key in ID_MEMBERS) for key, part in value.items()}
    if isinstance(value, list):
        return [renamed(item, suffix, is_id) for item in value]
    return value + suffix if is_id and isinstance(value, str) else value


def real(megabytes: int = 250) -> Path:
    """The records of the recorded runs, repeated under new ids, with sorted keys and one record a line."""

    def text() -> Iterator[str]:
        runs = [json.loads(line) for line in recorded_lines()]
        names = sorted({name for run in runs for name, value in run.items() if isinstance(value, list)})
        once = {
            name: ",\n".join(
                json.dumps(renamed(record, f"-{at}-ROUND"), sort_keys=True)
                for at, run in enumerate(runs)
                for record in run.get(name, [])
            )
            for name in names
        }
        rounds = max(1, round(megabytes * 1e6 / sum(map(len, once.values()))))
        yield "{"
        for name in names:
            yield f'\n"{name}": [\n'
            yield from (",\n" * (at > 0) + once[name].replace("ROUND", f"{at:05}") for at in range(rounds))
            yield "\n],"
        rest = {name: runs[0][name] for name in ("ocp", "privacy", "producer", "run")}
        yield "\n" + json.dumps(rest, sort_keys=True)[1:] + "\n"

    return written(f"real-{megabytes}", text())
