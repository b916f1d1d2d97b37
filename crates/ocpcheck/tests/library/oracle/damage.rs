//! What must hold of a damaged log, in `validate`, `salvage` and `show` alike.

use super::damaged_log::{Layout, Log, Part, Place};
use super::{Choices, Outcome, Trickle, all_findings, tuned};
use ocpcheck::Gap;
use ocpcheck::internals::Tuning;
use ocpcheck::rewrite::{Rewriter, Salvage, Salvaged};
use ocpcheck::show::Query;
use ocpcheck::{Code, Validator};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek, Write};
use std::ops::ControlFlow;

/// Reads some bytes at a time, and tells of a gap at each of some offsets.
struct Archive<'a> {
    text: &'a [u8],
    gaps: &'a [usize],
    at: usize,
    size: usize,
}

impl Read for Archive<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.gaps.first() == Some(&self.at) {
            self.gaps = &self.gaps[1..];
            return Err(Gap("a member breaks off".into()).into());
        }
        let end = self.gaps.first().copied().unwrap_or(self.text.len()).min(self.at.saturating_add(self.size));
        (&self.text[self.at..end]).read(out).inspect(|count| self.at += count)
    }
}

struct Case {
    log: Log,
    places: Vec<Place>,
    text: Vec<u8>,
    gaps: Vec<usize>,
}

impl std::fmt::Display for Case {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(out, "{:?}, {} bytes", self.log.layout, self.log.text.len())?;
        self.places.iter().try_for_each(|Place { bytes, with, is_gap, .. }| {
            let before = self.log.text[bytes.start.saturating_sub(200)..bytes.start].escape_ascii();
            let after = self.log.text[bytes.end..].iter().take(120).copied().collect::<Vec<_>>();
            let with = with[..with.len().min(100)].escape_ascii();
            writeln!(out, "{bytes:?}, gap {is_gap}: {before}«{with}»{}", after.escape_ascii())
        })
    }
}

