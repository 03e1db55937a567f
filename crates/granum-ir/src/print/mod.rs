//! Prints a [`Program`] as CUDA C++, HIP C++ or OpenCL C.
//!
//! The text holds nothing that a user wrote, apart from what `origin` adds for a profiler: names are numbers, and
//! constants are bits. Integers live in unsigned types, where C wraps as the IR does. It keeps to the C that the
//! dialects share, and to names that the prelude of each defines.

mod dialect;
mod expr;
mod origin;
mod related;

pub use dialect::{Dialect, MAX_PARAMETERS, OFFSET_BITS, buffers};
pub use origin::{ENTRY, entry, plain_name};

use crate::ir::{
    Address, AtomicOp, Base, Expr, Instruction, Location, Parameter, Program, Role, Scalar, Stmt, Val, walk,
};
use crate::legalise::layout::{is_fault_flag, word};
use expr::{banks_constants, c_type, expression, from_bits, hidden_comparison, operand, signed, to_bits};
use related::related_comparisons;
use std::collections::HashSet;

/// Clang allows 256 levels of brackets. Branches that are deeper than this are printed as jumps, which need none.
const DEEPEST_BRACES: usize = 64;

fn parameter_type(role: Role) -> &'static str {
    match role {
        Role::Value => "u64",
        Role::ReadOnly => "GLOBAL const char* RESTRICT",
        Role::Exclusive => "GLOBAL char* RESTRICT",
        Role::Shared => "GLOBAL char*",
    }
}

/// The kernel's parameters, and the statements that make a variable of each word from them.
fn signature(program: &Program, dialect: Dialect) -> (Vec<String>, Vec<String>) {
    let is_copied = dialect.copies_words(program);
    let has_buffers = dialect == Dialect::OpenCl;
    let mut list = Vec::new();
    let mut opening = Vec::new();
    if has_buffers {
        list.push("LOCAL u64* on_chip".into());
        list.extend(buffers(program).map(|Parameter { word, role }| format!("{} buffer{word}", parameter_type(role))));
        opening.push("LOCAL char* chip = (LOCAL char*)on_chip;".into());
    }
    let mut declare = |Parameter { word, role }, is_passed: bool| {
        let ty = parameter_type(role);
        let copy = program.kernel_words + word::COPY;
        let copied = format!("((GLOBAL const u64*)w{copy})[{word}]");
        if has_buffers && role != Role::Value {
            list.extend(is_passed.then(|| format!("u64 address{word}")));
            let address = if is_passed { format!("address{word}") } else { copied };
            let mask = (1u64 << OFFSET_BITS) - 1;
            opening
                .push(format!("{} w{word} = buffer{word} + ({address} & {mask}u);", ty.trim_end_matches(" RESTRICT")));
        } else if is_passed {
            list.push(format!("{ty} w{word}"));
        } else {
            opening.push(format!("{ty} w{word} = ({ty}){copied};"));
        }
    };
    let copy = Parameter { word: program.kernel_words + word::COPY, role: Role::ReadOnly };
    if is_copied {
        declare(copy, true);
    }
    let undeclared = program.parameters.iter().filter(|parameter| !is_copied || parameter.word != copy.word);
    undeclared.for_each(|&parameter| declare(parameter, !is_copied));
    (list, opening)
}

pub fn print(program: &Program, dialect: Dialect) -> String {
    let banks = banks_constants(program, dialect);
    let mut related = related_comparisons(program);
    related.extend(&program.hidden);
    let text = dialect.prelude().into();
    let mut printer = Printer { text, depth: 0, jumps: 0, dialect, banks, related, program, at: None };
    let (list, opening) = signature(program, dialect);
    printer.line(format!("\n#define WARP {}\n#define THREADS {}", program.warp, program.threads));
    printer.at = program.origin.as_ref().map(|origin| origin.start);
    let name = entry(program).to_string_lossy().into_owned();
    printer.block(format!("KERNEL(THREADS, {}) {name}({})", program.least_blocks, list.join(", ")), |p| {
        opening.iter().for_each(|statement| p.line(statement));
        // Everything is declared first, so that no `goto` skips a declaration.
        walk(&program.body, &mut |stmt| {
            let assigned = match stmt {
                Stmt::Let(to, _) | Stmt::For(to, ..) => vec![*to],
                Stmt::Do(instruction) => instruction.results(),
                _ => Vec::new(),
            };
            assigned.into_iter().for_each(|to| p.line(format!("{} {} = 0;", c_type(to.ty), operand(to))));
        });
        for local in &program.locals {
            let initial = if local.len == 1 { " = {0}" } else { "" };
            p.line(format!("{} {}[{}]{initial};", c_type(local.ty), local.id, local.len.max(1)));
        }
        let (before, after) = brackets(program, dialect);
        before.iter().for_each(|statement| p.line(statement));
        p.body(&program.body);
        after.iter().for_each(|statement| p.line(statement));
    });
    printer.text
}

