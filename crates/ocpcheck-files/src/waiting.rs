//! The core's buffer for bytes that wait, with this crate's advice in its errors.

use crate::advice::Remedy;
use crate::wording;
use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;

/// A buffer beside the checks that have these options. Its errors call the bytes `what`.
pub fn waiting_bytes(what: &'static str, options: &Options) -> WaitingBytes {
    options.waiting_bytes(what, wording::remedy(Remedy::OtherTempDir))
}
