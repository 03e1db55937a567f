//! What a formula runs on.

use super::primitive::Primitive;
use std::hint::{cold_path, select_unpredictable};

/// Each has only one correct result, so a formula gives the same bits on every machine.
#[derive(Clone, Copy)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    /// `1 / x` and the root, for [moderate](super::value::Value::moderate_recip) numbers.
    ModerateRecip,
    ModerateSqrt,
    Trunc,
    /// From one type of float to another.
    Cast,
    Bitcast,
}

#[derive(Clone, Copy)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHigh,
    Div,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Lt,
    Le,
    CopySign,
}

/// Something that either computes the steps of a formula, or writes them down.
///
/// A step comes both as the name of an operation and as the Rust function that means the same. A machine uses one.
pub trait Machine: Copy {
    type Register<T: Primitive>: Copy;

    fn constant<T: Primitive>(self, value: T) -> Self::Register<T>;

    fn unary<T: Primitive, R: Primitive>(
        self,
        name: Unary,
        meaning: impl FnOnce(T) -> R,
        a: Self::Register<T>,
    ) -> Self::Register<R>;

    fn binary<T: Primitive, R: Primitive>(
        self,
        name: Binary,
        meaning: impl FnOnce(T, T) -> R,
        operands: [Self::Register<T>; 2],
    ) -> Self::Register<R>;

    fn mul_add<T: Primitive>(
        self,
        meaning: impl FnOnce(T, T, T) -> T,
        operands: [Self::Register<T>; 3],
    ) -> Self::Register<T>;

    /// The first of the options if the condition holds, and otherwise the second.
    fn select<T: Primitive>(
        self,
        condition: Self::Register<bool>,
        options: [Self::Register<T>; 2],
    ) -> Self::Register<T>;

    /// The entry at a position that is in range.
    fn pick<T: Primitive>(self, table: &[u64], position: Self::Register<T>) -> Self::Register<T>;

    /// The result of `rare` if the condition holds. Otherwise it does not run, and the result is `usual`.
    fn branch<T: Primitive, const N: usize>(
        self,
        condition: Self::Register<bool>,
        rare: impl FnOnce() -> [Self::Register<T>; N],
        usual: [Self::Register<T>; N],
    ) -> [Self::Register<T>; N];
}

/// Computes each step at once. After inlining, nothing is left of it but the arithmetic.
#[derive(Clone, Copy)]
pub struct Native;

impl Machine for Native {
    type Register<T: Primitive> = T;

    #[inline(always)]
    fn constant<T: Primitive>(self, value: T) -> T {
        value
    }

    #[inline(always)]
    fn unary<T: Primitive, R: Primitive>(self, _: Unary, meaning: impl FnOnce(T) -> R, a: T) -> R {
        meaning(a)
    }

    #[inline(always)]
    fn binary<T: Primitive, R: Primitive>(self, _: Binary, meaning: impl FnOnce(T, T) -> R, [a, b]: [T; 2]) -> R {
        meaning(a, b)
    }

    #[inline(always)]
    fn mul_add<T: Primitive>(self, meaning: impl FnOnce(T, T, T) -> T, [a, b, c]: [T; 3]) -> T {
        meaning(a, b, c)
    }

    #[inline(always)]
    fn select<T: Primitive>(self, condition: bool, [a, b]: [T; 2]) -> T {
        select_unpredictable(condition, a, b)
    }

    #[inline(always)]
    fn pick<T: Primitive>(self, table: &[u64], position: T) -> T {
        T::from_word(table[position.to_word() as usize])
    }

    #[inline(always)]
    fn branch<T: Primitive, const N: usize>(
        self,
        condition: bool,
        rare: impl FnOnce() -> [T; N],
        usual: [T; N],
    ) -> [T; N] {
        if condition {
            cold_path();
            rare()
        } else {
            usual
        }
    }
}
