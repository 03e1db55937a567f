//! The texts of a kernel's faults and of a lack of memory, which are the same on every device.

use crate::error::{Error, ErrorKind};
use granum_ir::ir::{Array, ArrayId, Kernel, Message};
use granum_ir::source::tree::Stream;
use std::fmt::{Debug, Display};

pub(crate) const DIVERGENT_BARRIER: &str = "divergent barrier: all threads of a team must reach each barrier, collective and `threads` range together, and all \
     threads of a warp each of its exchanges";

pub(crate) fn name(label: Option<&str>) -> String {
    label.map_or("scratch".into(), |label| format!("{label:?}"))
}

pub(crate) fn bad_index<T: Debug>(label: Option<&str>, index: &[T], shape: &[T]) -> String {
    match (index, shape) {
        ([index], [extent]) => {
            format!("index {index:?} is out of bounds for {}, whose extent is {extent:?}", name(label))
        }
        _ => format!("index {index:?} is out of bounds for {}, whose shape is {shape:?}", name(label)),
    }
}

/// The words are the index counted from the start, the shape, and the start.
pub(crate) fn bad_offset_index(label: Option<&str>, words: &[u64]) -> String {
    let rank = words.len() / 3;
    let from_start = |part: usize, axis: usize| words[part * rank + axis].wrapping_add(words[2 * rank + axis]) as i64;
    let index: Vec<_> = (0..rank).map(|axis| from_start(0, axis)).collect();
    let ranges: Vec<_> = (0..rank).map(|axis| words[2 * rank + axis] as i64..from_start(1, axis)).collect();
    format!("index {index:?} is out of bounds for {}, whose indices are {ranges:?}", name(label))
}

pub(crate) fn bad_slice<T: Display>(label: Option<&str>, [axis, start, end, extent]: [T; 4]) -> String {
    format!("range {start}..{end} is out of bounds for axis {axis} of {}, whose extent is {extent}", name(label))
}

/// What a site says, given its words and the label of each of the kernel's arrays.
pub(super) fn text<'a>(message: &Message, words: &[u64], label: impl Fn(ArrayId) -> Option<&'a str>) -> String {
    match *message {
        Message::Text(text) => text.into(),
        Message::Panic(format) | Message::Print(_, format) => format(words),
        Message::Index { array } => {
            let (index, shape) = words.split_at(words.len() / 2);
            bad_index(label(array), index, shape)
        }
        Message::OffsetIndex { array } => bad_offset_index(label(array), words),
        Message::Slice { array } => bad_slice(label(array), [0, 1, 2, 3].map(|k| words[k])),
        Message::LocalIndex => format!("index out of bounds: the len is {} but the index is {}", words[1], words[0]),
        Message::DivergentBarrier => DIVERGENT_BARRIER.into(),
    }
}

/// Writes the text of a site that prints to its stream.
pub(super) fn print(message: &Message, text: &str) {
    match message {
        Message::Print(Stream::Stdout, _) => print!("{text}"),
        _ => eprint!("{text}"),
    }
}

pub(super) fn failed(label: &str, location: impl Display, what: &str) -> Error {
    Error::new(ErrorKind::Fault, format!("kernel {label:?} failed at {location}: {what}"))
}

pub(super) fn no_room(label: &str, what: impl Display) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("kernel {label:?} cannot run: there is no room for {what}"))
}

/// The scratch of one team, or an error if it is too large to count.
pub(super) fn scratch_bytes(label: &str, kernel: &Kernel, words: &[u64], team_size: usize) -> Result<u64, Error> {
    let add = |sum: u64, array: &Array| sum.checked_add(kernel.scratch_bytes(array, words, team_size)?);
    kernel.arrays.iter().try_fold(0, add).ok_or_else(|| uncountable_scratch(label))
}

pub(super) fn uncountable_scratch(label: &str) -> Error {
    no_room(label, format_args!("over {} bytes of scratch; use smaller shapes", u64::MAX))
}

pub(crate) fn too_large(label: &str, bytes: usize, place: impl Display) -> Error {
    let text =
        format!("{place} has no room for the {bytes} bytes of {label:?}; free other arrays, or use a smaller one");
    Error::new(ErrorKind::OutOfMemory, text)
}
