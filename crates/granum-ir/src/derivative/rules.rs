//! The derivative of each operation. A map of one number is its own transpose, so both modes use the same rules.

use super::tree::Op;
use crate::ir::{BinaryOp, Builder, Expr, Math, Scalar, UnaryOp, Val};
use crate::lower::Refusal;
use std::collections::HashMap;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, PI};

/// A linear map of one number.
pub(super) enum Slope {
    One,
    MinusOne,
    /// That of a product or a quotient, by its other operand. It is finite wherever their value is.
    Operand(BinaryOp, Val),
    Times(Val),
    Over(Val),
    /// One if the condition has this value, and otherwise zero.
    When(Val, bool),
}

/// Applies slopes to changes. A change of zero gives zero whatever the slope, so a value that is not used spreads no NaN.
///
/// That takes a comparison and a choice, the *guard*. A run of sums and products shares one, at its end.
pub(super) struct Linear<'a> {
    b: &'a Builder<Op>,
    /// For each change that is the result of a guard, when it is zero, and what it is otherwise.
    guarded: HashMap<Val, (Val, Val)>,
    /// For other changes, the comparison with zero that has been made in this stretch of code.
    tests: HashMap<Val, Val>,
}

impl<'a> Linear<'a> {
    pub fn new(b: &'a Builder<Op>) -> Self {
        Linear { b, guarded: HashMap::new(), tests: HashMap::new() }
    }

    /// Must be called where a region ends, and its comparisons go out of scope.
    pub fn leave_region(&mut self) {
        self.tests.clear();
    }

    fn guard(&mut self, is_zero: Val, otherwise: Val) -> Val {
        let change = self.b.select(is_zero, otherwise.like(0), otherwise);
        // A choice that has been folded away is a value of its own, which may be in scope for longer.
        if is_zero.constant().is_none() && change.register().is_some() {
            self.guarded.insert(change, (is_zero, otherwise));
        }
        change
    }

    pub fn sum(&mut self, first: Val, second: Val) -> Val {
        match [first, second].map(|term| self.guarded.get(&term).copied()) {
            [Some(first), Some(second)] if first.0 == second.0 => self.guard(first.0, self.b.add(first.1, second.1)),
            _ => self.b.add(first, second),
        }
    }

    /// The result has the type `ty`.
    pub fn apply(&mut self, slope: Slope, change: Val, ty: Scalar) -> Val {
        let b = self.b;
        let zero = change.like(0);
        let (op, factor, is_product) = match slope {
            Slope::One => return b.cast(change, ty),
            Slope::When(condition, true) => return b.select(condition, change, zero),
            Slope::When(condition, false) => return b.select(condition, zero, change),
            Slope::Operand(op, other) => (op, other, true),
            Slope::MinusOne => (BinaryOp::Mul, change.like(-1), true),
            Slope::Times(factor) => (BinaryOp::Mul, factor, false),
            Slope::Over(divisor) => (BinaryOp::Div, divisor, false),
        };
        let scaled = |change| if factor == zero.like(-1) { b.neg(change) } else { b.binary(op, change, factor) };
        let is_harmless = factor.constant().is_some_and(|bits| ty.float(bits).is_normal());
        match self.guarded.get(&change).copied() {
            Some((is_zero, otherwise)) if is_harmless || is_product => self.guard(is_zero, scaled(otherwise)),
            _ if is_harmless => scaled(change),
            _ if is_product => {
                let is_zero = *self.tests.entry(change).or_insert_with(|| b.eq(change, zero));
                self.guard(is_zero, scaled(change))
            }
            // A function that levels off, as `1 / exp(x)` does, also ends a change that has overflowed.
            _ => {
                let is_level = if op == BinaryOp::Mul { b.eq(factor, zero) } else { b.is_infinite(factor) };
                b.select(b.or(b.eq(change, zero), is_level), zero, scaled(change))
            }
        }
    }
}

impl Builder<Op> {
    fn math(&self, function: Math, x: Val) -> Val {
        self.unary(UnaryOp::Math(function), x)
    }

    /// `otherwise`, unless `x` is zero.
    fn at_zero(&self, x: Val, limit: f64, otherwise: Val) -> Val {
        self.select(self.is(x, 0), real(x, limit), otherwise)
    }

    fn is_infinite(&self, x: Val) -> Val {
        self.eq(self.math(Math::Abs, x), real(x, f64::INFINITY))
    }

    fn sign(&self, x: Val) -> Val {
        self.at_zero(x, 0.0, self.binary(BinaryOp::CopySign, x.like(1), x))
    }
}

