//! A program as a flat list of operations, so that a thread's place in it is one number.

use crate::ir::{Expr, Instruction, Label, Local, LocalId, Program, Stmt, Table, Val};
use std::collections::HashMap;

pub(super) enum Op {
    Let(Val, Expr),
    Set(Local, Val, Val),
    /// Jumps unless the condition holds.
    Unless(Val, usize),
    Jump(usize),
    /// Starts a counted loop, and jumps past it if its count is zero.
    Enter(Val, Val, usize),
    /// Steps a counter, and jumps back while it is below the count.
    Next(Val, Val, usize),
    Do(Instruction),
}

/// A program that is ready to be interpreted.
pub struct Code {
    pub(super) ops: Vec<Op>,
    /// Where each local starts among a thread's slots, which begin with its registers.
    pub(super) locals: Table<LocalId, usize>,
    pub(super) slots: usize,
    pub(super) threads: usize,
    pub(super) kernel_words: usize,
}

impl Code {
    pub fn new(program: &Program) -> Code {
        let locals = Table::filled(0, program.locals.iter().map(|local| local.id.index() + 1).max().unwrap_or(0));
        let mut code = Code {
            ops: Vec::new(),
            locals,
            slots: program.registers,
            threads: program.threads,
            kernel_words: program.kernel_words,
        };
        for local in &program.locals {
            code.locals[local.id] = code.slots;
            code.slots += local.len;
        }
        code.append(&program.body, &mut HashMap::new());
        code
    }

    fn push(&mut self, op: Op) -> usize {
        self.ops.push(op);
        self.ops.len() - 1
    }

    /// Points the jump at `from` to the next operation.
    fn land(&mut self, from: usize) {
        let here = self.ops.len();
        if let Op::Unless(_, to) | Op::Jump(to) | Op::Enter(_, _, to) = &mut self.ops[from] {
            *to = here;
        }
    }

    fn append(&mut self, body: &[Stmt<Instruction>], breaks: &mut HashMap<Label, Vec<usize>>) {
        for stmt in body {
            match stmt {
                Stmt::Let(to, expr) => _ = self.push(Op::Let(*to, expr.clone())),
                Stmt::Set(local, at, value) => _ = self.push(Op::Set(*local, *at, *value)),
                Stmt::Do(instruction) => _ = self.push(Op::Do(instruction.clone())),
                Stmt::If(condition, then, otherwise) => {
                    let test = self.push(Op::Unless(*condition, 0));
                    self.append(then, breaks);
                    let skip = (!otherwise.is_empty()).then(|| self.push(Op::Jump(0)));
                    self.land(test);
                    self.append(otherwise, breaks);
                    skip.into_iter().for_each(|skip| self.land(skip));
                }
                Stmt::Loop(body) => {
                    let top = self.ops.len();
                    self.append(body, breaks);
                    self.push(Op::Jump(top));
                }
                Stmt::For(counter, count, body) => {
                    let enter = self.push(Op::Enter(*counter, *count, 0));
                    self.append(body, breaks);
                    self.push(Op::Next(*counter, *count, enter + 1));
                    self.land(enter);
                }
                Stmt::Block(label, body) => {
                    self.append(body, breaks);
                    breaks.remove(label).into_iter().flatten().for_each(|from| self.land(from));
                }
                Stmt::Break(label) => breaks.entry(*label).or_default().push(self.push(Op::Jump(0))),
            }
        }
    }
}
