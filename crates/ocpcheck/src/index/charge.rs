//! What the ids that rules mention are charged.

/// What a mention takes at most, from the rule that notes it to the end of its commit or its replay: its entry, its
/// reference and link, its look-up, its place in a table, and the forms in which it is spooled.
const PER_MENTION: usize = 136;
/// An id's text is held in the batch, and in a table or twice on its way to a spool.
const PER_BYTE: usize = 3;

/// The mentions that the rules have made in a batch, whether or not there was room to keep them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    pub(super) mentions: usize,
    /// The length of their ids.
    pub(super) text: usize,
}

impl Charge {
    /// With one more mention.
    #[inline(always)]
    pub(super) fn and(self, id: &[u8]) -> Self {
        Self { mentions: self.mentions + 1, text: self.text + id.len() }
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        PER_MENTION * self.mentions + PER_BYTE * self.text
    }
}
