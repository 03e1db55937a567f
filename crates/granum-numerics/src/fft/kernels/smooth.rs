//! Transforms of *smooth* lengths, whose prime factors are at most 7.
//!
//! Such a transform is a *stage* of butterflies for each radix, by decimation in time. The radices depend on the length
//! alone, and a stage does the same arithmetic in whichever pass it is. So the device and the layout may decide how
//! many stages a pass takes, and the bits stay the same. Between passes the elements are in Stockham's order.

use super::pass::{Pass, longest_row};
use super::roots::{roots, upload};
use super::tile::powers;
use super::weights;
use crate::fft::lines::{Direction, Lines, is_interleaved};
use crate::fft::room::Room;
use granum::{Result, prelude::*};
use num_complex::Complex;

/// The bits of the largest radix.
const STAGE_BITS: u32 = 4;
/// A power of two with more bits than this is likely to take several passes.
const SHORT_BITS: u32 = 12;
/// Its radices then come in sets of at most this many bits, so that the passes can be equally long.
const PASS_BITS: u32 = 10;

pub struct Smooth<T: Real> {
    /// For each stage, each of its powers and each frequency so far, a twiddle factor.
    pub roots: Array<Complex<T>, 1>,
    /// The passes for contiguous lines, and those for interleaved ones.
    schedules: [Vec<Pass>; 2],
}

/// `None` if the length is not smooth.
pub fn radices(length: usize) -> Option<Vec<usize>> {
    let bits = length.trailing_zeros();
    let mut rest = length >> bits;
    let mut radices = Vec::new();
    for prime in [3, 5, 7] {
        while rest.is_multiple_of(prime) {
            radices.push(prime);
            rest /= prime;
        }
    }
    let sets = even_shares(bits, if bits > SHORT_BITS { PASS_BITS } else { SHORT_BITS });
    radices.extend(sets.flat_map(|set| even_shares(set, STAGE_BITS)).map(|bits| 1 << bits));
    (rest == 1).then_some(radices)
}

/// The fewest numbers up to `most` that add up to `total`, in rising order.
fn even_shares(total: u32, most: u32) -> impl Iterator<Item = u32> {
    let count = total.div_ceil(most);
    (0..count).map(move |k| (total + k) / count)
}

/// Cuts the radices into the fewest runs whose products are at most `longest`, and of those the most even.
fn runs(radices: &[usize], longest: usize) -> Vec<&[usize]> {
    let cut = |longest: usize| {
        let mut runs = Vec::new();
        let mut start = 0;
        for end in 1..radices.len() {
            if radices[start..=end].iter().product::<usize>() > longest {
                runs.push(&radices[start..end]);
                start = end;
            }
        }
        runs.push(&radices[start..]);
        runs
    };
    let fewest = cut(longest).len();
    let limits = (0..=longest.ilog2()).rev().map(|halvings| longest >> halvings);
    limits.map(cut).find(|runs| runs.len() == fewest).expect("the last limit is the longest")
}

impl<T: Real> Smooth<T> {
    pub fn new(q: &Queue, radices: &[usize]) -> Result<Self> {
        let length: usize = radices.iter().product();
        // The first entry only keeps the table from being empty.
        let mut turns = vec![0];
        let mut first_roots = vec![turns.len()];
        let mut span = 1;
        for &radix in radices {
            let step = length / (span * radix);
            turns.extend((0..powers(radix as u32)).flat_map(|power| (0..span).map(move |k| (k << power) * step)));
            first_roots.push(turns.len());
            span *= radix;
        }
        let schedule = |longest: usize| {
            let mut stage = 0;
            let pass = |run: &[usize]| {
                let pass = Pass::new(q, run, radices[..stage].iter().product(), length, first_roots[stage]);
                stage += run.len();
                pass
            };
            runs(radices, longest).into_iter().map(pass).collect::<Result<Vec<_>>>()
        };
        let interleaved = longest_row::<T>(q, true);
        let contiguous = if length <= longest_row::<T>(q, false) { length } else { interleaved };
        Ok(Smooth {
            roots: upload(q, &roots(&turns, length)?)?,
            schedules: [schedule(contiguous)?, schedule(interleaved)?],
        })
    }

    pub fn passes<A: Element, B: Element>(&self, to: &Lines<A>, from: &Lines<B>) -> &[Pass] {
        &self.schedules[usize::from(is_interleaved(to) || is_interleaved(from))]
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
        let roots = &*self.roots;
        let plain = weights(direction, T::ONE);
        let scaled = weights(direction, scale);
        match (self.passes(to, from.unwrap_or(to)), from) {
            ([only], _) => only.complex(to, from, roots, scaled),
            ([first, last], Some(_)) => {
                first.complex(to, from, roots, plain)?;
                last.complex(to, None, roots, scaled)
            }
            (passes, _) => room.lend(to.shape(), to.strides(), |work, _| {
                for (number, pass) in passes.iter().enumerate() {
                    let is_last = number + 1 == passes.len();
                    let weights = if is_last { scaled } else { plain };
                    if number % 2 == 1 {
                        pass.complex(to, Some(work), roots, weights)?;
                    } else if is_last {
                        pass.complex(to, None, roots, weights)?;
                    } else {
                        pass.complex(work, Some(from.filter(|_| number == 0).unwrap_or(to)), roots, weights)?;
                    }
                }
                Ok(())
            }),
        }
    }
}
