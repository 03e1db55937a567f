//! The invariants of statements, whatever their effects are.

use super::flow::{Flow, Point};
use super::{Verified, Violation, require};
use crate::ir::{
    AtomicOp, BinaryOp, Expr, Label, Local, LocalId, Position, Register, Scalar, Source, Stmt, Table, UnaryOp, Val,
};
use std::collections::{HashMap, HashSet};

/// A kind of effect that can be verified.
pub trait Verify: Sized {
    /// What the effects refer to, such as the tables of a kernel.
    type Context<'a>;

    /// Tells the verifier what the effect reads, runs and assigns, in that order, and checks its own rules.
    fn verify(&self, v: &mut Verifier, context: &mut Self::Context<'_>) -> Verified;
}

/// Where a register may be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Dominance {
    /// Where it is assigned on every path, or where a local can tell whether the path that assigns it was taken.
    /// References are not scalars, so `*(if c { &x[i] } else { &y[i] })` lowers to this:
    ///
    /// ```text
    /// if c { r1 = locate x[i]; set l0, true } else { r2 = locate y[i]; set l0, false }
    /// r3 = get l0
    /// if r3 { load x[r1] } else { load y[r2] }
    /// ```
    ///
    /// So the assignment must dominate a `set` of the local, and a `get` of it must dominate the use.
    Paths,
    /// Anywhere after its assignment in the text. This is for predicated code, such as
    /// `if active { r1 = .. } barrier; if active { .. r1 }`, where no run takes the path that misses the assignment.
    Textual,
}

pub struct Verifier {
    pub dominance: Dominance,
    /// How many words the launch has.
    pub words: usize,
    pub forbidden_positions: Vec<Position>,
    locals: HashMap<LocalId, Local>,
    /// The types of the registers whose assignments have been seen.
    types: Table<Register, Option<Scalar>>,
    flow: Flow,
    labels: HashSet<Label>,
    /// The open blocks of the current function, each with the join of the paths that have left it.
    exits: Vec<(Label, Point)>,
}

