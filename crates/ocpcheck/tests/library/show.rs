//! Finding values by path and records by id.

use crate::support::*;
use ocpcheck::journal::Journal;
use ocpcheck::show::{Query, Selector, Shown};
use ocpcheck::{Flaw, Options, Reason, Validator};
use serde_json::{Value, json};
use std::io::{Read, Seek, Write};

fn query(paths: &[&str], ids: &[&str]) -> Query {
    Query::new(paths.iter().map(|path| path.parse().unwrap()), ids.iter().copied())
}

/// Each line as its path and its value. The position must be that of the value's bytes in `input`.
fn matches(lines: &[u8], input: &[u8]) -> Vec<(String, String)> {
    let read = |line: &str| {
        let (head, value) = line.strip_suffix('}').unwrap().split_once(r#","value":"#).unwrap();
        let head: Value = serde_json::from_str(&format!("{head}}}")).unwrap();
        let (before, rest) = input.split_at(head["offset"].as_u64().unwrap() as usize);
        let line_start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        assert_eq!(head["line"], 1 + bytecount::count(before, b'\n'), "{line}");
        assert_eq!(head["column"], before.len() - line_start + 1, "{line}");
        assert_eq!(String::from_utf8_lossy(&rest[..value.len()]).replace(['\n', '\r'], " "), value);
        (head["path"].as_str().unwrap().to_owned(), value.to_owned())
    };
    str::from_utf8(lines).unwrap().lines().map(read).collect()
}

/// The matches, which must be the same for a reader that trickles and for a file in small batches on several threads.
fn show(input: impl AsRef<[u8]>, paths: &[&str], ids: &[&str]) -> (Vec<(String, String)>, Shown) {
    let (input, query, mut lines) = (input.as_ref(), query(paths, ids), Vec::new());
    let shown = query.show(Options::default(), input, &mut lines).unwrap();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    let tuning = Tuning { batch: Some(400), spill_past: Some(0), ..Tuning::default() };
    let small = tuned(options(|it| it.threads = 3), tuning).options().clone();
    let (mut trickled, mut batched) = (Vec::new(), Vec::new());
    let others = [
        query.show(Options::default(), Trickle::new(input, 7), &mut trickled).unwrap(),
        query.show_file(small, &file, &mut batched).unwrap(),
    ];
    assert!(lines == trickled && lines == batched, "{paths:?} {ids:?}");
    others.iter().for_each(|other| assert_eq!(format!("{other:?}"), format!("{shown:?}")));
    let matches = matches(&lines, input);
    assert_eq!(shown.matches, matches.len() as u64);
    (matches, shown)
}

fn paths(input: impl AsRef<[u8]>, paths: &[&str], ids: &[&str]) -> Vec<String> {
    let steps = |path: &str| path[1..].replace(['\'', ']'], "").replace('[', "/");
    show(input, paths, ids).0.iter().map(|(path, _)| steps(path)).collect()
}

/// Every value in document order, with its steps spelt as in a report.
fn all_values<'v>(value: &'v Value, steps: Vec<String>, all: &mut Vec<(Vec<String>, &'v Value)>) {
    all.push((steps.clone(), value));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (format!("[{index}]"), item));
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (format!("['{key}']"), member));
    items.chain(members).for_each(|(step, inner)| all_values(inner, [&steps[..], &[step]].concat(), all));
}

#[test]
fn any_paths_match_as_in_a_plain_model() {
    for seed in 0..300 {
        let (noise, mut random) = (noise(seed), fastrand::Rng::with_seed(seed));
        let mut choices = crate::oracle::Choices::new(&noise);
        let mut document = crate::oracle::document(&mut choices);
        document["ext"] = json!({"a.b": [1, [2.5, "x", {}], {"k": [true, null]}], "c": {"d": "\n"}, "e": []});
        let mut all = Vec::new();
        all_values(&document, Vec::new(), &mut all);
        let mut wanted: Vec<_> = (0..random.usize(1..5)).map(|_| all[random.usize(..all.len())].0.clone()).collect();
        for step in wanted.iter_mut().flatten().filter(|step| !step.contains('\'') && random.bool()) {
            *step = "[*]".into();
        }
        let takes = |path: &Vec<String>, steps: &Vec<String>| {
            let takes_step = |(ours, step): (&String, &String)| ours == step || ours == "[*]" && !step.contains('\'');
            path.len() == steps.len() && path.iter().zip(steps).all(takes_step)
        };
        let spell = |steps: &Vec<String>| format!("${}", steps.concat());
        let expected = all.iter().filter(|(steps, _)| wanted.iter().any(|path| takes(path, steps)));
        let expected: Vec<_> = expected.map(|(steps, value)| (spell(steps), (*value).clone())).collect();

        let input = if random.bool() { format!("{document:#}").replace('\n', "\r\n") } else { document.to_string() };
        let wanted: Vec<_> = wanted.iter().map(spell).collect();
        let wanted: Vec<_> = wanted.iter().map(String::as_str).collect();
        let (found, shown) = show(&input, &wanted, &[]);
        let parsed: Vec<_> =
            found.iter().map(|(path, value)| (path.clone(), serde_json::from_str(value).unwrap())).collect();
        assert!(shown.is_ok() && parsed == expected, "seed {seed}: {wanted:?} {found:?}");

        // Cut input gives some of the same matches, and never passes with fewer.
        let (before_cut, shown) = show(&input.as_bytes()[..random.usize(..input.len())], &wanted, &[]);
        assert!(before_cut.iter().all(|it| found.contains(it)), "seed {seed}: {before_cut:?}");
        assert!(before_cut == found || shown.obstacle.is_some(), "seed {seed}");
    }
}

