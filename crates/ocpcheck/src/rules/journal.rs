//! The pedantic warnings about the lines of a journal, which its assembled document does not show.

use super::rule::Rule;
use crate::schema::Version::V0_1;

pub(super) static X013: Rule = Rule {
    since: V0_1,
    summary: "Each line of a journal has one of OCP's top-level members.",
    mend: "Put the record in its list.",
    example: &[],
};

pub(super) static X014: Rule = Rule {
    since: V0_1,
    summary: "`run.id` does not change within a journal.",
    mend: "Give each run a journal of its own.",
    example: &[],
};

pub(super) static X015: Rule = Rule {
    since: V0_1,
    summary: "An attempt that has ended is not replaced by one with another status.",
    mend: "Give each retry a new id.",
    example: &[],
};
