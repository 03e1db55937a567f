//! Which operators device code may use, and whether they are built in.

use super::witness::refused;
use granum_ir::source::Def;

/// A marker for each operator.
pub mod op {
    macro_rules! markers {
        ($($name:ident)*) => { $(pub struct $name;)* };
    }
    markers!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not Lt Le Gt Ge);
    markers!(AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);
}

#[diagnostic::on_unimplemented(
    message = "this operator is not available in device code for `{Self}`",
    label = "not a device operator",
    note = "put `#[granum::device]` on the operator's `impl`; `<` and `>` compare only numbers",
    note = "in generic code, bound the type by `Number` or by a `#[granum::device]` trait"
)]
pub trait Operator<O, Right> {
    /// Lets the description of an overload say `Self::Output`, as its body may.
    type Output;

    /// `None` if the operator is built in.
    fn overload() -> Option<Def> {
        None
    }
}

/// A number or a `bool`, perhaps behind references.
pub trait Operand: Structural {}

impl<T: Operand> Operand for &T {}
impl<T: Operand> Operand for &mut T {}

#[diagnostic::do_not_recommend]
impl<O, L: Operand, R: Operand> Operator<O, R> for L {
    type Output = ();
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared in device code",
    label = "not a device operator",
    note = "write `impl PartialEq` by hand and put `#[granum::device]` on it, or use `matches!`"
)]
pub trait Equality<Right> {
    /// `None` if equality is that of the parts.
    fn overload() -> Option<Def>;
}

/// A type whose `==` should compare its parts.
pub trait Structural {
    fn compares_structurally() -> bool {
        true
    }
}

#[diagnostic::do_not_recommend]
impl<L: Structural, R: Structural> Equality<R> for L {
    fn overload() -> Option<Def> {
        let reason = "this enum's `==` does not compare its variants; use `match` or a method";
        (!L::compares_structurally()).then(|| refused(reason))
    }
}

/// Whether `==` and `!=` on these variants do what a derived `PartialEq` would.
pub fn all_distinct<T: PartialEq>(variants: &[T]) -> bool {
    let numbered = || variants.iter().enumerate();
    numbered().all(|(i, a)| numbered().all(|(j, b)| (a == b, a != b) == (i == j, i != j)))
}

macro_rules! structural {
    ($([$($part:ident),*] $(const $len:ident)? for $ty:ty;)*) => {$(
        impl<$($part: Structural,)* $(const $len: usize)?> Structural for $ty {
            fn compares_structurally() -> bool {
                true $(&& $part::compares_structurally())*
            }
        }
    )*};
}
pub(super) use structural;

structural! {
    [T] for &T;
    [T] for &mut T;
    [T] const K for [T; K];
    [T] for Option<T>;
    [T, E] for Result<T, E>;
    [T] for std::ops::Range<T>;
}
