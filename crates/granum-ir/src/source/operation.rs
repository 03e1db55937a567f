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
    /// The logarithm of the first operand, to the second as its base.
    Log,
    Atan2,
    Hypot,
    CopySign,
    /// The first operand, with the derivative of the second. No back end sees it.
    Carry,
    /// The first operand, whose derivative is refused if either varies. No back end sees it.
    Underived,
}

macro_rules! math {
    (
        exact { $($exact:ident $exact_name:ident $exact_c:literal = $meaning:ident,)* }
        formulas { $($formula:ident $name:ident $($c:literal)?,)* }
    ) => {
        /// A function of one float.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Math { $($exact,)* $($formula,)* }

        impl Math {
            pub const ALL: &[Math] = &[$(Math::$exact,)* $(Math::$formula,)*];

            /// The function that a method of `f64`, or a function of `granum::math`, computes.
            pub fn named(name: &str) -> Option<Math> {
                Math::ALL.iter().copied().find(|function| function.name() == name)
            }

            pub fn name(self) -> &'static str {
                match self { $(Math::$exact => stringify!($exact_name),)* $(Math::$formula => stringify!($name),)* }
            }

            /// Its name in every dialect of C, if it has one there.
            pub fn c_name(self) -> Option<&'static str> {
                match self { $(Math::$exact => Some($exact_c),)* $(Math::$formula => None$(.or(Some($c)))?,)* }
            }

            /// Whether IEEE 754 fixes the result. The others are formulas of [`crate::elementary`].
            pub fn is_exact(self) -> bool {
                matches!(self, $(Math::$exact)|*)
            }

            fn apply(self, ty: Scalar, a: u64) -> u64 {
                let single = f32::from_bits(a as u32);
                let double = f64::from_bits(a);
                match (self, ty) {
                    $((Math::$exact, Scalar::F32) => single.$meaning().to_bits().into(),
                    (Math::$exact, _) => double.$meaning().to_bits(),)*
                    $((Math::$formula, Scalar::F32) => Elementary::$name(single).to_bits().into(),
                    (Math::$formula, _) => Elementary::$name(double).to_bits(),)*
                }
            }
        }
    };
}

math! {
    exact {
        Abs abs "fabs" = abs, Sqrt sqrt "sqrt" = sqrt,
        Floor floor "floor" = floor, Ceil ceil "ceil" = ceil, Trunc trunc "trunc" = trunc,
        Round round "round" = round, RoundEven round_ties_even "rint" = round_ties_even,
        // Only formulas have these two, and only for an `f32` that is far from the ends of the type.
        ModerateRecip moderate_recip "moderate_recip" = recip, ModerateSqrt moderate_sqrt "moderate_sqrt" = sqrt,
    }
    formulas {
        Cbrt cbrt "cbrt", Exp exp "exp", Exp2 exp2 "exp2", ExpM1 exp_m1 "expm1",
        Ln ln "log", Log2 log2 "log2", Log10 log10 "log10", Ln1P ln_1p "log1p",
        Sin sin "sin", Cos cos "cos", Tan tan "tan", Asin asin "asin", Acos acos "acos", Atan atan "atan",
        Sinh sinh "sinh", Cosh cosh "cosh", Tanh tanh "tanh",
        Asinh asinh "asinh", Acosh acosh "acosh", Atanh atanh "atanh",
        Erf erf, Erfc erfc, Gamma gamma, LnGamma ln_gamma,
        BesselJ0 bessel_j0, BesselJ1 bessel_j1, BesselY0 bessel_y0, BesselY1 bessel_y1,
        BesselI0 bessel_i0, BesselI1 bessel_i1, BesselK0 bessel_k0, BesselK1 bessel_k1,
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
                BinaryOp::Log => Elementary::log(a, b),
                BinaryOp::Atan2 => Elementary::atan2(a, b),
                BinaryOp::Hypot => Elementary::hypot(a, b),
                BinaryOp::CopySign => a.copysign(b),
                BinaryOp::Carry | BinaryOp::Underived => a,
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
