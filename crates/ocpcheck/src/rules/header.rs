//! The quick way through `producer`, `privacy` and `run`: their scanner, and the configurations that were clean before.

use super::{Catalog, Check, Declared, Member, configuration, records};
use crate::finding::Condition;
use crate::json::token::ends_member;
use crate::json::{Json, PADDING, Parser, Path, Position, Raw};
use crate::limits::KIB;
use crate::schema::document::DOCUMENT;
use crate::schema::{Scanner, Type, Versions, Walker};
use hashbrown::HashSet;

/// The most memory that one thread's remembered configurations take. It is part of that thread's share of the budget.
const REMEMBERED: usize = 256 * KIB;
/// A longer configuration is checked each time.
const LONGEST_REMEMBERED: usize = REMEMBERED / 16;
/// What remembering a configuration takes beside its bytes: the allocation, and a slot in a table that is growing.
const BYTES_PER_ENTRY: usize = 80;

/// The spellings of configurations in which the rules found no fault. The runs of an archive share a few, and their
/// rules are a fifth of checking a run.
///
/// Only the catalog and the bytes decide whether those rules find fault, since a fault counts here even if this
/// document's version or the options leave its finding out. The schema and strict mode are never remembered.
#[derive(Default)]
struct CleanConfigurations {
    catalog: Catalog,
    spellings: HashSet<Box<[u8]>>,
    bytes: usize,
}

impl CleanConfigurations {
    fn check(&mut self, spelling: &[u8], parser: &mut Parser, path: &Path<'_>, check: &mut Check<'_>) {
        if !self.catalog.is_same(&check.options.catalog) {
            *self = Self { catalog: check.options.catalog.clone(), ..Self::default() };
        }
        if self.spellings.contains(spelling) {
            return;
        }
        let doubts = check.doubts;
        parser.parse(spelling, |value| configuration::check(value, path, check)).expect("the scanner has read it");
        if check.doubts == doubts && spelling.len() <= LONGEST_REMEMBERED {
            let size = spelling.len() + BYTES_PER_ENTRY;
            if self.bytes + size > REMEMBERED {
                self.spellings.clear();
                self.bytes = 0;
            }
            self.spellings.insert(spelling.into());
            self.bytes += size;
        }
    }
}

/// What one thread reuses for the top-level members of all its documents.
#[derive(Default)]
pub(crate) struct HeaderScanner {
    pub scanner: Scanner,
    configurations: CleanConfigurations,
}

impl HeaderScanner {
    /// Checks the member whose key is at `position` and whose value starts `padded`, the last [`PADDING`] bytes of which
    /// are no input. Returns the value's length and what it settles; or `None`, having done nothing, if it needs a tape.
    pub fn check(
        &mut self,
        member: Member,
        padded: &[u8],
        position: Position,
        parser: &mut Parser,
        declared: &mut Declared,
        check: &mut Check<'_>,
    ) -> Option<(usize, Condition)> {
        let shape = member.header_shape()?;
        records::prepare(&mut self.scanner, shape, Versions::ALL, check);
        let (fields, length) = self.scanner.scan(padded, 0)?;
        // The reader judges a member that seems whole, but that the next does not follow.
        padded.get(length..padded.len() - PADDING).filter(|after| ends_member(after))?;
        let (path, versions) = (Path::Root.key(member.name()), check.versions);
        if !fields.is_sure() {
            fields.walk_unsure(&mut Walker::new(check, Type::Object(&DOCUMENT), versions), parser, versions, &path);
        }
        let configuration = |value: Raw<'_>, path: &Path<'_>, check: &mut Check<'_>| {
            if value.is_object() {
                self.configurations.check(value.bytes, parser, path, check);
            }
        };
        let value = Raw::object(&padded[..length]);
        Some((length, declared.read_header(member, value, &fields, position, configuration, check)))
    }
}
