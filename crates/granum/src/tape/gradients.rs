//! Asks a tape for derivatives.

use super::Tape;
use super::call::Argument;
use super::shadows::{Shadows, Use};
use super::sweep::Sweep;
use super::variables::{Asked, Sealed, Variables, floats_of, require_plain};
use super::window::{Placement, Window};
use crate::array::View;
use crate::error::{Error, ErrorKind, Result};
use crate::language::{Element, Real};
use granum_ir::derivative::{Mode, Operand};
use granum_ir::ir::Scalar;
use std::fmt;

/// The derivatives of a tape's result by its inputs, from [`Tape::backward`] or [`Tape::backward_from`].
#[must_use = "nothing is computed until `of` is called"]
pub struct Gradients<'t, 'a>(Seeded<'t, 'a>);

/// The derivatives of a tape's results in one direction, from [`Tape::forward`] or [`Tape::forward_by`].
#[must_use = "nothing is computed until `of` is called"]
pub struct Tangents<'t, 'a>(Seeded<'t, 'a>);

struct Seeded<'t, 'a> {
    tape: &'t Tape<'a>,
    mode: Mode,
    /// Each argument with its derivative, which is borrowed, or is the float one of this type.
    seeds: Vec<(Argument, Result<Window, Scalar>)>,
    /// The number of the calls that matter.
    end: usize,
}

impl<'a> Tape<'a> {
    /// The derivatives of the total of the last reduction. [`Gradients::of`] computes them.
    ///
    /// # Errors
    /// If the tape has no reduction, or the last one's value does not have exactly one float.
    pub fn backward(&self) -> Result<Gradients<'_, 'a>> {
        let (total, ty, end) = self.last_total()?;
        Ok(Gradients(Seeded { tape: self, mode: Mode::Reverse, seeds: vec![(total, Err(ty))], end }))
    }

    /// The derivatives of the sum of `seed[i] * output[i]`, for `output` as the tape has left it. That is the product of
    /// the seed with the Jacobian.
    ///
    /// # Errors
    /// If the tape has not seen `output`, or the shapes differ.
    pub fn backward_from<'t, T: Element, const N: usize>(
        &'t self,
        output: &View<T, N>,
        seed: &'t View<T, N>,
    ) -> Result<Gradients<'t, 'a>> {
        Gradients(self.unseeded(Mode::Reverse)).and(output, seed)
    }

    /// The derivatives along `direction`, by `input` as the tape first saw it. That is the product of the Jacobian with the
    /// direction. [`Tangents::of`] computes them, and a tape can give any number of such products.
    ///
    /// # Errors
    /// If the tape has not seen `input`, or the shapes differ.
    pub fn forward<'t, T: Element, const N: usize>(
        &'t self,
        input: &View<T, N>,
        direction: &'t View<T, N>,
    ) -> Result<Tangents<'t, 'a>> {
        Tangents(self.unseeded(Mode::Forward)).and(input, direction)
    }

    /// The derivatives by one [watched](Self::watch) number.
    pub fn forward_by<T: Real + Element>(&self, number: &T) -> Result<Tangents<'_, 'a>> {
        let seeds = vec![(self.number(number)?, Err(floats_of::<T>()[0].1))];
        Ok(Tangents(Seeded { seeds, ..self.unseeded(Mode::Forward) }))
    }

    fn unseeded(&self, mode: Mode) -> Seeded<'_, 'a> {
        Seeded { tape: self, mode, seeds: Vec::new(), end: self.counters.calls }
    }

    /// Its one float, the type of that, and the number of the calls that lead to it.
    fn last_total(&self) -> Result<(Argument, Scalar, usize)> {
        let missing =
            || Error::invalid("the tape has no reduction; run one on it, or name an array with `backward_from`");
        let last = self.totals.iter().rfind(|total| !total.is_of_scan).ok_or_else(missing)?;
        let &[(offset, ty)] = &last.floats[..] else {
            return Err(Error::invalid(format!(
                "the total of {:?} has {} floats, and a gradient needs one; keep it on the device with \
                 `parallel_reduce_into`, and reduce the one that you want",
                last.argument.variable.label,
                last.floats.len()
            )));
        };
        let placement = Placement { offset: offset as u64, ..Placement::dense(ty.bytes(), &[]) };
        Ok((Argument { placement, ..last.argument.clone() }, ty, last.end))
    }

    pub(super) fn argument<T: Element, const N: usize>(&self, view: &View<T, N>) -> Result<Argument> {
        let label = view.label();
        require_plain::<T>(label)?;
        let Window { memory, placement } = self.window(view)?;
        let unseen = || {
            Error::invalid(format!(
                "the tape has not seen {label:?}; name an array that its kernels capture and not a copy, or `include` it \
                 if it may have no part in them"
            ))
        };
        let variable = self.runner.ledger.variable(&memory).ok_or_else(unseen)?.clone();
        if placement.may_repeat() {
            return Err(Error::invalid(format!(
                "{label:?} has no derivative, because several of its indices give one element; pass a copy"
            )));
        }
        Ok(Argument { operand: Operand::Total, variable, placement })
    }

    pub(super) fn number<T: Real + Element>(&self, number: &T) -> Result<Argument> {
        let value = number.to_f64();
        let watched = self.numbers.watched.iter().find(|watched| watched.address == std::ptr::from_ref(number).addr());
        let problem = match watched {
            None => "the tape does not watch its variable; call `watch` before the first launch".into(),
            Some(watched) if let Some(kernel) = &watched.copied_in => format!(
                "{kernel} captures the same value in a slice or in a variable that is not watched, and that may be a \
                 copy; pass a reference in place of a copy, watch another number too, or keep this one in an array of rank 0"
            ),
            Some(watched) if !watched.is_captured => {
                "no kernel on the tape captures its variable, and what the host computes from it is a constant; compute \
                 that in the kernel"
                    .into()
            }
            Some(watched) => {
                let window = watched.window();
                let variable = self.runner.ledger.variable(&window.memory).expect("it has been captured").clone();
                return Ok(Argument { operand: Operand::Total, variable, placement: window.placement });
            }
        };
        Err(Error::new(ErrorKind::InvalidInput, format!("there is no derivative by the number {value}: {problem}")))
    }
}

