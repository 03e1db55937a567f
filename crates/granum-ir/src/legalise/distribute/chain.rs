//! `parallel_scan` in one pass, for a device on which a block may wait for another that has started.
//!
//! Blocks draw tickets for *tiles* of the range. A tile publishes its total, and then collects its prefix: that of the
//! *group* of tiles before its own, joined with the totals of all tiles since. The last tile of a group publishes the
//! prefix of the next but has long done so when that is needed, so nobody waits for a chain. Which values are joined,
//! and in what order, does not depend on timing. A tile publishes even if it has faulted.
//!
//! The outputs of later tiles then run with wrong prefixes, so a scan with loops is not chained: they might not end.
//!
//! Where an `f32` is rounded, the prefix of a group has two parts, as a [cascade](super::cascade) has levels: the latest
//! groups, and all before them.

use super::{Distributor, position};
use crate::ir::{Address, AtomicOp, Func, Instruction, Position, Reduction, Scalar, Val};
use crate::legalise::geometry::scan::{entry_words, prefix_parts};
use crate::legalise::layout::word;

/// A word of the table holds half a scalar of 64 bits, and this bit once it is published. So it needs no fence.
const PUBLISHED: u64 = 1 << 32;
/// How many groups' prefixes go by before their later part is joined to the earlier.
const LATEST_GROUPS: usize = 32;

/// The join of all values before some point.
struct Prefix {
    /// The earlier part, if there are two.
    far: Option<Vec<Val>>,
    near: Vec<Val>,
}

