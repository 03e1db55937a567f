//! The user's arrays that a tape has seen, and whether anything else has changed them since.

use super::call::{Argument, Counters, Variable};
use super::window::Window;
use crate::array::allocation::Allocation;
use crate::error::{Error, Result};
use granum_ir::derivative::Operand;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::RwLockReadGuard;

#[derive(Default)]
pub(super) struct Ledger(HashMap<u64, Known>);

struct Known {
    variable: Rc<Variable>,
    /// What [`Allocation::changes`] was when the tape last used it.
    changes: u64,
}

impl Ledger {
    pub fn argument(&mut self, counters: &mut Counters, operand: Operand, window: &Window) -> Result<Argument> {
        let memory = &*window.memory;
        drop(self.hold(memory)?);
        let new = || Known { variable: counters.variable(&memory.label, memory.bytes), changes: memory.changes() };
        let variable = self.0.entry(memory.id).or_insert_with(new).variable.clone();
        Ok(Argument { operand, variable, placement: window.placement.clone() })
    }

    pub fn variable(&self, memory: &Allocation) -> Option<&Rc<Variable>> {
        self.0.get(&memory.id).map(|known| &known.variable)
    }

    /// Accepts the changes that the tape itself has made.
    pub fn catch_up(&mut self, memory: &Allocation) {
        self.0.entry(memory.id).and_modify(|known| known.changes = memory.changes());
    }

    /// Keeps the memory as the tape has left it, or fails if it no longer is.
    pub fn hold<'m>(&self, memory: &'m Allocation) -> Result<Option<RwLockReadGuard<'m, ()>>> {
        memory.queue.release().and_then(|()| self.hold_released(memory))
    }

    /// The same, once the launches that its queue held back have been made. Those would wait for a hold.
    pub fn hold_released<'m>(&self, memory: &'m Allocation) -> Result<Option<RwLockReadGuard<'m, ()>>> {
        let Some(known) = self.0.get(&memory.id) else { return Ok(None) };
        let held = memory.hold_writes();
        if known.changes == memory.changes() {
            return Ok(Some(held));
        }
        Err(Error::invalid(format!(
            "{:?} has been changed outside the tape since the tape used it, so derivatives would be wrong; make the \
             change with the tape, or after the last derivative, or in another array",
            memory.label
        )))
    }
}
