//! The pass that removes what cannot affect memory: unused values and locals, empty branches, and unused labels.

use crate::ir::{Body, Expr, Instruction, Label, LocalId, Program, Pseudo, Register, Stmt, Table, Val, operands, walk};
use std::collections::HashSet;

pub fn remove(mut program: Program) -> Program {
    // Removing the last read of a local makes its assignments dead, which only the next round sees.
    loop {
        let mut uses = Uses::of(&program);
        uses.sweep(&mut program.body);
        if !uses.has_removed {
            program.locals.retain(|local| uses.locals.contains(&local.id));
            program.rolled.retain(|counter| uses.counters.contains(counter));
            program.unrolled.retain(|counter| uses.counters.contains(counter));
            program.hidden.retain(|result| result.register().is_some_and(|register| uses.registers[register] > 0));
            return program;
        }
    }
}

#[derive(Default)]
struct Uses {
    /// How often each register is read.
    registers: Table<Register, u32>,
    /// Those that are read.
    locals: HashSet<LocalId>,
    /// Those that a `break` names.
    labels: HashSet<Label>,
    counters: HashSet<Val>,
    has_removed: bool,
}

impl Uses {
    fn of(program: &Program) -> Uses {
        let mut uses = Uses { registers: Table::filled(0, program.registers), ..Uses::default() };
        walk(&program.body, &mut |stmt| {
            operands(stmt).into_iter().filter_map(Val::register).for_each(|register| uses.registers[register] += 1);
            match stmt {
                Stmt::Let(_, Expr::Get(local, _)) => _ = uses.locals.insert(local.id),
                Stmt::Break(label) => _ = uses.labels.insert(*label),
                Stmt::For(counter, ..) => _ = uses.counters.insert(*counter),
                _ => {}
            }
        });
        uses
    }

    fn is_dead(&self, stmt: &Stmt<Instruction>) -> bool {
        let is_unused = |value: Val| value.register().is_some_and(|register| self.registers[register] == 0);
        match stmt {
            Stmt::Let(to, _) | Stmt::Do(Instruction::Load { to, .. } | Instruction::Shuffle { to, .. }) => {
                is_unused(*to)
            }
            Stmt::Do(Instruction::Pseudo(pseudo)) => matches!(**pseudo, Pseudo::Offset { to, .. } if is_unused(to)),
            Stmt::Do(Instruction::Watch(watch)) => watch.loaded.is_some_and(is_unused),
            Stmt::Set(local, ..) => !self.locals.contains(&local.id),
            Stmt::If(..) | Stmt::For(..) => stmt.bodies().all(Vec::is_empty),
            _ => false,
        }
    }

    /// Goes backwards, so that a whole chain of unused values falls in one sweep.
    fn sweep(&mut self, body: &mut Body<Instruction>) {
        for mut stmt in std::mem::take(body).into_iter().rev() {
            stmt.bodies_mut().for_each(|inner| self.sweep(inner));
            match stmt {
                _ if self.is_dead(&stmt) => {
                    operands(&stmt).into_iter().filter_map(Val::register).for_each(|used| self.registers[used] -= 1);
                    self.has_removed = true;
                }
                Stmt::Block(label, inner) if !self.labels.contains(&label) => body.extend(inner.into_iter().rev()),
                _ => body.push(stmt),
            }
        }
        body.reverse();
    }
}
