//! The text of a race.

use crate::error::{Error, ErrorKind};
use granum_ir::ir::{ArrayId, Home, Kernel, Race, Split, Table, Usage};
use std::sync::Arc;

/// `details` are the words of the race, then the index of its element.
pub(super) fn error(label: &str, kernel: &Kernel, details: &[u64], arrays: &Table<ArrayId, Option<Arc<str>>>) -> Error {
    let Race { between, uses } = Race::decode(details);
    let number = kernel.accesses[uses[0].0].array;
    let array = match kernel.arrays[number].home {
        Home::Scratch { location, .. } => format!("the scratch from {location}"),
        Home::Captured(_) => format!("{:?}", arrays[number].as_deref().unwrap_or_default()),
    };
    let element = match &details[Race::WORDS..][..kernel.arrays[number].rank] {
        [index] => index.to_string(),
        index => format!("{index:?}"),
    };
    let kind = if uses.iter().any(|used| used.1 == Usage::Read) { "read-write" } else { "write-write" };
    let (who, remedy) = match between {
        Split::Owners if kernel.is_team => ("team", "use atomics or `Scatter` for both, or two launches"),
        Split::Owners => ("index", "use atomics or `Scatter` for both, another array, or two launches"),
        Split::Threads | Split::Items => ("thread", "put a barrier between them, or use atomics or a reduction"),
        Split::Lanes => ("lane", "use two lanes loops, atomics or a reduction"),
    };
    let [first, second] = uses.map(|(access, usage)| {
        let verb = match usage {
            Usage::Read => "reads it",
            Usage::Write => "writes it",
            Usage::Atomic => "updates it atomically",
        };
        format!("{verb} at {}", kernel.sites[kernel.accesses[access].site].location)
    });
    let what = format!("a {kind} race on element {element} of {array}: one {who} {first}, and another {second}");
    Error::new(ErrorKind::Race, format!("kernel {label:?} has {what}; {remedy}"))
}
