//! Lists the devices of this machine, then runs a small version of each of four other examples on the best one.
//!
//! ```sh
//! cargo run --release --example tour
//! GRANUM_DEVICE=serial cargo run --release --example tour   # or on any other device of the list
//! ```

#[path = "hello_teams/hello.rs"]
mod hello;
#[path = "soa_fill/hits.rs"]
mod hits;
#[path = "md_range/lattice.rs"]
mod lattice;
#[path = "pair_histogram/pairs.rs"]
mod pairs;

use std::time::Instant;

use granum::prelude::*;

fn main() -> granum::Result<()> {
    println!("Devices, best first:");
    for device in Device::all() {
        println!("  {:8} {}", device.to_string(), device.description());
    }

    let q = Queue::auto()?;
    println!("\nRunning on {}. Times include preparing each kernel for its first launch.", q.device());

    timed("hello_teams", || hello::greet(&q, 2, 2))?;
    timed("pair_histogram", || pairs::histogram(&q, 32))?;
    timed("soa_fill", || hits::fill_and_check(&q, 42, [0.0, 0.5, -7.0]))?;
    timed("md_range", || {
        let (bounds, tile) = ([-9..12, 5..22, -20..-1], [8, 4, 4]);
        lattice::survey(&q, &bounds, tile, Left, lattice::Taxicab)?;
        lattice::survey(&q, &bounds, tile, Right, lattice::Chebyshev)
    })
}

/// Each example reads its results back to check them, so its work has ended when it returns.
fn timed<T>(name: &str, example: impl FnOnce() -> granum::Result<T>) -> granum::Result<()> {
    println!("\n{name}");
    let start = Instant::now();
    example()?;
    println!("passed in {:.1?}", start.elapsed());
    Ok(())
}
