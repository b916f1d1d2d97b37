import gzip
import io
import json
import subprocess

import pytest
from support import COMMAND, document, line

import ocpcheck

NODES = [{"id": f"n{at}", "kind": "impl"} for at in range(5000)]
EDGES = [{"from": start, "to": end, "kind": "dep", "tier": "reported"} for start, end in [("n1", "n2"), ("n2", "n1")]]
LOG = line(nodes=NODES, edges=EDGES)


def test_the_matches_are_the_commands(tmp_path):
    (path := tmp_path / "a.ocp.json.gz").write_bytes(gzip.compress(LOG))
    printed = subprocess.check_output([COMMAND, "show", path, "nodes", "run.id", "--id", "n1"])
    for source in (path, LOG, io.BytesIO(LOG)):
        assert list(ocpcheck.show(source, "nodes", "run.id", ids="n1")) == list(map(json.loads, printed.splitlines()))


def test_a_cycles_suspect_can_be_shown():
    [finding] = ocpcheck.validate(LOG).findings
    assert [match["value"] for match in ocpcheck.show(LOG, finding["related"][0]["path"])] == [EDGES[1]]


def test_a_line_of_json_lines(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(line(run="a") + line(run="b"))
    assert [(match["line"], match["value"]) for match in ocpcheck.show(path, "run.id", line=2)] == [(2, "b")]
    with pytest.raises(ValueError, match="JSON Lines"):
        list(ocpcheck.show(path, "run.id"))


@pytest.mark.parametrize(
    ("source", "ids", "cause"), [(LOG, "lost", "the id 'lost'"), (LOG[:-200], "n0", r"\[line 1, column")], ids=range(2)
)
def test_what_is_missing_raises_after_the_matches(source, ids, cause):
    values = []
    with pytest.raises(LookupError, match=cause):
        values.extend(match["value"] for match in ocpcheck.show(source, "run.id", ids=ids))
    assert values[0] == "r"


def test_wrong_arguments_raise(tmp_path):
    for paths in [(), ("nodes[",)]:
        with pytest.raises(ValueError, match="path"):
            ocpcheck.show(document(), *paths)
    with pytest.raises(OSError, match="No such file"):
        list(ocpcheck.show(tmp_path / "none.json", "run"))
