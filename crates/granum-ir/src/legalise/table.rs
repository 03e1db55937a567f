//! Picks from long lists of operands. As a `switch`, a thousand cases take a GPU's compiler half a minute.

use super::{Legaliser, layout::word};
use crate::ir::{Expr, LONGEST_SWITCH, Scalar, Source, Stmt, Val};

impl Legaliser<'_> {
    /// A long pick as a load. A list of constants stays a pick, which is printed as a table.
    pub(super) fn looked_up(&self, expr: Expr) -> Expr {
        let Expr::Pick(position, options) = &expr else { return expr };
        let is_constant = |value: &Val| value.constant().is_some();
        if options.len() <= LONGEST_SWITCH || is_constant(position) || options.iter().all(is_constant) {
            return expr;
        }
        let b = self.b;
        let ty = options[0].ty;
        let word_of = |option: &Val| if let Source::Word(word) = option.source { Some(word) } else { None };
        if let Some(words) = options.iter().map(word_of).collect::<Option<Vec<_>>>() {
            let offset = b.mul(self.word_at(*position, &words), Val::size(size_of::<u64>()));
            // The bits of a word are zero-extended and little-endian, so the scalar lies at its start.
            return Expr::Cast(self.load(ty, self.memory(word::COPY, offset), false));
        }
        let list = b.local(ty, options.len());
        for (position, &option) in options.iter().enumerate() {
            b.push(Stmt::Set(list, Val::u32(position), option));
        }
        Expr::Get(list, *position)
    }

    /// The number of the word at a position in `words`.
    fn word_at(&self, position: Val, words: &[usize]) -> Val {
        let b = self.b;
        let step = words[1].wrapping_sub(words[0]);
        if words.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) {
            return b.add(Val::size(words[0]), b.mul(b.cast(position, Scalar::U64), Val::size(step)));
        }
        let numbers = words.iter().map(|&word| Val::u32(word)).collect();
        b.cast(b.compute(Scalar::U32, Expr::Pick(position, numbers)), Scalar::U64)
    }
}
