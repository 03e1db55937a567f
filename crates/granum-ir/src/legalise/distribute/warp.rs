//! Shuffles within the kernel's warps, whose width need not be the device's.
//!
//! The whole block comes to a shuffle in [lockstep](super::lockstep). Each warp must have all its threads active, or
//! none.

use super::Distributor;
use crate::ir::{Instruction, Scalar, SiteId, Val};

impl Distributor<'_> {
    pub(super) fn shuffle_in_warps(&mut self, site: SiteId, width: usize, from: Val, values: &[Val], results: &[Val]) {
        if width * self.variant.lanes <= self.warp {
            self.shuffle_in_registers(site, width, from, values, results);
        } else {
            self.shuffle_through_memory(site, width, from, values, results);
        }
    }

    fn shuffle_in_registers(&mut self, site: SiteId, width: usize, from: Val, values: &[Val], results: &[Val]) {
        let b = self.b;
        let lanes = self.variant.lanes;
        let lacks_thread =
            if self.all_active { Val::FALSE } else { b.group_vote(b.not(self.is_active()), width * lanes) };
        b.branch(lacks_thread, |lacks_thread| {
            if lacks_thread {
                return self.if_active(|d| d.fault(site, &[]));
            }
            let from = b.mul(b.cast(from, Scalar::U32), Val::u32(lanes));
            let received: Vec<_> = values.iter().map(|&value| b.shuffle(value, from, width * lanes)).collect();
            self.assign(results, &received);
        });
    }

    /// Each thread's entry ends with whether it is active. If some are and some are not, an active one has an inactive
    /// one next in the ring of its warp.
    fn shuffle_through_memory(&mut self, site: SiteId, width: usize, from: Val, values: &[Val], results: &[Val]) {
        let b = self.b;
        let table = self.region(0);
        let rank = self.team_rank();
        let entry = [values, &[Val::TRUE]].concat();
        let no_entry: Vec<_> = entry.iter().map(|value| Val::bits(value.ty, 0)).collect();
        b.effect(Instruction::Barrier);
        b.when(b.is(self.lane(), 0), || {
            b.branch(self.is_active(), |is_active| self.put(table, rank, if is_active { &entry } else { &no_entry }));
        });
        b.effect(Instruction::Barrier);
        self.if_active(|d| {
            let first = b.sub(rank, b.rem(rank, Val::u32(width)));
            let next = b.rem(b.add(rank, Val::u32(1)), Val::u32(width));
            let [neighbour, source] =
                [next, b.cast(from, Scalar::U32)].map(|position| d.take(table, b.add(first, position), &entry, false));
            b.when(b.not(b.and(neighbour[values.len()], source[values.len()])), || d.fault(site, &[]));
            d.assign(results, &source);
        });
    }
}
