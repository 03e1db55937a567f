//! The methods of floats.

use super::Lowerer;
use super::value::Value;
use crate::ir::{BinaryOp, Expr, Math, Scalar, UnaryOp, Val};

impl Lowerer<'_> {
    pub(super) fn float_method(&mut self, name: &str, x: Val, y: Val, z: Val) -> Value {
        let b = self.b;
        let zero = x.like(0);
        let one = x.like(1);
        let math = |function, x| b.unary(UnaryOp::Math(function), x);
        let constant = |single: f32, double: f64| {
            Val::bits(x.ty, if x.ty == Scalar::F32 { single.to_bits().into() } else { double.to_bits() })
        };
        let infinity = constant(f32::INFINITY, f64::INFINITY);
        let sign_bit = || b.lt(b.binary(BinaryOp::CopySign, one, x), zero);
        Value::Scalar(match name {
            _ if let Some(function) = Math::named(name) => math(function, x),
            "powf" => b.binary(BinaryOp::Pow, x, y),
            "atan2" => b.binary(BinaryOp::Atan2, x, y),
            "hypot" => b.binary(BinaryOp::Hypot, x, y),
            "copysign" => b.binary(BinaryOp::CopySign, x, y),
            "mul_add" => b.compute(x.ty, Expr::Fma(x, y, z)),
            "log" => b.binary(BinaryOp::Log, x, y),
            "sin_cos" => return Value::tuple([math(Math::Sin, x), math(Math::Cos, x)].map(Value::Scalar)),
            "powi" => {
                let inverse = b.lt(y, y.like(0));
                let power = self.power(x, b.cast(b.select(inverse, b.neg(y), y), Scalar::U32), false);
                b.select(inverse, b.div(one, power), power)
            }
            "fract" => b.sub(x, math(Math::Trunc, x)),
            "recip" => b.div(one, x),
            "signum" => b.select(b.ne(x, x), x, b.binary(BinaryOp::CopySign, one, x)),
            "to_degrees" => b.mul(x, constant(1f32.to_degrees(), 1f64.to_degrees())),
            "to_radians" => b.mul(x, constant(1f32.to_radians(), 1f64.to_radians())),
            "rem_euclid" => {
                let remainder = b.rem(x, y);
                b.select(b.lt(remainder, zero), b.add(remainder, math(Math::Abs, y)), remainder)
            }
            "div_euclid" => {
                let quotient = math(Math::Trunc, b.div(x, y));
                let adjusted = b.select(b.lt(zero, y), b.sub(quotient, one), b.add(quotient, one));
                b.select(b.lt(b.rem(x, y), zero), adjusted, quotient)
            }
            "is_nan" => b.ne(x, x),
            "is_finite" => b.lt(math(Math::Abs, x), infinity),
            "is_infinite" => b.eq(math(Math::Abs, x), infinity),
            "is_sign_negative" => sign_bit(),
            "is_sign_positive" => b.not(sign_bit()),
            _ => unreachable!("the float method `{name}` has a twin but no lowering"),
        })
    }
}
