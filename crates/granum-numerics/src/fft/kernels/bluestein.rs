//! Transforms of any length, by Bluestein's algorithm.
//!
//! Since `2jk = j² + k² - (k - j)²`, a transform is a convolution between two products with the *chirp*
//! `exp(-πi j² / n)`. With zeros after the signal, the convolution takes two transforms of a longer, smooth length.

use super::butterfly::{conjugate, times, weighted};
use super::roots::{roots, upload};
use super::smooth::{Smooth, radices};
use super::{Weights, weights};
use crate::fft::lines::{Direction, Lines, with_length};
use crate::fft::room::Room;
use granum::{Result, prelude::*};
use num_complex::Complex;

pub struct Bluestein<T: Real> {
    q: Queue,
    chirp: Array<Complex<T>, 1>,
    /// The spectrum of the conjugate chirp, divided by its length.
    filter: Array<Complex<T>, 1>,
    padded: Smooth<T>,
}

impl<T: Real> Bluestein<T> {
    pub fn new(q: &Queue, length: usize) -> Result<Self> {
        let least = 2 * length - 1;
        let padded_length = least.next_power_of_two().min(3 * least.div_ceil(3).next_power_of_two());
        let padded = Smooth::new(q, &radices(padded_length).expect("its factors are 2 and 3"))?;

        let square = |j: usize| ((j as u128).pow(2) % (2 * length as u128)) as usize;
        let chirp = roots::<T>(&(0..length).map(square).collect::<Vec<_>>(), 2 * length)?;
        let tap = |j: usize| chirp.get(j.min(padded_length - j)).map_or_else(Complex::default, |&z| conjugate(z));
        let mut filter = upload(q, &(0..padded_length).map(tap).collect::<Vec<_>>())?;
        let scale = T::of(1.0 / padded_length as f64);
        padded.run(
            &mut filter.reshape([1, 1, 1, padded_length]),
            None,
            Direction::Forward,
            scale,
            &mut Room::new(q),
        )?;
        Ok(Bluestein { q: q.clone(), chirp: upload(q, &chirp)?, filter, padded })
    }

    /// Without `from`, this works in place.
    pub fn run(
        &self,
        to: &mut Lines<Complex<T>>,
        from: Option<&Lines<Complex<T>>>,
        direction: Direction,
        scale: T,
        room: &mut Room<T>,
    ) -> Result<()> {
        let filter = &*self.filter;
        let shape = with_length(to, filter.len());
        let Weights { input, output } = weights(direction, scale);
        let one = Complex { re: T::ONE, im: T::ONE };
        room.lend(shape, to.strides(), |work, room| {
            self.modulate(work, from.unwrap_or(to), Weights { input, output: one })?;
            self.padded.run(work, None, Direction::Forward, T::ONE, room)?;
            let convolve = kernel!(|at: [usize; 4]| work[at] = times(work[at], filter[at[3]]));
            self.q.parallel_for("fft filter", shape.map(|extent| 0..extent), convolve)?;
            self.padded.run(work, None, Direction::Inverse, T::ONE, room)?;
            self.modulate(to, work, Weights { input: one, output })
        })
    }

    /// Multiplies by the chirp, and by zero beyond its end.
    fn modulate(&self, to: &mut Lines<Complex<T>>, from: &Lines<Complex<T>>, weights: Weights<T>) -> Result<()> {
        let chirp = &*self.chirp;
        self.q.parallel_for(
            "fft chirp",
            to.indices(),
            kernel!(|at: [usize; 4]| {
                to[at] = if at[3] < chirp.len() {
                    weighted(times(weighted(from[at], weights.input), chirp[at[3]]), weights.output)
                } else {
                    Complex { re: T::ZERO, im: T::ZERO }
                };
            }),
        )
    }
}