#[test]
fn paths_are_spelt_as_in_reports_or_patterns() {
    let input = document(&format!(r#""nodes":{},"ext":{{"it's \"\\":1,"\u00e9\n":2}}"#, nodes(10)));
    assert_eq!(
        paths(&input, &["nodes[8:]", "$['nodes'][1]", "nodes[:2]", "$.run.id"], &[]).join(" "),
        "/run/id /nodes/0 /nodes/1 /nodes/8 /nodes/9"
    );
    assert_eq!(paths(&input, &["nodes[3:5].id"], &[]), ["/nodes/3/id", "/nodes/4/id"]);
    let (odd, _) = show(&input, &[r#"ext['it\'s "\\']"#, r#"ext["é\n"]"#], &[]);
    assert_eq!(odd.iter().map(|it| &*it.1).collect::<Vec<_>>(), ["1", "2"]);
    odd.iter().for_each(|(path, value)| assert_eq!(&show(&input, &[path], &[]).0[0].1, value));

    let (_, shown) = show(&input, &["nodes[10]", "nodes[2:2]", "run", "nodes.id", "[0]", "run.id.x"], &["n1", "r1"]);
    assert_eq!(shown.unmatched_paths, ["nodes[10]", "nodes[2:2]", "nodes.id", "[0]", "run.id.x"]);
    assert_eq!(shown.unmatched_ids, ["r1"]);
    assert_eq!(paths("[1,[2]]", &["[1][0]", "$"], &[]), ["", "/1/0"]);
}

#[test]
fn a_bad_path_is_refused_with_its_place() {
    let bad = [
        ("", 1),
        ("*", 1),
        ("edges[", 7),
        ("edges[7", 8),
        ("edges[-1]", 7),
        ("edges[5:2]", 9),
        ("edges[1:x]", 9),
        ("run..id", 4),
        ("run.", 4),
        ("['é']x", 6),
        ("run['id", 4),
        ("a[99999999999999999999]", 3),
        ("$run", 2),
    ];
    for (path, column) in bad {
        let error = path.parse::<Selector>().unwrap_err().to_string();
        assert!(error.contains(&format!("at column {column},")), "{path}: {error}");
    }
}

#[test]
fn an_id_gives_the_records_that_define_or_name_it() {
    let mentions = [
        ("groups", vec![r#""id":"x""#, r#""parent":"x""#]),
        ("nodes", vec![r#""id":"\u0078""#, r#""group":"x""#]),
        (
            "edges",
            vec![r#""from":"x""#, r#""to":"x""#, r#""from_attempt":"x""#, r#""to_attempt":"x""#, r#""artifact":"x""#],
        ),
        (
            "attempts",
            vec![
                r#""id":"x""#,
                r#""node":"x""#,
                r#""origin":{"launched_by":"x"}"#,
                r#""cause":{"ref":"x"}"#,
                r#""outcome":{"via":"x"}"#,
            ],
        ),
        (
            "artifacts",
            vec![
                r#""id":"x""#,
                r#""producer":"x""#,
                r#""writers":[1,"x"]"#,
                r#""consumers":["x"]"#,
                r#""supersedes":"x""#,
                r#""transfer_tokens":{"x":1}"#,
            ],
        ),
        ("events", vec![r#""node":"x""#, r#""attempt":"x""#]),
    ];
    let decoy = r#"{"id":"xx","title":"x","ext":{"id":"x","node":"x"}}"#;
    let (mut members, mut expected) = (Vec::new(), vec!["/run/signals/1".to_owned()]);
    for (list, mentions) in mentions {
        let records: Vec<_> = mentions.iter().map(|mention| format!("{{{mention}}},{decoy}")).collect();
        members.push(format!(r#""{list}":[{},"x"]"#, records.join(",")));
        expected.extend((0..records.len()).map(|index| format!("/{list}/{}", 2 * index)));
    }
    let input = format!(r#"{{"run":{{"id":"x","signals":[{decoy},{{"at_attempt":"x"}}]}},{}}}"#, members.join(","));
    assert_eq!(paths(&input, &[], &["x", "x"]), expected);
    assert_eq!(paths(&input, &["events[0]"], &["x", "1", "2", "3", "4", "5", "6", "7", "8"]), expected);
    assert_eq!(paths(r#"{"events":{"id":"x"},"edges":[{"id":"x"}]}"#, &[], &["x"]), [""; 0]);
}

#[test]
fn long_lists_are_counted_rightly_whatever_stands_in_their_records() {
    let record = |index: usize| match index % 997 {
        0 => format!(r#"{{"id":"n{index}","x":[{{"id":"a"}},{}{{"id":"b"}}]}}"#, "\n"),
        1 => format!(r#"{{"id":"n{index}","x":"{}"}}"#, "long ".repeat(500)),
        2 => format!(r#"{{"id":"n{index}","x":{}{}}}"#, "[".repeat(70), "]".repeat(70)),
        _ => format!(r#"{{"id":"n{index}","group":"g{}"}}"#, index % 5000),
    };
    let input = document(&format!(r#""nodes":{},"last":1"#, list(20_000, record)));
    let (found, shown) = show(&input, &["nodes[19999].id", "nodes[9970:9973].id", "last"], &["g77"]);
    let values: Vec<_> =
        found.iter().map(|(_, value)| value.split('"').find(|it| it.starts_with(['n', '1'])).unwrap()).collect();
    assert_eq!(values, ["n77", "n5077", "n9970", "n9971", "n9972", "n10077", "n15077", "n19999", "1"]);
    assert!(shown.is_ok());
    assert_eq!(paths(&input, &["nodes", "nodes[19999]"], &[]), ["/nodes", "/nodes/19999"]);

    let broken = input.replace(r#""n15000","#, r#""n15000",,"#);
    let (found, shown) = show(&broken, &["nodes[14999:]"], &[]);
    assert_eq!((found.len(), shown.obstacle.as_ref().unwrap().flaw), (5000, Some(Flaw::Syntax)));
    assert!(found[1].0 == "$['nodes'][15000]" && found[1].1.contains("n15001"));
    let damage = check(&broken).findings.into_iter().find(|finding| finding.code == ocpcheck::Code::E001);
    assert_eq!(shown.obstacle.unwrap().position, damage.unwrap().position);
}

#[test]
fn the_search_stops_when_it_has_all() {
    let endless = br#"{"run":{"id":"r"},"events":[{},{"a":1},"#.chain(std::io::repeat(b' '));
    let shown = query(&["events[1].a", "run"], &[]).show(Options::default(), endless, std::io::sink()).unwrap();
    assert!(shown.is_ok() && shown.matches == 2);
}

#[test]
fn a_value_that_is_cut_is_never_shown_but_the_whole_ones_in_it_are() {
    let (found, shown) = show(r#"{"ext":{"a":[1,22"#, &["$", "ext", "ext.a[*]"], &[]);
    assert_eq!(found, [("$['ext']['a'][0]".into(), "1".into())]);
    assert_eq!(shown.obstacle.unwrap().flaw, Some(Flaw::Cut));
    assert_eq!(paths(r#"{"nodes":[{},1,22"#, &["nodes", "nodes[*]"], &[]), ["/nodes/0", "/nodes/1"]);
    assert_eq!(show("{} {}", &["run"], &[]).1.obstacle.unwrap().flaw, Some(Flaw::SecondDocument));
}

#[test]
fn a_record_past_the_budget_is_passed_over_unless_it_is_wanted() {
    let input = format!(r#"{{"nodes":[{{"x":"{}"}},{{}}]}}"#, "x".repeat(20 << 20));
    let show = |path| {
        let options = options(|it| (it.max_memory, it.own_memory_only) = (32 << 20, true));
        query(&[path], &[]).show(options, input.as_bytes(), std::io::sink()).unwrap()
    };
    assert!(show("nodes[1]").is_ok() && show("nodes").is_ok());
    assert_eq!(show("nodes[0]").obstacle.unwrap().reason, Some(Reason::Memory));
}

#[test]
fn a_journal_is_searched_as_its_document_with_its_own_positions() {
    let lines = "{\"run\":{\"id\":\"old\"},\"nodes\":[{\"id\":\"a\"},{\"id\":\"b\"}]}\n\n\
                 {\"events\":[{\"node\":\"a\"}]}\n {\"nodes\": [{\"id\":\"a\",\"kind\":\"new\"}], \"run\": {\"id\":\"new\"}}\n";
    let show = |lines: &str, paths: &[&str], ids: &[&str]| {
        let mut out = Vec::new();
        let shown =
            Journal::reader(lines.as_bytes()).show(&Validator::default(), &query(paths, ids), &mut out).unwrap();
        let mut found = matches(&out, lines.as_bytes());
        found.sort();
        (found.into_iter().map(|(_, value)| value).collect::<Vec<_>>(), shown)
    };
    let (found, shown) = show(lines, &["run.id", "nodes[1].id"], &["a"]);
    assert_eq!(found, [r#"{"node":"a"}"#, r#"{"id":"a","kind":"new"}"#, r#""b""#, r#""new""#]);
    assert!(shown.is_ok());
    let (found, shown) = show(&lines[..lines.len() - 9], &["run.id"], &[]);
    assert_eq!((found, shown.obstacle.unwrap().position.line), (vec![r#""old""#.to_owned()], 4));
    assert_eq!(show("\n", &["run"], &[]).1.obstacle.unwrap().flaw, Some(Flaw::Empty));
}
