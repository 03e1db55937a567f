//! Steps whose derivatives the user gives.

use super::Tape;
use super::call::Work;
use super::gradients::{floats_of, require_plain};
use super::record::{Entry, Holder};
use super::shadows::Use;
use super::source::Floats;
use super::sweep::{Demand, Sweep};
use super::window::Window;
use crate::array::{SliceMut, View, cell};
use crate::error::Result;
use crate::language::Element;
use granum_ir::derivative::{Mode, Operand, Usage};
use granum_ir::ir::ArrayId;
use std::array::from_fn;
use std::cell::RefCell;
use std::marker::PhantomData;

/// A step from `K` arrays to one, and its derivatives. [`Tape::custom`] runs it.
///
/// Each method must overwrite all elements of its results, and give the same whenever it is called with the same. A
/// complex number counts as two real ones, so the transpose of a complex matrix is its conjugate transpose.
pub trait Rule<T, const N: usize, U, const M: usize, const K: usize> {
    /// Computes the output. A [checkpointed](Tape::checkpointed) loop calls it again, on other arrays.
    fn run(&mut self, output: &mut View<U, M>, inputs: [&View<T, N>; K]) -> Result<()>;

    /// Multiplies `seed` by the transposed Jacobian, for each input that has a gradient here.
    fn backward(
        &mut self,
        at: Point<T, N, U, M, K>,
        gradients: [Option<&mut View<T, N>>; K],
        seed: &View<U, M>,
    ) -> Result<()>;

    /// Multiplies the tangents of the inputs by the Jacobian. One that is absent is zero.
    fn forward(
        &mut self,
        at: Point<T, N, U, M, K>,
        result: &mut View<U, M>,
        tangents: [Option<&View<T, N>>; K],
    ) -> Result<()>;
}

/// The values at which a [`Rule`] is differentiated.
#[non_exhaustive]
pub struct Point<'a, T, const N: usize, U, const M: usize, const K: usize> {
    /// As [`Rule::run`] got them.
    pub inputs: [&'a View<T, N>; K],
    /// As it left that.
    pub output: &'a View<U, M>,
}

/// A rule without its types. Each list has the output, and then the inputs.
///
/// The methods are unsafe: the windows must have the shapes and the types of the first run, and be the tape's own.
pub(super) trait AnyRule {
    unsafe fn run(&mut self, windows: &[Window]) -> Result<()>;

    /// `point` has the inputs and then the output, unless the rule is linear. It writes the shadows of one side.
    unsafe fn derive(&mut self, mode: Mode, point: &[Window], shadows: &[Option<Window>]) -> Result<()>;

    /// Zeroes a shadow of the output.
    unsafe fn clear(&self, shadow: &Window) -> Result<()>;

    fn floats_of_inputs(&self) -> Floats;
}

struct Typed<R, T, const N: usize, U, const M: usize>(R, PhantomData<(T, U)>);

/// What the kinds of step share, with types.
trait Step<T, const N: usize, U, const M: usize> {
    const NEEDS_VALUES: bool = false;
    fn run(&mut self, output: &mut View<U, M>, inputs: &[&View<T, N>]) -> Result<()>;
    fn derive(
        &mut self,
        mode: Mode,
        point: Option<(&[&View<T, N>], &View<U, M>)>,
        output: &mut View<U, M>,
        inputs: &mut [Option<SliceMut<T, N>>],
    ) -> Result<()>;
}

struct Custom<R, const K: usize>(R);

impl<R: Rule<T, N, U, M, K>, T: Element, const N: usize, U, const M: usize, const K: usize> Step<T, N, U, M>
    for Custom<R, K>
{
    const NEEDS_VALUES: bool = true;

    fn run(&mut self, output: &mut View<U, M>, inputs: &[&View<T, N>]) -> Result<()> {
        self.0.run(output, from_fn(|k| inputs[k]))
    }

    fn derive(
        &mut self,
        mode: Mode,
        point: Option<(&[&View<T, N>], &View<U, M>)>,
        output: &mut View<U, M>,
        inputs: &mut [Option<SliceMut<T, N>>],
    ) -> Result<()> {
        let (values, result) = point.expect("it needs values");
        let at = Point { inputs: from_fn(|k| values[k]), output: result };
        let mut inputs = inputs.iter_mut();
        let inputs: [_; K] = from_fn(|_| inputs.next().and_then(|input| input.as_deref_mut()));
        match mode {
            Mode::Reverse => self.0.backward(at, inputs, output),
            _ => self.0.forward(at, output, inputs.map(|input| input.map(|input| &*input))),
        }
    }
}

struct Linear<F, G>(F, G);

impl<F, G, T: Element, const N: usize, U, const M: usize> Step<T, N, U, M> for Linear<F, G>
where
    F: FnMut(&mut View<U, M>, &View<T, N>) -> Result<()>,
    G: FnMut(&mut View<T, N>, &View<U, M>) -> Result<()>,
{
    fn run(&mut self, output: &mut View<U, M>, inputs: &[&View<T, N>]) -> Result<()> {
        self.0(output, inputs[0])
    }

    fn derive(
        &mut self,
        mode: Mode,
        _: Option<(&[&View<T, N>], &View<U, M>)>,
        output: &mut View<U, M>,
        inputs: &mut [Option<SliceMut<T, N>>],
    ) -> Result<()> {
        let input = inputs[0].as_deref_mut().expect("some input varies");
        if mode == Mode::Reverse { self.1(input, output) } else { self.0(output, input) }
    }
}