fn real(like: Val, value: f64) -> Val {
    Val::bits(like.ty, like.ty.bits_of_float(value))
}

/// Why a float that varies has no derivative, if it has none.
pub(super) fn refusal(b: &Builder<Op>, result: Val, expr: &Expr) -> Option<Refusal> {
    let reason = match expr {
        Expr::Bitcast(_) => {
            "this float is made from the bits of another, as those of 16 bits and those in the enums of an array are; use \
             `f32` or `f64` in a plain struct, or give the function its derivative with `with_derivative`"
        }
        Expr::Binary(BinaryOp::Underived, ..) => {
            "the function that gives this value says that it has no derivative; its documentation has another way"
        }
        _ => return None,
    };
    Some(Refusal { location: b.location(result).expect("registers have lines"), reason: reason.into() })
}

/// The slope of `result` by the operand at `position`, which varies. `value` gives a register's value where it is
/// needed. The expression has no [`refusal`].
pub(super) fn slope(
    b: &Builder<Op>,
    result: Val,
    expr: &Expr,
    position: usize,
    value: &mut dyn FnMut(Val) -> Val,
) -> Option<Slope> {
    use BinaryOp::*;
    use Slope::*;
    let one = result.like(1);
    Some(match (expr, position) {
        (Expr::Cast(_) | Expr::Binary(Add, ..), _) | (Expr::Binary(Sub | Rem, ..), 0) | (Expr::Fma(..), 2) => One,
        (Expr::Binary(Carry, ..), 1) => One,
        (Expr::Binary(Carry, ..), _) | (Expr::Binary(CopySign, ..), 1) => return None,
        (Expr::Unary(UnaryOp::Neg, _) | Expr::Binary(Sub, ..), _) => MinusOne,
        (&Expr::Binary(Mul, x, y) | &Expr::Fma(x, y, _), _) => Operand(Mul, value([y, x][position])),
        (&Expr::Binary(Div, _, y), 0) => Operand(Div, value(y)),
        (&Expr::Binary(Div, _, y), _) => Times(b.neg(b.div(value(result), value(y)))),
        (&Expr::Binary(Rem, x, y), _) => Times(b.math(Math::Round, b.div(b.sub(value(result), value(x)), value(y)))),
        (&Expr::Binary(Min | Max, x, y), _) => {
            let own = b.select(b.eq(value(result), value([x, y][position])), one, one.like(0));
            Times(b.select(b.eq(value(x), value(y)), real(x, 0.5), own))
        }
        (&Expr::Binary(CopySign, x, _), _) => Times(b.mul(b.sign(value(x)), b.sign(value(result)))),
        (&Expr::Binary(Pow, x, y), 0) => {
            let y = value(y);
            let slope = b.at_zero(y, 0.0, b.mul(y, b.binary(Pow, value(x), b.sub(y, one))));
            Times(b.select(b.and(b.is(value(x), 0), b.lt(y, one)), one.like(0), slope))
        }
        (&Expr::Binary(Pow, x, _), _) => {
            Times(b.at_zero(value(x), 0.0, b.mul(value(result), b.math(Math::Ln, value(x)))))
        }
        (&Expr::Binary(Log, x, base), 0) => Over(b.mul(value(x), b.math(Math::Ln, value(base)))),
        (&Expr::Binary(Log, _, base), _) => {
            Times(b.neg(b.div(value(result), b.mul(value(base), b.math(Math::Ln, value(base))))))
        }
        (&Expr::Binary(Atan2, y, x), _) => {
            let length = b.binary(Hypot, value(y), value(x));
            let other = if position == 0 { value(x) } else { b.neg(value(y)) };
            Times(b.at_zero(length, 0.0, b.div(b.div(other, length), length)))
        }
        (&Expr::Binary(Hypot, x, y), _) => {
            Times(b.at_zero(value(result), 0.0, b.div(value([x, y][position]), value(result))))
        }
        (&Expr::Select(condition, ..), _) => When(value(condition), position == 1),
        (&Expr::Pick(at, _), _) => When(b.is(value(at), position as i128 - 1), true),
        (&Expr::Unary(UnaryOp::Math(function), x), _) => of_function(b, function, x, result, value),
        _ => unreachable!("no kernel makes a float that varies by {expr:?}"),
    })
}

