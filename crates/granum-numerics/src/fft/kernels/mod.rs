//! The engine that is made of kernels, for every device.
//!
//! | File | What it has |
//! |---|---|
//! | `butterfly` | Transforms of up to 16 numbers in registers |
//! | `tile`, `pass` | Several stages of those in scratch, with one pass over memory |
//! | `smooth` | The passes for a length whose prime factors are at most 7 |
//! | `bluestein` | Other lengths |
//! | `real` | The steps before and after a complex transform that make it a real one |
//! | `paired` | The same in place, which the other engines use too |
//! | `roots` | The tables |

mod bluestein;
mod butterfly;
mod paired;
mod pass;
mod real;
mod roots;
mod smooth;
mod tile;

use super::lines::{ALONG, Direction, LineEngine, Lines, with_length};
use super::room::Room;
use bluestein::Bluestein;
use granum::{Result, prelude::*};
use num_complex::Complex;
pub use paired::Paired;
use pass::Pass;
use smooth::Smooth;
use std::collections::{HashMap, hash_map::Entry};

pub struct Kernels<T: Real> {
    q: Queue,
    /// By the length of the complex transform.
    algorithms: HashMap<usize, Algorithm<T>>,
    /// By the length of the real signal.
    half_roots: HashMap<usize, Array<Complex<T>, 1>>,
    room: Room<T>,
}

/// Factors for the two parts of each input and output. Every kernel transforms forward, and the inverse is that with
/// both ends conjugated.
#[derive(Clone, Copy, DeviceType)]
struct Weights<T: Real> {
    input: Complex<T>,
    output: Complex<T>,
}

fn weights<T: Real>(direction: Direction, scale: T) -> Weights<T> {
    let sign = if direction == Direction::Forward { T::ONE } else { -T::ONE };
    Weights { input: Complex { re: T::ONE, im: sign }, output: Complex { re: scale, im: sign * scale } }
}

enum Algorithm<T: Real> {
    Smooth(Smooth<T>),
    Bluestein(Box<Bluestein<T>>),
}

impl<T: Real> Algorithm<T> {
    fn new(q: &Queue, length: usize) -> Result<Self> {
        Ok(match smooth::radices(length) {
            Some(radices) => Algorithm::Smooth(Smooth::new(q, &radices)?),
            None => Algorithm::Bluestein(Box::new(Bluestein::new(q, length)?)),
        })
    }

    fn run(
        &self,
        to: &mut Lines<Complex<T>>,
        from: Option<&Lines<Complex<T>>>,
        direction: Direction,
        scale: T,
        room: &mut Room<T>,
    ) -> Result<()> {
        match self {
            Algorithm::Smooth(smooth) => smooth.run(to, from, direction, scale, room),
            Algorithm::Bluestein(bluestein) => bluestein.run(to, from, direction, scale, room),
        }
    }

    /// The pass that can make the whole real transform, with its twiddle factors.
    fn real_pass(&self, signal: &Lines<T>, spectrum: &Lines<Complex<T>>) -> Option<(&Pass, &View<Complex<T>, 1>)> {
        let Algorithm::Smooth(smooth) = self else { return None };
        let [pass] = smooth.passes(signal, spectrum) else { return None };
        signal.extent(ALONG).is_multiple_of(2).then_some((pass, &smooth.roots))
    }
}

fn cached<V>(cache: &mut HashMap<usize, V>, length: usize, make: impl FnOnce() -> Result<V>) -> Result<&V> {
    Ok(match cache.entry(length) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(make()?),
    })
}

/// What a real transform of one length needs.
struct RealParts<'a, T: Real> {
    q: &'a Queue,
    algorithm: &'a Algorithm<T>,
    half_roots: &'a View<Complex<T>, 1>,
    room: &'a mut Room<T>,
    /// That of the complex transform.
    shape: [usize; 4],
    is_even: bool,
}

impl<T: Real> Kernels<T> {
    pub fn new(q: &Queue) -> Self {
        Kernels { q: q.clone(), algorithms: HashMap::new(), half_roots: HashMap::new(), room: Room::new(q) }
    }

    fn real_parts(&mut self, signal: &Lines<T>) -> Result<RealParts<'_, T>> {
        let q = &self.q;
        let length = signal.extent(ALONG);
        let shape = with_length(signal, real::complex_length(length));
        Ok(RealParts {
            q,
            algorithm: cached(&mut self.algorithms, shape[ALONG], || Algorithm::new(q, shape[ALONG]))?,
            half_roots: cached(&mut self.half_roots, length, || real::half_roots(q, length))?,
            room: &mut self.room,
            shape,
            is_even: length.is_multiple_of(2),
        })
    }
}

impl<T: Real> LineEngine<T> for Kernels<T> {
    fn complex(
        &mut self,
        to: &mut Lines<Complex<T>>,
        from: Option<&Lines<Complex<T>>>,
        direction: Direction,
        scale: T,
    ) -> Result<()> {
        let length = to.extent(ALONG);
        let algorithm = cached(&mut self.algorithms, length, || Algorithm::new(&self.q, length))?;
        algorithm.run(to, from, direction, scale, &mut self.room)
    }

    fn real_forward(&mut self, spectrum: &mut Lines<Complex<T>>, signal: &Lines<T>, scale: T) -> Result<()> {
        let RealParts { q, algorithm, half_roots, room, shape, is_even } = self.real_parts(signal)?;
        if let Some((pass, roots)) = algorithm.real_pass(signal, spectrum) {
            return pass.real_forward(spectrum, signal, roots, half_roots, scale);
        }
        room.lend(shape, signal.strides(), |work, room| {
            real::read_signal(q, work, signal)?;
            algorithm.run(work, None, Direction::Forward, T::ONE, room)?;
            real::write_spectrum(q, spectrum, work, half_roots, is_even, scale)
        })
    }

    fn real_inverse(&mut self, signal: &mut Lines<T>, spectrum: &Lines<Complex<T>>, scale: T) -> Result<()> {
        let RealParts { q, algorithm, half_roots, room, shape, is_even } = self.real_parts(signal)?;
        if let Some((pass, roots)) = algorithm.real_pass(signal, spectrum) {
            return pass.real_inverse(signal, spectrum, roots, half_roots, scale);
        }
        room.lend(shape, signal.strides(), |work, room| {
            real::read_spectrum(q, work, spectrum, half_roots, is_even)?;
            algorithm.run(work, None, Direction::Inverse, scale, room)?;
            real::write_signal(q, signal, work)
        })
    }
}
