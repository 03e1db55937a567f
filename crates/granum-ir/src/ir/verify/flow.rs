//! Tracks which registers are assigned on every path to the statement at hand.
//!
//! A register has one assignment, so those that dominate a statement form a chain, in which each links to the one
//! before it. Where paths join, the part that their chains share remains. No set is ever copied.

use crate::ir::{LocalId, Register, Table};
use std::collections::{HashMap, HashSet};

/// A place in the code.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Point {
    Unreachable,
    /// The end of the chain of assignments that dominate it.
    After(Option<Register>),
}

pub(super) struct Flow {
    previous: Table<Register, Option<Register>>,
    /// Whether a register is in the chain that ends at `latest`.
    dominates: Table<Register, bool>,
    latest: Option<Register>,
    is_reachable: bool,
    /// For each local, the ends of the chains at its assignments.
    stores: HashMap<LocalId, Vec<Register>>,
    /// The registers that read a local.
    loads: HashMap<Register, LocalId>,
}

impl Flow {
    pub fn new(registers: usize) -> Flow {
        Flow {
            previous: Table::filled(None, registers),
            dominates: Table::filled(false, registers),
            latest: None,
            is_reachable: true,
            stores: HashMap::new(),
            loads: HashMap::new(),
        }
    }

    pub fn assign(&mut self, register: Register) {
        self.previous[register] = self.latest.replace(register);
        self.dominates[register] = true;
    }

    pub fn store(&mut self, local: LocalId) {
        self.stores.entry(local).or_default().extend(self.latest);
    }

    pub fn load(&mut self, to: Register, local: LocalId) {
        self.loads.insert(to, local);
    }

    /// See [`Dominance::Paths`](super::Dominance::Paths).
    pub fn may_read(&self, register: Register) -> bool {
        !self.is_reachable || self.dominates[register] || self.is_selected(register)
    }

    /// Searches backwards along the chain, and from each read of a local along the chains of its assignments.
    fn is_selected(&self, wanted: Register) -> bool {
        let mut pending = Vec::from_iter(self.latest);
        let mut seen = HashSet::new();
        while let Some(register) = pending.pop() {
            if register == wanted {
                return true;
            } else if seen.insert(register) {
                pending.extend(self.previous[register]);
                pending
                    .extend(self.loads.get(&register).and_then(|local| self.stores.get(local)).into_iter().flatten());
            }
        }
        false
    }

    pub fn here(&self) -> Point {
        if self.is_reachable { Point::After(self.latest) } else { Point::Unreachable }
    }

    /// The place where the path to here joins that to `other`.
    pub fn joined(&self, other: Point) -> Point {
        match other {
            _ if !self.is_reachable => other,
            Point::Unreachable => self.here(),
            Point::After(end) => Point::After(self.shared_part(end)),
        }
    }

    pub fn go_to(&mut self, point: Point) {
        self.is_reachable = point != Point::Unreachable;
        let Point::After(end) = point else { return };
        let shared = self.shared_part(end);
        self.mark(self.latest, shared, false);
        self.mark(end, shared, true);
        self.latest = end;
    }

    /// The last register of the chain that ends at `end` that is also in the current one.
    fn shared_part(&self, end: Option<Register>) -> Option<Register> {
        std::iter::successors(end, |&register| self.previous[register]).find(|&register| self.dominates[register])
    }

    fn mark(&mut self, mut link: Option<Register>, until: Option<Register>, dominates: bool) {
        while let Some(register) = link.filter(|_| link != until) {
            self.dominates[register] = dominates;
            link = self.previous[register];
        }
    }
}
