//! Decides which of the arrays of a run stands for each array that was recorded.
//!
//! A *slot* is the part that one array plays in the kernels. Its array is found in one of two ways:
//!
//! - By *position*: it is where the slot's array was among the arguments of the last run. This follows a swap of arrays
//!   and a swap of references to them.
//! - By *name*: it is in the variable that last held the slot's array, or else it is that very array, moved. This
//!   serves for the first run, and for a run whose arguments are listed in another way.

use super::lend::Loan;
use crate::array::allocation::Allocation;
use crate::array::form::Form;
use crate::error::{Error, Result};
use crate::queue::Queue;
use std::{panic::Location, sync::Arc};

#[derive(Clone)]
struct Slot {
    label: Arc<str>,
    form: Form,
    is_written: bool,
    /// The allocation that last had the slot.
    id: u64,
    /// The address of the variable that it was in, if that is known.
    variable: Option<usize>,
    /// Its position among the loans of the last run.
    position: Option<usize>,
    /// Those of the recorded array's container, from the first run on.
    parameters: Option<Vec<isize>>,
}

#[derive(Clone, Default)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    last_run: Option<Run>,
}

#[derive(Clone)]
struct Run {
    caller: &'static Location<'static>,
    arguments: Vec<Argument>,
}

/// What is remembered of a loan after its run.
#[derive(Clone)]
struct Argument {
    form: Form,
    is_mutable: bool,
    /// That of its allocation.
    id: u64,
}

impl Argument {
    fn of(loan: &Loan) -> Argument {
        Argument { form: loan.allocation.form, is_mutable: loan.is_mutable, id: loan.allocation.id }
    }

    fn is_like(&self, loan: &Loan) -> bool {
        self.form.has_type_of(&loan.allocation.form) && self.is_mutable == loan.is_mutable
    }
}

impl Run {
    fn has_arguments_like(&self, loans: &[Loan]) -> bool {
        self.arguments.len() == loans.len()
            && self.arguments.iter().zip(loans).all(|(argument, loan)| argument.is_like(loan))
    }

    /// Fails if an array that was passed twice for one slot has become two, only one of which could be used.
    fn refuse_split(&self, loans: &[Loan], assignment: &[usize]) -> Result<()> {
        for &used in assignment {
            let was_same = |&position: &usize| self.arguments[position].id == self.arguments[used].id;
            let mut copies = (0..loans.len()).filter(was_same).map(|position| loans[position].allocation);
            if let Some(other) = copies.find(|other| other.id != loans[used].allocation.id) {
                let one = &loans[used].allocation.label;
                let other = &other.label;
                let problem =
                    format!("{one:?} and {other:?} take places that one array had when the graph was recorded");
                return Err(Error::invalid(format!("{problem}; record the graph again with two arrays")));
            }
        }
        Ok(())
    }
}

/// For each slot, a position among the loans.
pub(super) type Assignment = Vec<usize>;

impl Slots {
    /// The slots of the allocations that a new launch uses, which must all differ. Each comes with whether it is
    /// written.
    pub fn enrol(&mut self, uses: &[(&Allocation, bool)]) -> Vec<usize> {
        // A swap since the last run has moved an array to the slot of the variable that it is now in.
        let swapped = |allocation: &Allocation| {
            let variable = allocation.variable()?;
            self.slots.iter().position(|slot| {
                slot.position.is_some()
                    && slot.variable == Some(variable)
                    && allocation.form.difference(&slot.form).is_none()
            })
        };
        let moves: Vec<_> =
            uses.iter().filter_map(|(allocation, _)| Some((swapped(allocation)?, allocation.id))).collect();
        for (number, id) in moves {
            let displaced = self.slots[number].id;
            self.slots.iter_mut().filter(|slot| slot.id == id).for_each(|slot| slot.id = displaced);
            self.slots[number].id = id;
        }
        uses.iter().map(|&(allocation, writes)| self.enrol_one(allocation, writes)).collect()
    }

    fn enrol_one(&mut self, allocation: &Allocation, writes: bool) -> usize {
        let number = self.slots.iter().position(|slot| slot.id == allocation.id).unwrap_or(self.slots.len());
        if number == self.slots.len() {
            self.slots.push(Slot {
                label: allocation.label.clone(),
                form: allocation.form,
                is_written: false,
                id: allocation.id,
                variable: allocation.variable(),
                position: None,
                parameters: None,
            });
        }
        let slot = &mut self.slots[number];
        slot.is_written |= writes;
        // An array that changes variables during the recording belongs to none of them.
        if slot.position.is_none() && slot.variable != allocation.variable() {
            slot.variable = None;
        }
        number
    }

    pub fn is_written(&self, slot: usize) -> bool {
        self.slots[slot].is_written
    }

