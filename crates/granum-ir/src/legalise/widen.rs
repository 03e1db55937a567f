//! The pass that moves neighbouring scalars with one instruction, of 8 or 16 bytes.
//!
//! A thread that takes a struct one field at a time makes its warp touch the same lines of memory again for each. A
//! load moves up to the first of its neighbours, and a store down to the last. No other bytes are read or written.

use crate::ir::{
    Address, Base, BinaryOp, Body, Expr, Instruction, LocalId, Program, Register, Scalar, Source, Stmt, Table, Val,
    walk,
};
use std::collections::{BTreeMap, HashMap};

/// The widest access, in bytes.
pub(super) const WIDEST: u64 = 16;

/// A program with so many wide loads in a row may have all the registers that it wants. To save some, a compiler
/// spreads the loads of a large struct through the arithmetic, by which time their lines have left the cache.
const MANY_LOADS: usize = 8;

/// `alignment` gives a power of two that divides a word.
pub fn widen(mut program: Program, alignment: &dyn Fn(usize) -> u64) -> Program {
    let mut widener = Widener {
        alignment,
        forms: Table::filled(None, program.registers),
        names: BTreeMap::new(),
        variables: HashMap::new(),
    };
    widener.body(&mut program.body);
    program.registers = widener.forms.len();
    program.least_blocks = program.least_blocks.max(usize::from(has_many_loads(&program.body)));
    if let Some(origin) = &mut program.origin {
        (origin.locations.len()..program.registers).for_each(|_| _ = origin.locations.push(None));
    }
    program
}

fn has_many_loads(body: &[Stmt<Instruction>]) -> bool {
    let loads = body.iter().filter(|stmt| matches!(stmt, Stmt::Do(Instruction::WideLoad { .. })));
    loads.count() >= MANY_LOADS || body.iter().flat_map(Stmt::bodies).any(|inner| has_many_loads(inner))
}

/// An integer as a variable part and a constant. Equal parts have one name.
#[derive(Clone, Copy)]
struct Form {
    part: Val,
    /// A power of two, at most [`WIDEST`], that divides the part.
    alignment: u64,
    constant: u64,
}

/// A load or a store.
#[derive(Clone, Copy)]
struct Move {
    /// Its place among the statements.
    position: usize,
    at: Address,
    /// The constant of its offset.
    start: u64,
    value: Val,
}

impl Move {
    fn overlaps(&self, other: &Move) -> bool {
        let reaches =
            |first: &Move, second: &Move| second.start.wrapping_sub(first.start) < first.value.ty.bytes() as u64;
        reaches(self, other) || reaches(other, self)
    }
}

/// Loads, or stores, that may change places with each other and with what lies between them.
struct Run {
    base: Base,
    part: Val,
    alignment: u64,
    is_store: bool,
    moves: Vec<Move>,
    /// The stores among the loads. Their bytes cannot be loaded early.
    stored: Vec<Move>,
}

struct Widener<'a> {
    alignment: &'a dyn Fn(usize) -> u64,
    forms: Table<Register, Option<Form>>,
    /// The name of each expression over names.
    names: BTreeMap<(Scalar, Expr), Val>,
    /// What the locals of one element are known to hold.
    variables: HashMap<LocalId, Form>,
}

