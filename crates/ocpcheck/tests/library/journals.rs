//! Journals: one set of rules, lost lines, and what is certain while they are read.

mod ordered;
mod recovery;
mod v0_4;
mod warnings;

use crate::oracle::{self, Choices};
use crate::support::{HEAD, Outcome, Trickle, Tuning, ignoring, noise, options, testdata, tuned};
use ocpcheck::journal::Journal;
use ocpcheck::rewrite::{Header, Salvage, Salvaged};
use ocpcheck::{Code, Finding, Flaw, KnownCause, Next, Options, Reason, Status, Validator};
use serde_json::{Map, Value, json};
use std::io::{self, Read, Seek, Write};
use std::ops::ControlFlow;

const LISTS: [&str; 6] = ["groups", "nodes", "attempts", "artifacts", "edges", "events"];
const OF_LINES: [Code; 3] = [Code::X013, Code::X014, Code::X015];
const NODE: &str = r#"{"nodes":[{"id":"a","kind":"impl"}]}"#;
/// Has one E010.
const BAD_NODE: &str = r#"{"nodes":[{"id":"a","kind":7}]}"#;

/// The header, then these lines.
fn journal(lines: &[&str]) -> String {
    format!("{{{HEAD}}}\n{}", lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

fn check_with(journal: impl AsRef<[u8]>, change: impl FnOnce(&mut Options)) -> Outcome {
    Outcome::of(&Journal::reader(journal.as_ref()).validate(&Validator::new(options(change))))
}

fn check(journal: impl AsRef<[u8]>) -> Outcome {
    check_with(journal, |_| {})
}

fn watch(journal: impl Read, validator: &Validator) -> (Vec<Finding>, Outcome) {
    let mut told = Vec::new();
    let mut report = Journal::reader(journal).watch(validator, |finding| {
        told.push(finding.clone());
        ControlFlow::Continue(())
    });
    told.extend(ocpcheck::private::excuse(&mut report, &validator.options().baseline));
    (told, Outcome::of(&report))
}

/// Each finding as `E010 2:11`.
fn places(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|it| format!("{} {}:{}", it.code, it.position.line, it.position.column)).collect()
}

fn file(bytes: &[u8]) -> std::fs::File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
    file
}

/// The plain reading of the format.
fn merge(lines: &[Value]) -> Value {
    let mut document = Map::new();
    for (key, value) in lines.iter().flat_map(|line| line.as_object().unwrap()) {
        let Some(list) = LISTS.iter().position(|list| list == key) else {
            document.insert(key.clone(), value.clone());
            continue;
        };
        let records = document.entry(key).or_insert(json!([])).as_array_mut().unwrap();
        for record in value.as_array().unwrap() {
            match records.iter_mut().find(|old| list < 4 && record["id"].is_string() && old["id"] == record["id"]) {
                Some(old) => *old = record.clone(),
                None => records.push(record.clone()),
            }
        }
    }
    document.into()
}

/// The members and records of two generated documents, which share ids, as shuffled lines.
fn generated(seed: u64) -> Vec<Value> {
    let (mut rng, mut lines) = (fastrand::Rng::with_seed(seed), Vec::new());
    for bytes in [noise(seed), noise(!seed)] {
        for (key, value) in oracle::document(&mut Choices::new(&bytes)).as_object().into_iter().flatten() {
            match value.as_array() {
                _ if !LISTS.contains(&&**key) => lines.push(json!({ key: value })),
                Some(records) => lines.extend(records.chunks(rng.usize(1..4)).map(|some| json!({ key: some }))),
                None => {}
            }
        }
    }
    rng.shuffle(&mut lines);
    lines.dedup_by(|next, line| {
        let (next, line) = (next.as_object_mut().unwrap(), line.as_object_mut().unwrap());
        let is_joined = rng.u8(..4) == 0 && next.keys().all(|key| !line.contains_key(key));
        line.extend(next.clone().into_iter().filter(|_| is_joined));
        is_joined
    });
    lines
}

