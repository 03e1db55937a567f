//! A guess at the cycles that statements take, as scalar code or with lanes. Only speed depends on it.
//!
//! The figures are reciprocal throughputs, between those of recent processors from Intel and AMD.

use super::access::{Accumulating, Pattern};
use super::machine::{Instructions, Machine};
use super::pass::simplify::split_constant;
use super::routine::{Memory, Op, Parallel, always_faults, any, visit_lanes};
use super::shape::{Shape, Shapes, UNIFORM};
use crate::ir::{BinaryOp, Builder, Expr, Math, Scalar, Stmt, UnaryOp, Val};

/// A loop of unknown length is judged with both these numbers of trips.
pub const SHORT: f64 = 8.0;
pub const LONG: f64 = 4096.0;
/// From one addition of floats to the next that needs it.
const LATENCY: f64 = 4.0;
/// A branch on data is sometimes mispredicted, which costs some fifteen cycles.
const UNPREDICTABLE: f64 = 2.0;
/// A vector runs until its slowest lane is done.
const IDLING: f64 = 1.3;
/// For a store to reach the cache, so that a load that overlaps it can go on.
const STALL: f64 = 40.0;
/// The cycles of an atomic that no other thread contends.
const ATOMIC: f64 = 20.0;
const LOOP: f64 = 0.4;

/// Gives the cycles of a parallel loop among the statements, unless it is to run as a plain one.
type Inner<'a> = &'a dyn Fn(&Parallel) -> Option<f64>;

#[derive(Clone, Copy)]
pub struct Estimate<'a> {
    pub machine: Machine,
    /// With one lane, the shapes only tell what is hoisted or folded into an address.
    pub shapes: &'a Shapes,
    pub lanes: usize,
    /// Whether all lanes are active.
    pub is_full: bool,
    /// Those of a loop of unknown length.
    pub trips: f64,
}