/// The statements before and after the body. OpenCL's prelude needs them for barriers and votes.
fn brackets(program: &Program, dialect: Dialect) -> (&'static [&'static str], &'static [&'static str]) {
    if dialect != Dialect::OpenCl || !program.has_barriers() {
        (&[], &[])
    } else if program.has(|instruction| matches!(instruction, Instruction::Vote { .. })) {
        (&["DECLARE_VOTES();", "OPEN_BARRIERS();", "OPEN_VOTES();"], &["CLOSE_BARRIERS();"])
    } else {
        (&["OPEN_BARRIERS();"], &["CLOSE_BARRIERS();"])
    }
}

struct Printer<'a> {
    dialect: Dialect,
    /// Whether long constants go to constant memory.
    banks: bool,
    related: HashSet<Val>,
    program: &'a Program,
    /// The source line of what is printed, if the program has an origin.
    at: Option<Location>,
    text: String,
    depth: usize,
    /// How many branches have been printed as jumps.
    jumps: usize,
}

fn space(address: Address) -> &'static str {
    if address.base == Base::Chip { "LOCAL" } else { "GLOBAL" }
}

/// A pointer to a scalar of the C type `ty`.
fn pointer(ty: &str, address: Address) -> String {
    let base = if let Base::Word(word) = address.base { format!("w{word}") } else { "chip".into() };
    format!("({} {ty}*)({base} + {})", space(address), operand(address.offset))
}

/// The fields of a [`wide_type`].
const PARTS: [char; 4] = ['x', 'y', 'z', 'w'];

/// The vector that holds the bits of these scalars.
fn wide_type(values: &[Val]) -> String {
    format!("u{}x{}", values[0].ty.width(), values.len())
}

