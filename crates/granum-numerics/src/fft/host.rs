//! rustfft and realfft, on the threads of a CPU's queue.
//!
//! Those crates take slices. So lines are transformed in *groups* of neighbours: where they are if they follow each
//! other without gaps, and otherwise in a buffer.

#![allow(unsafe_code)]

use super::lines::{ACROSS, ALONG, Direction, LineEngine, Lines, is_interleaved};
use granum::{Foreign, Result, prelude::*};
use num_complex::Complex;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};
use std::slice;
use std::sync::{Mutex, PoisonError};

/// A group of short lines has about this many elements, to repay a call.
const GROUP_ELEMENTS: usize = 1024;
/// A group of interleaved lines is at least this wide, in bytes, so that it uses whole lines of the cache.
const GROUP_WIDTH: usize = 128;
/// Interleaved lines are copied this many elements at a time. More would compete for one set of the cache.
const SQUARE: usize = 8;
/// The least work that repays waking a thread, in elements.
const TASK_ELEMENTS: usize = 1 << 13;
/// More tasks than threads let the quick ones help the slow.
const TASKS_PER_THREAD: usize = 8;

pub struct Host<T: FftNum> {
    q: Queue,
    complex: FftPlanner<T>,
    real: RealFftPlanner<T>,
    /// As many as there have been tasks at once.
    spare: Mutex<Vec<Buffers<T>>>,
}

#[derive(Default)]
struct Buffers<T> {
    complex: Vec<Complex<T>>,
    real: Vec<T>,
    scratch: Vec<Complex<T>>,
}

impl<T: Real + FftNum> Host<T> {
    pub fn new(q: &Queue) -> Self {
        Host { q: q.clone(), complex: FftPlanner::new(), real: RealFftPlanner::new(), spare: Mutex::default() }
    }

    /// Calls `work` once with each group, on the queue's threads.
    fn share(&self, foreign: &Foreign, groups: Groups, work: &(dyn Fn(Group, &mut Buffers<T>) + Sync)) -> Result<()> {
        let threads = foreign.threads().unwrap_or(1);
        let all_lines: usize = groups.shape[..ALONG].iter().product();
        let groups = Groups { lines: groups.lines.min(all_lines.div_ceil(threads)), ..groups };
        let count = groups.count();
        let most = threads * TASKS_PER_THREAD;
        let tasks = (groups.shape.iter().product::<usize>() / TASK_ELEMENTS).clamp(1, most.min(count));
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        foreign.share(tasks, |task| {
            let mut buffers = spare().pop().unwrap_or_default();
            (task * count / tasks..(task + 1) * count / tasks)
                .for_each(|number| work(groups.get(number), &mut buffers));
            spare().push(buffers);
        })
    }
}

impl<T: Real + FftNum> LineEngine<T> for Host<T> {
    fn complex(
        &mut self,
        to: &mut Lines<Complex<T>>,
        from: Option<&Lines<Complex<T>>>,
        direction: Direction,
        scale: T,
    ) -> Result<()> {
        let direction = if direction == Direction::Forward { FftDirection::Forward } else { FftDirection::Inverse };
        let fft = self.complex.plan_fft(to.extent(ALONG), direction);
        let groups = Groups::of(from.unwrap_or(to), to);
        self.q.foreign(|foreign| {
            let from = from.map(|from| Lent::reading(foreign, from)).transpose()?;
            let to = Lent::writing(foreign, to)?;
            self.share(foreign, groups, &|group, Buffers { complex, scratch, .. }| {
                let is_filled = from.is_none() && to.is_packed(group);
                let transform = |values: &mut [Complex<T>]| {
                    // SAFETY: nobody writes `from`.
                    match from.and_then(|from| unsafe { from.packed(group) }) {
                        Some(source) => {
                            let scratch = sized(scratch, fft.get_immutable_scratch_len());
                            fft.process_immutable_with_scratch(source, values, scratch);
                        }
                        None => {
                            if !is_filled {
                                // SAFETY: nobody writes `from`. In place, `values` is a buffer, since it is not filled.
                                unsafe { from.unwrap_or(to).read(group, values) };
                            }
                            fft.process_with_scratch(values, sized(scratch, fft.get_inplace_scratch_len()));
                        }
                    }
                    if scale != T::ONE {
                        values.iter_mut().for_each(|value| *value = value.scale(scale));
                    }
                };
                // SAFETY: `to` is lent for writing, and no other call has this group.
                unsafe { to.write(group, complex, transform) };
            })
        })
    }

