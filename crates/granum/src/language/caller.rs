//! The hidden last argument of every twin.

/// Where native code was entered. It is a constant once a kernel is inlined.
///
/// The host and kernels share the code of a built-in method or of an operator, but only a kernel may touch the
/// elements of a device's array.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Outside any kernel, or in an operator, which cannot know.
    Host,
    /// Within a launch.
    Kernel,
}

impl Caller {
    #[inline(always)]
    pub(crate) fn is_host(self) -> bool {
        matches!(self, Caller::Host)
    }
}
