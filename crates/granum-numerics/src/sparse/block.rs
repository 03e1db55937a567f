//! Matrices whose entries are small dense blocks.

use super::csr::{check_finite, check_one_each};
use super::multiply::check_length;
use super::pattern::{Pattern, check_size};
use super::{Assembly, Csr};
use crate::error::invalid;
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Arrays, Body, Kernel, Result, device, prelude::*};
use std::array;
use std::ops::Range;

/// A sparse matrix of dense blocks of `B` rows and `B` columns, as arises with `B` unknowns at each node of a mesh.
///
/// It has one column index for each block, so a product reads less than that of a [`Csr`]. Blocks are row-major.
/// Vectors are plain: unknown `i` of node `n` is their element `B * n + i`.
///
/// ```
/// # use granum::prelude::*;
/// # use granum_numerics::sparse::BlockCsr;
/// # let q = Queue::auto()?;
/// let nodes = Array::from_slice(&q, "nodes", [2], &[0, 1])?;
/// let blocks = Array::full(&q, "blocks", [2], [[0.0, -1.0], [1.0, 0.0]])?;
/// let turn = BlockCsr::from_triplets(&q, "turn", [2, 2], &nodes, &nodes, &blocks)?;
/// let x = Array::from_slice(&q, "x", [4], &[1.0, 2.0, 3.0, 4.0])?;
/// let mut y = Array::zeros(&q, "y", [4])?;
/// turn.multiply(&q, &mut y, &x)?;
/// assert_eq!(y.to_vec()?, [-2.0, 1.0, -4.0, 3.0]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("BsrMatrix", "bsr_array", "BAIJ"))]
#[derive(Debug, DeviceType)]
pub struct BlockCsr<T: Scalar, const B: usize> {
    pattern: Pattern,
    blocks: Array<[[T; B]; B], 1>,
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Scalar, const B: usize> BlockCsr<T, B> {
    /// The number of rows of blocks.
    pub fn block_rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns of blocks.
    pub fn block_columns(&self) -> usize {
        self.pattern.columns
    }

    /// The positions of a row of blocks among the [`column_indices`](Self::column_indices) and the
    /// [`blocks`](Self::blocks).
    pub fn range(&self, block_row: usize) -> Range<usize> {
        self.pattern.range(block_row)
    }

    /// Where each row of blocks begins, and then where the last one ends.
    pub fn row_starts(&self) -> &View<u32, 1> {
        &self.pattern.row_starts
    }

    /// The column of blocks that each block is in.
    pub fn column_indices(&self) -> &View<u32, 1> {
        &self.pattern.column_indices
    }

    /// The values.
    pub fn blocks(&self) -> &View<[[T; B]; B], 1> {
        &self.blocks
    }

    /// As [`blocks`](Self::blocks), but mutably.
    pub fn blocks_mut(&mut self) -> &mut View<[[T; B]; B], 1> {
        &mut self.blocks
    }

    /// The position of a block, if the pattern has it.
    pub fn position(&self, block_row: usize, block_column: usize) -> Option<usize> {
        self.pattern.position(block_row, block_column)
    }

    /// Adds to a block, as [`Csr::add`] does to an entry.
    pub fn add(&mut self, block_row: usize, block_column: usize, block: [[T; B]; B]) {
        let position = self.pattern.position_or_fault(block_row, block_column);
        for (i, row) in block.into_iter().enumerate() {
            for (j, value) in row.into_iter().enumerate() {
                self.blocks[position][i][j] += value;
            }
        }
    }

    /// The product of one plain row with a vector. It has the same bits on every device.
    pub fn row_product(&self, row: usize, x: &View<T, 1>) -> T {
        let mut sum = T::from_f64(0.0);
        for position in self.range(row / B) {
            let first = B * self.pattern.column(position);
            let values: [T; B] = array::from_fn(|j| self.blocks[position][row % B][j]);
            let factors: [T; B] = array::from_fn(|j| x[first + j]);
            for (value, factor) in values.into_iter().zip(factors) {
                sum += value * factor;
            }
        }
        sum
    }
}

/// Each of these does what its namesake of [`Csr`] does. The shapes and indices that they take count blocks.
impl<T: Scalar, const B: usize> BlockCsr<T, B> {
    /// See [`Csr::from_parts`].
    pub fn from_parts(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        row_starts: Array<u32, 1>,
        column_indices: Array<u32, 1>,
        blocks: Array<[[T; B]; B], 1>,
    ) -> Result<Self> {
        check_one_each(label, &blocks, &column_indices)?;
        let pattern = Pattern::new(q, label, shape, row_starts, column_indices)?;
        check_blocks(q, label, &blocks)?;
        Ok(BlockCsr { pattern, blocks })
    }

