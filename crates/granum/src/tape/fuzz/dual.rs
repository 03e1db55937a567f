//! Dual numbers in plain Rust. The functions that `std` lacks are series, which differentiate themselves.

use super::program::{MOST_ARRAYS, NUMBERS};
use granum_ir::ir::Math;
use std::f64::consts::{EULER_GAMMA, FRAC_2_SQRT_PI, LN_2, LN_10, PI};
use std::ops::{Add, Div, Mul, Sub};

/// One for each array, and then one for each number.
pub const DIRECTIONS: usize = MOST_ARRAYS + NUMBERS;

#[derive(Clone, Copy, Debug, Default)]
pub struct Dual {
    pub value: f64,
    pub slopes: [f64; DIRECTIONS],
    /// A bit for each kernel through which the slopes have come.
    pub kernels: u32,
}

impl From<f64> for Dual {
    fn from(value: f64) -> Dual {
        Dual { value, ..Dual::default() }
    }
}

impl Dual {
    pub fn varies(&self) -> bool {
        self.slopes != [0.0; DIRECTIONS]
    }

    /// The chain rule, for a function with this value and these partial derivatives.
    pub fn of<const N: usize>(value: f64, operands: [(Dual, f64); N]) -> Dual {
        let mut result = Dual::from(value);
        for (operand, partial) in operands {
            if partial != 0.0 {
                result.slopes.iter_mut().zip(operand.slopes).for_each(|(sum, slope)| *sum += partial * slope);
                result.kernels |= operand.kernels;
            }
        }
        result
    }

    pub fn math(self, function: Math) -> Dual {
        use Math::*;
        let x = self.value;
        let (value, slope) = match function {
            Abs => (x.abs(), x.signum()),
            Sqrt => (x.sqrt(), 0.5 * x.powf(-0.5)),
            Floor => (x.floor(), 0.0),
            Ceil => (x.ceil(), 0.0),
            Trunc => (x.trunc(), 0.0),
            Round => (x.round(), 0.0),
            RoundEven => (x.round_ties_even(), 0.0),
            Cbrt => (x.cbrt(), x.abs().powf(-2.0 / 3.0) / 3.0),
            Exp => (x.exp(), x.exp()),
            Exp2 => (x.exp2(), LN_2 * x.exp2()),
            ExpM1 => (x.exp_m1(), x.exp()),
            Ln => (x.ln(), 1.0 / x),
            Log2 => (x.log2(), 1.0 / x / LN_2),
            Log10 => (x.log10(), 1.0 / x / LN_10),
            Ln1P => (x.ln_1p(), 1.0 / (1.0 + x)),
            Sin => (x.sin(), x.cos()),
            Cos => (x.cos(), -x.sin()),
            Tan => (x.tan(), x.cos().powi(-2)),
            Asin => (x.asin(), 1.0 / x.asin().cos()),
            Acos => (x.acos(), -1.0 / x.acos().sin()),
            Atan => (x.atan(), x.atan().cos().powi(2)),
            Sinh => (x.sinh(), x.cosh()),
            Cosh => (x.cosh(), x.sinh()),
            Tanh => (x.tanh(), 1.0 - x.tanh().powi(2)),
            Asinh => (x.asinh(), 1.0 / x.asinh().cosh()),
            Acosh => (x.acosh(), 1.0 / x.acosh().sinh()),
            Atanh => (x.atanh(), x.atanh().cosh().powi(2)),
            Erf => return self.erf(),
            Erfc => return Dual::from(1.0) - self.erf(),
            Gamma => return self.gamma(),
            LnGamma => return self.gamma().math(Abs).math(Ln),
            BesselJ0 => return self.bessel(0, -1.0)[0],
            BesselJ1 => return self.bessel(1, -1.0)[0],
            BesselI0 => return self.bessel(0, 1.0)[0],
            BesselI1 => return self.bessel(1, 1.0)[0],
            BesselY0 => return self.bessel(0, -1.0)[1] * (2.0 / PI),
            BesselY1 => return (self.bessel(1, -1.0)[1] - Dual::from(1.0) / self) * (2.0 / PI),
            BesselK0 => return self.bessel(0, 1.0)[1] * -1.0,
            BesselK1 => return self.bessel(1, 1.0)[1] + Dual::from(1.0) / self,
            ModerateRecip | ModerateSqrt => unreachable!("only formulas have it"),
        };
        Dual::of(value, [(self, slope)])
    }

    /// Taylor's series, which serves up to 2.
    fn erf(self) -> Dual {
        let square = self * self;
        let mut term = self;
        let mut sum = self;
        for k in (1..36).map(f64::from) {
            term = term * square * (-1.0 / k);
            sum = sum + term * (1.0 / (2.0 * k + 1.0));
        }
        sum * FRAC_2_SQRT_PI
    }

    /// Stirling's series, far to the right.
    fn gamma(self) -> Dual {
        let mut far = self;
        let mut product = Dual::from(1.0);
        while far.value < 16.0 {
            product = product * far;
            far = far + 1.0.into();
        }
        let series = [12.0, -360.0, 1260.0, -1680.0, 1188.0]
            .iter()
            .rfold(Dual::from(0.0), |sum, divisor| sum / (far * far) + (1.0 / divisor).into());
        let logarithm = (far - 0.5.into()) * far.math(Math::Ln) - far + series / far;
        logarithm.math(Math::Exp) * (2.0 * PI).sqrt() / product
    }

    /// The function of the first kind, which is modified if `sign` is one, and the series with logarithms that the
    /// second kind is made of. They serve up to 4.
    fn bessel(self, order: u8, sign: f64) -> [Dual; 2] {
        let half = self * 0.5;
        let mut term = if order == 0 { 1.0.into() } else { half };
        let order = f64::from(order);
        let mut digammas = order - 2.0 * EULER_GAMMA;
        let mut first_kind = Dual::from(0.0);
        let mut weighted = Dual::from(0.0);
        for k in (1..20).map(f64::from) {
            first_kind = first_kind + term;
            weighted = weighted + term * (0.5 * digammas);
            term = term * half * half * (sign / (k * (k + order)));
            digammas += 1.0 / k + 1.0 / (k + order);
        }
        [first_kind, half.math(Math::Ln) * first_kind - weighted]
    }
}

macro_rules! operators {
    ($($op:ident $method:ident |$x:ident, $y:ident| $partials:expr;)*) => {$(
        impl $op for Dual {
            type Output = Dual;

            fn $method(self, other: Dual) -> Dual {
                let $x = self.value;
                let $y = other.value;
                let [by_left, by_right] = $partials;
                Dual::of($x.$method($y), [(self, by_left), (other, by_right)])
            }
        }
    )*};
}

operators! {
    Add add |x, y| [1.0, 1.0];
    Sub sub |x, y| [1.0, -1.0];
    Mul mul |x, y| [y, x];
    Div div |x, y| [1.0 / y, -x / (y * y)];
}

impl Mul<f64> for Dual {
    type Output = Dual;

    fn mul(self, factor: f64) -> Dual {
        Dual::of(self.value * factor, [(self, factor)])
    }
}
