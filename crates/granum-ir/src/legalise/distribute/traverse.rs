//! Shares an index space among the threads of a launch.
//!
//! An *item* is a few indices along the slowest axis, or one if the kernel is not unrolled. Consecutive threads take
//! consecutive items, which differ along the fastest axis. That axis may be *padded* with items that have no index, so
//! that each warp begins at the start of a line of memory.

use super::poll::Period;
use super::{Distributor, position};
use crate::ir::{BinaryOp, Position, Pseudo, Scalar, Treatment, Val};
use crate::legalise::layout::word;

pub(super) type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Distributor<'a>, &[Val]);

impl<'a> Distributor<'a> {
    pub(super) fn counted_word(&self, word: usize) -> Val {
        self.b.cast(self.word(word), self.counting())
    }

    /// The index that lies this far from the first on each axis. The code that follows is its work.
    pub(super) fn enter_index(&mut self, offsets: &[Val]) -> Vec<Val> {
        self.watch_owner(offsets);
        let b = self.b;
        let ty = self.kernel.body.parameters[0].ty;
        (0..offsets.len())
            .map(|axis| b.add(b.cast(self.word(word::LOWER + axis), ty), b.cast(offsets[axis], ty)))
            .collect()
    }

    /// Runs `body` on the numbers below `end` that fall to worker `first` of `step`. A worker is a thread, or a block
    /// if the kernel has teams.
    pub(super) fn own_numbers(&mut self, first: Val, end: Val, step: Val, body: impl FnOnce(&mut Self, Val)) {
        let b = self.b;
        if self.variant.is_long {
            return self.own_segment(end, body);
        } else if !self.variant.looping {
            return b.when(b.lt(first, end), || body(self, first));
        }
        let period = self.kernel.analysis.has_loops.then_some(Period::LAUNCH);
        let (trips, nth) = self.steps(first, end, step);
        b.count(trips, |trip| {
            self.rolled.extend((self.variant.unroll == 1).then_some(trip));
            if self.kernel.is_team {
                // The threads of a team go through its barriers even if they have stopped.
                self.if_active(|d| d.poll(trip, period));
            } else {
                self.poll(trip, period);
            }
            body(self, nth(trip));
        });
    }

    /// The numbers of a long launch. Each block has a run of consecutive ones, and its threads meet now and then. So
    /// the first numbers are reached soon, even on a device that runs one block or one thread after another.
    fn own_segment(&mut self, end: Val, body: impl FnOnce(&mut Self, Val)) {
        let b = self.b;
        let [thread, block, blocks] =
            [Position::Thread, Position::Block, Position::Blocks].map(|p| b.cast(position(p), end.ty));
        let workers = end.like(if self.kernel.is_team { 1 } else { self.variant.threads() as i128 });
        let (rounds, _) = self.steps(end.like(0), end, workers);
        let (rounds_per_block, _) = self.steps(end.like(0), rounds, blocks);
        let first_round = b.min(b.mul(block, rounds_per_block), rounds);
        let own_rounds = b.min(rounds_per_block, b.sub(rounds, first_round));
        self.count_until_fault(own_rounds, self.variant.threads(), |d, trip| {
            let first = b.mul(b.add(first_round, trip), workers);
            if d.kernel.is_team {
                body(d, first);
            } else {
                b.when(b.lt(thread, b.sub(end, first)), || d.if_active(|d| body(d, b.add(first, thread))));
            }
        });
    }

    pub(super) fn each_index(&mut self, visit: Visit<'_, 'a>) {
        let b = self.b;
        let ty = self.counting();
        let [thread, block, blocks] =
            [Position::Thread, Position::Block, Position::Blocks].map(|p| b.cast(position(p), ty));
        let threads = thread.like(self.variant.threads() as i128);
        let mirrored = || b.sub(b.sub(blocks, block), block.like(1));
        let block = match self.kernel.is_reversible() && !self.variant.looping {
            true => b.select(b.is(self.counted_word(word::BACKWARDS), 0), block, mirrored()),
            false => block,
        };
        let first = b.add(b.mul(block, threads), thread);
        self.own_numbers(first, self.counted_word(word::ITEMS), b.mul(blocks, threads), |d, item| {
            if d.variant.tiled { d.tiled_item(item, visit) } else { d.item(item, visit) }
        });
    }

