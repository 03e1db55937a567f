//! Prints a routine as LLVM's IR, in the form that version 15 and all later ones parse.
//!
//! Variables and masks are `alloca`s, which LLVM turns into registers. A value whose shape is linear is printed as the
//! scalar of its first lane, and becomes a vector only where one is needed. No text of the user's appears.

mod accumulation;
mod arithmetic;
mod atomic;
mod control;
mod lane;
mod local;
mod memory;
mod parallel;
mod shuffle;
mod straggler;

use super::frame;
use super::machine::Machine;
use super::routine::{Memory, Op, Purpose, Routine, any};
use super::shape::{Shape, Shapes, UNIFORM};
use crate::ir::{Scalar, SiteId, Source, Stmt, Val};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display, Write};

/// Stands for the function's name in the text. Its type is
/// `extern "C" fn(words: *const u64, frame: *const u64) -> u64`.
pub const ENTRY: &str = "granum_routine";
/// An `extern "C" fn(context: u64, site: u64) -> u64`, which prints the message in the frame. It returns zero if it
/// could.
pub const PRINT: &str = "granum_print";
/// An `extern "C" fn(at: *const u8, old: f32, addend: f32) -> f32`, for [`Op::Residue`].
pub const RESIDUE: &str = "granum_residue";

pub struct Module {
    pub text: String,
    /// What the routine needs at [`frame::WORKSPACE`].
    pub workspace_bytes: usize,
    /// Whether LLVM should merge neighbouring scalar operations. Among lanes, that would undo what was chosen for them.
    pub wants_merging: bool,
}

/// A type of LLVM's: a scalar, or a vector if it has several lanes.
#[derive(Clone, Copy, PartialEq)]
struct Type {
    scalar: Scalar,
    lanes: usize,
}

impl Type {
    fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    fn with(self, scalar: Scalar) -> Type {
        Type { scalar, ..self }
    }

    /// A `bool` takes a byte in memory.
    fn stored(self) -> Type {
        if self.scalar == Scalar::Bool { self.with(Scalar::U8) } else { self }
    }

    fn bits(self) -> u32 {
        if self.scalar == Scalar::Bool { 1 } else { self.scalar.width() }
    }

    /// As in the name of an intrinsic.
    fn suffix(self) -> String {
        let scalar = format!("{}{}", if self.scalar.is_float() { 'f' } else { 'i' }, self.bits());
        if self.lanes == 1 { scalar } else { format!("v{}{scalar}", self.lanes) }
    }

    /// The constant that has these bits in each lane.
    fn constant(self, bits: impl Fn(usize) -> u64) -> String {
        let scalar = |lane| match self.scalar {
            Scalar::Bool => (bits(lane) & 1 == 1).to_string(),
            Scalar::F64 => format!("0x{:016X}", bits(lane)),
            Scalar::F32 => format!("bitcast (i32 {} to float)", bits(lane) as i32),
            integer => super::pass::split::wrapped(integer, bits(lane) as i64).to_string(),
        };
        if self.lanes == 1 {
            return scalar(0);
        }
        let lanes: Vec<_> = (0..self.lanes).map(|lane| format!("{} {}", Type::of(self.scalar), scalar(lane))).collect();
        format!("<{}>", lanes.join(", "))
    }

    fn splat(self, bits: u64) -> String {
        if bits == 0 { "zeroinitializer".into() } else { self.constant(|_| bits) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.lanes, self.scalar) {
            (1, Scalar::F32) => f.write_str("float"),
            (1, Scalar::F64) => f.write_str("double"),
            (1, _) => write!(f, "i{}", self.bits()),
            (lanes, scalar) => write!(f, "<{lanes} x {}>", Type::of(scalar)),
        }
    }
}

struct Printer<'a> {
    routine: &'a Routine,
    machine: Machine,
    /// The first block, which has the `alloca`s and loads the words.
    entry: String,
    code: String,
    declarations: BTreeSet<String>,
    /// Which of its lanes the last load of records has prefetched for.
    prefetch_turn: usize,
    names: usize,
    /// A varying register's vector, or else the scalar of its first lane.
    registers: HashMap<Val, String>,
    words: HashMap<(usize, Option<Scalar>), String>,
    /// The number of the metadata that tells each memory from the others.
    alias_classes: BTreeMap<String, usize>,
    locals: local::Locals,
    flow: control::Flow,
    /// Those of the enclosing parallel loop. Outside one, everything is uniform.
    shapes: Shapes,
    lanes: usize,
    /// The lane that runs, where they run one at a time.
    lane: Option<String>,
    lane_values: lane::LaneValues,
}

