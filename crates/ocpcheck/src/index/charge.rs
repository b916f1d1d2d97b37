//! What the ids that rules mention, and the links between them, are charged.

/// What a mention takes at most, from the rule that notes it to the end of its commit or its replay: its entry, its
/// reference, its look-up, its place in a table, and the form in which it is spooled.
const PER_MENTION: usize = 88;
/// An id's text is held in the batch, and in a table or twice on its way to a spool.
const PER_BYTE: usize = 3;
/// A link is held in a list that doubles, once more with its ids numbered, and in the tail of a spool.
const PER_LINK: usize = 32;

/// What the rules have noted in a batch, whether or not there was room to keep it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    pub bytes: usize,
    pub(super) mentions: usize,
    /// The total length of the mentioned ids.
    pub(super) text: usize,
}

impl Charge {
    #[inline(always)]
    pub(super) fn with_mention(self, id: &[u8]) -> Self {
        let bytes = self.bytes + PER_MENTION + PER_BYTE * id.len();
        Self { bytes, mentions: self.mentions + 1, text: self.text + id.len() }
    }

    #[inline(always)]
    pub(super) fn with_link(self) -> Self {
        Self { bytes: self.bytes + PER_LINK, ..self }
    }
}
