//! The choice between other libraries and Granum's kernels.

/// What does the work of a large product or a transform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The device's own library, if it is there and suits the arrays, and otherwise Granum's kernels. The last bits of a
    /// result may then differ between devices.
    #[default]
    Fastest,
    /// Granum's kernels, which give the same bits on every device.
    Kernels,
}
