//! Every thread of twelve teams says hello: once in the largest teams that the device allows, and once in teams of the
//! size that it prefers.
//!
//! ```sh
//! cargo run --release --example hello_teams
//! ```

mod hello;

use granum::prelude::*;

fn main() -> granum::Result<()> {
    let q = Queue::auto()?;
    hello::greet(&q, 12, usize::MAX)
}
