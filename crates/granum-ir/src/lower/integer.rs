//! The methods of integers, and those that all numbers share.

use super::value::Value;
use super::{Lowered, Lowerer};
use crate::ir::{BinaryOp, Math, Scalar, UnaryOp, Val};
use crate::source::{Fact, Type};

impl Lowerer<'_> {
    pub(super) fn number_method(&mut self, name: &str, facts: &[Fact], arguments: Vec<Value>) -> Lowered {
        let b = self.b;
        let arguments = arguments.into_iter().map(|argument| self.scalar(argument)).collect::<Lowered<Vec<_>>>()?;
        let [x, y, z] = [0, 1, 2].map(|k| arguments[k.min(arguments.len() - 1)]);
        let result = match (name, facts) {
            ("from_bits" | "to_bits", [Fact::Type(Type::Scalar(ty))]) => b.bitcast(x, *ty),
            (_, [Fact::Type(Type::Scalar(ty))]) => b.cast(x, *ty),
            ("min" | "portable_min", _) => b.min(x, y),
            ("max" | "portable_max", _) => b.max(x, y),
            ("wrapping_plus" | "wrapping_add", _) => b.add(x, y),
            ("wrapping_times" | "wrapping_mul", _) => b.mul(x, y),
            ("clamp", _) => {
                self.require(b.le(y, z), "`clamp` needs min <= max")?;
                b.select(b.lt(x, y), y, b.select(b.lt(z, x), z, x))
            }
            _ if x.ty.is_float() => return Ok(self.float_method(name, x, y, z)),
            _ => return self.integer_method(name, x, y),
        };
        Ok(Value::Scalar(result))
    }

    fn integer_method(&mut self, name: &str, x: Val, y: Val) -> Lowered {
        let b = self.b;
        let zero = x.like(0);
        let one = x.like(1);
        let unsigned = x.ty.unsigned();
        let bits = |op, x| b.cast(b.unary(op, b.cast(x, unsigned)), Scalar::U32);
        let negative = |x: Val| b.lt(x, x.like(0));
        let magnitude = |x| b.select(negative(x), b.neg(x), x);
        let last_bit = Val::u32(x.ty.width() as usize - 1);
        Ok(Value::Scalar(match name.split_once('_').unwrap_or((name, "")) {
            ("checked", "div" | "rem") => {
                let valid = b.not(b.or(b.is(y, 0), self.quotient_overflows(x, y)));
                let op = if name == "checked_div" { BinaryOp::Div } else { BinaryOp::Rem };
                return Ok(self.option(valid, Value::Scalar(b.binary(op, x, b.select(valid, y, one)))));
            }
            ("checked", "add_signed") => {
                let sum = b.add(x, b.cast(y, x.ty));
                return Ok(self.option(b.eq(b.lt(sum, x), negative(y)), Value::Scalar(sum)));
            }
            ("checked", op) => {
                let (result, overflows) = b.overflowing(operation_named(op), x, y);
                return Ok(self.option(b.not(overflows), Value::Scalar(result)));
            }
            ("overflowing", op) => {
                let (result, overflows) = b.overflowing(operation_named(op), x, y);
                return Ok(Value::tuple([result, overflows].map(Value::Scalar)));
            }
            ("saturating", "sub") if !x.ty.is_signed() => b.sub(b.max(x, y), y),
            ("saturating", op) => {
                let (result, overflows) = b.overflowing(operation_named(op), x, y);
                let downwards = match op {
                    _ if !x.ty.is_signed() => Val::FALSE,
                    "add" => negative(y),
                    "sub" => b.not(negative(y)),
                    _ => b.xor(negative(x), negative(y)),
                };
                b.select(overflows, b.select(downwards, x.like(x.ty.min()), x.like(x.ty.max())), result)
            }
            ("wrapping", "sub") => b.sub(x, y),
            ("wrapping", "add_signed") => b.add(x, b.cast(y, x.ty)),
            ("wrapping", "neg") => b.neg(x),
            ("wrapping", "shl") => b.shl(x, self.shift(x, y)),
            ("wrapping", "shr") => b.shr(x, self.shift(x, y)),
            ("abs", "") => {
                self.check_negation(x);
                magnitude(x)
            }
            ("wrapping", "abs") => magnitude(x),
            ("unsigned", "abs") => b.cast(magnitude(x), unsigned),
            ("abs", "diff") => b.cast(b.sub(b.max(x, y), b.min(x, y)), unsigned),
            ("signum", _) => b.max(x.like(-1), b.min(x, one)),
            ("is", "positive") => b.lt(zero, x),
            ("is", "negative") => negative(x),
            ("pow", _) | ("wrapping", "pow") => self.power(x, y, name == "pow"),
            ("div", "euclid") => {
                let quotient = self.divide(BinaryOp::Div, x, y)?;
                b.select(negative(b.rem(x, y)), b.sub(quotient, b.select(negative(y), x.like(-1), one)), quotient)
            }
            ("rem", "euclid") => {
                let remainder = self.divide(BinaryOp::Rem, x, y)?;
                b.select(negative(remainder), b.add(remainder, magnitude(y)), remainder)
            }
            ("div", "ceil") => b.add(self.divide(BinaryOp::Div, x, y)?, b.cast(b.lt(zero, b.rem(x, y)), x.ty)),
            ("next", "multiple_of") => {
                let remainder = self.divide(BinaryOp::Rem, x, y)?;
                let is_multiple = b.is(remainder, 0);
                let shortfall = b.sub(y, remainder);
                self.check_arithmetic(BinaryOp::Add, x, shortfall, |b| b.not(is_multiple));
                b.select(is_multiple, x, b.add(x, shortfall))
            }
            ("is", "multiple_of") => b.is(b.select(b.is(y, 0), x, b.rem(x, b.max(y, one))), 0),
            ("is", "power_of_two") => b.is(bits(UnaryOp::CountOnes, x), 1),
            ("next", "power_of_two") => {
                let below = b.shr(x.like(-1), self.shift(x, bits(UnaryOp::LeadingZeros, b.sub(x, one))));
                self.check_arithmetic(BinaryOp::Add, below, one, |b| b.lt(one, x));
                b.select(b.le(x, one), one, b.add(below, one))
            }
            ("count", "ones") => bits(UnaryOp::CountOnes, x),
            ("count", "zeros") => bits(UnaryOp::CountOnes, b.not(x)),
            ("leading", "zeros") => bits(UnaryOp::LeadingZeros, x),
            ("trailing", "zeros") => bits(UnaryOp::CountOnes, b.and(b.not(x), b.sub(x, one))),
            ("reverse", "bits") => b.cast(b.unary(UnaryOp::ReverseBits, b.cast(x, unsigned)), x.ty),
            ("rotate", side) => {
                let u = b.cast(x, unsigned);
                let left = if side == "left" { y } else { b.neg(y) };
                b.cast(b.or(b.shl(u, self.shift(u, left)), b.shr(u, self.shift(u, b.neg(left)))), x.ty)
            }
            ("swap", "bytes") => (0..x.ty.bytes() as i128).fold(zero, |swapped, k| {
                let byte = b.cast(b.cast(b.shr(x, x.like(8 * k)), Scalar::U8), x.ty);
                if k == 0 { byte } else { b.or(b.shl(swapped, x.like(8)), byte) }
            }),
            ("ilog2", _) => {
                self.require(b.lt(zero, x), "argument of integer logarithm must be positive")?;
                b.sub(last_bit, bits(UnaryOp::LeadingZeros, x))
            }
            ("isqrt", _) => {
                self.require(b.le(zero, x), "argument of integer square root cannot be negative")?;
                b.cast(self.square_root(b.cast(x, Scalar::U64)), x.ty)
            }
            _ => unreachable!("the integer method `{name}` has a twin but no lowering"),
        }))
    }

    /// Squares and multiplies from the lowest bit up, as Rust does, so that floats round alike. Unless it `is_checked`,
    /// it wraps in every build.
    pub(super) fn power(&mut self, base: Val, exponent: Val, is_checked: bool) -> Val {
        let b = self.b;
        let multiply = |l: &mut Self, x, y| if is_checked { l.arithmetic(BinaryOp::Mul, x, y) } else { b.mul(x, y) };
        if let Some(exponent) = exponent.constant() {
            let mut result = None;
            let mut square = base;
            for bit in 0..u64::BITS - exponent.leading_zeros() {
                square = if bit == 0 { base } else { multiply(self, square, square) };
                if exponent >> bit & 1 == 1 {
                    result = Some(result.map_or(square, |result| multiply(self, result, square)));
                }
            }
            return result.unwrap_or(base.like(1));
        }
        let result = b.variable(base.like(1));
        let square = b.variable(base);
        let rest = b.variable(exponent);
        b.repeat(|done| {
            let factor = b.get(square);
            let bits = b.get(rest);
            b.leave_if(b.is(bits, 0), done);
            b.when(b.is(b.and(bits, bits.like(1)), 1), || b.set(result, multiply(self, b.get(result), factor)));
            if is_checked {
                // The square after the highest bit is never used.
                self.check_arithmetic(BinaryOp::Mul, factor, factor, |b| b.lt(bits.like(1), bits));
            }
            b.set(square, b.mul(factor, factor));
            b.set(rest, b.shr(bits, bits.like(1)));
        });
        b.get(result)
    }

    /// The root in `f64` is off by at most one.
    fn square_root(&self, x: Val) -> Val {
        let b = self.b;
        let greatest = x.like(u32::MAX.into());
        let guess = b.min(b.cast(b.unary(UnaryOp::Math(Math::Sqrt), b.cast(x, Scalar::F64)), x.ty), greatest);
        let root = b.sub(guess, b.cast(b.lt(x, b.mul(guess, guess)), x.ty));
        let next = b.min(b.add(root, x.like(1)), greatest);
        b.select(b.le(b.mul(next, next), x), next, root)
    }
}

/// The operation at the end of a name such as `checked_add`.
fn operation_named(name: &str) -> BinaryOp {
    match name {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        _ => unreachable!("the operation `{name}` has a twin but no lowering"),
    }
}