    /// See [`Csr::from_triplets`].
    pub fn from_triplets(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        rows: &View<u32, 1>,
        columns: &View<u32, 1>,
        blocks: &View<[[T; B]; B], 1>,
    ) -> Result<Self> {
        Ok(Self::assemble(q, label, shape, rows, columns, blocks)?.0)
    }

    /// See [`Csr::assemble`].
    pub fn assemble(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        rows: &View<u32, 1>,
        columns: &View<u32, 1>,
        blocks: &View<[[T; B]; B], 1>,
    ) -> Result<(Self, Assembly)> {
        check_one_each(label, blocks, rows)?;
        check_blocks(q, label, blocks)?;
        let (assembly, pattern) = Assembly::of_indices(q, label, shape, rows, columns)?;
        let mut matrix = Self::zeros(q, label, pattern)?;
        matrix.refill(q, &assembly, blocks)?;
        check_blocks(q, label, &matrix.blocks)?;
        Ok((matrix, assembly))
    }

    /// See [`Csr::refill`].
    pub fn refill(&mut self, mut on: impl Launcher, assembly: &Assembly, blocks: &View<[[T; B]; B], 1>) -> Result<()> {
        assembly.check(&self.pattern, blocks)?;
        let sums = &mut self.blocks;
        let numbers = 0..B * B * sums.len();
        let kernel = kernel!(|number: usize| {
            let position = number / (B * B);
            let i = number / B % B;
            let j = number % B;
            sums[position][i][j] = assembly.sum(position, |k| blocks[k][i][j]);
        });
        on.parallel_for("sparse: refill blocks", numbers, kernel)
    }

    /// See [`Csr::multiply`].
    pub fn multiply(&self, on: impl Launcher, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        check_length(self.label(), B * self.block_rows(), "rows", y)?;
        self.multiply_then(on, "sparse: multiply blocks", x, kernel!(|row: usize, product: T| y[row] = product))
    }

    /// See [`Csr::multiply_then`]. `then` gets plain rows.
    pub fn multiply_then(
        &self,
        mut on: impl Launcher,
        label: &str,
        x: &View<T, 1>,
        mut then: Kernel<(usize, T), (), impl Body<(usize, T), ()>>,
    ) -> Result<()> {
        check_length(self.label(), B * self.block_columns(), "columns", x)?;
        on.parallel_for(label, 0..B * self.block_rows(), kernel!(|row| then.call((row, self.row_product(row, x)))))
    }

    /// See [`Csr::multiply_and_sum`]. `then` gets plain rows.
    pub fn multiply_and_sum(
        &self,
        mut on: impl Launcher,
        label: &str,
        total: &mut View<T, 0>,
        x: &View<T, 1>,
        mut then: Kernel<(usize, T), T, impl Body<(usize, T), T>>,
    ) -> Result<()> {
        check_length(self.label(), B * self.block_columns(), "columns", x)?;
        let kernel = kernel!(|row: usize| then.call((row, self.row_product(row, x))));
        on.parallel_reduce_into(label, 0..B * self.block_rows(), T::SUM, total, kernel)
    }

    /// See [`Csr::transposed`].
    pub fn transposed(&self, q: &Queue) -> Result<Self> {
        let label = &format!("transpose of {}", self.label());
        let (pattern, origins) = self.pattern.transposed(q, label)?;
        let blocks = &self.blocks;
        let mirror = kernel!(|[position]: [usize; 1]| {
            let block = blocks[origins[position] as usize];
            array::from_fn(|i| array::from_fn(|j| block[j][i]))
        });
        Ok(BlockCsr { pattern, blocks: Array::from_fn(q, label, origins.shape(), mirror)? })
    }

