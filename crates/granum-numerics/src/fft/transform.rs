//! Transforms over several axes: all at once by cuFFT, or else one axis after another.

use super::Precision;
#[cfg(feature = "cuda-libraries")]
use super::cufft::Cufft;
use super::kernels::Paired;
use super::lines::{Direction, LineEngine, Piece};
use super::room::Room;
use crate::engine::Engine;
use granum::{Result, prelude::*};
use num_complex::Complex;

/// Its methods take views that are not empty and whose shapes agree, and multiply their results by `scale`.
pub struct Transformer<T: Precision> {
    q: Queue,
    engines: Engines<T>,
    /// For the spectrum of an inverse real transform, which must not be overwritten.
    room: Room<T>,
    /// The first real transform in place makes it.
    paired: Option<Paired<T>>,
}

struct Engines<T: Precision> {
    #[cfg(feature = "cuda-libraries")]
    cufft: Option<Cufft>,
    lines: Box<dyn LineEngine<T>>,
}

/// Returns from the function if cuFFT is there and has taken the work.
macro_rules! offer_to_cufft {
    ($engines:expr, $method:ident($($argument:expr),*)) => {
        #[cfg(feature = "cuda-libraries")]
        if let Some(cufft) = &mut $engines.cufft
            && cufft.$method($($argument),*)?
        {
            return Ok(());
        }
    };
}

impl<T: Precision> Transformer<T> {
    pub fn new(q: &Queue, engine: Engine) -> Self {
        let engines = Engines {
            #[cfg(feature = "cuda-libraries")]
            cufft: (engine == Engine::Fastest).then(|| Cufft::new(q)).flatten(),
            lines: T::line_engine(q, engine),
        };
        Transformer { q: q.clone(), engines, room: Room::new(q), paired: None }
    }

    pub fn queue(&self) -> &Queue {
        &self.q
    }

    /// Without `from`, this works in place.
    pub fn complex<const N: usize>(
        &mut self,
        to: &mut View<Complex<T>, N>,
        from: Option<&View<Complex<T>, N>>,
        axes: &[usize],
        direction: Direction,
        scale: T,
    ) -> Result<()> {
        self.engines.complex(to, from, axes, direction, scale)
    }

    pub fn real_forward<const N: usize>(
        &mut self,
        spectrum: &mut View<Complex<T>, N>,
        signal: &View<T, N>,
        axes: &[usize],
        scale: T,
    ) -> Result<()> {
        offer_to_cufft!(self.engines, real_forward(spectrum, signal, axes, scale));
        let (&halved, others) = axes.split_last().expect("a plan has an axis");
        for piece in Piece::all(spectrum, halved) {
            let lines = &mut self.engines.lines;
            piece.write(spectrum, |to| piece.read(signal, |from| lines.real_forward(to, from, scale)))?;
        }
        self.complex(spectrum, None, others, Direction::Forward, T::ONE)
    }

    pub fn real_inverse<const N: usize>(
        &mut self,
        signal: &mut View<T, N>,
        spectrum: &View<Complex<T>, N>,
        axes: &[usize],
        scale: T,
    ) -> Result<()> {
        offer_to_cufft!(self.engines, real_inverse(signal, spectrum, axes, scale, &mut self.room));
        let (&halved, others) = axes.split_last().expect("a plan has an axis");
        let engines = &mut self.engines;
        let mut finish = |lines: &mut dyn LineEngine<T>, spectrum: &View<Complex<T>, N>| {
            Piece::all(signal, halved).try_for_each(|piece| {
                piece.write(signal, |to| piece.read(spectrum, |from| lines.real_inverse(to, from, scale)))
            })
        };
        if others.is_empty() {
            return finish(&mut *engines.lines, spectrum);
        }
        self.room.lend(spectrum.shape(), spectrum.strides(), |work, _| {
            engines.complex(work, Some(spectrum), others, Direction::Inverse, T::ONE)?;
            finish(&mut *engines.lines, work)
        })
    }

    /// `length` is that of the signal along the last of the axes, and is the same in each call.
    pub fn real_in_place<const N: usize>(
        &mut self,
        values: &mut View<Complex<T>, N>,
        length: usize,
        axes: &[usize],
        direction: Direction,
        scale: T,
    ) -> Result<()> {
        let (&halved, others) = axes.split_last().expect("a plan has an axis");
        let paired = match &mut self.paired {
            Some(paired) => paired,
            none => none.insert(Paired::new(&self.q, length)?),
        };
        let engines = &mut self.engines;
        let mut pieces = Piece::all(values, halved);
        if direction == Direction::Forward {
            pieces
                .try_for_each(|piece| piece.write(values, |lines| paired.forward(&mut *engines.lines, lines, scale)))?;
            engines.complex(values, None, others, direction, T::ONE)
        } else {
            engines.complex(values, None, others, direction, T::ONE)?;
            pieces.try_for_each(|piece| piece.write(values, |lines| paired.inverse(&mut *engines.lines, lines, scale)))
        }
    }
}

impl<T: Precision> Engines<T> {
    /// Without axes, this does nothing.
    fn complex<const N: usize>(
        &mut self,
        to: &mut View<Complex<T>, N>,
        mut from: Option<&View<Complex<T>, N>>,
        axes: &[usize],
        direction: Direction,
        mut scale: T,
    ) -> Result<()> {
        offer_to_cufft!(self, complex(to, from, axes, direction, scale));
        // The order decides the last bits, so it must not follow the layout, which differs between devices.
        for &axis in axes.iter().rev() {
            for piece in Piece::all(to, axis) {
                piece.write(to, |to| match from {
                    Some(from) => piece.read(from, |from| self.lines.complex(to, Some(from), direction, scale)),
                    None => self.lines.complex(to, None, direction, scale),
                })?;
            }
            from = None;
            scale = T::ONE;
        }
        Ok(())
    }
}
