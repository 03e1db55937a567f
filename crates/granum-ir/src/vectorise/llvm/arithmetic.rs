//! Expressions. Each gives Rust's bits, and none is poison or undefined in any lane, active or not.

use super::{Printer, Type, value};
use crate::ir::{BinaryOp, Expr, Math, Scalar, UnaryOp, Val};
use crate::vectorise::machine::Instructions;
use crate::vectorise::shape::{Shape, UNIFORM};
use std::fmt::Display;

impl Printer<'_> {
    pub(super) fn expression(&mut self, to: Val, expr: &Expr) -> String {
        // Linear values are computed for the first lane alone.
        let ty = if self.shape(to) == Shape::Varying { self.wide(to.ty) } else { Type::of(to.ty) };
        match *expr {
            Expr::Get(local, at) => self.get(to, local, at),
            // LLVM keeps the partial results in registers only if it sees at once where they are.
            Expr::Binary(BinaryOp::And, counter, mask)
                if self.locals.spanning_counter == Some(counter)
                    && mask == Val::size(self.lanes - 1)
                    && self.lane.is_none() =>
            {
                "0".into()
            }
            Expr::Unary(op, a) => {
                let a = self.operand(a, ty);
                self.unary(op, ty, &a)
            }
            Expr::Binary(op, a, b) => self.binary(op, ty.with(a.ty), a, b),
            Expr::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.operand(operand, ty));
                self.intrinsic("fma", ty, &[&a, &b, &c])
            }
            Expr::Select(condition, a, b) => {
                let choice =
                    if self.shape(condition) == UNIFORM { Type::of(Scalar::Bool) } else { ty.with(Scalar::Bool) };
                let condition = self.operand(condition, choice);
                let [a, b] = [a, b].map(|operand| self.operand(operand, ty));
                value!(self, "select {choice} {condition}, {ty} {a}, {ty} {b}")
            }
            Expr::Cast(a) => {
                let name = self.operand(a, ty);
                self.cast(ty.with(a.ty), name, to.ty)
            }
            Expr::Bitcast(a) => {
                let name = self.operand(a, ty);
                match (a.ty, to.ty) {
                    (Scalar::Bool, _) | (_, Scalar::Bool) => self.resize(ty.with(a.ty), name, to.ty),
                    _ => value!(self, "bitcast {} {name} to {ty}", ty.with(a.ty)),
                }
            }
            Expr::Pick(..) => unreachable!("picks have been expanded"),
        }
    }

    /// Calls one whose operands and result have one type.
    fn intrinsic(&mut self, name: &str, ty: Type, operands: &[&str]) -> String {
        let arguments: Vec<(&dyn Display, &str)> = operands.iter().map(|&operand| (&ty as _, operand)).collect();
        let call = self.call(ty, &format!("llvm.{name}.{}", ty.suffix()), &arguments);
        self.named(&call)
    }

    pub(super) fn select(&mut self, ty: Type, condition: &str, a: &str, b: &str) -> String {
        value!(self, "select {} {condition}, {ty} {a}, {ty} {b}", ty.with(Scalar::Bool))
    }

    fn unary(&mut self, op: UnaryOp, ty: Type, a: &str) -> String {
        let name = match op {
            UnaryOp::Neg if ty.scalar.is_float() => return value!(self, "fneg {ty} {a}"),
            UnaryOp::Neg => return value!(self, "sub {ty} zeroinitializer, {a}"),
            UnaryOp::Not => return value!(self, "xor {ty} {a}, {}", ty.splat(u64::MAX)),
            UnaryOp::LeadingZeros => {
                let call = self.call(ty, &format!("llvm.ctlz.{}", ty.suffix()), &[(&ty, a), (&"i1", "false")]);
                return self.named(&call);
            }
            UnaryOp::InverseRoot => return self.estimate_inverse_root(ty, a),
            UnaryOp::CountOnes => "ctpop",
            UnaryOp::ReverseBits => "bitreverse",
            UnaryOp::Math(Math::Abs) => "fabs",
            UnaryOp::Math(Math::Sqrt) => "sqrt",
            UnaryOp::Math(Math::Floor) => "floor",
            UnaryOp::Math(Math::Ceil) => "ceil",
            UnaryOp::Math(Math::Round) => "round",
            UnaryOp::Math(Math::RoundEven) => "rint",
            UnaryOp::Math(Math::Trunc) => "trunc",
            UnaryOp::Math(function) => unreachable!("{function:?} has been expanded"),
        };
        self.intrinsic(name, ty, &[a])
    }

    /// The same instruction serves any number of lanes, so they all get the same estimate.
    fn estimate_inverse_root(&mut self, ty: Type, a: &str) -> String {
        let register = Type { lanes: self.machine.instructions.register_bytes() / ty.scalar.bytes(), ..ty };
        let mask = format!("i{}", register.lanes);
        let estimate = |p: &mut Self, first: usize| {
            let part = match ty.lanes {
                1 => p.spread(register, UNIFORM, a.into()),
                lanes => p.shuffle(ty, a, "poison", (first..first + register.lanes).map(|lane| Some(lane % lanes))),
            };
            let masked: [(&dyn Display, &str); 3] = [(&register, &part), (&register, "zeroinitializer"), (&mask, "-1")];
            let call = match (p.machine.instructions, ty.scalar) {
                (Instructions::Avx512, Scalar::F32) => p.call(register, "llvm.x86.avx512.rsqrt14.ps.512", &masked),
                (Instructions::Avx512, _) => p.call(register, "llvm.x86.avx512.rsqrt14.pd.512", &masked),
                _ => p.call(register, "llvm.x86.avx.rsqrt.ps.256", &masked[..1]),
            };
            p.named(&call)
        };
        let parts: Vec<_> = (0..ty.lanes).step_by(register.lanes).map(|first| estimate(self, first)).collect();
        if ty.lanes < register.lanes {
            self.slice(register, &parts[0], 0, ty.lanes)
        } else {
            self.concatenate(register, parts)
        }
    }

    /// `ty` is that of the operands.
    fn binary(&mut self, op: BinaryOp, ty: Type, left: Val, right: Val) -> String {
        use BinaryOp::*;
        let a = self.operand(left, ty);
        let mut b = self.operand(right, ty);
        let by_kind = |float, signed, unsigned| match ty.scalar {
            scalar if scalar.is_float() => float,
            scalar if scalar.is_signed() => signed,
            _ => unsigned,
        };
        let instruction = match op {
            Min | Max if ty.scalar.is_float() => return self.extremum(op, ty, [left, right], [&a, &b]),
            Min => return self.intrinsic(by_kind("", "smin", "umin"), ty, &[&a, &b]),
            Max => return self.intrinsic(by_kind("", "smax", "umax"), ty, &[&a, &b]),
            CopySign => return self.intrinsic("copysign", ty, &[&a, &b]),
            MulHigh => return self.high_product(ty, &a, &b),
            Add => by_kind("fadd", "add", "add"),
            Sub => by_kind("fsub", "sub", "sub"),
            Mul => by_kind("fmul", "mul", "mul"),
            Div => by_kind("fdiv", "sdiv", "udiv"),
            Rem => by_kind("frem", "srem", "urem"),
            And => "and",
            Or => "or",
            Xor => "xor",
            Shl => "shl",
            Shr => by_kind("", "ashr", "lshr"),
            Eq => by_kind("fcmp oeq", "icmp eq", "icmp eq"),
            Ne => by_kind("fcmp une", "icmp ne", "icmp ne"),
            Lt => by_kind("fcmp olt", "icmp slt", "icmp ult"),
            Le => by_kind("fcmp ole", "icmp sle", "icmp ule"),
            Pow | Log | Atan2 | Hypot | Carry | Underived => unreachable!("{op:?} has been expanded"),
        };
        let is_certain = Expr::Binary(op, left, right).is_defined(Val::constant);
        if matches!(op, Div | Rem) && !is_certain && ty.lanes > 1 && self.is_masked() {
            // Only the active lanes have passed the checks.
            let mask = self.mask();
            b = self.select(ty, &mask, &b, &ty.splat(1));
        } else if matches!(op, Shl | Shr) && !is_certain {
            b = value!(self, "and {ty} {b}, {}", ty.splat((ty.bits() - 1).into()));
        }
        value!(self, "{instruction} {ty} {a}, {b}")
    }

    fn high_product(&mut self, ty: Type, a: &str, b: &str) -> String {
        let bits = ty.bits();
        let scalar = format!("i{}", 2 * bits);
        let (double, shift) = match ty.lanes {
            1 => (scalar, bits.to_string()),
            lanes => {
                (format!("<{lanes} x {scalar}>"), format!("<{}>", vec![format!("{scalar} {bits}"); lanes].join(", ")))
            }
        };
        let extend = if ty.scalar.is_signed() { "sext" } else { "zext" };
        let [a, b] = [a, b].map(|factor| value!(self, "{extend} {ty} {factor} to {double}"));
        let product = value!(self, "mul {double} {a}, {b}");
        let high = value!(self, "lshr {double} {product}, {shift}");
        value!(self, "trunc {double} {high} to {ty}")
    }

    /// The lesser or the greater float, passing over NaN, with -0 below +0.
    fn extremum(&mut self, op: BinaryOp, ty: Type, operands: [Val; 2], [a, b]: [&str; 2]) -> String {
        let (wins, merge) = if op == BinaryOp::Min { ("olt", "or") } else { ("ogt", "and") };
        let is_ordinary = |value: Val| value.constant().is_some_and(|bits| value.ty.float(bits).abs() > 0.0);
        let [a, b] = if is_ordinary(operands[0]) { [b, a] } else { [a, b] };
        let is_first = value!(self, "fcmp {wins} {ty} {a}, {b}");
        let chosen = self.select(ty, &is_first, a, b);
        if operands.into_iter().any(is_ordinary) {
            return chosen;
        }
        let integer = ty.with(ty.scalar.unsigned());
        let [a_bits, b_bits] = [a, b].map(|operand| value!(self, "bitcast {ty} {operand} to {integer}"));
        let merged = value!(self, "{merge} {integer} {a_bits}, {b_bits}");
        let merged = value!(self, "bitcast {integer} {merged} to {ty}");
        let is_tie = value!(self, "fcmp oeq {ty} {a}, {b}");
        let chosen = self.select(ty, &is_tie, &merged, &chosen);
        let is_nan = value!(self, "fcmp uno {ty} {b}, {b}");
        self.select(ty, &is_nan, a, &chosen)
    }

    /// Converts between integers, or from a `bool`.
    pub(super) fn resize(&mut self, from: Type, name: String, to: Scalar) -> String {
        let to = from.with(to);
        let instruction = match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return name,
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less if from.scalar.is_signed() => "sext",
            std::cmp::Ordering::Less => "zext",
        };
        value!(self, "{instruction} {from} {name} to {to}")
    }

    fn cast(&mut self, from: Type, name: String, scalar: Scalar) -> String {
        let to = from.with(scalar);
        let instruction = match (from.scalar.is_float(), scalar.is_float()) {
            (false, false) => return self.resize(from, name, scalar),
            (true, false) => return self.saturating_cast(from, &name, to),
            (true, true) if scalar == Scalar::F32 => "fptrunc",
            (true, true) => "fpext",
            (false, true) if from.scalar.is_signed() => "sitofp",
            (false, true) => "uitofp",
        };
        value!(self, "{instruction} {from} {name} to {to}")
    }

    /// LLVM's own intrinsic for this takes a vector apart. The conversion is poison only in lanes that are replaced.
    fn saturating_cast(&mut self, from: Type, name: &str, to: Type) -> String {
        let float = |value: i128| from.splat(from.scalar.bits_of_float(value as f64));
        let [least, greatest] = [to.scalar.min(), to.scalar.max()];
        let converted =
            value!(self, "{} {from} {name} to {to}", if to.scalar.is_signed() { "fptosi" } else { "fptoui" });
        let is_above = value!(self, "fcmp ogt {from} {name}, {}", float(least));
        let mut result = self.select(to, &is_above, &converted, &to.splat(least as u64));
        let is_beyond = value!(self, "fcmp oge {from} {name}, {}", float(greatest + 1));
        result = self.select(to, &is_beyond, &to.splat(greatest as u64), &result);
        if least == 0 {
            return result;
        }
        let is_nan = value!(self, "fcmp uno {from} {name}, {name}");
        self.select(to, &is_nan, "zeroinitializer", &result)
    }
}
