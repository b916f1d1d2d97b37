import gzip
import io
import json
import pickle

import pytest
from support import document, line

import ocpcheck

NODES = [{"id": f"n{at}", "kind": "impl"} for at in range(5000)]
OLD = document(ocp="0.2", nodes=NODES)
NEW = document(nodes=NODES) | {"run": {"id": "r", "ext": {"dev.loopmath.migration": {"from": "0.2"}}}}


def test_migrate_writes_a_file_or_a_file_object(tmp_path):
    report = ocpcheck.migrate(OLD, tmp_path / "a.json.gz")
    assert (report.ok, report.ocp, report.written, report.salvaged) == (True, "0.3", True, None)
    assert json.loads(gzip.decompress((tmp_path / "a.json.gz").read_bytes())) == NEW

    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:1000])

    assert ocpcheck.migrate(io.BytesIO(json.dumps(OLD).encode()), target := Slow()).written
    assert json.loads(target.getvalue()) == NEW


def test_a_result_with_errors_is_not_written(tmp_path):
    for target in (tmp_path / "a.json", stream := io.BytesIO()):
        report = ocpcheck.migrate(OLD | {"nodes": NODES * 2}, target)
        assert (report.ok, report.written) == (False, False)
    assert not list(tmp_path.iterdir())
    assert not stream.getvalue()


def test_salvage_says_what_it_kept_and_lost():
    edges = [{"from": "n0", "to": to, "kind": "dep", "tier": "reported"} for to in ("n1", "n2")]
    text = json.dumps({"edges": edges, "nodes": NODES[:3]}).encode()
    report = ocpcheck.salvage(text[:-9], target := io.BytesIO(), header=document(), drop_dangling=True)
    assert report.ok
    assert json.loads(target.getvalue()) == document(edges=edges[:1], nodes=NODES[:2])
    assert (report.salvaged["records"], report.salvaged["dropped_edges"]) == (3, 1)
    [loss] = report.salvaged["losses"]
    assert loss["offset"] + loss["length"] == len(text) - 9
    assert pickle.loads(pickle.dumps(report)).salvaged == report.salvaged


def test_a_torn_journal_is_salvaged_and_then_assembled(tmp_path):
    torn = line() + json.dumps({"nodes": NODES}).encode() + b'\n{"nodes": [{"i'
    assert not ocpcheck.assemble(torn, tmp_path / "a.json").written
    assert ocpcheck.salvage(torn, tmp_path / "a.ocp.journal", journal=True).salvaged["records"] == len(NODES)
    assert ocpcheck.assemble(tmp_path / "a.ocp.journal", tmp_path / "a.json").written
    assert json.loads((tmp_path / "a.json").read_text()) == document(nodes=NODES)
    with pytest.raises(ValueError, match="journal"):
        ocpcheck.migrate(tmp_path / "a.ocp.journal", tmp_path / "b.json")


def test_a_damaged_archive_is_salvaged_but_not_ok(tmp_path):
    head, *members = map(gzip.compress, [line(), *(json.dumps({"nodes": [it]}).encode() + b"\n" for it in NODES[:2])])
    corrupt = members[0][:-8] + bytes(4) + members[0][-4:]
    report = ocpcheck.salvage(head + corrupt + members[1], tmp_path / "a.ocp.json", journal=True)
    assert (report.ok, bool(report), report.status, report.written) == (False, False, "pass", True)
    [damage] = report.salvaged["damage"]
    assert (damage["kind"], damage["offset"], damage["length"]) == ("corrupt", len(head), len(corrupt))
    assert "corrupt" in str(report)
    copy = pickle.loads(pickle.dumps(report))
    assert (copy.ok, copy.notes) == (False, report.notes)
    assert report.salvaged["assembled"]
    assert json.loads((tmp_path / "a.ocp.json").read_text()) == document(nodes=NODES[:2])

    cut = ocpcheck.salvage(head + members[0] + members[1][:15], io.BytesIO(), journal=True)
    assert (cut.ok, cut.salvaged["damage"]) == (True, [])


def test_salvage_counts_mended_lines():
    report = ocpcheck.salvage(
        line() + b"\0\0" + json.dumps({"nodes": NODES[:2]}).encode() + b"\n", io.BytesIO(), journal=True
    )
    assert (report.salvaged["mended_lines"], report.salvaged["records"]) == (1, 2)


