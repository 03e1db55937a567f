//! Exchanges among the threads of a block. All of them take part, even those that have faulted.

use super::{Distributor, position};
use crate::ir::{Address, Instruction, Local, Position, Reduction, Scalar, Val};

/// Every thread can afford to join the totals of this many warps.
const FEW_WARPS: usize = 32;

/// The two results of a scan.
pub(super) struct Scanned {
    /// The join of the values before this one.
    pub prefix: Vec<Val>,
    pub total: Vec<Val>,
}

impl Distributor<'_> {
    fn shuffle_all(&self, locals: &[Local], from: Val, width: usize) -> Vec<Val> {
        locals.iter().map(|&local| self.b.shuffle(self.b.get(local), from, width)).collect()
    }

    pub(super) fn variables(&self, values: &[Val]) -> Vec<Local> {
        values.iter().map(|&value| self.b.variable(value)).collect()
    }

    /// New variables that hold the identity.
    pub(super) fn accumulator(&mut self, reduction: &Reduction) -> Vec<Local> {
        let locals = self.variables(&reduction.types().map(|ty| Val::bits(ty, 0)).collect::<Vec<_>>());
        self.catching(|d| {
            let identity = d.inline(&reduction.identity, &[]);
            d.write(&locals, &identity);
        });
        locals
    }

    pub(super) fn accumulate(&mut self, reduction: &Reduction, total: &[Local], values: &[Val]) {
        let joined = self.inline(&reduction.join, &[&self.read(total), values].concat());
        self.write(total, &joined);
    }

    /// Assigns a join to `target`, which keeps its value if the join faults.
    pub(super) fn join(&mut self, reduction: &Reduction, target: &[Local], left: &[Val], right: &[Val]) {
        self.catching(|d| {
            let joined = d.inline(&reduction.join, &[left, right].concat());
            d.write(target, &joined);
        });
    }

    /// The join of two values, or the left one if it faults.
    pub(super) fn joined(&mut self, reduction: &Reduction, left: &[Val], right: &[Val]) -> Vec<Val> {
        let target = self.variables(left);
        self.join(reduction, &target, left, right);
        self.read(&target)
    }

    /// A loop that joins in each trip. The join of an exact sum is too long to unroll.
    fn count_joins(&mut self, reduction: &Reduction, trips: usize, body: impl FnOnce(&mut Self, Val)) {
        let counter = self.share(Val::u32(0), Val::u32(trips), Val::u32(1), body);
        self.rolled.extend(reduction.is_exact.then_some(counter));
    }

    /// The place of scalar `k` of entry `entry`, in a table of values with `scalars` scalars.
    fn slot(&self, table: Address, entry: Val, scalars: usize, k: usize) -> Address {
        let b = self.b;
        let entry = b.cast(entry, table.offset.ty);
        b.displaced(table, b.add(b.mul(entry, entry.like(8 * scalars as i128)), entry.like(8 * k as i128)))
    }

    pub(super) fn put(&self, table: Address, entry: Val, values: &[Val]) {
        for (k, &value) in values.iter().enumerate() {
            self.b.store(self.slot(table, entry, values.len(), k), self.b.to_word(value));
        }
    }

    pub(super) fn take(&self, table: Address, entry: Val, like: &[Val], volatile: bool) -> Vec<Val> {
        let word = |k: usize| self.b.load(Scalar::U64, self.slot(table, entry, like.len(), k), volatile);
        (0..like.len()).map(|k| self.b.of_word(word(k), like[k].ty)).collect()
    }

    /// The join of `partial` over the lanes of a thread, in every lane.
    pub(super) fn lanes_total(&mut self, reduction: &Reduction, partial: &[Local]) -> Vec<Val> {
        let b = self.b;
        let lanes = self.variant.lanes;
        self.reuniting(|d| {
            d.count_joins(reduction, lanes.ilog2() as usize, |d, step| {
                let other = d.shuffle_all(partial, b.xor(d.lane(), b.shl(Val::u32(1), step)), lanes);
                d.join(reduction, partial, &d.read(partial), &other);
            });
        });
        // The lanes must agree to the bit, which a user's reducer does not promise.
        let commutes = self.kernel.componentwise(reduction).is_some();
        if commutes { self.read(partial) } else { self.shuffle_all(partial, Val::u32(0), lanes) }
    }

    /// Scans within each group of `width`, in which runs of `stride` threads hold the same value.
    pub(super) fn group_scan(&mut self, reduction: &Reduction, values: &[Val], stride: usize, width: usize) -> Scanned {
        let b = self.b;
        let thread = position(Position::Thread);
        let threads = self.variant.threads();
        let place = b.rem(thread, Val::u32(width));
        let running = self.variables(values);
        let back = |distance: Val| b.and(b.sub(place, distance), Val::u32(width - 1));
        let identity = self.reuniting(|d| {
            d.count_joins(reduction, (width.min(threads.next_power_of_two()) / stride).ilog2() as usize, |d, step| {
                let distance = b.shl(Val::u32(stride), step);
                let earlier = d.shuffle_all(&running, back(distance), width);
                b.when(b.le(distance, place), || d.join(reduction, &running, &earlier, &d.read(&running)));
            });
            d.accumulator(reduction)
        });
        let earlier = self.shuffle_all(&running, back(Val::u32(stride)), width);
        let is_first = b.lt(place, Val::u32(stride));
        let prefix = self.read(&identity).into_iter().zip(earlier).map(|(none, some)| b.select(is_first, none, some));
        let last = match threads % width {
            0 => Val::u32(width - 1),
            _ => b.min(Val::u32(width - 1), b.sub(Val::u32(threads - 1), b.sub(thread, place))),
        };
        Scanned { prefix: prefix.collect(), total: self.shuffle_all(&running, last, width) }
    }

    /// Scans over the block, in which runs of `stride` threads hold the same value. A barrier must come before.
    pub(super) fn block_scan(&mut self, reduction: &Reduction, values: &[Val], stride: usize) -> Scanned {
        let b = self.b;
        let thread = position(Position::Thread);
        let warps = self.variant.threads().div_ceil(self.warp);
        let within = self.group_scan(reduction, values, stride, self.warp);
        if warps == 1 {
            return within;
        }
        let table = self.region(0);
        let own = b.div(thread, Val::u32(self.warp));
        b.when(b.is(b.rem(thread, Val::u32(self.warp)), 0), || self.put(table, own, &within.total));
        b.effect(Instruction::Barrier);
        let run = if warps > FEW_WARPS { warps.isqrt().next_power_of_two() } else { 1 };
        if run > 1 {
            self.scan_runs(reduction, values, run);
        }
        let total_of = |d: &Self, number: Val| {
            let last = b.add(b.mul(number, Val::u32(run)), Val::u32(run - 1));
            d.take(
                table,
                if warps.is_multiple_of(run) { last } else { b.min(last, Val::u32(warps - 1)) },
                values,
                false,
            )
        };
        let prefix = self.variables(&within.prefix);
        let total = self.variables(&total_of(self, Val::u32(0)));
        let before = self.variables(&self.read(&total));
        let own_run = b.div(own, Val::u32(run));
        self.count_joins(reduction, warps.div_ceil(run) - 1, |d, k| {
            let number = b.add(k, Val::u32(1));
            let so_far = d.read(&total);
            b.when(b.eq(number, own_run), || d.write(&before, &so_far));
            d.join(reduction, &total, &so_far, &total_of(d, number));
        });
        self.reuniting(|d| {
            b.when(b.not(b.is(b.rem(own, Val::u32(run)), 0)), || {
                d.join(reduction, &prefix, &d.take(table, b.sub(own, Val::u32(1)), values, false), &within.prefix)
            });
            b.when(b.not(b.is(own_run, 0)), || d.join(reduction, &prefix, &d.read(&before), &d.read(&prefix)))
        });
        Scanned { prefix: self.read(&prefix), total: self.read(&total) }
    }

    /// Turns each run of the warps' totals into its inclusive scan. Neighbouring threads take a run each.
    fn scan_runs(&mut self, reduction: &Reduction, like: &[Val], run: usize) {
        let b = self.b;
        let table = self.region(0);
        let warps = Val::u32(self.variant.threads().div_ceil(self.warp));
        let first = b.mul(position(Position::Thread), Val::u32(run));
        self.reuniting(|d| {
            b.when(b.lt(first, warps), || {
                let running = d.variables(&d.take(table, first, like, false));
                let end = b.min(b.add(first, Val::u32(run)), warps);
                d.share_rolled(b.add(first, Val::u32(1)), end, Val::u32(1), |d, entry| {
                    d.join(reduction, &running, &d.read(&running), &d.take(table, entry, like, false));
                    d.put(table, entry, &d.read(&running));
                });
            });
        });
        b.effect(Instruction::Barrier);
    }
}
