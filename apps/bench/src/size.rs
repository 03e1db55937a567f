//! Problem sizes.

use clap::{ValueEnum, builder::PossibleValue};

/// The dimensions of every workload.
#[derive(Clone, Copy)]
pub struct Size {
    pub name: &'static str,
    /// Elements in `copy`, `triad`, `dot` and `scan`.
    pub vector: usize,
    pub stencil_edge: usize,
    pub rank6: [usize; 6],
    pub rank4: [usize; 4],
    /// Rows and columns.
    pub transpose: [usize; 2],
    pub histogram_chunks: usize,
    /// Rows and columns.
    pub gemv: [usize; 2],
    pub spmv_edge: usize,
    pub bodies: usize,
    pub soa_rows: usize,
    pub keys: usize,
    pub image_edge: usize,
    pub lattice_edge: usize,
    pub systems: usize,
    pub gathered: usize,
    /// Rows and columns in `column_sum`.
    pub table: [usize; 2],
    pub matrix_edge: usize,
    /// Elements in `upload` and `download`.
    pub transfer: usize,
    /// Rounds per wait in `launch_batch`, `launch_graph` and `alloc_batch`.
    pub batch: u32,
}

impl Size {
    pub const SMALL: Self = Self {
        name: "small",
        vector: 1 << 24,
        stencil_edge: 256,
        rank6: [32, 10, 10, 10, 10, 32],
        rank4: [64, 56, 56, 64],
        transpose: [4000, 3000],
        histogram_chunks: 16_384,
        gemv: [4096, 4096],
        spmv_edge: 72,
        bodies: 16_384,
        soa_rows: 1_000_000,
        keys: 1 << 24,
        image_edge: 4000,
        lattice_edge: 1000,
        systems: 1_000_000,
        gathered: 1 << 23,
        table: [2000, 8000],
        matrix_edge: 1000,
        transfer: 1 << 22,
        batch: 1000,
    };

    pub const LARGE: Self = Self {
        name: "large",
        vector: 1 << 27,
        stencil_edge: 512,
        rank6: [32, 18, 18, 18, 18, 32],
        rank4: [96, 112, 112, 96],
        transpose: [12_000, 10_000],
        histogram_chunks: 100_000,
        gemv: [16_384, 8192],
        spmv_edge: 160,
        bodies: 131_072,
        soa_rows: 7_000_000,
        keys: 1 << 25,
        image_edge: 12_000,
        lattice_edge: 3000,
        systems: 8_000_000,
        gathered: 1 << 26,
        table: [2000, 60_000],
        matrix_edge: 2000,
        transfer: 1 << 25,
        batch: 1000,
    };

    /// Small enough to interpret. Extents differ and divide nothing, to expose swapped axes and dropped remainders.
    #[cfg(test)]
    pub const TINY: Self = Self {
        name: "tiny",
        vector: 5003,
        stencil_edge: 9,
        rank6: [3, 2, 5, 4, 1, 7],
        rank4: [5, 3, 2, 11],
        transpose: [67, 19],
        histogram_chunks: 3,
        gemv: [19, 45],
        spmv_edge: 5,
        bodies: 131,
        soa_rows: 131,
        keys: 501,
        image_edge: 11,
        lattice_edge: 7,
        systems: 37,
        gathered: 301,
        table: [13, 41],
        matrix_edge: 35,
        transfer: 501,
        batch: 3,
    };
}

impl ValueEnum for Size {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::SMALL, Self::LARGE]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name.into())
    }
}
