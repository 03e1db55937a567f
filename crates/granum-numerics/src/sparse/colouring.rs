//! Colours the graph of a matrix, after Jones and Plassmann.
//!
//! Each row has a fixed priority that looks random. In each round, the rows whose neighbours of higher priority all
//! have their colours take the lowest that is left. That gives what one thread would get in the order of the
//! priorities.

use super::Csr;
use super::pattern::Pattern;
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Bins, Result, Slice, device, prelude::*};

/// The colour of a row that has none yet.
const NONE: u32 = u32::MAX;

/// A colour for each row of a matrix, such that no entry joins two rows of one colour.
#[doc(alias = "Coloring")]
#[derive(Debug)]
pub struct Colouring {
    colours: Array<u32, 1>,
    /// The rows, by colour.
    order: Array<u32, 1>,
    starts: Vec<u32>,
}

impl Colouring {
    /// The number of colours.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The colour of each row, from 0.
    pub fn colours(&self) -> &View<u32, 1> {
        &self.colours
    }

    /// For each colour, its rows in ascending order.
    pub fn groups(&self) -> impl DoubleEndedIterator<Item = Slice<'_, u32, 1>> + ExactSizeIterator {
        self.starts.windows(2).map(|ends| self.order.slice(ends[0] as usize..ends[1] as usize))
    }

    /// What to lend a [`Graph`](granum::Graph) whose launches read the colours or the groups.
    pub fn arrays(&self) -> impl granum::Arrays + '_ {
        (&self.colours, &self.order)
    }
}

/// Each step can be undone, so no two rows have the same.
#[device]
fn priority(row: u32) -> u32 {
    let mixed = (row ^ (row >> 16)).wrapping_mul(0x9E37_79B9);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x85EB_CA6B);
    mixed ^ (mixed >> 16)
}

/// The colours from `first` to `first + 63` that a row's neighbours of higher priority have, as bits. It is `None` if
/// one of them has no colour yet.
#[device]
fn taken(pattern: &Pattern, colours: &View<u32, 1>, row: u32, first: u32) -> Option<u64> {
    let mut bits = 0;
    for entry in pattern.range(row as usize) {
        let neighbour = pattern.column_indices[entry];
        if priority(neighbour) > priority(row) {
            let colour = colours[neighbour as usize];
            if colour == NONE {
                return None;
            } else if colour.wrapping_sub(first) < u64::BITS {
                bits |= 1 << (colour - first);
            }
        }
    }
    Some(bits)
}

#[device]
fn choose(pattern: &Pattern, transpose: &Pattern, colours: &View<u32, 1>, row: u32) -> Option<u32> {
    let mut first = 0;
    loop {
        let bits = taken(pattern, colours, row, first)? | taken(transpose, colours, row, first)?;
        if bits != u64::MAX {
            return Some(first + (!bits).trailing_zeros());
        }
        first += u64::BITS;
    }
}

fn colour(q: &Queue, label: &str, pattern: &Pattern) -> Result<Colouring> {
    let rows = pattern.rows();
    let (transpose, _) = pattern.transposed(q, label)?;
    let mut colours = Array::full(q, label, [rows], NONE)?;
    let mut waiting = Array::from_fn(q, label, [rows], kernel!(|[row]| row as u32))?;
    // The waiting row of the highest priority can always choose, so this ends.
    while !waiting.is_empty() {
        let choice = kernel!(|[k]: [usize; 1]| choose(pattern, &transpose, &colours, waiting[k]).unwrap_or(NONE));
        let chosen = Array::from_fn(q, label, waiting.shape(), choice)?;
        q.parallel_for("sparse: set colours", 0..waiting.len(), kernel!(|k| colours[waiting[k] as usize] = chosen[k]))?;
        waiting = q.copy_if(label, &waiting, kernel!(|row: u32| colours[row as usize] == NONE))?;
    }
    let count = q.parallel_reduce("sparse: count colours", 0..rows, Max, kernel!(|row| colours[row] as usize + 1))?;
    let Bins { offsets, order, .. } = q.bin(label, rows, count, kernel!(|row| colours[row] as usize))?;
    Ok(Colouring { colours, order, starts: offsets.to_vec()? })
}

impl<T: Scalar> Csr<T> {
    /// Colours the rows, so that `i` and `j` differ if the pattern has `[i, j]` or `[j, i]`. Rows of one colour can
    /// then be updated at once, as in Gauss-Seidel. This waits.
    ///
    /// The colours depend on the pattern alone, and not on the device. There is at most one more of them than any row
    /// has neighbours, which need not be the fewest possible.
    ///
    /// # Errors
    /// If the matrix is not square.
    #[doc(alias("coloring", "graph_color"))]
    pub fn colouring(&self, q: &Queue) -> Result<Colouring> {
        if self.rows() != self.columns() {
            return Err(invalid(format!(
                "{:?} has the shape {:?}, and only a square matrix has a graph; to tell apart rows that share a \
                 column, colour its product with its transpose",
                self.label(),
                self.shape(),
            )));
        }
        colour(q, &format!("colours of {}", self.label()), &self.pattern)
    }
}