impl Estimate<'_> {
    /// One trip of a loop.
    pub fn trip(self, body: &[Stmt<Op>], inner: Inner) -> f64 {
        // The processor overlaps short loops with each other, but a long one waits for a float that it carries.
        let is_read = |stmt: &Stmt<Op>| matches!(stmt, Stmt::Let(..));
        let carries = |(position, stmt): (usize, &Stmt<Op>)| {
            let Some((local, _)) = stmt.slot().filter(|(local, _)| local.len == 1 && local.ty.is_float()) else {
                return false;
            };
            let assigns = |stmt: &Stmt<Op>| matches!(stmt, Stmt::Set(other, ..) if *other == local);
            is_read(stmt) && any(&body[position..], &assigns)
        };
        let cycles = LOOP + self.body(body, inner);
        if cycles < LATENCY && self.trips == LONG && body.iter().enumerate().any(carries) { LATENCY } else { cycles }
    }

    fn body(self, body: &[Stmt<Op>], inner: Inner) -> f64 {
        body.iter().map(|stmt| self.statement(stmt, inner)).sum()
    }

    fn varies(self, value: Val) -> bool {
        self.shapes.of(value) != UNIFORM
    }

    /// The registers that a vector of this type takes.
    fn registers(self, ty: Scalar) -> f64 {
        (self.lanes * ty.bytes()).div_ceil(self.machine.instructions.register_bytes()) as f64
    }

    fn statement(self, stmt: &Stmt<Op>, inner: Inner) -> f64 {
        let lanes = self.lanes as f64;
        let masked = Estimate { is_full: false, ..self };
        match stmt {
            Stmt::Let(_, Expr::Get(local, at)) | Stmt::Set(local, at, _) => match self.shapes.of(*at) {
                _ if at.constant().is_some() => 0.1 * self.registers(local.ty),
                Shape::Linear(0 | 1) => 0.5 * self.registers(local.ty),
                _ if self.lanes == 1 => 0.6,
                _ if matches!(stmt, Stmt::Set(..)) => 2.0 * lanes,
                _ => self.gather(),
            },
            Stmt::Let(to, expr) if self.shapes.of(*to) == Shape::Varying => self.arithmetic(to.ty, expr),
            Stmt::Let(to, expr) if to.ty.is_float() => Estimate { lanes: 1, ..self }.arithmetic(to.ty, expr),
            Stmt::Let(..) | Stmt::Break(_) => 0.05,
            Stmt::If(_, then, otherwise) if always_faults(then) || matches!(then[..], [Stmt::Do(Op::Rare), ..]) => {
                let test = if self.lanes > 1 { 1.0 } else { 0.3 };
                test + self.body(otherwise, inner)
            }
            Stmt::If(condition, then, otherwise) if self.lanes > 1 && self.varies(*condition) => {
                1.0 + masked.body(then, inner) + masked.body(otherwise, inner)
            }
            Stmt::If(condition, then, otherwise) if self.shapes.holds_once(*condition) => {
                0.5 + self.body(then, inner) / SHORT + self.body(otherwise, inner)
            }
            Stmt::If(condition, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.body(arm, inner));
                let branch = if self.varies(*condition) { UNPREDICTABLE } else { 0.5 };
                branch + 0.75 * then.max(otherwise) + 0.25 * then.min(otherwise)
            }
            Stmt::For(_, count, body) if self.lanes > 1 && self.varies(*count) => {
                IDLING * self.trips * (LOOP + masked.trip(body, inner))
            }
            Stmt::For(_, count, body) => {
                count.constant().map_or(self.trips, |trips| trips as f64) * self.trip(body, inner)
            }
            Stmt::Loop(body) => self.trips * self.trip(body, inner),
            Stmt::Block(label, body) if self.lanes > 1 && self.shapes.is_divergent(*label) => {
                IDLING * masked.body(body, inner)
            }
            Stmt::Block(_, body) => self.body(body, inner),
            Stmt::Do(Op::Load(values, at)) => self.access(self.shapes.of(at.offset), values[0].ty, values.len(), false),
            Stmt::Do(Op::Store(at, values)) => self.access(self.shapes.of(at.offset), values[0].ty, values.len(), true),
            &Stmt::Do(Op::Accumulate { at, value, is_atomic, .. }) => {
                let shape = self.shapes.of(at.offset);
                let once = if is_atomic { ATOMIC } else { 2.0 };
                match Accumulating::of(shape, is_atomic) {
                    // The next trip waits for this one's store.
                    Accumulating::Combined => once + 2.0 + lanes.log2(),
                    _ if self.lanes == 1 => once,
                    Accumulating::Apart => {
                        self.access(shape, value.ty, 1, false) + self.access(shape, value.ty, 1, true)
                    }
                    Accumulating::InTurn => lanes * (once + 2.0),
                }
            }
            Stmt::Do(Op::EachLane(body)) => {
                let extraction = if self.lanes > 1 { 2.0 } else { 0.0 };
                lanes * (extraction + Estimate { lanes: 1, ..self }.body(body, inner))
            }
            Stmt::Do(Op::Parallel(parallel)) => inner(parallel).unwrap_or_else(|| {
                parallel.trips().map_or(self.trips, |trips| trips as f64) * self.trip(&parallel.body, inner)
            }),
            // An atomic takes some twenty cycles with or without lanes, which would only blur the comparison.
            Stmt::Do(_) => 1.0,
        }
    }

    fn arithmetic(self, ty: Scalar, expr: &Expr) -> f64 {
        use BinaryOp::*;
        let lanes = self.lanes as f64;
        let is_scalar = self.lanes == 1;
        let widest = expr.operands().into_iter().map(|operand| operand.ty).chain([ty]).max_by_key(|ty| ty.bytes());
        let registers = self.registers(widest.unwrap_or(ty));
        let has_wide_integers = self.machine.instructions == Instructions::Avx512;
        let one_by_one = |cycles: f64| if is_scalar { cycles } else { lanes * (cycles + 1.0) };
        match *expr {
            Expr::Binary(Div, ..) | Expr::Unary(UnaryOp::Math(Math::Sqrt), _) if ty.is_float() => {
                (lanes * ty.bytes() as f64 / 5.0).max(4.0)
            }
            Expr::Binary(Rem, ..) if ty.is_float() => one_by_one(20.0),
            Expr::Binary(Div | Rem, _, by) => match by.constant() {
                None => one_by_one(8.0),
                Some(by) if by.is_power_of_two() => 0.5 * registers,
                Some(_) if ty.bytes() == 8 => one_by_one(1.5),
                Some(_) => 2.0 * registers,
            },
            Expr::Binary(MulHigh, ..) if ty.bytes() == 8 => one_by_one(1.0),
            Expr::Binary(Mul, _, by) if ty.is_integer() && by.constant().is_none_or(|by| by > 64) => {
                registers * if is_scalar || ty.bytes() < 8 || has_wide_integers { 1.0 } else { 3.0 }
            }
            Expr::Cast(from) if from.ty.is_float() != ty.is_float() => {
                let integer = if ty.is_float() { from.ty } else { ty };
                if integer.bytes() == 8 && !has_wide_integers { one_by_one(1.0) } else { registers }
            }
            Expr::Cast(_) | Expr::Binary(Add | Mul, ..) if is_scalar && !ty.is_float() => 0.1,
            _ if is_scalar && ty == Scalar::Bool => 0.1,
            _ if is_scalar && ty.is_integer() => 0.25,
            _ if is_scalar => 0.4,
            _ => 0.5 * registers,
        }
    }

    fn gather(self) -> f64 {
        2.0 + self.lanes as f64 * if self.machine.has_fast_gathers { 1.4 } else { 3.5 }
    }

    fn access(self, shape: Shape, ty: Scalar, count: usize, is_store: bool) -> f64 {
        let lanes = self.lanes as f64;
        let scalars = count as f64;
        let each = if is_store { 0.6 } else { 0.35 };
        if self.lanes == 1 {
            return scalars * each;
        }
        let has_masks = self.machine.instructions.has_masked_moves(ty);
        let registers = self.registers(ty);
        let pattern = Pattern::of(shape, ty, count, is_store, self.is_full);
        match if is_store { pattern } else { pattern.for_load_on(self.machine) } {
            Pattern::Uniform => scalars * each,
            Pattern::Interleaved(stride)
                if has_masks || self.is_full && (!is_store || stride.abs() == count as i64) =>
            {
                let stride = stride.abs() as f64;
                registers * (stride + scalars * (stride - 1.0))
            }
            Pattern::Rows => {
                let addresses = if shape == Shape::Varying { 0.7 } else { 0.0 };
                let pieces = (count / 4 + (count % 4).count_ones() as usize) as f64;
                lanes * (addresses + 0.9 * pieces) + if count > 1 { 2.0 * scalars * registers } else { 0.0 }
            }
            Pattern::Gathered if has_masks && ty.bytes() >= 4 && !is_store => scalars * self.gather(),
            Pattern::Interleaved(_) | Pattern::Gathered => scalars * lanes * if self.is_full { 2.0 } else { 2.5 },
        }
    }
}

