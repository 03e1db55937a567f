//! Exchanges among the threads of a block. All of them take part, even those that have faulted.

use super::{DEAD, Legaliser, position};
use crate::ir::{Address, Instruction, Local, Position, Reduction, Scalar, Val};

/// Every thread can afford to join the totals of this many warps.
const FEW_WARPS: usize = 32;

/// The two results of a scan.
pub(super) struct Scanned {
    /// The join of the values before this one.
    pub prefix: Vec<Val>,
    pub total: Vec<Val>,
}

impl Legaliser<'_> {
    pub(super) fn shuffle(&self, value: Val, from: Val, width: usize) -> Val {
        if width == 1 || value.constant().is_some() {
            return value;
        }
        let to = self.b.register(value.ty);
        self.b.effect(Instruction::Shuffle { to, value, from, width });
        to
    }

    fn shuffle_all(&self, locals: &[Local], from: Val, width: usize) -> Vec<Val> {
        locals.iter().map(|&local| self.shuffle(self.b.get(local), from, width)).collect()
    }

    pub(super) fn group_vote(&self, condition: Val, width: usize) -> Val {
        if width == 1 {
            return condition;
        }
        let any = self.b.register(Scalar::Bool);
        self.b.effect(Instruction::GroupVote { any, condition, width });
        any
    }

    pub(super) fn vote(&self, condition: Val) -> Val {
        let any = self.b.register(Scalar::Bool);
        self.b.effect(Instruction::Vote { any, condition });
        any
    }

    pub(super) fn variables(&self, values: &[Val]) -> Vec<Local> {
        values.iter().map(|&value| self.b.variable(value)).collect()
    }

    /// New variables that hold the identity.
    pub(super) fn accumulator(&mut self, reduction: &Reduction) -> Vec<Local> {
        let locals = self.variables(&reduction.types().map(|ty| Val::bits(ty, 0)).collect::<Vec<_>>());
        self.catching(|l| {
            let identity = l.inline(&reduction.identity, &[]);
            l.write(&locals, &identity);
        });
        locals
    }

    pub(super) fn accumulate(&mut self, reduction: &Reduction, total: &[Local], values: &[Val]) {
        let joined = self.inline(&reduction.join, &[&self.read(total), values].concat());
        self.write(total, &joined);
    }

    /// Assigns a join to `target`, which keeps its value if the join faults.
    pub(super) fn join(&mut self, reduction: &Reduction, target: &[Local], left: &[Val], right: &[Val]) {
        self.catching(|l| {
            let joined = l.inline(&reduction.join, &[left, right].concat());
            l.write(target, &joined);
        });
    }

    /// The join of two values, or the left one if it faults.
    pub(super) fn joined(&mut self, reduction: &Reduction, left: &[Val], right: &[Val]) -> Vec<Val> {
        let target = self.variables(left);
        self.join(reduction, &target, left, right);
        self.read(&target)
    }

    /// The place of scalar `k` of entry `entry`, in a table of values with `scalars` scalars.
    fn slot(&self, table: Address, entry: Val, scalars: usize, k: usize) -> Address {
        let (b, entry) = (self.b, self.b.cast(entry, table.offset.ty));
        self.displaced(table, b.add(b.mul(entry, entry.like(8 * scalars as i128)), entry.like(8 * k as i128)))
    }

    pub(super) fn put(&self, table: Address, entry: Val, values: &[Val]) {
        for (k, &value) in values.iter().enumerate() {
            self.store(self.slot(table, entry, values.len(), k), self.b.to_word(value));
        }
    }

    pub(super) fn take(&self, table: Address, entry: Val, like: &[Val], volatile: bool) -> Vec<Val> {
        let word = |k: usize| self.load(Scalar::U64, self.slot(table, entry, like.len(), k), volatile);
        (0..like.len()).map(|k| self.b.of_word(word(k), like[k].ty)).collect()
    }

    /// Runs `emit`, in which lanes may fault on their own, and then makes all lanes of a thread agree.
    fn reuniting<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        let (b, faults, together) = (self.b, self.faults, !self.lanes_apart);
        self.lanes_apart = true;
        let result = emit(self);
        self.lanes_apart = !together;
        if together && self.faults > faults {
            b.when(self.group_vote(b.eq(b.get(self.jump), DEAD), self.variant.lanes), || b.set(self.jump, DEAD));
        }
        result
    }

    /// The join of `partial` over the lanes of a thread, in every lane.
    pub(super) fn lanes_total(&mut self, reduction: &Reduction, partial: &[Local]) -> Vec<Val> {
        let (b, lanes) = (self.b, self.variant.lanes);
        self.reuniting(|l| {
            b.count(Val::u32(lanes.ilog2() as usize), |step| {
                let other = l.shuffle_all(partial, b.xor(l.lane(), b.shl(Val::u32(1), step)), lanes);
                l.join(reduction, partial, &l.read(partial), &other);
            });
        });
        // The lanes must agree to the bit, which a user's reducer does not promise.
        let commutes = self.kernel.componentwise(reduction).is_some();
        if commutes { self.read(partial) } else { self.shuffle_all(partial, Val::u32(0), lanes) }
    }

    /// Scans within each group of `width`, in which runs of `stride` threads hold the same value.
    pub(super) fn group_scan(&mut self, reduction: &Reduction, values: &[Val], stride: usize, width: usize) -> Scanned {
        let (b, thread, threads) = (self.b, position(Position::Thread), self.variant.threads());
        let (place, running) = (b.rem(thread, Val::u32(width)), self.variables(values));
        let back = |distance: Val| b.and(b.sub(place, distance), Val::u32(width - 1));
        let identity = self.reuniting(|l| {
            b.count(Val::u32((width.min(threads.next_power_of_two()) / stride).ilog2() as usize), |step| {
                let distance = b.shl(Val::u32(stride), step);
                let earlier = l.shuffle_all(&running, back(distance), width);
                b.when(b.le(distance, place), || l.join(reduction, &running, &earlier, &l.read(&running)));
            });
            l.accumulator(reduction)
        });
        let (earlier, is_first) =
            (self.shuffle_all(&running, back(Val::u32(stride)), width), b.lt(place, Val::u32(stride)));
        let prefix = self.read(&identity).into_iter().zip(earlier).map(|(none, some)| b.select(is_first, none, some));
        let last = match threads % width {
            0 => Val::u32(width - 1),
            _ => b.min(Val::u32(width - 1), b.sub(Val::u32(threads - 1), b.sub(thread, place))),
        };
        Scanned { prefix: prefix.collect(), total: self.shuffle_all(&running, last, width) }
    }

    /// Scans over the block, in which runs of `stride` threads hold the same value. A barrier must come before.
    pub(super) fn block_scan(&mut self, reduction: &Reduction, values: &[Val], stride: usize) -> Scanned {
        let (b, thread, warps) = (self.b, position(Position::Thread), self.variant.threads().div_ceil(self.warp));
        let within = self.group_scan(reduction, values, stride, self.warp);
        if warps == 1 {
            return within;
        }
        let (table, own) = (self.region(0), b.div(thread, Val::u32(self.warp)));
        b.when(b.is(b.rem(thread, Val::u32(self.warp)), 0), || self.put(table, own, &within.total));
        b.effect(Instruction::Barrier);
        let run = if warps > FEW_WARPS { warps.isqrt().next_power_of_two() } else { 1 };
        if run > 1 {
            self.scan_runs(reduction, values, run);
        }
        let total_of = |l: &Self, number: Val| {
            let last = b.add(b.mul(number, Val::u32(run)), Val::u32(run - 1));
            l.take(table, if warps % run == 0 { last } else { b.min(last, Val::u32(warps - 1)) }, values, false)
        };
        let (prefix, total) = (self.variables(&within.prefix), self.variables(&total_of(self, Val::u32(0))));
        let (before, own_run) = (self.variables(&self.read(&total)), b.div(own, Val::u32(run)));
        b.count(Val::u32(warps.div_ceil(run) - 1), |k| {
            let (number, so_far) = (b.add(k, Val::u32(1)), self.read(&total));
            b.when(b.eq(number, own_run), || self.write(&before, &so_far));
            self.join(reduction, &total, &so_far, &total_of(self, number));
        });
        self.reuniting(|l| {
            b.when(b.not(b.is(b.rem(own, Val::u32(run)), 0)), || {
                l.join(reduction, &prefix, &l.take(table, b.sub(own, Val::u32(1)), values, false), &within.prefix)
            });
            b.when(b.not(b.is(own_run, 0)), || l.join(reduction, &prefix, &l.read(&before), &l.read(&prefix)))
        });
        Scanned { prefix: self.read(&prefix), total: self.read(&total) }
    }

    /// Turns each run of the warps' totals into its inclusive scan. Neighbouring threads take a run each.
    fn scan_runs(&mut self, reduction: &Reduction, like: &[Val], run: usize) {
        let (b, table, warps) = (self.b, self.region(0), Val::u32(self.variant.threads().div_ceil(self.warp)));
        let first = b.mul(position(Position::Thread), Val::u32(run));
        self.reuniting(|l| {
            b.when(b.lt(first, warps), || {
                let running = l.variables(&l.take(table, first, like, false));
                let end = b.min(b.add(first, Val::u32(run)), warps);
                l.share_rolled(b.add(first, Val::u32(1)), end, Val::u32(1), |l, entry| {
                    l.join(reduction, &running, &l.read(&running), &l.take(table, entry, like, false));
                    l.put(table, entry, &l.read(&running));
                });
            });
        });
        b.effect(Instruction::Barrier);
    }
}
