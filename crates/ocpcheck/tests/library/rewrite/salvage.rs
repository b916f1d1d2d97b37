use super::{Failing, ODD, counts, small_budget};
use crate::support::*;
use ocpcheck::rewrite::{Header, Outcome, Rewriter, Salvage};
use ocpcheck::{Code, Reason};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::ops::ControlFlow;

const LISTS: [&str; 6] = ["groups", "nodes", "edges", "attempts", "artifacts", "events"];

fn how(header: &str, drop_dangling: bool) -> Salvage {
    let mut how = Salvage::default();
    (how.header, how.drop_dangling) = (Header::parse(format!("{{{header}}}").as_bytes()).unwrap(), drop_dangling);
    how
}

fn salvage_with(rewriter: &Rewriter, reader: impl Read, how: &Salvage) -> (Outcome, String) {
    let mut result = Vec::new();
    (rewriter.salvage(reader, &mut result, how).unwrap(), String::from_utf8(result).unwrap())
}

fn salvage(json: impl AsRef<[u8]>, how: &Salvage) -> (Outcome, String) {
    salvage_with(&Rewriter::default(), json.as_ref(), how)
}

/// The spelling of each member, or of each record if it is a list.
fn parts(json: &str) -> BTreeMap<String, Vec<&str>> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_else(|_| panic!("{json}"));
    let split = |raw| serde_json::from_str::<Vec<&RawValue>>(raw).unwrap().into_iter().map(RawValue::get).collect();
    let parts = |(key, raw): (String, _)| {
        let parts = if LISTS.contains(&&*key) { split(RawValue::get(raw)) } else { vec![RawValue::get(raw)] };
        (key, parts)
    };
    members.into_iter().map(parts).filter(|(_, parts)| !parts.is_empty()).collect()
}

/// The [`parts`] that end within the first `length` bytes. A number that ends with them may have gone on.
fn whole_parts(json: &str, length: usize) -> BTreeMap<String, Vec<&str>> {
    let is_whole = |part: &&str| {
        let end = part.as_ptr().addr() - json.as_ptr().addr() + part.len();
        end + usize::from(part.ends_with(|last: char| last.is_ascii_digit())) <= length
    };
    let mut parts = parts(json);
    parts.values_mut().for_each(|parts| parts.retain(is_whole));
    parts.retain(|_, parts| !parts.is_empty());
    parts
}

/// The example as it is written, with sorted keys on one line, and pretty-printed.
fn examples() -> [String; 3] {
    let written = std::fs::read_to_string(testdata("example.ocp.json")).unwrap();
    let mut value: Value = serde_json::from_str(&written).unwrap();
    let pretty = serde_json::to_string_pretty(&value).unwrap();
    value.sort_all_objects();
    [written, value.to_string(), pretty]
}

