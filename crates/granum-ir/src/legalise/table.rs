//! The pass that turns long picks into loads. As a `switch`, a thousand cases take a GPU's compiler half a minute.

use super::emit::HostWords;
use super::layout::word;
use super::rewrite;
use crate::ir::{Builder, Expr, Instruction, LONGEST_SWITCH, Program, Scalar, Source, Stmt, Val};

/// A list of words is read from their copy in device memory, and a list of registers from a local. A list of constants
/// stays a pick, which is printed as a table.
pub fn look_up(program: Program) -> Program {
    let host = HostWords::after(program.kernel_words);
    rewrite::expressions(program, |b, expr| {
        let Expr::Pick(position, options) = expr else { return None };
        let is_constant = |value: &Val| value.constant().is_some();
        if options.len() <= LONGEST_SWITCH || is_constant(position) || options.iter().all(is_constant) {
            return None;
        }
        let ty = options[0].ty;
        let word_of = |option: &Val| if let Source::Word(word) = option.source { Some(word) } else { None };
        if let Some(words) = options.iter().map(word_of).collect::<Option<Vec<_>>>() {
            let offset = b.mul(word_at(b, *position, &words), Val::size(size_of::<u64>()));
            // The bits of a word are zero-extended and little-endian, so the scalar lies at its start.
            return Some(b.load(ty, host.memory(word::COPY, offset), false));
        }
        let list = b.local(ty, options.len());
        for (position, &option) in options.iter().enumerate() {
            b.push(Stmt::Set(list, Val::u32(position), option));
        }
        Some(b.compute(ty, Expr::Get(list, *position)))
    })
}

/// The number of the word at a position in `words`.
fn word_at(b: &Builder<Instruction>, position: Val, words: &[usize]) -> Val {
    let step = words[1].wrapping_sub(words[0]);
    if words.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) {
        return b.add(Val::size(words[0]), b.mul(b.cast(position, Scalar::U64), Val::size(step)));
    }
    let numbers = words.iter().map(|&word| Val::u32(word)).collect();
    b.cast(b.compute(Scalar::U32, Expr::Pick(position, numbers)), Scalar::U64)
}
