//! The stages of the pipeline, marked so that the benchmarks can time them. Without `internals` a mark is no code.

#[cfg(feature = "internals")]
pub mod clock;

/// The stages, in the order in which bytes pass through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Stage {
    /// Inside the reader, or reading a range of a file.
    Reading,
    /// Cutting batches, and whatever no other stage claims.
    Framing,
    /// The scanner, the record rules on what it accepts, and counting lines.
    Scanning,
    /// Parsing and checking the records that the scanner declines.
    Tape,
    /// Numbering a batch's ids.
    Interning,
    /// Taking batches in, in document order.
    Commit,
    /// Dangling references, joins and cycles.
    FinalPass,
}

impl Stage {
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(feature = "internals")]
        let outer = clock::enter(self);
        let result = work();
        #[cfg(feature = "internals")]
        clock::enter(outer);
        result
    }
}
