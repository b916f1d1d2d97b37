//! Takes a record, or a member of the header, through the schema and its rules, whether it is on a tape or scanned.

use super::remembered::Remembered;
use super::{Check, Declared, Element, Facts, List, Member, artifacts, attempts, events, graph, pedantic, violations};
use crate::finding::Condition;
use crate::json::token::ends_member;
use crate::json::{Json, PADDING, Parser, Path, Position, Raw, Value};
use crate::schema::document::DOCUMENT;
use crate::schema::{Fields, ScanOptions, Scanned, Scanner, Shape, Taped, Type, Versions, Walker};

/// Turns a scanner to a shape that these `versions` have, and tells it what may still draw a finding.
fn prepare(scanner: &mut Scanner, shape: &'static Shape, versions: Versions, check: &Check<'_>) {
    let options = ScanOptions {
        versions: check.open_versions(versions),
        is_strict: check.options.strict,
        checks_long_text: violations::checks_long_text(check),
        is_suspect_extension: violations::suspect_ext_keys(check),
    };
    scanner.prepare(shape, options);
}

impl List {
    /// Turns a scanner to this list.
    pub fn prepare(self, scanner: &mut Scanner, check: &Check<'_>) {
        let (shape, versions) = self.schema();
        prepare(scanner, shape, versions, check);
    }

    /// Checks a record that the scanner has accepted. `index` counts from the start of the batch.
    #[inline(always)]
    pub fn check_scanned(
        self,
        record: &Scanned<'_>,
        index: u32,
        parser: &mut Parser,
        check: &mut Check<'_>,
        facts: &mut Facts,
    ) {
        self.begin(index, check, facts);
        if !record.is_sure() {
            self.walk_unsure(record, parser, check);
        }
        self.rules(record, check, facts);
    }

    #[inline(never)]
    fn walk_unsure(self, record: &Scanned<'_>, parser: &mut Parser, check: &mut Check<'_>) {
        let (shape, versions) = self.schema();
        let versions = versions & check.versions;
        record.walk_unsure(&mut Walker::new(check, Type::Object(shape), versions), parser, versions, &Path::Root);
    }

    #[inline(never)]
    pub fn check_taped(self, record: Value<'_>, index: u32, check: &mut Check<'_>, facts: &mut Facts) {
        self.begin(index, check, facts);
        let (shape, versions) = self.schema();
        let versions = versions & check.versions;
        if !record.is_object() {
            return Walker::new(check, Type::Object(shape), versions).check(&Type::Object(shape), record, &Path::Root);
        }
        let fields = Taped::of(shape, record);
        Walker::new(check, Type::Object(shape), versions).check_object(&fields);
        self.rules(&fields, check, facts);
    }

    #[inline(always)]
    fn begin(self, index: u32, check: &mut Check<'_>, facts: &mut Facts) {
        (check.record, facts.ids.record) = (index, index);
        match self {
            _ if index > 0 => {}
            List::Groups => facts.elements.insert(Element::Groups, index),
            List::Artifacts => facts.elements.insert(Element::Artifacts, index),
            List::Events => facts.elements.insert(Element::Events, index),
            _ => {}
        }
    }

    #[inline(always)]
    fn rules<'t>(self, record: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
        match self {
            List::Groups => graph::group(record, check, facts),
            List::Nodes => graph::node(record, check, facts),
            List::Edges => graph::edge(record, check, facts),
            List::Attempts => attempts::attempt(record, check, facts),
            List::Artifacts => artifacts::artifact(record, check, facts),
            List::Events => events::event(record, check, facts),
        }
        match self {
            _ if !check.options.pedantic => {}
            List::Nodes => pedantic::node(record, check, facts),
            List::Attempts => pedantic::attempt(record, check, facts),
            List::Artifacts => pedantic::artifact(record, check, facts),
            List::Groups | List::Edges | List::Events => {}
        }
    }
}

/// What one thread reuses for the top-level members of all its documents.
#[derive(Default)]
pub(crate) struct HeaderScanner {
    pub scanner: Scanner,
    remembered: Remembered,
}

impl HeaderScanner {
    /// Checks the member whose key is at `position` and whose value starts `padded`, the last [`PADDING`] bytes of which
    /// are no input. Returns the value's length and what it settles; or `None`, having done nothing, if it needs a tape.
    pub fn check(
        &mut self,
        member: Member,
        padded: &[u8],
        position: Position,
        declared: &mut Declared,
        check: &mut Check<'_>,
    ) -> Option<(usize, Condition)> {
        let shape = member.header_shape()?;
        prepare(&mut self.scanner, shape, Versions::ALL, check);
        let (fields, length) = self.scanner.scan(padded, 0)?;
        // The reader judges a member that seems whole, but that the next does not follow.
        padded.get(length..padded.len() - PADDING).filter(|after| ends_member(after))?;
        let (path, versions) = (Path::Root.key(member.name()), check.versions);
        if !fields.is_sure() {
            let (mut walker, parser) =
                (Walker::new(check, Type::Object(&DOCUMENT), versions), &mut self.remembered.parser);
            fields.walk_unsure(&mut walker, parser, versions, &path);
        }
        let value = Raw::object(&padded[..length]);
        Some((length, declared.read_header(member, value, &fields, position, Some(&mut self.remembered), check)))
    }
}
