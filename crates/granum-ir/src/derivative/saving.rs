//! Carries values from a thread's way forth to its way back.
//!
//! Within loops they go to the thread's own row of a *stack* in the device's memory. A launch before measures how deep
//! that must be, and its accesses keep their checks.

use super::Operand;
use super::tree::{Op, Place, Region, Role, Tree};
use crate::ir::{Builder, Scalar, Stmt, Val};
use std::collections::HashMap;

pub(super) struct Saving<'a> {
    b: &'a Builder<Op>,
    row: Val,
    depth: Place,
    /// For each region, by its address, what to add at its end.
    epilogues: HashMap<*const Region, Tree>,
    pub has_stack: bool,
}

impl<'a> Saving<'a> {
    pub fn new(b: &'a Builder<Op>, row: Val) -> Self {
        let depth = Place::local(b.local(Scalar::U64, 1), Val::u32(0));
        b.effect(Op::Store(depth.clone(), Val::size(0)));
        Saving { b, row, depth, epilogues: HashMap::new(), has_stack: false }
    }

    /// Gives each value of the region its new name, and notes how the region must save it.
    pub fn restore(&mut self, region: &Region, saved: Vec<(Val, Val)>, is_in_loop: bool) {
        let b = self.b;
        if saved.is_empty() {
            return;
        }
        self.has_stack |= is_in_loop;
        let count = Val::size(saved.len());
        let variables: Vec<_> = saved.iter().map(|(old, _)| Place::local(b.local(old.ty, 1), Val::u32(0))).collect();
        let places = |pushes: bool| {
            if !is_in_loop {
                return variables.clone();
            }
            let before = b.load(Scalar::U64, self.depth.clone());
            let after = if pushes { b.add(before, count) } else { b.sub(before, count) };
            b.effect(Op::Store(self.depth.clone(), after));
            let slot = |k| [self.row, b.add(if pushes { before } else { after }, Val::size(k))];
            (0..saved.len()).map(|k| Place::of(Operand::Stack, Role::Working, &slot(k), 0)).collect()
        };
        let save =
            || places(true).into_iter().zip(&saved).for_each(|(place, &(old, _))| b.effect(Op::Store(place, old)));
        let (epilogue, ()) = b.capture(save);
        places(false).into_iter().zip(&saved).for_each(|(place, &(_, new))| b.effect(Op::Load(new, place)));
        self.epilogues.insert(region, epilogue);
    }

    /// The region's statements, with what saves their values.
    pub fn way_forth(&self, region: &Region) -> Tree {
        let with_saves = |stmt: &Stmt<Op>| {
            let mut copy = stmt.clone();
            copy.regions_mut().iter_mut().zip(stmt.regions()).for_each(|(new, old)| new.body = self.way_forth(old));
            copy
        };
        let epilogue = self.epilogues.get(&std::ptr::from_ref(region)).into_iter().flatten().cloned();
        region.body.iter().map(with_saves).chain(epilogue).collect()
    }

    /// Stores how deep the thread's stack has become.
    pub fn report_depth(&self) {
        let depth = self.b.load(Scalar::U64, self.depth.clone());
        self.b.effect(Op::Store(Place::of(Operand::Depths, Role::Working, &[self.row], 0), depth));
    }
}
