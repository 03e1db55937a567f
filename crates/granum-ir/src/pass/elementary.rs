//! Writes the functions of floats as exact operations, which every device can do, and a CPU in vectors.
//!
//! The IR comes from running the formulas of [`crate::elementary`] on a machine that writes down each step. So it gives
//! the bits of the native copy and the interpreter, provided that nothing later fuses or reorders its arithmetic.

use crate::elementary::machine::{Binary, Machine, Unary};
use crate::elementary::primitive::{Float, Primitive, Type};
use crate::elementary::value::Value;
use crate::elementary::{
    angle, bessel, error_function, exponential, gamma, hyperbolic, logarithm, modified_bessel, power, trigonometric,
};
use crate::ir::{BinaryOp, Builder, Expr, Math, Scalar, UnaryOp, Val};

/// Appends the steps of `expr`, whose type is `ty`, and returns its result. Returns `None` if it is exact already.
///
/// The steps have no loops. Rare arguments take an `If`, whose results are in new locals of one element.
pub fn expand<E>(b: &Builder<E>, ty: Scalar, expr: &Expr) -> Option<Val> {
    match ty {
        Scalar::F32 => expand_as::<f32>(b, expr),
        Scalar::F64 => expand_as::<f64>(b, expr),
        _ => None,
    }
}

fn expand_as<F: Float>(b: &dyn Recorder, expr: &Expr) -> Option<Val> {
    let value = |register| Value::<_, F> { machine: b, register };
    let result = match *expr {
        Expr::Unary(UnaryOp::Math(function), x) => match function {
            Math::Exp => exponential::exp(value(x)),
            Math::Exp2 => exponential::exp2(value(x)),
            Math::ExpM1 => exponential::exp_m1(value(x)),
            Math::Ln => logarithm::ln(value(x)),
            Math::Ln1P => logarithm::ln_1p(value(x)),
            Math::Log2 => logarithm::log2(value(x)),
            Math::Log10 => logarithm::log10(value(x)),
            Math::Cbrt => power::cbrt(value(x)),
            Math::Sin => trigonometric::sin(value(x)),
            Math::Cos => trigonometric::cos(value(x)),
            Math::Tan => trigonometric::tan(value(x)),
            Math::Asin => angle::asin(value(x)),
            Math::Acos => angle::acos(value(x)),
            Math::Atan => angle::atan(value(x)),
            Math::Sinh => hyperbolic::sinh(value(x)),
            Math::Cosh => hyperbolic::cosh(value(x)),
            Math::Tanh => hyperbolic::tanh(value(x)),
            Math::Asinh => hyperbolic::asinh(value(x)),
            Math::Acosh => hyperbolic::acosh(value(x)),
            Math::Atanh => hyperbolic::atanh(value(x)),
            Math::Erf => error_function::erf(value(x)),
            Math::Erfc => error_function::erfc(value(x)),
            Math::Gamma => gamma::gamma(value(x)),
            Math::LnGamma => gamma::ln_gamma(value(x)),
            Math::BesselJ0 => bessel::bessel_j0(value(x)),
            Math::BesselJ1 => bessel::bessel_j1(value(x)),
            Math::BesselY0 => bessel::bessel_y0(value(x)),
            Math::BesselY1 => bessel::bessel_y1(value(x)),
            Math::BesselI0 => modified_bessel::bessel_i0(value(x)),
            Math::BesselI1 => modified_bessel::bessel_i1(value(x)),
            Math::BesselK0 => modified_bessel::bessel_k0(value(x)),
            Math::BesselK1 => modified_bessel::bessel_k1(value(x)),
            _ => return None,
        },
        Expr::Binary(BinaryOp::Pow, x, y) => power::powf(value(x), value(y)),
        Expr::Binary(BinaryOp::Log, x, base) => logarithm::log(value(x), value(base)),
        Expr::Binary(BinaryOp::Hypot, x, y) => power::hypot(value(x), value(y)),
        Expr::Binary(BinaryOp::Atan2, y, x) => angle::atan2(value(y), value(x)),
        _ => return None,
    };
    Some(result.register)
}

