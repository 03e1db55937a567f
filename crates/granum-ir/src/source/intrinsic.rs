//! What the kernel's `std` is written on.

use super::{BinaryOp, Method, UnaryOp};

/// An operation that device code cannot spell. Where a type is needed, the first fact of the call gives it.
#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    /// Its argument, which the caller takes for another type.
    Same,
    /// A value that is never used.
    Undefined,
    /// Begins a branch that is hardly ever taken.
    Rarely,
    /// Takes the fields of the IR's fence, as constants.
    Fence,

    /// An operation of the IR, with no check.
    Unary(UnaryOp),
    Binary(BinaryOp),
    MulAdd,
    /// The operations of these names in a kernel that is differentiated, and otherwise the first operand.
    Carry,
    Underived,
    IsDifferentiated,
    /// The wrapped result, and whether it overflowed.
    Overflowing(BinaryOp),
    /// The first operand to the power of a `u32`, by the multiplications that Rust makes.
    Power,
    /// `as`, to the type of the second operand.
    CastLike,
    /// The same bits, as the type of the second operand.
    BitcastLike,
    /// `as`, to the unsigned integer of the same width.
    Unsigned,
    /// Whether the value is a number or a `bool`, or refers to one.
    IsScalar,
    /// Whether any scalar of the value is NaN.
    HasNan,
    /// Eight bytes of an element, counted in such words, or zero beyond its end. Padding is zero, -0 is +0, and all
    /// NaNs are alike. The fact is the type.
    WordOf,
    /// The element whose words a closure gives. The fact is the type.
    FromWords,

    /// `partial_cmp` or `cmp`.
    Compare(Method),
    Clone,
    Default,
    /// A zero of the type of the fact, for a sum or a product of numbers.
    Zero,
    /// Whether the catalogue has this method for the types of the fact.
    IsOverloaded(Method),
    /// Calls it, or what `std` has in its place.
    Overloaded(Method),
    /// Calls the method of the iterator that the first argument is, or refers to.
    OfIterator(Method),
    /// Whether an `Option` or a `Result` has a value, and the value, which is borrowed if the argument is.
    Presence,
    /// Whether a closure owns no variable that it could change.
    IsStateless,
    /// Calls a closure with each number below a count, until it returns `false`. Says whether it never did.
    Count,

    /// The number of items of an array, a slice or a view.
    Length,
    /// A reference to the item at a position that is in range. It is mutable if that to the whole is.
    Item,
    /// Likewise to the part with this start and this length.
    Part,
    /// The item at a position that is in range. If it is a mutable reference, it stays one.
    Moved,
    /// Whether a position or a range is within an array or a slice.
    IsWithin,
    /// Where a range begins.
    Start,
    /// A reference to a copy of the items of the items, whose number is a constant.
    Flattened,
    /// An array of what a closure makes of each position. The fact is the length.
    FromFn,
}
