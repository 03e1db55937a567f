//! Addresses, checks, loads and stores, and the zeroing of scratch.

use super::{Distributor, position};
use crate::ir::{
    Access, AccessId, Address, ArrayId, Base, Cell, Expr, Fence, Home, Instruction, Position, Pseudo, Scalar, SiteId,
    Usage, Val,
};
use crate::legalise::geometry::regions::fixed_place;
use crate::legalise::layout::word;
use crate::source::view_words;

/// Scratch of a fixed size is zeroed without a loop, if each thread has at most this many stores to make.
const FEW_ROUNDS: u64 = 16;

impl Distributor<'_> {
    /// The start of a region of the block's own memory.
    pub(super) fn region(&self, region: usize) -> Address {
        let b = self.b;
        let offset = self.word(word::REGIONS + 2 * region);
        if self.variant.is_on_chip(region) {
            let fixed = fixed_place(self.kernel, self.warp, self.variant, region).map(|at| Val::bits(Scalar::U32, at));
            return Address { base: Base::Chip, offset: fixed.unwrap_or_else(|| b.cast(offset, Scalar::U32)) };
        }
        let block = b.cast(position(Position::Block), Scalar::U64);
        self.host.memory(word::WORK, b.add(offset, b.mul(block, self.word(word::SPILL))))
    }

    pub(super) fn is_proved(&self, access: AccessId) -> bool {
        self.variant.proof.as_ref().is_some_and(|proof| proof.in_bounds[access])
    }

    pub(super) fn is_axis_proved(&self, access: AccessId, axis: usize) -> bool {
        self.variant.proof.as_ref().is_some_and(|proof| proof.is_axis_in_bounds(access, axis))
    }

    pub(super) fn is_within(&self, index: &[Val], shape: &[Val]) -> Val {
        let b = self.b;
        let unwidened = |value| match b.definition(value) {
            Some(Expr::Cast(narrow)) if narrow.ty == Scalar::U32 => Some(narrow),
            _ => None,
        };
        let is_below = |(&index, &extent)| {
            let pair = (self.value(index), self.value(extent));
            // A compiler would compare the upper halves too, although both are zero.
            let (index, extent) = unwidened(pair.0).zip(unwidened(pair.1)).unwrap_or(pair);
            b.lt(index, extent)
        };
        b.all(index.iter().zip(shape).map(is_below))
    }

    /// For each axis, whether the index is in bounds.
    pub(super) fn fits(&self, access: AccessId, index: &[Val], shape: &[Val]) -> Vec<Val> {
        let is_known = |index, extent| self.hoisted.contains(&(index, extent)) || self.has_passed(index, extent);
        let fits = |axis| match self.is_axis_proved(access, axis) || is_known(index[axis], shape[axis]) {
            true => Val::TRUE,
            false => self.is_within(&index[axis..=axis], &shape[axis..=axis]),
        };
        (0..index.len()).map(fits).collect()
    }

    /// The site and the words of an access's fault.
    pub(super) fn report_of(&self, access: AccessId, index: &[Val], shape: &[Val]) -> (SiteId, Vec<Val>) {
        let Access { site, starts, .. } = &self.kernel.accesses[access];
        (*site, self.all_values(&[index, shape, starts].concat()))
    }

    pub(super) fn check(&mut self, access: AccessId, index: &[Val], shape: &[Val]) {
        let b = self.b;
        if !self.is_proved(access) {
            let (site, words) = self.report_of(access, index, shape);
            b.when(b.not(b.all(self.fits(access, index, shape))), || self.fault(site, &words));
        }
    }

    /// Assigns the number of the element that has the index `root`, whose operands are the program's.
    pub(super) fn place(&mut self, element: Val, access: AccessId, root: Vec<Val>) {
        let b = self.b;
        let ty = self.counting();
        let array = self.kernel.accesses[access].array;
        let number = match &self.kernel.arrays[array].home {
            Home::Captured(first) => {
                let to = b.register(Scalar::U64);
                b.pseudo(Pseudo::Offset {
                    to,
                    view: *first,
                    unit_axis: self.variant.unit_axis(array),
                    index: root.clone(),
                });
                to
            }
            Home::Scratch { shape, per_thread, .. } => {
                let copy = if *per_thread { b.cast(self.team_rank(), ty) } else { Val::bits(ty, 0) };
                let step = |number, (&i, &extent)| b.add(b.mul(number, b.cast(self.value(extent), ty)), b.cast(i, ty));
                root.iter().zip(shape).fold(copy, step)
            }
        };
        self.assign(&[element], &[number]);
        self.watch_element(element, access, root);
    }

    pub(super) fn address(&self, cell: &Cell) -> Address {
        let b = self.b;
        let array = &self.kernel.arrays[cell.array];
        let start = match array.home {
            Home::Captured(_) if self.variant.is_copied(cell.array) => self.region(1 + cell.array.index()),
            Home::Captured(first) => Address { base: Base::Word(first + view_words::ADDRESS), offset: Val::size(0) },
            Home::Scratch { .. } => self.region(1 + cell.array.index()),
        };
        let element = b.cast(self.value(cell.element), start.offset.ty);
        let element = b.displaced(start, b.mul(element, element.like(array.element_size as i128)));
        b.displaced(element, self.value(cell.offset))
    }

    pub(super) fn load_cell(&mut self, to: Val, cell: &Cell) -> Val {
        if !self.kernel.arrays[cell.array].written {
            return self.b.load(to.ty, self.address(cell), false);
        }
        // Under a race, a compiler that loaded the value again could use another one than it checked.
        let controls = to.register().is_some_and(|register| self.kernel.analysis.controls[register]);
        let is_alone =
            !self.kernel.is_team && self.variant.proof.as_ref().is_some_and(|proof| proof.exclusive[cell.array]);
        self.load_written(to.ty, cell, controls && !is_alone)
    }

    pub(super) fn load_written(&mut self, ty: Scalar, cell: &Cell, volatile: bool) -> Val {
        self.once_for_all(ty, |d| {
            let value = d.b.load(ty, d.address(cell), volatile || d.holds_lock || d.kernel.analysis.has_fences);
            d.watch(cell, Usage::Read, Some(value));
            value
        })
    }

    /// Outside a loop over lanes, it covers what all lanes of the thread have done.
    pub(super) fn fence(&mut self, fence: Fence) {
        let order_lanes = |d: &Self| {
            if !d.is_per_lane {
                d.order_lanes();
            }
        };
        order_lanes(self);
        self.b.effect(Instruction::Fence);
        self.watch_fence(fence);
        order_lanes(self);
    }

    fn zero(&mut self, start: Address, units: Val, unit: Scalar, (worker, workers): (Val, usize)) {
        let b = self.b;
        let zero = |k: Val| {
            b.store(b.displaced(start, b.mul(k, k.like(unit.bytes() as i128))), Val::bits(unit, 0));
        };
        match units.constant().map(|units| units.div_ceil(workers as u64)) {
            Some(rounds @ ..=FEW_ROUNDS) => (0..rounds).for_each(|round| {
                let k = b.add(b.cast(worker, units.ty), units.like((round * workers as u64).into()));
                b.when(b.lt(k, units), || zero(k));
            }),
            _ => self.share_rolled(worker, units, Val::u32(workers), |_, k| zero(k)),
        }
    }

    /// The bytes of a scratch array, with those of all threads.
    fn scratch_bytes(&self, array: ArrayId, ty: Scalar) -> Val {
        let fixed = self.kernel.scratch_bytes(&self.kernel.arrays[array], &[], self.variant.size);
        let given = self.word(word::REGIONS + 2 * (1 + array.index()) + 1);
        self.b.cast(fixed.map_or(given, |bytes| Val::bits(Scalar::U64, bytes)), ty)
    }

    /// Zeroes a team's scratch. Its region is padded to whole words.
    pub(super) fn clear_shared(&mut self, array: ArrayId) {
        let b = self.b;
        let start = self.region(1 + array.index());
        let bytes = self.scratch_bytes(array, start.offset.ty);
        let words = b.div(b.add(bytes, bytes.like(7)), bytes.like(8));
        self.zero(start, words, Scalar::U64, (position(Position::Thread), self.variant.threads()));
    }

    /// Zeroes this thread's scratch.
    pub(super) fn clear_own(&mut self, array: ArrayId) {
        let b = self.b;
        let start = self.region(1 + array.index());
        let unit = [Scalar::U64, Scalar::U32, Scalar::U16]
            .into_iter()
            .find(|unit| self.kernel.arrays[array].element_size.is_multiple_of(unit.bytes()))
            .unwrap_or(Scalar::U8);
        let all = self.scratch_bytes(array, start.offset.ty);
        let bytes = b.div(all, all.like(self.variant.size as i128));
        let start = b.displaced(start, b.mul(bytes, b.cast(self.team_rank(), bytes.ty)));
        self.order_lanes();
        self.zero(start, b.div(bytes, bytes.like(unit.bytes() as i128)), unit, (self.lane(), self.variant.lanes));
        self.order_lanes();
    }
}
