//! What a team does in one pass: it loads a *tile* of short transforms into scratch, runs stages on it, and stores it.
//!
//! A line of `n` elements is `n / length` interleaved *parts*, each of which is one *row* of some tile. The load puts a
//! row in digit-reversed order, so each butterfly overwrites just what it has read. Before the last stage a row is
//! `blocks` separate transforms. Rows and blocks begin at odd distances, so that threads which take neighbouring ones
//! use different banks of the scratch.
//!
//! Apart from that of `position`, no `min` or `max` here changes a result. They let Granum prove its checks needless.

use super::butterfly::*;
use granum::{device, prelude::*};
use num_complex::Complex;
use std::array::from_fn;

/// The elements that a thread loads at once, so that they wait for memory together.
pub const BATCH: usize = 8;
/// The bits of each radix in [`Tiling::radices`].
pub const RADIX_BITS: u32 = 5;

/// The numbers of one launch.
#[derive(Clone, Copy, DeviceType)]
pub struct Tiling {
    /// The elements of a row.
    pub length: u32,
    /// Those of the stages, from the lowest bits up.
    pub radices: u64,
    pub stages: u32,
    /// The last radix.
    pub blocks: u32,
    pub block_length: u32,
    pub block_pitch: u32,
    pub row_pitch: u32,
    /// The rows of a tile.
    pub rows: u32,
    /// The elements of the scratch.
    pub size: u32,
    /// The threads that share the load of a row.
    pub slots: u32,
    /// In the last stage, this many neighbouring threads take butterflies of one row.
    pub run: u32,
    /// Whether neighbouring threads load different rows, because those are neighbours in memory.
    pub loads_across: bool,
    pub stores_across: bool,
    /// The product of the radices of earlier passes.
    pub span: usize,
    /// The place of the first stage's twiddle factors.
    pub first_root: usize,
    /// The parts of a line.
    pub parts: usize,
    /// That again if the parts of a line are consecutive rows, and 1 if the lines of a part are.
    pub adjacent_parts: usize,
    /// The extents of the batch.
    pub batch: [usize; 3],
    /// `adjacent_parts` times the number of lines.
    pub adjacent_rows: usize,
    /// The rows of all tiles.
    pub all_rows: usize,
}

#[device]
impl Tiling {
    /// `element` gives one of the input.
    pub fn load<T: Real>(
        &self,
        team: &Team,
        tile: &mut View<Complex<T>, 1>,
        places: &View<u32, 1>,
        element: impl Fn([usize; 4]) -> Complex<T>,
    ) {
        team.threads(0..self.rows * self.slots).for_each(|item| {
            let (row, slot) = self.row_and_slot(item, self.loads_across);
            let number = self.row_number(team, row);
            if number < self.all_rows {
                let [a, b, c] = self.line(number);
                let part = self.part(number);
                let loaded: [(u32, Complex<T>); BATCH] = from_fn(|k| {
                    let position = self.position(slot, k) as usize;
                    (places[position], element([a, b, c, part + position * self.parts]))
                });
                for (place, value) in loaded {
                    tile[self.within(place.wrapping_add(row * self.row_pitch))] = value;
                }
            }
        });
    }

    pub fn transform<T: Real>(&self, team: &Team, tile: &mut View<Complex<T>, 1>, roots: &View<Complex<T>, 1>) {
        let mut span = 1u32;
        let mut first_root = self.first_root;
        for number in 0..self.stages {
            let radix = (self.radices >> (RADIX_BITS * number)) as u32 % (1 << RADIX_BITS);
            let all_span = self.span.wrapping_mul(span as usize);
            team.threads(0..self.rows * self.length / radix.max(1)).for_each(|item| {
                let butterfly = self.butterfly(team, item, radix, span.max(1), number + 1 == self.stages);
                let root = first_root.wrapping_add(butterfly.root);
                let power = |p: usize| roots[root.wrapping_add(p.wrapping_mul(all_span)).min(roots.len() - 1)];
                // The factors of a line's first stage are all 1.
                let has_factors = all_span > 1;
                match radix {
                    16 => self.run(tile, butterfly, has_factors, power, |x| dft16(x)),
                    8 => self.run(tile, butterfly, has_factors, power, |x| dft8(x)),
                    4 => self.run(tile, butterfly, has_factors, power, |x| dft4(x)),
                    2 => self.run(tile, butterfly, has_factors, power, |x| dft2(x)),
                    3 => self.run(tile, butterfly, has_factors, power, |x| dft_odd::<T, 3, 1>(x, THIRDS)),
                    5 => self.run(tile, butterfly, has_factors, power, |x| dft_odd::<T, 5, 2>(x, FIFTHS)),
                    _ => self.run(tile, butterfly, has_factors, power, |x| dft_odd::<T, 7, 3>(x, SEVENTHS)),
                }
            });
            first_root = first_root.wrapping_add(all_span.wrapping_mul(powers(radix)));
            span = span.wrapping_mul(radix);
        }
    }

