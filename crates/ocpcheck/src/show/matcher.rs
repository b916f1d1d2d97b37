//! Keeps track of the paths that a value may still match, and searches a value whose bytes are at hand.

use super::ids::WantedIds;
use super::output::MatchWriter;
use super::selector::{Choice, Selector};
use crate::halt::Result;
use crate::json::{Json, Path, Position, Raw, index_in};
use crate::rules::Holder;
use hashbrown::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::ops::Range;

/// The first steps of one or more paths. The query's paths form one tree of prefixes, so that a value costs a look-up
/// however many paths there are. The path to each kind of record that may hold a wanted id has a tree of its own.
#[derive(Default)]
struct Prefix {
    /// Set if only the values match that hold a wanted id.
    holder: Option<Holder>,
    /// Whether a path ends here.
    is_whole: bool,
    /// Whether a path goes on from here.
    goes_on: bool,
    /// A bit for the scale of each [`IndexSpan`] that follows.
    scales: u64,
    has_matched: bool,
}

/// A step that takes a range of indexes. Spans sort by scale and then by start, so those that hold an index stand together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct IndexSpan {
    /// The prefix that it follows.
    after: usize,
    /// The logarithm of its length.
    scale: u32,
    start: u64,
    end: u64,
}

/// The prefixes that lead to the value in hand.
pub(super) struct Active(Vec<usize>);

impl Active {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub(super) struct Matcher<'m> {
    prefixes: Vec<Prefix>,
    /// The prefix that each step leads to.
    keys: HashMap<(usize, &'m [u8]), usize>,
    spans: BTreeMap<IndexSpan, usize>,
    /// The prefix of no steps of each tree. That of the query's paths comes first.
    roots: Vec<usize>,
    /// The prefix at which each of the query's paths ends.
    ends: Vec<usize>,
    /// The prefixes of one step that the search has not passed, and a root at which a path ends.
    unpassed: HashSet<usize>,
    pub ids: &'m WantedIds<'m>,
    /// For each id, whether a record has held it.
    found: Vec<bool>,
    pub output: MatchWriter<'m>,
}

/// A value whose bytes are at hand, and the latest position in it that has been worked out.
struct Held<'b> {
    bytes: &'b [u8],
    index: usize,
    position: Position,
}

impl Held<'_> {
    /// The position of a part that does not start before the latest one.
    fn position(&mut self, part: Raw<'_>) -> Position {
        let index = index_in(self.bytes, part.bytes);
        (self.position, self.index) = (self.position.after(&self.bytes[self.index..index]), index);
        self.position
    }
}

impl<'m> Matcher<'m> {
    pub fn new(paths: &'m [Selector], ids: &'m WantedIds<'m>, output: MatchWriter<'m>) -> Self {
        let (prefixes, keys, spans, roots, ends, unpassed) = Default::default();
        let mut matcher =
            Self { prefixes, keys, spans, roots, ends, unpassed, ids, found: vec![false; ids.count()], output };
        let root = matcher.add_root(None);
        for path in paths {
            let end = path.steps.iter().fold(root, |prefix, step| match step {
                Choice::Key(key) => matcher.add_key(prefix, key),
                Choice::Indexes(range) => matcher.add_span(prefix, range),
            });
            matcher.prefixes[end].is_whole = true;
            matcher.ends.push(end);
            matcher.unpassed.extend((end == root).then_some(root));
        }
        for holder in Holder::all().filter(|_| ids.count() > 0) {
            let root = matcher.add_root(Some(holder));
            let list = holder.keys().into_iter().fold(root, |prefix, key| matcher.add_key(prefix, key.as_bytes()));
            let end = matcher.add_span(list, &(0..u64::MAX));
            matcher.prefixes[end].is_whole = true;
        }
        matcher
    }

    fn add_root(&mut self, holder: Option<Holder>) -> usize {
        self.roots.push(self.prefixes.len());
        self.prefixes.push(Prefix { holder, ..Prefix::default() });
        self.prefixes.len() - 1
    }

    fn add_key(&mut self, after: usize, key: &'m [u8]) -> usize {
        let prefix = *self.keys.entry((after, key)).or_insert(self.prefixes.len());
        self.add_prefix(after, prefix)
    }

    fn add_span(&mut self, after: usize, &Range { start, end }: &Range<u64>) -> usize {
        let scale = (end - start).max(1).ilog2();
        self.prefixes[after].scales |= 1 << scale;
        let prefix = *self.spans.entry(IndexSpan { after, scale, start, end }).or_insert(self.prefixes.len());
        self.add_prefix(after, prefix)
    }

    /// Makes the `prefix` that one more step leads to, unless an earlier path has.
    fn add_prefix(&mut self, after: usize, prefix: usize) -> usize {
        if prefix == self.prefixes.len() {
            self.prefixes[after].goes_on = true;
            self.prefixes.push(Prefix { holder: self.prefixes[after].holder, ..Prefix::default() });
            self.unpassed.extend(self.roots.contains(&after).then_some(prefix));
        }
        prefix
    }

    /// Whether the query's path of this number has a match.
    pub fn has_matched(&self, path: usize) -> bool {
        self.prefixes[self.ends[path]].has_matched
    }

    pub fn has_found(&self, id: &str) -> bool {
        self.ids.number(id.as_bytes()).is_some_and(|number| self.found[number])
    }

    pub fn root(&self) -> Active {
        Active(self.roots.clone())
    }

    fn of<'a>(&'a self, active: &'a Active) -> impl Iterator<Item = &'a Prefix> {
        active.0.iter().map(|&prefix| &self.prefixes[prefix])
    }

