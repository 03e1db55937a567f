//! The patterns of a tape.

use super::call::{Argument, Expansion};
use super::record::Holder;
use super::source::Source;
use super::window::{Placement, Window};
use super::{Tape, Total};
use crate::array::View;
use crate::array::allocation::Allocation;
use crate::backend::{Job, Launch};
use crate::copy::check_shapes;
use crate::error::Result;
use crate::language::{Body, DeviceType, Element, Integer, Kernel};
use crate::pattern::job::{For, Reduce, Scan};
use crate::pattern::total;
use crate::policy::{Described, Policy};
use crate::reducer::Reducer;
use granum_ir::derivative::{Operand, SLOT};
use granum_ir::ir::{Home, Kernel as Lowered};
use granum_ir::source::view_words;
use granum_macros::kernel;
use std::rc::Rc;

/// Each runs now, as the method of [`Queue`](crate::Queue) that has its name. It also fails if an array has been changed
/// outside the tape since the tape last used it. After a launch that has faulted, the tape refuses all else.
impl Tape<'_> {
    /// As [`Queue::parallel_for`](crate::Queue::parallel_for).
    #[rustfmt::skip]
    pub fn parallel_for<P: Policy>( // Wrap the closure in `kernel!(..)`.
        &mut self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()> {
        self.for_each(label, policy, kernel)
    }

    fn for_each<P: Policy, B: Body<P::Index, ()>>(
        &mut self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        let job = For::<B::Code, P::Steps> { kernel: kernel.captured(), steps: policy.steps() };
        self.launch(label, &policy.domain(), kernel.has_fast_math(), &job, &kernel.captured().addresses())
    }

    /// As [`Queue::parallel_reduce`](crate::Queue::parallel_reduce). A later kernel that needs the total must read it from
    /// the array of [`parallel_reduce_into`](Self::parallel_reduce_into).
    #[rustfmt::skip]
    pub fn parallel_reduce<P: Policy, T: DeviceType + Copy>( // Wrap the closure in `kernel!(..)`.
        &mut self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<T> {
        let total = total::Total::new(reducer);
        self.reduce(label, policy, &total, (), kernel).map(|()| self.hand_out(total.result()))
    }

    /// As [`Queue::parallel_reduce_into`](crate::Queue::parallel_reduce_into).
    #[rustfmt::skip]
    pub fn parallel_reduce_into<P: Policy, T: Element>( // Wrap the closure in `kernel!(..)`.
        &mut self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        result: &mut View<T, 0>,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<()> {
        self.reduce(label, policy, &total::Total::stored_at(reducer, result.raw.start), result, kernel)
    }

    fn reduce<P: Policy, T: DeviceType + Copy, R: Reducer<T>, V: DeviceType, B: Body<P::Index, T>>(
        &mut self,
        label: &str,
        policy: P,
        total: &total::Total<T, R>,
        target: V,
        kernel: Kernel<P::Index, T, B>,
    ) -> Result<()> {
        let job = Reduce::<B::Code, R, V, _> { kernel: kernel.captured(), total, target, steps: policy.steps() };
        self.launch(label, &policy.domain(), kernel.has_fast_math(), &job, &kernel.captured().addresses())
    }

    /// As [`Queue::parallel_scan`](crate::Queue::parallel_scan).
    #[rustfmt::skip]
    pub fn parallel_scan<I: Integer, T: DeviceType + Copy>( // Wrap the closure in `kernel!(..)`.
        &mut self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: impl Reducer<T>,
        input: Kernel<I, T, impl Body<I, T>>,
        output: Kernel<(I, T), (), impl Body<(I, T), ()>>,
    ) -> Result<T> {
        let total = total::Total::new(reducer);
        self.scan(label, range, &total, (), input, output).map(|()| self.hand_out(total.result()))
    }

    /// As [`Queue::parallel_scan_into`](crate::Queue::parallel_scan_into).
    #[rustfmt::skip]
    pub fn parallel_scan_into<I: Integer, T: Element>( // Wrap the closure in `kernel!(..)`.
        &mut self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: impl Reducer<T>,
        total: &mut View<T, 0>,
        input: Kernel<I, T, impl Body<I, T>>,
        output: Kernel<(I, T), (), impl Body<(I, T), ()>>,
    ) -> Result<()> {
        self.scan(label, range, &total::Total::stored_at(reducer, total.raw.start), total, input, output)
    }

    fn scan<I: Integer, T: DeviceType + Copy, R: Reducer<T>, V: DeviceType, B: Body<I, T>, O: Body<(I, T), ()>>(
        &mut self,
        label: &str,
        range: impl Policy<Index = I>,
        total: &total::Total<T, R>,
        target: V,
        input: Kernel<I, T, B>,
        output: Kernel<(I, T), (), O>,
    ) -> Result<()> {
        let fast_math = input.has_fast_math() && output.has_fast_math();
        let input = input.captured();
        let output = output.captured();
        let job = Scan::<B::Code, O::Code, R, V, _, false> { input, output, total, target, steps: range.steps() };
        self.launch(label, &range.domain(), fast_math, &job, &[input.addresses(), output.addresses()].concat())
    }

    /// As [`Queue::copy`](crate::Queue::copy), between arrays of the tape's device.
    pub fn copy<T: Element, const N: usize>(&mut self, to: &mut View<T, N>, from: &View<T, N>) -> Result<()> {
        check_shapes((to.label(), &to.shape()), (from.label(), &from.shape()))?;
        self.parallel_for("copy", to.indices(), kernel!(|at| to[at] = from[at]))
    }

    /// As [`View::fill`].
    pub fn fill<T: Element, const N: usize>(&mut self, array: &mut View<T, N>, value: T) -> Result<()> {
        self.parallel_for("fill", array.indices(), kernel!(|at| array[at] = value))
    }

    /// Notes that the last total goes to the host.
    fn hand_out<T: DeviceType>(&mut self, value: T) -> T {
        let mut words = vec![0; T::WORDS];
        value.encode(&mut words);
        let total = self.totals.last_mut().expect("the launch has been noted");
        total.is_on_host = true;
        self.numbers.note_total(total.floats.iter().map(|&(offset, ty)| (ty, words[offset / SLOT])));
        value
    }

    /// `addresses` are those of the captured variables.
    fn launch(
        &mut self,
        label: &str,
        domain: &Result<Described, String>,
        fast_math: bool,
        job: &dyn Job,
        addresses: &[usize],
    ) -> Result<()> {
        self.refuse_if_broken()?;
        let q = self.queue().clone();
        q.prepare_even_if_empty(label, domain, fast_math, job, &mut |launch| {
            let source = Source::of(launch)?;
            self.record(launch, source, addresses)
        })
    }

    /// Notes a launch that has been checked, and makes it.
    pub(super) fn record(&mut self, launch: &mut Launch, source: &'static Source, addresses: &[usize]) -> Result<()> {
        let (mut captured, mut windows) = self.arrays(launch, &source.kernel)?;
        let label = Rc::from(launch.label);
        let describe = || format!("kernel {label:?} at {}", source.kernel.start);
        let call = (self.counters.calls, &describe as _);
        for &slice in source.kernel.uploads.iter().filter(|&&slice| !source.kernel.arrays[slice].floats.is_empty()) {
            self.numbers.note_slice(call, source.kernel.addresses(slice, launch.words));
        }
        let watched = self.numbers.note_launch(call, &source.floats, launch.words, addresses);
        for (word, position) in watched {
            let number = &self.numbers.watched[position];
            let window = windows.push_mut(number.window());
            captured.push(self.runner.ledger.argument(
                &mut self.counters,
                Operand::Number(word, number.bits.0),
                window,
            )?);
        }
        // Its arrays and numbers are now known, so that their derivatives can be zero.
        if launch.has_nothing_to_do() {
            return Ok(());
        }
        self.is_within_step = true;
        let outcome = self.note(launch, &label, source, &captured, &windows).and_then(|()| self.queue().submit(launch));
        let is_written = |argument: &Argument| match argument.operand {
            Operand::Array(array) => launch.kernel.arrays[array].written,
            _ => false,
        };
        let written = captured.iter().zip(windows).filter(|(argument, _)| is_written(argument));
        self.conclude(&Vec::from_iter(written.map(|(_, window)| window)), outcome)
    }

    fn arrays(&mut self, launch: &Launch, kernel: &Lowered) -> Result<(Vec<Argument>, Vec<Window>)> {
        let mut arguments = Vec::new();
        let mut windows = Vec::new();
        for (id, array) in kernel.arrays.enumerate() {
            let Home::Captured(first) = array.home else { continue };
            let view = &launch.words[first..];
            let placement = |base| Placement::of_words(view, array.rank, array.element_size, base);
            let start = view[view_words::ADDRESS];
            let operand = Operand::Array(id);
            // SAFETY: the job borrows its views and its slices.
            let window = windows.push_mut(unsafe {
                match launch.allocation(view) {
                    Some(memory) => Window {
                        placement: placement(memory.address),
                        memory: Allocation::share(view[view_words::ORIGIN] as _),
                    },
                    None if kernel.uploads.contains(&id) => {
                        Window::upload(self.queue(), launch.label, start, placement(start))?
                    }
                    // The view of an absent variant, or the tallies of an exact sum.
                    None => Window::new(
                        self.queue(),
                        launch.label,
                        Placement::dense(array.element_size, &vec![0; array.rank]),
                        true,
                    )?,
                }
            });
            arguments.push(self.runner.ledger.argument(&mut self.counters, operand, window)?);
        }
        Ok((arguments, windows))
    }

    fn note(
        &mut self,
        launch: &Launch,
        label: &Rc<str>,
        source: &'static Source,
        captured: &[Argument],
        windows: &[Window],
    ) -> Result<()> {
        let q = &self.runner.q;
        let mut expansion = Expansion { counters: &mut self.counters, label, source, captured, calls: Vec::new() };
        if let Some((argument, end)) = expansion.expand(q, launch)? {
            let floats = Operand::Total.array(&source.kernel).floats;
            self.totals.push(Total {
                argument,
                floats,
                end,
                is_of_scan: source.kernel.output.is_some(),
                is_on_host: false,
            });
        }
        // Only a replay has the levels of a reduction.
        let is_own_segment = source.kernel.needs_levels() && !self.recorder.is_in_segment;
        if is_own_segment {
            self.recorder.begin_segment();
        }
        let holder = |argument: &Argument| {
            let position = captured.iter().position(|own| own.operand == argument.operand);
            position.map_or(Holder::Absent, |position| Holder::of(&windows[position]))
        };
        // SAFETY: the job borrows the views.
        let outcome = unsafe { self.recorder.note(q, &expansion.calls, &holder) };
        self.recorder.is_in_segment &= !is_own_segment;
        outcome
    }
}
