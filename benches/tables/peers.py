"""ocpcheck beside other validators and the bare parse. It also draws the mixed log's speeds as docs/speed.svg."""

import argparse
import os
import subprocess
from collections.abc import Mapping
from html import escape
from pathlib import Path

import logs
from logs import BENCH, RELEASE
from measure import BARE, OCPCHECK, REFERENCE, Best, Command, Job, race, table

INPUTS = ("mixed", "events", "graph", "real", "archive")
CHART = Path("docs/speed.svg")
PEERS = BENCH / "peers/release"
CORES = os.cpu_count() or 1

OURS, OURS_ALONE, PARSE = "ocpcheck", "ocpcheck, 1 thread", "bare parse"
CORVUS, CORVUS_ALONE = "Corvus, schema only", "Corvus, 1 thread, schema only"


def plain(name: str, megabytes: int = 250) -> Path:
    return (
        logs.archive() if name == "archive" else logs.real(megabytes) if name == "real" else logs.log(name, megabytes)
    )


def speeds(name: str, with_slow_peers: bool) -> dict[str, Best]:
    """Each tool's best run. Only the lines of an archive can be shared among a peer's threads."""
    [schema], is_archive = logs.packaged("**/ocp-v0.3.schema.json"), name == "archive"
    quiet = ("--quiet",) * is_archive
    commands: dict[str, Command] = {
        OURS: (*OCPCHECK, *quiet),
        OURS_ALONE: (*OCPCHECK, *quiet, "--threads=1"),
        PARSE: (RELEASE / "bare-parse-lines",) if is_archive else BARE,
    }
    peers: dict[str, Command] = {CORVUS: (PEERS / "corvus", schema, str(CORES))} if is_archive else {}
    peers[CORVUS_ALONE] = (PEERS / "corvus", schema, "1")
    results = race({title: Job(command, plain(name)) for title, command in commands.items()}, rounds=9)
    results |= race({title: Job(command, plain(name)) for title, command in peers.items()}, rounds=5)
    if is_archive or not with_slow_peers:
        return results
    slow = {
        "Blaze, schema only": Job((BENCH / "blaze/bin/jsonschema", "validate", "--fast", schema), plain(name)),
        "jsonschema crate, schema only": Job((PEERS / "jsonschema", schema), plain(name)),
        "reference, 5 MB": Job(REFERENCE, plain(name, 5)),
    }
    return results | race(slow, rounds=3)


def chart(results: Mapping[str, Best]) -> str:
    """A bar for each validator, the fastest first, in colours that show on a light page and on a dark one."""
    bars = sorted(((best.speed, title) for title, best in results.items() if title != PARSE), reverse=True)
    left, longest, row = 210, 340, 26
    lines = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{row * len(bars)}" role="img"'
            ' font-family="sans-serif" font-size="13" fill="#768390">'
        ),
        "<title>The speed of validators on a log of 250 MB</title>",
    ]
    for at, (speed, title) in enumerate(bars):
        top, width = row * at, max(1, round(longest * speed / bars[0][0]))
        label = f"{OURS}, {CORES} threads" if title == OURS else title
        colour = ' fill="#2f81f7"' if title in (OURS, OURS_ALONE) else ""
        lines += [
            f'<text x="{left - 8}" y="{top + 17}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{top + 4}" width="{width}" height="{row - 8}"{colour}/>',
            f'<text x="{left + width + 8}" y="{top + 17}">{speed:,.{int(speed < 10)}f} MB/s</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=INPUTS, help=f"some of {', '.join(INPUTS)}")
    parser.add_argument("--fastest", action="store_true", help="leave out every peer but Corvus, and draw no chart")
    args = parser.parse_args()
    for name in args.inputs:
        plain(name)
    # Writing the logs back to disk would compete with the first runs.
    subprocess.run(["sync"], check=True)

    results = {name: speeds(name, not args.fastest) for name in args.inputs}
    titles = dict.fromkeys(title for of in results.values() for title in of)
    table(["", *results], ([title, *(str(of.get(title, "")) for of in results.values())] for title in titles))
    pairs = {
        "the bare parse": (OURS, PARSE),
        "Corvus, 1 thread each": (OURS_ALONE, CORVUS_ALONE),
        "itself on 1 thread": (OURS, OURS_ALONE),
    }
    rows = (
        [title, *(f"{of[ours].speed / of[theirs].speed:.2f}" for of in results.values())]
        for title, (ours, theirs) in pairs.items()
    )
    table(["ocpcheck against", *results], rows)
    if "mixed" in results and not args.fastest:
        CHART.write_text(chart(results["mixed"]), encoding="utf-8")


if __name__ == "__main__":
    main()
