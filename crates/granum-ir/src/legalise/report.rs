//! The pass that writes faults and messages to memory: a site and a few words, which the host turns into text.

use super::emit::HostWords;
use super::layout::{END_OF_PRINTS, PRINT_WORDS, report, state, word};
use super::rewrite::{self, Expansion};
use crate::ir::{Address, AtomicOp, Builder, Instruction, Program, Pseudo, Scalar, SiteId, Val};

/// Expands each [`Pseudo::Fault`] and [`Pseudo::Print`].
pub fn expand(program: Program) -> Program {
    let host = HostWords::after(program.kernel_words);
    rewrite::instructions(program, |b, instruction| {
        match instruction.pseudo() {
            Some(Pseudo::Fault { site, words, location }) => {
                b.go_to(*location);
                fault(b, host, *site, words);
            }
            Some(Pseudo::Print { site, words, location }) => {
                b.go_to(*location);
                print(b, host, *site, words);
            }
            _ => return Expansion::Keep,
        }
        Expansion::Replaced
    })
}

fn store_words(b: &Builder<Instruction>, start: Address, values: &[Val]) {
    for (k, &value) in values.iter().enumerate() {
        b.store(b.displaced(start, Val::size(8 * k)), b.to_word(value));
    }
}

/// Only the first fault on the queue is described.
fn fault(b: &Builder<Instruction>, host: HostWords, site: SiteId, words: &[Val]) {
    let failed = host.fixed(word::STATE, state::FAILED);
    let earlier = b.atomic(AtomicOp::CompareExchange(Val::u32(0)), failed, Val::u32(1));
    b.when(b.is(earlier, 0), || {
        store_words(b, host.fixed(word::REPORT, 8 * report::LAUNCH), &[host.value(word::LAUNCH)]);
        store_words(b, host.fixed(word::REPORT, 8 * report::SITE), &[Val::size(site.index())]);
        store_words(b, host.fixed(word::REPORT, 8 * report::DETAILS), words);
    });
}

/// Appends a record to the queue's messages, or counts it as dropped.
fn print(b: &Builder<Instruction>, host: HostWords, site: SiteId, words: &[Val]) {
    let length = Val::u32(1 + words.len());
    let capacity = Val::u32(PRINT_WORDS);
    let printed = host.fixed(word::STATE, state::PRINTED);
    // Adding only while there is room keeps the counter from wrapping.
    let start = b.variable(b.load(Scalar::U32, printed, true));
    b.when(b.le(b.get(start), capacity), || b.set(start, b.atomic(AtomicOp::Add, printed, length)));
    let start = b.get(start);
    let record = host.memory(word::PRINTS, b.mul(b.cast(start, Scalar::U64), Val::size(8)));
    b.branch(b.le(b.add(start, length), capacity), |fits| {
        if fits {
            return store_words(b, record, &[&[Val::size(site.index())], words].concat());
        }
        // The count has 64 bits, in two halves, because not every device has atomics of that size.
        let count =
            |half: usize| b.atomic(AtomicOp::Add, host.fixed(word::STATE, state::DROPPED + 4 * half), Val::u32(1));
        b.when(b.is(count(0), u32::MAX.into()), || _ = count(1));
        b.when(b.le(start, capacity), || store_words(b, record, &[Val::size(END_OF_PRINTS as usize)]));
    });
}
