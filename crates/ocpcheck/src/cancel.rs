use crate::halt::{Halt, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Ends checks from another thread. Clones share one state, and it is never reset.
///
/// A check ends within a second, or when its blocked `read` returns. It is then
/// [`Unchecked`](crate::Status::Unchecked), for the reason [`Cancelled`](crate::Reason::Cancelled).
///
/// ```
/// use ocpcheck::{Options, Reason, Validator};
/// use std::io::{Read, repeat};
///
/// let options = Options::default();
/// let cancel = options.cancel.clone();
/// let endless = std::thread::spawn(|| Validator::new(options).validate(b"{".chain(repeat(b' '))));
/// cancel.cancel();
/// assert_eq!(endless.join().unwrap().reason(), Some(Reason::Cancelled));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Flag>);

/// The flag has its own cache line, because each document changes the count of references while other threads read it.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Flag(AtomicBool);

impl Cancel {
    /// Ends the checks that are running, and those that start later.
    pub fn cancel(&self) {
        self.0.0.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Relaxed)
    }

    /// Fails once the check should end.
    pub(crate) fn proceed(&self) -> Result<()> {
        if self.is_cancelled() { Err(Halt::Cancelled.into()) } else { Ok(()) }
    }
}