fn stored(ty: Scalar) -> &'static str {
    c_type(if ty == Scalar::Bool { Scalar::U8 } else { ty })
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(self.at.map(origin::directive));
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line.as_ref(), "\n"]));
    }

    fn block(&mut self, head: String, body: impl FnOnce(&mut Self)) {
        self.line(head + " {");
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    /// What must follow a load from memory that the launch may write. The prelude says why.
    fn after_load(&self, to: Val, from: Address) -> Option<String> {
        let Base::Word(word) = from.base else { return None };
        self.program.parameters.iter().find(|used| used.word == word && used.role != Role::ReadOnly)?;
        let (ty, register) = match to.ty {
            Scalar::F32 => ("f32", 'f'),
            Scalar::F64 => ("f64", 'd'),
            ty if ty.bytes() == 8 => ("u64", 'l'),
            _ => ("u32", 'r'),
        };
        Some(format!(" UNMERGED({}, {ty}, \"+{register}\", w{word});", operand(to)))
    }

    fn body(&mut self, body: &[Stmt<Instruction>]) {
        for stmt in body {
            self.at = origin::location(self.program, stmt).or(self.at);
            match stmt {
                Stmt::Let(to, Expr::Binary(op, a, b)) if self.related.contains(to) => {
                    self.line(hidden_comparison(*to, *op, *a, *b))
                }
                Stmt::Let(to, expr) => self.line(expression(*to, expr, self.dialect, self.banks)),
                Stmt::Set(local, at, value) => {
                    self.line(format!("{}[{}] = {};", local.id, operand(*at), operand(*value)))
                }
                Stmt::If(condition, then, otherwise) if self.depth >= DEEPEST_BRACES => {
                    self.jumps += 1;
                    let number = self.jumps;
                    self.line(format!("if (!{}) goto otherwise{number};", operand(*condition)));
                    self.body(then);
                    self.line(format!("goto after{number}; otherwise{number}:;"));
                    self.body(otherwise);
                    self.line(format!("after{number}:;"));
                }
                Stmt::If(condition, then, otherwise) => {
                    self.block(format!("if ({})", operand(*condition)), |p| p.body(then));
                    if !otherwise.is_empty() {
                        self.block("else".into(), |p| p.body(otherwise));
                    }
                }
                Stmt::Loop(body) => self.block("for (;;)".into(), |p| {
                    p.line("KEEP_LOOP();");
                    p.body(body);
                }),
                Stmt::For(counter, count, body) => {
                    if self.program.rolled.contains(counter) {
                        self.line("#pragma unroll 1");
                    } else if self.program.unrolled.contains(counter) {
                        self.line("#pragma unroll");
                    }
                    let counter = operand(*counter);
                    let count = operand(*count);
                    self.block(format!("for ({counter} = 0; {counter} < {count}; ++{counter})"), |p| p.body(body));
                }
                Stmt::Block(label, body) => {
                    self.body(body);
                    self.line(format!("b{}:;", label.0));
                }
                Stmt::Break(label) => self.line(format!("goto b{};", label.0)),
                Stmt::Do(Instruction::Vote { any, condition }) => {
                    self.line(format!("VOTE({}, {});", operand(*any), operand(*condition)))
                }
                Stmt::Do(Instruction::WideLoad { to, from }) => {
                    let ty = wide_type(to);
                    let take = |(&to, part): (&Val, char)| {
                        let after = self.after_load(to, *from).unwrap_or_default();
                        format!("{} = {};{after} ", operand(to), from_bits(to.ty, format!("wide.{part}")))
                    };
                    let parts: String = to.iter().zip(PARTS).map(take).collect();
                    self.line(format!("{{ {ty} wide = *{}; {parts}}}", pointer(&format!("const {ty}"), *from)));
                }
                Stmt::Do(Instruction::WideStore { to, values }) => {
                    let ty = wide_type(values);
                    let put = |(&value, part)| format!("wide.{part} = {}; ", to_bits(value));
                    let parts: String = values.iter().zip(PARTS).map(put).collect();
                    self.line(format!("{{ {ty} wide; {parts}*{} = wide; }}", pointer(&ty, *to)));
                }
                Stmt::Do(Instruction::Load { to, from, volatile: true })
                    if is_fault_flag(self.program.kernel_words, *from) =>
                {
                    self.line(format!("{} = poll({});", operand(*to), pointer("u32", *from)));
                }
                Stmt::Do(instruction) => {
                    let result = instruction.result().map(|to| operand(to) + " = ").unwrap_or_default();
                    let after = match *instruction {
                        Instruction::Load { to, from, volatile: false } => self.after_load(to, from),
                        _ => None,
                    };
                    self.line(format!("{result}{};{}", call(instruction), after.unwrap_or_default()));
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
        Instruction::Vote { .. } | Instruction::WideLoad { .. } | Instruction::WideStore { .. } => {
            unreachable!("it is a statement")
        }
        Instruction::Barrier => "BARRIER()".into(),
        Instruction::GroupBarrier { width } => format!("GROUP_BARRIER({width})"),
        Instruction::GroupVote { condition, width, .. } => format!("GROUP_VOTE({width}, {})", operand(condition)),
        Instruction::Shuffle { value, from, width, .. } => {
            let ty = exchanged(value.ty);
            format!("SHUFFLE({ty}, {width}, ({ty}){}, {})", operand(value), operand(from))
        }
        Instruction::Combine { op, at, value, .. } => {
            let key =
                if let Base::Word(_) = at.base { format!("(u64){}", pointer("char", at)) } else { operand(at.offset) };
            let ty = exchanged(value.ty);
            format!("COMBINED({op:?}, {key}, ({ty}){}, ({ty}){})", operand(value), operand(op.neutral(value.ty)))
        }
        Instruction::Fence => "FENCE()".into(),
        Instruction::Watch(_) | Instruction::WatchFence(..) => unreachable!("only the interpreter watches for races"),
        Instruction::Pseudo(_) => unreachable!("a legal program has no pseudo-instructions"),
    }
}

/// The type in which the threads of a warp pass each other a value.
fn exchanged(ty: Scalar) -> &'static str {
    if ty.bytes() < 4 { "u32" } else { c_type(ty) }
}

fn atomic(op: AtomicOp, at: Address, value: Val) -> String {
    let ty = c_type(value.ty);
    let width = value.ty.width();
    let (name, place, operands) = match op {
        AtomicOp::CompareExchange(expected) => {
            ("cmpxchg".into(), pointer(ty, at), format!("{}, {}", operand(expected), operand(value)))
        }
        AtomicOp::Min | AtomicOp::Max if value.ty.is_signed() => {
            (format!("{op:?}").to_lowercase(), pointer(&format!("i{width}"), at), signed(value))
        }
        AtomicOp::Swap => ("xchg".into(), pointer(ty, at), operand(value)),
        _ => (format!("{op:?}").to_lowercase(), pointer(ty, at), operand(value)),
    };
    match width {
        64 => format!("WIDE({name})({place}, {operands})"),
        32 => format!("atomic_{name}({place}, {operands})"),
        _ => format!("exchange_{}_{ty}({place}, {operands})", space(at)),
    }
}
