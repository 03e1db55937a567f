//! Derivatives of a sequence of launches. `granum_ir::derivative` makes the kernels, and this module runs them.

mod call;
mod check;
mod collective;
mod custom;
#[cfg(test)]
mod fuzz;
mod gradients;
mod launches;
mod ledger;
mod numbers;
mod record;
mod replay;
mod rule;
mod runner;
mod shadows;
mod source;
mod submit;
mod sweep;
mod variables;
mod window;

pub use check::check_gradient;
pub use gradients::{Gradients, Tangents};
pub use rule::{Point, Rule};
pub use variables::Variables;

use crate::array::raw::Space;
use crate::array::{Array, View};
use crate::error::{Error, Result};
use crate::language::{Element, Real};
use crate::queue::Queue;
use call::{Argument, Counters};
use numbers::{Numbers, Watched};
use record::{Recorder, interval};
use runner::Runner;
use source::Floats;
use std::fmt;
use window::Window;

/// Runs launches as a [`Queue`] does, and remembers them, so that it can give their derivatives.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let x = Array::from_slice(&q, "x", [3], &[2.0, 3.0, 4.0])?;
/// let mut y = Array::<f64, 1>::zeros(&q, "y", [3])?;
///
/// let mut tape = granum::Tape::new(&q);
/// tape.parallel_for("square", 0..3, kernel!(|i| y[i] = x[i] * x[i]))?;
/// let loss = tape.parallel_reduce("loss", 0..3, Sum, kernel!(|i| y[i]))?;
/// let dx = tape.backward()?.of(&x)?;
/// assert_eq!((loss, dx.to_vec()?), (29.0, vec![4.0, 6.0, 8.0]));
/// # Ok::<(), granum::Error>(())
/// ```
///
/// It borrows no array, and keeps alive those whose values it needs. What does not pass through it is a constant.
/// `docs/gradients.md` in the repository has the rules.
#[doc(alias("autodiff", "adjoint", "GradientTape"))]
pub struct Tape<'a> {
    runner: Runner,
    recorder: Recorder<'a>,
    counters: Counters,
    numbers: Numbers,
    totals: Vec<Total>,
    /// The numbers of the calls that every sweep makes, in order.
    collectives: Vec<usize>,
    /// The error of a step that may have run in part.
    failure: Option<Error>,
    /// Whether a step has been noted and has not ended, as after a panic.
    is_within_step: bool,
    is_within_loop: bool,
}

/// That of a reduction or a scan.
struct Total {
    argument: Argument,
    floats: Floats,
    /// The number of the calls that lead to it.
    end: usize,
    is_of_scan: bool,
    is_on_host: bool,
}

impl<'a> Tape<'a> {
    /// An empty tape, whose launches and derivatives run on `q`.
    pub fn new(q: &Queue) -> Tape<'a> {
        Tape {
            runner: Runner::new(q),
            recorder: Recorder::default(),
            counters: Counters::default(),
            numbers: Numbers::default(),
            totals: Vec::new(),
            collectives: Vec::new(),
            failure: None,
            is_within_step: false,
            is_within_loop: false,
        }
    }

    /// The queue of the tape. What runs on that directly is not recorded.
    pub fn queue(&self) -> &Queue {
        &self.runner.q
    }

    /// Makes the tape follow a number that its kernels will capture: this variable or field itself, and not a copy.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let stiffness = 3.0;
    /// let mut tape = granum::Tape::new(&q);
    /// tape.watch(&stiffness)?;
    /// tape.parallel_reduce("energy", 0..4, Sum, kernel!(|i| 0.5 * stiffness * (i * i) as f64))?;
    /// assert_eq!(tape.backward()?.of(&stiffness)?, 7.0);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a kernel on the tape has already captured that value.
    pub fn watch<T: Real + Element>(&mut self, number: &'a T) -> Result<()> {
        let address = std::ptr::from_ref(number).addr();
        let mut bits = [0];
        number.encode(&mut bits);
        let bits = (variables::floats_of::<T>()[0].1, bits[0]);
        if self.numbers.watched.iter().any(|watched| watched.address == address) {
            return Ok(());
        } else if self.numbers.has_seen(bits) {
            let value = number.to_f64();
            return Err(Error::invalid(format!(
                "a kernel on the tape has already captured {value}; watch it before the first launch"
            )));
        }
        let array = Array::full(self.queue(), "a watched number", [], bits.1)?;
        self.numbers.watched.push(Watched { address, bits, array, copied_in: None, is_captured: false });
        Ok(())
    }

    /// Runs `step` for each number below `steps`, and keeps the state only now and then. A sweep computes the others again.
    ///
    /// `step` is called once for each number. 10,000 steps take the memory of about 70 states, and a sweep runs each of
    /// their launches twice more. Up to 1024 steps it runs them once more, and up to 32 it does not.
    pub fn checkpointed(
        &mut self,
        steps: usize,
        mut step: impl FnMut(&mut Tape<'a>, usize) -> Result<()>,
    ) -> Result<()> {
        // An inner loop is a part of one step of the outer one.
        let Some(interval) = interval(steps).filter(|_| !self.is_within_loop) else {
            return (0..steps).try_for_each(|number| step(self, number));
        };
        self.is_within_loop = true;
        let outcome = (0..steps).try_for_each(|number| {
            self.recorder.begin_step(number, interval);
            step(self, number)
        });
        self.is_within_loop = false;
        self.recorder.is_in_segment = false;
        outcome
    }

    /// A view that a rule or a sweep is given.
    fn window<T: Element, const N: usize>(&self, view: &View<T, N>) -> Result<Window> {
        let on_host = || format!("this is the host's copy of {:?}; pass the array itself", view.label());
        match (view.raw.space != Space::Device).then(on_host).or_else(|| view.allocation().obstacle(self.queue())) {
            Some(obstacle) => Err(Error::invalid(format!("the tape cannot use an array: {obstacle}"))),
            None => Ok(Window::of(&view.raw)),
        }
    }

    /// Ends a step that has been noted, and has written these windows.
    fn conclude(&mut self, written: &[Window], outcome: Result<()>) -> Result<()> {
        self.is_within_step = false;
        written.iter().for_each(|window| self.runner.ledger.catch_up(&window.memory));
        outcome.inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn refuse_if_broken(&self) -> Result<()> {
        let cause =
            self.failure.as_ref().map(Error::to_string).or_else(|| self.is_within_step.then(|| "it panicked".into()));
        cause.map_or(Ok(()), |cause| {
            Err(Error::invalid(format!("a step of the tape has failed ({cause}); begin a new tape")))
        })
    }
}

impl fmt::Debug for Tape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tape({})", self.queue().device())
    }
}
