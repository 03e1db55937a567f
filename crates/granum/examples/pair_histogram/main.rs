//! Counts how often each symbol follows each other in a long sequence, with teams that work in scratch memory.
//!
//! ```sh
//! cargo run --release --example pair_histogram             # 2048 chunks of 1024 pairs
//! cargo run --release --example pair_histogram -- 100000   # the size of the Kokkos tutorial
//! ```

mod pairs;

use std::{env, error::Error};

use granum::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let chunks = match env::args().nth(1) {
        Some(text) => text.parse().map_err(|error| format!("`{text}` is not a number of chunks: {error}"))?,
        None => 2048,
    };
    let q = Queue::auto()?;
    for row in pairs::histogram(&q, chunks)?.chunks(pairs::SYMBOLS) {
        row.iter().for_each(|count| print!(" {count:6}"));
        println!();
    }
    Ok(())
}