#[test]
fn findings_are_those_of_the_assembled_document() {
    for seed in 0..150 {
        let (lines, mut rng) = (generated(seed), fastrand::Rng::with_seed(seed));
        let spell = |line: &Value| match rng.bool() {
            true => line.to_string().into_bytes(),
            false => oracle::spell(line, &mut Choices::new(&noise(rng.u64(..)))),
        };
        let one_line = |line: Vec<u8>| line.into_iter().filter(|&byte| byte != b'\n').chain([b'\n']);
        let text: Vec<_> = lines.iter().map(spell).flat_map(one_line).collect();
        let all = options(|options| (options.max_findings, options.ignore) = (None, ignoring(&OF_LINES)));
        let (plain, mut assembled) = (Validator::new(all.clone()), Vec::new());
        let outcome = Outcome::of(&Journal::reader(&text[..]).assemble(&plain, &mut assembled).unwrap().report);
        let expected = Outcome::of(&plain.validate(merge(&lines).to_string().as_bytes()));
        assert_eq!((outcome.places(), outcome.status), (expected.places(), expected.status), "seed {seed}");
        assert_eq!(Outcome::of(&plain.validate(&assembled[..])).places(), expected.places(), "seed {seed}");
        assert!(outcome.findings.is_sorted_by_key(|finding| finding.position.offset));
        for Finding { position, record_id, .. } in &outcome.findings {
            let (before, rest) = text.split_at(position.offset as usize);
            let lines: Vec<_> = before.split(|&byte| byte == b'\n').collect();
            assert_eq!((position.line, position.column), (lines.len() as u64, lines[lines.len() - 1].len() as u64 + 1));
            if let (Some(id), Some(Ok(record))) =
                (record_id, serde_json::Deserializer::from_slice(rest).into_iter::<Value>().next())
            {
                assert_eq!(record["id"], **id, "seed {seed}");
            }
        }

        // Chunks, long lines, threads, spilling, caps and the way in do not show.
        let cap = [usize::MAX, 1, 3][rng.usize(..3)];
        let (batch, spill_past) = ([1, 16, 100, 1000][rng.usize(..4)], [None, Some(0), Some(600)][rng.usize(..3)]);
        let options = options(|options| {
            (options.threads, options.max_findings, options.ignore) =
                (rng.usize(1..4), Some(cap as u64), ignoring(&OF_LINES));
        });
        let validator = tuned(options, Tuning { batch: Some(batch), spill_past, ..Tuning::default() });
        let (told, tuned) = match seed % 3 {
            0 => (None, Outcome::of(&Journal::file(&file(&text)).validate(&validator))),
            1 => (None, Outcome::of(&Journal::reader(Trickle::new(&text, 7)).validate(&validator))),
            _ => Some(watch(&text[..], &validator)).map(|(told, outcome)| (Some(told), outcome)).unwrap(),
        };
        let mut seen = Vec::new();
        let is_first = |finding: &&Finding| {
            seen.push(finding.code);
            seen.iter().filter(|&&code| code == finding.code).count() <= cap
        };
        assert!(tuned.findings.iter().eq(outcome.findings.iter().filter(is_first)), "seed {seed}");
        assert_eq!((&tuned.counts, &tuned.causes), (&outcome.counts, &outcome.causes), "seed {seed}");
        for finding in told.iter().flat_map(|_| &tuned.findings) {
            let times = |among: &[Finding]| among.iter().filter(|&other| other == finding).count();
            assert_eq!(times(told.as_ref().unwrap()), times(&tuned.findings), "seed {seed}: {finding:?}");
        }
    }
}

#[test]
fn the_stored_sample_opens() {
    let (sample, mut document) = (std::fs::File::open(testdata("example.ocp.journal")).unwrap(), Vec::new());
    let report = Journal::file(&sample).assemble(&Validator::default(), &mut document).unwrap().report;
    assert_eq!((report.status(), report.warnings(), report.stats().records), (Status::Pass, 0, 7));
    let document: Value = serde_json::from_slice(&document).unwrap();
    let keys: Vec<_> = document.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["ocp", "producer", "privacy", "run", "nodes", "attempts", "events", "edges", "ext"]);
    assert_eq!(
        (&document["attempts"][0]["status"], &document["attempts"][1]["id"]),
        (&json!("done"), &json!("check.1"))
    );
}

