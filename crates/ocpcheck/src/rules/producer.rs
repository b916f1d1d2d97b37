//! The producer, and what it declares that it can write.

use super::remembered::Remembered;
use super::rule::Rule;
use super::{Check, Element};
use crate::finding::{Code, Collector, Condition, Producer};
use crate::json::{Json, Path, Position, text};
use crate::schema::Fields;
use crate::schema::Version::V0_2;
use crate::schema::document::PRODUCER;
use strum::VariantArray;

pub(super) static W180: Rule = Rule {
    since: V0_2,
    summary: "The producer has `capabilities`, so that a reader can tell what did not happen from what was not recorded.",
    mend: "Add `capabilities`, with `true` for each element that the producer can write and `false` for the others.",
    example: &[r#""producer": {"name": "example"«|, "capabilities": {"events": false}»}"#],
};

pub(super) static E180: Rule = Rule {
    since: V0_2,
    summary: "The document holds no element whose capability is declared `false`. From 0.3 that includes the run's \
              `task`, `configuration`, `signals`, `slate` and `receipt`. From 0.4 it includes `flow`, which a flow \
              document and a run with `run.flow` hold, and a flow's `configuration`.",
    mend: "Declare the capability `true`, or stop writing the element.",
    example: &[
        r#""producer": {"name": "example", "capabilities": {"events": «false|true»}}"#,
        r#""events": [{"at": "2026-03-01T09:00:00Z", "type": "note"}]"#,
    ],
};

/// The two sides of E180, which may come in either order.
#[derive(Default)]
pub(crate) struct Capabilities {
    /// A bit for each capability that is declared false and has not been reported yet.
    denied: u32,
    contained: u32,
    /// The position of `producer`.
    position: Option<Position>,
}

impl Capabilities {
    /// Whether the document may not have this element, and has not been found to.
    pub fn denies(&self, element: Element) -> bool {
        self.denied & element.bit() != 0
    }

    pub fn note(&mut self, element: Element) {
        self.contained |= element.bit();
    }

    /// Reports the contradictions that are new.
    #[inline]
    pub fn report(&mut self, findings: &mut Collector<'_>) {
        let contradicted = self.denied & self.contained;
        if contradicted == 0 {
            return;
        }
        self.denied &= !contradicted;
        for element in Element::VARIANTS.iter().filter(|element| contradicted & element.bit() != 0) {
            let (name, producer) = (element.name(), Path::Root.key("producer"));
            findings.add(
                self.position.unwrap_or(Position::START).into(),
                Code::E180.when(Condition::ruled_by(element.versions())).at(&producer.key("capabilities").key(name)),
                format_args!("'{name}' is declared false, but the document has that element"),
            );
        }
    }
}

/// The bits of the elements that these `capabilities` declare false.
fn denied<'t>(capabilities: impl Json<'t>) -> u32 {
    capabilities.entries().fold(0, |denied, (key, value)| match value.boolean() {
        Some(false) => denied | Element::bits_named(&key, u32::MAX),
        // Of a repeated key the last value counts.
        _ => denied & !Element::bits_named(&key, denied),
    })
}

/// Checks `producer`, and returns who the producer is.
pub(super) fn check<'t>(
    producer: &impl Fields<'t>,
    position: Position,
    capabilities: &mut Capabilities,
    path: &Path<'_>,
    remembered: Option<&mut Remembered>,
    check: &mut Check<'_>,
) -> Condition {
    match producer.get(const { PRODUCER.slot("capabilities") }) {
        Some(declared) => {
            capabilities.denied = match remembered.zip(declared.spelling()) {
                Some((remembered, spelling)) => remembered.denied(spelling, || denied(declared)),
                None => denied(declared),
            };
            capabilities.position = Some(position);
        }
        None => {
            check.report(
                Code::W180,
                path,
                format_args!("expected 'capabilities', to say what the producer can record"),
            );
        }
    }
    let name = producer.get(const { PRODUCER.slot("name") }).and_then(Json::text).unwrap_or_default();
    let starts_with_word = |word: &[u8]| {
        name.strip_prefix(word).is_some_and(|rest| !text::code_points(rest).next().is_some_and(text::is_word))
    };
    Condition::produced_by(match () {
        () if starts_with_word(b"loopmath") => Producer::Loopmath,
        () if starts_with_word(b"dagr") => Producer::Dagr,
        () => Producer::Other,
    })
}
