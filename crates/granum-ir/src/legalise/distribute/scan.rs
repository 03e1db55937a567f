//! `parallel_scan`, in two passes that never wait for another block. It serves where [`chain`](super::chain) does not.
//!
//! Each *group* of threads owns a segment of the range. The first pass finds the prefix of every segment, as the prefix
//! of its block and its prefix within that block; the second scans each segment from there.

use super::cascade::{Cascade, Shape};
use super::exchange::Scanned;
use super::{Distributor, position};
use crate::ir::{Address, Func, Instruction, Local, Position, Reduction, Scalar, Val};
use crate::legalise::geometry::scan::group_size;
use crate::legalise::layout::word;

impl Distributor<'_> {
    fn group(&self) -> usize {
        group_size(self.warp, self.variant.threads())
    }

    fn group_number(&self) -> Val {
        let b = self.b;
        let groups = Val::u32(self.variant.threads() / self.group());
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
        let b = self.b;
        let blocks = b.cast(position(Position::Blocks), Scalar::U64);
        b.displaced(self.partials(), b.mul(blocks, Val::size(8 * self.kernel.body.results.len())))
    }

    /// The value at an offset, or the identity beyond the range.
    pub(super) fn scan_input(&mut self, reduction: &Reduction, offset: Val) -> Vec<Val> {
        let b = self.b;
        let kernel = self.kernel;
        let value = self.accumulator(reduction);
        b.when(b.lt(offset, self.counted_word(word::EXTENT)), || {
            let index = self.enter_index(&[offset]);
            // This only reads, and the detector takes it that no other index comes before the output.
            let watcher = self.watcher.take();
            self.catching(|d| d.evaluate_into(&kernel.body, &index, &value));
            self.watcher = watcher;
        });
        self.read(&value)
    }

    /// Hands out the join of two parts of a prefix, unless the offset is beyond the range.
    pub(super) fn scan_output(&mut self, reduction: &Reduction, output: &Func, offset: Val, far: &[Val], near: &[Val]) {
        self.hand_out(output, offset, |d| d.inline(&reduction.join, &[far, near].concat()));
    }

    fn hand_out(&mut self, output: &Func, offset: Val, prefix: impl FnOnce(&mut Self) -> Vec<Val>) {
        self.b.when(self.b.lt(offset, self.counted_word(word::EXTENT)), || {
            self.catching(|d| {
                let prefix = prefix(d);
                let index = d.enter_index(&[offset]);
                d.inline(output, &[index, prefix].concat());
            });
        });
    }

    /// Walks the group's segment. `consume` receives each thread's offset and its value.
    fn each_round(&mut self, reduction: &Reduction, mut consume: impl FnMut(&mut Self, Val, &[Val])) {
        let b = self.b;
        let ty = self.counting();
        let length = self.counted_word(word::ITEMS);
        let count = self.counted_word(word::EXTENT);
        let start = b.mul(b.cast(self.group_number(), ty), length);
        let lane = b.cast(b.rem(position(Position::Thread), Val::u32(self.group())), ty);
        let group = self.group();
        let unroll = self.variant.unroll;
        self.share_until_fault(
            start,
            b.min(b.add(start, length), count),
            Val::u32(group * unroll),
            group,
            |d, first| {
                // All loads come first, so that they are in flight together.
                let offsets = (0..unroll).map(|k| b.add(b.add(first, lane), first.like((k * group) as i128)));
                for (offset, value) in
                    offsets.map(|offset| (offset, d.scan_input(reduction, offset))).collect::<Vec<_>>()
                {
                    consume(d, offset, &value);
                }
            },
        );
    }

    /// Walks the thread's own run of the group's segment, and joins each value to `running` after `before` has seen it.
    ///
    /// Exact sums take this way, because adding a float to one costs a small part of what joining two does.
    fn scan_run(
        &mut self,
        reduction: &Reduction,
        running: Vec<Local>,
        mut before: impl FnMut(&mut Self, Val, &Cascade),
    ) -> Vec<Val> {
        let b = self.b;
        let ty = self.counting();
        let group = self.group();
        let length = b.div(self.counted_word(word::ITEMS), Val::bits(ty, group as u64));
        let threads = Val::bits(ty, self.variant.threads() as u64);
        let block = b.mul(b.cast(position(Position::Block), ty), threads);
        let start = b.mul(b.add(block, b.cast(position(Position::Thread), ty)), length);
        let running = self.cascade(reduction, Shape::SCAN, running);
        self.share_until_fault(length.like(0), length, Val::u32(1), group, |d, step| {
            let offset = b.add(start, step);
            let value = d.scan_input(reduction, offset);
            before(d, offset, &running);
            d.join(reduction, running.latest(), &d.read(running.latest()), &value);
            d.carry(reduction, &running);
        });
        self.cascade_total(reduction, &running)
    }

    fn run_total(&mut self, reduction: &Reduction) -> Vec<Val> {
        let nothing = self.accumulator(reduction);
        self.scan_run(reduction, nothing, |_, _, _| {})
    }

    /// The thread's part of the segment's total, and how many neighbouring threads have the same.
    fn own_total(&mut self, reduction: &Reduction) -> (Vec<Val>, usize) {
        if reduction.is_exact {
            return (self.run_total(reduction), 1);
        }
        let b = self.b;
        let warp = self.warp;
        let commutes = self.kernel.componentwise(reduction).is_some();
        let own = self.accumulator(reduction);
        let own = self.cascade(reduction, Shape::SCAN, own);
        self.each_round(reduction, |d, _, value| {
            let value = if commutes { value.to_vec() } else { d.round_scan(reduction, value).total };
            // A round's total is in every thread of the group. Without warps, only the first may count it.
            let counts = if commutes || warp > 1 { Val::TRUE } else { b.is(position(Position::Thread), 0) };
            b.when(counts, || d.join(reduction, own.latest(), &d.read(own.latest()), &value));
            d.carry(reduction, &own);
        });
        (self.cascade_total(reduction, &own), if commutes { 1 } else { warp })
    }

    pub(super) fn scan_totals(&mut self, reduction: &Reduction) {
        let b = self.b;
        let thread = position(Position::Thread);
        let (own, stride) = self.own_total(reduction);
        let block = self.block_scan(reduction, &own, stride);
        b.when(b.is(b.rem(thread, Val::u32(self.group())), 0), || {
            self.put(self.group_prefixes(), self.group_number(), &block.prefix)
        });

        self.publish(&block.total, |d| {
            let blocks = position(Position::Blocks);
            let threads = Val::u32(d.variant.threads());
            let each = b.add(b.div(b.sub(blocks, Val::u32(1)), threads), Val::u32(1));
            let first = b.mul(thread, each);
            let sweep = |d: &mut Self, running: &[Local], writes: bool| {
                d.share_rolled(first, b.min(b.add(first, each), blocks), Val::u32(1), |d, entry| {
                    let before = d.read(running);
                    let value = d.take(d.partials(), entry, &block.total, true);
                    if writes {
                        d.put(d.partials(), entry, &before);
                    }
                    d.join(reduction, running, &before, &value);
                });
            };
            let own = d.accumulator(reduction);
            sweep(d, &own, false);
            let all = d.block_scan(reduction, &d.read(&own), 1);
            sweep(d, &d.variables(&all.prefix), true);
            d.deliver(&all.total);
        });
    }

    pub(super) fn scan_prefixes(&mut self, reduction: &Reduction, output: &Func) {
        let like = &self.kernel.body.results;
        let running = self.variables(&self.take(self.partials(), position(Position::Block), like, false));
        let within = self.take(self.group_prefixes(), self.group_number(), like, false);
        self.join(reduction, &running, &self.read(&running), &within);
        if reduction.is_exact {
            let own = self.run_total(reduction);
            let earlier_runs = self.round_scan(reduction, &own).prefix;
            self.join(reduction, &running, &self.read(&running), &earlier_runs);
            self.scan_run(reduction, running, |d, offset, running| {
                let prefix = d.cascade_total(reduction, running);
                d.hand_out(output, offset, |_| prefix);
            });
            return;
        }
        let running = self.cascade(reduction, Shape::SCAN, running);
        self.each_round(reduction, |d, offset, value| {
            let round = d.round_scan(reduction, value);
            let before = d.cascade_total(reduction, &running);
            d.scan_output(reduction, output, offset, &before, &round.prefix);
            d.join(reduction, running.latest(), &d.read(running.latest()), &round.total);
            d.carry(reduction, &running);
        });
    }
}
