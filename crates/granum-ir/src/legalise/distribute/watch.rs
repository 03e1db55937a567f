//! Tells the race detector who uses what. For a target that has none, this emits nothing.

use super::Distributor;
use crate::ir::{
    AccessId, Builder, Cell, Fence, Fork, Home, Instruction, Level, Local, Nested, Scalar, Split, Strand, Usage, Val,
    Watch,
};
use crate::legalise::layout::word;
use std::collections::HashMap;

pub(super) struct Watcher {
    /// Where the code being emitted stands, apart from its thread and barrier.
    strand: Strand<Val>,
    /// Count the barriers that a thread has passed, and the nested ranges that it has begun.
    barriers: Local,
    ranges: Local,
    /// For each of the kernel's element numbers, its access and its index in the array.
    elements: HashMap<Val, (AccessId, Vec<Val>)>,
}

impl Watcher {
    pub fn new(b: &Builder<Instruction>) -> Watcher {
        let zero = Val::u32(0);
        let strand = [Fork { split: zero, branch: zero }; Split::ALL.len()];
        Watcher { strand, barriers: b.variable(zero), ranges: b.variable(zero), elements: HashMap::new() }
    }
}

impl Distributor<'_> {
    /// What follows belongs to the index, or the team, that lies this far from the first on each axis.
    pub(super) fn watch_owner(&mut self, offsets: &[Val]) {
        let b = self.b;
        let extents = (0..offsets.len()).map(|axis| self.word(word::EXTENT + axis)).collect::<Vec<_>>();
        if let Some(watcher) = &mut self.watcher {
            watcher.strand[Split::Owners as usize].branch =
                offsets.iter().zip(extents).fold(Val::u32(0), |number, (&offset, extent)| {
                    b.add(b.mul(number, b.cast(extent, Scalar::U32)), b.cast(offset, Scalar::U32))
                });
        }
    }

    /// A barrier that the kernel may rely on, unlike those that only this device needs.
    pub(super) fn watch_barrier(&self) {
        self.watcher.iter().for_each(|watcher| self.increment(watcher.barriers));
    }

    /// Numbers a nested range that begins, alike in all lanes of a thread.
    pub(super) fn watch_range(&self, nested: &Nested) -> Val {
        self.watcher.as_ref().filter(|_| nested.level != Level::Simd).map_or(Val::u32(0), |watcher| {
            self.increment(watcher.ranges);
            self.b.get(watcher.ranges)
        })
    }

    fn increment(&self, counter: Local) {
        self.b.set(counter, self.b.add(self.b.get(counter), Val::u32(1)));
    }

    /// Emits one item of the nested range that [`watch_range`](Self::watch_range) numbered.
    pub(super) fn watch_item(&mut self, nested: &Nested, range: Val, position: Val, emit: impl FnOnce(&mut Self)) {
        // A kernel that can tell its threads apart may keep something for each, which that thread's items share.
        let are_threads_alike = self.kernel.analysis.sees_team_size.is_none() && self.variant.size > 1;
        let split = match nested.level {
            Level::Lanes | Level::All => Some(Split::Lanes),
            Level::Threads | Level::Grid => are_threads_alike.then_some(Split::Items),
            Level::Simd => None,
        };
        let (Some(split), Some(watcher)) = (split, &mut self.watcher) else { return emit(self) };
        let outer = watcher.strand;
        watcher.strand[split as usize] = Fork { split: range, branch: self.b.cast(position, Scalar::U32) };
        emit(self);
        self.watcher.iter_mut().for_each(|watcher| watcher.strand = outer);
    }

    pub(super) fn watch_element(&mut self, element: Val, access: AccessId, index: Vec<Val>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.elements.insert(element, (access, index));
        }
    }

    /// Where the code being emitted stands.
    fn strand(&self, watcher: &Watcher) -> Strand<Val> {
        let mut strand = watcher.strand;
        if self.kernel.is_team {
            strand[Split::Threads as usize] = Fork { split: self.b.get(watcher.barriers), branch: self.team_rank() };
        }
        strand
    }

    pub(super) fn watch_fence(&self, fence: Fence) {
        if let Some(watcher) = &self.watcher {
            self.b.effect(Instruction::WatchFence(fence, Box::new(self.strand(watcher))));
        }
    }

    /// Emits one of the kernel's atomics, which gives the old value. Next to fences it matters whether it changes that.
    pub(super) fn watch_atomic(&self, cell: &Cell, emit: impl FnOnce(&Self) -> Val) -> Val {
        if !self.kernel.analysis.has_fences {
            self.watch(cell, Usage::Atomic, None);
            return emit(self);
        }
        let old = emit(self);
        self.watch(cell, Usage::Atomic, Some(old));
        old
    }

    /// `value` is what a read or an atomic has given, or what a write is about to store.
    pub(super) fn watch(&self, cell: &Cell, usage: Usage, value: Option<Val>) {
        let Some(watcher) = &self.watcher else { return };
        let b = self.b;
        let compared = value.filter(|_| usage != Usage::Read && !self.holds_lock);
        let repeats = compared.map(|value| b.have_same_bits(value, b.load(value.ty, self.address(cell), false)));
        let loaded = value.filter(|_| usage == Usage::Read);
        let usage = if self.holds_lock { Usage::Atomic } else { usage };
        let array = &self.kernel.arrays[cell.array];
        let (access, index) = &watcher.elements[&cell.element];
        let strand = self.strand(watcher);
        let element = b.cast(self.value(cell.element), Scalar::U64);
        let byte = b.add(b.mul(element, Val::size(array.element_size)), self.value(cell.offset));
        b.effect(Instruction::Watch(Box::new(Watch {
            access: *access,
            usage,
            array: cell.array,
            is_scratch: matches!(array.home, Home::Scratch { .. }),
            scalar: b.div(byte, Val::size(array.narrowest_scalar)),
            index: index.clone(),
            strand,
            loaded,
            repeats,
        })));
    }
}
