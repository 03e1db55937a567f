//! Runs a [generated](super::generate) routine as it is written, one trip after another.

use granum_ir::ir::{Expr, Label, LocalId, SiteId, Source, Stmt, Val};
use granum_ir::vectorise::routine::{Address, Memory, Op};
use std::collections::HashMap;

pub type Fault = (SiteId, u64);

enum Jump {
    To(Label),
    Fault(Fault),
}

#[derive(Default)]
pub struct Oracle<'a> {
    words: &'a [u64],
    input: &'a [u32],
    pub output: Vec<u32>,
    /// Those that a run may report: the first of a plain loop, or that of any trip of a parallel one.
    pub faults: Vec<Fault>,
    registers: HashMap<Val, u64>,
    locals: HashMap<(LocalId, u64), u64>,
}

impl<'a> Oracle<'a> {
    pub fn run(body: &[Stmt<Op>], words: &'a [u64], input: &'a [u32], output: &[u32]) -> Self {
        let mut oracle = Oracle { words, input, output: output.to_vec(), ..Oracle::default() };
        oracle.until_fault(body);
        oracle
    }

    fn until_fault(&mut self, body: &[Stmt<Op>]) {
        if let Err(Jump::Fault(fault)) = self.body(body) {
            self.faults.push(fault);
        }
    }

    fn read(&self, value: Val) -> u64 {
        match value.source {
            Source::Const(bits) => bits,
            Source::Word(word) => self.words[word],
            _ => self.registers[&value],
        }
    }

    fn index(&self, at: Address) -> usize {
        self.read(at.offset) as usize / size_of::<u32>()
    }

    fn body(&mut self, body: &[Stmt<Op>]) -> Result<(), Jump> {
        body.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &Stmt<Op>) -> Result<(), Jump> {
        match stmt {
            Stmt::Let(to, expr) => {
                let bits = match *expr {
                    Expr::Get(local, at) => self.locals.get(&(local.id, self.read(at))).copied(),
                    _ => expr.evaluate(to.ty, |operand| Some(self.read(operand))),
                };
                self.registers.insert(*to, bits.expect("what is read has been assigned"));
            }
            Stmt::Set(local, at, value) => _ = self.locals.insert((local.id, self.read(*at)), self.read(*value)),
            Stmt::If(condition, then, otherwise) => {
                self.body(if self.read(*condition) != 0 { then } else { otherwise })?
            }
            Stmt::Loop(body) => loop {
                self.body(body)?;
            },
            Stmt::For(counter, count, body) => {
                for trip in 0..self.read(*count) {
                    self.registers.insert(*counter, trip);
                    self.body(body)?;
                }
            }
            Stmt::Block(label, body) => match self.body(body) {
                Err(Jump::To(target)) if target == *label => {}
                other => other?,
            },
            Stmt::Break(label) => return Err(Jump::To(*label)),
            Stmt::Do(Op::Fault(site, words)) => return Err(Jump::Fault((*site, self.read(words[0])))),
            Stmt::Do(Op::Load(to, at)) => {
                let array = if matches!(at.memory, Memory::Input(_)) { self.input } else { &self.output };
                self.registers.insert(to[0], array[self.index(*at)].into());
            }
            Stmt::Do(Op::Store(at, values)) => {
                let index = self.index(*at);
                self.output[index] = self.read(values[0]) as u32;
            }
            Stmt::Do(Op::Parallel(parallel)) => {
                for trip in self.read(parallel.start)..self.read(parallel.end) {
                    self.registers.insert(parallel.counter, trip);
                    self.until_fault(&parallel.body);
                }
            }
            Stmt::Do(other) => unreachable!("{other:?} is not generated"),
        }
        Ok(())
    }
}
