//! Leaving out what is invalid, in documents and journals.

use super::*;
use ocpcheck::journal::Journal;
use ocpcheck::rewrite::{Header, Salvaged};
use ocpcheck::{Options, Status, Validator};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Document,
    Journal,
}

struct Mended {
    result: String,
    rejects: Vec<Value>,
    salvaged: Salvaged,
    status: Status,
}

impl Mended {
    /// Each reject as `nodes/3 E115 2`, with its round last.
    fn brief(&self) -> Vec<String> {
        let brief = |reject: &Value| {
            let path = reject["path"].as_str().unwrap()[3..].replace("'][", "/").replace(']', "");
            let codes = Vec::from_iter(reject["codes"].as_array().unwrap().iter().map(|code| code.as_str().unwrap()));
            format!("{path} {} {}", codes.join("+"), reject["round"])
        };
        self.rejects.iter().map(brief).collect()
    }
}

fn mend_with(form: Form, input: &str, change: impl FnOnce(&mut Salvage, &mut Options)) -> Mended {
    let (mut how, mut options, mut result, mut rejects) = (Salvage::default(), Options::default(), vec![], vec![]);
    how.drop_invalid = true;
    change(&mut how, &mut options);
    let outcome = match form {
        Form::Document => Rewriter::new(options).salvage(input.as_bytes(), &mut result, how.rejecting_to(&mut rejects)),
        Form::Journal => {
            let validator = Validator::new(options);
            Journal::reader(input.as_bytes()).salvage(&validator, &mut result, how.rejecting_to(&mut rejects))
        }
    };
    let (outcome, rejects) = (outcome.unwrap(), String::from_utf8(rejects).unwrap());
    let rejects: Vec<Value> = rejects.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let offsets = Vec::from_iter(rejects.iter().filter_map(|reject| reject["offset"].as_u64()));
    assert!(offsets.is_sorted() || matches!(form, Form::Journal));
    let rejects = Vec::from_iter(rejects.into_iter().filter(|reject| reject["text"].is_null()));
    for (reject, offset) in rejects.iter().filter_map(|reject| Some((reject, reject["offset"].as_u64()?))) {
        let mut values = serde_json::Deserializer::from_str(&input[offset as usize..]).into_iter::<Value>();
        assert_eq!(values.next().unwrap().unwrap(), reject["record"]);
    }
    let salvaged = outcome.salvaged.unwrap_or_else(|| panic!("{:?}", outcome.report));
    assert_eq!(salvaged.left_out.iter().map(|list| list.records).sum::<u64>(), rejects.len() as u64);
    assert_eq!(salvaged.left_out_because_of_others, rejects.iter().filter(|it| it["round"] != 1).count() as u64);
    Mended { result: String::from_utf8(result).unwrap(), rejects, salvaged, status: outcome.report.status() }
}

fn mend(form: Form, input: &str) -> Mended {
    mend_with(form, input, |_, _| {})
}

fn node(id: &str) -> Value {
    json!({"id": id, "kind": "impl"})
}

fn edge(from: &str, to: &str) -> Value {
    json!({"from": from, "to": to, "tier": "verified"})
}

fn event(member: &str, id: &str) -> Value {
    json!({"at": "2026-03-01T12:00:00Z", "type": "note", member: id})
}

/// A document with the members of `lists` after the usual header.
fn with_header(lists: &Value) -> String {
    document(lists.to_string().strip_prefix('{').unwrap().strip_suffix('}').unwrap())
}

/// A sound log, into which each fault is planted with this chance in 100.
fn generated(rng: &mut fastrand::Rng, faults: u8) -> Vec<(&'static str, Vec<Value>)> {
    let count = rng.usize(2..25);
    let groups = (0..5).map(|at| {
        if at < 2 {
            json!({"id": format!("g{at}")})
        } else {
            json!({"id": format!("g{at}"), "parent": format!("g{}", at - 2)})
        }
    });
    let nodes = (0..count).map(|at| json!({"id": format!("n{at}"), "kind": "impl", "group": format!("g{}", at % 5)}));
    let edges = (1..count).map(|at| edge(&format!("n{}", at / 2), &format!("n{at}")));
    let attempts = (0..count).map(|at| json!({"id": format!("a{at}"), "node": format!("n{at}"), "status": "working"}));
    let events = (0..count).map(|at| event("attempt", &format!("a{at}")));
    let mut lists: Vec<(_, Vec<_>)> = vec![
        ("groups", groups.collect()),
        ("nodes", nodes.collect()),
        ("edges", edges.collect()),
        ("attempts", attempts.collect()),
        ("events", events.collect()),
    ];
    for (name, records) in &mut lists {
        for mut record in std::mem::take(records) {
            let original = record.clone();
            let reference =
                ["parent", "group", "to", "node", "attempt"].into_iter().find(|key| record[key] != Value::Null);
            match (rng.u8(..100) < faults).then(|| rng.u8(..6)) {
                Some(0) => record["ext"] = json!(7),
                Some(1) => record[reference.unwrap_or("parent")] = json!("nobody"),
                Some(2) => records.push(json!([])),
                Some(3) if *name == "edges" => records.push(edge(record["to"].as_str().unwrap(), "n0")),
                Some(3) if *name == "groups" => record["parent"] = json!("g4"),
                Some(4) => {
                    record["ext"] = json!(7);
                    records.insert(rng.usize(..=records.len()), original);
                }
                Some(5) => records.push(original),
                _ => {}
            }
            records.push(record);
        }
    }
    rng.shuffle(&mut lists);
    lists
}

