//! The ways in which the lanes of a vector reach memory.

use super::machine::Machine;
use super::shape::Shape;
use crate::ir::Scalar;

/// Up to this stride, it pays to load whole vectors and drop what lies between the lanes.
const WIDEST_INTERLEAVE: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// One scalar load serves all lanes.
    Uniform,
    /// The lanes are this many scalars apart, perhaps backwards. With 1 they are contiguous.
    Interleaved(i64),
    /// Each lane loads or stores its own scalars, and the vectors are transposed.
    Rows,
    /// A gather or a scatter for each scalar.
    Gathered,
}

impl Pattern {
    /// For `count` adjacent scalars at an offset of this shape. `is_full` says that all lanes are active.
    pub fn of(shape: Shape, ty: Scalar, count: usize, is_store: bool, is_full: bool) -> Pattern {
        let bytes = ty.bytes() as i64;
        match shape {
            Shape::Linear(0) if !is_store => Pattern::Uniform,
            Shape::Linear(stride)
                if stride % bytes == 0
                    && (count as u64..=WIDEST_INTERLEAVE).contains(&(stride / bytes).unsigned_abs()) =>
            {
                Pattern::Interleaved(stride / bytes)
            }
            Shape::Linear(_) if is_full => Pattern::Rows,
            // An inactive lane can load what an active one does, but it has nowhere to store.
            _ if count > 1 && (is_full || !is_store) => Pattern::Rows,
            _ => Pattern::Gathered,
        }
    }

    /// What the machine does best for a load of this pattern.
    pub fn for_load_on(self, machine: Machine) -> Pattern {
        if self == Pattern::Gathered && !machine.has_fast_gathers { Pattern::Rows } else { self }
    }
}

/// How the lanes accumulate.
#[derive(Clone, Copy, PartialEq)]
pub enum Accumulating {
    /// All name one scalar, so their values are joined first.
    Combined,
    /// Each has its own, so it takes a load and a store of a vector.
    Apart,
    InTurn,
}

impl Accumulating {
    pub fn of(shape: Shape, is_atomic: bool) -> Accumulating {
        match shape {
            Shape::Linear(0) => Accumulating::Combined,
            // A huge stride could wrap around.
            Shape::Linear(stride) if !is_atomic && i32::try_from(stride).is_ok() => Accumulating::Apart,
            _ => Accumulating::InTurn,
        }
    }
}
