//! Real transforms in place, around the complex transform of any engine.
//!
//! The signal is *paired*: element `j` of a line holds its samples `2j` and `2j + 1`.

use super::real::{self, tangled, untangled};
use crate::fft::lines::{Direction, LineEngine, Lines, with_length};
use crate::fft::room::Room;
use granum::{Result, prelude::*};
use num_complex::Complex;

pub struct Paired<T: Real> {
    q: Queue,
    /// That of the signal.
    length: usize,
    half_roots: Array<Complex<T>, 1>,
    /// Only a signal of odd length needs it.
    room: Room<T>,
}

impl<T: Real> Paired<T> {
    pub fn new(q: &Queue, length: usize) -> Result<Self> {
        Ok(Paired { q: q.clone(), length, half_roots: real::half_roots(q, length)?, room: Room::new(q) })
    }

    pub fn forward(&mut self, engine: &mut dyn LineEngine<T>, values: &mut Lines<Complex<T>>, scale: T) -> Result<()> {
        let q = &self.q;
        let half_roots = &*self.half_roots;
        if !self.length.is_multiple_of(2) {
            return self.room.lend(with_length(values, self.length), values.strides(), |work, _| {
                q.parallel_for(
                    "fft read pairs",
                    work.indices(),
                    kernel!(|[a, b, c, j]: [usize; 4]| {
                        let pair = values[[a, b, c, j / 2]];
                        work[[a, b, c, j]] = Complex { re: if j % 2 == 0 { pair.re } else { pair.im }, im: T::ZERO };
                    }),
                )?;
                engine.complex(work, None, Direction::Forward, T::ONE)?;
                real::write_spectrum(q, values, work, half_roots, false, scale)
            });
        }
        let half = self.length / 2;
        engine.complex(&mut values.slice_mut((.., .., .., ..half)), None, Direction::Forward, T::ONE)?;
        let indices = with_length(values, half / 2 + 1).map(|extent| 0..extent);
        q.parallel_for(
            "fft untangle",
            indices,
            kernel!(|[a, b, c, k]: [usize; 4]| {
                let low = values[[a, b, c, k]];
                let high = if k == 0 { low } else { values[[a, b, c, half - k]] };
                values[[a, b, c, half - k]] = untangled(high, low, half_roots[half - k], scale);
                values[[a, b, c, k]] = untangled(low, high, half_roots[k], scale);
            }),
        )
    }

    pub fn inverse(&mut self, engine: &mut dyn LineEngine<T>, values: &mut Lines<Complex<T>>, scale: T) -> Result<()> {
        let q = &self.q;
        let half_roots = &*self.half_roots;
        let length = self.length;
        if !length.is_multiple_of(2) {
            return self.room.lend(with_length(values, length), values.strides(), |work, _| {
                real::read_spectrum(q, work, values, half_roots, false)?;
                engine.complex(work, None, Direction::Inverse, scale)?;
                q.parallel_for(
                    "fft write pairs",
                    values.indices(),
                    kernel!(|[a, b, c, j]: [usize; 4]| {
                        let im = if 2 * j + 1 < length { work[[a, b, c, 2 * j + 1]].re } else { T::ZERO };
                        values[[a, b, c, j]] = Complex { re: work[[a, b, c, 2 * j]].re, im };
                    }),
                )
            });
        }
        let half = length / 2;
        let indices = with_length(values, half / 2 + 1).map(|extent| 0..extent);
        q.parallel_for(
            "fft tangle",
            indices,
            kernel!(|[a, b, c, k]: [usize; 4]| {
                let low = tangled(values, [a, b, c, k], half_roots);
                let zero = Complex { re: T::ZERO, im: T::ZERO };
                let high = if k == 0 { zero } else { tangled(values, [a, b, c, half - k], half_roots) };
                values[[a, b, c, half - k]] = high;
                values[[a, b, c, k]] = low;
            }),
        )?;
        engine.complex(&mut values.slice_mut((.., .., .., ..half)), None, Direction::Inverse, scale)
    }
}