fn spelled(form: Form, lists: &[(&str, Vec<Value>)], rng: &mut fastrand::Rng) -> String {
    if form == Form::Document {
        let document = Value::from_iter(lists.iter().cloned());
        let members = if rng.bool() { format!("{document:#}") } else { document.to_string() };
        return format!("{},{HEAD}}}", &members[..members.len() - 1]);
    }
    let mut lines = vec![format!("{{{HEAD}}}")];
    for (name, records) in lists {
        let join = |some: &[Value]| Vec::from_iter(some.iter().map(Value::to_string)).join(" , ");
        lines.extend(records.chunks(rng.usize(1..4)).map(|some| format!(r#"{{"{name}": [{}]}}"#, join(some))));
    }
    lines.join("\n") + "\n"
}

/// Every record of a document, or every version in a journal, after the name of its list.
fn records(text: &str) -> Vec<String> {
    let mut records = Vec::new();
    for object in serde_json::Deserializer::from_str(text).into_iter::<serde_json::Map<_, _>>() {
        for (name, list) in object.unwrap() {
            records.extend(list.as_array().into_iter().flatten().map(|record| format!("{name} {record}")));
        }
    }
    records
}

#[test]
fn the_result_passes_and_with_the_rejects_is_the_input() {
    let mut rejected = 0;
    for (seed, form) in (0..150).flat_map(|seed| [(seed, Form::Document), (seed, Form::Journal)]) {
        let (mut rng, faults) = (fastrand::Rng::with_seed(seed), [0, 3, 10, 40][seed as usize % 4]);
        let input = spelled(form, &generated(&mut rng, faults), &mut rng);
        let mended = mend(form, &input);
        assert_eq!(mended.status, Status::Pass, "seed {seed}, {form:?}");
        assert!(faults > 0 || mended.result == input, "seed {seed}, {form:?}");

        let (mut all, mut expected) = (records(&mended.result), records(&input));
        assert_eq!(mended.salvaged.records, all.len() as u64);
        let list = |reject: &Value| reject["path"].as_str().unwrap().split('\'').nth(1).unwrap().to_owned();
        all.extend(mended.rejects.iter().map(|reject| format!("{} {}", list(reject), reject["record"])));
        all.sort();
        expected.sort();
        assert_eq!(all, expected, "seed {seed}, {form:?}");

        let again = mend(form, &mended.result);
        assert_eq!((again.rejects.len(), again.result), (0, mended.result), "seed {seed}, {form:?}");
        rejected += mended.rejects.len();
    }
    assert!(rejected > 1000, "{rejected}");
}

#[test]
fn what_names_a_rejected_record_goes_in_the_next_round() {
    let lists = json!({
        "events": [event("attempt", "t"), event("node", "b"), event("node", "nobody")],
        "nodes": [{"id": "a", "kind": 7, "group": "nobody"}, {"id": "b", "kind": "odd"}],
        "attempts": [{"id": "t", "node": "a", "status": "working"}],
    });
    for form in [Form::Document, Form::Journal] {
        let mended = mend(form, &with_header(&lists));
        assert_eq!(mended.brief(), ["events/0 E114 3", "events/2 E113 1", "nodes/0 E010+E115 1", "attempts/0 E112 2"]);
        assert_eq!(mended.salvaged.left_out[0].codes, [(Code::E113, 1), (Code::E114, 1)]);

        let kept = mend_with(form, &with_header(&lists), |how, _| how.keep = vec!["attempts".into()]);
        assert_eq!((kept.brief().len(), kept.status), (2, Status::Fail));
        let ignored = mend_with(form, &with_header(&lists), |_, options| {
            options.ignore = vec![Code::E115.into(), "E010:nodes[*].kind".parse().unwrap()];
        });
        assert_eq!((ignored.brief(), ignored.status), (vec!["events/2 E113 1".into()], Status::Pass));
    }
}

#[test]
fn there_are_ten_rounds() {
    let groups = Vec::from_iter((1..=12).map(|at| json!({"id": format!("g{at}"), "parent": format!("g{}", at - 1)})));
    let mended = mend(Form::Document, &with_header(&json!({"nodes": [], "groups": groups})));
    assert_eq!((mended.brief().pop().unwrap(), mended.status), ("groups/9 E120 10".into(), Status::Fail));
    let stopped = |groups: &[Value]| {
        let (input, mut how) = (with_header(&json!({"nodes": [], "groups": groups})), Salvage::default());
        how.drop_invalid = true;
        Rewriter::default().salvage(input.as_bytes(), io::sink(), &how).unwrap().salvaged.unwrap().stopped
    };
    assert!(stopped(&groups).unwrap().contains("after 10 rounds"));
    assert_eq!(stopped(&groups[..10]), None);
    let loops = Vec::from_iter((0..1001).map(|at| json!({"id": format!("g{at}"), "parent": format!("g{at}")})));
    assert!(stopped(&loops).unwrap().contains("after 1000 suspects"));
}

#[test]
fn of_records_that_share_an_id_the_first_sound_one_stays() {
    let attempt = |node| json!({"id": "t", "node": node, "status": "working"});
    let lists = json!({
        "nodes": [{"id": "a", "kind": 7}, node("a"), node("a"), node("b"), {"id": "c", "kind": 7}],
        "attempts": [attempt("a"), attempt("b")],
        // Against the last attempt of that id, this edge would be E124.
        "edges": [{"from": "a", "to": "b", "tier": "verified", "from_attempt": "t"}, edge("a", "c"), edge("a", "d")],
    });
    let mended = mend(Form::Document, &with_header(&lists));
    let expected =
        ["nodes/0 E010 1", "nodes/2 E100 1", "nodes/4 E010 1", "attempts/1 E101 1", "edges/1 E111 2", "edges/2 E111 1"];
    assert_eq!((mended.brief(), mended.status), (expected.map(String::from).into(), Status::Pass));
}

#[test]
fn of_each_cycle_only_the_suspect_goes() {
    let mut edges = Vec::from_iter((1..30).map(|at| edge(&format!("n{}", at - 1), &format!("n{at}"))));
    for (at, from, to) in [(0, "n28", "n22"), (9, "n5", "n1"), (20, "n15", "n14")] {
        edges.insert(at, edge(from, to));
    }
    let mut nodes = Vec::from_iter((0..30).map(|at| node(&format!("n{at}"))));
    let mended = mend(Form::Document, &with_header(&json!({"edges": edges, "nodes": nodes})));
    assert_eq!(mended.brief(), ["edges/0 E122 1", "edges/9 E122 1", "edges/20 E122 1"]);

    // The loss of a node breaks a cycle, so that its suspect stays.
    nodes[3]["kind"] = json!(7);
    let mended = mend(Form::Journal, &with_header(&json!({"edges": edges, "nodes": nodes})));
    assert_eq!(
        mended.brief(),
        ["edges/0 E122 1", "edges/3 E111 2", "edges/4 E110 2", "edges/20 E122 1", "nodes/3 E010 1"]
    );
}

#[test]
fn a_thousand_suspects_go_at_most() {
    let edges = Vec::from_iter((0..1001).map(|at| edge(&format!("n{at}"), &format!("n{at}"))));
    let input = document(&format!(r#""nodes":{},"edges":{}"#, nodes(1001), json!(edges)));
    let mended = mend(Form::Document, &input);
    assert_eq!((mended.rejects.len(), mended.status), (1000, Status::Fail));
}

#[test]
fn every_version_of_a_record_goes_and_is_placed_in_the_damaged_journal() {
    let line = |nodes: Value| json!({ "nodes": nodes }).to_string();
    let (first, second) = (line(json!([node("a"), node("b")])), line(json!([{"id": "b", "kind": 7}])));
    let mended_later = line(json!([{"id": "c", "kind": 7}, node("c")]));
    let mended = mend(Form::Journal, &format!("{{{HEAD}}}\ntorn\n\0\0{first}{mended_later}\n{second}"));
    assert_eq!(mended.brief(), ["nodes/1 E010 1", "nodes/1 E010 1"]);
    assert_eq!(
        mended.result,
        format!("{{{HEAD}}}\n{}\n{mended_later}\n{}\n", line(json!([node("a")])), line(json!([])))
    );
}

#[test]
fn a_record_of_the_header_has_no_offset() {
    let header = with_header(&json!({"events": [event("node", "a"), event("node", "lost")]}));
    for (form, input) in [
        (Form::Document, r#"{"nodes":[{"id":"a","kind":"impl"},{"id":"lo"#),
        (Form::Journal, r#"{"nodes":[{"id":"a","kind":"impl"}]}"#),
    ] {
        let mended = mend_with(form, input, |how, _| how.header = Header::parse(header.as_bytes()).unwrap());
        assert_eq!((mended.brief(), &mended.rejects[0]["offset"]), (vec!["events/1 E113 1".into()], &Value::Null));
        assert_eq!((mended.salvaged.records, mended.status), (1, Status::Pass));
    }
}

#[test]
fn rejects_that_cannot_be_written_are_an_error() {
    let (input, mut how) = (with_header(&json!({"nodes": [7]})), Salvage::default());
    how.drop_invalid = true;
    assert!(Rewriter::default().salvage(input.as_bytes(), io::sink(), how.rejecting_to(&mut &mut [0; 9][..])).is_err());
    let journal = Journal::reader(input.as_bytes());
    assert!(journal.salvage(&Validator::default(), io::sink(), how.rejecting_to(&mut &mut [0; 9][..])).is_err());
}
