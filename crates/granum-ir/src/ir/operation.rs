//! The operations on scalars and their meaning, for constant folding and the interpreter.

use super::Scalar;
use crate::elementary::Elementary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UnaryOp {
    Neg,
    Not,
    CountOnes,
    LeadingZeros,
    ReverseBits,
    Math(Math),
    /// `1 / x.sqrt()`, with both roundings. Only legalising makes it.
    InverseRoot,
}

/// Both operands have one type. A divisor is valid, and a shift is less than the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the product.
    MulHigh,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Pow,
    Atan2,
    Hypot,
    CopySign,
}

macro_rules! math {
    ($($variant:ident $rust:ident $c:literal,)*) => {
        /// A function of one float.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Math { $($variant,)* }

        impl Math {
            /// The function that a method of `f64` computes.
            pub fn named(method: &str) -> Option<Math> {
                match method { $(stringify!($rust) => Some(Math::$variant),)* _ => None }
            }

            /// The name of that method.
            pub fn name(self) -> &'static str {
                match self { $(Math::$variant => stringify!($rust),)* }
            }

            /// Its name in C, for `double`.
            pub fn c_name(self) -> &'static str {
                match self { $(Math::$variant => $c,)* }
            }

            fn by_std(self, ty: Scalar, a: u64) -> u64 {
                match (self, ty) {
                    $((Math::$variant, Scalar::F32) => f32::from_bits(a as u32).$rust().to_bits().into(),
                    (Math::$variant, _) => f64::from_bits(a).$rust().to_bits(),)*
                }
            }
        }
    };
}

math! {
    Abs abs "fabs", Sqrt sqrt "sqrt", Cbrt cbrt "cbrt",
    Floor floor "floor", Ceil ceil "ceil", Round round "round", RoundEven round_ties_even "rint", Trunc trunc "trunc",
    Exp exp "exp", Exp2 exp2 "exp2", ExpM1 exp_m1 "expm1",
    Ln ln "log", Log2 log2 "log2", Log10 log10 "log10", Ln1P ln_1p "log1p",
    Sin sin "sin", Cos cos "cos", Tan tan "tan", Asin asin "asin", Acos acos "acos", Atan atan "atan",
    Sinh sinh "sinh", Cosh cosh "cosh", Tanh tanh "tanh", Asinh asinh "asinh", Acosh acosh "acosh", Atanh atanh "atanh",
}

impl Math {
    fn apply(self, ty: Scalar, a: u64) -> u64 {
        let own = match ty {
            Scalar::F32 => self.by_own_code(f32::from_bits(a as u32)).map(|result| result.to_bits().into()),
            _ => self.by_own_code(f64::from_bits(a)).map(f64::to_bits),
        };
        own.unwrap_or_else(|| self.by_std(ty, a))
    }

    fn by_own_code<T: Elementary>(self, x: T) -> Option<T> {
        Some(match self {
            Math::Cbrt => x.cbrt(),
            Math::Exp => x.exp(),
            Math::Exp2 => x.exp2(),
            Math::ExpM1 => x.exp_m1(),
            Math::Ln => x.ln(),
            Math::Log2 => x.log2(),
            Math::Log10 => x.log10(),
            Math::Ln1P => x.ln_1p(),
            Math::Sin => x.sin(),
            Math::Cos => x.cos(),
            Math::Tan => x.tan(),
            Math::Asin => x.asin(),
            Math::Acos => x.acos(),
            Math::Atan => x.atan(),
            Math::Sinh => x.sinh(),
            Math::Cosh => x.cosh(),
            Math::Tanh => x.tanh(),
            Math::Asinh => x.asinh(),
            Math::Acosh => x.acosh(),
            Math::Atanh => x.atanh(),
            Math::Abs | Math::Sqrt | Math::Floor | Math::Ceil | Math::Round | Math::RoundEven | Math::Trunc => {
                return None;
            }
        })
    }
}

