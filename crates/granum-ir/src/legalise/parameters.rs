//! The pass that lists the words that a program reads. It comes last, because a launch passes no others.

use super::layout::word;
use crate::ir::{Home, Kernel, Parameter, Program, Role};
use crate::source::view_words;

/// `role` classifies a word that is an address.
pub fn list(program: Program, role: impl Fn(usize) -> Role) -> Program {
    let parameter = |(word, is_address)| Parameter { word, role: if is_address { role(word) } else { Role::Value } };
    Program { parameters: program.words().into_iter().map(parameter).collect(), ..program }
}

/// What a compiler may assume about the memory whose address is this word of a launch of `kernel`.
pub(super) fn role(kernel: &Kernel, word: usize) -> Role {
    let is_here = |home: &Home| matches!(home, Home::Captured(first) if first + view_words::ADDRESS == word);
    match kernel.arrays.iter().find(|array| is_here(&array.home)) {
        Some(array) if !array.written => Role::ReadOnly,
        Some(_) if !kernel.is_team && !kernel.analysis.may_lock && !kernel.analysis.has_fences => Role::Exclusive,
        None if word == kernel.words + word::COPY => Role::ReadOnly,
        _ => Role::Shared,
    }
}