def test_an_input_is_never_the_target(tmp_path):
    (path := tmp_path / "a.json").write_text(text := json.dumps(OLD))
    (link := tmp_path / "link").symlink_to(path)
    with path.open("r+b") as file:
        for source, target in [(path, link), (file, path), (path, file), (file, file)]:
            with pytest.raises(ValueError, match="input"):
                ocpcheck.migrate(source, target)
    with pytest.raises(ValueError, match="input"):
        ocpcheck.salvage(b"{", link, header=path)
    assert path.read_text() == text


@pytest.mark.parametrize("function", [ocpcheck.migrate, ocpcheck.salvage, ocpcheck.assemble])
def test_a_source_that_raises_leaves_the_target_as_it_was(function, tmp_path):
    class Failing(io.BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    (target := tmp_path / "a.json").write_text("before")
    with pytest.raises(ZeroDivisionError):
        function(Failing(json.dumps(OLD).encode()[:-99]), target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_wrong_arguments_raise(tmp_path):
    with pytest.raises(TypeError, match="partial"):
        ocpcheck.migrate(OLD, tmp_path / "a.json", partial=True)
    with pytest.raises(ValueError, match="header"):
        ocpcheck.salvage(b"{", tmp_path / "a.json", header=b"[]")
    with pytest.raises(FileNotFoundError):
        ocpcheck.migrate(OLD, tmp_path / "missing/a.json")
    with pytest.raises(TypeError):
        ocpcheck.migrate(OLD, io.StringIO())


def test_drop_invalid_counts_and_keeps_what_it_leaves_out(tmp_path):
    edge = {"from": "n0", "to": "bad", "kind": "dep", "tier": "reported"}
    source, rejects = document(nodes=[NODES[0], {"id": "bad"}], edges=[edge]), tmp_path / "rejects.jsonl"
    report = ocpcheck.salvage(source, target := io.BytesIO(), drop_invalid=True, rejects=rejects)
    assert (report.ok, json.loads(target.getvalue())) == (True, document(nodes=NODES[:1], edges=[]))
    assert [json.loads(each)["record"] for each in rejects.read_text().splitlines()] == [{"id": "bad"}, edge]
    assert report.salvaged["left_out"][0] == {"list": "nodes", "records": 1, "codes": {"E010": 1}}
    assert report.salvaged["left_out_because_of_others"] == 1

    assert ocpcheck.salvage(source, io.BytesIO(), drop_invalid=True, keep="nodes").counts == {"E010": 1}
    assert ocpcheck.salvage(source, io.BytesIO(), drop_invalid=True, ignore="E010").salvaged["left_out"] == []
    for keywords in [{"keep": "node", "drop_invalid": True}, {"keep": "nodes"}]:
        with pytest.raises(ValueError, match="keep"):
            ocpcheck.salvage(source, io.BytesIO(), **keywords)


def test_an_ordered_journal_is_not_forgiven_a_dangling_reference():
    journal = line() + b'{"nodes": [{"id": "a", "kind": "impl", "group": "g"}]}\n{"nodes": ['
    checks = [ocpcheck.validate(journal, journal=True, partial=True, ordered=ordered) for ordered in (False, True)]
    assert [report.status for report in checks] == ["partial", "fail"]


def test_rejects_get_lost_bytes_without_a_way_of_dropping(tmp_path):
    source = b'{"nodes":[{"id":"a","kind":"impl"},{"id":NaN},{"id":"b","kind":"impl"}]}'
    report = ocpcheck.salvage(source, tmp_path / "a.ocp.json", rejects=tmp_path / "lost.jsonl")
    assert (report.salvaged["records"], report.salvaged["dropped_edges"]) == (2, 0)
    assert "NaN" in (tmp_path / "lost.jsonl").read_text()


def test_a_log_is_checked_and_salvaged_past_its_damage(tmp_path):
    log = json.dumps(document(nodes=[NODES[0], NODES[1] | {"x": float("nan")}, NODES[2], NODES[2]])).encode()
    report = ocpcheck.validate(log)
    assert (report.counts, report.lost["stretches"], report.run_id) == ({"E001": 1, "E100": 1}, 1, "r")
    saved = ocpcheck.salvage(log, tmp_path / "a.ocp.json", rejects=tmp_path / "lost", ignore="E100")
    assert (saved.ok, saved.written, saved.status, saved.salvaged["records"]) == (False, True, "pass", 3)
    assert json.loads((tmp_path / "lost").read_text())["text"] == '{"id": "n1", "kind": "impl", "x": NaN}'
