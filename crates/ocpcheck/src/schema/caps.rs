//! Which strings the schema caps. Asked only about a string that is already known to be long.

use super::shape::UNCAPPED;
use super::{Type, Version};
use crate::json::Path;

impl Type {
    /// Whether the schema of `version` bounds the length of a string at `path` within this type.
    pub(super) fn caps(&self, path: &Path<'_>, version: Version) -> bool {
        self.at(path, version).iter().any(|of| match **of {
            Type::Text { max, .. } | Type::Vocabulary { max, .. } | Type::SignalValue { max } => max != UNCAPPED,
            Type::Enum(_) | Type::Hash { .. } => true,
            _ => false,
        })
    }

    /// The types that may describe the value at `path`.
    fn at(&self, path: &Path<'_>, version: Version) -> Vec<&Type> {
        let found: Vec<&Type> = match *path {
            Path::Root => vec![self],
            Path::Key(parent, key) => (self.at(parent, version).into_iter())
                .filter_map(|of| if let Type::Object(shape) = of { Some(*shape) } else { None })
                .filter_map(|shape| match shape.find(key).map(|slot| shape.field(slot)) {
                    Some(field) => field.versions.contains(version).then_some(&field.of),
                    None => shape.others.as_ref(),
                })
                .collect(),
            Path::Index(parent, _) => (self.at(parent, version).into_iter())
                .filter_map(
                    |of| if let Type::Array { items, .. } | Type::Pair(items) = of { Some(*items) } else { None },
                )
                .collect(),
        };
        found.into_iter().flat_map(|of| of.alternatives(version)).collect()
    }

    fn alternatives(&self, version: Version) -> Vec<&Type> {
        match self {
            Type::Nullable(inner) => inner.alternatives(version),
            Type::AnyOf { alternatives, .. } => alternatives.iter().collect(),
            Type::ByVersion(all) => {
                all.iter().filter(|(applies, _)| applies.contains(version)).map(|(_, of)| of).collect()
            }
            plain => vec![plain],
        }
    }
}
