//! What a caller asks of a salvage, and what it says it has kept, lost and left out.

use super::Header;
use crate::finding::Code;
use crate::json::Position;
use crate::limits::LISTED_LOSSES;
use crate::rules::List;
use std::io::Write;

/// How to salvage. Start from [`Salvage::default`] and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Salvage {
    /// A document that has lost members gets those of these members that it lacks.
    pub header: Header,
    /// Leave out the edges and events that name a record which is missing from a list that has a loss.
    /// The result then waits in [`Options::temp_dir`](crate::Options::temp_dir) until they are known.
    pub drop_dangling: bool,
    /// Leave out each record that has an error, then each that has one because of that, for up to ten rounds. Of records
    /// that share an id, the first with no error of its own stays, and of a cycle its suspect goes.
    ///
    /// [`Options::ignore`](crate::Options::ignore) says what is no error. This takes the place of
    /// [`drop_dangling`](Self::drop_dangling), and the result waits in the same way.
    pub drop_invalid: bool,
    /// The names of the [`LISTS`](Self::LISTS) from which no record is left out.
    pub keep: Vec<String>,
}

impl Salvage {
    /// The names of the six lists of records.
    pub const LISTS: [&str; 6] = List::NAMES;

    /// Asks for a line of JSON in `rejects` for each stretch that is lost, and for each record, or version of a journal's
    /// record, that is left out. docs/rewriting.md has their members.
    pub fn rejecting_to<'r>(&'r self, rejects: &'r mut dyn Write) -> SalvageRequest<'r> {
        SalvageRequest { how: self, rejects: Some(rejects) }
    }

    pub(crate) fn leaves_out_records(&self) -> bool {
        self.drop_dangling || self.drop_invalid
    }
}

/// What a salvage is given: a `&Salvage`, or one that is [`rejecting_to`](Salvage::rejecting_to) a writer.
pub struct SalvageRequest<'r> {
    pub(crate) how: &'r Salvage,
    pub(crate) rejects: Option<&'r mut dyn Write>,
}

impl<'r> From<&'r Salvage> for SalvageRequest<'r> {
    fn from(how: &'r Salvage) -> Self {
        Self { how, rejects: None }
    }
}

/// The records that a salvage has left out of one list. In a journal each version of a record counts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// The name of the list.
    pub list: &'static str,
    /// How many records were left out.
    pub records: u64,
    /// How many of the records had each error, in the order of the codes. One record may have several.
    pub codes: Vec<(Code, u64)>,
}

/// What a salvage kept and lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Salvaged {
    /// How many of the input's records are in the result.
    pub records: u64,
    /// The keys of the members that were added: those from the header, and `nodes` if an empty one was needed.
    pub added: Vec<String>,
    /// The first 1,000 stretches of the input that are not in the result. Of a journal, each is some lost lines.
    pub losses: Vec<Loss>,
    /// How many losses there are besides the listed ones.
    pub omitted_losses: u64,
    /// Whether more is lost than a cut end, or than bytes without an object after a whole document.
    pub is_damaged: bool,
    /// How many lost lines of a journal held whole objects, which were kept on lines of their own.
    pub mended_lines: u64,
    /// The records that [`Salvage::drop_invalid`] or [`Salvage::drop_dangling`] left out, for each list that lost any.
    pub left_out: Vec<LeftOut>,
    /// How many of those records had an error only because others were left out.
    pub left_out_because_of_others: u64,
    /// Why errors may remain, if leaving records out has stopped at a limit. For people: the wording may change.
    pub stopped: Option<String>,
}

impl Salvaged {
    pub(crate) fn note_loss(&mut self, loss: Loss) {
        if self.losses.len() < LISTED_LOSSES { self.losses.push(loss) } else { self.omitted_losses += 1 }
    }

    /// Counts a record that is left out of a list for these errors.
    pub(super) fn count_left_out(&mut self, list: List, codes: &[Code]) {
        let left_out = match self.left_out.iter().position(|it| it.list == list.name()) {
            Some(known) => &mut self.left_out[known],
            None => self.left_out.push_mut(LeftOut { list: list.name(), records: 0, codes: Vec::new() }),
        };
        left_out.records += 1;
        for &code in codes {
            match left_out.codes.binary_search_by_key(&code, |&(code, _)| code) {
                Ok(at) => left_out.codes[at].1 += 1,
                Err(at) => left_out.codes.insert(at, (code, 1)),
            }
        }
    }
}

/// Bytes of the input, after any decompression, that are not in the result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The offset of the first byte that is lost.
    pub offset: u64,
    /// How many bytes are lost. It is 0 if the input was cut just after something whole.
    pub length: u64,
    /// The place of the cut or the syntax error.
    pub damage: Position,
    /// Why the bytes are lost, for people: the wording may change in any release.
    pub cause: String,
}