/// Appends an instruction that has a result, and returns its name.
macro_rules! value {
    ($printer:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $printer.named(&text)
    }};
}

/// Appends an instruction without a result.
macro_rules! emit {
    ($printer:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $printer.line(&text)
    }};
}
use {emit, value};

/// The metadata that every module has. Those of the alias classes follow.
const FIXED_METADATA: &str = r#"!0 = !{}
!1 = !{!"memory"}
!2 = !{!"branch_weights", i32 1, i32 100000}
!3 = !{!"llvm.loop.unroll.runtime.disable"}
!4 = !{!"llvm.loop.isvectorized", i32 1}
"#;
const FIRST_FREE_METADATA: usize = 5;

pub fn print(routine: &Routine, machine: Machine) -> Module {
    let mut printer = Printer {
        routine,
        machine,
        entry: String::new(),
        code: String::new(),
        declarations: BTreeSet::new(),
        prefetch_turn: 0,
        names: FIRST_FREE_METADATA,
        registers: HashMap::new(),
        words: HashMap::new(),
        alias_classes: BTreeMap::new(),
        locals: local::Locals::default(),
        flow: control::Flow::default(),
        shapes: Shapes::default(),
        lanes: 1,
        lane: None,
        lane_values: lane::LaneValues::default(),
    };
    printer.body(&routine.body);
    let has_lanes = |stmt: &Stmt<Op>| matches!(stmt, Stmt::Do(Op::Parallel(parallel)) if parallel.lanes > 1 && parallel.purpose != Purpose::Upkeep);
    Module {
        text: printer.module().expect("a string takes any text"),
        workspace_bytes: printer.locals.workspace_bytes,
        wants_merging: !any(&routine.body, &has_lanes),
    }
}

