//! Addresses, checks, loads and stores.

use super::{Legaliser, position};
use super::{geometry::fixed_place, layout::word};
use crate::ir::{Address, Base, BinaryOp, Cell, Expr, Home, Instruction, Position, Scalar, Usage, Val};
use crate::source::view_words;

impl Legaliser<'_> {
    pub(super) fn load(&self, ty: Scalar, from: Address, volatile: bool) -> Val {
        let to = self.b.register(ty);
        self.b.effect(Instruction::Load { to, from, volatile });
        to
    }

    pub(super) fn store(&self, to: Address, value: Val) {
        self.b.effect(Instruction::Store { to, value });
    }

    pub(super) fn displaced(&self, address: Address, bytes: Val) -> Address {
        Address { offset: self.b.add(address.offset, self.b.cast(bytes, address.offset.ty)), ..address }
    }

    /// The start of a region of the block's own memory.
    pub(super) fn region(&self, region: usize) -> Address {
        let (b, offset) = (self.b, self.word(word::REGIONS + 2 * region));
        if self.variant.is_on_chip(region) {
            let fixed = fixed_place(self.kernel, self.warp, self.variant, region).map(|at| Val::bits(Scalar::U32, at));
            return Address { base: Base::Chip, offset: fixed.unwrap_or_else(|| b.cast(offset, Scalar::U32)) };
        }
        let block = b.cast(position(Position::Block), Scalar::U64);
        self.memory(word::WORK, b.add(offset, b.mul(block, self.word(word::SPILL))))
    }

    /// Checks an index, and returns the number of its element.
    pub(super) fn locate(&mut self, access: usize, index: &[Val], shape: &[Val], root: &[Val]) -> Val {
        let (b, ty, number) = (self.b, self.counting(), self.kernel.accesses[access].array);
        if !self.variant.proof.as_ref().is_some_and(|proof| proof.in_bounds[access]) {
            let (index, shape) = (self.all_values(index), self.all_values(shape));
            let within = b.all(index.iter().zip(&shape).map(|(&index, &extent)| b.lt(index, extent)));
            let (site, starts) =
                (self.kernel.accesses[access].site, self.all_values(&self.kernel.accesses[access].starts));
            b.when(b.not(within), || self.fault(site, &[index, shape, starts].concat()));
        }
        // Uncut, the indices of an unrolled loop share one address register. Any other is cheaper when cut.
        if let (Home::Captured(_), &[index]) = (&self.kernel.arrays[number].home, root)
            && self.variant.is_unit(number, 0)
            && let Some(Expr::Binary(BinaryOp::Add, left, right)) =
                index.register().and_then(|at| self.kernel.definitions[at].as_ref())
            && (left.constant().is_some() || right.constant().is_some())
        {
            return self.value(index);
        }
        let root = root.iter().map(|&index| b.cast(self.value(index), ty));
        match &self.kernel.arrays[number].home {
            Home::Captured(first) => root.enumerate().fold(Val::bits(ty, 0), |element, (axis, index)| {
                let stride = Val::word(Scalar::U64, first + view_words::stride(self.kernel.arrays[number].rank, axis));
                b.add(
                    element,
                    if self.variant.is_unit(number, axis) { index } else { b.mul(index, b.cast(stride, ty)) },
                )
            }),
            Home::Scratch { shape, per_thread, .. } => {
                let copy = if *per_thread { b.cast(self.team_rank(), ty) } else { Val::bits(ty, 0) };
                root.zip(shape)
                    .fold(copy, |element, (i, &extent)| b.add(b.mul(element, b.cast(self.value(extent), ty)), i))
            }
        }
    }

    pub(super) fn address(&self, cell: &Cell) -> Address {
        let (b, array) = (self.b, &self.kernel.arrays[cell.array]);
        let start = match array.home {
            Home::Captured(first) => Address { base: Base::Word(first + view_words::ADDRESS), offset: Val::size(0) },
            Home::Scratch { .. } => self.region(1 + cell.array),
        };
        let element = b.cast(self.value(cell.element), start.offset.ty);
        let element = self.displaced(start, b.mul(element, element.like(array.element_size as i128)));
        self.displaced(element, self.value(cell.offset))
    }

    pub(super) fn load_cell(&mut self, to: Val, cell: &Cell) -> Val {
        if !self.kernel.arrays[cell.array].written {
            return self.load(to.ty, self.address(cell), false);
        }
        // Under a race, a compiler that loaded the value again could use another one than it checked.
        let volatile = to.register().is_some_and(|register| self.kernel.analysis.steers[register]);
        self.once_for_all(to.ty, |l| {
            let value = l.load(to.ty, l.address(cell), volatile);
            l.watch(cell, Usage::Read, Some(value));
            value
        })
    }

    /// Zeroes the part `copy` of `copies` of a scratch array, as worker `worker` of `workers`.
    pub(super) fn zero(&mut self, array: usize, (copy, copies): (Val, usize), (worker, workers): (Val, usize)) {
        let (b, start) = (self.b, self.region(1 + array));
        let unit = [Scalar::U64, Scalar::U32, Scalar::U16]
            .into_iter()
            .find(|unit| self.kernel.arrays[array].element_size.is_multiple_of(unit.bytes()))
            .unwrap_or(Scalar::U8);
        let bytes = b.cast(self.word(word::REGIONS + 2 * (1 + array) + 1), start.offset.ty);
        let bytes = b.div(bytes, bytes.like(copies as i128));
        let start = self.displaced(start, b.mul(bytes, b.cast(copy, bytes.ty)));
        let size = bytes.like(unit.bytes() as i128);
        self.share_rolled(worker, b.div(bytes, size), Val::u32(workers), |l, k| {
            l.store(l.displaced(start, b.mul(k, size)), Val::bits(unit, 0));
        });
    }

    /// Zeroes this thread's scratch.
    pub(super) fn clear_own(&mut self, array: usize) {
        self.order_lanes();
        self.zero(array, (self.team_rank(), self.variant.size), (self.lane(), self.variant.lanes));
        self.order_lanes();
    }

    pub(super) fn order_lanes(&self) {
        if self.variant.lanes > 1 {
            self.b.effect(Instruction::GroupBarrier { width: self.variant.lanes });
        }
    }
}
