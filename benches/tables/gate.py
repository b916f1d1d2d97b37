"""The tables of `filter`, baselines and `show` in docs/performance.md, and of a cycle that is planted in a large log."""

import json
from collections.abc import Iterator
from pathlib import Path

import logs
from logs import RELEASE, log
from measure import OCPCHECK, Job, results_folder, run, share, table, to_file

QUIET = (*OCPCHECK, "--quiet")
FILTER = (RELEASE / "ocpcheck", "filter", "--quiet")
SALVAGE = (RELEASE / "ocpcheck", "salvage", "--drop-invalid")
KNOWN_RUNS = 100_000


def known_runs() -> Path:
    """Recorded runs under new ids, each with one error."""

    def write(path: Path) -> None:
        runs = [json.loads(line) for line in logs.recorded_lines()]
        for each in runs:
            each["run"]["id"], each["nodes"][0]["group"] = "NUMBER", "missing"
        texts = [json.dumps(each, separators=(",", ":")) + "\n" for each in runs]
        with path.open("w") as out:
            out.writelines(texts[at % len(texts)].replace("NUMBER", f"run-{at}") for at in range(KNOWN_RUNS))

    return logs.made("known-runs.ocp.jsonl", write)


def gates(out: Path) -> Iterator[list[str]]:
    archive, known = logs.archive(), known_runs()
    to_files = (*FILTER, "-o", out / "good.jsonl", "--rejects", out / "bad.jsonl")
    yield share("`filter` of the archive, into files", Job(to_files, archive, out=out), Job(QUIET, archive), rounds=7)
    piped = Job(to_file((*FILTER, "--lines"), out / "good.jsonl"), archive, is_piped=True, out=out)
    yield share("the same from a pipe", piped, Job((*QUIET, "--lines"), archive, is_piped=True), rounds=7)
    baseline, silent = out.with_name("known.json"), (*QUIET, "--format=summary")
    run([*silent, "--write-baseline", baseline, known])
    jobs = Job((*silent, "--baseline", baseline), known), Job(silent, known, status=1)
    yield share(f"{KNOWN_RUNS:,} known runs with their baseline", *jobs)


def shows() -> Iterator[list[str]]:
    for shape, name in {"mixed": "events", "events": "events", "graph": "edges"}.items():
        path, start = log(shape), b'{"at"' if name == "events" else b'{"from"'
        with path.open("rb") as lines:
            last = sum(line.startswith(start) for line in lines) - 1
        show = ("sh", "-c", f'exec "$0" show "$1" "{name}[{last}]"', RELEASE / "ocpcheck")
        yield share(f"`show` of the last record of {shape}", Job(show, path), Job(OCPCHECK, path), rounds=7)


def knotted() -> tuple[Path, list[dict[str, str]]]:
    """The graph log, with three `dep` edges from far apart that are stated backwards too. Each copy stands elsewhere."""
    lines = log("graph").read_text(encoding="utf-8").splitlines(keepends=True)
    deps = [at for at, line in enumerate(lines) if line.startswith('{"from"') and '"kind":"dep"' in line]
    planted = []
    for original, place in ((0.01, 0.9), (0.5, 0.1), (0.99, 0.6)):
        edge = json.loads(lines[deps[int(original * len(deps))]].rstrip(",\n"))
        planted.append(edge | {"from": edge["to"], "to": edge["from"]})
        lines[deps[int(place * len(deps))]] += json.dumps(planted[-1]) + ",\n"
    return logs.written("graph-knotted", lines), planted


def cycles(out: Path) -> Iterator[list[str]]:
    path, planted = knotted()
    checked = run([*OCPCHECK, "--json", path], status=1)
    [finding] = json.loads(checked.output)["files"][0]["findings"]
    if not any(all(edge[end] == finding["related"][0][end] for end in ("from", "to")) for edge in planted):
        raise SystemExit(f"the suspect was not planted: {finding}")
    mended = run([*SALVAGE, "-o", out / "mended.json", "--rejects", out / "rejects", path])
    rejected = [json.loads(line)["record"] for line in (out / "rejects").read_text().splitlines()]
    if sorted(map(str, rejected)) != sorted(map(str, planted)):
        raise SystemExit(f"other edges were dropped: {rejected[:10]}")
    for title, done in {"`validate`": checked, "`salvage --drop-invalid`": mended}.items():
        yield [title, f"{done.seconds:.2f} s", f"{done.mib:.0f} MiB"]


def main() -> None:
    with results_folder() as out:
        table(["work", "speed", "`validate`", "share"], [*gates(out), *shows()])
        table(["the graph log with three back edges", "time", "peak memory"], cycles(out))


if __name__ == "__main__":
    main()