    /// For each scale, the spans after a prefix that may hold `index` or a later one, by their starts.
    fn spans_from(&self, after: usize, index: u64) -> impl Iterator<Item = impl Iterator<Item = (&IndexSpan, &usize)>> {
        let scales = std::iter::successors(Some(self.prefixes[after].scales), |bits| Some(bits & bits.wrapping_sub(1)));
        scales.take_while(|&bits| bits != 0).map(u64::trailing_zeros).map(move |scale| {
            let longest = u64::MAX >> (u64::BITS - 1 - scale);
            let first = IndexSpan { after, scale, start: index.saturating_sub(longest - 1), end: 0 };
            self.spans.range(first..IndexSpan { scale: scale + 1, start: 0, ..first })
        })
    }

    pub fn member(&self, active: &Active, key: &[u8]) -> Active {
        Active(active.0.iter().filter_map(|&prefix| self.keys.get(&(prefix, key)).copied()).collect())
    }

    pub fn item(&self, active: &Active, index: u64) -> Active {
        let scales = active.0.iter().flat_map(|&prefix| self.spans_from(prefix, index));
        let begun = scales.flat_map(|spans| spans.take_while(|(span, _)| span.start <= index));
        Active(begun.filter(|(span, _)| index < span.end).map(|(_, &prefix)| prefix).collect())
    }

    /// Leaves out the prefixes that look for ids.
    pub fn paths_among(&self, active: &Active) -> Active {
        Active(active.0.iter().copied().filter(|&prefix| self.prefixes[prefix].holder.is_none()).collect())
    }

    /// The first index from `index` on that a path asks for, in the array in hand.
    pub fn next_index(&self, active: &Active, index: u64) -> Option<u64> {
        let first = |(span, _): (&IndexSpan, _)| Some(span.start.max(index)).filter(|&first| first < span.end);
        let paths = active.0.iter().filter(|&&prefix| self.prefixes[prefix].holder.is_none());
        paths.flat_map(|&prefix| self.spans_from(prefix, index)).filter_map(|mut spans| spans.find_map(first)).min()
    }

    /// Whether a path ends at the value in hand.
    pub fn ends_here(&self, active: &Active) -> bool {
        self.of(active).any(|prefix| prefix.is_whole)
    }

    /// Whether a path leads into the value in hand.
    pub fn goes_deeper(&self, active: &Active) -> bool {
        self.of(active).any(|prefix| prefix.goes_on)
    }

    /// The kind of record within the value in hand that may hold a wanted id.
    pub fn holder(&self, active: &Active) -> Option<Holder> {
        self.of(active).find_map(|prefix| prefix.holder)
    }

    /// Notes that the search has left the top-level member in hand, or the part of it that is asked for.
    pub fn pass(&mut self, active: &Active) {
        for prefix in &active.0 {
            self.unpassed.remove(prefix);
        }
    }

    pub fn has_passed_all(&self) -> bool {
        self.unpassed.is_empty()
    }

    /// Whether nothing can match from the `index` on, in the list in hand or after it. The list may count as passed then.
    pub fn has_all_before(&mut self, index: u64, active: &Active) -> bool {
        if self.next_index(active, index).is_some() || self.holder(active).is_some() || self.output.is_copying() {
            return false;
        }
        self.pass(active);
        self.has_passed_all()
    }

    /// Notes the paths that the value in hand matches, and returns whether there are any. Ids are looked for only in
    /// its `bytes`.
    pub fn accept(&mut self, active: &Active, bytes: &[u8]) -> bool {
        let mut is_match = false;
        for &prefix in &active.0 {
            let Prefix { is_whole, holder, has_matched, .. } = &mut self.prefixes[prefix];
            if *is_whole && holder.is_none_or(|holder| self.ids.find(holder, bytes, |id| self.found[id] = true)) {
                (*has_matched, is_match) = (true, true);
            }
        }
        is_match
    }

    /// Writes the matches in a well-formed value, itself included.
    pub fn search(&mut self, bytes: &[u8], position: Position, path: &Path<'_>, active: &Active) -> Result<()> {
        self.search_part(&mut Held { bytes, index: 0, position }, Raw::object(bytes), path, active)
    }

    fn search_part(&mut self, held: &mut Held<'_>, part: Raw<'_>, path: &Path<'_>, active: &Active) -> Result<()> {
        if self.accept(active, part.bytes) {
            self.output.whole(path, held.position(part), part.bytes)?;
        }
        if self.goes_deeper(active) {
            for (key, value) in part.entries() {
                self.search_part(held, value, &path.key(&*key), &self.member(active, &key))?;
            }
            for (index, item) in part.items().enumerate() {
                self.search_part(held, item, &path.index(index), &self.item(active, index as u64))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::Validator;

    #[test]
    fn a_value_meets_only_the_paths_that_lead_near_it() {
        let spellings = (0..10_000).flat_map(|at| {
            [format!("events[{}].at", 3 * at), format!("events[{}:{}]", 3 * at, 3 * at + 2), format!("events[*].k{at}")]
        });
        let paths: Vec<Selector> = spellings.map(|path| path.parse().unwrap()).collect();
        let (validator, ids, mut out, mut locate) =
            (Validator::new(Default::default()), WantedIds::new(&[]), Vec::new(), Ok);
        let matcher = Matcher::new(
            &paths,
            &ids,
            MatchWriter::new(&mut out, &mut locate, &validator.options, &validator.budget()),
        );
        let events = matcher.member(&matcher.root(), b"events");
        assert_eq!(events.0.len(), 1);
        for index in 0..30_000 {
            assert_eq!(matcher.item(&events, index).0.len() as u64, 3 - index % 3);
            let begun = matcher.spans_from(events.0[0], index).flat_map(|it| it.take_while(|it| it.0.start <= index));
            assert!(begun.count() <= 3);
        }
    }
}