    /// Finds an array that can serve for each slot, and remembers it for the next run. A slot that is written shares
    /// its array with no other.
    pub fn assign(&mut self, queue: &Queue, loans: &[Loan], caller: &'static Location) -> Result<Assignment> {
        if let Some(loan) = loans.iter().find(|loan| loan.part.is_some()) {
            let problem = format!("the graph got a view that is not all of {:?} on its device", loan.allocation.label);
            return Err(Error::invalid(format!("{problem}; pass the array that the view is made from")));
        }
        let last_run = self.last_run.as_ref().filter(|run| run.has_arguments_like(loans));
        let by_position =
            last_run.and_then(|_| self.slots.iter().map(|slot| slot.position).collect::<Option<Vec<_>>>());
        let assignment = match by_position {
            None => self.by_name(queue, loans)?,
            Some(by_position) if last_run.is_some_and(|run| run.caller == caller) => {
                self.checked(queue, loans, by_position)?
            }
            Some(by_position) => match (self.checked(queue, loans, by_position), self.by_name(queue, loans)) {
                (Ok(by_position), Ok(by_name)) if by_position != by_name => return Err(ambiguous()),
                (Err(_), Ok(by_name)) => by_name,
                (by_position, _) => by_position?,
            },
        };
        last_run.map_or(Ok(()), |run| run.refuse_split(loans, &assignment))?;
        for (slot, &position) in self.slots.iter_mut().zip(&assignment) {
            let loan = &loans[position];
            slot.id = loan.allocation.id;
            slot.variable = Some(loan.variable);
            slot.position = Some(position);
            slot.parameters.get_or_insert_with(|| loan.parameters.clone());
        }
        let arguments = loans.iter().map(Argument::of).collect();
        self.last_run = Some(Run { caller, arguments });
        Ok(assignment)
    }

    fn by_name(&self, queue: &Queue, loans: &[Loan]) -> Result<Assignment> {
        let find = |follows_variables: bool| {
            let position = |slot: &Slot| {
                let is_in_variable = |loan: &Loan| follows_variables && slot.variable == Some(loan.variable);
                let found = loans.iter().position(is_in_variable).or_else(|| slot.own_position(loans));
                found.ok_or_else(|| slot.missing())
            };
            self.checked(queue, loans, self.slots.iter().map(position).collect::<Result<_>>()?)
        };
        // If all arrays have moved, one may lie by chance where another was.
        find(true).or_else(|error| find(false).map_err(|_| error))
    }

    fn checked(&self, queue: &Queue, loans: &[Loan], assignment: Assignment) -> Result<Assignment> {
        let mut holders: Vec<Option<&Slot>> = vec![None; loans.len()];
        for (slot, &position) in self.slots.iter().zip(&assignment) {
            let loan = &loans[position];
            if slot.is_written && !loan.is_mutable {
                return Err(slot.missing());
            }
            let holder = holders[position].replace(slot);
            let conflict = holder.map(|holder| format!("it stands for {:?} too", holder.label));
            if let Some(obstacle) = conflict.or_else(|| slot.obstacle(queue, loan, loans)) {
                let new = &loan.allocation.label;
                let old = &slot.label;
                let problem = format!("{new:?} cannot take the place that {old:?} had when the graph was recorded");
                return Err(Error::invalid(format!(
                    "{problem}: {obstacle}; pass a like array, or record the graph again"
                )));
            }
        }
        Ok(assignment)
    }
}

impl Slot {
    fn own_position(&self, loans: &[Loan]) -> Option<usize> {
        loans.iter().position(|loan| loan.allocation.id == self.id)
    }

    /// Says why the loan cannot have this slot, if it cannot. The recorded extents and strides must hold for it.
    fn obstacle(&self, queue: &Queue, loan: &Loan, loans: &[Loan]) -> Option<String> {
        let own = || self.own_position(loans).map(|position| &loans[position].parameters);
        let parameters = match self.parameters.as_ref().or_else(own) {
            Some(needed) if *needed != loan.parameters => {
                Some(format!("its first indices, capacity or shapes are {:?}, not {needed:?}", loan.parameters))
            }
            None if !loan.parameters.is_empty() => Some("it has replaced a container before the first run".into()),
            _ => None,
        };
        loan.allocation.obstacle(queue).or_else(|| loan.allocation.form.difference(&self.form)).or(parameters)
    }

    fn missing(&self) -> Error {
        let (verb, reference) = if self.is_written { ("writes", "&mut") } else { ("reads", "&") };
        let remedy = "and swap references only after the first run; record the graph again if that array was dropped";
        Error::invalid(format!("the graph {verb} {:?}; pass a `{reference}` to it to `run`, {remedy}", self.label))
    }
}

fn ambiguous() -> Error {
    let problem = "this call of `run` lists the graph's arrays in another order than the last one, which may or may not mean a swap";
    Error::invalid(format!("{problem}; keep to one order, and exchange arrays with `std::mem::swap`"))
}
