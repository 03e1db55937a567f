//! `+=` and its kin on the elements of arrays, and what a kernel does with each array besides.
//!
//! An accumulation loses no update. A back end picks the cheapest way that the proof allows:
//!
//! | Who may reach the element at the same time | How it is updated |
//! |---|---|
//! | No one else | A load and a store |
//! | Others, and the array is small | In a *private copy* of the array, which is merged at the end |
//! | Others | Atomically, or under a lock if a user's operator is not made of accumulations |
//!
//! A private copy starts from the array's values, and keeps those as its *base*. If the array still holds the base at
//! the merge, it takes the copy's value. So where only one index updates an element, that gets Rust's bits, as it would
//! not from a copy that starts at zero.

use super::{
    AccessId, ArrayId, BinaryOp, Builder, Cell, Effect, Func, Kernel, Scalar, SiteId, Stmt, Table, Val, walk_deep,
};

/// `cell op= value`.
#[derive(Clone, Copy, Debug)]
pub struct Accumulation {
    /// The one that located the element.
    pub access: AccessId,
    pub cell: Cell,
    /// `Add`, `Sub`, `And`, `Or` or `Xor`.
    pub op: BinaryOp,
    pub value: Val,
    /// The site of the fault, if an integer may not overflow.
    pub overflow: Option<SiteId>,
    /// Whether the user wrote it as an atomic, which it remains in the native copy.
    pub was_atomic: bool,
}

impl Accumulation {
    pub const OPS: [BinaryOp; 5] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
}

/// A user's `+=` on one element, which the body alone touches. It assigns no local that was declared outside it.
#[derive(Clone, Debug)]
pub struct Critical {
    pub access: AccessId,
    pub element: Val,
    pub body: Func,
}

/// What a kernel does with one array.
#[derive(Clone, Default)]
pub struct Treatment {
    pub loads: bool,
    pub stores: bool,
    pub accumulates: bool,
    /// Whether each accumulation [was an atomic](Accumulation::was_atomic).
    pub was_atomic: bool,
    /// A low guess at how many an index makes.
    pub updates: u64,
    /// How many of its accumulations stand in loops of unknown length.
    pub looped_updates: u64,
    /// Whether shared accumulations take a lock. They cannot if the kernel also has atomics, which ignore locks.
    pub is_locked: bool,
    /// How to merge a private copy, if the kernel does nothing but accumulate.
    pub merge: Option<Merge>,
}

/// Sees an array's memory as records of `stride` bytes, gaps between its elements included.
#[derive(Clone)]
pub struct Merge {
    pub stride: usize,
    pub fields: Vec<MergedField>,
}

#[derive(Clone, Copy)]
pub struct MergedField {
    pub offset: usize,
    /// Never `Bool`.
    pub ty: Scalar,
    /// Never `Sub`.
    pub op: BinaryOp,
    pub overflow: Option<SiteId>,
}

impl MergedField {
    fn of(accumulation: &Accumulation, offset: usize) -> MergedField {
        let op = if accumulation.op == BinaryOp::Sub { BinaryOp::Add } else { accumulation.op };
        MergedField { offset, ty: in_memory(accumulation.value.ty), op, overflow: accumulation.overflow }
    }

    fn is_like(&self, other: &MergedField) -> bool {
        (self.ty, self.op, self.overflow.is_some()) == (other.ty, other.op, other.overflow.is_some())
    }
}

impl Merge {
    fn of(accumulations: &[&Accumulation], element_size: usize) -> Option<Merge> {
        // Whatever has not changed is not merged, so one kind of update can be applied to the whole of the memory.
        let first = MergedField::of(accumulations.first()?, 0);
        if accumulations.iter().all(|accumulation| MergedField::of(accumulation, 0).is_like(&first)) {
            return Some(Merge { stride: first.ty.bytes(), fields: vec![first] });
        }
        let mut fields = Vec::<MergedField>::new();
        for accumulation in accumulations {
            let field = MergedField::of(accumulation, accumulation.cell.offset.constant()? as usize);
            match fields.iter().find(|known| known.offset == field.offset) {
                Some(known) if !known.is_like(&field) => return None,
                Some(_) => {}
                None => fields.push(field),
            }
        }
        Some(Merge { stride: element_size, fields })
    }
}

impl Treatment {
    /// Whether the kernel both reads and writes the array.
    pub fn is_updated(&self) -> bool {
        self.accumulates || self.loads && self.stores
    }