    /// Takes a digit off `number`.
    fn digit(&self, number: &mut Val, digit: usize) -> Val {
        let b = self.b;
        let [radix, multiplier, shift] = [0, 1, 2].map(|k| self.counted_word(word::DIGITS + 3 * digit + k));
        let rest = match number.ty {
            Scalar::U32 => b.shr(b.add(b.binary(BinaryOp::MulHigh, *number, multiplier), *number), shift),
            _ => b.div(*number, radix),
        };
        b.sub(std::mem::replace(number, rest), b.mul(rest, radix))
    }

    fn item(&mut self, mut number: Val, visit: Visit<'_, 'a>) {
        let axes: Vec<_> = self.variant.axes(self.rank).collect();
        let (&slowest, faster) = axes.split_last().expect("an index space has an axis");
        let mut offsets = vec![number; self.rank];
        for (digit, &axis) in faster.iter().enumerate() {
            offsets[axis] = self.digit(&mut number, digit);
        }
        offsets[slowest] = number;
        self.column_within(offsets, &faster[..usize::from(self.variant.padded)], visit);
    }

    /// Visits an item's indices, unless it lies in the padding or beyond the end of one of the `open` axes.
    fn column_within(&mut self, mut offsets: Vec<Val>, open: &[usize], visit: Visit<'_, 'a>) {
        let b = self.b;
        let axes: Vec<_> = self.variant.axes(self.rank).collect();
        if self.variant.padded {
            offsets[axes[0]] = b.sub(offsets[axes[0]], self.counted_word(word::LEAD));
        }
        let inside = b.all(open.iter().map(|&axis| b.lt(offsets[axis], self.counted_word(word::EXTENT + axis))));
        b.when(inside, || self.column(offsets, axes[self.rank - 1], visit));
    }

    /// Visits the indices of an item, whose offset along the slowest axis counts items.
    fn column(&mut self, mut offsets: Vec<Val>, slowest: usize, visit: Visit<'_, 'a>) {
        let b = self.b;
        let number = offsets[slowest];
        let mut at = |d: &mut Self, offset: Val| {
            offsets[slowest] = offset;
            let index = d.enter_index(&offsets);
            visit(d, &index);
        };
        let unroll = self.variant.unroll as i128;
        if unroll == 1 {
            return at(self, number);
        }
        // With one axis, a thread's indices lie a block apart.
        let step = number.like(if self.rank == 1 { self.variant.threads() as i128 } else { 1 });
        let first = b.add(b.mul(b.mul(b.div(number, step), step), number.like(unroll)), b.rem(number, step));
        let nth = |k| b.add(first, b.mul(step, step.like(k)));
        let end = self.counted_word(word::EXTENT + slowest);
        b.branch(b.lt(nth(unroll - 1), end), |is_whole| {
            if is_whole {
                for k in 0..unroll {
                    self.has_next_index = k + 1 < unroll;
                    at(self, nth(k));
                    if self.has_next_index && self.kernel.analysis.treatments.iter().any(Treatment::is_updated) {
                        b.pseudo(Pseudo::NextIndex);
                    }
                }
            } else {
                self.share_rolled(first, end, step, &mut at)
            }
        });
    }

    fn tiled_item(&mut self, mut number: Val, visit: Visit<'_, 'a>) {
        let b = self.b;
        let rank = self.rank;
        let mut digits: Vec<_> = (0..2 * rank - 1).map(|digit| self.digit(&mut number, digit)).collect();
        digits.push(number);
        let mut offsets = vec![number; rank];
        for (k, axis) in self.variant.axes(rank).enumerate() {
            offsets[axis] = b.add(b.mul(digits[rank + k], self.counted_word(word::DIGITS + 3 * k)), digits[k]);
        }
        // A column of several indices looks for the end of its axis itself.
        let open: Vec<_> = self.variant.axes(rank).take(rank - usize::from(self.variant.unroll > 1)).collect();
        self.column_within(offsets, &open, visit);
    }
}
