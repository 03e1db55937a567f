//! Steps whose derivatives the user gives.

use super::source::Floats;
use super::variables::floats_of;
use super::window::Window;
use crate::array::{SliceMut, View, cell};
use crate::error::Result;
use crate::language::Element;
use granum_ir::derivative::Mode;
use std::array::from_fn;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

/// A step from `K` arrays to one, and its derivatives. [`Tape::custom`](super::Tape::custom) runs it.
///
/// Each method finds zeros in its results, and must give the same whenever it is called with the same. A
/// complex number counts as two real ones, so the transpose of a complex matrix is its conjugate transpose.
pub trait Rule<T, const N: usize, U, const M: usize, const K: usize> {
    /// Computes the output. A [checkpointed](super::Tape::checkpointed) loop calls it again, on other arrays.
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

pub(super) struct Typed<R, T, const N: usize, U, const M: usize>(pub R, pub PhantomData<(T, U)>);

/// What the kinds of step share, with types.
pub(super) trait Step<T, const N: usize, U, const M: usize> {
    const NEEDS_VALUES: bool = false;
    const IS_IN_PLACE: bool = false;
    fn run(&mut self, output: &mut View<U, M>, inputs: &[&View<T, N>]) -> Result<()>;
    fn derive(
        &mut self,
        mode: Mode,
        point: Option<(&[&View<T, N>], &View<U, M>)>,
        output: &mut View<U, M>,
        inputs: &mut [Option<SliceMut<T, N>>],
    ) -> Result<()>;
}

pub(super) struct Custom<R, const K: usize>(pub R);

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

pub(super) struct Linear<F, G>(pub F, pub G);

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

pub(super) struct InPlace<F, G>(pub F, pub G);

impl<F, G, U, const M: usize> Step<U, M, U, M> for InPlace<F, G>
where
    F: FnMut(&mut View<U, M>) -> Result<()>,
    G: FnMut(&mut View<U, M>) -> Result<()>,
{
    const IS_IN_PLACE: bool = true;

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
        if !R::IS_IN_PLACE {
            output.fill(cell::zeroed())?;
        }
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

/// It is empty only until the rule's first run is over.
pub(super) type RuleCell<'a> = Rc<RefCell<Option<Box<dyn AnyRule + 'a>>>>;
