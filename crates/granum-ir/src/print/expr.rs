//! Operands and expressions. None of them is undefined in C for operands that the IR allows.

use super::Dialect;
use crate::ir::{BinaryOp, Expr, Position, Program, Scalar, Source, Stmt, UnaryOp, Val, walk};
use std::collections::HashSet;

/// An eighth of CUDA's constant memory.
const MOST_BANKED: usize = 1024;

pub(super) fn c_type(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
        _ => ["u8", "u16", "u32", "u64"][ty.bytes().ilog2() as usize],
    }
}

fn float_name(ty: Scalar) -> &'static str {
    if ty == Scalar::F32 { "float" } else { "double" }
}

pub(super) fn from_bits(ty: Scalar, bits: String) -> String {
    let bits = format!("({}){bits}", c_type(if ty == Scalar::Bool { ty } else { ty.unsigned() }));
    if ty.is_float() { format!("as_{}({bits})", float_name(ty)) } else { bits }
}

pub(super) fn to_bits(value: Val) -> String {
    match value.ty {
        Scalar::F32 => format!("as_uint({})", operand(value)),
        Scalar::F64 => format!("as_ulong({})", operand(value)),
        _ => operand(value),
    }
}

pub(super) fn operand(value: Val) -> String {
    match value.source {
        Source::Const(bits) => from_bits(value.ty, format!("{bits}u")),
        Source::Register(register) => register.to_string(),
        Source::Word(word) => from_bits(value.ty, format!("w{word}")),
        Source::Position(Position::Thread) => "THREAD".into(),
        Source::Position(Position::Block) => "BLOCK".into(),
        Source::Position(Position::Blocks) => "BLOCKS".into(),
        Source::Position(position) => unreachable!("{position:?} in a program"),
    }
}

/// The operand in a type that has its value.
pub(super) fn signed(value: Val) -> String {
    if value.ty.is_signed() { format!("(i{}){}", value.ty.width(), operand(value)) } else { operand(value) }
}

/// The operand in a type that C does not promote to `int`.
fn wide(value: Val) -> String {
    if value.ty.bytes() < 4 { format!("(u32){}", operand(value)) } else { operand(value) }
}

/// Every dialect overloads these for both float types.
fn math(name: &str, operands: &[Val]) -> String {
    format!("{name}({})", operands.iter().map(|&value| operand(value)).collect::<Vec<_>>().join(", "))
}

/// The bits of a constant that are too many for an instruction, which holds only the upper half of an `f64`.
fn long_constant(value: Val) -> Option<u64> {
    value.constant().filter(|&bits| value.ty == Scalar::F64 && bits as u32 != 0)
}

/// Whether the long constants of fused multiply-adds, such as the terms of polynomials, go to constant memory.
pub(super) fn banks_constants(program: &Program, dialect: Dialect) -> bool {
    let mut constants = HashSet::new();
    walk(&program.body, &mut |stmt| {
        if let Stmt::Let(_, Expr::Fma(a, b, c)) = *stmt {
            constants.extend([a, b, c].into_iter().filter_map(long_constant));
        }
    });
    dialect == Dialect::Cuda && constants.len() <= MOST_BANKED
}

fn banked(value: Val) -> String {
    long_constant(value).map_or_else(|| operand(value), |bits| format!("as_double(banked<{bits}u>)"))
}

/// The statement that assigns `expr` to `to`.
pub(super) fn expression(to: Val, expr: &Expr, dialect: Dialect, banks_constants: bool) -> String {
    let value = match *expr {
        Expr::Unary(op, a) => unary(op, a),
        Expr::Binary(op, a, b) => binary(op, a, b),
        Expr::Fma(a, b, c) if banks_constants => format!("fma({})", [a, b, c].map(banked).join(", ")),
        Expr::Fma(a, b, c) => math("fma", &[a, b, c]),
        Expr::Select(condition, a, b) => format!("{} ? {} : {}", operand(condition), operand(a), operand(b)),
        Expr::Cast(a) if a.ty.is_float() && !to.ty.is_float() => match dialect {
            Dialect::Cuda => saturated_by_hardware(a, to.ty),
            Dialect::Hip | Dialect::OpenCl => saturated(a, to.ty),
        },
        Expr::Cast(a) => format!("({}){}", c_type(to.ty), signed(a)),
        Expr::Bitcast(a) if a.ty.is_float() => to_bits(a),
        Expr::Bitcast(a) => from_bits(to.ty, operand(a)),
        Expr::Get(local, at) => format!("{}[{}]", local.id, operand(at)),
        Expr::Pick(at, ref options) => return pick(to, at, options),
    };
    format!("{} = {value};", operand(to))
}

/// The statement that assigns `a < b` or `a <= b` to `to`, in which the compiler knows nothing of `b`.
pub(super) fn hidden_comparison(to: Val, op: BinaryOp, a: Val, b: Val) -> String {
    let symbol = if op == BinaryOp::Lt { "<" } else { "<=" };
    let ty = format!("{}{}", if b.ty.is_signed() { 'i' } else { 'u' }, b.ty.width());
    format!("{} = {} {symbol} ({ty})hidden{}({});", operand(to), signed(a), b.ty.width().max(32), operand(b))
}

