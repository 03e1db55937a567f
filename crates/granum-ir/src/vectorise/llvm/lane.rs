//! The scalar that one lane has of a vector.
//!
//! Where all lanes are wanted, as for the addresses of a gather, taking a vector apart is slow. So an index that came
//! from memory is loaded again, and other vectors go through the stack.

use super::{Printer, Type, emit, value};
use crate::ir::{BinaryOp, Expr, Scalar, Stmt, Val};
use crate::vectorise::routine::{Address, Op};
use crate::vectorise::shape::{Shape, UNIFORM};
use std::collections::HashMap;

/// The most operations that each lane repeats after its load.
const LONGEST_RECIPE: usize = 5;
/// Some processors cannot pass a wider store on to a narrow load.
const SPILLED_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct LaneValues {
    /// How a lane can compute a varying register by itself: a load, and then some expressions.
    recipes: HashMap<Val, Recipe>,
    /// What the lane that runs has computed so.
    computed: HashMap<Val, String>,
    /// Where the vectors lie that have been spilled.
    spilled: HashMap<Val, String>,
}

#[derive(Clone)]
struct Recipe {
    loaded: Val,
    from: Address,
    steps: Vec<(Val, Expr)>,
}

impl Printer<'_> {
    /// The number of the lane is an `i64`.
    pub(super) fn of_lane(&mut self, value: Val, name: &str, lane: &str) -> String {
        let ty = Type::of(value.ty);
        if let Some(computed) = self.lane_values.computed.get(&value) {
            computed.clone()
        } else if let Some(memory) = self.lane_values.spilled.get(&value).cloned() {
            let pointer = value!(self, "getelementptr {}, ptr {memory}, i64 {lane}", ty.stored());
            let stored = value!(self, "load {}, ptr {pointer}", ty.stored());
            self.of_stored(ty, stored)
        } else {
            self.in_lane(value.ty, self.shapes.of(value), name, lane)
        }
    }

    /// One lane of a vector or of a linear value.
    pub(super) fn in_lane(&mut self, scalar: Scalar, shape: Shape, name: &str, lane: &str) -> String {
        let ty = Type::of(scalar);
        let Shape::Linear(stride) = shape else {
            return value!(self, "extractelement {} {name}, i64 {lane}", self.wide(scalar));
        };
        let lane = self.resize(Type::of(Scalar::U64), lane.into(), scalar);
        let advance = value!(self, "mul {ty} {lane}, {stride}");
        value!(self, "add {ty} {name}, {advance}")
    }

    /// Notes how a lane could repeat a statement that has just been printed.
    pub(super) fn note_recipe(&mut self, stmt: &Stmt<Op>) {
        let Some(&to) = stmt.outputs().first().filter(|&&to| self.shape(to) == Shape::Varying) else { return };
        let recipe = match stmt {
            // Memory that is written could give another index than the one that was checked.
            Stmt::Do(Op::Load(_, from)) if !from.memory.is_written() && self.shape(from.offset) != Shape::Varying => {
                Some(Recipe { loaded: to, from: *from, steps: Vec::new() })
            }
            Stmt::Let(_, expr @ (Expr::Cast(_) | Expr::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..))) => {
                let varying: Vec<_> =
                    expr.operands().into_iter().filter(|&operand| self.shape(operand) != UNIFORM).collect();
                let earlier = if let [only] = varying[..] { self.lane_values.recipes.get(&only) } else { None };
                let earlier = earlier.filter(|recipe| recipe.steps.len() < LONGEST_RECIPE && to.ty.is_integer());
                earlier.map(|recipe| Recipe { steps: [&recipe.steps[..], &[(to, expr.clone())]].concat(), ..*recipe })
            }
            _ => None,
        };
        self.lane_values
            .recipes
            .extend(recipe.filter(|recipe| recipe.loaded.ty.is_integer()).map(|recipe| (to, recipe)));
    }

    /// The value in each lane, if all are active and can compute it by themselves.
    pub(super) fn recomputed(&mut self, value: Val) -> Option<Vec<String>> {
        let recipe = self.lane_values.recipes.get(&value).filter(|_| !self.is_masked())?.clone();
        let lanes = self.lanes;
        let in_lane = |lane: usize| {
            self.lane = Some(lane.to_string());
            let pointer = self.pointer(recipe.from);
            let class = self.class_of(recipe.from.memory);
            let ty = Type::of(recipe.loaded.ty);
            // Otherwise LLVM would join the loads, and take that vector apart after all.
            let loaded = value!(self, "load volatile {ty}, ptr {pointer}, align {}{class}", ty.scalar.bytes());
            self.lane_values.computed.insert(recipe.loaded, loaded);
            for (to, expr) in &recipe.steps {
                let name = self.expression(*to, expr);
                self.lane_values.computed.insert(*to, name);
            }
            let name = self.scalar(value);
            self.lane_values.computed.clear();
            self.lane = None;
            name
        };
        Some((0..lanes).map(in_lane).collect())
    }

    /// Emits code that reads these vectors one lane at a time.
    pub(super) fn with_spilled(&mut self, values: impl IntoIterator<Item = Val>, emit: impl FnOnce(&mut Self)) {
        for value in values {
            let ty = self.wide(value.ty);
            let vector = self.vector(value);
            let vector = self.stored(ty, vector);
            let ty = ty.stored();
            let memory = self.at_entry(|p| value!(p, "alloca {ty}"));
            let piece = Type { lanes: ty.lanes.min(SPILLED_BYTES / ty.scalar.bytes()), ..ty };
            for first in (0..ty.lanes).step_by(piece.lanes) {
                let part = self.slice(ty, &vector, first, piece.lanes);
                let pointer = value!(self, "getelementptr {}, ptr {memory}, i64 {first}", Type::of(ty.scalar));
                // Otherwise LLVM would merge the pieces, or store them again for each lane.
                emit!(self, "store volatile {piece} {part}, ptr {pointer}");
            }
            self.lane_values.spilled.insert(value, memory);
        }
        emit(self);
        self.lane_values.spilled.clear();
    }
}
