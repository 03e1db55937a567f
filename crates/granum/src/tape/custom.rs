//! Runs steps that have [rules](super::rule), on the tape and in a sweep.

use super::Tape;
use super::call::{Argument, Work};
use super::record::{Entry, Holder};
use super::rule::{AnyRule, Custom, InPlace, Linear, Rule, RuleCell, Step, Typed};
use super::shadows::Use;
use super::sweep::{Demand, Sweep};
use super::variables::require_plain;
use super::window::Window;
use crate::array::View;
use crate::array::cell::zeroed;
use crate::error::Result;
use crate::language::Element;
use granum_ir::derivative::{Mode, Operand, Usage};
use granum_ir::ir::ArrayId;
use std::marker::PhantomData;

impl<'a> Tape<'a> {
    /// Runs a step that has derivatives of its own, such as a solver. Its launches are made on the queue.
    ///
    /// # Errors
    /// Whatever the rule returns, now or in a sweep.
    pub fn custom<T: Element, const N: usize, U: Element, const M: usize, const K: usize>(
        &mut self,
        label: &str,
        output: &mut View<U, M>,
        inputs: [&View<T, N>; K],
        rule: impl Rule<T, N, U, M, K> + 'a,
    ) -> Result<()> {
        self.step(label, output, &inputs, Custom(rule))
    }

    /// Runs `map(output, input)`, which is linear. `transpose(gradient, seed)` goes the other way. Both are as the methods
    /// of a [`Rule`].
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let x = Array::from_slice(&q, "x", [3], &[1.0, 2.0, 3.0])?;
    /// let mut y = Array::<f64, 1>::zeros(&q, "y", [3])?;
    /// let reverse = |to: &mut View<f64, 1>, from: &View<f64, 1>| to.copy_from(&from.slice((0..3).rev()));
    /// let mut tape = granum::Tape::new(&q);
    /// tape.linear("reverse", &mut y, &x, reverse, reverse)?;
    /// tape.parallel_reduce("loss", 0..3, Sum, kernel!(|i| i as f64 * y[i]))?;
    /// assert_eq!(tape.backward()?.of(&x)?.to_vec()?, [2.0, 1.0, 0.0]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn linear<T: Element, const N: usize, U: Element, const M: usize>(
        &mut self,
        label: &str,
        output: &mut View<U, M>,
        input: &View<T, N>,
        map: impl FnMut(&mut View<U, M>, &View<T, N>) -> Result<()> + 'a,
        transpose: impl FnMut(&mut View<T, N>, &View<U, M>) -> Result<()> + 'a,
    ) -> Result<()> {
        self.step(label, output, &[input], Linear(map, transpose))
    }

    /// As [`linear`](Self::linear), for a map that changes one array, as the exchange of a halo does.
    pub fn linear_in_place<T: Element, const N: usize>(
        &mut self,
        label: &str,
        array: &mut View<T, N>,
        map: impl FnMut(&mut View<T, N>) -> Result<()> + 'a,
        transpose: impl FnMut(&mut View<T, N>) -> Result<()> + 'a,
    ) -> Result<()> {
        self.step(label, array, &[], InPlace(map, transpose))
    }

    fn step<T: Element, const N: usize, U: Element, const M: usize, S: Step<T, N, U, M> + 'a>(
        &mut self,
        label: &str,
        output: &mut View<U, M>,
        inputs: &[&View<T, N>],
        step: S,
    ) -> Result<()> {
        require_plain::<U>(output.label())?;
        inputs.iter().try_for_each(|input| require_plain::<T>(input.label()))?;
        let mut windows = vec![self.window(output)?];
        inputs.iter().try_for_each(|input| self.window(input).map(|window| windows.push(window)))?;
        let mut rule = Typed(step, PhantomData::<(T, U)>);
        // SAFETY: the windows are of the views, which are borrowed.
        unsafe {
            let cell = self.note_rule(label, &windows, S::IS_IN_PLACE, S::NEEDS_VALUES)?;
            let cleared = if S::IS_IN_PLACE { Ok(()) } else { output.fill(zeroed()) };
            let outcome = cleared.and_then(|()| rule.0.run(output, inputs));
            *cell.borrow_mut() = Some(Box::new(rule));
            self.conclude(&windows[..1], outcome)?;
            let result = Holder::Changing(windows[0].clone(), false);
            let kept = if S::NEEDS_VALUES { self.recorder.note_result(&self.runner.q, result) } else { Ok(()) };
            self.conclude(&[], kept)
        }
    }

    /// Gives the place for the rule, which runs first.
    ///
    /// # Safety
    /// The windows must be borrowed.
    unsafe fn note_rule(
        &mut self,
        label: &str,
        windows: &[Window],
        is_in_place: bool,
        needs_values: bool,
    ) -> Result<RuleCell<'a>> {
        self.refuse_if_broken()?;
        let operands: Vec<_> = (0..windows.len()).map(|k| Operand::Array(ArrayId::new(k))).collect();
        let argument = |(&operand, window)| self.runner.ledger.argument(&mut self.counters, operand, window);
        let arguments = operands.iter().zip(windows).map(argument).collect::<Result<_>>()?;
        let loads = operands[usize::from(!is_in_place)..].to_vec();
        let needs = if needs_values { loads.clone() } else { Vec::new() };
        let cell = RuleCell::default();
        let work = Work::Rule(cell.clone(), Usage { loads, writes: vec![operands[0]], needs });
        let call = self.counters.call(&label.into(), arguments, work);
        let holder = |argument: &Argument| Holder::of(&windows[call.position(argument.operand)]);
        // SAFETY: as the caller promises.
        let noted = unsafe { self.recorder.note(&self.runner.q, std::slice::from_ref(&call), &holder) };
        // A rule that panics leaves its step half done.
        self.conclude(&[], noted).map(|()| self.is_within_step = true).map(|()| cell)
    }
}

