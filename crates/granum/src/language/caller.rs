//! The hidden last argument of every twin.

use std::cell::Cell;
use std::fmt::Arguments;
use std::thread::panicking;

/// Where native code was entered. It is a constant once a kernel is inlined.
///
/// The host and kernels share the code of a built-in method or of an operator, but only a kernel may touch the
/// elements of a device's array.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Outside any kernel.
    Host,
    /// Within a launch.
    Kernel,
    /// In the `impl` of a trait of `std`, which has no such argument and must ask the thread.
    Unknown,
}

thread_local! {
    /// While device code runs, whether the thread was panicking when that began. A panic hook is not device code.
    static DEVICE_CODE: Cell<Option<bool>> = const { Cell::new(None) };
}

impl Caller {
    #[inline(always)]
    pub(crate) fn is_host(self) -> bool {
        match self {
            Caller::Host => true,
            Caller::Kernel => false,
            Caller::Unknown => DEVICE_CODE.get() != Some(panicking()),
        }
    }
}

#[inline(always)]
fn with_state<R>(state: Option<bool>, run: impl FnOnce() -> R) -> R {
    struct Restore(Option<bool>);
    impl Drop for Restore {
        fn drop(&mut self) {
            DEVICE_CODE.set(self.0);
        }
    }
    let _restore = Restore(DEVICE_CODE.replace(state));
    run()
}

/// Runs the native copy of a kernel that lowering has accepted.
#[inline(always)]
pub(crate) fn as_device_code<R>(run: impl FnOnce() -> R) -> R {
    with_state(Some(panicking()), run)
}

/// The text of a kernel's message. A user's `Display` is not device code.
#[cold]
pub fn formatted(message: Arguments) -> String {
    with_state(None, || std::fmt::format(message))
}
