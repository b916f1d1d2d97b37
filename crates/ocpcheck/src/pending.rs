use std::fmt;

/// Something that a document which is cut off leaves unchecked. It prints as a phrase.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pending {
    /// Whatever is still to be written.
    Rest,
    /// The rules that differ between versions. [`Options::expect_ocp`](crate::Options::expect_ocp) settles them.
    Version,
    /// References into these lists, which may still grow.
    References(Vec<&'static str>),
    /// The rules that depend on these top-level members, which have not been read.
    Members(Vec<&'static str>),
}

impl fmt::Display for Pending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Pending::Rest => out.write_str("whatever is still to be written"),
            Pending::Version => out.write_str("the rules that differ between versions, as 'ocp' has not been read"),
            Pending::References(lists) => {
                write!(out, "references into the lists that may still grow: {}", lists.join(", "))
            }
            Pending::Members(members) => write!(out, "the rules that depend on '{}'", members.join("' or '")),
        }
    }
}
