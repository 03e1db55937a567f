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
        let results = self.machine.branch(
            self.register,
            #[inline(always)]
            || registers(rare()),
            registers(usual),
        );
        results.map(|register| self.with(register))
    }

    /// The same for one value.
    #[inline(always)]
    pub fn patch<T: Primitive>(self, usual: Value<M, T>, rare: impl FnOnce() -> Value<M, T>) -> Value<M, T> {
        let [register] = self.machine.branch(
            self.register,
            #[inline(always)]
            || [rare().register],
            [usual.register],
        );
        self.with(register)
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

    /// `1 / self`, correctly rounded, for a moderate number or NaN. An `f32` is moderate if its size is between 2^-120
    /// and 2^120, which saves a GPU most of its steps, and any `f64` is. Otherwise the result must not matter.
    #[inline(always)]
    pub fn moderate_recip(self) -> Self {
        self.unary(Unary::ModerateRecip, |a| F::nearest(1.0) / a)
    }

    /// Likewise the root. An `f32` is zero, NaN, or has a size from 2^-100 on and is finite.
    #[inline(always)]
    pub fn moderate_sqrt(self) -> Self {
        self.unary(Unary::ModerateSqrt, F::sqrt)
    }

    /// `power / self` within 6%, for a power of two and a positive number. Their bits are roughly their logarithms.
    #[inline(always)]
    pub fn estimate_of_quotient(self, power: f64) -> Self {
        let bits = self.to_bits();
        (bits.like(F::bits_of(power) + F::bits_of(0.95)) - bits).bitcast()
    }

    /// `1 / self` within 2%, for a positive number. The error falls with the square of the way to a power of two.
    #[inline(always)]
    pub fn rough_recip(self) -> Self {
        let bits = self.to_bits();
        let estimate = (bits.like(2 * F::bits_of(1.0)) - bits).bitcast::<F>();
        estimate * estimate.mul_add(-self, 2.0)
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
    pub fn at_most(self, most: f64) -> Self {
        self.gt(most).select(most, self)
    }
}

impl<M: Machine, T: Unsigned> Value<M, T> {
    /// The upper half of the product. Vector units lack this, so it belongs in a rare branch.
    #[inline(always)]
    pub fn mul_high(self, other: Self) -> Self {
        let product = |a: T, b: T| u128::from(a.to_word()) * u128::from(b.to_word());
        self.binary(Binary::MulHigh, |a, b| T::from_word((product(a, b) >> (8 * size_of::<T>())) as u64), other)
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
/// Horner's scheme has the fewest steps, but each waits for the last. So a long polynomial has one chain for its even
/// terms and one for its odd ones, apart from the first two terms, whose rounding matters most.
#[inline(always)]
pub fn evaluate<M: Machine, F: Float, const N: usize>(x: Value<M, F>, terms: [f64; N]) -> Value<M, F> {
    if N <= 6 {
        return horner(x, &terms, 0, 1);
    }
    let square = x * x;
    let rest = horner(square, &terms, 3, 2).mul_add(x, horner(square, &terms, 2, 2));
    rest.mul_add(x, terms[1]).mul_add(x, terms[0])
}

/// The polynomial of every `stride`th term from `first` on.
#[inline(always)]
fn horner<M: Machine, F: Float>(x: Value<M, F>, terms: &[f64], first: usize, stride: usize) -> Value<M, F> {
    let last = (terms.len() - 1 - first) / stride;
    let mut sum = x.like(terms[first + stride * last]);
    for power in (0..last).rev() {
        sum = sum.mul_add(x, terms[first + stride * power]);
    }
    sum
}

/// [`evaluate`], in a form whose terms rustfmt does not spread over a line each.
macro_rules! polynomial {
    ($x:expr; $($term:expr),*) => { $crate::elementary::value::evaluate($x, [$($term),*]) };
}
pub(super) use polynomial;
