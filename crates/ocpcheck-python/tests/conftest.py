import gzip
import json
import shutil

import pytest
from support import TESTDATA, as_lines, document, flow, line, run_of


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Paths with every kind of input and verdict, and slates and flows that span files. All paths are relative."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(TESTDATA / "rules", "logs/rules")
    for at in range(30):
        run = document(slate=f"s{at % 7}", task="other" if at in (9, 29) else "t")
        (tmp_path / f"logs/run-{at:02}.ocp.json").write_text(json.dumps(run, indent=at % 3 or None))

    own_e194 = document(run="stranger", slate="s1", task="other")
    own_e194["run"]["task"]["base_commit"], own_e194["run"]["slate"]["base_commit"] = "aaaaaaa", "bbbbbbb"
    other_members = document(slate="late")
    other_members["run"]["slate"]["members"] = ["r"]
    odd = [
        b"\n" * 700,
        b"  \t" + line(nodes=[{"id": "a", "kind": "impl", "group": "nobody"}] * 3)[:-1] + b"\r\n",
        b"{oops\n",
        b"BZh91AY\n",
        b"\xef\xbb\xbf" + line(),
        b"[" + line()[:-1] + b"]\n",
        line()[:60] + b"\n",
        b'{"ocp": {"line": 1}}\n{"ocp": 1e999}\n{"ocp": "\\ud83d"}\n',
        line(ext={"com.example.long": "x" * 9000}),
        line(slate="late"),
        line(slate="s2", task="other"),
        json.dumps(own_e194).encode() + b"\n",
        line(slate="late", task="other"),
        json.dumps(other_members).encode() + b"\n",
    ]
    lines = b"\xef\xbb\xbf" + b"".join(line(slate="s3") * 3 + each for each in odd) + line()[:-20]
    (tmp_path / "logs/x:1.ocp.jsonl").write_bytes(lines)
    (tmp_path / "logs/y.ocp.jsonl.gz").write_bytes(gzip.compress(lines))
    (tmp_path / "logs/z-blank.ocp.jsonl").write_bytes(b"\n" * 3000)
    (tmp_path / "logs/z-packed.ocp.jsonl").write_bytes(gzip.compress(lines, compresslevel=0))
    (tmp_path / "logs/z-pretty.ocp.jsonl").write_text(json.dumps(document(nodes=[{}] * 90), indent=2))
    (tmp_path / "logs/z-\udcff.ocp.jsonl").write_bytes(line(slate="z") * 9 + line(slate="z", task="other"))
    (tmp_path / "logs/zz.ocp.journal").write_bytes(line(slate="z", task="other") + b'{oops\n{"nodes": [{}]}\n')
    # The flow `f` comes after its runs, and `g` before them.
    runs = [run_of(name, task) for name in "fgh" for task in ("t", "stranger")]
    (tmp_path / "logs/w.ocp.jsonl").write_bytes(as_lines(flow("g"), *runs * 5))
    (tmp_path / "logs/zzz.ocp.json").write_bytes(as_lines(flow("f")))
    (tmp_path / "h.json").write_bytes(as_lines(flow("h")))
    (tmp_path / "empty").mkdir()
    return ["logs", "missing.ocp.json", "missing.ocp.jsonl", "empty", "logs/run-09.ocp.json"]