#[test]
fn every_prefix_gives_exactly_what_was_whole() {
    let odd =
        format!(r#"{{"n":125,"yes":true,"edges":[],{ODD},"nodes":[{{{ODD}}},12,null,"é",[]],"events":[ {{}} ] }} "#);
    let (rewriter, how) = (Rewriter::default(), Salvage::default());
    for json in examples().into_iter().chain([odd]) {
        for length in 0..json.trim_end().len() {
            let (prefix, expected) = (&json.as_bytes()[..length], whole_parts(&json, length));
            // A NUL does not end a word.
            let is_in_word = prefix.last().is_some_and(|&last| last.is_ascii_alphanumeric() || last >= 0x80);
            let padding = &[0; 5][..if is_in_word { 0 } else { length % 2 * 5 }];
            let reader = Trickle::new(prefix, [usize::MAX, 3, 100][length % 3]).chain(padding);
            let (outcome, result) = salvage_with(&rewriter, reader, &how);
            assert_eq!(parts(&result), expected, "{length}");
            assert!(serde_json::from_str::<BTreeMap<String, &RawValue>>(&result).unwrap().contains_key("nodes"));

            let salvaged = outcome.salvaged.unwrap();
            let records = LISTS.iter().filter_map(|&list| expected.get(list)).map(Vec::len).sum::<usize>();
            let [loss] = &salvaged.losses[..] else { panic!("{salvaged:?}") };
            assert_eq!((salvaged.records, salvaged.is_damaged), (records as u64, false), "{length}");
            assert!(loss.damage.offset == length as u64 || !padding.is_empty());
            assert_eq!(loss.offset + loss.length, (length + padding.len()) as u64);
            assert!(result.as_bytes().starts_with(&prefix[..loss.offset as usize]));
        }
    }
}

#[test]
fn a_whole_document_comes_out_unchanged() {
    let how = how(r#""more":1"#, true);
    let odd = format!("\u{feff}\n{{{ODD}}}\r\n\r\n").into_bytes();
    for (name, json) in fixtures().into_iter().chain([("odd".into(), odd)]) {
        if !name.contains("E001.fail") && !name.contains("E002.fail") {
            let (outcome, result) = salvage(&json, &how);
            assert!(result.as_bytes() == json && outcome.salvaged.unwrap().losses.is_empty(), "{name}");
            assert_eq!(crate::support::Outcome::of(&outcome.report).findings, check(&json).findings, "{name}");
        }
    }
}

#[test]
fn only_what_is_damaged_is_lost() {
    // `@` stands for a record, and the lost bytes stand between « and ».
    for (marked, expected, cause, is_damaged) in [
        (r#"{"nodes":[@,«{"a":01}»,@],"x":1}"#, r#"{"nodes":[@,@],"x":1}"#, "a malformed number", true),
        (r#"{"nodes":[@«,»],"x":1}"#, r#"{"nodes":[@],"x":1}"#, "a trailing comma", true),
        (r#"{"nodes":[@«»@]}"#, r#"{"nodes":[@,@]}"#, "expected ','", true),
        ("{\"nodes\":[@,«\0\0\0»@]}", r#"{"nodes":[@,@]}"#, "a NUL byte", true),
        ("{\"nodes\":[@,«{\"level\":1}»\n@]}", r#"{"nodes":[@,@]}"#, "expected ','", true),
        (r#"{"nodes":[@,«{"id":"to»@,@]}"#, r#"{"nodes":[@,@,@]}"#, "expected ','", true),
        (r#"{«"run":{"id":NaN}»,"nodes":[@]}"#, r#"{"nodes":[@]}"#, "NaN", true),
        ("«starting»\n{\"nodes\":[@]}", r#"{"nodes":[@]}"#, "log line", true),
        (r#"{"nodes":[@]}«{"nodes":[@]}»"#, r#"{"nodes":[@]}"#, "a second document", true),
        ("{\"nodes\":[@]}«\n\0\0»", r#"{"nodes":[@]}"#, "a NUL byte", false),
        ("{\"nodes\":[@]}«\nKilled\n»", r#"{"nodes":[@]}"#, "the end of the input", false),
    ] {
        let [marked, expected] = [marked, expected].map(|json| json.replace('@', r#"{"id":"a","kind":"impl"}"#));
        let (start, end) = (marked.find('«').unwrap(), marked.find('»').unwrap() - '«'.len_utf8());
        let (outcome, result) = salvage(marked.replace(['«', '»'], ""), &Salvage::default());
        let salvaged = outcome.salvaged.unwrap();
        let [loss] = &salvaged.losses[..] else { panic!("{marked}: {salvaged:?}") };
        assert_eq!((result.replace('\n', ""), salvaged.is_damaged), (expected, is_damaged), "{marked}");
        assert_eq!(loss.offset..loss.offset + loss.length, start as u64..end as u64, "{marked}");
        assert!(loss.cause.contains(cause), "{marked}: {loss:?}");
    }
}

#[test]
fn no_cut_makes_a_record_or_a_member_of_a_copy() {
    let event = r#"{"at":"2026-03-01T09:00:00Z","type":"note","detail":"copy"}"#;
    let copies = format!(
        r#"{{"n":1,"events":[{event},{event}],"privacy":{{"profile":"copy"}},"edges":[{{"from":"copy","to":"b","tier":"reported"}}]}}"#
    );
    let json = format!(
        r#"{{"ocp":"0.3","run":{{"id":"r","ext":{copies},"title":"t"}},"nodes":[{{"id":"a","kind":"impl","ext":{copies}}}]}}"#
    );
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&json).unwrap()).unwrap();
    for json in [json, pretty] {
        for length in 0..json.len() {
            assert_eq!(parts(&salvage(&json[..length], &Salvage::default()).1), whole_parts(&json, length), "{length}");
        }
    }
}

#[test]
fn a_nan_in_most_records_is_one_loss_each_on_any_threads() {
    let words = ["NaN", "[1, Infinity,NaN]", "-Infinity", "NaN", "1", "NaN1", "\"NaN\"", "1NaN", "NaN"];
    let node =
        |at: usize| format!(r#"{{"id":"n{at}","kind":"impl","x":{}}}"#, words[if at < 6000 { 0 } else { at % 9 }]);
    let json = document(&format!(r#""nodes":{}"#, list(9000, node)));
    let (outcome, _) = salvage(&json, &Salvage::default());
    let (salvaged, all) = (outcome.salvaged.unwrap(), |it: &mut ocpcheck::Options| it.max_findings = None);
    let slow =
        ocpcheck::Validator::new(options(all)).watch(Trickle::new(json.as_bytes(), 7), |_| ControlFlow::Continue(()));
    let quick = tuned(options(all), Tuning { batch: Some(4000), ..Tuning::default() }).validate(json.as_bytes());
    assert_eq!((salvaged.records, salvaged.omitted_losses), (667, 8333 - 1000));
    assert_eq!((quick.stats().records, quick.lost().unwrap().stretches, quick.lost()), (667, 8333, slow.lost()));
    assert!(crate::support::Outcome::of(&quick) == crate::support::Outcome::of(&slow));
}

#[test]
fn a_tear_that_swallows_megabytes_of_a_pipe_costs_one_record() {
    let json = format!(r#"{{"nodes":[{{"id":"a","kind":"impl"}},{}"#, "\n{\"id\":\"b\",\"x\":[\n")
        + &nodes(120_000)[1..]
        + "}";
    let (outcome, _) = salvage_with(&small_budget(1), json.as_bytes(), &Salvage::default());
    assert_eq!(outcome.salvaged.map(|salvaged| (salvaged.records, salvaged.losses.len())), Some((120_000, 1)));
    let report = ocpcheck::Validator::new(options(|it| it.max_memory = 24 << 20)).validate(json.as_bytes());
    assert_eq!((report.stats().records, report.lost().map(|lost| lost.stretches)), (120_000, Some(1)));
}

#[test]
fn what_is_no_damaged_document_has_no_result() {
    let deep = format!(r#"{{"nodes":[{}"#, "[".repeat(2000));
    for (json, code) in [("[1]", Code::E002), ("[{", Code::E001), ("starting\n{}", Code::E001), (&deep, Code::E001)] {
        let (outcome, result) = salvage(json, &Salvage::default());
        assert_eq!((outcome.is_usable, counts(&outcome), &*result), (false, vec![(code, 1)], ""), "{json}");
    }
    for (kind, is_usable) in
        [(ErrorKind::UnexpectedEof, true), (ErrorKind::InvalidData, true), (ErrorKind::Other, false)]
    {
        let reader = br#"{"nodes":[{}"#.chain(Failing(kind));
        let (outcome, _) = salvage_with(&Rewriter::default(), reader, &Salvage::default());
        assert_eq!(
            (outcome.is_usable, outcome.report.reason()),
            (is_usable, (!is_usable).then_some(Reason::Unreadable))
        );
    }
}

#[test]
fn the_header_gives_only_what_was_lost() {
    let how = how(r#""run": {"id": 1e400}, "\u006fcp":"0.3", "producer":2"#, false);
    let (outcome, result) = salvage(r#"{"ocp":"0.2","run":{"id":"#, &how);
    assert_eq!(result, "{\"ocp\":\"0.2\",\n\"run\": {\"id\": 1e400},\n\"producer\":2,\n\"nodes\":[]}\n");
    assert_eq!(outcome.salvaged.unwrap().added, ["run", "producer", "nodes"]);
    for (header, cause) in
        [("", "ends before"), ("[]", "a JSON object"), (r#"{"a":1,"a":2}"#, "twice"), ("{,", "column 2")]
    {
        assert!(Header::parse(header.as_bytes()).unwrap_err().to_string().contains(cause), "{header}");
    }
}

#[test]
fn dropping_leaves_exactly_the_edges_and_events_that_name_nothing_lost() {
    let (rewriter, how) = (Rewriter::default(), how(HEAD, true));
    let [_, sorted, _] = examples();
    let mut value: Value = serde_json::from_str(&sorted).unwrap();
    // Edges and events come first, and each is in its turn the first to name what is lost.
    for name in ["nodes", "attempts", "artifacts"] {
        let mut list = value.as_object_mut().unwrap().shift_remove(name).unwrap();
        list.as_array_mut().unwrap().reverse();
        value[name] = list;
    }
    value["edges"].as_array_mut().unwrap().reverse();
    for json in [sorted, serde_json::to_string_pretty(&value).unwrap()] {
        for length in (0..json.len()).step_by(11) {
            let mut expected = whole_parts(&json, length);
            let has = |list: &str, id: &Value| {
                let mut records = expected.get(list).into_iter().flatten();
                id.is_null() || records.any(|record| serde_json::from_str::<Value>(record).unwrap()["id"] == *id)
            };
            let stays = |record: &&str| {
                let record: Value = serde_json::from_str(record).unwrap();
                ["from", "to", "node"].iter().all(|key| has("nodes", &record[key]))
                    && ["attempt", "from_attempt", "to_attempt"].iter().all(|key| has("attempts", &record[key]))
                    && has("artifacts", &record["artifact"])
            };
            let [edges, events]: [(Vec<&str>, Vec<&str>); 2] =
                ["edges", "events"].map(|list| expected.get(list).into_iter().flatten().copied().partition(stays));
            let (outcome, result) = salvage_with(&rewriter, &json.as_bytes()[..length], &how);
            let salvaged = outcome.salvaged.unwrap();
            assert_eq!(
                ["edges", "events"].map(|list| left_out(&salvaged, list)),
                [edges.1.len(), events.1.len()].map(|n| n as u64)
            );
            expected.extend([("edges".into(), edges.0), ("events".into(), events.0)]);
            let kept = parts(&result);
            for list in LISTS {
                assert_eq!(kept.get(list), expected.get(list).filter(|records| !records.is_empty()), "{length}");
            }
        }
    }
}

#[test]
fn a_mistake_that_the_cut_did_not_cause_is_not_dropped() {
    let edges = json!([{"from": "a", "to": "typo", "tier": "verified"}, {"from": "a", "tier": "verified"}]);
    let json = format!(r#"{{"edges":{edges},"nodes":[{{"id":"a","kind":"impl"}}],"#);
    let dropped = |json: &str| left_out(&salvage(json, &how(HEAD, true)).0.salvaged.unwrap(), "edges");
    assert_eq!([dropped(&json), dropped(&json[..json.len() - 2])], [0, 1]);
}

#[test]
fn long_lists_and_members_fit_a_small_budget() {
    let edges = list(40_000, |at| format!(r#"{{"from":"n{at}","to":"n{}","tier":"reported"}}"#, at + 1));
    let long = list(400_000, |at| at.to_string());
    let json = format!(r#"{{"edges":{edges},"long":{long},"nodes":{},"more":{long}}}"#, nodes(40_001));
    for (length, threads) in [(json.find(r#"{"id":"n30000""#).unwrap(), 1), (json.len() - 9, 2)] {
        let (outcome, result) = salvage_with(&small_budget(threads), &json.as_bytes()[..length], &how(HEAD, true));
        let (kept, mut expected) = (parts(&result), whole_parts(&json, length));
        let edges = expected["nodes"].len() - 1;
        expected.get_mut("edges").unwrap().truncate(edges);
        assert!(outcome.report.is_ok() && !kept.contains_key("more"), "{:?}", outcome.report);
        assert!(expected.iter().all(|(key, parts)| kept[key] == *parts));
    }
}

#[test]
fn the_result_is_whole_although_its_check_ends_early() {
    let json = format!(r#"{{"ocp":"0.3","ocp":"0.3","nodes":{}}}"#, nodes(80_000));
    for threads in [1, 2] {
        let (outcome, result) = salvage_with(&small_budget(threads), json.as_bytes(), &Salvage::default());
        assert!(outcome.is_usable && result == json && counts(&outcome) == [(Code::E001, 1)]);
    }
}

fn left_out(salvaged: &ocpcheck::rewrite::Salvaged, list: &str) -> u64 {
    salvaged.left_out.iter().find(|it| it.list == list).map_or(0, |it| it.records)
}
