//! A static that is made on first use, without a lock.

use once_cell::race::OnceBox;

/// Stands in for `LazyLock`, on which a child of `fork` waits for ever if another thread held it at the fork.
///
/// Threads that race may each make the value. All of them then get the one that was stored first.
pub(crate) struct Lazy<T> {
    value: OnceBox<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceBox::new(), make }
    }
}

impl<T> std::ops::Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.make)()))
    }
}
