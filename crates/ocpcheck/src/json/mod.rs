//! From bytes to values. It does no I/O, and knows nothing of OCP.

pub(crate) mod canonical;
pub(crate) mod cursor;
mod fault;
mod framer;
mod number;
mod odd;
mod path;
mod position;
mod raw;
mod skim;
mod syntax;
mod tape;
pub(crate) mod text;
pub(crate) mod token;
mod value;
mod window;

pub(crate) use cursor::{Cursor, index_in};
pub(crate) use fault::{Fault, no_value};
pub(crate) use framer::{Extent, Frame, Framer, Interest, Restart, Spelling};
pub(crate) use number::Number;
pub(crate) use path::Path;
pub use position::Position;
pub(crate) use raw::Raw;
pub(crate) use skim::Skim;
pub(crate) use syntax::{Syntax, Token};
pub(crate) use tape::Parser;
pub(crate) use value::{Handle, Json, Kind, Value};
pub(crate) use window::PADDING;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
