//! One pass over memory: its layout for a device and some views, and its launches.

use super::butterfly::weighted;
use super::real::{tangled, untangled};
use super::roots::upload;
use super::tile::{BATCH, RADIX_BITS, Tiling};
use super::{Weights, weights};
use crate::fft::lines::{ALONG, Direction, Lines, is_host, is_interleaved};
use granum::{Result, prelude::*};
use num_complex::Complex;

/// A tile of short rows has this many bytes, so that several teams share a processor and hide each other's waits.
const USUAL_TILE: usize = 32 << 10;
/// No tile has more, apart from its padding.
const LARGEST_TILE: usize = 64 << 10;
/// A small transform is spread over this many teams, if each then still has `LEAST_ELEMENTS`.
const ENOUGH_TILES: usize = 256;
const LEAST_ELEMENTS: usize = 512;
/// Where rows are interleaved, a tile takes this many neighbouring bytes if it can.
const USUAL_WIDTH: usize = 64;
/// With fewer than these, a GPU would fetch bytes that it does not use.
const LEAST_WIDTH: usize = 32;
/// A butterfly needs many registers, so a processor holds more small teams than it would threads of large ones.
const ELEMENTS_PER_THREAD: usize = 32;
/// Each size of team costs a compilation.
const LEAST_THREADS: usize = 128;
/// The banks of scratch, in complex numbers.
const BANKS: usize = 16;

/// The most elements in a tile. A quarter of the scratch is left for padding.
fn capacity<T: Real>(q: &Queue) -> usize {
    let bytes = q.device().limits().fast_scratch.map_or(LARGEST_TILE, |bytes| (bytes / 4 * 3).min(LARGEST_TILE));
    bytes / size_of::<Complex<T>>()
}

/// The most elements in a row.
pub fn longest_row<T: Real>(q: &Queue, is_interleaved: bool) -> usize {
    capacity::<T>(q) / if is_interleaved { LEAST_WIDTH / size_of::<Complex<T>>() } else { 1 }
}

/// Consecutive stages of a transform.
pub struct Pass {
    q: Queue,
    radices: Vec<usize>,
    /// The product of the radices before these.
    span: usize,
    /// The length of the whole transform.
    line_length: usize,
    first_root: usize,
    /// The place of each element of a row in the scratch.
    places: Array<u32, 1>,
}

impl Pass {
    pub fn new(q: &Queue, radices: &[usize], span: usize, line_length: usize, first_root: usize) -> Result<Pass> {
        let (length, blocks) = length_and_blocks(radices);
        let block_length = length / blocks;
        let place = |mut position: usize| {
            let mut reversed = 0;
            for radix in radices.iter().rev() {
                reversed = reversed * radix + position % radix;
                position /= radix;
            }
            (reversed / block_length * (block_length | 1) + reversed % block_length) as u32
        };
        let places = upload(q, &(0..length).map(place).collect::<Vec<_>>())?;
        Ok(Pass { q: q.clone(), radices: radices.to_vec(), span, line_length, first_root, places })
    }

    /// Without `from` this works in place, which only the last pass of a transform can.
    pub fn complex<T: Real>(
        &self,
        to: &mut Lines<Complex<T>>,
        from: Option<&Lines<Complex<T>>>,
        roots: &View<Complex<T>, 1>,
        weights: Weights<T>,
    ) -> Result<()> {
        let (teams, tiling) = self.lay_out::<T, _, _>(to, from.unwrap_or(to));
        let places = &*self.places;
        let Some(from) = from else {
            return self.q.parallel_for(
                "fft in place",
                teams,
                kernel!(|team| {
                    let mut tile = team.scratch::<Complex<T>, 1>([tiling.size as usize]);
                    tiling.load(&team, &mut tile, places, |at| weighted(to[at], weights.input));
                    tiling.transform(&team, &mut tile, roots);
                    tiling.store(&team, &tile, |at, value, _| to[at] = weighted(value, weights.output));
                }),
            );
        };
        self.q.parallel_for(
            "fft",
            teams,
            kernel!(|team| {
                let mut tile = team.scratch::<Complex<T>, 1>([tiling.size as usize]);
                tiling.load(&team, &mut tile, places, |at| weighted(from[at], weights.input));
                tiling.transform(&team, &mut tile, roots);
                tiling.store(&team, &tile, |at, value, _| to[at] = weighted(value, weights.output));
            }),
        )
    }