fn pick(to: Val, at: Val, options: &[Val]) -> String {
    let name = operand(to);
    let at = operand(at);
    let constants = options.iter().map(|option| option.constant().map(|bits| format!("{bits}u")));
    match constants.collect::<Option<Vec<_>>>() {
        Some(table) if table.len() > 4 => {
            let ty = c_type(to.ty.unsigned());
            let entry = from_bits(to.ty, format!("table[{at}]"));
            format!("{{ TABLE {ty} table[] = {{{}}}; {name} = {entry}; }}", table.join(", "))
        }
        _ => {
            let case = |(k, &option)| format!("case {k}: {name} = {}; break; ", operand(option));
            format!("switch ({at}) {{ {}}}", options.iter().enumerate().map(case).collect::<String>())
        }
    }
}

/// Converts only what the integer type holds. The bounds are zero or powers of two, so both float types have them.
fn saturated(a: Val, to: Scalar) -> String {
    let float = |bound: i128| match a.ty {
        Scalar::F32 => operand(Val::bits(a.ty, (bound as f32).to_bits().into())),
        _ => operand(Val::bits(a.ty, (bound as f64).to_bits())),
    };
    let [least, most] = [to.min(), to.max()].map(|bound| operand(Val::bits(to, bound as u64 & to.mask())));
    let low = float(to.min());
    let high = float(to.max() + 1);
    let a = operand(a);
    let ty = c_type(to);
    let exact = if to.is_signed() { format!("({ty})(i{})", to.width()) } else { format!("({ty})") };
    format!("{a} != {a} ? 0 : {a} <= {low} ? {least} : {a} >= {high} ? {most} : {exact}{a}")
}

/// NVIDIA's hardware saturates at 32 and 64 bits, but does not take NaN to zero.
fn saturated_by_hardware(a: Val, to: Scalar) -> String {
    let from = float_name(a.ty);
    let a = operand(a);
    let converted = match to {
        Scalar::U64 => format!("__{from}2ull_rz({a})"),
        Scalar::I64 => format!("__{from}2ll_rz({a})"),
        Scalar::U32 => format!("__{from}2uint_rz({a})"),
        Scalar::I32 => format!("__{from}2int_rz({a})"),
        _ => format!("min(max(__{from}2int_rz({a}), {}), {})", to.min(), to.max()),
    };
    format!("{a} != {a} ? 0 : {converted}")
}

fn unary(op: UnaryOp, a: Val) -> String {
    let width = a.ty.width().max(32);
    let unused = 32u32.saturating_sub(a.ty.width());
    match op {
        UnaryOp::Neg => format!("-{}", wide(a)),
        UnaryOp::Not => format!("{}{}", if a.ty == Scalar::Bool { '!' } else { '~' }, operand(a)),
        UnaryOp::CountOnes => format!("popcount({})", wide(a)),
        UnaryOp::LeadingZeros => format!("clz({}) - {unused}", wide(a)),
        UnaryOp::ReverseBits => format!("reverse{width}({}) >> {unused}", wide(a)),
        UnaryOp::InverseRoot => math("inverse_root", &[a]),
        UnaryOp::Math(function) => math(function.c_name().expect("legalising expands what C lacks"), &[a]),
    }
}

fn binary(op: BinaryOp, a: Val, b: Val) -> String {
    use BinaryOp::*;
    let modular = |symbol: &str| format!("{} {symbol} {}", wide(a), wide(b));
    let exact = |symbol: &str| format!("{} {symbol} {}", signed(a), signed(b));
    match op {
        Rem if a.ty.is_float() => math("fmod", &[a, b]),
        Min if a.ty.is_float() => format!("least_{}({}, {})", c_type(a.ty), operand(a), operand(b)),
        Max if a.ty.is_float() => format!("greatest_{}({}, {})", c_type(a.ty), operand(a), operand(b)),
        Min | Max => format!("{} ? {} : {}", exact(if op == Min { "<" } else { ">" }), operand(a), operand(b)),
        Add => modular("+"),
        Sub => modular("-"),
        Mul => modular("*"),
        And => modular("&"),
        Or => modular("|"),
        Xor => modular("^"),
        Shl => modular("<<"),
        Eq => modular("=="),
        Ne => modular("!="),
        Div => exact("/"),
        Rem => exact("%"),
        Shr => exact(">>"),
        Lt => exact("<"),
        Le => exact("<="),
        MulHigh if a.ty.bytes() >= 4 => format!("mul_hi({}, {})", signed(a), signed(b)),
        MulHigh => format!("(i64){} * {} >> {}", signed(a), signed(b), a.ty.width()),
        Pow => math("pow", &[a, b]),
        Log => format!("{} / {}", math("log", &[a]), math("log", &[b])),
        Atan2 => math("atan2", &[a, b]),
        Hypot => math("hypot", &[a, b]),
        CopySign => math("copysign", &[a, b]),
        Carry | Underived => unreachable!("differentiating removes it"),
    }
}
