//! What a salvage keeps of lost lines, and of their neighbours.

use super::*;

fn node(id: &str) -> String {
    format!(r#"{{"nodes":[{{"id":"{id}","kind":"impl"}}]}}"#)
}

/// In both texts, the letters A to D stand for lines of one node, S for a stray line, and ~ for some NULs.
#[track_caller]
fn keeps(damaged: &str, expected: &str) -> Salvaged {
    let spell = |sketch: &str| {
        let symbol = |symbol: char| match symbol {
            'A'..='D' => node(&symbol.to_string()),
            'S' => r#"{"id":"s","kind":"impl"}"#.into(),
            '~' => "\0".repeat(300),
            other => other.into(),
        };
        journal(&[NODE]) + &sketch.chars().map(symbol).collect::<String>()
    };
    let (result, salvaged, status) = salvage(&spell(damaged), &Salvage::default());
    assert_eq!((result, status), (spell(expected), if expected.contains('S') { Status::Fail } else { Status::Pass }));
    assert_eq!(salvaged.records, 1 + expected.matches(['A', 'B', 'C', 'D']).count() as u64);
    assert_eq!(
        check_with(spell(damaged), |it| it.ignore = ignoring(&OF_LINES)).status,
        if damaged == expected { Status::Pass } else { Status::Fail }
    );
    salvaged
}

#[test]
fn whole_objects_beside_nuls_or_each_other_are_kept() {
    let salvaged = keeps("A~\n~B\nCD\n", "A\nB\nC\nD\n");
    assert_eq!((salvaged.mended_lines, Vec::from_iter(salvaged.losses.iter().map(|it| it.length))), (3, vec![601]));
    assert!(keeps("AB", "A\nB\n").losses.is_empty());
    keeps(" A ~ ~\tB\rC\r\n ~", " A \nB\r\nC\r\n");
    keeps("A\u{FEFF}B\n", "A\n\u{FEFF}B\n");
    keeps("A{\"edges\":7}B\n", "A\nB\n");
    for other in ["Ax\n", "A,B\n", "A[]\n", "A~{\"nodes\":[\n", "{\"nodes\":[~A\n", "~\n"] {
        assert_eq!(keeps(other, "").mended_lines, 0);
    }
}

#[test]
fn a_stray_line_is_lost_with_a_lost_line_that_it_adjoins() {
    keeps("{\"nodes\":[\n  S,\n  S\n]}\nA\n", "A\n");
    keeps("S\nS\n\nx\n\nS\nS\nA\nS\n", "\n\nA\nS\n");
    keeps("S\nA\nx\nB\nS\n", "S\nA\nB\nS\n");
    keeps("A\nS\n", "A\nS\n");
    keeps("A~S~B\n", "A\nB\n");
    keeps("S\nSS~\nS\nA\n", "A\n");
    keeps("AS\nS\nB\n", "A\nS\nS\nB\n");
    // A record may have `ext` or `producer`, which makes its line no entry.
    keeps("{\"artifacts\":[\n{\"id\":\"p\",\"producer\":\"t\",\"ext\":{}}\n]}\n", "");
    keeps("x\n{\"ext\":{}}\n", "{\"ext\":{}}\n");
}

#[test]
fn any_loss_but_a_cut_end_is_damage() {
    for (end, kept) in [("AB", "A\nB\n"), ("A~", "A\n"), ("{\"no", ""), ("{\"no~", "")] {
        assert!(!keeps(end, kept).is_damaged, "{end}");
    }
    for (end, kept) in
        [("x", ""), ("{\"no\":A\n", ""), ("{\"no\nA\n", "A\n"), ("~A", "A\n"), ("A{\"no", ""), ("S\n{\"no", "")]
    {
        assert!(keeps(end, kept).is_damaged, "{end}");
    }
}

#[test]
fn the_rejects_get_each_lost_stretch() {
    let (text, mut rejects) = ([journal(&["x", "y", NODE]).as_bytes(), b"{\"\xFF"].concat(), Vec::new());
    Journal::reader(&text[..])
        .salvage(&Validator::default(), io::sink(), Salvage::default().rejecting_to(&mut rejects))
        .unwrap();
    let line = |offset, length, text| {
        format!(r#"{{"offset":{offset},"length":{length},"codes":["E001"],"text":"{text}"}}"#) + "\n"
    };
    let expected = line(journal(&[]).len(), 4, r"x\ny\n") + &line(text.len() - 3, 3, r#"{\"\udcff"#);
    assert_eq!(String::from_utf8(rejects).unwrap(), expected);
}

#[test]
fn a_header_fills_in_only_what_the_result_lacks() {
    let mut how = Salvage::default();
    how.header = Header::parse(br#"{"run":{"id":"other"},"id":"mine"}"#).unwrap();
    let (result, salvaged, _) = salvage(&format!("\0{{{HEAD}}}{NODE}\nx\n{{\"id\":\"s\"}}\n"), &how);
    assert_eq!((result, salvaged.added), (journal(&[NODE, r#"{"id":"mine"}"#]), vec!["id".into()]));

    let nothing = Journal::reader(&b"x\n{}\n"[..]).salvage(&Validator::default(), io::sink(), &Salvage::default());
    assert!(!nothing.unwrap().is_usable);
}

#[test]
fn a_long_journal_without_line_feeds_is_kept_whole() {
    let nodes: Vec<_> = (0..3000).map(|at| node(&format!("n{at}"))).collect();
    let text = format!("{{{HEAD}}}{}", nodes.concat());
    let validator = tuned(Options::default(), Tuning { batch: Some(64), spill_past: Some(600), ..Tuning::default() });
    let mut out = Vec::new();
    let outcome = Journal::reader(text.as_bytes()).salvage(&validator, &mut out, &Salvage::default()).unwrap();
    assert!(out == journal(&Vec::from_iter(nodes.iter().map(String::as_str))).as_bytes());
    assert_eq!((outcome.report.status(), outcome.salvaged.unwrap().records), (Status::Pass, 3000));
}
