//! `parallel_scan`, in two passes that never wait for another block. It serves where [`chain`](super::chain) does not.
//!
//! Each *group* of threads owns a segment of the range. The first pass finds the prefix of every segment, as the prefix
//! of its block and its prefix within that block; the second scans each segment from there.

use super::cascade::Shape;
use super::layout::word;
use super::{Legaliser, exchange::Scanned, position};
use crate::ir::{Address, Func, Instruction, Local, Position, Reduction, Scalar, Val};

/// The threads of a group, which read neighbouring indices: a warp, or the whole block where there are no warps.
pub(super) fn group_size(warp: usize, threads: usize) -> usize {
    if warp > 1 { warp } else { threads }
}

impl Legaliser<'_> {
    fn group(&self) -> usize {
        group_size(self.warp, self.variant.threads())
    }

    fn group_number(&self) -> Val {
        let (b, groups) = (self.b, Val::u32(self.variant.threads() / self.group()));
        b.add(b.mul(position(Position::Block), groups), b.div(position(Position::Thread), Val::u32(self.group())))
    }

    /// Scans one value of each thread of the group.
    fn round_scan(&mut self, reduction: &Reduction, values: &[Val]) -> Scanned {
        if self.warp > 1 {
            return self.group_scan(reduction, values, 1, self.warp);
        }
        let scanned = self.block_scan(reduction, values, 1);
        self.b.effect(Instruction::Barrier);
        scanned
    }

    /// The table with an entry for each group, which follows that for the blocks.
    fn group_prefixes(&self) -> Address {
        let (b, blocks) = (self.b, self.b.cast(position(Position::Blocks), Scalar::U64));
        self.displaced(self.partials(), b.mul(blocks, Val::size(8 * self.kernel.body.results.len())))
    }

    /// The value at an offset, or the identity beyond the range.
    pub(super) fn scan_input(&mut self, reduction: &Reduction, offset: Val) -> Vec<Val> {
        let (b, kernel, value) = (self.b, self.kernel, self.accumulator(reduction));
        b.when(b.lt(offset, self.counted_word(word::EXTENT)), || {
            let index = self.enter_index(&[offset]);
            // This only reads, and the detector takes it that no other index comes before the output.
            let watcher = self.watcher.take();
            self.catching(|l| l.evaluate_into(&kernel.body, &index, &value));
            self.watcher = watcher;
        });
        self.read(&value)
    }

    /// Hands out the join of two parts of a prefix, unless the offset is beyond the range.
    pub(super) fn scan_output(&mut self, reduction: &Reduction, output: &Func, offset: Val, far: &[Val], near: &[Val]) {
        self.b.when(self.b.lt(offset, self.counted_word(word::EXTENT)), || {
            self.catching(|l| {
                let prefix = l.inline(&reduction.join, &[far, near].concat());
                let index = l.enter_index(&[offset]);
                l.inline(output, &[index, prefix].concat());
            });
        });
    }

    /// Walks the group's segment. `consume` receives each thread's offset and its value.
    fn each_round(&mut self, reduction: &Reduction, mut consume: impl FnMut(&mut Self, Val, &[Val])) {
        let (b, ty) = (self.b, self.counting());
        let (length, count) = (self.counted_word(word::ITEMS), self.counted_word(word::EXTENT));
        let start = b.mul(b.cast(self.group_number(), ty), length);
        let lane = b.cast(b.rem(position(Position::Thread), Val::u32(self.group())), ty);
        let (group, unroll) = (self.group(), self.variant.unroll);
        self.share_until_fault(
            start,
            b.min(b.add(start, length), count),
            Val::u32(group * unroll),
            group,
            |l, first| {
                // All loads come first, so that they are in flight together.
                let offsets = (0..unroll).map(|k| b.add(b.add(first, lane), first.like((k * group) as i128)));
                for (offset, value) in
                    offsets.map(|offset| (offset, l.scan_input(reduction, offset))).collect::<Vec<_>>()
                {
                    consume(l, offset, &value);
                }
            },
        );
    }

    pub(super) fn scan_totals(&mut self, reduction: &Reduction) {
        let (b, warp, thread) = (self.b, self.warp, position(Position::Thread));
        let commutes = self.kernel.componentwise(reduction).is_some();
        let own = self.accumulator(reduction);
        let own = self.cascade(reduction, Shape::SCAN, own);
        self.each_round(reduction, |l, _, value| {
            let value = if commutes { value.to_vec() } else { l.round_scan(reduction, value).total };
            // A round's total is in every thread of the group. Without warps, only the first may count it.
            let counts = if commutes || warp > 1 { Val::TRUE } else { b.is(thread, 0) };
            b.when(counts, || l.join(reduction, own.latest(), &l.read(own.latest()), &value));
            l.carry(reduction, &own);
        });
        let own = self.cascade_total(reduction, &own);
        let block = self.block_scan(reduction, &own, if commutes { 1 } else { warp });
        b.when(b.is(b.rem(thread, Val::u32(self.group())), 0), || {
            self.put(self.group_prefixes(), self.group_number(), &block.prefix)
        });

        self.publish(&block.total, |l| {
            let (blocks, threads) = (position(Position::Blocks), Val::u32(l.variant.threads()));
            let each = b.add(b.div(b.sub(blocks, Val::u32(1)), threads), Val::u32(1));
            let first = b.mul(thread, each);
            let sweep = |l: &mut Self, running: &[Local], writes: bool| {
                l.share_rolled(first, b.min(b.add(first, each), blocks), Val::u32(1), |l, entry| {
                    let (before, value) = (l.read(running), l.take(l.partials(), entry, &block.total, true));
                    if writes {
                        l.put(l.partials(), entry, &before);
                    }
                    l.join(reduction, running, &before, &value);
                });
            };
            let own = l.accumulator(reduction);
            sweep(l, &own, false);
            let all = l.block_scan(reduction, &l.read(&own), 1);
            sweep(l, &l.variables(&all.prefix), true);
            l.deliver(&all.total);
        });
    }

    pub(super) fn scan_prefixes(&mut self, reduction: &Reduction, output: &Func) {
        let like = &self.kernel.body.results;
        let running = self.variables(&self.take(self.partials(), position(Position::Block), like, false));
        let within = self.take(self.group_prefixes(), self.group_number(), like, false);
        self.join(reduction, &running, &self.read(&running), &within);
        let running = self.cascade(reduction, Shape::SCAN, running);
        self.each_round(reduction, |l, offset, value| {
            let round = l.round_scan(reduction, value);
            let before = l.cascade_total(reduction, &running);
            l.scan_output(reduction, output, offset, &before, &round.prefix);
            l.join(reduction, running.latest(), &l.read(running.latest()), &round.total);
            l.carry(reduction, &running);
        });
    }
}