fn scalar<T: Primitive>() -> Scalar {
    match T::TYPE {
        Type::Bool => Scalar::Bool,
        Type::U32 => Scalar::U32,
        Type::U64 => Scalar::U64,
        Type::F32 => Scalar::F32,
        Type::F64 => Scalar::F64,
    }
}

/// A [`Builder`] with any kind of effect. Behind this trait, the formulas are compiled once for all kinds.
trait Recorder {
    fn step(&self, ty: Scalar, expr: Expr) -> Val;

    /// As [`Machine::branch`]. The results replace `values`.
    fn branch(&self, condition: Val, rare: Box<dyn FnOnce() -> Vec<Val> + '_>, values: &mut [Val]);
}

impl<E> Recorder for Builder<E> {
    fn step(&self, ty: Scalar, expr: Expr) -> Val {
        self.compute(ty, expr)
    }

    fn branch(&self, condition: Val, rare: Box<dyn FnOnce() -> Vec<Val> + '_>, values: &mut [Val]) {
        match condition.constant() {
            Some(0) => {}
            Some(_) => values.copy_from_slice(&rare()),
            None => {
                let results: Vec<_> = values.iter().map(|&value| self.variable(value)).collect();
                let replace = || results.iter().zip(rare()).for_each(|(&result, value)| self.set(result, value));
                self.when(condition, replace);
                values.iter_mut().zip(results).for_each(|(value, result)| *value = self.get(result));
            }
        }
    }
}

// A formula has hundreds of steps, and inlining these into each would only lengthen the build.
impl Machine for &dyn Recorder {
    type Register<T: Primitive> = Val;

    fn constant<T: Primitive>(self, value: T) -> Val {
        Val::bits(scalar::<T>(), value.to_word())
    }

    #[inline(never)]
    fn unary<T: Primitive, R: Primitive>(self, name: Unary, _: impl FnOnce(T) -> R, a: Val) -> Val {
        let math = |function| Expr::Unary(UnaryOp::Math(function), a);
        let expr = match name {
            Unary::Neg => Expr::Unary(UnaryOp::Neg, a),
            Unary::Abs => math(Math::Abs),
            Unary::ModerateRecip if a.ty == Scalar::F32 => math(Math::ModerateRecip),
            Unary::ModerateSqrt if a.ty == Scalar::F32 => math(Math::ModerateSqrt),
            Unary::ModerateRecip => Expr::Binary(BinaryOp::Div, a.like(1), a),
            Unary::Sqrt | Unary::ModerateSqrt => math(Math::Sqrt),
            Unary::Trunc => math(Math::Trunc),
            Unary::Cast => Expr::Cast(a),
            Unary::Bitcast => Expr::Bitcast(a),
        };
        self.step(scalar::<R>(), expr)
    }

    #[inline(never)]
    fn binary<T: Primitive, R: Primitive>(self, name: Binary, _: impl FnOnce(T, T) -> R, [a, b]: [Val; 2]) -> Val {
        self.step(scalar::<R>(), Expr::Binary(binary_op(name), a, b))
    }

    #[inline(never)]
    fn mul_add<T: Primitive>(self, _: impl FnOnce(T, T, T) -> T, [a, b, c]: [Val; 3]) -> Val {
        self.step(a.ty, Expr::Fma(a, b, c))
    }

    #[inline(never)]
    fn select<T: Primitive>(self, condition: Val, [a, b]: [Val; 2]) -> Val {
        self.step(a.ty, Expr::Select(condition, a, b))
    }

    fn pick<T: Primitive>(self, table: &[u64], position: Val) -> Val {
        let options = table.iter().map(|&entry| Val::bits(position.ty, entry)).collect();
        self.step(position.ty, Expr::Pick(self.step(Scalar::U32, Expr::Cast(position)), options))
    }