    pub(super) fn of_arrays(kernel: &Kernel) -> Table<ArrayId, Treatment> {
        let mut treatments = Table::filled(Treatment::default(), kernel.arrays.len());
        let mut has_atomics = Table::filled(false, kernel.arrays.len());
        let mut accumulations = Table::filled(Vec::new(), kernel.arrays.len());
        for function in kernel.functions() {
            walk_deep(&function.body, &mut |stmt| match stmt {
                Stmt::Do(Effect::Load(_, cell)) => treatments[cell.array].loads = true,
                Stmt::Do(Effect::Store(cell, _)) => treatments[cell.array].stores = true,
                Stmt::Do(Effect::Atomic(_, _, cell, _)) => has_atomics[cell.array] = true,
                Stmt::Do(Effect::Accumulate(accumulation)) => accumulations[accumulation.cell.array].push(accumulation),
                Stmt::Do(Effect::Critical(critical)) => {
                    treatments[kernel.accesses[critical.access].array].is_locked = true;
                }
                _ => {}
            });
        }
        count_updates(&kernel.body.body, 1, false, &mut treatments);
        for (id, array) in kernel.arrays.enumerate() {
            let treatment: &mut Treatment = &mut treatments[id];
            treatment.accumulates = treatment.is_locked || !accumulations[id].is_empty();
            treatment.was_atomic = !treatment.is_locked && accumulations[id].iter().all(|sum| sum.was_atomic);
            treatment.is_locked &= !has_atomics[id];
            if !(treatment.loads || treatment.stores || has_atomics[id]) {
                treatment.merge = Merge::of(&accumulations[id], array.element_size);
            }
        }
        treatments
    }
}

/// The statements run this many `times` for an index.
fn count_updates(body: &[Stmt<Effect>], times: u64, is_looped: bool, treatments: &mut Table<ArrayId, Treatment>) {
    /// For a loop of unknown length.
    const FEW_TRIPS: u64 = 4;
    for stmt in body {
        let trips = match stmt {
            Stmt::For(_, count, _) => count.constant(),
            Stmt::Loop(_) => None,
            _ => Some(1),
        };
        for inner in stmt.bodies() {
            count_updates(
                inner,
                times.saturating_mul(trips.unwrap_or(FEW_TRIPS)),
                is_looped || trips.is_none(),
                treatments,
            );
        }
        if let Stmt::Do(Effect::Accumulate(Accumulation { cell, .. })) = stmt {
            let treatment = &mut treatments[cell.array];
            treatment.updates = treatment.updates.saturating_add(times);
            treatment.looped_updates += u64::from(is_looped);
        }
    }
}

/// A `bool` is a byte in memory, which `&`, `|` and `^` keep at 0 or 1.
fn in_memory(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U8 } else { ty }
}

impl BinaryOp {
    /// The operand with which an accumulation changes no bit. This operation is not `Sub`.
    pub fn neutral(self, ty: Scalar) -> Val {
        match self {
            BinaryOp::And => Val::bits(ty, u64::MAX),
            _ if ty.is_float() => Val::bits(ty, ty.bits_of_float(-0.0)),
            _ => Val::bits(ty, 0),
        }
    }
}

impl<E> Builder<E> {
    /// The same accumulation as an operation that atomics have, on a type that memory has.
    pub fn commutative(&self, op: BinaryOp, value: Val) -> (BinaryOp, Val) {
        match op {
            BinaryOp::Sub => (BinaryOp::Add, self.neg(value)),
            _ => (op, self.cast(value, in_memory(value.ty))),
        }
    }

    pub fn have_same_bits(&self, a: Val, b: Val) -> Val {
        self.eq(self.bitcast(a, a.ty.unsigned()), self.bitcast(b, b.ty.unsigned()))
    }

    /// The operand of `op` that does what has taken a private copy from `base` to `latest`.
    pub fn change(&self, op: BinaryOp, base: Val, latest: Val) -> Val {
        match op {
            BinaryOp::Add => self.sub(latest, base),
            BinaryOp::Xor => self.xor(latest, base),
            _ => latest,
        }
    }

    /// Whether adding that change to the integer `old` overflows. The change itself may not fit the type.
    pub fn change_overflows(&self, old: Val, base: Val, latest: Val) -> Val {
        let new = self.add(old, self.sub(latest, base));
        self.xor(self.lt(new, old), self.lt(latest, base))
    }
}
