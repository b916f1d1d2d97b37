//! The bytes that a framer has been given and still needs.

use super::syntax::AtHand;

/// This many bytes of no meaning follow the input in a buffer, so that vectors can be loaded up to its end.
pub(crate) const PADDING: usize = 128;

#[derive(Default)]
pub(super) struct Window {
    /// The input up to `end`, and then padding.
    pub buffer: Vec<u8>,
    pub end: usize,
    /// The next byte to read.
    pub at: usize,
    /// The offset of `buffer[0]` in the input.
    pub base: u64,
    /// No more input will come.
    pub has_ended: bool,
}

impl Window {
    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.at..self.end]
    }

    /// The bytes that have been read since `offset`, unless some of them have been dropped.
    pub fn since(&self, offset: u64) -> Option<&[u8]> {
        Some(&self.buffer[offset.checked_sub(self.base)? as usize..self.at])
    }

    /// Lends the unread bytes, and keeps the place that `read` reaches in them.
    #[inline(always)]
    pub fn read<T>(&mut self, read: impl FnOnce(&mut AtHand<'_>) -> T) -> T {
        let (bytes, padded) = (&self.buffer[..self.end], &self.buffer[..self.end + PADDING]);
        let mut input = AtHand { bytes, padded, at: self.at, base: self.base, is_last: self.has_ended };
        let result = read(&mut input);
        self.at = input.at;
        result
    }

    /// Room for up to `count` more bytes. Bytes before the offset `kept` may be dropped to make it.
    pub fn spare(&mut self, count: usize, kept: u64) -> &mut [u8] {
        if self.buffer.len() < self.end + count.div_ceil(2) + PADDING {
            let dropped = kept.saturating_sub(self.base) as usize;
            if dropped > 0 {
                self.buffer.copy_within(dropped..self.end, 0);
                (self.at, self.end, self.base) = (self.at - dropped, self.end - dropped, kept);
            }
            self.buffer.resize(self.buffer.len().max(self.end + count + PADDING), 0);
        }
        let limit = (self.end + count).min(self.buffer.len() - PADDING);
        &mut self.buffer[self.end..limit]
    }

    /// Drops the bytes that have been read, and the memory that they took.
    pub fn shrink(&mut self) {
        self.buffer = self.buffer[self.at..self.end + PADDING].to_vec();
        (self.base, self.end, self.at) = (self.offset(), self.end - self.at, 0);
    }
}