impl Printer<'_> {
    fn module(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        let Printer { entry, code, routine, .. } = self;
        write!(text, "@constants = private constant [{} x i8] c\"", routine.constants.len())?;
        routine.constants.iter().try_for_each(|byte| write!(text, "\\{byte:02X}"))?;
        writeln!(text, "\", align 64\n")?;
        writeln!(text, "define i64 @{ENTRY}(ptr noalias readonly %words, ptr noalias readonly %frame) #0 {{")?;
        writeln!(text, "entry:\n{entry}  br label %start\nstart:\n{code}  ret i64 {}\n}}\n", frame::DONE)?;
        self.declarations.iter().try_for_each(|declaration| writeln!(text, "{declaration}"))?;
        let bits = 8 * self.machine.instructions.register_bytes();
        let attributes =
            format!(r#""probe-stack"="inline-asm" "prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}""#);
        writeln!(text, "\nattributes #0 = {{ nounwind {attributes} }}\n\n{FIXED_METADATA}")?;
        for (class, number) in &self.alias_classes {
            writeln!(text, "!{number} = !{{!{0}, !{0}, i64 0}}\n!{0} = !{{!\"{class}\", !1, i64 0}}", number + 1)?;
        }
        self.flow
            .vector_loops
            .iter()
            .try_for_each(|number| writeln!(text, "!{number} = distinct !{{!{number}, !3, !4}}"))?;
        Ok(text)
    }

    fn number(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn line(&mut self, text: &str) {
        self.code.extend(["  ", text, "\n"]);
    }

    fn named(&mut self, text: &str) -> String {
        let name = format!("%v{}", self.number());
        self.code.extend(["  ", &name, " = ", text, "\n"]);
        name
    }

    /// Emits at the start of the function.
    fn at_entry<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        std::mem::swap(&mut self.code, &mut self.entry);
        let result = emit(self);
        std::mem::swap(&mut self.code, &mut self.entry);
        result
    }

    /// The text of a call of an intrinsic or of the host. Each argument is a type and an operand.
    fn call(&mut self, result: impl Display, function: &str, arguments: &[(&dyn Display, &str)]) -> String {
        let types: Vec<_> = arguments.iter().map(|(ty, _)| ty.to_string()).collect();
        self.declarations.insert(format!("declare {result} @{function}({})", types.join(", ")));
        let arguments: Vec<_> = arguments.iter().map(|(ty, operand)| format!("{ty} {operand}")).collect();
        format!("call {result} @{function}({})", arguments.join(", "))
    }

    /// What tells LLVM that an access cannot touch memory of another class.
    fn alias_class(&mut self, class: String) -> String {
        let number = *self.alias_classes.entry(class).or_insert_with(|| {
            self.names += 2;
            self.names - 1
        });
        format!(", !tbaa !{number}")
    }

    /// A word of the launch or of the frame, as a scalar or as a pointer.
    fn word(&mut self, word: usize, scalar: Option<Scalar>) -> String {
        if let Some(name) = self.words.get(&(word, scalar)) {
            return name.clone();
        }
        let name = self.at_entry(|p| {
            let (list, position) =
                word.checked_sub(p.routine.kernel_words).map_or(("%words", word), |own| ("%frame", own));
            let at = value!(p, "getelementptr i64, ptr {list}, i64 {position}");
            // A word is zero-extended and little-endian, so its scalar lies at its start.
            let Some(ty) = scalar.map(Type::of) else { return value!(p, "load ptr, ptr {at}, !invariant.load !0") };
            let stored = value!(p, "load {}, ptr {at}, !invariant.load !0", ty.stored());
            p.of_stored(ty, stored)
        });
        self.words.insert((word, scalar), name.clone());
        name
    }

    fn frame_pointer(&mut self, word: usize) -> String {
        self.word(self.routine.kernel_words + word, None)
    }

    fn shape(&self, value: Val) -> Shape {
        if self.lane.is_some() { UNIFORM } else { self.shapes.of(value) }
    }

    fn wide(&self, scalar: Scalar) -> Type {
        Type { scalar, lanes: self.lanes }
    }

    /// The value in the first lane, or in the lane that runs. Only in the second case may it be varying.
    fn scalar(&mut self, value: Val) -> String {
        let ty = Type::of(value.ty);
        let name = match value.source {
            Source::Const(bits) => return ty.constant(|_| bits),
            Source::Word(word) => return self.word(word, Some(value.ty)),
            _ => self.registers[&value].clone(),
        };
        match (self.lane.clone(), self.shapes.of(value)) {
            (None, _) | (_, UNIFORM) => name,
            (Some(lane), _) => self.of_lane(value, &name, &lane),
        }
    }

    fn vector(&mut self, value: Val) -> String {
        let ty = self.wide(value.ty);
        if let Some(bits) = value.constant() {
            return ty.splat(bits);
        }
        let name = self.scalar(value);
        self.spread(ty, self.shapes.of(value), name)
    }

    /// The vector of a value of some shape.
    fn spread(&mut self, ty: Type, shape: Shape, name: String) -> String {
        let Shape::Linear(stride) = shape else { return name };
        let first = value!(self, "insertelement {ty} poison, {} {name}, i64 0", Type::of(ty.scalar));
        let all = value!(self, "shufflevector {ty} {first}, {ty} poison, {} zeroinitializer", ty.with(Scalar::U32));
        if stride == 0 {
            return all;
        }
        value!(self, "add {ty} {all}, {}", ty.constant(|lane| stride.wrapping_mul(lane as i64) as u64))
    }

    /// An operand as a scalar or as a vector, whichever `ty` is.
    fn operand(&mut self, value: Val, ty: Type) -> String {
        if ty.lanes == 1 { self.scalar(value) } else { self.vector(value) }
    }

    fn body(&mut self, mut body: &[Stmt<Op>]) {
        while !body.is_empty() {
            let (run, rest) = body.split_at(self.run_in_turn(body).max(1));
            let mut in_turn = Vec::new();
            for stmt in run {
                if self.accumulates_in_turn(stmt) {
                    in_turn.push(stmt.clone());
                } else {
                    self.statement(stmt);
                    self.note_recipe(stmt);
                }
            }
            if !in_turn.is_empty() {
                self.each_lane(&in_turn);
            }
            body = rest;
        }
    }

    fn statement(&mut self, stmt: &Stmt<Op>) {
        match stmt {
            Stmt::Let(to, expr) => {
                let name = self.expression(*to, expr);
                self.registers.insert(*to, name);
            }
            Stmt::Set(local, at, value) => self.set(*local, *at, *value, self.shapes.is_blended(stmt)),
            Stmt::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
            Stmt::Loop(body) => self.endless_loop(body),
            Stmt::For(counter, count, body) => self.counted_loop(*counter, *count, body),
            Stmt::Block(label, body) => self.block(*label, body),
            Stmt::Break(label) => self.leave(*label),
            Stmt::Do(op) => self.operation(op),
        }
    }

    fn operation(&mut self, op: &Op) {
        match op {
            Op::Load(to, from) => self.load(to, *from),
            Op::Store(to, values) => self.store(*to, values),
            Op::Atomic { old, op, at, value } => {
                let pointer = self.pointer(*at);
                let operand = self.scalar(*value);
                let name = self.atomic(*op, &pointer, value.ty, &operand);
                self.registers.insert(*old, name);
            }
            Op::AtomicLoad(to, from) => {
                let pointer = self.pointer(*from);
                let name =
                    value!(self, "load atomic {}, ptr {pointer} monotonic, align {}", Type::of(to.ty), to.ty.bytes());
                self.registers.insert(*to, name);
            }
            &Op::Accumulate { op, at, value, is_atomic } => self.accumulate(op, at, value, is_atomic),
            Op::Rare => {}
            Op::Fence => self.line("fence acq_rel"),
            Op::Zero(at, bytes) => {
                let pointer = self.pointer(*at);
                let bytes = self.scalar(*bytes);
                let arguments: [(&dyn Display, &str); 4] =
                    [(&"ptr", &pointer), (&"i8", "0"), (&"i64", &bytes), (&"i1", "false")];
                let call = self.call("void", "llvm.memset.p0.i64", &arguments);
                self.line(&call);
            }
            Op::Residue { owed, at, old, addend } => {
                let pointer = self.pointer(*at);
                let [old, addend] = [old, addend].map(|&value| self.scalar(value));
                let call = self.call("float", RESIDUE, &[(&"ptr", &pointer), (&"float", &old), (&"float", &addend)]);
                let name = self.named(&call);
                self.registers.insert(*owed, name);
            }
            Op::Fault(site, words) => {
                self.message(words);
                self.end_block(&format!("ret i64 {}", site.index() + 1));
            }
            Op::Print(site, words) => self.print(*site, words),
            Op::Poll => {
                let flag = self.frame_pointer(frame::HAS_FAILED);
                let has_failed = value!(self, "load atomic i8, ptr {flag} monotonic, align 1");
                self.stop_unless_zero("i8", &has_failed);
            }
            Op::Parallel(parallel) => self.parallel(parallel),
            Op::EachLane(body) => self.each_lane(body),
        }
    }

    /// Stores the words of the first active lane for the host.
    fn message(&mut self, words: &[Val]) {
        let outer = self.lane.clone();
        if self.lanes > 1 && outer.is_none() && !words.is_empty() {
            self.lane = Some(self.first_active_lane());
        }
        let class = self.class_of(Memory::Own(self.routine.kernel_words + frame::MESSAGE));
        for (position, &word) in words.iter().enumerate() {
            let ty = Type::of(word.ty);
            let name = self.scalar(word);
            let (ty, bits) = match word.ty {
                Scalar::Bool => (ty, name),
                other => {
                    (ty.with(other.unsigned()), value!(self, "bitcast {ty} {name} to {}", ty.with(other.unsigned())))
                }
            };
            let word = self.resize(ty, bits, Scalar::U64);
            let message = self.frame_pointer(frame::MESSAGE);
            let at = value!(self, "getelementptr i64, ptr {message}, i64 {position}");
            emit!(self, "store i64 {word}, ptr {at}{class}");
        }
        self.lane = outer;
    }

    fn print(&mut self, site: SiteId, words: &[Val]) {
        self.message(words);
        let context = self.word(self.routine.kernel_words + frame::CONTEXT, Some(Scalar::U64));
        let call = self.call("i64", PRINT, &[(&"i64", &context), (&"i64", &site.index().to_string())]);
        let status = self.named(&call);
        self.stop_unless_zero("i64", &status);
    }
}