impl Sweep<'_> {
    pub(super) fn rule(
        &mut self,
        Entry { call, values }: &Entry,
        rule: &mut dyn AnyRule,
        demand: &Demand,
    ) -> Result<()> {
        let runner = self.runner;
        runner.flush()?;
        let [output, inputs @ ..] = &call.arguments[..] else { unreachable!("a rule has an output") };
        let varies = |argument: &Argument| demand.varied.contains(&argument.operand);
        // The rule might write a user's array while it reads that here.
        let point = values.iter().flatten().map(|kept| runner.duplicate(&kept.borrow())).collect::<Result<Vec<_>>>()?;
        let is_in_place = call.usage().loads.contains(&output.operand);
        let is_reverse = self.mode == Mode::Reverse;
        let usage = if is_reverse && !is_in_place { Use::Read } else { Use::Change };
        let mut shadows = vec![Some(self.shadows.window(output, usage)?)];
        let mut sums = Vec::new();
        for input in inputs {
            shadows.push(match () {
                () if !varies(input) => None,
                () if !is_reverse => Some(self.shadows.window(input, Use::Read)?),
                () if !self.shadows.has(input) => Some(self.shadows.window(input, Use::Change)?),
                () => Some(
                    sums.push_mut((input, Window::new(&runner.q, &call.label, input.placement.packed(), true)?))
                        .1
                        .clone(),
                ),
            });
        }
        let has_source = is_in_place || inputs.iter().any(varies);
        // SAFETY: all mirror the rule's views. Those that it writes are the tape's own, and apart from all others.
        unsafe {
            let clears = !is_in_place && varies(output);
            if clears && !is_reverse {
                rule.clear(&self.shadows.window(output, Use::Change)?)?;
            }
            if has_source {
                rule.derive(self.mode, &point, &shadows)?;
            }
            if clears && is_reverse {
                rule.clear(&self.shadows.window(output, Use::Change)?)?;
            }
            sums.iter().try_for_each(|(input, term)| {
                runner.add(&call.label, &self.shadows.window(input, Use::Change)?, term, &rule.floats_of_inputs())
            })
        }
    }
}