impl<'t> Seeded<'t, '_> {
    fn and<T: Element, const N: usize>(mut self, view: &View<T, N>, seed: &'t View<T, N>) -> Result<Self> {
        let argument = self.tape.argument(view)?;
        if view.shape() != seed.shape() {
            let [own, given] =
                [view, seed].map(|array| format!("{:?} has the shape {:?}", array.label(), array.shape()));
            return Err(Error::invalid(format!("{own}, but {given}; give one number for each element")));
        }
        if self
            .seeds
            .iter()
            .any(|(other, _)| other.id() == argument.id() && other.placement.may_overlap(&argument.placement))
        {
            return Err(Error::invalid(format!(
                "{:?} has two seeds that may overlap; give one for the whole of it",
                view.label()
            )));
        }
        if self.mode == Mode::Reverse {
            drop(self.tape.runner.ledger.hold(view.allocation())?);
            self.end = self.tape.counters.calls;
        }
        self.seeds.push((argument, Ok(self.tape.window(seed)?)));
        Ok(self)
    }

    fn of<V: Sealed>(&self, variables: V) -> Result<V::Derivative> {
        let mut asked = Asked(Default::default());
        variables.find(self.tape, &mut asked)?;
        // SAFETY: they have just been found.
        unsafe { variables.read(&mut self.sweep(&asked)?, &mut asked) }
    }

    fn sweep(&self, asked: &Asked) -> Result<Shadows> {
        let tape = self.tape;
        tape.refuse_if_broken()?;
        let seeded = self.seeds.iter().map(|seed| seed.0.id()).collect();
        let asked = asked.0.iter().map(Argument::id).collect();
        let ends = if self.mode == Mode::Reverse { [asked, seeded] } else { [seeded, asked] };
        // Another tape's result may come behind a collective step that follows this one's.
        let end = tape.collectives.last().map_or(self.end, |last| self.end.max(last + 1));
        let mut sweep = Sweep::new(&tape.runner, self.mode, &tape.recorder.blocks, end, &tape.collectives, ends)?;
        let leaks = tape.totals.iter().filter(|total| total.is_on_host && sweep.varied.contains(&total.argument.id()));
        let mut leaks =
            leaks.filter_map(|total| tape.numbers.leak((total.end - 1, &total.argument.variable.label), end));
        leaks.next().map_or(Ok(()), Err)?;
        for (argument, seed) in &self.seeds {
            // SAFETY: a seed has its argument's shape and type, and is borrowed. A shadow is the sweep's own.
            unsafe {
                match seed {
                    Ok(window) => sweep.shadows.seed(argument, window),
                    Err(Scalar::F32) => sweep.shadows.window(argument, Use::Change)?.typed::<f32, 0>().fill(1.0),
                    Err(_) => sweep.shadows.window(argument, Use::Change)?.typed::<f64, 0>().fill(1.0),
                }
            }?;
        }
        sweep.run(&tape.recorder.blocks).and(tape.runner.flush()).map(|()| sweep.shadows)
    }
}

impl<'t> Gradients<'t, '_> {
    /// Adds the sum of `seed[i] * output[i]` to what is differentiated, as in [`Tape::backward_from`].
    pub fn and<T: Element, const N: usize>(self, output: &View<T, N>, seed: &'t View<T, N>) -> Result<Self> {
        self.0.and(output, seed).map(Gradients)
    }

    /// The derivative by each element of the inputs, as the tape first saw them.
    ///
    /// Each call runs the tape backwards, and computes only what these inputs need. So ask for several in one tuple.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported), with the line, if the result depends on something that has no
    /// derivative. [`InvalidInput`](ErrorKind::InvalidInput) if the tape has not seen an input, or if values that it needs
    /// have been changed behind its back.
    pub fn of<V: Variables>(&self, inputs: V) -> Result<<V as Variables>::Derivative> {
        self.0.of(inputs)
    }
}

impl<'t> Tangents<'t, '_> {
    /// Moves another input too, as in [`Tape::forward`].
    pub fn and<T: Element, const N: usize>(self, input: &View<T, N>, direction: &'t View<T, N>) -> Result<Self> {
        self.0.and(input, direction).map(Tangents)
    }

    /// The derivative of each element of the outputs, as the tape has left them. Each call runs the tape forwards.
    ///
    /// # Errors
    /// As [`Gradients::of`].
    pub fn of<V: Variables>(&self, outputs: V) -> Result<<V as Variables>::Derivative> {
        self.0.of(outputs)
    }

    /// The derivative of the total of the last reduction.
    ///
    /// # Errors
    /// As [`Tape::backward`] and [`Gradients::of`].
    pub fn of_total(&self) -> Result<f64> {
        let (total, ty, _) = self.0.tape.last_total()?;
        let window = self.0.sweep(&Asked([total.clone()].into()))?.window(&total, Use::Read)?;
        // SAFETY: it holds one number of this type.
        unsafe {
            if ty == Scalar::F32 {
                window.typed::<f32, 0>().get().map(f64::from)
            } else {
                window.typed::<f64, 0>().get()
            }
        }
    }
}

impl fmt::Debug for Gradients<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gradients").finish_non_exhaustive()
    }
}

impl fmt::Debug for Tangents<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tangents").finish_non_exhaustive()
    }
}