impl Verifier {
    /// It starts with [`Dominance::Paths`], and allows all words and positions.
    pub fn new<'a>(registers: usize, locals: impl IntoIterator<Item = &'a Local>) -> Verifier {
        Verifier {
            dominance: Dominance::Paths,
            words: usize::MAX,
            forbidden_positions: Vec::new(),
            locals: locals.into_iter().map(|&local| (local.id, local)).collect(),
            types: Table::filled(None, registers),
            flow: Flow::new(registers),
            labels: HashSet::new(),
            exits: Vec::new(),
        }
    }

    pub fn read(&self, value: Val) -> Verified {
        match value.source {
            Source::Const(bits) => require(bits <= value.ty.mask(), || format!("{value} has bits outside its type")),
            Source::Word(word) => require(word < self.words, || format!("{value} is not a word of the launch")),
            Source::Position(position) => {
                let is_known = !self.forbidden_positions.contains(&position) && value.ty == position.ty();
                require(is_known, || format!("there is no position {value} here"))
            }
            Source::Register(register) => {
                let Some(&Some(ty)) = self.types.get(register) else {
                    return Err(Violation(format!("{register} is read before it is assigned")));
                };
                let is_assigned = self.dominance == Dominance::Textual || self.flow.may_read(register);
                require(is_assigned, || format!("{register} is not assigned on every path to its use"))?;
                require(ty == value.ty, || {
                    format!("{register} has the type {}, but is read as {}", ty.keyword(), value.ty.keyword())
                })
            }
        }
    }

    /// Reads an operand that must have the type `ty`.
    pub fn read_as(&self, value: Val, ty: Scalar) -> Verified {
        self.read(value)?;
        has_type(value, ty)
    }

    pub fn read_all<'a>(&self, values: impl IntoIterator<Item = &'a Val>) -> Verified {
        values.into_iter().try_for_each(|&value| self.read(value))
    }

    pub fn assign(&mut self, value: Val) -> Verified {
        let register = value.register().ok_or_else(|| Violation(format!("{value} is assigned, but is no register")))?;
        let ty = self.types.get_mut(register).ok_or_else(|| Violation(format!("{register} is out of range")))?;
        require(ty.replace(value.ty).is_none(), || format!("{register} is assigned twice"))?;
        self.flow.assign(register);
        Ok(())
    }

    pub fn assign_all(&mut self, values: &[Val]) -> Verified {
        values.iter().try_for_each(|&value| self.assign(value))
    }

    /// Says that the effect does not return.
    pub fn diverge(&mut self) {
        self.flow.go_to(Point::Unreachable);
    }

    /// Verifies code that may not run, so that what it assigns is unknown after it.
    pub fn optional(&mut self, verify: impl FnOnce(&mut Self) -> Verified) -> Verified {
        let before = self.flow.here();
        verify(self)?;
        self.flow.go_to(before);
        Ok(())
    }

    /// Verifies code that is [optional](Self::optional), and that no `break` may leave.
    pub fn function(&mut self, verify: impl FnOnce(&mut Self) -> Verified) -> Verified {
        let outer = std::mem::take(&mut self.exits);
        self.optional(verify)?;
        self.exits = outer;
        Ok(())
    }

    pub fn body<E: Verify>(&mut self, body: &[Stmt<E>], context: &mut E::Context<'_>) -> Verified {
        body.iter().try_for_each(|stmt| self.statement(stmt, context))
    }

    fn statement<E: Verify>(&mut self, stmt: &Stmt<E>, context: &mut E::Context<'_>) -> Verified {
        match stmt {
            Stmt::Let(to, expr) => {
                self.expression(*to, expr)
                    .map_err(|Violation(why)| Violation(format!("{why}, where {to} is assigned")))?;
                if let (Some(register), Expr::Get(local, _)) = (to.register(), expr) {
                    self.flow.load(register, local.id);
                }
                self.assign(*to)
            }
            Stmt::Set(local, at, value) => {
                self.flow.store(local.id);
                self.element(local, *at)?;
                self.read_as(*value, local.ty)
            }
            Stmt::If(condition, then, otherwise) => {
                self.read_as(*condition, Scalar::Bool)?;
                let before = self.flow.here();
                self.body(then, context)?;
                let after_then = self.flow.here();
                self.flow.go_to(before);
                self.body(otherwise, context)?;
                self.flow.go_to(self.flow.joined(after_then));
                Ok(())
            }
            Stmt::Loop(body) => {
                self.body(body, context)?;
                self.diverge();
                Ok(())
            }
            Stmt::For(counter, count, body) => {
                self.read_as(*count, counter.ty)?;
                require(counter.ty == counter.ty.unsigned(), || format!("the counter {counter} is not unsigned"))?;
                self.optional(|v| {
                    v.assign(*counter)?;
                    v.body(body, context)
                })
            }
            Stmt::Block(label, body) => {
                require(self.labels.insert(*label), || format!("two blocks have the label b{}", label.0))?;
                self.exits.push((*label, Point::Unreachable));
                self.body(body, context)?;
                let (_, left) = self.exits.pop().expect("it was pushed above");
                self.flow.go_to(self.flow.joined(left));
                Ok(())
            }
            Stmt::Break(label) => {
                let exit = self.exits.iter_mut().rfind(|(open, _)| open == label);
                let (_, left) = exit.ok_or_else(|| Violation(format!("`break b{}` is outside its block", label.0)))?;
                *left = self.flow.joined(*left);
                self.diverge();
                Ok(())
            }
            Stmt::Do(effect) => effect.verify(self, context),
        }
    }

    fn element(&self, local: &Local, at: Val) -> Verified {
        let is_declared = self.locals.get(&local.id) == Some(local);
        require(is_declared, || format!("{} is not declared as it is used", local.id))?;
        self.position(at)
    }

    /// Reads a position in a local, or in a list of operands.
    fn position(&self, at: Val) -> Verified {
        self.read(at)?;
        require(!at.ty.is_float(), || format!("the position {at} is a float"))
    }

    fn expression(&self, to: Val, expr: &Expr) -> Verified {
        let defined = |is_defined: bool, name: &str, ty: Scalar| {
            require(is_defined, || format!("`{name}` is not defined for {}", ty.keyword()))
        };
        match *expr {
            Expr::Unary(op, a) => {
                self.read_as(a, to.ty)?;
                defined(unary_takes(op, a.ty), op.keyword(), a.ty)
            }
            Expr::Binary(op, a, b) => {
                self.read(a)?;
                self.read_as(b, a.ty)?;
                defined(binary_takes(op, a.ty), op.keyword(), a.ty)?;
                has_type(to, if op.is_comparison() { Scalar::Bool } else { a.ty })
            }
            Expr::Fma(a, b, c) => {
                [a, b, c].into_iter().try_for_each(|operand| self.read_as(operand, to.ty))?;
                defined(to.ty.is_float(), "fma", to.ty)
            }
            Expr::Select(condition, a, b) => {
                self.read_as(condition, Scalar::Bool)?;
                self.read_as(a, to.ty)?;
                self.read_as(b, to.ty)
            }
            Expr::Cast(a) => {
                self.read(a)?;
                // Rust has no such cast. C would compare with zero, where constant folding keeps the lowest bit.
                require(to.ty != Scalar::Bool, || "nothing can be cast to bool".into())
            }
            Expr::Bitcast(a) => {
                self.read(a)?;
                require(a.ty.bytes() == to.ty.bytes(), || format!("`bitcast` changes the size of {a}"))
            }
            Expr::Pick(at, ref options) => {
                self.position(at)?;
                options.iter().try_for_each(|&option| self.read_as(option, to.ty))
            }
            Expr::Get(ref local, at) => {
                self.element(local, at)?;
                has_type(to, local.ty)
            }
        }
    }
}

pub(super) fn has_type(value: Val, ty: Scalar) -> Verified {
    require(value.ty == ty, || format!("{value} has the type {}, not {}", value.ty.keyword(), ty.keyword()))
}

fn unary_takes(op: UnaryOp, ty: Scalar) -> bool {
    match op {
        UnaryOp::Neg => ty != Scalar::Bool,
        UnaryOp::Not => !ty.is_float(),
        UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::ReverseBits => ty.is_integer(),
        UnaryOp::Math(_) | UnaryOp::InverseRoot => ty.is_float(),
    }
}

fn binary_takes(op: BinaryOp, ty: Scalar) -> bool {
    use BinaryOp::*;
    match op {
        Add | Sub | Mul | Div | Rem => ty != Scalar::Bool,
        And | Or | Xor => !ty.is_float(),
        MulHigh | Shl | Shr => ty.is_integer(),
        Pow | Log | Atan2 | Hypot | CopySign | Carry | Underived => ty.is_float(),
        Min | Max | Eq | Ne | Lt | Le => true,
    }
}

/// Reads the operands of an atomic operation, and assigns the old value.
pub(crate) fn atomic(v: &mut Verifier, old: Val, op: AtomicOp, value: Val) -> Verified {
    v.read_as(value, old.ty)?;
    if let AtomicOp::CompareExchange(expected) = op {
        v.read_as(expected, old.ty)?;
    }
    let is_defined = op.arithmetic().is_none_or(|op| binary_takes(op, old.ty));
    require(is_defined, || format!("the atomic that gives {old} is not defined for {}", old.ty.keyword()))?;
    v.assign(old)
}
