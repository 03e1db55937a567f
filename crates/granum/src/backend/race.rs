//! The text of a race, which `check` has seen or the prover has foreseen.

use crate::error::{Error, ErrorKind};
use granum_ir::ir::{ArrayId, Home, Kernel, Race, Split, Usage};
use std::fmt::Debug;

/// An index, without brackets if it has one axis.
fn index<T: Debug>(axes: &[T]) -> String {
    if let [only] = axes { format!("{only:?}") } else { format!("{axes:?}") }
}

/// `rivals` say who makes each use, if that is known. `label_of` names a captured array.
pub(crate) fn error<'a>(
    label: &str,
    kernel: &Kernel,
    Race { between, uses }: Race,
    element: &[u64],
    rivals: Option<&[Vec<i128>; 2]>,
    label_of: impl FnOnce(ArrayId) -> Option<&'a str>,
) -> Error {
    let accesses = uses.map(|(access, _)| &kernel.accesses[access]);
    let array = &kernel.arrays[accesses[0].array];
    let name = match array.home {
        Home::Scratch { location, .. } => format!("the scratch from {location}"),
        Home::Captured(_) => format!("{:?}", label_of(accesses[0].array).unwrap_or_default()),
    };
    let element = index(&element[..array.rank]);
    let kind = if uses.iter().any(|used| used.1 == Usage::Read) { "read-write" } else { "write-write" };
    let (who, to_separate) = match between {
        Split::Owners if kernel.is_team => ("team", "make two launches"),
        Split::Owners => ("index", "write to another array, or make two launches"),
        Split::Items if rivals.is_some() => ("index", "write to another array"),
        Split::Threads | Split::Items => ("thread", "put a barrier between them"),
        Split::Lanes => ("lane", "use two lanes loops"),
    };
    let remedy = if accesses.iter().any(|access| access.is_distinct) {
        "the indices are not distinct, so leave out `distinct()`".into()
    } else if kernel.analysis.has_fences {
        format!(
            "release after the first and acquire before the second, around atomics on one element; or {to_separate}"
        )
    } else if uses.iter().any(|used| used.1 == Usage::Atomic) {
        to_separate.into()
    } else {
        format!("{to_separate}; to combine values, use `+=`, atomics or a reduction")
    };
    let [first, second] = match rivals {
        Some(rivals) => rivals.each_ref().map(|rival| format!("{who} {}", index(rival))),
        None => [format!("one {who}"), "another".into()],
    };
    let [first_use, second_use] = uses.map(|(access, usage)| {
        let verb = match usage {
            Usage::Read => "reads it",
            Usage::Write => "writes it",
            Usage::Atomic => "updates it",
        };
        format!("{verb} at {}", kernel.sites[kernel.accesses[access].site].location)
    });
    let what = format!("a {kind} race on element {element} of {name}: {first} {first_use}, and {second} {second_use}");
    Error::new(ErrorKind::Race, format!("kernel {label:?} has {what}; {remedy}"))
}
