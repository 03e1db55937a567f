//! Faults and messages: a site and a few words, which the host turns into text.

use super::layout::{END_OF_PRINTS, PRINT_WORDS, report, state, word};
use super::{DEAD, Legaliser};
use crate::ir::{Address, AtomicOp, Scalar, SiteId, Val};

impl Legaliser<'_> {
    fn store_words(&self, start: Address, values: impl IntoIterator<Item = Val>) {
        for (k, value) in values.into_iter().enumerate() {
            self.store(self.displaced(start, Val::size(8 * k)), self.b.to_word(value));
        }
    }

    /// Reports a fault if it is the first, and ends the thread.
    pub(super) fn fault(&mut self, site: SiteId, words: &[Val]) {
        let (b, launch) = (self.b, self.word(word::LAUNCH));
        let earlier =
            self.native(AtomicOp::CompareExchange(Val::u32(0)), self.fixed(word::STATE, state::FAILED), Val::u32(1));
        b.when(b.is(earlier, 0), || {
            self.store_words(self.fixed(word::REPORT, 8 * report::LAUNCH), [launch]);
            self.store_words(self.fixed(word::REPORT, 8 * report::SITE), [Val::size(site.index())]);
            self.store_words(self.fixed(word::REPORT, 8 * report::DETAILS), words.iter().copied());
        });
        self.faults += 1;
        self.suspend(DEAD);
    }

    pub(super) fn print(&self, site: SiteId, words: &[Val]) {
        let (b, length, capacity) = (self.b, Val::u32(1 + words.len()), Val::u32(PRINT_WORDS));
        let printed = self.fixed(word::STATE, state::PRINTED);
        // Adding only while there is room keeps the counter from wrapping.
        let start = b.variable(self.load(Scalar::U32, printed, true));
        b.when(b.le(b.get(start), capacity), || b.set(start, self.native(AtomicOp::Add, printed, length)));
        let start = b.get(start);
        let record = self.memory(word::PRINTS, b.mul(b.cast(start, Scalar::U64), Val::size(8)));
        b.branch(b.le(b.add(start, length), capacity), |fits| {
            if fits {
                return self.store_words(record, [Val::size(site.index())].into_iter().chain(words.iter().copied()));
            }
            let count = |half: usize| {
                self.native(AtomicOp::Add, self.fixed(word::STATE, state::DROPPED + 4 * half), Val::u32(1))
            };
            b.when(b.is(count(0), u32::MAX.into()), || _ = count(1));
            b.when(b.le(start, capacity), || self.store_words(record, [Val::size(END_OF_PRINTS as usize)]));
        });
    }
}