    fn real_forward(&mut self, spectrum: &mut Lines<Complex<T>>, signal: &Lines<T>, scale: T) -> Result<()> {
        let fft = self.real.plan_fft_forward(signal.extent(ALONG));
        let groups = Groups::of(signal, spectrum);
        self.q.foreign(|foreign| {
            let from = Lent::reading(foreign, signal)?;
            let to = Lent::writing(foreign, spectrum)?;
            self.share(foreign, groups, &|group, Buffers { complex, real, scratch }| {
                let scratch = sized(scratch, fft.get_scratch_len());
                // realfft overwrites its input, so that is always a buffer.
                let signals = sized(real, group.lines * from.len);
                // SAFETY: nobody writes `from`.
                unsafe { from.read(group, signals) };
                rescale(signals, scale);
                let transform = |spectra: &mut [Complex<T>]| {
                    for (signal, spectrum) in signals.chunks_exact_mut(from.len).zip(spectra.chunks_exact_mut(to.len)) {
                        fft.process_with_scratch(signal, spectrum, scratch).expect("the lengths are the plan's");
                    }
                };
                // SAFETY: `to` is lent for writing, and no other call has this group.
                unsafe { to.write(group, complex, transform) };
            })
        })
    }

    fn real_inverse(&mut self, signal: &mut Lines<T>, spectrum: &Lines<Complex<T>>, scale: T) -> Result<()> {
        let fft = self.real.plan_fft_inverse(signal.extent(ALONG));
        let groups = Groups::of(signal, spectrum);
        self.q.foreign(|foreign| {
            let from = Lent::reading(foreign, spectrum)?;
            let to = Lent::writing(foreign, signal)?;
            self.share(foreign, groups, &|group, Buffers { complex, real, scratch }| {
                let scratch = sized(scratch, fft.get_scratch_len());
                let spectra = sized(complex, group.lines * from.len);
                // SAFETY: nobody writes `from`.
                unsafe { from.read(group, spectra) };
                let transform = |signals: &mut [T]| {
                    for (spectrum, signal) in spectra.chunks_exact_mut(from.len).zip(signals.chunks_exact_mut(to.len)) {
                        // realfft reports these as an error.
                        spectrum[0].im = T::ZERO;
                        if to.len.is_multiple_of(2) {
                            spectrum[from.len - 1].im = T::ZERO;
                        }
                        fft.process_with_scratch(spectrum, signal, scratch).expect("the lengths are the plan's");
                        rescale(signal, scale);
                    }
                };
                // SAFETY: `to` is lent for writing, and no other call has this group.
                unsafe { to.write(group, real, transform) };
            })
        })
    }
}

fn rescale<T: Real>(values: &mut [T], scale: T) {
    if scale != T::ONE {
        values.iter_mut().for_each(|value| *value *= scale);
    }
}

fn sized<E: Copy + Default>(buffer: &mut Vec<E>, len: usize) -> &mut [E] {
    if buffer.len() < len {
        buffer.resize(len, E::default());
    }
    &mut buffer[..len]
}

/// A division of lines into groups, which do not overlap.
#[derive(Clone, Copy)]
struct Groups {
    shape: [usize; 4],
    /// The lines of a full group.
    lines: usize,
}

#[derive(Clone, Copy)]
struct Group {
    first: [usize; 3],
    lines: usize,
}

impl Groups {
    fn of<E: Element, T: Real>(signal: &Lines<E>, spectrum: &Lines<Complex<T>>) -> Groups {
        let shape = signal.shape();
        assert_eq!(shape[..ALONG], spectrum.shape()[..ALONG], "both ends have the same batch");
        let least = if is_interleaved(signal) || is_interleaved(spectrum) { GROUP_WIDTH / size_of::<E>() } else { 1 };
        Groups { shape, lines: (GROUP_ELEMENTS / shape[ALONG]).max(least) }
    }