    /// See [`Csr::label`].
    pub fn label(&self) -> &str {
        self.pattern.label()
    }

    /// See [`Csr::arrays`].
    pub fn arrays(&self) -> impl Arrays + '_ {
        (&self.pattern.row_starts, &self.pattern.column_indices, &self.blocks)
    }

    /// See [`Csr::arrays_mut`].
    pub fn arrays_mut(&mut self) -> impl Arrays + '_ {
        (&mut self.pattern.row_starts, &mut self.pattern.column_indices, &mut self.blocks)
    }

    fn zeros(q: &Queue, label: &str, pattern: Pattern) -> Result<Self> {
        Ok(BlockCsr { blocks: Array::zeros(q, label, [pattern.entries()])?, pattern })
    }
}

/// Conversions, which wait.
impl<T: Scalar, const B: usize> BlockCsr<T, B> {
    /// Makes a block, filled up with zeros, wherever `a` has an entry.
    ///
    /// # Errors
    /// If `B` does not divide the numbers of rows and columns.
    pub fn from_csr(q: &Queue, a: &Csr<T>) -> Result<Self> {
        let label = a.label();
        if a.shape().iter().any(|extent| !extent.is_multiple_of(B)) {
            return Err(invalid(format!("{label:?} has the shape {:?}; blocks of {B} must divide that", a.shape())));
        }
        let rows = a.pattern.row_indices(q, label)?;
        let block_of =
            |indices: &View<u32, 1>| Array::from_fn(q, label, rows.shape(), kernel!(|[k]| indices[k] / B as u32));
        let shape = a.shape().map(|extent| extent / B);
        let block_rows = block_of(&rows)?;
        let block_columns = block_of(a.column_indices())?;
        let (_, pattern) = Assembly::of_indices(q, label, shape, &block_rows, &block_columns)?;
        let mut matrix = Self::zeros(q, label, pattern)?;
        let place = kernel!(|entry: usize| {
            let row = rows[entry] as usize;
            let column = a.pattern.column(entry);
            let position = matrix.pattern.position_or_fault(row / B, column / B);
            matrix.blocks[position][row % B][column % B] = a.values[entry];
        });
        q.parallel_for("sparse: gather blocks", 0..a.entries(), place)?;
        Ok(matrix)
    }

    /// A matrix with an entry for each number of each block, zeros included.
    ///
    /// # Errors
    /// If a count then needs more than 32 bits.
    pub fn to_csr(&self, q: &Queue) -> Result<Csr<T>> {
        let label = self.label();
        let rows = B * self.block_rows();
        let columns = B * self.block_columns();
        let entries = B * B * self.blocks.len();
        check_size(label, [rows, columns], entries)?;
        let mut row_starts = Array::zeros(q, label, [rows + 1])?;
        let mut column_indices = Array::zeros(q, label, [entries])?;
        let mut values = Array::zeros(q, label, [entries])?;
        let spread = kernel!(|row: usize| {
            let range = self.range(row / B);
            let mut entry = B * (B * range.start + row % B * range.len());
            for position in range {
                for j in 0..B {
                    column_indices[entry] = (B * self.pattern.column(position) + j) as u32;
                    values[entry] = self.blocks[position][row % B][j];
                    entry += 1;
                }
            }
            row_starts[row + 1] = entry as u32;
        });
        q.parallel_for("sparse: spread blocks", 0..rows, spread)?;
        Csr::new(q, label, Pattern { row_starts, column_indices, columns, fingerprint: None }, values)
    }
}

fn check_blocks<T: Scalar, const B: usize>(q: &Queue, label: &str, blocks: &View<[[T; B]; B], 1>) -> Result<()> {
    const { assert!(B > 0, "a block needs at least one row") };
    check_finite(
        q,
        label,
        blocks,
        kernel!(|k: usize| blocks[k].into_iter().flatten().all(|value| value.has_finite_parts())),
    )
}
