//! Finds the field at a finding's path. A large array or object is read once, however many findings it has.

use super::source::{Source, is_private, skip_space};
use ocpcheck::private::{Cursor, Key, Step, value_end};
use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

/// An array or object of fewer bytes than this is read again for each finding. In a longer array, places are noted this far apart.
const STRIDE: u64 = 256;
/// Past this many places, those of earlier records are forgotten.
const KEPT_PLACES: usize = 128 << 10;

/// An item of an array, or a member of an object with its key.
pub struct Field {
    pub start: u64,
    /// Where the field's value starts, which is after a member's key.
    pub value: u64,
    /// How many of the record's arrays and objects stand around the field.
    pub depth: usize,
}

/// Where the fields of an array or object start, in bytes from its opening bracket.
enum Places {
    /// The index and the place of some items, the first among them.
    Items(Vec<(u32, u32)>),
    /// A hash of the key and the place of each member, sorted.
    Members(Vec<(u32, u32)>),
    /// The value is no array or object, or its end is out of reach. A later member with the same key would be the one that counts.
    Unknown,
}

#[derive(Default)]
pub struct Fields {
    hasher: RandomState,
    /// The places in long arrays and objects, by the offset of the opening bracket.
    known: HashMap<u64, Rc<Places>>,
    /// How many places are known. Each array or object counts for some, too.
    size: usize,
    /// The offset of the last record that was searched.
    record: u64,
}

impl Fields {
    /// Follows a finding's path from its position as far as it exists. Nothing if that is the record itself.
    pub fn find(&mut self, source: &mut Source<'_>, position: u64, steps: &[Step<'_>]) -> Option<Field> {
        if steps.len() < 2 {
            return None;
        }
        if std::mem::replace(&mut self.record, position) != position && self.size > KEPT_PLACES {
            (self.known, self.size) = Default::default();
        }
        // A position is the key of a top-level member, one step from the root, or a record, two steps from it.
        let (mut value, steps) = source.read(position, |bytes| match bytes.first() {
            Some(b'"') => {
                let (key, value) = member(bytes);
                (key.map(|_| (position + value as u64, &steps[1..])), value)
            }
            _ => (steps.get(2..).map(|steps| (position, steps)), 0),
        })??;
        let mut deepest = None;
        for (depth, step) in (1..).zip(steps) {
            let Some((start, inner)) = self.step(source, value, step) else { break };
            (deepest, value) = (Some(Field { start, value: inner, depth }), inner);
        }
        deepest
    }

    /// Where a field of the array or object at `opening` starts, and where its value does.
    fn step(&mut self, source: &mut Source<'_>, opening: u64, step: &Step<'_>) -> Option<(u64, u64)> {
        match (&*self.places(source, opening)?, *step) {
            (Places::Items(items), Step::Index(wanted)) => {
                let &(index, place) = items[..items.partition_point(|item| u64::from(item.0) <= wanted)].last()?;
                let start = opening + u64::from(place);
                let item = start + source.read(start, |bytes| later_item(bytes, wanted - u64::from(index)))?? as u64;
                Some((item, item))
            }
            (Places::Members(members), Step::Key(wanted)) => {
                let hash = self.hash(wanted);
                let up_to = &members[..members.partition_point(|member| member.0 <= hash)];
                up_to.iter().rev().take_while(|member| member.0 == hash).find_map(|&(_, place)| {
                    let start = opening + u64::from(place);
                    source.read(start, |bytes| {
                        let (key, value) = member(bytes);
                        (key.filter(|key| key.text() == wanted).map(|_| (start, start + value as u64)), value)
                    })?
                })
            }
            _ => None,
        }
    }

    fn places(&mut self, source: &mut Source<'_>, opening: u64) -> Option<Rc<Places>> {
        if let Some(places) = self.known.get(&opening) {
            return Some(places.clone());
        }
        let reach = source.reach();
        let (places, length) = source.read(opening, |bytes| {
            let (places, length) = self.list(bytes);
            ((places, length as u64), length)
        })?;
        let places = Rc::new(if length == reach { Places::Unknown } else { places });
        if length > STRIDE {
            self.size += 16 + if let Places::Items(all) | Places::Members(all) = &*places { all.len() } else { 0 };
            self.known.insert(opening, places.clone());
        }
        Some(places)
    }

    /// The places in the array or object with which `bytes` start, as far as they have it, and its length.
    fn list(&self, bytes: &[u8]) -> (Places, usize) {
        // A pass reads far less than 4 GiB.
        let (cursor, mut places) = (Cursor::at_opening(bytes, 0), Vec::<(u32, u32)>::new());
        match bytes.first() {
            Some(b'{') => {
                let end = cursor.members(|key, value| {
                    places.extend(showable(key).map(|text| (self.hash(&text), key.start as u32)));
                    value_end(bytes, value)
                });
                places.sort_unstable();
                (Places::Members(places), end.unwrap_or(bytes.len()))
            }
            Some(b'[') => {
                let mut index = 0;
                let end = cursor.items(|item| {
                    if places.last().is_none_or(|last| item as u64 - u64::from(last.1) >= STRIDE) {
                        places.push((index, item as u32));
                    }
                    index += 1;
                    value_end(bytes, item)
                });
                (Places::Items(places), end.unwrap_or(bytes.len()))
            }
            _ => (Places::Unknown, 0),
        }
    }

    fn hash(&self, key: &[u8]) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

/// A key's text, unless it is private or has a lone surrogate. No excerpt starts at such a key.
fn showable(key: Key<'_>) -> Option<Cow<'_, [u8]>> {
    Some(key.text()).filter(|text| !is_private(key.spelling) && str::from_utf8(text).is_ok())
}

/// The key of the member with which `bytes` start, and the index of its value. A record may be a string too, but no
/// colon follows it.
fn member(bytes: &[u8]) -> (Option<Key<'_>>, usize) {
    let Some(end) = value_end(bytes, 0).filter(|_| bytes[0] == b'"') else { return (None, bytes.len()) };
    let (spelling, colon) = (&bytes[1..end - 1], skip_space(bytes, end));
    match bytes.get(colon) {
        Some(b':') => {
            (Some(Key { start: 0, spelling, has_escapes: spelling.contains(&b'\\') }), skip_space(bytes, colon + 1))
        }
        _ => (None, colon),
    }
}

/// The index of the item that comes `count` after the one with which `bytes` start, and how many bytes that used.
fn later_item(bytes: &[u8], count: u64) -> (Option<usize>, usize) {
    let mut at = 0;
    for _ in 0..count {
        let mut cursor = Cursor::after_value(bytes, value_end(bytes, at).unwrap_or(bytes.len()));
        if cursor.next_item() != Some(true) {
            return (None, cursor.at);
        }
        at = cursor.at;
    }
    (Some(at), at)
}
