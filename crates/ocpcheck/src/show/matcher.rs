//! Keeps track of the paths that a value may still match, and searches a value whose bytes are at hand.

use super::ids::Ids;
use super::output::Output;
use super::selector::{Choice, Selector};
use crate::halt::Result;
use crate::json::cursor::value_end;
use crate::json::{Cursor, Path, Position};
use crate::rules::Holder;
use std::ops::Range;

/// A path of the query, or the path to a kind of record that may hold its ids.
struct Target {
    steps: Vec<Choice>,
    /// Set if only the values match that hold a wanted id.
    holder: Option<Holder>,
    has_matched: bool,
    /// Whether the search has passed all that it could match.
    is_passed: bool,
}

/// The targets whose first steps lead to the value in hand.
pub(super) struct Active {
    targets: Vec<usize>,
    /// How many steps lead to the value.
    depth: usize,
}

impl Active {
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }
}

pub(super) struct Matcher<'m> {
    /// The query's paths come first.
    targets: Vec<Target>,
    pub ids: &'m Ids<'m>,
    /// For each id, whether a record has held it.
    found: Vec<bool>,
    pub output: Output<'m>,
}

/// A value whose bytes are at hand, and the latest position in it that has been worked out.
struct Held<'b> {
    bytes: &'b [u8],
    index: usize,
    position: Position,
}

impl Held<'_> {
    /// The position of an index that is not before the latest one.
    fn position(&mut self, index: usize) -> Position {
        (self.position, self.index) = (self.position.after(&self.bytes[self.index..index]), index);
        self.position
    }
}

impl<'m> Matcher<'m> {
    pub fn new(paths: &[Selector], ids: &'m Ids<'m>, output: Output<'m>) -> Self {
        let holders = Holder::all().filter(|_| ids.count() > 0).map(|holder| {
            let keys = holder.keys().into_iter().map(|key| Choice::Key(key.into()));
            (keys.chain([Choice::EVERY_INDEX]).collect(), Some(holder))
        });
        let targets = paths.iter().map(|path| (path.steps.clone(), None)).chain(holders);
        let targets = targets.map(|(steps, holder)| Target { steps, holder, has_matched: false, is_passed: false });
        Self { targets: targets.collect(), ids, found: vec![false; ids.count()], output }
    }

    /// Whether the query's path of this number has a match.
    pub fn has_matched(&self, path: usize) -> bool {
        self.targets[path].has_matched
    }

    pub fn has_found(&self, id: &str) -> bool {
        self.ids.number(id.as_bytes()).is_some_and(|number| self.found[number])
    }

    pub fn root(&self) -> Active {
        Active { targets: (0..self.targets.len()).collect(), depth: 0 }
    }

    fn of<'a>(&'a self, active: &'a Active) -> impl Iterator<Item = &'a Target> {
        active.targets.iter().map(|&target| &self.targets[target])
    }

    fn enter(&self, active: &Active, takes: impl Fn(&Choice) -> bool) -> Active {
        let goes_on = |&target: &usize| self.targets[target].steps.get(active.depth).is_some_and(&takes);
        Active { targets: active.targets.iter().copied().filter(goes_on).collect(), depth: active.depth + 1 }
    }

    pub fn member(&self, active: &Active, key: &[u8]) -> Active {
        self.enter(active, |choice| matches!(choice, Choice::Key(wanted) if wanted == key))
    }

    pub fn item(&self, active: &Active, index: u64) -> Active {
        self.enter(active, |choice| matches!(choice, Choice::Indexes(range) if range.contains(&index)))
    }

    /// Leaves out the targets that look for ids.
    pub fn paths_among(&self, active: &Active) -> Active {
        let targets = active.targets.iter().copied().filter(|&target| self.targets[target].holder.is_none());
        Active { targets: targets.collect(), depth: active.depth }
    }

    /// The first index from `index` on that a path asks for, in the array in hand.
    pub fn next_index(&self, active: &Active, index: u64) -> Option<u64> {
        let first = |target: &Target| match target.steps.get(active.depth)? {
            Choice::Indexes(range) => Some(range.start.max(index)).filter(|first| range.contains(first)),
            Choice::Key(_) => None,
        };
        self.of(active).filter(|target| target.holder.is_none()).filter_map(first).min()
    }

    /// Whether a path ends at the value in hand.
    pub fn ends_here(&self, active: &Active) -> bool {
        self.of(active).any(|target| target.steps.len() == active.depth)
    }

    /// Whether a path leads into the value in hand.
    pub fn goes_deeper(&self, active: &Active) -> bool {
        self.of(active).any(|target| target.steps.len() > active.depth)
    }

    /// The kind of record within the value in hand that may hold a wanted id.
    pub fn holder(&self, active: &Active) -> Option<Holder> {
        self.of(active).find_map(|target| target.holder)
    }

    /// Notes that the search has left the value in hand, or the part of it that is asked for.
    pub fn pass(&mut self, active: &Active) {
        active.targets.iter().for_each(|&target| self.targets[target].is_passed = true);
    }

    pub fn has_passed_all(&self) -> bool {
        self.targets.iter().all(|target| target.is_passed)
    }

    /// Notes the targets that the value in hand matches, and returns whether there are any. Ids are looked for only in
    /// its `bytes`.
    pub fn accept(&mut self, active: &Active, bytes: &[u8]) -> bool {
        let mut is_match = false;
        for &target in &active.targets {
            let Target { steps, holder, has_matched, .. } = &mut self.targets[target];
            if steps.len() == active.depth
                && holder.is_none_or(|holder| self.ids.find(holder, bytes, |id| self.found[id] = true))
            {
                (*has_matched, is_match) = (true, true);
            }
        }
        is_match
    }

    /// Writes the matches in a well-formed value, itself included.
    pub fn search(&mut self, bytes: &[u8], position: Position, path: &Path<'_>, active: &Active) -> Result<()> {
        self.search_part(&mut Held { bytes, index: 0, position }, 0..bytes.len(), path, active)
    }

    fn search_part(&mut self, held: &mut Held<'_>, part: Range<usize>, path: &Path<'_>, active: &Active) -> Result<()> {
        let bytes = held.bytes;
        if self.accept(active, &bytes[part.clone()]) {
            self.output.whole(path, held.position(part.start), &bytes[part.clone()])?;
        }
        if !self.goes_deeper(active) {
            return Ok(());
        }
        let value = |cursor: &mut Cursor<'_>| {
            let end = value_end(bytes, cursor.at)?;
            Some(std::mem::replace(&mut cursor.at, end)..end)
        };
        let (mut cursor, mut index) = (Cursor::at_opening(bytes, part.start), 0);
        match bytes[part.start] {
            b'{' => {
                while let Some((key, part)) =
                    cursor.next_member().flatten().and_then(|key| Some((key, value(&mut cursor)?)))
                {
                    let key = key.text();
                    self.search_part(held, part, &path.key(&*key), &self.member(active, &key))?;
                }
            }
            b'[' => {
                while let Some(part) = cursor.next_item().and_then(|has_item| has_item.then(|| value(&mut cursor))?) {
                    self.search_part(held, part, &path.index(index), &self.item(active, index as u64))?;
                    index += 1;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
