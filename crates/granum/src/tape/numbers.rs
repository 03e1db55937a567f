//! The floats that kernels capture.
//!
//! A tape knows one that it watches by the address of its variable. It cannot see what the host computes, so it refuses
//! where a captured float may stand for something that varies: a copy of a watched number, or the total of a reduction.

use super::window::{Placement, Window};
use crate::array::Array;
use crate::error::{Error, ErrorKind};
use granum_ir::ir::Scalar;
use granum_ir::lower::Request;
use granum_ir::source::{Kind, Type};
use std::collections::HashSet;
use std::ops::Range;

pub(super) struct CapturedFloat {
    pub word: usize,
    pub ty: Scalar,
    /// The number of the captured variable and the offset in that, if they are known.
    pub position: Option<(usize, usize)>,
}

/// Those of both kernels of a scan, whose captures are numbered in a row.
pub(super) fn captured_floats(request: &Request) -> Vec<CapturedFloat> {
    let mut floats = Vec::new();
    let mut word = 0;
    let mut number = 0;
    for closure in [&request.kernel].into_iter().chain(&request.output) {
        let mut rest = &closure.captures;
        while let Type::Record(_, pair) = rest
            && let [capture, others] = &pair[..]
        {
            let mut target = &capture.ty;
            while let Type::Ref(inner) = target {
                target = inner;
            }
            collect(target, word, Some((number, 0)), &mut floats);
            word += target.words();
            number += 1;
            rest = &others.ty;
        }
    }
    floats
}

fn collect(ty: &Type, mut word: usize, position: Option<(usize, usize)>, floats: &mut Vec<CapturedFloat>) {
    let further = |bytes| position.map(|(number, offset)| (number, offset + bytes));
    match ty {
        &Type::Scalar(ty) if ty.is_float() => floats.push(CapturedFloat { word, ty, position }),
        Type::Record(kind, fields) => {
            for field in fields {
                collect(&field.ty, word, further(field.offset).filter(|_| !matches!(kind, Kind::Enum(_))), floats);
                word += field.ty.words();
            }
        }
        Type::Array { len, stride, element } => {
            (0..*len).for_each(|k| collect(element, word + k * element.words(), further(k * stride), floats));
        }
        Type::Ref(target) => collect(target, word, None, floats),
        _ => {}
    }
}

/// A float's type and bits.
pub(super) type Bits = (Scalar, u64);

pub(super) struct Watched {
    pub address: usize,
    pub bits: Bits,
    /// It stands for the number in the derived kernels. An `f32` takes its first four bytes.
    pub array: Array<u64, 0>,
    /// The first launch that has captured the same value in a variable that is not watched.
    pub copied_in: Option<String>,
    pub is_captured: bool,
}

impl Watched {
    pub fn window(&self) -> Window {
        Window { placement: Placement::dense(self.bits.0.bytes(), &[]), ..Window::of(&self.array.raw) }
    }
}

#[derive(Default)]
pub(super) struct Numbers {
    pub watched: Vec<Watched>,
    /// What launches have captured so far, but for the totals that the host has been given.
    familiar: HashSet<Bits>,
    /// The number of the last call that has captured anything else, and what to say of that.
    last_novelty: Option<(usize, String)>,
}

impl Numbers {
    /// Gives the word of each watched number among a launch's captures, and its position in the list.
    pub fn note_launch(
        &mut self,
        (call, kernel): (usize, &dyn Fn() -> String),
        floats: &[CapturedFloat],
        words: &[u64],
        addresses: &[usize],
    ) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for float in floats {
            let bits = (float.ty, words[float.word]);
            let address = float.position.and_then(|(number, offset)| Some(addresses.get(number)? + offset));
            if let Some(known) =
                self.watched.iter().position(|watched| (Some(watched.address), watched.bits) == (address, bits))
            {
                self.watched[known].is_captured = true;
                found.push((float.word, known));
                continue;
            }
            for alike in self.watched.iter_mut().filter(|watched| watched.bits == bits) {
                alike.copied_in.get_or_insert_with(kernel);
            }
            if self.familiar.insert(bits) {
                self.last_novelty = Some((call, format!("{} captures the number {}", kernel(), bits.0.float(bits.1))));
            }
        }
        found
    }

    /// Notes a captured slice of floats, which is a constant.
    pub fn note_slice(&mut self, (call, kernel): (usize, &dyn Fn() -> String), addresses: Range<u64>) {
        for inside in self.watched.iter_mut().filter(|watched| addresses.contains(&(watched.address as u64))) {
            inside.copied_in.get_or_insert_with(kernel);
        }
        self.last_novelty = Some((call, format!("{} captures a slice", kernel())));
    }

    pub fn has_seen(&self, bits: Bits) -> bool {
        self.familiar.contains(&bits)
    }

    pub fn note_total(&mut self, floats: impl IntoIterator<Item = Bits>) {
        floats.into_iter().for_each(|bits| _ = self.familiar.remove(&bits));
    }

    /// The refusal of a total that varies and has gone to the host, if a call before `end` may have captured it since.
    pub fn leak(&self, (call, reduction): (usize, &str), end: usize) -> Option<Error> {
        let (_, launch) = self.last_novelty.as_ref().filter(|novelty| novelty.0 > call && call + 1 < end)?;
        let text = format!(
            "{launch}, which the host may have computed from the total of {reduction:?}, and the tape cannot follow that; \
             leave the total in an array with `parallel_reduce_into` and let kernels read it there, or run {reduction:?} \
             on the queue if its total is to count as a constant"
        );
        Some(Error::new(ErrorKind::Unsupported, text))
    }
}
