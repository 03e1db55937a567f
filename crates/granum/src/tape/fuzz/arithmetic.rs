//! The operations of the oracle, which know when a device may rightly get another result.

use super::dual::Dual;
use granum_ir::ir::{BinaryOp, Math};

#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// Also a truth, or the position of an element.
    Integer(usize),
    Real(Dual),
}

impl Value {
    pub fn integer(self) -> usize {
        let Value::Integer(integer) = self else { panic!("{self:?} is no integer") };
        integer
    }

    pub fn real(self) -> Dual {
        let Value::Real(real) = self else { panic!("{self:?} is no float") };
        real
    }

    pub fn number(self) -> f64 {
        match self {
            Value::Integer(integer) => integer as f64,
            Value::Real(real) => real.value,
        }
    }
}

pub struct Arithmetic {
    /// How far from a kink or a tie the values must stay.
    pub margin: f64,
    /// The greatest relative error that is put into each result, to show what rounding can do.
    pub noise: f64,
    pub salt: u64,
    pub has_met_kink: bool,
}

impl Arithmetic {
    /// Equal numbers get equal errors, as they do on a device.
    pub fn rounded(&self, mut exact: Dual) -> Value {
        for number in exact.slopes.iter_mut().chain([&mut exact.value]).filter(|number| **number != 0.0) {
            let mixed = (number.to_bits() ^ self.salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *number *= 1.0 + self.noise * (mixed.cast_signed() as f64 / i64::MAX as f64);
        }
        Value::Real(exact)
    }

    fn keep_apart(&mut self, x: f64, kink: f64) {
        self.has_met_kink |= (x - kink).abs() < self.margin * (1.0 + x.abs().min(kink.abs()));
    }

    pub fn truncate(&mut self, x: f64) -> f64 {
        self.keep_apart(x, x.round());
        x.trunc()
    }

    pub fn math(&mut self, function: Math, x: Dual) -> Value {
        match function {
            Math::Abs | Math::Cbrt => self.keep_apart(x.value, 0.0),
            Math::Floor | Math::Ceil | Math::Trunc => self.keep_apart(x.value, x.value.round()),
            Math::Round | Math::RoundEven => self.keep_apart(x.value, x.value.floor() + 0.5),
            _ => {}
        }
        self.rounded(x.math(function))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        use BinaryOp::*;
        let Value::Integer(a) = left else { return self.of_reals(op, left.real(), right.real()) };
        let b = right.integer();
        Value::Integer(match op {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Rem => a % b,
            Shr => a >> b,
            And => a & b,
            Or => a | b,
            Min => a.min(b),
            Max => a.max(b),
            Eq => usize::from(a == b),
            Ne => usize::from(a != b),
            Lt => usize::from(a < b),
            Le => usize::from(a <= b),
            _ => unreachable!("{op:?} is not generated for integers"),
        })
    }

    fn of_reals(&mut self, op: BinaryOp, left: Dual, right: Dual) -> Value {
        use BinaryOp::*;
        let x = left.value;
        let y = right.value;
        let result = match op {
            Add => left + right,
            Sub => left - right,
            Mul => left * right,
            Div => left / right,
            Rem => left - right * self.truncate(x / y),
            Pow => (left.math(Math::Ln) * right).math(Math::Exp),
            Log => left.math(Math::Ln) / right.math(Math::Ln),
            Hypot => (left * left + right * right).math(Math::Sqrt),
            Atan2 => {
                self.keep_apart(x, 0.0);
                Dual::of(x.atan2(y), [(left, y / (x * x + y * y)), (right, -x / (x * x + y * y))])
            }
            CopySign => {
                self.keep_apart(x, 0.0);
                self.keep_apart(y, 0.0);
                left * (x.signum() * y.signum())
            }
            Carry => Dual { value: x, ..right },
            Min | Max => {
                if left.slopes != right.slopes {
                    self.keep_apart(x, y);
                }
                return Value::Real(if (x < y) == (op == Min) { left } else { right });
            }
            Lt | Le => {
                self.keep_apart(x, y);
                return Value::Integer(usize::from(x < y));
            }
            _ => unreachable!("{op:?} is not generated for floats"),
        };
        self.rounded(result)
    }
}