fn of_function(b: &Builder<Op>, function: Math, x: Val, y: Val, value: &mut dyn FnMut(Val) -> Val) -> Slope {
    use Math::*;
    use Slope::{Over, Times};
    let one = x.like(1);
    let square = |a| b.mul(a, a);
    let times = |factor, a| b.mul(real(x, factor), a);
    // These need only the result, which may spare a loop the saving of the operand.
    match function {
        Sqrt => return Times(b.at_zero(value(y), 0.0, b.div(real(x, 0.5), value(y)))),
        Cbrt => return Times(b.at_zero(value(y), 0.0, b.div(one, times(3.0, square(value(y)))))),
        Exp => return Times(value(y)),
        Exp2 => return Times(times(LN_2, value(y))),
        Tan => return Times(b.add(one, square(value(y)))),
        _ => {}
    }
    let x = value(x);
    let of_x = |function| b.math(function, x);
    let one_less_square = || b.mul(b.sub(one, x), b.add(one, x));
    // Where the graph is upright, the slope is 0 as that of `sqrt` is.
    let over_root = |root| Over(b.at_zero(root, f64::INFINITY, root));
    let bell = || times(FRAC_2_SQRT_PI, b.math(Exp, b.neg(square(x))));
    match function {
        Abs => Times(b.sign(x)),
        ExpM1 => Times(of_x(Exp)),
        Ln => Over(x),
        Log2 => Over(times(LN_2, x)),
        Log10 => Over(times(LN_10, x)),
        Ln1P => Over(b.add(one, x)),
        Sin => Times(of_x(Cos)),
        Cos => Times(b.neg(of_x(Sin))),
        Asin => over_root(b.math(Sqrt, one_less_square())),
        Acos => over_root(b.neg(b.math(Sqrt, one_less_square()))),
        Atan => Over(b.add(one, square(x))),
        Sinh => Times(of_x(Cosh)),
        Cosh => Times(of_x(Sinh)),
        Tanh => Over(square(of_x(Cosh))),
        Asinh => Over(b.binary(BinaryOp::Hypot, x, one)),
        Acosh => over_root(b.mul(b.math(Sqrt, b.sub(x, one)), b.math(Sqrt, b.add(x, one)))),
        Atanh => Over(one_less_square()),
        Erf => Times(bell()),
        Erfc => Times(b.neg(bell())),
        Gamma => Times(b.mul(value(y), digamma(b, x))),
        LnGamma => Times(digamma(b, x)),
        BesselJ0 => Times(b.neg(of_x(BesselJ1))),
        BesselY0 => Times(b.neg(of_x(BesselY1))),
        BesselI0 => Times(of_x(BesselI1)),
        BesselK0 => Times(b.neg(of_x(BesselK1))),
        BesselJ1 => Times(b.at_zero(x, 0.5, b.sub(of_x(BesselJ0), b.div(value(y), x)))),
        BesselI1 => Times(b.at_zero(x, 0.5, b.sub(of_x(BesselI0), b.div(value(y), x)))),
        BesselY1 => Times(b.sub(of_x(BesselY0), b.div(value(y), x))),
        BesselK1 => Times(b.neg(b.add(of_x(BesselK0), b.div(value(y), x)))),
        Sqrt | Cbrt | Exp | Exp2 | Tan => unreachable!("they are above"),
        Floor | Ceil | Trunc | Round | RoundEven | ModerateRecip | ModerateSqrt => unreachable!("it does not vary"),
    }
}

/// The derivative of `ln_gamma`: reflected to the right of a half, moved right by ten, and then Stirling's series.
fn digamma(b: &Builder<Op>, x: Val) -> Val {
    const SHIFT: i128 = 10;
    /// Each Bernoulli number of even order, over its order.
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32760.0, 1.0 / 12.0];
    let one = x.like(1);
    let is_reflected = b.lt(x, real(x, 0.5));
    let right = b.select(is_reflected, b.sub(one, x), x);
    let far = b.add(right, x.like(SHIFT));
    let inverse = b.div(one, far);
    let square = b.mul(inverse, inverse);
    let series = SERIES.iter().rfold(x.like(0), |sum, &term| b.mul(b.add(sum, real(x, term)), square));
    let at_far = b.sub(b.math(Math::Ln, far), b.add(b.mul(real(x, 0.5), inverse), series));
    let at_right = (0..SHIFT).rfold(at_far, |sum, step| b.sub(sum, b.div(one, b.add(right, x.like(step)))));
    let tangent = b.math(Math::Tan, b.mul(real(x, PI), b.sub(x, b.math(Math::Round, x))));
    b.select(is_reflected, b.sub(at_right, b.div(real(x, PI), tangent)), at_right)
}
