//! `parallel_for` and `parallel_reduce`, over index spaces and teams.

use super::cascade::Shape;
use super::traverse::Visit;
use super::{Distributor, position};
use crate::ir::{Address, AtomicOp, Effect, Instruction, Position, Reduction, Scalar, Stmt, Val};
use crate::legalise::layout::{state, word};

/// For the results of one thread. With two levels the carry needs no branch, which would keep loads from overlapping.
const RESULTS: Shape = Shape { levels: 2, group: 1024 };

/// It divides the unrolling of any kernel.
const VISITS_IN_A_TRIP: usize = 2;

impl<'a> Distributor<'a> {
    /// Runs the kernel wherever this thread has to, and passes each result to `consume`.
    pub(super) fn each_result(&mut self, consume: Visit<'_, 'a>) {
        let b = self.b;
        let kernel = self.kernel;
        if !kernel.is_team {
            return self.with_copies(|d| {
                d.catching(|d| {
                    d.each_index(&mut |d, index| {
                        let results = d.inline(&kernel.body, index);
                        consume(d, &results);
                    });
                });
            });
        }
        // No one can miss a barrier that ends the kernel, and nothing comes after it.
        let body = match &kernel.body.body[..] {
            [body @ .., Stmt::Do(Effect::Barrier { .. })] => body,
            body => body,
        };
        let [block, blocks] = [Position::Block, Position::Blocks].map(|p| b.cast(position(p), self.counting()));
        self.own_numbers(block, self.counted_word(word::EXTENT), blocks, |d, team| {
            d.league_rank = b.cast(team, Scalar::U64);
            d.watch_owner(&[team]);
            d.lockstep(body, false);
            d.if_active(|d| consume(d, &d.all_values(&kernel.body.results)));
            // The next team, or the join of this one's results, will reuse what its collectives exchange through.
            if (d.variant.looping || kernel.reduction.is_some()) && d.has_collective(body) {
                b.effect(Instruction::Barrier);
            }
        });
    }

    /// The table with an entry for each block.
    pub(super) fn partials(&self) -> Address {
        self.host.fixed(word::WORK, 0)
    }

    /// Publishes this block's result. The block that is the last to do so then runs `finish`.
    pub(super) fn publish(&mut self, result: &[Val], finish: impl FnOnce(&mut Self)) {
        let b = self.b;
        let ticket = self.host.fixed(word::TICKET, 0);
        let is_last = b.variable(Val::FALSE);
        b.when(b.is(position(Position::Thread), 0), || {
            self.put(self.partials(), position(Position::Block), result);
            b.effect(Instruction::Fence);
            let arrived = b.add(b.atomic(AtomicOp::Add, ticket, Val::u32(1)), Val::u32(1));
            b.when(b.eq(arrived, position(Position::Blocks)), || {
                b.store(ticket, Val::u32(0));
                b.effect(Instruction::Fence);
                b.set(is_last, Val::TRUE);
            });
        });
        b.when(b.vote(b.get(is_last)), || finish(self));
    }

    pub(super) fn deliver(&mut self, total: &[Val]) {
        self.b.when(self.b.is(position(Position::Thread), 0), || match &self.kernel.finish {
            Some(finish) => {
                // Apart from the launches that it has fused with, the reduction would be skipped after their fault.
                let may_be_skipped = self.polls && self.kernel.analysis.leader.is_some();
                let is_skipped = if may_be_skipped { self.has_failed_by_now() } else { Val::FALSE };
                self.b.when(self.b.not(is_skipped), || self.catching(|d| _ = d.inline(finish, total)));
            }
            None if self.variant.breaks => self.deliver_break(total[0]),
            None => self.put(self.host.fixed(word::RESULT, 0), Val::u32(0), total),
        });
    }

    fn deliver_break(&mut self, ends: Val) {
        let b = self.b;
        let counter = self.host.fixed(word::STATE, state::PASSED);
        let passed = b.add(b.load(Scalar::U32, counter, false), b.cast(b.not(ends), Scalar::U32));
        b.store(counter, passed);
        b.when(ends, || b.store(self.host.fixed(word::STATE, state::FAILED), Val::u32(1)));
        self.put(self.host.fixed(word::RESULT, 0), Val::u32(0), &[ends, passed]);
    }

    /// Visits several values in a loop that moves them up through registers, so that a long visit has few copies.
    fn in_turn(&mut self, values: Vec<Vec<Val>>, visit: Visit<'_, 'a>) {
        let b = self.b;
        if values.len() <= VISITS_IN_A_TRIP {
            return values.iter().for_each(|value| visit(self, value));
        }
        let queue: Vec<_> = values.iter().map(|value| self.variables(value)).collect();
        let is_constant = |scalar: usize| values.iter().all(|value| value[scalar] == values[0][scalar]);
        self.share_rolled(Val::u32(0), Val::u32(values.len() / VISITS_IN_A_TRIP), Val::u32(1), |d, _| {
            for front in &queue[..VISITS_IN_A_TRIP] {
                let scalar = |(k, &local)| if is_constant(k) { values[0][k] } else { b.get(local) };
                visit(d, &front.iter().enumerate().map(scalar).collect::<Vec<_>>());
            }
            for (to, from) in queue.iter().zip(&queue[VISITS_IN_A_TRIP..]) {
                (0..to.len()).filter(|&k| !is_constant(k)).for_each(|k| b.set(to[k], b.get(from[k])));
            }
        });
    }

    /// The grid is fixed and the partial results are joined in a fixed order, so every run gives the same bits.
    pub(super) fn parallel_reduce(&mut self, reduction: &Reduction) {
        let b = self.b;
        let blocks = position(Position::Blocks);
        let own = self.accumulator(reduction);
        let own = self.cascade(reduction, RESULTS, own);
        let mut pending = Vec::new();
        self.each_result(&mut |d, values| {
            pending.push(values.to_vec());
            // The join of an exact sum has a branch, above which no compiler would move the next index's loads.
            if !(reduction.is_exact && d.has_next_index) {
                d.in_turn(std::mem::take(&mut pending), &mut |d, values| {
                    d.accumulate(reduction, own.latest(), values);
                    d.carry(reduction, &own);
                });
            }
        });
        let own = self.cascade_total(reduction, &own);
        let partial = self.block_scan(reduction, &own, self.variant.lanes).total;
        self.is_per_lane = true;
        b.branch(b.is(blocks, 1), |is_alone| {
            if is_alone {
                return self.deliver(&partial);
            }
            self.publish(&partial, |d| {
                let own = d.accumulator(reduction);
                let trip = d.share(position(Position::Thread), blocks, Val::u32(d.variant.threads()), |d, block| {
                    d.join(reduction, &own, &d.read(&own), &d.take(d.partials(), block, &partial, true));
                });
                // With a block for each team, there are enough partial results to load several at once.
                d.rolled.extend(d.variant.looping.then_some(trip));
                let total = d.block_scan(reduction, &d.read(&own), 1).total;
                d.deliver(&total);
            });
        });
    }
}
