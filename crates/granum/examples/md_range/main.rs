//! Runs one generic function over boxes of rank 2 to 6, in both iteration orders and with two norms.
//!
//! ```sh
//! cargo run --release --example md_range
//! ```

mod lattice;

use std::ops::Range;

use granum::prelude::*;

fn main() -> granum::Result<()> {
    let q = Queue::auto()?;
    // Bounds may be negative, and tiles need not divide them.
    in_both_orders(&q, [-50..70, 3..90], [16, 8])?;
    in_both_orders(&q, [-9..12, 5..22, -20..-1], [8, 4, 4])?;
    in_both_orders(&q, [1..10, -4..7, 2..9, -8..5], [4, 2, 3, 4])?;
    in_both_orders(&q, [-3..4, 1..6, -7..-1, 2..9, -2..3], [4, 2, 2, 2, 3])?;
    in_both_orders(&q, [-2..3, 1..5, -4..-1, 3..8, -1..3, 2..9], [2, 3, 2, 2, 2, 4])
}

fn in_both_orders<const N: usize>(q: &Queue, bounds: [Range<i32>; N], tile: [usize; N]) -> granum::Result<()> {
    for order in [Left, Right] {
        lattice::survey(q, &bounds, tile, order, lattice::Taxicab)?;
        lattice::survey(q, &bounds, tile, order, lattice::Chebyshev)?;
    }
    Ok(())
}
