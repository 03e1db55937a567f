//! Which operators device code may use, and whether they are built in.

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

/// A number or a `bool`, perhaps behind references. No user can implement an operator between two of these.
#[diagnostic::on_unimplemented(
    message = "device code has `sum` and `product` of numbers only, and not of `{Self}`",
    label = "not an iterator of numbers",
    note = "use `fold`"
)]
pub trait Operand: Structural {}

impl<T: Operand> Operand for &T {}
impl<T: Operand> Operand for &mut T {}

#[diagnostic::do_not_recommend]
impl<O, L: Operand, R: Operand> Operator<O, R> for L {
    type Output = ();
}

/// `==` and `!=`. Each `impl` stands for exactly one of `PartialEq`, so that rustc picks both alike.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared with `{Right}` in device code",
    label = "not a device operator",
    note = "write this `impl PartialEq` by hand and put `#[granum::device]` on it, or use `matches!`",
    note = "an enum without fields may derive it instead; if a macro makes that list, derive `PartialEq` on a later line"
)]
pub trait Equality<Right> {
    /// `None` if equality is that of the parts.
    fn overload() -> Option<Def> {
        None
    }
}

macro_rules! references {
    ($($left:ty, $right:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<L: Equality<R>, R> Equality<$right> for $left {
            fn overload() -> Option<Def> {
                L::overload()
            }
        }
    )*};
}

references! {
    &L, &R;
    &L, &mut R;
    &mut L, &R;
    &mut L, &mut R;
}

/// A type whose `==` with itself compares its parts.
pub trait Structural {}

impl<T: Structural> Structural for &T {}
impl<T: Structural> Structural for &mut T {}

/// Implements [`Structural`] and [`Equality`] for types whose `PartialEq` compares the listed parts.
macro_rules! structural {
    ($([$($part:ident),*] $(const $len:ident)? for $ty:ty;)*) => {$(
        const _: () = {
            use $crate::language::operator::{Equality, Structural};

            impl<$($part: Structural,)* $(const $len: usize)?> Structural for $ty {}

            #[diagnostic::do_not_recommend]
            impl<$($part: Structural,)* $(const $len: usize)?> Equality<Self> for $ty {}
        };
    )*};
}
pub(crate) use structural;

structural! {
    [T] const K for [T; K];
    [T] for Option<T>;
    [T, E] for Result<T, E>;
    [T] for std::ops::Range<T>;
}
