//! What a rule has in hand while it checks one record or top-level member.

use super::producer::Contents;
use super::{Order, extensions};
use crate::Options;
use crate::finding::{Bucket, Code, Filter, Sink};
use crate::halt::Result;
use crate::index::{Facts, Ids};
use crate::json::{Path, Value};
use crate::schema::{Members, Shape, Type, Versions, Walker};
use std::fmt;

/// What one batch leaves for the rules that span batches.
pub(crate) struct Notes {
    pub facts: Facts,
    pub order: Order,
    pub contents: Contents,
}

impl Notes {
    pub fn new(ids: &Ids<'_>) -> Self {
        Self { facts: Facts::new(ids), order: Order::default(), contents: Contents::default() }
    }

    pub fn clear(&mut self) {
        self.facts.clear();
        (self.order, self.contents) = Default::default();
    }
}

pub(crate) struct Check<'c> {
    sink: &'c mut dyn Sink,
    filter: Filter,
    pub(super) options: &'c Options,
    /// The versions that the document may yet turn out to have.
    pub(super) versions: Versions,
    /// The versions whose schema describes the value in hand.
    pub(super) described: Versions,
    pub(super) record: u32,
    /// The schema walk met text that may be a retired `ext` key.
    pub(super) suspects_ext: bool,
}

impl<'c> Check<'c> {
    pub fn new(sink: &'c mut dyn Sink, filter: Filter, options: &'c Options) -> Self {
        let versions = filter.possible.versions();
        Self { sink, filter, options, versions, described: versions, record: 0, suspects_ext: false }
    }

    #[cold]
    pub(super) fn report(&mut self, code: Code, path: &Path<'_>, message: fmt::Arguments<'_>) {
        self.report_in(code.bucket(), path, message);
    }

    #[cold]
    pub(super) fn report_in(&mut self, bucket: Bucket, path: &Path<'_>, message: fmt::Arguments<'_>) {
        if self.admits(bucket) {
            self.sink.add(self.record, bucket, path, message);
        }
    }

    /// Fails once the reading should end.
    pub(super) fn proceed(&mut self) -> Result<()> {
        self.sink.proceed()
    }

    pub(super) fn admits(&self, bucket: Bucket) -> bool {
        self.filter.admits(bucket)
    }

    /// Checks an object against the schema and the rules for any value, and fills in its members.
    #[inline(always)]
    pub(super) fn object(&mut self, shape: &'static Shape, members: &mut Members<'_>) {
        let versions = self.described;
        Walker::new(self).object(shape, members, versions, &Path::Root);
        self.any_value(&Type::Object(shape), members.object, &Path::Root);
    }

    /// Like [`object`](Self::object), for a value of any type. `root` describes where `path` starts.
    pub(super) fn value(&mut self, root: &Type, of: &Type, value: Value<'_>, path: &Path<'_>) {
        let versions = self.described;
        Walker::new(self).value(of, value, versions, path);
        self.any_value(root, value, path);
    }

    #[inline(always)]
    fn any_value(&mut self, root: &Type, value: Value<'_>, path: &Path<'_>) {
        if std::mem::take(&mut self.suspects_ext) {
            extensions::check(value, path, self);
        }
        if self.options.strict {
            super::strict::check(root, value, path, self);
        }
    }
}