impl Case {
    fn reader(&self, size: usize) -> Archive<'_> {
        Archive { text: &self.text, gaps: &self.gaps, at: 0, size }
    }

    /// The result, the rejects and the account of a salvage.
    fn salvage(&self, size: usize) -> (Vec<u8>, Vec<u8>, Option<Salvaged>) {
        let (mut result, mut rejects, rewriter) = (Vec::new(), Vec::new(), Rewriter::new(all_findings()));
        let outcome = rewriter.salvage(self.reader(size), &mut result, Salvage::default().rejecting_to(&mut rejects));
        (result, rejects, outcome.unwrap().salvaged)
    }

    /// Where an offset of the log is in the damaged text.
    fn moved(&self, offset: usize) -> usize {
        let before = self.places.iter().filter(|place| place.bytes.end <= offset);
        before.fold(offset, |offset, place| offset + place.with.len() - place.bytes.len())
    }

    fn touches(&self, bytes: &std::ops::Range<usize>) -> bool {
        self.places.iter().any(|place| place.bytes.start < bytes.end && bytes.start < place.bytes.end)
    }

    /// The parts of the log that a salvage has kept. It fails if the result has anything else.
    fn kept(&self, result: &[u8]) -> Vec<&Part> {
        let members: BTreeMap<&str, &RawValue> =
            serde_json::from_slice(result).unwrap_or_else(|error| panic!("{error}: {self}"));
        let mut kept = Vec::new();
        for (member, value) in members {
            let values = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
            let mut parts = self.log.parts.iter().filter(|part| part.member == member && !self.touches(&part.bytes));
            for value in values.into_iter().map(RawValue::get) {
                let part = parts.find(|part| self.log.text[part.bytes.clone()] == *value.as_bytes());
                kept.push(part.unwrap_or_else(|| panic!("invented in {member}: {value:.300}\n{self}")));
            }
        }
        kept.sort_by_key(|part| part.bytes.start);
        kept
    }

    /// A place costs what it touches and one more, and all up to another place within 4 KiB.
    fn loses_little(&self, kept: &[&Part]) {
        let mut extra = vec![0; self.places.len()];
        let is_kept = |part: &Part| kept.binary_search_by_key(&part.bytes.start, |it| it.bytes.start).is_ok();
        for part in self
            .log
            .parts
            .iter()
            .filter(|part| !is_kept(part) && !self.touches(&part.bytes) && !self.touches(&part.head))
        {
            let after = self.places.partition_point(|place| place.bytes.start <= part.bytes.start);
            let is_near = |place: &Place| {
                let reach = if self.log.layout == Layout::OneLine && place.is_in_array { 66 << 10 } else { 0 };
                part.bytes.start < place.bytes.end + reach
            };
            let is_between =
                after > 0 && self.places.get(after).is_some_and(|next| next.bytes.start < part.bytes.start + (6 << 10));
            if !is_between && !self.places[..after].iter().any(is_near) {
                extra[after.max(1) - 1] += 1;
                assert!(extra[after.max(1) - 1] <= 1, "lost {part:?}\n{self}");
            }
        }
    }

    /// The result and the rejects hold every byte but separators and white space.
    fn holds_every_byte(&self, result: &[u8], rejects: &[u8], salvaged: &Salvaged) {
        let (mut rest, mut at) = (Vec::new(), 0);
        assert_eq!(rejects.iter().filter(|&&byte| byte == b'\n').count(), salvaged.losses.len(), "{self}");
        for (line, loss) in rejects.split(|&byte| byte == b'\n').zip(&salvaged.losses) {
            let (offset, length) = (loss.offset as usize, loss.length as usize);
            let text = serde_json::to_string(&String::from_utf8_lossy(&self.text[offset..offset + length])).unwrap();
            let text = text.replace('\u{FFFD}', r"\udcff");
            let expected = format!(r#"{{"offset":{offset},"length":{length},"codes":["E001"],"text":{text}}}"#);
            assert!(line == expected.as_bytes(), "{:.300}\n{self}", String::from_utf8_lossy(line));
            rest.extend(&self.text[at..offset]);
            at = offset + length;
        }
        rest.extend(&self.text[at..]);
        rest.extend(salvaged.added.iter().flat_map(|added| format!("\"{added}\":").into_bytes()));
        let solid = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().filter(|byte| !b" \n,[]{}".contains(byte)));
        assert!(solid(&rest) == solid(result), "{:?}\n{self}", salvaged.losses);
    }

    /// Each finding is one of the whole log's, at the index that counts whole records. Those of a record by itself
    /// are all found, and so are the references into a list that has no damage near it.
    fn finds_what_is_planted(&self, outcome: &Outcome, kept: &[&Part]) {
        let whole = Outcome::of(&Validator::new(all_findings()).validate(&self.log.text[..]));
        let nodes = Vec::from_iter(self.log.parts.iter().filter(|part| part.member == "nodes"));
        let has_nodes = !self.touches(&(nodes[0].head.start - 1..nodes[nodes.len() - 1].bytes.end + 6))
            && nodes.iter().all(|node| kept.iter().any(|part| part.bytes == node.bytes));
        let has_version = kept.iter().any(|part| part.member == "ocp");
        let (mut possible, mut certain) = (BTreeSet::new(), BTreeSet::new());
        for finding in whole.findings.iter().filter(|finding| finding.path.contains("][")) {
            let Some(at) = kept.iter().position(|part| part.bytes.start as u64 == finding.position.offset) else {
                continue;
            };
            let index = kept[..at].iter().filter(|part| part.member == kept[at].member).count();
            let path =
                format!("$['{}'][{index}]{}", kept[at].member, &finding.path[finding.path.rfind("['").unwrap()..]);
            let found = (finding.code, path, self.moved(kept[at].bytes.start) as u64);
            let is_certain = finding.code == Code::E113 && has_nodes || finding.code == Code::E010 && has_version;
            certain.extend(is_certain.then(|| found.clone()));
            possible.insert(found);
        }
        let found = outcome.findings.iter().filter(|finding| finding.code != Code::E001 && finding.code != Code::W180);
        let found = BTreeSet::from_iter(found.map(|it| (it.code, it.path.clone(), it.position.offset)));
        assert_eq!(found.difference(&possible).next(), None, "added\n{self}");
        assert_eq!(certain.difference(&found).next(), None, "missed\n{self}");
    }

    fn shows_the_same_records(&self, kept: &[&Part], size: usize) {
        let lists = ["groups", "nodes", "edges", "attempts", "events"];
        let (query, mut lines) =
            (Query::new(lists.map(|list| format!("{list}[*]").parse().unwrap()), [""; 0]), Vec::new());
        query.show(all_findings(), self.reader(size), &mut lines).unwrap();
        let lines = lines.split_inclusive(|&byte| byte == b'\n');
        let shown = lines.map(|line| serde_json::from_slice::<serde_json::Value>(line).unwrap());
        let shown =
            Vec::from_iter(shown.map(|it| (it["path"].as_str().unwrap().to_owned(), it["offset"].as_u64().unwrap())));
        let mut counts = BTreeMap::new();
        let expected = kept.iter().filter(|part| part.is_record).map(|part| {
            let index = *counts.entry(part.member).and_modify(|count| *count += 1).or_insert(0);
            (format!("$['{}'][{index}]", part.member), self.moved(part.bytes.start) as u64)
        });
        assert!(shown == Vec::from_iter(expected), "{self}");
    }
}