    /// A whole real transform, of twice the length of this pass.
    pub fn real_forward<T: Real>(
        &self,
        spectrum: &mut Lines<Complex<T>>,
        signal: &Lines<T>,
        roots: &View<Complex<T>, 1>,
        half_roots: &View<Complex<T>, 1>,
        scale: T,
    ) -> Result<()> {
        let (teams, tiling) = self.lay_out::<T, _, _>(spectrum, signal);
        let places = &*self.places;
        let half = self.line_length;
        self.q.parallel_for(
            "real fft",
            teams,
            kernel!(|team| {
                let mut tile = team.scratch::<Complex<T>, 1>([tiling.size as usize]);
                tiling.load(&team, &mut tile, places, |[a, b, c, j]| Complex {
                    re: signal[[a, b, c, 2 * j]],
                    im: signal[[a, b, c, 2 * j + 1]],
                });
                tiling.transform(&team, &mut tile, roots);
                tiling.store(&team, &tile, |[a, b, c, k], value, opposite| {
                    spectrum[[a, b, c, k]] = untangled(value, opposite, half_roots[k], scale);
                    if k == 0 {
                        spectrum[[a, b, c, half]] = untangled(value, opposite, half_roots[half], scale);
                    }
                });
            }),
        )
    }

    /// As [`real_forward`](Self::real_forward).
    pub fn real_inverse<T: Real>(
        &self,
        signal: &mut Lines<T>,
        spectrum: &Lines<Complex<T>>,
        roots: &View<Complex<T>, 1>,
        half_roots: &View<Complex<T>, 1>,
        scale: T,
    ) -> Result<()> {
        let (teams, tiling) = self.lay_out::<T, _, _>(signal, spectrum);
        let places = &*self.places;
        let weights = weights(Direction::Inverse, scale);
        self.q.parallel_for(
            "inverse real fft",
            teams,
            kernel!(|team| {
                let mut tile = team.scratch::<Complex<T>, 1>([tiling.size as usize]);
                tiling.load(&team, &mut tile, places, |at| weighted(tangled(spectrum, at, half_roots), weights.input));
                tiling.transform(&team, &mut tile, roots);
                tiling.store(&team, &tile, |[a, b, c, j], value, _| {
                    let pair = weighted(value, weights.output);
                    signal[[a, b, c, 2 * j]] = pair.re;
                    signal[[a, b, c, 2 * j + 1]] = pair.im;
                });
            }),
        )
    }

    /// No choice here changes a result.
    fn lay_out<T: Real, A: Element, B: Element>(&self, to: &Lines<A>, from: &Lines<B>) -> (Teams, Tiling) {
        let (length, blocks) = length_and_blocks(&self.radices);
        let block_length = length / blocks;
        let block_pitch = block_length | 1;
        let row_pitch = (blocks * block_pitch) | 1;
        let parts = self.line_length / length;
        let lines = to.len() / to.extent(ALONG);

        // The parts of a line are interleaved too, and so are the results of all passes but the first.
        let has_adjacent_parts = parts > 1 && !is_interleaved(from) && !is_interleaved(to);
        let adjacent_parts = if has_adjacent_parts { parts } else { 1 };
        let loads_across = is_interleaved(from) || has_adjacent_parts;
        let stores_across = is_interleaved(to) || has_adjacent_parts && self.span > 1;

        let element = size_of::<Complex<T>>();
        let least_rows = if loads_across || stores_across { USUAL_WIDTH / element } else { 1 };
        let most_rows = (capacity::<T>(&self.q) / 3 * 4 / row_pitch).min(capacity::<T>(&self.q) / length);
        let elements = (lines * self.line_length / ENOUGH_TILES).clamp(LEAST_ELEMENTS, USUAL_TILE / element);
        let rows = (elements / length).max(least_rows).min(most_rows).max(1);
        let rows = (1 << rows.ilog2()).min(lines * parts);
        let threads = (rows * length / ELEMENTS_PER_THREAD).next_power_of_two().max(LEAST_THREADS);
        let threads = if is_host(&self.q) { 1 } else { threads.min(self.q.device().limits().team_size) };

        let [a, b, c, _] = to.shape();
        let tiling = Tiling {
            length: length as u32,
            radices: self.radices.iter().rfold(0, |packed, &radix| packed << RADIX_BITS | radix as u64),
            stages: self.radices.len() as u32,
            blocks: blocks as u32,
            block_length: block_length as u32,
            block_pitch: block_pitch as u32,
            row_pitch: row_pitch as u32,
            rows: rows as u32,
            size: (rows * row_pitch) as u32,
            slots: length.div_ceil(BATCH) as u32,
            run: if rows >= BANKS || self.span > 1 { 1 } else { block_length as u32 },
            loads_across,
            stores_across,
            span: self.span,
            first_root: self.first_root,
            parts,
            adjacent_parts,
            batch: [a, b, c],
            adjacent_rows: adjacent_parts * lines,
            all_rows: parts * lines,
        };
        (Teams::new(tiling.all_rows.div_ceil(rows)).size(threads), tiling)
    }
}

fn length_and_blocks(radices: &[usize]) -> (usize, usize) {
    (radices.iter().product(), radices.last().copied().unwrap_or(1))
}
