//! Copies a program, and lets a pass replace some of its expressions or instructions on the way.
//!
//! The copy goes through a [`Builder`]. So a pass sees the definitions of its operands, and where it gives a constant,
//! what depends on that is folded too.

use crate::ir::{Body, Builder, Expr, Instruction, Label, Local, LocalId, Origin, Program, Register, Stmt, Table, Val};
use std::collections::HashMap;

/// What a pass has done with an instruction.
pub(super) enum Expansion {
    /// Nothing: the instruction stays.
    Keep,
    /// It has emitted other code for an instruction that has no result.
    Replaced,
    /// It has emitted other code, which gives this result.
    Gives(Val),
}

type ExpressionRule<'a> = &'a dyn Fn(&Builder<Instruction>, &Expr) -> Option<Val>;
type InstructionRule<'a> = &'a dyn Fn(&Builder<Instruction>, &Instruction) -> Expansion;

/// Offers each expression to `rule`, which may emit other code and return its value.
pub(super) fn expressions(program: Program, rule: impl Fn(&Builder<Instruction>, &Expr) -> Option<Val>) -> Program {
    rewrite(program, &rule, &|_, _| Expansion::Keep)
}

/// Offers each instruction to `rule`.
pub(super) fn instructions(
    program: Program,
    rule: impl Fn(&Builder<Instruction>, &Instruction) -> Expansion,
) -> Program {
    rewrite(program, &|_, _| None, &rule)
}

fn rewrite(program: Program, on_expression: ExpressionRule, on_instruction: InstructionRule) -> Program {
    let b = &Builder::default();
    let mut rewriter = Rewriter {
        b,
        origin: program.origin.as_ref(),
        on_expression,
        on_instruction,
        values: Table::filled(Val::FALSE, program.registers),
        locals: program.locals.iter().map(|local| (local.id, b.local(local.ty, local.len))).collect(),
        labels: HashMap::new(),
    };
    Program {
        body: rewriter.body(program.body),
        rolled: program.rolled.iter().map(|&counter| rewriter.value(counter)).collect(),
        unrolled: program.unrolled.iter().map(|&counter| rewriter.value(counter)).collect(),
        hidden: program.hidden.iter().map(|&result| rewriter.value(result)).collect(),
        registers: b.register_count(),
        locals: b.locals().iter().copied().collect(),
        origin: program.origin.map(|origin| Origin { locations: b.locations(), ..origin }),
        ..program
    }
}

struct Rewriter<'a> {
    b: &'a Builder<Instruction>,
    origin: Option<&'a Origin>,
    on_expression: ExpressionRule<'a>,
    on_instruction: InstructionRule<'a>,
    /// What stands in the copy for each register, local and label.
    values: Table<Register, Val>,
    locals: HashMap<LocalId, Local>,
    labels: HashMap<Label, Label>,
}

impl Rewriter<'_> {
    fn value(&self, value: Val) -> Val {
        value.register().map_or(value, |register| self.values[register])
    }

    /// Makes the new value of the register `old`, with its location.
    fn replace(&mut self, old: Val, make: impl FnOnce(&Self) -> Val) {
        let register = old.register().expect("results are registers");
        if let Some(location) = self.origin.and_then(|origin| origin.locations[register]) {
            self.b.go_to(location);
        }
        self.values[register] = make(self);
    }

    fn body(&mut self, body: Body<Instruction>) -> Body<Instruction> {
        self.b.capture(|| body.into_iter().for_each(|stmt| self.statement(stmt))).0
    }

    fn statement(&mut self, stmt: Stmt<Instruction>) {
        let b = self.b;
        match stmt {
            Stmt::Let(to, expr) => self.replace(to, |r| {
                let expr = expr.map(|value| r.value(value), |local| r.locals[&local.id]);
                (r.on_expression)(b, &expr).unwrap_or_else(|| b.compute(to.ty, expr))
            }),
            Stmt::Set(local, at, value) => b.push(Stmt::Set(self.locals[&local.id], self.value(at), self.value(value))),
            Stmt::If(condition, then, otherwise) => {
                b.push(Stmt::If(self.value(condition), self.body(then), self.body(otherwise)));
            }
            Stmt::Loop(body) => b.push(Stmt::Loop(self.body(body))),
            Stmt::For(counter, count, body) => {
                self.replace(counter, |_| b.register(counter.ty));
                b.push(Stmt::For(self.value(counter), self.value(count), self.body(body)));
            }
            Stmt::Block(label, body) => {
                self.labels.insert(label, b.label());
                b.push(Stmt::Block(self.labels[&label], self.body(body)));
            }
            Stmt::Break(label) => b.push(Stmt::Break(self.labels[&label])),
            Stmt::Do(instruction) => self.instruction(instruction),
        }
    }

    fn instruction(&mut self, mut instruction: Instruction) {
        let b = self.b;
        instruction.map_operands(|value| self.value(value));
        let Some(result) = instruction.result() else {
            if let Expansion::Keep = (self.on_instruction)(b, &instruction) {
                b.effect(instruction);
            }
            return;
        };
        self.replace(result, |r| match (r.on_instruction)(b, &instruction) {
            Expansion::Keep => {
                let new = b.register(result.ty);
                b.effect(instruction.with_result(new));
                new
            }
            Expansion::Gives(value) => value,
            Expansion::Replaced => unreachable!("{instruction:?} needs a result"),
        });
    }
}
