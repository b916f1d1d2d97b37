//! From bytes to records. Knows nothing of OCP.

pub(crate) mod canonical;
pub(crate) mod cause;
pub(crate) mod frame;
mod number;
mod odd;
mod path;
mod position;
mod source;
mod stream;
mod tape;
pub(crate) mod text;
mod value;

pub(crate) use number::Number;
pub(crate) use path::Path;
pub use position::Position;
pub(crate) use source::{Chunk, Source};
pub(crate) use stream::{Stream, Token};
pub(crate) use tape::{Layout, Parser, Starts, Tape};
pub(crate) use value::{Kind, Place, Shown, Value};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}
