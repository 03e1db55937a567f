//! The values in formulas, with operators that pass each step on to a machine.

use super::machine::{Binary, Machine, Unary};
use super::primitive::{Float, Logical, Number, Primitive, Unsigned};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

/// A `T` on the machine `M`.
#[derive(Clone, Copy)]
pub struct Value<M: Machine, T: Primitive> {
    pub machine: M,
    pub register: M::Register<T>,
}

/// A value, or a constant: an `f64` stands for the nearest float of either type, and a `u64` for its low bits.
pub trait Operand<M: Machine, T: Primitive>: Copy {
    fn on(self, machine: M) -> M::Register<T>;
}

impl<M: Machine, T: Primitive> Operand<M, T> for Value<M, T> {
    #[inline(always)]
    fn on(self, _: M) -> M::Register<T> {
        self.register
    }
}

impl<M: Machine, F: Float> Operand<M, F> for f64 {
    #[inline(always)]
    fn on(self, machine: M) -> M::Register<F> {
        machine.constant(F::nearest(self))
    }
}

impl<M: Machine, T: Logical> Operand<M, T> for u64 {
    #[inline(always)]
    fn on(self, machine: M) -> M::Register<T> {
        machine.constant(T::from_word(self))
    }
}

macro_rules! comparisons {
    ($($method:ident: $name:ident, |$a:ident, $b:ident| $left:ident $operator:tt $right:ident;)*) => {$(
        #[inline(always)]
        pub fn $method(self, other: impl Operand<M, T>) -> Value<M, bool> {
            let $a = self;
            let $b = self.like(other);
            $left.binary(Binary::$name, |a, b| a $operator b, $right)
        }
    )*};
}

impl<M: Machine, T: Primitive> Value<M, T> {
    #[inline(always)]
    fn with<R: Primitive>(self, register: M::Register<R>) -> Value<M, R> {
        Value { machine: self.machine, register }
    }

    /// The operand as a value of this type.
    #[inline(always)]
    pub fn like(self, operand: impl Operand<M, T>) -> Self {
        self.with(operand.on(self.machine))
    }

    #[inline(always)]
    fn unary<R: Primitive>(self, name: Unary, meaning: impl FnOnce(T) -> R) -> Value<M, R> {
        self.with(self.machine.unary(name, meaning, self.register))
    }

    #[inline(always)]
    fn binary<R: Primitive>(self, name: Binary, meaning: impl FnOnce(T, T) -> R, b: impl Operand<M, T>) -> Value<M, R> {
        self.with(self.machine.binary(name, meaning, [self.register, b.on(self.machine)]))
    }

    /// The same bits in another type of the same size.
    #[inline(always)]
    pub fn bitcast<R: Primitive>(self) -> Value<M, R> {
        self.unary(Unary::Bitcast, |a| R::from_word(a.to_word()))
    }

    comparisons! {
        eq: Eq, |a, b| a == b;
        lt: Lt, |a, b| a < b;
        le: Le, |a, b| a <= b;
        gt: Lt, |a, b| b < a;
        ge: Le, |a, b| b <= a;
    }
}

impl<M: Machine> Value<M, bool> {
    /// `if self { a } else { b }`, where both have been computed.
    #[inline(always)]
    pub fn select<T: Primitive>(self, a: impl Operand<M, T>, b: impl Operand<M, T>) -> Value<M, T> {
        self.with(self.machine.select(self.register, [a.on(self.machine), b.on(self.machine)]))
    }

    /// `if self { rare() } else { usual }`, as a real branch. Vector code skips it unless some lane takes it.
    #[inline(always)]
    pub fn rarely<T: Primitive, const N: usize>(
        self,
        rare: impl FnOnce() -> [Value<M, T>; N],
        usual: [Value<M, T>; N],
    ) -> [Value<M, T>; N] {
        let registers = |values: [Value<M, T>; N]| values.map(|value| value.register);
        self.machine.branch(self.register, || registers(rare()), registers(usual)).map(|register| self.with(register))
    }
}