impl Distributor<'_> {
    /// The program that comes first.
    pub(super) fn clear_chain(&mut self) {
        let b = self.b;
        let threads = Val::u32(self.variant.threads());
        let first = b.add(b.mul(position(Position::Block), threads), position(Position::Thread));
        let words = b.cast(self.word(word::TABLE), Scalar::U32);
        self.share_rolled(first, words, b.mul(position(Position::Blocks), threads), |d, k| {
            b.store(d.host.memory(word::WORK, b.mul(b.cast(k, Scalar::U64), Val::size(8))), Val::size(0));
        });
    }

    fn entry_word(&self, entry: Val, k: usize) -> Address {
        let b = self.b;
        let bytes = Val::size(8 * entry_words(self.kernel));
        self.host.memory(word::WORK, b.add(b.mul(b.cast(entry, Scalar::U64), bytes), Val::size(8 * k)))
    }

    fn post(&self, entry: Val, values: &[Val]) {
        let b = self.b;
        let halves = values.iter().flat_map(|&value| {
            (0..value.ty.bytes().div_ceil(4)).map(move |half| b.shr(b.to_word(value), Val::size(32 * half)))
        });
        for (k, half) in halves.enumerate() {
            let word = b.or(b.and(half, half.like(u32::MAX.into())), half.like(PUBLISHED.into()));
            b.atomic(AtomicOp::Swap, self.entry_word(entry, k), word);
        }
    }

    /// The scalars of `count` entries, from `entry` on.
    fn wait_for(&self, entry: Val, count: usize) -> Vec<Val> {
        let b = self.b;
        let mut words = Vec::new();
        b.repeat(|arrived| {
            let load = |k| b.load(Scalar::U64, self.entry_word(entry, k), true);
            words.extend((0..count * entry_words(self.kernel)).map(load));
            b.leave_if(b.all(words.iter().map(|&word| b.not(b.is(word, 0)))), arrived);
        });
        let mut halves = words.into_iter().map(|word| b.and(word, word.like(u32::MAX.into())));
        let scalar = |like: &Val| {
            let own = halves.by_ref().take(like.ty.bytes().div_ceil(4)).enumerate();
            b.of_word(own.fold(Val::size(0), |bits, (k, half)| b.or(bits, b.shl(half, Val::size(32 * k)))), like.ty)
        };
        self.kernel.body.results.repeat(count).iter().map(scalar).collect()
    }

    /// The next tile, in all threads of the block.
    fn draw_ticket(&self) -> Val {
        let b = self.b;
        b.effect(Instruction::Barrier);
        b.when(b.is(position(Position::Thread), 0), || {
            b.store(self.region(0), b.atomic(AtomicOp::Add, self.host.fixed(word::WORK, 0), Val::u32(1)));
        });
        b.effect(Instruction::Barrier);
        b.load(Scalar::U32, self.region(0), false)
    }

    /// Scans rounds of one value a thread through a warp. Returns their prefixes and their total.
    fn scan_rounds(&mut self, reduction: &Reduction, rounds: &[Vec<Val>]) -> (Vec<Vec<Val>>, Vec<Val>) {
        let running = self.accumulator(reduction);
        let prefixes = rounds.iter().map(|values| {
            let round = self.group_scan(reduction, values, 1, self.warp);
            let before = self.read(&running);
            self.join(reduction, &running, &before, &round.total);
            self.joined(reduction, &before, &round.prefix)
        });
        (prefixes.collect(), self.read(&running))
    }

    fn extended(&mut self, reduction: &Reduction, prefix: &Prefix, values: &[Val]) -> Prefix {
        Prefix { far: prefix.far.clone(), near: self.joined(reduction, &prefix.near, values) }
    }

    fn whole(&mut self, reduction: &Reduction, prefix: &Prefix) -> Vec<Val> {
        prefix.far.as_ref().map_or(prefix.near.clone(), |far| self.joined(reduction, far, &prefix.near))
    }

    /// The first entry of the prefix of the group with this `number`.
    fn prefix_entry(&self, tiles: Val, number: Val) -> Val {
        let b = self.b;
        b.add(b.add(tiles, Val::u32(1)), b.mul(number, Val::u32(prefix_parts(self.kernel))))
    }

    fn post_prefix(&mut self, reduction: &Reduction, tiles: Val, number: Val, prefix: &Prefix) {
        let b = self.b;
        let entry = self.prefix_entry(tiles, number);
        let Some(far) = &prefix.far else { return self.post(entry, &prefix.near) };
        let far = self.variables(far);
        let near = self.variables(&prefix.near);
        // A prefix is made from the last but one, so the even and the odd groups each need their turn.
        b.when(b.lt(b.rem(number, Val::u32(LATEST_GROUPS)), Val::u32(2)), || {
            self.join(reduction, &far, &self.read(&far), &prefix.near);
            self.reset(reduction, &near);
        });
        self.post(entry, &[self.read(&far), self.read(&near)].concat());
    }

    /// The join of all tiles before this one, in all threads. Each thread fetches the entry of at most one tile.
    fn collect_prefix(&mut self, reduction: &Reduction, tile: Val, tiles: Val, group: Val) -> Prefix {
        let b = self.b;
        let thread = position(Position::Thread);
        let one = Val::u32(1);
        let earlier = b.sub(b.max(b.div(tile, group), one), one);
        let is_first = b.is(thread, 0);
        let entry = b.add(b.mul(earlier, group), thread);
        let has_prefix = b.not(b.is(earlier, 0));
        // In one part, the group's prefix is the first thread's entry. In two, every thread fetches it and joins it
        // last, because each step of the block's scan would round it.
        let parts = (prefix_parts(self.kernel) == 2).then(|| {
            let parts = [self.accumulator(reduction), self.accumulator(reduction)];
            b.when(has_prefix, || self.write(&parts.concat(), &self.wait_for(self.prefix_entry(tiles, earlier), 2)));
            parts
        });
        let first_fetches = if parts.is_some() { Val::FALSE } else { has_prefix };
        let own = self.accumulator(reduction);
        b.when(b.select(is_first, first_fetches, b.le(entry, tile)), || {
            self.write(&own, &self.wait_for(b.select(is_first, self.prefix_entry(tiles, earlier), entry), 1));
        });
        b.effect(Instruction::Barrier);
        let fetched = self.block_scan(reduction, &self.read(&own), 1).total;
        match parts {
            Some([far, near]) => {
                Prefix { far: Some(self.read(&far)), near: self.joined(reduction, &self.read(&near), &fetched) }
            }
            None => Prefix { far: None, near: fetched },
        }
    }

    pub(super) fn chained_scan(&mut self, reduction: &Reduction, output: &Func, group: usize) {
        let b = self.b;
        let thread = position(Position::Thread);
        let one = Val::u32(1);
        let tiles = b.cast(self.word(word::ITEMS), Scalar::U32);
        let group = Val::u32(group);
        let ty = self.counting();
        let warp = self.warp;
        let unroll = self.variant.unroll;
        let lane = b.rem(thread, Val::u32(warp));
        let is_first = b.is(thread, 0);
        let own = b.cast(b.add(b.mul(b.sub(thread, lane), Val::u32(unroll)), lane), ty);
        b.repeat(|done| {
            let tile = self.draw_ticket();
            b.leave_if(b.le(tiles, tile), done);
            let first = b.add(b.mul(b.cast(tile, ty), own.like((unroll * self.variant.size) as i128)), own);
            let offsets: Vec<_> = (0..unroll).map(|k| b.add(first, first.like((k * warp) as i128))).collect();
            let rounds: Vec<_> = offsets.iter().map(|&offset| self.scan_input(reduction, offset)).collect();

            // If the order is free, the total goes out first, and travels while the rounds are scanned.
            let commutes = self.kernel.componentwise(reduction).is_some();
            let in_order = (!commutes).then(|| self.scan_rounds(reduction, &rounds));
            let (part, stride) = match &in_order {
                Some((_, total)) => (total.clone(), warp),
                None => (rounds[1..].iter().fold(rounds[0].clone(), |a, b| self.joined(reduction, &a, b)), 1),
            };
            let of_warp = self.group_scan(reduction, &part, stride, warp).total;
            b.effect(Instruction::Barrier);
            let within = self.block_scan(reduction, &of_warp, warp);
            b.when(is_first, || self.post(b.add(tile, one), &within.total));
            let (prefixes, _) = in_order.unwrap_or_else(|| self.scan_rounds(reduction, &rounds));

            let before = self.collect_prefix(reduction, tile, tiles, group);
            let next = b.add(tile, one);
            let after = self.extended(reduction, &before, &within.total);
            b.when(b.and(is_first, b.is(b.rem(next, group), 0)), || {
                self.post_prefix(reduction, tiles, b.div(next, group), &after);
            });
            b.when(b.eq(next, tiles), || {
                let total = self.whole(reduction, &after);
                self.deliver(&total);
            });
            let before = self.extended(reduction, &before, &within.prefix);
            let before = self.whole(reduction, &before);
            for (offset, prefix) in offsets.into_iter().zip(prefixes) {
                self.scan_output(reduction, output, offset, &before, &prefix);
            }
        });
    }
}
