use crate::rules::Member;
use serde::{Deserialize, Deserializer, Serialize};
use std::fmt;

/// Something that a document which is cut off leaves unchecked. It prints as a phrase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Pending {
    /// Whatever is still to be written.
    Rest,
    /// The rules that differ between versions. [`Options::expect_ocp`](crate::Options::expect_ocp) settles them.
    Version,
    /// References into these lists, which may still grow.
    References(#[serde(deserialize_with = "member_names")] Vec<&'static str>),
    /// The rules that depend on these top-level members, which have not been read.
    Members(#[serde(deserialize_with = "member_names")] Vec<&'static str>),
}

fn member_names<'d, D: Deserializer<'d>>(names: D) -> Result<Vec<&'static str>, D::Error> {
    let names = Vec::<String>::deserialize(names)?;
    let named = |name: &String| Member::named(name.as_bytes()).or_else(|| Member::named_from_0_4(name.as_bytes()));
    Ok(names.iter().filter_map(named).map(Member::name).collect())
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
