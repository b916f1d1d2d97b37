//! Turns what the schema walk meets into findings.

use super::messages::Message;
use super::rule::Rule;
use super::{Check, extensions, strict};
use crate::finding::{Breach, Code, Condition, Constraint};
use crate::json::{Path, Value};
use crate::schema::Version::{V0_1, V0_2};
use crate::schema::{Observer, Type, Versions, Violation};

pub(super) static E010: Rule = Rule {
    since: V0_1,
    summary: "The document fits the JSON Schema of its version: required members, types, lengths and closed lists of words.",
    mend: "Change the value at the path to what the message expects, or add the member that it names.",
    example: &[r#""nodes": [{"id": «7|"7"», "kind": "impl"}]"#],
};

pub(super) static E011: Rule = Rule {
    since: V0_1,
    summary: "The checker could load the schema. ocpcheck has the schemas built in, so it never reports this.",
    mend: "If another checker reports it, reinstall that checker. The document is not at fault.",
    example: &[],
};

pub(super) static W001: Rule = Rule {
    since: V0_1,
    summary: "The checker skipped the schema for want of a library. ocpcheck needs none, so it never reports this.",
    mend: "If another checker reports it, install its JSON Schema library. The document is not at fault.",
    example: &[],
};

pub(super) static W200: Rule = Rule {
    since: V0_2,
    summary: "A word in an open vocabulary, such as `node.kind` or `event.type`, is one of the recommended ones.",
    mend: "Correct the word if it is a typo. A word of your own is valid, and the warning can then be ignored.",
    example: &[r#""nodes": [{"id": "build", "kind": "«imlp|impl»"}]"#],
};

pub(super) static X003: Rule = Rule {
    since: V0_1,
    summary: "A timestamp names a date and a time that exist. The schema checks only its shape.",
    mend: "Write the time with a date library. A leap second or hour 24 belongs to the next minute or day.",
    example: &[r#""run": {"id": "r1", "started_at": "2026-02-«30|28»T09:00:00Z"}"#],
};

impl Observer for Check<'_> {
    fn violation(
        &mut self,
        versions: Versions,
        root: &Type,
        path: &Path<'_>,
        value: Option<Value<'_>>,
        violation: Violation<'_>,
    ) {
        let error = |constraint| Breach { bucket: Code::E010.when(Condition::declared(versions)), constraint, path };
        let keyword = |keyword| error(Constraint::Keyword(keyword));
        let breach = match violation {
            Violation::NotRecommended(_) => Code::W200.when(Condition::ruled_by(versions)).at(path),
            Violation::Unreal => Code::X003.when(Condition::ruled_by(versions)).at(path),
            Violation::Required(name) => error(Constraint::Required(name)),
            Violation::WrongType { .. } => keyword("type"),
            Violation::NotInEnum(_) => keyword("enum"),
            Violation::Pattern(_) | Violation::TimestampPattern => keyword("pattern"),
            Violation::Empty => keyword("minLength"),
            Violation::MaxLength(_) => keyword("maxLength"),
            Violation::Minimum(_) => keyword("minimum"),
            Violation::Maximum(_) => keyword("maximum"),
            Violation::MinItems(_) => keyword("minItems"),
            Violation::MaxItems(_) => keyword("maxItems"),
            Violation::UniqueItems(_) => keyword("uniqueItems"),
            Violation::AnyOf { .. } => keyword("anyOf"),
        };
        let message = Message { root, path, value, violation, explained_in: versions };
        self.report_breach(breach, format_args!("{message}"));
    }

    fn extension(&mut self, key: &[u8], path: &Path<'_>) {
        extensions::check_key(key, path, self);
    }

    #[inline]
    fn is_strict(&self) -> bool {
        self.options.strict
    }

    fn repeated_key(&mut self, key: &[u8], path: &Path<'_>) {
        strict::report_repeated_key(key, path, self);
    }

    fn long_text(&mut self, uncapped: Versions, path: &Path<'_>) {
        strict::report_long_text(uncapped, path, self);
    }
}