/// The lanes that LLVM's own vectoriser is likely to give a plain loop that only counts, sums or searches integers.
pub fn lanes_from_llvm(machine: Machine, parallel: &Parallel, shapes: &Shapes) -> Option<usize> {
    let mut widest = 1;
    let is_simple = |stmt: &Stmt<Op>| match stmt {
        Stmt::Set(local, ..) | Stmt::Let(_, Expr::Get(local, _)) => {
            widest = widest.max(local.ty.bytes());
            local.len == 1 && (local.ty.is_integer() || !matches!(stmt, Stmt::Set(..)))
        }
        // A product suggests a hash or a generator, in which each trip needs the last.
        Stmt::Let(to, Expr::Binary(BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem, ..)) if to.ty.is_integer() => {
            shapes.of(*to) != Shape::Varying
        }
        Stmt::Let(..) => true,
        Stmt::Do(Op::Load(values, at)) => {
            widest = widest.max(values[0].ty.bytes());
            [UNIFORM, Shape::Linear(values[0].ty.bytes() as i64)].contains(&shapes.of(at.offset))
        }
        _ => false,
    };
    let loads_row = |stmt: &Stmt<Op>| matches!(stmt, Stmt::Do(Op::Load(_, at)) if shapes.of(at.offset) != UNIFORM);
    let is_likely = any(&parallel.body, &loads_row) && parallel.body.iter().all(is_simple);
    is_likely.then(|| machine.instructions.register_bytes() / widest)
}

/// The wait of vectors that load what has just been stored in part, which the processor cannot pass on. That happens from
/// one trip to the next in a red-black sweep, and within one if the fields of a record are updated one by one.
pub fn stall(b: &Builder<Op>, parallel: &Parallel, shapes: &Shapes) -> f64 {
    let mut accesses = Vec::new();
    visit_lanes(&parallel.body, &mut |stmt| {
        if let Stmt::Do(op @ (Op::Load(values, at) | Op::Store(at, values))) = stmt
            && let Pattern::Interleaved(stride) =
                Pattern::of(shapes.of(at.offset), values[0].ty, values.len(), true, true)
            && at.memory.is_written()
        {
            let (base, start) = split_constant(b, at.offset);
            let has_gaps = stride.unsigned_abs() > values.len() as u64;
            accesses.push(DenseAccess {
                row: (at.memory, base),
                start,
                is_store: matches!(op, Op::Store(..)),
                has_gaps,
            });
        }
    });
    let is_stalled = |(position, load): &(usize, &DenseAccess)| {
        let mut stores = accesses.iter().enumerate().filter(|(_, store)| store.is_store && store.row == load.row);
        stores.any(|(earlier, store)| match store.has_gaps {
            true => earlier < *position,
            false => (1..64).contains(&store.start.wrapping_sub(load.start)) && !load.has_gaps,
        })
    };
    let loads = accesses.iter().enumerate().filter(|(_, access)| !access.is_store && parallel.lanes > 1);
    STALL * loads.filter(is_stalled).count() as f64
}

struct DenseAccess {
    /// The memory, and the variable part of the offset.
    row: (Memory, Val),
    start: u64,
    is_store: bool,
    has_gaps: bool,
}