#[test]
fn a_replacement_keeps_the_index_and_moves_the_position() {
    let lines = [NODE, r#"{"nodes":[{"id":"b","kind":"impl"}]}"#, r#" {"nodes":[{"id":"x","id":"\u0061","kind":7}]}"#];
    let outcome = check(journal(&lines));
    assert_eq!(
        (outcome.brief(), places(&outcome.findings)),
        (vec!["E010 nodes/0/kind".into()], vec!["E010 4:12".into()])
    );
}

#[test]
fn a_lost_line_is_e001_at_its_place_and_hides_nothing() {
    let long = format!(r#"{{"nodes":[{}{{"id":"#, r#"{"id":"z","kind":1},"#.repeat(2000));
    let lost = [
        (r#"{"nodes":[{"id":"b","kind":1},{"id":"c","ki"#, 44),
        (r#"{"nodes":[{"id":"b{"nodes":[{"id":"c","kind":1}]}"#, 21),
        (r#"{"nodes":[]}{"nodes":[{"id":"c","kind":1}]}"#, 13),
        ("\0\0\0\0{\"nodes\":[]}", 1),
        ("[]", 1),
        (r#"{"run":{},"run":{}}"#, 11),
        (r#"{"ocp":"9","edges":null}"#, 12),
        (&long, long.len() + 1),
    ];
    for (line, column) in lost {
        let text = journal(&[BAD_NODE, line, " \r", r#"{"events":[7]}"#]);
        for batch in [None, Some(8)] {
            let validator = tuned(Options::default(), Tuning { batch, ..Tuning::default() });
            let (told, outcome) = watch(text.as_bytes(), &validator);
            assert_eq!(places(&outcome.findings), ["E010 2:11", &format!("E001 3:{column}"), "E010 5:12"], "{line}");
            assert_eq!((told, outcome.whole_until), (outcome.findings, text.find(line).map(|at| at as u64)));
        }
        assert_eq!(places(&check_with(&text, |it| it.max_findings = Some(0)).findings), [format!("E001 3:{column}")]);
        let mut document = Vec::new();
        let report = Journal::reader(text.as_bytes()).assemble(&Validator::default(), &mut document).unwrap().report;
        assert!(document.is_empty() && report.flaw().is_none());
    }
}

#[test]
fn any_damage_to_a_line_is_judged_as_by_another_parser() {
    let line = r#" {"nodes": [{"id":"b", "kind":"impl", "x":[1.5e3, null]} , {"id":"c","kind":"impl"}], "y":true}"#;
    for (at, byte) in (0..line.len()).flat_map(|at| b"\",:]}[{\\ 0\xFF".map(|byte| (at, byte))) {
        let mut line = line.as_bytes().to_vec();
        line[at] = byte;
        let is_sound = serde_json::from_slice::<Value>(&line).is_ok();
        let outcome = check([journal(&[NODE]).as_bytes(), &line].concat());
        let has_lost_line = outcome.counts.iter().any(|&(code, _)| code == Code::E001);
        assert_eq!((has_lost_line, outcome.ocp.is_some()), (!is_sound, true), "{}", line.escape_ascii());
    }
}

/// A blank before the line's brace keeps it from being skimmed, so the framer judges the second spelling.
#[test]
fn a_line_that_is_skimmed_has_the_pieces_that_the_framer_finds() {
    let line = r#"{"attempts": [{"id":"x","n":-1.5,"x":{"id":7,"y":[{},"é\n"],"z":{ }},"id":"\u0061", "status" : "working" },{}],"edges":[]}"#;
    let failed = r#"{"attempts":[{"id":"a","node":"a","status":"failed"}]}"#;
    for (at, byte) in (0..line.len()).flat_map(|at| b"\",:]}[{\\ \t\n0x\xFF".map(|byte| (at, byte))) {
        let mut line = line.as_bytes().to_vec();
        line[at] = byte;
        let [skimmed, framed] = ["", " "].map(|before| {
            let text = [journal(&[NODE, failed]).as_bytes(), before.as_bytes(), &line, b"\n", NODE.as_bytes()].concat();
            check(text).brief()
        });
        assert_eq!(skimmed, framed, "{}", line.escape_ascii());
    }
}

#[test]
fn blank_lines_alone_are_e001() {
    for text in ["", "\n \r\n", "\u{FEFF}\n"] {
        assert_eq!(Journal::reader(text.as_bytes()).validate(&Validator::default()).flaw(), Some(Flaw::Empty));
        assert_eq!(check_with(text, |options| options.partial = true).status, Status::Partial);
    }
    assert_eq!(check(format!("\u{FEFF}{}", journal(&[NODE]).replace('\n', "\r\n").trim_end())).status, Status::Pass);
}

#[test]
fn partial_forgives_only_what_appending_could_supply() {
    let partial = |text: &str| check_with(text, |options| options.partial = true);
    let forgiven = format!("{}\n{{\"nodes\":[{{\"id", r#"{"nodes":[{"id":"a","kind":"impl","group":"later"}]}"#);
    assert_eq!((partial(&forgiven).status, partial(&forgiven).brief()), (Status::Partial, vec![]));
    assert_eq!(partial(&format!("{forgiven}\n")).brief(), ["E001"]);
    assert_eq!(partial(&journal(&[BAD_NODE, NODE])).status, Status::Partial);
    assert_eq!(partial(&journal(&[NODE, BAD_NODE])).brief(), ["E010 nodes/0/kind"]);
    let cycle = [r#"{"groups":[{"id":"g","parent":"h"}]}"#, r#"{"groups":[{"id":"h","parent":"g"}]}"#];
    assert_eq!(partial(&journal(&cycle)).brief(), ["E121 groups"]);
}

#[test]
fn a_reader_that_breaks_off_loses_one_line_and_one_that_fails_loses_all() {
    struct Failing(io::ErrorKind);
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(self.0.into())
        }
    }
    let text = journal(&[BAD_NODE]) + r#"{"nod"#;
    let check =
        |kind| Outcome::of(&Journal::reader(text.as_bytes().chain(Failing(kind))).validate(&Validator::default()));
    assert_eq!(places(&check(io::ErrorKind::UnexpectedEof).findings), ["E010 2:11", "E001 3:6"]);
    assert_eq!(places(&check(io::ErrorKind::InvalidData).findings), ["E010 2:11", "E001 3:6"]);
    assert_eq!(check(io::ErrorKind::Other).reason, Some(Reason::Unreadable));
}

#[test]
fn limits_and_cancelling_leave_a_journal_unchecked() {
    let deep = format!(r#"{{"ext":{}}}"#, "[".repeat(2000));
    let outcome = check(journal(&[BAD_NODE, &deep]));
    assert_eq!((outcome.reason, outcome.only().position.line), (Some(Reason::Limit), 3));
    assert_eq!(check_with(journal(&[NODE]), |options| options.cancel.cancel()).reason, Some(Reason::Cancelled));
    assert_eq!(check_with(journal(&[NODE]), |options| options.max_memory = 1 << 20).reason, Some(Reason::Memory));
    assert_eq!(check_with(journal(&[NODE]), |options| options.max_memory = 24 << 20).status, Status::Pass);
}

#[test]
fn a_mended_finding_is_announced_but_not_reported() {
    let dangling = r#"{"edges":[{"from":"a","to":"nobody","tier":"reported"}]}"#;
    let (told, outcome) = watch(journal(&[dangling, BAD_NODE, NODE]).as_bytes(), &Validator::default());
    assert_eq!(
        (places(&told), outcome.brief()),
        (vec!["E010 3:11".into(), "E111 2:11".into()], vec!["E111 edges/0/to".into()])
    );
}

#[test]
fn fail_fast_stops_at_the_line_that_makes_an_error_certain() {
    let stop = |text: String| {
        let validator = Validator::new(options(|options| options.fail_fast = true));
        let outcome = Outcome::of(&Journal::reader(text.as_bytes()).validate(&validator));
        (outcome.status, places(&outcome.findings))
    };
    assert_eq!(stop(journal(&[BAD_NODE, NODE, "oops"])), (Status::Stopped, vec!["E010 2:11".into()]));
    // An edge needs a tier only from 0.2, so this waits for the header.
    let edge = r#"{"edges":[{"from":"a","to":"a","kind":"spawn"}]}"#;
    let (status, found) = stop(format!("{NODE}\n{edge}\n{{{HEAD}}}\noops\n"));
    assert_eq!((status, &found[found.len() - 1]), (Status::Stopped, &"E160 2:11".into()));
    let mended_at_once = r#"{"nodes":[{"id":"a","kind":7},{"id":"a","kind":"impl"}]}"#;
    assert_eq!(stop(journal(&[mended_at_once])), (Status::Pass, vec![]));
}

#[test]
fn a_baseline_goes_by_the_offsets_of_the_journal() {
    let text = journal(&[NODE, r#"{"nodes":[{"id":"b","kind":7}]}"#, BAD_NODE]);
    let known = KnownCause::new(Code::E010, "nodes[*].kind", Some("type"), 1);
    let (told, outcome) =
        watch(text.as_bytes(), &Validator::new(options(|options| options.baseline = [known].into_iter().collect())));
    assert_eq!((outcome.brief(), told), (vec!["E010 nodes/0/kind".into()], outcome.findings));
}

#[test]
fn a_followed_file_says_when_it_is_finished() {
    let ended = r#"{"run":{"id":"r1","ended_at":"2026-03-01T12:00:00Z"}}"#;
    let text = journal(&[NODE, ended]);
    let (file, mut finished) = (file(text.as_bytes()), Vec::new());
    let byte_by_byte = |reached: ocpcheck::Reached| {
        finished.extend(reached.is_finished.then_some(reached.offset as usize));
        Ok(if reached.is_finished { Next::End } else { Next::ReadTo(reached.offset + 1) })
    };
    assert_eq!(Journal::followed(&file, byte_by_byte).validate(&Validator::default()).status(), Status::Pass);
    assert_eq!(finished, [text.len()]);
}

#[test]
fn a_followed_file_whose_start_is_rewritten_is_unchecked() {
    let (document, journal) = (format!("{{{HEAD},\"nodes\":[]}}"), journal(&[NODE]));
    for (text, last) in [&document, &journal].into_iter().flat_map(|it| [(it, Next::End), (it, Next::Interrupt)]) {
        for (patch, reason) in [("0.3", None), ("9.9", Some(Reason::Unreadable))] {
            let file = file(text.as_bytes());
            let wait = |reached: ocpcheck::Reached| {
                if reached.offset == 0 {
                    return Ok(Next::ReadTo(text.len() as u64));
                }
                (&file).rewind()?;
                write!(&file, "{{\"ocp\":\"{patch}").map(|()| last)
            };
            let report = match *text == journal {
                true => Journal::followed(&file, wait).validate(&Validator::default()),
                false => Validator::default().follow(&file, wait, |_| ControlFlow::Continue(())),
            };
            assert_eq!((report.reason(), report.is_ok()), (reason, reason.is_none()), "{text} {last:?}");
        }
    }
}

fn salvage(text: &str, how: &Salvage) -> (String, Salvaged, Status) {
    let mut out = Vec::new();
    let outcome = Journal::reader(text.as_bytes()).salvage(&Validator::default(), &mut out, how).unwrap();
    (String::from_utf8(out).unwrap(), outcome.salvaged.unwrap(), outcome.report.status())
}

#[test]
fn salvage_leaves_out_the_lost_lines_and_nothing_else() {
    let torn = r#"{"nodes":[{"id":"b","ki"#;
    let text = journal(&[torn, "\0\0", BAD_NODE, " \r", &format!("{torn}{NODE}"), NODE]) + torn;
    let (result, salvaged, status) = salvage(&text, &Salvage::default());
    assert_eq!((result, salvaged.records, status), (journal(&[BAD_NODE, " \r", NODE]), 2, Status::Pass));
    let lost = salvaged.losses.iter().map(|loss| &text[loss.offset as usize..][..loss.length as usize]);
    assert_eq!(lost.collect::<Vec<_>>(), [&format!("{torn}\n\0\0\n"), &format!("{torn}{NODE}\n"), torn]);

    let (_, salvaged, _) = salvage(&"{\"edges\":[]}\nx\n".repeat(1002), &Salvage::default());
    assert_eq!((salvaged.losses.len(), salvaged.omitted_losses), (1000, 2));
    assert!(
        !Journal::reader(&b"x\n"[..])
            .salvage(&Validator::default(), io::sink(), &Salvage::default())
            .unwrap()
            .is_usable
    );
}

#[test]
fn salvage_adds_what_the_journal_lacks_and_drops_what_dangles() {
    let mut how = Salvage::default();
    how.header = Header::parse(format!("{{{HEAD},\"nodes\":[]}}").replace(":{", ":\r\n{").as_bytes()).unwrap();
    how.drop_dangling = true;
    let event = |lost: bool| {
        format!(r#"{{"at":"2026-03-01T12:00:00Z","type":"note","node":"{}"}}"#, ["a", "x"][usize::from(lost)])
    };
    let line = |events: &[bool]| {
        format!("{{\"events\":[ {} ]}}\n", events.iter().map(|&it| event(it)).collect::<Vec<_>>().join(" , "))
    };
    let lines = (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit != 0)).chain([[true; 3]]);
    let start = format!("{NODE}\n{{\"run\":{{\"id\":\"own\"}}}}\n");
    let text = start.clone() + &String::from_iter(lines.clone().map(|events| line(&events)));
    let (result, salvaged, status) = salvage(text.trim_end(), &how);
    let kept = lines.map(|events| line(&Vec::from_iter(events.into_iter().filter(|lost| !lost))));
    let header = HEAD.split(",\"run\"").next().unwrap();
    assert_eq!(result, format!("{start}{}{{{header}}}\n", String::from_iter(kept)));
    assert_eq!(salvaged.added.join(" "), "ocp producer privacy");
    assert_eq!(salvaged.left_out.iter().find(|it| it.list == "events").unwrap().records, 15);
    assert_eq!((salvaged.records, status), (13, Status::Pass));
}