    fn count(self) -> usize {
        self.shape[0] * self.shape[1] * self.shape[ACROSS].div_ceil(self.lines)
    }

    fn get(self, number: usize) -> Group {
        let in_row = self.shape[ACROSS].div_ceil(self.lines);
        let row = number / in_row;
        let first = number % in_row * self.lines;
        Group {
            first: [row / self.shape[1], row % self.shape[1], first],
            lines: self.lines.min(self.shape[ACROSS] - first),
        }
    }
}

/// Lines in the host's memory, for as long as `Queue::foreign` lends them. Each method takes one of their groups.
#[derive(Clone, Copy)]
struct Lent<E> {
    start: *mut E,
    strides: [isize; 4],
    /// The elements of a line.
    len: usize,
}

// SAFETY: elements are plain data, and the callers of the methods keep threads that write apart.
unsafe impl<E: Element> Sync for Lent<E> {}

impl<E: Element + Default> Lent<E> {
    fn reading<'a>(foreign: &mut Foreign<'a>, lines: &'a Lines<E>) -> Result<Self> {
        let strides = lines.strides().map(usize::cast_signed);
        Ok(Lent { strides, len: lines.extent(ALONG), start: foreign.read(lines)?.cast_mut() })
    }

    fn writing<'a>(foreign: &mut Foreign<'a>, lines: &'a mut Lines<E>) -> Result<Self> {
        let strides = lines.strides().map(usize::cast_signed);
        Ok(Lent { strides, len: lines.extent(ALONG), start: foreign.write(lines)? })
    }

    fn first(self, group: Group) -> *mut E {
        self.start.wrapping_offset(group.first.iter().zip(self.strides).map(|(&i, stride)| i as isize * stride).sum())
    }

    fn is_packed(self, group: Group) -> bool {
        self.strides[ALONG] == 1 && (group.lines == 1 || self.strides[ACROSS] == self.len as isize)
    }

    /// Calls `visit` with the address of each element, and its place among packed lines.
    #[inline(always)]
    fn each_element(self, group: Group, mut visit: impl FnMut(*mut E, usize)) {
        let first = self.first(group);
        let step = if self.strides[ALONG].abs() > self.strides[ACROSS].abs() { SQUARE } else { self.len };
        for begin in (0..self.len).step_by(step) {
            for line in 0..group.lines {
                let start = first.wrapping_offset(line as isize * self.strides[ACROSS]);
                for i in begin..self.len.min(begin + step) {
                    visit(start.wrapping_offset(i as isize * self.strides[ALONG]), line * self.len + i);
                }
            }
        }
    }

    /// # Safety
    /// Nothing may write the group during `'a`.
    unsafe fn packed<'a>(self, group: Group) -> Option<&'a [E]> {
        // SAFETY: the elements of a packed group follow each other.
        self.is_packed(group).then(|| unsafe { slice::from_raw_parts(self.first(group), group.lines * self.len) })
    }

    /// # Safety
    /// Nothing may write the group meanwhile.
    unsafe fn read(self, group: Group, buffer: &mut [E]) {
        // SAFETY: as the caller promises. Each address is that of an element.
        unsafe {
            match self.packed(group) {
                Some(values) => buffer.copy_from_slice(values),
                None => self.each_element(group, |element, place| buffer[place] = element.read()),
            }
        }
    }

    /// Lets `fill` write the group. It gets the group itself if that is packed, and otherwise the buffer.
    ///
    /// # Safety
    /// The lines must be lent for writing, and nothing else may use the group, except `fill` if it gets the buffer.
    unsafe fn write(self, group: Group, buffer: &mut Vec<E>, fill: impl FnOnce(&mut [E])) {
        let len = group.lines * self.len;
        if self.is_packed(group) {
            // SAFETY: the elements follow each other, and the caller promises that they are this call's alone.
            return fill(unsafe { slice::from_raw_parts_mut(self.first(group), len) });
        }
        let values = sized(buffer, len);
        fill(values);
        // SAFETY: each address is that of an element of the group.
        self.each_element(group, |element, place| unsafe { element.write(values[place]) });
    }
}
