//! Random floats, integers and conditions.

use super::super::program::{Expr, NUMBERS};
use super::{Choices, Generator, Kind, Owner};
use granum_ir::ir::{BinaryOp, Math, Scalar};
use std::ops::Range;

/// Where the function is defined, and neither large nor steep. `None` is everywhere.
fn domain(function: Math, is_negative: bool) -> Option<Range<f64>> {
    use Math::*;
    Some(match function {
        Abs | Sin | Cos | Atan | Tanh | Asinh | Floor | Ceil | Trunc | Round | RoundEven => return None,
        Asin | Acos | Atanh | Ln1P | Tan => -0.8..0.9,
        Acosh => 1.2..3.0,
        Gamma | LnGamma | Cbrt if is_negative => -0.8..-0.25,
        Sqrt | Cbrt | Ln | Log2 | Log10 | Gamma | LnGamma | BesselY0 | BesselY1 | BesselK0 | BesselK1 => 0.3..3.0,
        _ => -1.9..1.6,
    })
}

impl Generator<'_> {
    pub(super) fn constant(&mut self, ty: Scalar) -> Expr {
        let size = 0.2 + self.random.f32();
        Expr::Constant(ty, f64::from(if self.random.bool() { size } else { -size }))
    }

    /// Mostly a recent one.
    fn variable(&mut self, is_float: bool) -> Option<Expr> {
        let scope = &self.scope;
        let mut seen = scope.variables.clone();
        seen.retain(|one| one.ty.is_float() == is_float && (scope.sees_threads || one.owner != Owner::Thread));
        let oldest = if self.random.bool() { seen.len().saturating_sub(2) } else { 0 };
        Some(match self.random.choice(&seen[oldest..])?.kind {
            Kind::Name(name) => Expr::Name(name),
            Kind::Local(local) => Expr::Get(local, Box::new(self.slot(local))),
        })
    }

    /// In a short list.
    pub(super) fn position(&mut self, len: usize) -> Expr {
        if len == 1 || self.random.one_in(3) { Expr::Integer(self.random.usize(..len)) } else { self.below(len) }
    }

    /// In a local. Only the end of a long one is used, so that reads meet writes.
    pub(super) fn slot(&mut self, local: usize) -> Expr {
        let len = self.locals[local].1;
        Expr::Integer(len.saturating_sub(3)) + self.position(len.min(3))
    }

    pub(super) fn below(&mut self, end: usize) -> Expr {
        self.integer() % self.known(end)
    }

    /// As a constant, or captured.
    pub(super) fn known(&mut self, integer: usize) -> Expr {
        if self.random.one_in(3) { Expr::Word(integer) } else { Expr::Integer(integer) }
    }

    pub(super) fn integer(&mut self) -> Expr {
        use BinaryOp::*;
        let small = self.random.usize(1..6);
        match self.random.u8(..if self.is_small { 24 } else { 12 }) {
            0 => self.leaf(Scalar::F64).within(0.3..8.9).cast(Scalar::U64),
            1 | 2 if let Some(stored) = self.load(false) => stored.cast(Scalar::U64),
            3 | 4 => self.integer().with(self.random.pick(&[Add, Mul, Div, Shr, Max]), self.known(small)),
            5 => self.integer() + self.integer(),
            _ => self.variable(false).unwrap_or(Expr::Word(small)),
        }
    }

    pub(super) fn condition(&mut self) -> Expr {
        use BinaryOp::*;
        match self.random.u8(..8) {
            0..3 => self.below(3).with(self.random.pick(&[Eq, Ne, Lt, Le]), Expr::Integer(1)),
            3 if self.random.bool() => self.condition().with(self.random.pick(&[And, Or]), self.condition()),
            3 => Expr::Branch(Box::new([self.condition(), self.condition(), self.condition()])),
            _ => {
                let ty = self.float_type();
                self.leaf(ty).with(self.random.pick(&[Lt, Le]), self.offset(ty, 0))
            }
        }
    }

    pub(super) fn leaf(&mut self, ty: Scalar) -> Expr {
        let found = match self.random.u8(..16) {
            0 => Some(self.constant(ty)),
            1 | 2 => None,
            3..8 => self.variable(true).or_else(|| self.load(true)),
            _ => self.load(true).or_else(|| self.variable(true)),
        };
        found.unwrap_or_else(|| Expr::Number(self.random.usize(..NUMBERS))).cast(ty)
    }

    /// One that is zero, or equal to another, only by chance.
    pub(super) fn offset(&mut self, ty: Scalar, depth: u32) -> Expr {
        self.real(ty, depth) + self.constant(ty)
    }

    /// One that may be kept, and be used again and again.
    pub(super) fn moderate(&mut self, ty: Scalar) -> Expr {
        match self.scope.feeds_back {
            true if self.random.one_in(3) => self.leaf(ty) * Expr::Constant(ty, 0.75),
            true => self.real(ty, 1).within(-1.25..1.0),
            false => self.real(ty, if self.is_small { 1 } else { 2 }),
        }
    }

    pub(super) fn real(&mut self, ty: Scalar, depth: u32) -> Expr {
        use BinaryOp::*;
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.random.u8(..26) {
            0..6 if self.functions > 0 => self.function_call(ty, depth),
            0..10 => self.real(ty, depth).with(self.random.pick(&[Add, Sub, Mul, Mul]), self.real(ty, depth)),
            10 => self.real(ty, depth).with(Div, self.leaf(ty).within(0.5..2.0)),
            11 => Expr::Neg(Box::new(self.real(ty, depth))),
            12 => Expr::Fma(Box::new([self.leaf(ty), self.leaf(ty), self.real(ty, depth)])),
            13 => self.real(ty, depth).with(self.random.pick(&[Min, Max]), self.offset(ty, 0)),
            14 => Expr::Select(Box::new([self.condition(), self.real(ty, depth), self.leaf(ty)])),
            15 => Expr::Branch(Box::new([self.condition(), self.real(ty, depth), self.leaf(ty)])),
            16 => Expr::Pick(Box::new(self.below(3)), (0..3).map(|_| self.leaf(ty)).collect()),
            17 => self.below(3).cast(ty) * self.leaf(ty),
            18 => {
                let other = self.float_type();
                self.real(other, depth).cast(ty)
            }
            19 => match self.random.u8(..4) {
                0 => self.offset(ty, depth).with(CopySign, self.offset(ty, 0)),
                1 => self.offset(ty, depth) % self.leaf(ty).within(0.3..1.0),
                2 => self.leaf(ty).with(Carry, self.real(ty, depth)),
                // The arm that is not taken has a NaN.
                _ => {
                    let x = self.offset(ty, 0);
                    let is_safe = Expr::Constant(ty, 0.125).with(Lt, x.clone());
                    Expr::Select(Box::new([is_safe, Expr::Math(Math::Sqrt, Box::new(x)), self.leaf(ty)]))
                }
            },
            20..23 => self.leaf(ty) * self.leaf(ty),
            _ => self.leaf(ty),
        }
    }

    pub(super) fn function_call(&mut self, ty: Scalar, depth: u32) -> Expr {
        self.functions -= 1;
        if self.random.one_in(8) { self.function_of_two(ty, depth) } else { self.function_of_one(ty, depth) }
    }

    fn function_of_one(&mut self, ty: Scalar, depth: u32) -> Expr {
        let mut all = Math::ALL.to_vec();
        all.retain(|function| !matches!(function, Math::ModerateRecip | Math::ModerateSqrt));
        let function = self.random.pick(&all);
        let operand = match domain(function, self.random.bool()) {
            Some(range) => self.real(ty, depth).within(range),
            None => self.offset(ty, depth),
        };
        Expr::Math(function, Box::new(operand))
    }

    fn function_of_two(&mut self, ty: Scalar, depth: u32) -> Expr {
        use BinaryOp::*;
        match self.random.pick(&[Pow, Log, Atan2, Hypot]) {
            Pow => self.real(ty, depth).within(0.4..2.0).with(Pow, self.leaf(ty).within(-1.5..2.0)),
            Log => self.real(ty, depth).within(0.4..2.0).with(Log, self.leaf(ty).within(1.5..4.0)),
            op => self.offset(ty, depth).with(op, self.offset(ty, 0)),
        }
    }
}
