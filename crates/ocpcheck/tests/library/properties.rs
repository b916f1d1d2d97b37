//! The fuzz targets' properties on seeded input.

use crate::oracle::{self, Choices};
use crate::support::*;

#[test]
fn the_report_does_not_depend_on_reads_batches_threads_or_memory() {
    (0..600).for_each(|seed| oracle::report_is_invariant(&noise(seed)));
}

#[test]
fn generated_documents_get_the_findings_of_the_model() {
    (0..1500).for_each(|seed| oracle::model_agrees(&noise(seed)));
}

#[test]
fn the_scanner_gives_the_facts_and_findings_of_the_tape() {
    let scanned: u64 = (0..12_000).map(|seed| oracle::scanner_agrees(&noise(seed)[..200])).sum();
    assert!(scanned > 20_000, "only {scanned} records were scanned");
}

#[test]
fn a_header_gets_the_report_of_the_tape_whatever_was_checked_before() {
    let passed: usize = (0..1500).map(|seed| oracle::headers_agree(&noise(seed)[..200])).sum();
    assert!((200..4500).contains(&passed), "{passed} documents passed");
}

#[test]
fn a_damaged_log_gives_its_whole_records_and_no_others() {
    let stretches: usize = (0..120).map(|seed| oracle::damage_is_passed(&noise(seed))).sum();
    assert!(stretches > 150, "only {stretches} stretches were lost");
}

#[test]
fn the_generator_reaches_every_join_and_cycle() {
    let outcomes = (0..1500).map(|seed| check(oracle::document(&mut Choices::new(&noise(seed))).to_string()));
    let codes: Vec<_> = outcomes.flat_map(|outcome| outcome.counts).map(|(code, _)| code.as_str()).collect();
    for code in ["E103", "E121", "E122", "E124", "E161", "E164", "W150"] {
        let count = codes.iter().filter(|&&found| found == code).count();
        assert!((30..1400).contains(&count), "{code} in {count} documents");
    }
}

#[test]
fn token_soup_gets_the_syntax_verdict_of_another_parser() {
    let tokens = r#"{ } [ ] , : " "a" "a": {"a": "nodes": \ \u d83d \ud83d "\udc00" 0 - 1 . e 1e400 18446744073709551616 null tru é"#;
    let mut tokens: Vec<&[u8]> = tokens.split(' ').map(str::as_bytes).collect();
    tokens.extend([&b" "[..], b"\n", b"\0", b"\xFF", b"\xEF\xBB\xBF"]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let soup: Vec<_> = (0..random.usize(..6)).map(|_| tokens[random.usize(..tokens.len())]).collect();
        oracle::syntax_agrees(&soup.concat());
    }
}