macro_rules! float_operations {
    ($float:ident, $min:ident, $max:ident, $binary:ident) => {
        /// The lesser number, passing over NaN. Unlike in `std`, -0 is always below +0.
        #[inline(always)]
        pub fn $min(a: $float, b: $float) -> $float {
            if a == b { $float::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
        }

        /// The greater number, passing over NaN. Unlike in `std`, +0 is always above -0.
        #[inline(always)]
        pub fn $max(a: $float, b: $float) -> $float {
            if a == b { $float::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
        }

        #[inline]
        fn $binary(op: BinaryOp, a: $float, b: $float) -> u64 {
            let result = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                BinaryOp::Mul => a * b,
                BinaryOp::Div => a / b,
                BinaryOp::Rem => a % b,
                BinaryOp::Min => $min(a, b),
                BinaryOp::Max => $max(a, b),
                BinaryOp::Pow => Elementary::powf(a, b),
                BinaryOp::Atan2 => Elementary::atan2(a, b),
                BinaryOp::Hypot => Elementary::hypot(a, b),
                BinaryOp::CopySign => a.copysign(b),
                BinaryOp::Eq => return (a == b).into(),
                BinaryOp::Ne => return (a != b).into(),
                BinaryOp::Lt => return (a < b).into(),
                BinaryOp::Le => return (a <= b).into(),
                _ => unreachable!("{op:?} on floats"),
            };
            result.to_bits().into()
        }
    };
}

float_operations!(f32, min_f32, max_f32, binary_f32);
float_operations!(f64, min_f64, max_f64, binary_f64);

impl UnaryOp {
    /// The result has the type of the operand.
    #[inline]
    pub fn apply(self, ty: Scalar, a: u64) -> u64 {
        let unused = 64 - ty.width();
        match self {
            UnaryOp::Neg if ty.is_float() => a ^ 1 << (ty.width() - 1),
            UnaryOp::Neg => a.wrapping_neg() & ty.mask(),
            UnaryOp::Not => a ^ ty.mask(),
            UnaryOp::CountOnes => a.count_ones().into(),
            UnaryOp::LeadingZeros => (a.leading_zeros() - unused).into(),
            UnaryOp::ReverseBits => a.reverse_bits() >> unused,
            UnaryOp::Math(function) => function.apply(ty, a),
            UnaryOp::InverseRoot => BinaryOp::Div.apply(ty, ty.bits_of_float(1.0), Math::Sqrt.apply(ty, a)),
        }
    }
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le)
    }

    /// Operands that the IR forbids give an arbitrary result.
    #[inline(always)]
    pub fn apply(self, ty: Scalar, a: u64, b: u64) -> u64 {
        match ty {
            Scalar::F32 => return binary_f32(self, f32::from_bits(a as u32), f32::from_bits(b as u32)),
            Scalar::F64 => return binary_f64(self, f64::from_bits(a), f64::from_bits(b)),
            _ => {}
        }
        let value = |bits| ty.integer(bits);
        let result = match self {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::MulHigh => (value(a).wrapping_mul(value(b)) >> ty.width()) as u64,
            BinaryOp::Div => value(a).checked_div(value(b)).unwrap_or(0) as u64,
            BinaryOp::Rem => value(a).checked_rem(value(b)).unwrap_or(0) as u64,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a.wrapping_shl(b as u32),
            BinaryOp::Shr => value(a).wrapping_shr(b as u32) as u64,
            BinaryOp::Min => value(a).min(value(b)) as u64,
            BinaryOp::Max => value(a).max(value(b)) as u64,
            BinaryOp::Eq => (a == b).into(),
            BinaryOp::Ne => (a != b).into(),
            BinaryOp::Lt => (value(a) < value(b)).into(),
            BinaryOp::Le => (value(a) <= value(b)).into(),
            _ => unreachable!("{self:?} on integers"),
        };
        result & ty.mask()
    }
}

/// `a * b + c`, rounded once.
pub fn fused_multiply_add(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    if ty == Scalar::F32 {
        let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
        a.mul_add(b, c).to_bits().into()
    } else {
        f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits()
    }
}
