//! `parallel_for` and `parallel_reduce`, over index spaces and teams.

use super::cascade::Shape;
use super::layout::{state, word};
use super::traverse::Visit;
use super::{Legaliser, position};
use crate::ir::{Address, AtomicOp, Effect, Instruction, Position, Reduction, Scalar, Stmt, Val};

/// For the results of one thread. With two levels the carry needs no branch, which would keep loads from overlapping.
const RESULTS: Shape = Shape { levels: 2, group: 1024 };

impl<'a> Legaliser<'a> {
    /// Runs the kernel wherever this thread has to, and passes each result to `consume`.
    pub(super) fn each_result(&mut self, consume: Visit<'_, 'a>) {
        let (b, kernel) = (self.b, self.kernel);
        if !kernel.is_team {
            return self.catching(|l| {
                l.each_index(&mut |l, index| {
                    let results = l.inline(&kernel.body, index);
                    consume(l, &results);
                });
            });
        }
        // No one can miss a barrier that ends the kernel, and nothing comes after it.
        let body = match &kernel.body.body[..] {
            [body @ .., Stmt::Do(Effect::Barrier { .. })] => body,
            body => body,
        };
        let [block, blocks] = [Position::Block, Position::Blocks].map(|p| b.cast(position(p), self.counting()));
        self.own_numbers(block, self.counted_word(word::EXTENT), blocks, |l, team| {
            l.league_rank = b.cast(team, Scalar::U64);
            l.watch_owner(&[team]);
            l.lockstep(body, false);
            l.if_active(|l| consume(l, &l.all_values(&kernel.body.results)));
            if l.variant.looping && l.has_collective(body) {
                b.effect(Instruction::Barrier);
            }
        });
    }

    /// The table with an entry for each block.
    pub(super) fn partials(&self) -> Address {
        self.fixed(word::WORK, 0)
    }

    /// Publishes this block's result. The block that is the last to do so then runs `finish`.
    pub(super) fn publish(&mut self, result: &[Val], finish: impl FnOnce(&mut Self)) {
        let (b, ticket, is_last) = (self.b, self.fixed(word::STATE, state::TICKET), self.b.variable(Val::FALSE));
        b.when(b.is(position(Position::Thread), 0), || {
            self.put(self.partials(), position(Position::Block), result);
            b.effect(Instruction::Fence);
            let arrived = b.add(self.native(AtomicOp::Add, ticket, Val::u32(1)), Val::u32(1));
            b.when(b.eq(arrived, position(Position::Blocks)), || {
                self.store(ticket, Val::u32(0));
                b.effect(Instruction::Fence);
                b.set(is_last, Val::TRUE);
            });
        });
        b.when(self.vote(b.get(is_last)), || finish(self));
    }

    pub(super) fn deliver(&mut self, total: &[Val]) {
        self.b.when(self.b.is(position(Position::Thread), 0), || match &self.kernel.finish {
            Some(finish) => self.catching(|l| _ = l.inline(finish, total)),
            None => self.put(self.fixed(word::RESULT, 0), Val::u32(0), total),
        });
    }

    /// The grid is fixed and the partial results are joined in a fixed order, so every run gives the same bits.
    pub(super) fn parallel_reduce(&mut self, reduction: &Reduction) {
        let (b, blocks) = (self.b, position(Position::Blocks));
        let own = self.accumulator(reduction);
        let own = self.cascade(reduction, RESULTS, own);
        self.each_result(&mut |l, values| {
            l.accumulate(reduction, own.latest(), values);
            l.carry(reduction, &own);
        });
        let own = self.cascade_total(reduction, &own);
        let partial = self.block_scan(reduction, &own, self.variant.lanes).total;
        self.lanes_apart = true;
        b.branch(b.is(blocks, 1), |is_alone| {
            if is_alone {
                return self.deliver(&partial);
            }
            self.publish(&partial, |l| {
                let own = l.accumulator(reduction);
                l.share_rolled(position(Position::Thread), blocks, Val::u32(l.variant.threads()), |l, block| {
                    l.join(reduction, &own, &l.read(&own), &l.take(l.partials(), block, &partial, true));
                });
                let total = l.block_scan(reduction, &l.read(&own), 1).total;
                l.deliver(&total);
            });
        });
    }
}
