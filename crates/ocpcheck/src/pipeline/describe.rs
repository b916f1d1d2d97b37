//! Shows what checking some records yields, so that a test can compare the scanner with the tape.

use super::Validator;
use super::batch::{Checked, Shared, Task, Tools};
use crate::budget::Meter;
use crate::finding::{Condition, Filter};
use crate::index::{Ids, Phase};
use crate::json::PADDING;
use crate::options::Options;
use crate::reader::{Items, Start};
use crate::rules::List;
use crate::schema::Versions;
use strum::VariantArray;

/// Checks the items that follow the opening bracket of the list with this number. [`Options::expect_ocp`] stands for a
/// version that has been read. Returns the records' places, facts and causes in words, and how many were scanned.
pub fn describe_records(list: usize, items: &[u8], options: &Options) -> (String, u64) {
    let (validator, meter, padded) =
        (Validator::new(options.clone()), Meter::default(), [items, &[b'}'; PADDING]].concat());
    let ids = Ids::new(&meter, 1, true);
    let shared = Shared { ids: &ids, rules: &validator.rules, budget: validator.budget(), tuning: options.tuning };
    let possible = options.expect_ocp.map_or(Condition::ALWAYS, |version| Condition::declared(Versions::only(version)));
    let filter = Filter { codes: validator.policy.codes, possible, foreseen: Condition::ALWAYS };
    let task = Task { list: List::VARIANTS[list % List::VARIANTS.len()], filter, phase: Phase::default() };
    let length = items.len();
    let items = Items {
        bytes: &padded,
        length,
        offset: 0,
        start: Start::AfterBracket,
        is_followed: true,
        until: length,
        longest_tape: length,
    };
    let mut checked = Checked::default();
    checked.check(items, task, &mut Tools::default(), &shared).expect("the parsers agree");
    let Checked { records, facts, marks, scanned, .. } = checked;
    (
        format!(
            "{:?}\n{}\n{:?} {:?}\n{:?}",
            records.ranges,
            facts.ids.describe(),
            facts.times,
            facts.elements,
            marks.describe()
        ),
        scanned,
    )
}
