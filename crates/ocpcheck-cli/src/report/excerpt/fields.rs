//! Finds the field at a finding's path. A large array or object is read once, however many findings it has.

use super::path::Step;
use super::record::skip;
use super::tokens::{Source, Token, Tokens, decode};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

/// A shorter array or object is read again for each finding. In a longer array, places are noted this far apart.
const STRIDE: u64 = 256;
/// Past this many places, those of earlier records are forgotten.
const KEPT_PLACES: usize = 128 << 10;

/// An item of an array, or a member of an object with its key.
pub struct Field {
    pub start: u64,
    /// Where its value starts, which is after a member's key.
    pub value: u64,
    /// How many of the record's arrays and objects stand around it.
    pub depth: usize,
}

/// Where the fields of an array or object start, in bytes from its opening bracket.
enum Places {
    /// The index and the place of some items, the first among them.
    Items(Vec<(u32, u32)>),
    /// A hash of the key and the place of each member, sorted.
    Members(Vec<(u32, u32)>),
    /// It is no array or object, or its end is out of reach. A later member with the same key would be the one that counts.
    Unknown,
}

#[derive(Default)]
pub struct Fields {
    hasher: RandomState,
    /// By the offset of the opening bracket.
    known: HashMap<u64, Rc<Places>>,
    /// How many places are known. Each array or object counts for some, too.
    size: usize,
    /// The offset of the last record that was searched.
    record: u64,
}

impl Fields {
    /// Follows a finding's path from its position as far as it exists. Nothing if that is the record itself.
    pub fn find(&mut self, source: &mut Source, position: u64, steps: &[Step]) -> Option<Field> {
        if std::mem::replace(&mut self.record, position) != position && self.size > KEPT_PLACES {
            (self.known, self.size) = Default::default();
        }
        // A position is the key of a top-level member, one step from the root, or a record, two steps from it.
        let (mut value, steps) = source.read(position, |tokens| match tokens.peek()? {
            b'"' if steps.len() > 1 => Some((member(tokens)?.1, &steps[1..])),
            _ => Some((position, steps.get(2..)?)),
        })?;
        let mut deepest = None;
        for (depth, step) in (1..).zip(steps) {
            let Some((start, inner)) = self.step(source, value, step) else { break };
            (deepest, value) = (Some(Field { start, value: inner, depth }), inner);
        }
        deepest
    }

    /// Where a field of the array or object at `opening` starts, and where its value does.
    fn step(&mut self, source: &mut Source, opening: u64, step: &Step) -> Option<(u64, u64)> {
        match (&*self.places(source, opening)?, step) {
            (Places::Items(items), &Step::Index(wanted)) => {
                let &(index, place) = items[..items.partition_point(|item| u64::from(item.0) <= wanted)].last()?;
                source.read(opening + u64::from(place), |tokens| {
                    (u64::from(index)..wanted).try_for_each(|_| pass_value(tokens))?;
                    tokens.peek().filter(|&byte| byte != b']').map(|_| (tokens.offset(), tokens.offset()))
                })
            }
            (Places::Members(members), Step::Key(wanted)) => {
                let hash = self.hash(wanted);
                let up_to = &members[..members.partition_point(|member| member.0 <= hash)];
                up_to.iter().rev().take_while(|member| member.0 == hash).find_map(|&(_, place)| {
                    let start = opening + u64::from(place);
                    let (key, value) = source.read(start, member)?;
                    (key.as_ref() == Some(wanted)).then_some((start, value))
                })
            }
            _ => None,
        }
    }

    fn places(&mut self, source: &mut Source, opening: u64) -> Option<Rc<Places>> {
        if let Some(places) = self.known.get(&opening) {
            return Some(places.clone());
        }
        let (places, end) = source.read(opening, |tokens| Some((Rc::new(self.list(tokens)), tokens.offset())))?;
        if end - opening > STRIDE {
            self.size += 16 + if let Places::Items(all) | Places::Members(all) = &*places { all.len() } else { 0 };
            self.known.insert(opening, places.clone());
        }
        Some(places)
    }

    fn list(&self, tokens: &mut Tokens<'_>) -> Places {
        let (opening, mut places) = (tokens.offset(), Vec::<(u32, u32)>::new());
        let Some(bracket @ (b'{' | b'[')) = tokens.peek() else { return Places::Unknown };
        tokens.next();
        for index in 0.. {
            if matches!(tokens.peek(), None | Some(b'}' | b']')) {
                break;
            }
            // A pass reads far less than 4 GiB.
            let place = (tokens.offset() - opening) as u32;
            if bracket == b'{' {
                places.extend(member(tokens).and_then(|(key, _)| Some((self.hash(&key?), place))));
            } else if places.last().is_none_or(|last| u64::from(place - last.1) >= STRIDE) {
                places.push((index, place));
            }
            if pass_value(tokens).is_none() {
                break;
            }
        }
        if tokens.is_out_of_reach() {
            return Places::Unknown;
        }
        places.sort_unstable();
        if bracket == b'{' { Places::Members(places) } else { Places::Items(places) }
    }

    fn hash(&self, key: &str) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

/// Reads a member up to its value. Returns its key, unless that cannot be compared, and where the value starts.
fn member(tokens: &mut Tokens<'_>) -> Option<(Option<String>, u64)> {
    let key = if let Token::Text(raw) = tokens.next()? { decode(&raw) } else { None };
    // A record may be a string too, but no colon follows it.
    tokens.next().filter(|token| matches!(token, Token::Byte(b':')))?;
    tokens.peek();
    Some((key, tokens.offset()))
}

/// Reads a value and the comma after it. Nothing if there is no comma.
fn pass_value(tokens: &mut Tokens<'_>) -> Option<()> {
    skip(tokens);
    matches!(tokens.next()?, Token::Byte(b',')).then_some(())
}
