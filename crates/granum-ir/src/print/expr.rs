//! Operands and expressions. None of them is undefined in C++ for operands that the IR allows.

use crate::ir::{BinaryOp, Expr, Position, Scalar, Source, UnaryOp, Val};

pub(super) fn c_type(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => ["u8", "u16", "u32", "u64"][ty.bytes().ilog2() as usize],
    }
}

fn from_bits(ty: Scalar, bits: String) -> String {
    let bits = format!("({}){bits}", c_type(if ty == Scalar::Bool { ty } else { ty.unsigned() }));
    if ty.is_float() { format!("real({bits})") } else { bits }
}

pub(super) fn operand(value: Val) -> String {
    match value.source {
        Source::Const(bits) => from_bits(value.ty, format!("{bits}ull")),
        Source::Register(register) => format!("r{register}"),
        Source::Word(word) => from_bits(value.ty, format!("w{word}")),
        Source::Position(Position::Thread) => "threadIdx.x".into(),
        Source::Position(Position::Block) => "blockIdx.x".into(),
        Source::Position(Position::Blocks) => "gridDim.x".into(),
        Source::Position(position) => unreachable!("{position:?} in a program"),
    }
}

/// The operand in a type that has its value.
pub(super) fn signed(value: Val) -> String {
    if value.ty.is_signed() { format!("(i{}){}", value.ty.width(), operand(value)) } else { operand(value) }
}

/// The operand in a type that C++ does not promote to `int`.
fn wide(value: Val) -> String {
    if value.ty.bytes() < 4 { format!("(u32){}", operand(value)) } else { operand(value) }
}

fn math(name: &str, operands: &[Val]) -> String {
    let suffix = if operands[0].ty == Scalar::F32 { "f" } else { "" };
    format!("{name}{suffix}({})", operands.iter().map(|&value| operand(value)).collect::<Vec<_>>().join(", "))
}

/// The statement that assigns `expr` to `to`.
pub(super) fn expression(to: Val, expr: &Expr) -> String {
    let value = match *expr {
        Expr::Unary(op, a) => unary(op, a),
        Expr::Binary(op, a, b) => binary(op, a, b),
        Expr::Fma(a, b, c) => math("fma", &[a, b, c]),
        Expr::Select(condition, a, b) => format!("{} ? {} : {}", operand(condition), operand(a), operand(b)),
        Expr::Cast(a) if a.ty.is_float() && !to.ty.is_float() => saturated(a, to.ty),
        Expr::Cast(a) => format!("({}){}", c_type(to.ty), signed(a)),
        Expr::Bitcast(a) if a.ty.is_float() => format!("bits({})", operand(a)),
        Expr::Bitcast(a) => from_bits(to.ty, operand(a)),
        Expr::Get(local, at) => format!("l{}[{}]", local.id, operand(at)),
        Expr::Pick(at, ref options) => return pick(to, at, options),
    };
    format!("{} = {value};", operand(to))
}

fn pick(to: Val, at: Val, options: &[Val]) -> String {
    let (name, at) = (operand(to), operand(at));
    let constants = options.iter().map(|option| option.constant().map(|bits| format!("{bits}ull")));
    match constants.collect::<Option<Vec<_>>>() {
        Some(table) if table.len() > 4 => {
            let (ty, entry) = (c_type(to.ty.unsigned()), from_bits(to.ty, format!("table[{at}]")));
            format!("{{ static const {ty} table[] = {{{}}}; {name} = {entry}; }}", table.join(", "))
        }
        _ => {
            let case = |(k, &option)| format!("case {k}: {name} = {}; break; ", operand(option));
            format!("switch ({at}) {{ {}}}", options.iter().enumerate().map(case).collect::<String>())
        }
    }
}

/// The hardware saturates at 32 and 64 bits, but does not take NaN to zero.
fn saturated(a: Val, to: Scalar) -> String {
    let (from, a) = (c_type(a.ty), operand(a));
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
    let (long, unused) = if a.ty.width() == 64 { ("ll", 0) } else { ("", 32 - a.ty.width()) };
    match op {
        UnaryOp::Neg => format!("-{}", wide(a)),
        UnaryOp::Not => format!("{}{}", if a.ty == Scalar::Bool { '!' } else { '~' }, operand(a)),
        UnaryOp::CountOnes => format!("__popc{long}({})", wide(a)),
        UnaryOp::LeadingZeros => format!("__clz{long}({}) - {unused}", wide(a)),
        UnaryOp::ReverseBits => format!("__brev{long}({}) >> {unused}", wide(a)),
        UnaryOp::Math(function) => math(function.c_name(), &[a]),
    }
}

fn binary(op: BinaryOp, a: Val, b: Val) -> String {
    use BinaryOp::*;
    let modular = |symbol: &str| format!("{} {symbol} {}", wide(a), wide(b));
    let exact = |symbol: &str| format!("{} {symbol} {}", signed(a), signed(b));
    match op {
        Rem if a.ty.is_float() => math("fmod", &[a, b]),
        Min if a.ty.is_float() => format!("least({}, {})", operand(a), operand(b)),
        Max if a.ty.is_float() => format!("greatest({}, {})", operand(a), operand(b)),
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
        MulHigh => {
            let (sign, x, y) = (if a.ty.is_signed() { "" } else { "u" }, signed(a), signed(b));
            match a.ty.width() {
                64 => format!("__{sign}mul64hi({x}, {y})"),
                32 => format!("__{sign}mulhi({x}, {y})"),
                width => format!("(i64){x} * {y} >> {width}"),
            }
        }
        Pow => math("pow", &[a, b]),
        Atan2 => math("atan2", &[a, b]),
        Hypot => math("hypot", &[a, b]),
        CopySign => math("copysign", &[a, b]),
    }
}
