//! `Order`, which both layouts and policies have.

/// Which index of several varies fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The first, as in Fortran.
    Left,
    /// The last, as in C.
    Right,
}