/// A damaged log gives no record that it never had, loses little, and reads the same in every command, whatever the
/// reads, the threads and the budget. Returns how many stretches were lost.
pub fn damage_is_passed(bytes: &[u8]) -> usize {
    let choices = &mut Choices::new(bytes);
    let log = Log::new(choices);
    let places = log.places(choices);
    let (text, gaps) = log.damaged(&places);
    let case = Case { log, places, text, gaps };
    let report = Validator::new(all_findings()).validate(case.reader(usize::MAX));
    let (outcome, size) = (Outcome::of(&report), choices.pick(&[61, 5, 1000, 70_000]));

    let mut options = all_findings();
    (options.threads, options.max_memory) = (1 + choices.below(3), choices.pick(&[1 << 30, 24 << 20]));
    let (batch, spill_past) = (choices.pick(&[None, Some(700), Some(3000)]), choices.pick(&[None, None, Some(3000)]));
    let validator = tuned(options, Tuning { batch, spill_past, ..Tuning::default() });
    let other = match choices.below(4) {
        0 => validator.watch(case.reader(size), |_| ControlFlow::Continue(())),
        1 if case.gaps.is_empty() => validator.validate(Trickle::new(&case.text, size)),
        2 if case.gaps.is_empty() => {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&case.text).and_then(|()| file.rewind()).unwrap();
            validator.validate_file(&file)
        }
        _ => validator.validate(case.reader(size)),
    };
    assert_eq!((&Outcome::of(&other), other.lost()), (&outcome, report.lost()), "{case}");

    let (result, rejects, salvaged) = case.salvage(usize::MAX);
    // Some damage leaves valid JSON, and some leaves no document.
    let (Some(lost), Some(salvaged)) = (report.lost(), salvaged) else {
        assert!(report.lost().is_none() || report.identity().is_none(), "{case}");
        return 0;
    };
    assert!(case.salvage(size) == (result.clone(), rejects.clone(), Some(salvaged.clone())), "{case}");
    let length = salvaged.losses.iter().map(|loss| loss.length).sum();
    assert_eq!((lost.stretches, lost.bytes), (salvaged.losses.len() as u64, length), "{case}");
    assert!(outcome.counts.contains(&(Code::E001, lost.stretches)), "{case}");

    let kept = case.kept(&result);
    case.loses_little(&kept);
    case.holds_every_byte(&result, &rejects, &salvaged);
    case.finds_what_is_planted(&outcome, &kept);
    case.shows_the_same_records(&kept, size);
    salvaged.losses.len()
}
