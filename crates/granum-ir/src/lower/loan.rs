//! Guards the mutable variables of closures without `move`.
//!
//! Lowering lends such a closure the variable itself. Rust may instead move the value in, or borrow only what the variable
//! points at, and then allows a new value in the variable while the closure keeps the old one. That is refused.

use super::value::{Place, Value};
use super::variable::Storage;
use super::{Frame, Lowered, Lowerer, State, reached};
use crate::source::Kind;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What one closure has borrowed.
pub(super) struct Loan {
    number: usize,
    variables: Vec<Rc<Storage>>,
    /// How many of the renewals have been looked at.
    seen: Cell<usize>,
    /// The parts of the variables that other code has renewed, and those that the closure has used.
    stale: RefCell<Vec<State>>,
    used: RefCell<Vec<State>>,
}

#[derive(Default)]
pub(super) struct Loans {
    count: usize,
    /// The parts that were pointed elsewhere, or assigned as a part of a value that may not be `Copy`.
    pub renewals: Vec<State>,
    calls: Vec<Rc<Loan>>,
}

impl Storage {
    fn has(&self, state: State) -> bool {
        match self {
            Storage::Scalar(local, _) => state == State::Local(local.id),
            Storage::Fields(_, fields) => fields.iter().any(|field| field.1.has(state)),
            Storage::Array(_, element) => element.has(state),
            Storage::Open(open) => state == open.state() || open.scalars().is_some_and(|inner| inner.has(state)),
        }
    }
}

impl Loan {
    fn add(&self, list: &RefCell<Vec<State>>, states: impl Iterator<Item = State>) {
        let mut list = list.borrow_mut();
        for state in states {
            if !list.contains(&state) && self.variables.iter().any(|variable| variable.has(state)) {
                list.push(state);
            }
        }
    }

    fn catch_up(&self, renewals: &[State]) {
        self.add(&self.stale, renewals[self.seen.replace(renewals.len())..].iter().copied());
    }
}

fn may_move(value: &Value) -> bool {
    match value {
        Value::Aggregate(Kind::Tuple | Kind::Array, _) => value.parts().any(may_move),
        other => matches!(other, Value::Aggregate(..)),
    }
}

impl Lowerer<'_> {
    /// The loan of a new closure, which has this frame.
    pub(super) fn loan(&mut self, frame: &Frame) -> Option<Rc<Loan>> {
        let storage = |place: &Place| if let Place::Local(storage, _) = place { Some(storage.clone()) } else { None };
        let variables: Vec<_> = frame.variables.iter().flatten().filter_map(storage).collect();
        if variables.is_empty() || frame.file.is_none() {
            return None;
        }
        self.loans.count += 1;
        Some(Rc::new(Loan {
            number: self.loans.count,
            variables,
            seen: Cell::new(self.loans.renewals.len()),
            // It borrows from the closure around it.
            stale: self.frame.loan.as_ref().map(|outer| outer.stale.clone()).unwrap_or_default(),
            used: RefCell::default(),
        }))
    }

    /// An assignment.
    pub(super) fn renew(&mut self, place: &Place, value: Value) -> Lowered<()> {
        let start = may_move(&value).then_some(self.touched.len());
        self.write(place, value)?;
        let touched = start.iter().flat_map(|&start| &self.touched[start..]);
        self.loans.renewals.extend(touched.filter(|(_, writes)| *writes).map(|&(state, _)| state));
        Ok(())
    }

    /// Lowers a call of a closure.
    pub(super) fn on_loan(&mut self, loan: Option<&Rc<Loan>>, call: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let Some(loan) = loan else { return call(self) };
        loan.catch_up(&self.loans.renewals);
        let start = self.touched.len();
        let result = reached(call(self))?;
        loan.seen.set(self.loans.renewals.len());
        loan.add(&loan.used, self.touched[start..].iter().map(|&(state, _)| state));
        self.loans.calls.push(loan.clone());
        self.check_loan(loan)?;
        result.ok_or(super::Stop::Diverged)
    }

    /// Lowers a loop. In it, what follows the call of an older closure also comes before the next.
    pub(super) fn repeating(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let older = self.loans.count;
        let start = self.loans.calls.len();
        let result = reached(lower(self))?;
        for loan in self.loans.calls[start..].iter().filter(|loan| loan.number <= older) {
            loan.catch_up(&self.loans.renewals);
            self.check_loan(loan)?;
        }
        result.ok_or(super::Stop::Diverged)
    }

    fn check_loan(&self, loan: &Loan) -> Lowered<()> {
        if loan.stale.borrow().iter().any(|state| loan.used.borrow().contains(state)) {
            return self.refuse(
                "this closure uses a variable that gets a new value after the closure is made; put `move` on the \
                 closure, or give the new value a variable of its own",
            );
        }
        Ok(())
    }
}
