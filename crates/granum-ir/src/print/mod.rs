//! Prints a [`Program`] as CUDA C++.
//!
//! The text holds nothing that a user wrote: names are numbers, and constants are bits. Integers live in unsigned
//! types, where C++ wraps as the IR does.

mod expr;

use crate::ir::{Address, AtomicOp, Base, Instruction, Program, Role, Scalar, Stmt, Val, walk};
use expr::{c_type, expression, operand, signed};

/// The name of the kernel.
pub const ENTRY: &str = "granum";
/// A program with more parameters takes one instead: the address of all the launch's words.
pub const MAX_PARAMETERS: usize = 500;

/// The options that NVRTC needs, apart from the architecture.
pub fn options(fast_math: bool) -> [&'static str; 2] {
    [if fast_math { "--use_fast_math" } else { "--fmad=false" }, "--disable-warnings"]
}

pub fn print(program: &Program) -> String {
    let mut printer = Printer { text: String::new(), depth: 0, rolled: &program.rolled };
    printer.line(format!("#define THREADS {}\n{}", program.threads, include_str!("prelude.cu")));
    let declared = program.parameters.iter().map(|parameter| {
        let ty = match parameter.role {
            Role::Value => "u64",
            Role::ReadOnly => "const char* __restrict__",
            Role::Exclusive => "char* __restrict__",
            Role::Shared => "char*",
        };
        (format!("{ty} w{}", parameter.word), parameter)
    });
    let in_memory = program.parameters.len() > MAX_PARAMETERS;
    let list = match in_memory {
        true => "const u64* __restrict__ words".to_owned(),
        false => declared.clone().map(|(text, _)| text).collect::<Vec<_>>().join(", "),
    };
    printer.block(format!("extern \"C\" __global__ void __launch_bounds__(THREADS) {ENTRY}({list})"), |p| {
        for (text, parameter) in declared.filter(|_| in_memory) {
            let cast = if parameter.role == Role::Value { "" } else { "(char*)" };
            p.line(format!("{text} = {cast}words[{}];", parameter.word));
        }
        // Everything is declared first, so that no `goto` skips a declaration.
        walk(&program.body, &mut |stmt| {
            let assigned = match stmt {
                Stmt::Let(to, _) | Stmt::For(to, ..) => Some(*to),
                Stmt::Do(instruction) => instruction.result(),
                _ => None,
            };
            assigned.into_iter().for_each(|to| p.line(format!("{} {} = 0;", c_type(to.ty), operand(to))));
        });
        for local in &program.locals {
            let initial = if local.len == 1 { " = {}" } else { "" };
            p.line(format!("{} l{}[{}]{initial};", c_type(local.ty), local.id, local.len.max(1)));
        }
        p.body(&program.body);
    });
    printer.text
}

struct Printer<'a> {
    rolled: &'a [Val],
    text: String,
    depth: usize,
}

/// A pointer to a scalar of the C type `ty`.
fn pointer(ty: &str, address: Address) -> String {
    let base = if let Base::Word(word) = address.base { format!("w{word}") } else { "chip".into() };
    format!("({ty}*)({base} + {})", operand(address.offset))
}

fn stored(ty: Scalar) -> &'static str {
    c_type(if ty == Scalar::Bool { Scalar::U8 } else { ty })
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line.as_ref(), "\n"]));
    }

    fn block(&mut self, head: String, body: impl FnOnce(&mut Self)) {
        self.line(head + " {");
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    fn body(&mut self, body: &[Stmt<Instruction>]) {
        for stmt in body {
            match stmt {
                Stmt::Let(to, expr) => self.line(expression(*to, expr)),
                Stmt::Set(local, at, value) => {
                    self.line(format!("l{}[{}] = {};", local.id, operand(*at), operand(*value)))
                }
                Stmt::If(condition, then, otherwise) => {
                    self.block(format!("if ({})", operand(*condition)), |p| p.body(then));
                    if !otherwise.is_empty() {
                        self.block("else".into(), |p| p.body(otherwise));
                    }
                }
                Stmt::Loop(body) => self.block("for (;;)".into(), |p| {
                    // Both C++ and ptxas delete a loop that has no effect, even if it never ends. This ticks a
                    // profiler's counter, which is an effect that costs one instruction and no memory access.
                    p.line("asm volatile(\"pmevent 15;\");");
                    p.body(body);
                }),
                Stmt::For(counter, count, body) => {
                    if self.rolled.contains(counter) {
                        self.line("#pragma unroll 1");
                    }
                    let (counter, count) = (operand(*counter), operand(*count));
                    self.block(format!("for ({counter} = 0; {counter} < {count}; ++{counter})"), |p| p.body(body));
                }
                Stmt::Block(label, body) => {
                    self.body(body);
                    self.line(format!("b{}:;", label.0));
                }
                Stmt::Break(label) => self.line(format!("goto b{};", label.0)),
                Stmt::Do(instruction) => {
                    let result = instruction.result().map(|to| operand(to) + " = ").unwrap_or_default();
                    self.line(format!("{result}{};", call(instruction)));
                }
            }
        }
    }
}

fn call(instruction: &Instruction) -> String {
    match *instruction {
        Instruction::Load { to, from, volatile } => {
            format!("*{}", pointer(&format!("{} {}", if volatile { "volatile" } else { "const" }, stored(to.ty)), from))
        }
        Instruction::Store { to, value } => format!("*{} = {}", pointer(stored(value.ty), to), operand(value)),
        Instruction::Atomic { op, at, value, .. } => atomic(op, at, value),
        Instruction::Vote { condition, .. } => format!("__syncthreads_or({})", operand(condition)),
        Instruction::Barrier => "__syncthreads()".into(),
        Instruction::GroupBarrier { width } => format!("__syncwarp(group<{width}>())"),
        Instruction::GroupVote { condition, width, .. } => {
            format!("__any_sync(group<{width}>(), {})", operand(condition))
        }
        Instruction::Shuffle { value, from, width, .. } => {
            let widen = if value.ty.bytes() < 4 { "(u32)" } else { "" };
            format!("__shfl_sync(group<{width}>(), {widen}{}, {}, {width})", operand(value), operand(from))
        }
        Instruction::Fence => "__threadfence()".into(),
        Instruction::Watch(_) => unreachable!("only the interpreter watches for races"),
    }
}

fn atomic(op: AtomicOp, at: Address, value: Val) -> String {
    let place = pointer(c_type(value.ty), at);
    let name = match op {
        AtomicOp::CompareExchange(expected) => {
            return format!("exchange({place}, {}, {})", operand(expected), operand(value));
        }
        AtomicOp::Min | AtomicOp::Max if value.ty.is_signed() => {
            return format!("atomic{op:?}({}, {})", pointer(&format!("i{}", value.ty.width()), at), signed(value));
        }
        AtomicOp::Swap => "Exch".into(),
        _ => format!("{op:?}"),
    };
    format!("atomic{name}({place}, {})", operand(value))
}