struct InPlace<F, G>(F, G);

impl<F, G, U, const M: usize> Step<U, M, U, M> for InPlace<F, G>
where
    F: FnMut(&mut View<U, M>) -> Result<()>,
    G: FnMut(&mut View<U, M>) -> Result<()>,
{
    fn run(&mut self, output: &mut View<U, M>, _: &[&View<U, M>]) -> Result<()> {
        self.0(output)
    }

    fn derive(
        &mut self,
        mode: Mode,
        _: Option<(&[&View<U, M>], &View<U, M>)>,
        output: &mut View<U, M>,
        _: &mut [Option<SliceMut<U, M>>],
    ) -> Result<()> {
        if mode == Mode::Reverse { self.1(output) } else { self.0(output) }
    }
}

impl<R: Step<T, N, U, M>, T: Element, const N: usize, U: Element, const M: usize> AnyRule for Typed<R, T, N, U, M> {
    unsafe fn run(&mut self, windows: &[Window]) -> Result<()> {
        // SAFETY: as the caller promises.
        let (mut output, inputs) =
            unsafe { (windows[0].typed(), Vec::from_iter(windows[1..].iter().map(|input| input.typed()))) };
        self.0.run(&mut output, &Vec::from_iter(inputs.iter().map(|input| &**input)))
    }

    unsafe fn derive(&mut self, mode: Mode, point: &[Window], shadows: &[Option<Window>]) -> Result<()> {
        // SAFETY: as the caller promises. Any bits are valid elements of these types.
        unsafe {
            let values: Vec<_> = point.iter().take(shadows.len() - 1).map(|input| input.typed::<T, N>()).collect();
            let values: Vec<_> = values.iter().map(|input| &**input).collect();
            let result = point.last().map(|output| output.typed::<U, M>());
            let mut output = shadows[0].as_ref().expect("the output varies").typed();
            let mut inputs: Vec<_> =
                shadows[1..].iter().map(|input| input.as_ref().map(|input| input.typed())).collect();
            self.0.derive(mode, result.as_deref().map(|result| (&values[..], result)), &mut output, &mut inputs)
        }
    }

    unsafe fn clear(&self, shadow: &Window) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { shadow.typed::<U, M>() }.fill(cell::zeroed())
    }

    fn floats_of_inputs(&self) -> Floats {
        floats_of::<T>()
    }
}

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
        self.step(label, output, &inputs, false, Custom(rule))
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
        self.step(label, output, &[input], false, Linear(map, transpose))
    }

    /// As [`linear`](Self::linear), for a map that changes one array, as the exchange of a halo does.
    pub fn linear_in_place<T: Element, const N: usize>(
        &mut self,
        label: &str,
        array: &mut View<T, N>,
        map: impl FnMut(&mut View<T, N>) -> Result<()> + 'a,
        transpose: impl FnMut(&mut View<T, N>) -> Result<()> + 'a,
    ) -> Result<()> {
        self.step(label, array, &[], true, InPlace(map, transpose))
    }

    fn step<T: Element, const N: usize, U: Element, const M: usize, S: Step<T, N, U, M> + 'a>(
        &mut self,
        label: &str,
        output: &mut View<U, M>,
        inputs: &[&View<T, N>],
        is_in_place: bool,
        step: S,
    ) -> Result<()> {
        require_plain::<U>(output.label())?;
        inputs.iter().try_for_each(|input| require_plain::<T>(input.label()))?;
        let mut windows = vec![self.window(output)?];
        inputs.iter().try_for_each(|input| self.window(input).map(|window| windows.push(window)))?;
        let mut rule = Typed(step, PhantomData::<(T, U)>);
        // SAFETY: the windows are of the views, which are borrowed.
        unsafe {
            let cell = self.note_rule(label, &windows, is_in_place, S::NEEDS_VALUES)?;
            let outcome = rule.0.run(output, inputs);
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
        let holder = |argument: &super::call::Argument| Holder::of(&windows[call.position(argument.operand)]);
        // SAFETY: as the caller promises.
        let noted = unsafe { self.recorder.note(&self.runner.q, std::slice::from_ref(&call), &holder) };
        // A rule that panics leaves its step half done.
        self.conclude(&[], noted).map(|()| self.is_within_step = true).map(|()| cell)
    }
}

/// It is empty only until the rule's first run is over.
pub(super) type RuleCell<'a> = std::rc::Rc<RefCell<Option<Box<dyn AnyRule + 'a>>>>;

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
        let varies = |argument: &super::call::Argument| demand.varied.contains(&argument.operand);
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
            if has_source {
                rule.derive(self.mode, &point, &shadows)?;
            }
            if !is_in_place && varies(output) && (is_reverse || !has_source) {
                rule.clear(&self.shadows.window(output, Use::Change)?)?;
            }
            sums.iter().try_for_each(|(input, term)| {
                runner.add(&call.label, &self.shadows.window(input, Use::Change)?, term, &rule.floats_of_inputs())
            })
        }
    }
}
