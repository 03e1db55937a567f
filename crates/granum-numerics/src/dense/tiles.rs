//! Granum's own product of matrices.
//!
//! Both kernels add the terms of an entry in the order of the inner index, each with one fused operation. So neither
//! the device nor a layout changes a bit.

use super::arithmetic::{conjugate_if, from_real, multiply_add, zero};
use super::operand::{Operand, Triangle, is_row_major};
use super::small::{Unrolled, Workers};
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Result, device, prelude::*};
use std::array;

/// The threads of a team form a square with this side.
const SIDE: usize = 16;
const THREADS: usize = SIDE * SIDE;
/// The entries of the product that a thread keeps in registers.
const ROWS: usize = 8;
const COLUMNS: usize = 4;
/// The values of the inner index that pass through scratch at once.
const DEPTH: usize = 8;

/// `alpha` and `beta` of `alpha * product + beta * old`.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Factors<T: Scalar> {
    pub alpha: T,
    pub beta: T,
    reads_old: bool,
}

impl<T: Scalar> Factors<T> {
    pub fn new(alpha: T, beta: T) -> Self {
        Self { alpha, beta, reads_old: beta != zero() }
    }

    /// How many of a product's terms are read. BLAS reads none if `alpha` is zero.
    pub fn terms(&self, all: usize) -> usize {
        if self.alpha == zero() { 0 } else { all }
    }
}

#[device]
impl<T: Scalar> Factors<T> {
    pub fn combine(&self, product: T, old: impl FnOnce() -> T) -> T {
        if self.reads_old { multiply_add(self.beta, old(), self.alpha * product) } else { self.alpha * product }
    }
}

/// The entries of a product that are wanted.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Region {
    has_lower: bool,
    has_upper: bool,
    /// Rounding leaves imaginary parts on the diagonal of a Hermitian product, which must go.
    pub is_hermitian: bool,
}

impl Region {
    pub const WHOLE: Self = Self { has_lower: true, has_upper: true, is_hermitian: false };

    pub fn half(triangle: Triangle, is_hermitian: bool) -> Self {
        Self { has_lower: triangle == Triangle::Lower, has_upper: triangle == Triangle::Upper, is_hermitian }
    }

    #[cfg(any(feature = "faer", feature = "cuda-libraries"))]
    pub fn triangle(&self) -> Option<Triangle> {
        (self.has_lower != self.has_upper).then_some(if self.has_lower { Triangle::Lower } else { Triangle::Upper })
    }
}

#[device]
impl Region {
    /// Whether it has an entry of the block with this corner and shape.
    fn meets(&self, [top, left]: [usize; 2], [height, width]: [usize; 2]) -> bool {
        (self.has_upper | (left < top + height)) & (self.has_lower | (top < left + width))
    }

    /// Makes an entry of `c` of its `sum`, if `c` and the region have that entry.
    pub fn store<T: Scalar>(&self, c: &mut View<T, 2>, [i, j]: [usize; 2], factors: Factors<T>, sum: T) {
        if i < c.extent(0) && j < c.extent(1) && self.meets([i, j], [1, 1]) {
            let is_real = T::IS_COMPLEX && self.is_hermitian && i == j;
            let cleaned = |value: T| if is_real { from_real(value.re()) } else { value };
            // The zeros that pad a tile turn a sum of -0 into +0, so every sum gets one.
            c[[i, j]] = cleaned(factors.combine(sum + zero::<T>(), || cleaned(c[[i, j]])));
        }
    }
}

/// The product of `a` and `b`, whose shapes have been checked.
pub(super) fn multiply<T: Scalar>(
    on: impl Launcher,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: Operand<T>,
    b: Operand<T>,
) -> Result<()> {
    let terms = factors.terms(a.shape()[1]);
    let views = [a.view(), b.transposed().view()];
    let left = Panel::new(views[0].slice((.., ..terms)), a.is_conjugated);
    let right = Panel::new(views[1].slice((.., ..terms)), b.is_conjugated);
    let limits = on.queue().device().limits();
    if limits.lanes.is_some_and(|lanes| lanes > 1) && limits.team_size >= THREADS {
        with_teams(on, c, region, factors, &left, &right)
    } else {
        with_lanes(on, c, region, factors, &left, &right)
    }
}

/// A factor whose second axis is the inner one.
#[derive(DeviceType)]
struct Panel<'a, T: Scalar> {
    view: Slice<'a, T, 2>,
    is_conjugated: bool,
    is_row_major: bool,
}

impl<'a, T: Scalar> Panel<'a, T> {
    fn new(view: Slice<'a, T, 2>, is_conjugated: bool) -> Self {
        Self { is_row_major: is_row_major(&view), view, is_conjugated }
    }
}

