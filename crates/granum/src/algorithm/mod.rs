//! Algorithms on views of rank 1. All are written once, in the kernel language.

mod bin;
mod launcher;
mod merge;
mod radix;
mod recorded;
mod rows;
mod runs;
pub(crate) mod scan;
mod search;
mod select;
mod team;
mod unordered;

pub use bin::Bins;

use crate::array::View;
use crate::error::{Error, Result};
use crate::language::Element;

fn check_lengths(action: &str, a: &View<impl Element, 1>, b: &View<impl Element, 1>) -> Result<()> {
    if a.len() == b.len() {
        return Ok(());
    }
    let lengths = format!("{:?} has {} elements, and {:?} has {}", a.label(), a.len(), b.label(), b.len());
    Err(Error::invalid(format!("cannot {action}: {lengths}; slice them to one length")))
}
