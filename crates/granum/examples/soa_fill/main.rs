//! Fills a structure of arrays with columns, a matrix column and a scalar, for several numbers of rows, and then three
//! at once.
//!
//! ```sh
//! cargo run --release --example soa_fill
//! ```

mod collection;
mod hits;

use granum::prelude::*;

fn main() -> granum::Result<()> {
    let q = Queue::auto()?;
    [0, 1, 42, 10_000].into_iter().try_for_each(|rows| hits::fill_and_check(&q, rows, [0.0, 0.5, -7.0]))?;
    collection::fill_and_check(&q)
}