    /// `put` gets the index of each output, its value, and that of the opposite frequency in its row.
    pub fn store<T: Real>(
        &self,
        team: &Team,
        tile: &View<Complex<T>, 1>,
        mut put: impl FnMut([usize; 4], Complex<T>, Complex<T>),
    ) {
        team.threads(0..self.rows * self.slots).for_each(|item| {
            let (row, slot) = self.row_and_slot(item, self.stores_across);
            let number = self.row_number(team, row);
            if number < self.all_rows {
                let [a, b, c] = self.line(number);
                let part = self.part(number);
                let first = part / self.span * (self.span * self.length as usize) + part % self.span;
                let result = |position: u32| {
                    let padding = position / self.block_length * (self.block_pitch - self.block_length);
                    tile[self.within(row * self.row_pitch + position + padding)]
                };
                for k in 0..BATCH {
                    let position = self.position(slot, k);
                    let opposite = if position == 0 { 0 } else { self.length - position };
                    put([a, b, c, first + position as usize * self.span], result(position), result(opposite));
                }
            }
        });
    }

    fn run<T: Real, const R: usize>(
        &self,
        tile: &mut View<Complex<T>, 1>,
        butterfly: Butterfly,
        has_factors: bool,
        power: impl Fn(usize) -> Complex<T>,
        dft: impl Fn([Complex<T>; R]) -> [Complex<T>; R],
    ) {
        let place = |r: usize| self.within(butterfly.first.wrapping_add(butterfly.step.wrapping_mul(r as u32)));
        let inputs: [Complex<T>; R] = from_fn(|r| tile[place(r)]);
        let outputs = dft(if has_factors { twiddled(inputs, power) } else { inputs });
        let _: [(); R] = from_fn(|r| tile[place(r)] = outputs[r]);
    }

    /// `span` is the product of the earlier radices of this pass.
    fn butterfly(&self, team: &Team, item: u32, radix: u32, span: u32, is_last: bool) -> Butterfly {
        let (row, first, step, frequency) = if is_last {
            let rest = item / self.run;
            let frequency = (rest / self.rows).wrapping_mul(self.run).wrapping_add(item % self.run);
            (rest % self.rows, frequency, self.block_pitch, frequency)
        } else {
            let rest = item / self.blocks;
            let number = rest / self.rows;
            let frequency = number % span;
            let in_block = number.wrapping_sub(frequency).wrapping_mul(radix).wrapping_add(frequency);
            (rest % self.rows, in_block.wrapping_add(item % self.blocks * self.block_pitch), span, frequency)
        };
        let earlier = if self.span > 1 { self.part(self.row_number(team, row)) % self.span } else { 0 };
        let root = earlier + self.span * frequency as usize;
        Butterfly { first: first.wrapping_add(row * self.row_pitch), step, root }
    }

    fn row_and_slot(&self, item: u32, is_across: bool) -> (u32, u32) {
        if is_across { (item % self.rows, item / self.rows) } else { (item / self.slots, item % self.slots) }
    }

    /// Past the end of a row, its last element is moved again. Behind a branch, compilers would put the loads one after
    /// another, and find the address of the line anew for each.
    fn position(&self, slot: u32, k: usize) -> u32 {
        (slot + k as u32 * self.slots).min(self.length - 1)
    }

    fn row_number(&self, team: &Team, row: u32) -> usize {
        team.league_rank() * self.rows as usize + row as usize
    }

    fn line(&self, row_number: usize) -> [usize; 3] {
        let line = row_number / self.adjacent_parts;
        let outer = line / self.batch[2];
        [outer / self.batch[1] % self.batch[0], outer % self.batch[1], line % self.batch[2]]
    }

    fn part(&self, row_number: usize) -> usize {
        (row_number % self.adjacent_parts + row_number / self.adjacent_rows).min(self.parts - 1)
    }

    fn within(&self, place: u32) -> usize {
        place.min(self.size - 1) as usize
    }
}

/// How many twiddle factors the table has for each butterfly of this radix.
#[device]
pub fn powers(radix: u32) -> usize {
    (32 - radix.wrapping_sub(1).leading_zeros()) as usize
}

#[derive(Clone, Copy, DeviceType)]
struct Butterfly {
    /// The place of its first element in the tile.
    first: u32,
    step: u32,
    /// The place of its twiddle factor among those of the stage.
    root: usize,
}