    fn branch<T: Primitive, const N: usize>(
        self,
        condition: Val,
        rare: impl FnOnce() -> [Val; N],
        mut values: [Val; N],
    ) -> [Val; N] {
        Recorder::branch(self, condition, Box::new(|| rare().to_vec()), &mut values);
        values
    }
}

fn binary_op(name: Binary) -> BinaryOp {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match name { $(Binary::$name => BinaryOp::$name,)* }
        };
    }
    same_name!(Add Sub Mul MulHigh Div And Or Xor Shl Shr Eq Lt Le CopySign)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Stmt, walk};

    const OF_TWO: [BinaryOp; 4] = [BinaryOp::Pow, BinaryOp::Log, BinaryOp::Hypot, BinaryOp::Atan2];

    /// The registers and locals of expanded IR.
    struct State {
        registers: Vec<u64>,
        locals: Vec<u64>,
    }

    impl State {
        fn read(&self, value: Val) -> u64 {
            value.constant().unwrap_or_else(|| self.registers[value.register().unwrap().index()])
        }

        fn run(&mut self, body: &[Stmt<()>]) {
            for stmt in body {
                match stmt {
                    Stmt::Let(register, expr) => {
                        let read = |value| Some(self.read(value));
                        assert!(expr.is_exact() && expr.is_defined(read), "{expr:?}");
                        self.registers[register.register().unwrap().index()] = match expr {
                            Expr::Get(local, _) => self.locals[local.id.index()],
                            _ => expr.evaluate(register.ty, read).unwrap(),
                        };
                    }
                    Stmt::Set(local, _, value) => self.locals[local.id.index()] = self.read(*value),
                    Stmt::If(condition, then, otherwise) => {
                        self.run(if self.read(*condition) != 0 { then } else { otherwise });
                    }
                    _ => panic!("an expansion holds {stmt:?}"),
                }
            }
        }
    }

    fn assert_same_bits(ty: Scalar, make: impl Fn(Val, Val) -> Expr) {
        let b = Builder::<()>::default();
        let operands = [b.register(ty), b.register(ty)];
        let expr = make(operands[0], operands[1]);
        let (body, result) = b.capture(|| expand(&b, ty, &expr).unwrap());
        let mut state = State { registers: vec![0; b.definitions().len()], locals: vec![0; b.local_count()] };

        let special = [0.0, 1.0, 0.5, 2.0, 3.0, 1e-40, 1e-310, f64::INFINITY, f64::NAN];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            for operand in operands {
                let size = match random.u8(..4) {
                    0 => ty.float(random.u64(..)),
                    1 => special[random.usize(..special.len())],
                    _ => random.f64() * f64::from(1 << random.u8(..11)),
                };
                let number = if random.bool() { size } else { -size };
                state.registers[operand.register().unwrap().index()] = ty.bits_of_float(number);
            }
            state.run(&body);
            let found = ty.float(state.read(result));
            let expected = ty.float(expr.evaluate(ty, |value| Some(state.read(value))).unwrap());
            let is_same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
            let arguments = operands.map(|operand| ty.float(state.read(operand)));
            assert!(is_same, "{expr:?} at {arguments:?} is {found:e}, but natively {expected:e}");
        }
    }

    /// Many GPUs are slow with `f64`, and some lack it.
    #[test]
    fn formulas_of_f32_need_no_f64_apart_from_gamma_and_bessel() {
        let b = Builder::<()>::default();
        let x = b.register(Scalar::F32);
        let needs_f64 = |expr: Expr| {
            let mut is_needed = false;
            let (body, _) = b.capture(|| expand(&b, Scalar::F32, &expr));
            walk(&body, &mut |stmt| is_needed |= matches!(stmt, Stmt::Let(to, _) if to.ty == Scalar::F64));
            is_needed
        };
        for &function in Math::ALL {
            let may = function.name().contains("gamma") || function.name().contains("bessel");
            assert_eq!(needs_f64(Expr::Unary(UnaryOp::Math(function), x)), may, "{function:?}");
        }
        for op in OF_TWO {
            assert!(!needs_f64(Expr::Binary(op, x, x)), "{op:?}");
        }
    }

    #[test]
    fn expansions_give_the_native_bits() {
        for ty in [Scalar::F32, Scalar::F64] {
            for op in OF_TWO {
                assert_same_bits(ty, |x, y| Expr::Binary(op, x, y));
            }
            for &function in Math::ALL.iter().filter(|function| !function.is_exact()) {
                assert_same_bits(ty, |x, _| Expr::Unary(UnaryOp::Math(function), x));
            }
        }
    }
}
