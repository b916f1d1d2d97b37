//! What a caller asks of a salvage.

use super::Header;
use crate::rules::List;

/// How to salvage. Start from [`Salvage::default`] and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Salvage {
    /// A document that is cut off gets those of these members that it lacks.
    pub header: Header,
    /// Leave out the edges and events that name a record which is missing from a list that was cut off or lost.
    /// The result then waits in [`Options::temp_dir`](crate::Options::temp_dir) until they are known.
    pub drop_dangling: bool,
    /// Leave out each record that has an error, then each that has one because of that, for up to ten rounds. Of records
    /// that share an id, the first with no error of its own stays, and of a cycle its suspect goes.
    ///
    /// [`Options::ignore`](crate::Options::ignore) and [`Options::ignore_patterns`](crate::Options::ignore_patterns)
    /// say what is no error. This takes the place of [`drop_dangling`](Self::drop_dangling), and the result waits in the
    /// same way.
    pub drop_invalid: bool,
    /// The names of the [`LISTS`](Self::LISTS) from which no record is left out.
    pub keep: Vec<String>,
}

impl Salvage {
    /// The names of the six lists of records.
    pub const LISTS: [&str; 6] = List::NAMES;

    pub(crate) fn leaves_out_records(&self) -> bool {
        self.drop_dangling || self.drop_invalid
    }
}