#[device]
impl<T: Scalar> Panel<'_, T> {
    fn entry(&self, row: usize, inner: usize) -> T {
        conjugate_if(self.is_conjugated, self.view[[row, inner]])
    }

    /// The row and the inner index of one of the entries that a thread fetches of a tile. Neighbouring threads get
    /// neighbours in memory.
    fn place(&self, height: usize, thread: usize, number: usize) -> [usize; 2] {
        let position = thread + THREADS * number;
        if self.is_row_major { [position / DEPTH, position % DEPTH] } else { [position % height, position / height] }
    }

    /// A thread's `K` entries of the tile with this corner, which are zero beyond the edges.
    fn fetch<const K: usize>(&self, thread: usize, top: usize, first: usize) -> [T; K] {
        array::from_fn(|number| {
            let [row, inner] = self.place(K * THREADS / DEPTH, thread, number);
            let is_inside = top + row < self.view.extent(0) && first + inner < self.view.extent(1);
            if is_inside { self.entry(top + row, first + inner) } else { zero() }
        })
    }

    fn stage<const K: usize>(&self, thread: usize, tile: &mut View<T, 2>, entries: [T; K]) {
        Unrolled::<K>.each(0..K, |number| {
            let [row, inner] = self.place(K * THREADS / DEPTH, thread, number);
            tile[[inner, row]] = entries[number];
        });
    }
}

/// For GPUs. A team computes on one pair of tiles in scratch while the next pair is on its way from memory.
fn with_teams<T: Scalar>(
    mut on: impl Launcher,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: &Panel<T>,
    b: &Panel<T>,
) -> Result<()> {
    const HEIGHT: usize = SIDE * ROWS;
    const WIDTH: usize = SIDE * COLUMNS;
    const OF_A: usize = HEIGHT * DEPTH / THREADS;
    const OF_B: usize = WIDTH * DEPTH / THREADS;
    // Spreads the entries of one row over the banks of scratch.
    const PADDING: usize = 2;
    if c.is_empty() {
        return Ok(());
    }
    let tiles_down = c.extent(0).div_ceil(HEIGHT);
    let teams = Teams::new(tiles_down * c.extent(1).div_ceil(WIDTH)).size(THREADS);
    let steps = a.view.extent(1).div_ceil(DEPTH);
    let tile = kernel!(|team: Team| {
        let mut tiles_of_a = team.scratch::<T, 3>([2, DEPTH, HEIGHT + PADDING]);
        let mut tiles_of_b = team.scratch::<T, 3>([2, DEPTH, WIDTH + PADDING]);
        let top = team.league_rank() % tiles_down * HEIGHT;
        let left = team.league_rank() / tiles_down * WIDTH;
        let thread = team.rank();
        let row = thread % SIDE;
        let column = thread / SIDE;
        let mut sums = [[zero::<T>(); COLUMNS]; ROWS];
        let mut next_of_a = a.fetch::<OF_A>(thread, top, 0);
        let mut next_of_b = b.fetch::<OF_B>(thread, left, 0);
        let steps = if region.meets([top, left], [HEIGHT, WIDTH]) { steps } else { 0 };
        for step in 0..steps {
            // Slow threads may still read the other buffer, so one barrier in each step is enough.
            let buffer = step % 2;
            a.stage(thread, &mut tiles_of_a.slice_mut((buffer, .., ..)), next_of_a);
            b.stage(thread, &mut tiles_of_b.slice_mut((buffer, .., ..)), next_of_b);
            team.barrier();
            next_of_a = a.fetch::<OF_A>(thread, top, (step + 1) * DEPTH);
            next_of_b = b.fetch::<OF_B>(thread, left, (step + 1) * DEPTH);
            Unrolled::<DEPTH>.each(0..DEPTH, |inner| {
                let of_a: [T; ROWS] = array::from_fn(|i| tiles_of_a[[buffer, inner, row + SIDE * i]]);
                let of_b: [T; COLUMNS] = array::from_fn(|j| tiles_of_b[[buffer, inner, COLUMNS * column + j]]);
                sums = array::from_fn(|i| array::from_fn(|j| multiply_add(of_a[i], of_b[j], sums[i][j])));
            });
        }
        Unrolled::<ROWS>.share_block(0..ROWS, 0..COLUMNS, |i, j| {
            region.store(c, [top + row + SIDE * i, left + COLUMNS * column + j], factors, sums[i][j]);
        });
    });
    on.parallel_for("gemm", teams, tile)
}

/// For CPUs. An index takes a few entries of one column, and so its lanes take a block.
fn with_lanes<T: Scalar>(
    mut on: impl Launcher,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: &Panel<T>,
    b: &Panel<T>,
) -> Result<()> {
    let [rows, columns] = c.shape();
    let terms = a.view.extent(1);
    let block = kernel!(|[block, j]: [usize; 2]| {
        let top = ROWS * block;
        if region.meets([top, j], [ROWS, 1]) {
            let mut sums = [zero::<T>(); ROWS];
            for inner in 0..terms {
                let of_b = b.entry(j, inner);
                sums = array::from_fn(|i| multiply_add(a.entry((top + i).min(rows - 1), inner), of_b, sums[i]));
            }
            for (i, sum) in sums.into_iter().enumerate() {
                region.store(c, [top + i, j], factors, sum);
            }
        }
    });
    on.parallel_for("gemm", MdRange::new([0..rows.div_ceil(ROWS), 0..columns]).order(Right).tile([32, 32]), block)
}