impl<M: Machine, F: Float> Value<M, F> {
    /// `self * factor + addend`, rounded once.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<M, F>, addend: impl Operand<M, F>) -> Self {
        let operands = [self.register, factor.on(self.machine), addend.on(self.machine)];
        self.with(self.machine.mul_add(F::mul_add, operands))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.unary(Unary::Abs, F::abs)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt, F::sqrt)
    }

    #[inline(always)]
    pub fn trunc(self) -> Self {
        self.unary(Unary::Trunc, F::trunc)
    }

    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        self.binary(Binary::CopySign, F::copysign, sign)
    }

    #[inline(always)]
    pub fn is_finite(self) -> Value<M, bool> {
        self.abs().lt(f64::INFINITY)
    }

    /// The nearest float of another type.
    #[inline(always)]
    pub fn cast<R: Float>(self) -> Value<M, R> {
        self.unary(Unary::Cast, |a| R::nearest(a.into()))
    }

    #[inline(always)]
    pub fn to_bits(self) -> Value<M, F::Bits> {
        self.bitcast()
    }

    /// NaN stays NaN.
    #[inline(always)]
    pub fn at_least(self, least: f64) -> Self {
        self.lt(least).select(least, self)
    }

    /// NaN stays NaN.
    #[inline(always)]
    pub fn at_most(self, most: f64) -> Self {
        self.gt(most).select(most, self)
    }
}

impl<M: Machine> Value<M, u64> {
    /// The upper half of the product. Vector units lack this, so it belongs in a rare branch.
    #[inline(always)]
    pub fn mul_high(self, other: Self) -> Self {
        self.binary(Binary::MulHigh, |a, b| ((u128::from(a) * u128::from(b)) >> 64) as u64, other)
    }

    /// `table[self]`. It is slow in vectors, so it belongs in a rare branch.
    #[inline(always)]
    pub fn pick(self, table: &[u64]) -> Self {
        self.with(self.machine.pick(table, self.register))
    }
}

impl<M: Machine, F: Float> Neg for Value<M, F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.unary(Unary::Neg, F::neg)
    }
}

impl<M: Machine> Not for Value<M, bool> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ 1
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident for $bound:ident: $name:ident;)*) => {$(
        impl<M: Machine, T: $bound, O: Operand<M, T>> $operator<O> for Value<M, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: O) -> Self {
                self.binary(Binary::$name, T::$method, other)
            }
        }
    )*};
}

operators! {
    Add add for Number: Add;
    Sub sub for Number: Sub;
    Mul mul for Number: Mul;
    Div div for Float: Div;
    BitAnd bitand for Logical: And;
    BitOr bitor for Logical: Or;
    BitXor bitxor for Logical: Xor;
    Shl shl for Unsigned: Shl;
    Shr shr for Unsigned: Shr;
}

macro_rules! constant_on_the_left {
    ($($operator:ident $method:ident),*) => {$(
        impl<M: Machine, F: Float> $operator<Value<M, F>> for f64 {
            type Output = Value<M, F>;

            #[inline(always)]
            fn $method(self, other: Value<M, F>) -> Value<M, F> {
                other.like(self).$method(other)
            }
        }
    )*};
}

constant_on_the_left!(Add add, Sub sub, Mul mul, Div div);

/// The polynomial with these terms, lowest power first.
///
/// This is Estrin's scheme, whose chain of dependent operations is short. It pairs the terms, and goes on with the
/// square.
macro_rules! polynomial {
    ($x:expr; $($term:expr),*) => {{ let x = $x; polynomial!(@x [] $($term,)*) }};
    (@$x:ident [] $a:expr, $b:expr,) => { $x.mul_add($b, $a) };
    (@$x:ident [$($pair:expr,)*] $a:expr, $b:expr, $($rest:tt)*) => {
        polynomial!(@$x [$($pair,)* $x.mul_add($b, $a),] $($rest)*)
    };
    (@$x:ident [$($pair:expr,)*] $($odd:expr,)?) => {{
        let square = $x * $x;
        polynomial!(@square [] $($pair,)* $($odd,)?)
    }};
}
pub(super) use polynomial;