impl Widener<'_> {
    fn form(&self, value: Val) -> Form {
        let opaque = |alignment: u64| Form { part: value, alignment: alignment.min(WIDEST), constant: 0 };
        match value.source {
            Source::Const(constant) => Form { part: value.like(0), alignment: WIDEST, constant },
            Source::Register(register) => self.forms[register].unwrap_or(opaque(1)),
            Source::Word(word) => opaque((self.alignment)(word)),
            Source::Position(_) => opaque(1),
        }
    }

    /// The name of an expression of the type of `to`. It is a register that no program has.
    fn name(&mut self, to: Val, expr: Expr) -> Val {
        let new = Source::Register(Register::new(u32::MAX as usize - self.names.len()));
        *self.names.entry((to.ty, expr)).or_insert(Val { source: new, ..to })
    }

    fn derive(&mut self, to: Val, expr: &Expr) -> Form {
        use BinaryOp::*;
        let alignment_of = |value| {
            let Form { alignment, constant, .. } = self.form(value);
            1u64 << (alignment | constant).trailing_zeros()
        };
        let alignment = match *expr {
            Expr::Cast(a) if a.ty.is_integer() => alignment_of(a),
            Expr::Binary(Add | Sub, a, b) | Expr::Select(_, a, b) => alignment_of(a).min(alignment_of(b)),
            Expr::Binary(Mul, a, b) => WIDEST.min(alignment_of(a) * alignment_of(b)),
            _ => 1,
        };
        match *expr {
            Expr::Get(local, _) if local.len == 1 => {
                *self.variables.entry(local.id).or_insert(Form { part: to, alignment, constant: 0 })
            }
            Expr::Get(..) => Form { part: to, alignment, constant: 0 },
            // Only sums of 64 bits wrap as addresses do.
            Expr::Binary(Add, a, b) if to.ty == Scalar::U64 => {
                let [a, b] = [a, b].map(|term| self.form(term));
                let part = match (a.part.constant(), b.part.constant()) {
                    (Some(_), _) => b.part,
                    (_, Some(_)) => a.part,
                    _ => self.name(to, Expr::Binary(Add, a.part, b.part)),
                };
                Form { part, alignment: a.alignment.min(b.alignment), constant: a.constant.wrapping_add(b.constant) }
            }
            Expr::Binary(Mul, a, b) if let (Scalar::U64, Some(factor @ 1..)) = (to.ty, b.constant()) => {
                let a = self.form(a);
                let alignment = WIDEST.min(a.alignment << factor.trailing_zeros().min(WIDEST.ilog2()));
                Form {
                    part: self.name(to, Expr::Binary(Mul, a.part, b)),
                    alignment,
                    constant: a.constant.wrapping_mul(factor),
                }
            }
            _ => {
                // An operand with a constant is its own name, which only misses that two are equal.
                let name = |operand| {
                    Some(self.form(operand)).filter(|form| form.constant == 0).map_or(operand, |form| form.part)
                };
                Form { part: self.name(to, expr.map(name, |local| local)), alignment, constant: 0 }
            }
        }
    }

    fn body(&mut self, body: &mut Body<Instruction>) {
        let mut open = Vec::new();
        let mut closed = Vec::new();
        self.variables.clear();
        for (position, stmt) in body.iter_mut().enumerate() {
            match stmt {
                Stmt::Let(to, expr) if to.ty.is_integer() => {
                    self.forms[to.register().expect("results are registers")] = Some(self.derive(*to, expr));
                }
                Stmt::Set(local, _, value) => _ = self.variables.insert(local.id, self.form(*value)),
                Stmt::Let(..) | Stmt::Do(Instruction::Watch(_)) => {}
                &mut Stmt::Do(Instruction::Load { to, from, volatile: false }) => {
                    self.enter(&mut open, &mut closed, false, position, from, to);
                }
                &mut Stmt::Do(Instruction::Store { to, value }) => {
                    self.enter(&mut open, &mut closed, true, position, to, value)
                }
                _ => {
                    if !only_computes(stmt) {
                        closed.append(&mut open);
                    }
                    stmt.bodies_mut().for_each(|inner| self.body(inner));
                    self.variables.clear();
                }
            }
        }
        let mut replacements = HashMap::new();
        closed.into_iter().chain(open).for_each(|run| self.join(run, &mut replacements));
        if !replacements.is_empty() {
            let old = std::mem::take(body).into_iter().enumerate();
            body.extend(old.flat_map(|(position, stmt)| replacements.remove(&position).unwrap_or_else(|| vec![stmt])));
        }
    }

    /// Adds a move to its run, and closes the runs that it interrupts.
    fn enter(
        &self,
        open: &mut Vec<Run>,
        closed: &mut Vec<Run>,
        is_store: bool,
        position: usize,
        at: Address,
        value: Val,
    ) {
        let Base::Word(word) = at.base else { return };
        let Form { part, alignment, constant } = self.form(at.offset);
        let new = Move { position, at, start: constant, value };
        let meets = |moves: &[Move]| moves.iter().any(|old| old.overlaps(&new));
        let is_interrupted = |run: &mut Run| match (run.is_store, is_store) {
            _ if run.base != at.base => false,
            (false, false) => run.part == part && meets(&run.stored),
            (false, true) => run.part != part,
            (true, _) => run.part != part || meets(&run.moves),
        };
        closed.extend(open.extract_if(.., is_interrupted));
        let alignment = alignment.min((self.alignment)(word));
        let mut is_placed = alignment <= value.ty.bytes() as u64;
        for run in open.iter_mut().filter(|run| (run.base, run.part) == (at.base, part)) {
            match (run.is_store, is_store) {
                (false, true) => run.stored.push(new),
                (true, false) => {}
                _ => {
                    run.moves.push(new);
                    is_placed = true;
                }
            }
        }
        if !is_placed {
            // An earlier store may yet move down.
            let sinking = open.iter().filter(|run| run.base == at.base && run.is_store);
            let stored = sinking.flat_map(|run| run.moves.iter().copied()).collect();
            open.push(Run { base: at.base, part, alignment, is_store, moves: vec![new], stored });
        }
    }

    /// Finds what takes the place of each statement of a run that is joined with others.
    fn join(&mut self, run: Run, replacements: &mut HashMap<usize, Body<Instruction>>) {
        // The first move of each place and size.
        let mut firsts = HashMap::new();
        for &new in &run.moves {
            let first = *firsts.entry((new.start, new.value.ty.bytes())).or_insert(new);
            // A compiler would not see that this scalar is a part of a wider load.
            if first.position != new.position && first.value.ty == new.value.ty && new.value.ty.bytes() >= 4 {
                replacements.insert(new.position, vec![Stmt::Let(new.value, Expr::Cast(first.value))]);
            }
        }
        for width in [WIDEST, WIDEST / 2].into_iter().filter(|&width| width <= run.alignment) {
            for head in run.moves.iter().filter(|head| head.start % width == 0) {
                let size = head.value.ty.bytes();
                let keys = (0..width).step_by(size).map(|offset| (head.start.wrapping_add(offset), size));
                let members: Option<Vec<_>> = keys.clone().map(|key| firsts.get(&key).copied()).collect();
                let Some(members) = members.filter(|members| size >= 4 && members.len() > 1) else { continue };
                keys.for_each(|key| _ = firsts.remove(&key));
                replacements.extend(members.iter().map(|member| (member.position, Vec::new())));
                let positions = members.iter();
                let anchor = if run.is_store {
                    positions.max_by_key(|m| m.position)
                } else {
                    positions.min_by_key(|m| m.position)
                };
                let Move { position, at, start, .. } = *anchor.expect("there are members");
                let offset = Val { ty: Scalar::U64, source: Source::Register(self.forms.push(None)) };
                let step_back =
                    Expr::Binary(BinaryOp::Sub, at.offset, Val::bits(Scalar::U64, start.wrapping_sub(head.start)));
                let values = members.iter().map(|member| member.value).collect();
                let at = Address { offset, ..at };
                let wide = if run.is_store {
                    Instruction::WideStore { to: at, values }
                } else {
                    Instruction::WideLoad { to: values, from: at }
                };
                replacements.insert(position, vec![Stmt::Let(offset, step_back), Stmt::Do(wide)]);
            }
        }
    }
}

/// Whether a statement ends, and neither jumps nor touches memory.
fn only_computes(stmt: &Stmt<Instruction>) -> bool {
    let mut holds = true;
    walk(std::slice::from_ref(stmt), &mut |stmt| {
        holds &= !matches!(stmt, Stmt::Do(_) | Stmt::Break(_) | Stmt::Loop(_))
    });
    holds
}
