//! Takes reductions and scans apart into plain loops over memory, which need no rules of their own.
//!
//! A sum accumulates into its total. Any other reducer joins its values in pairs, level by level, and a scan then
//! hands the prefixes back down the levels. Each scalar of a value has [`SLOT`] bytes there.

use super::structure::Structurer;
use super::teams::{RANK, SIZE, TEAM};
use super::tree::{Op, Place, Role, Tree};
use super::{Operand, Subject, word};
use crate::ir::{BinaryOp, Builder, Kernel, Reduction, Scalar, Val};
use std::collections::HashSet;

pub const SLOT: usize = 8;

/// A part of a launch. Those that take the launch's own indices are `Body`, `Leaves` and `Output`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// The whole of a loop, or of a sum, which it adds to `Total`.
    Body,
    /// Stores the value of each index in `Target`.
    Leaves,
    /// Joins each pair of `Level` into `Target`.
    Up,
    /// Stores in `Total` the value of a `Level` that has at most one, and in `Target` the prefix of that.
    Root,
    /// Stores in `Target` the prefixes of `Level`, given those of its pairs in `Prefixes`.
    Down,
    /// Runs a scan's second kernel, on `Prefixes`.
    Output,
    /// Stores `Total` in the user's array.
    Finish,
}

impl Stage {
    pub fn has_own_indices(self) -> bool {
        matches!(self, Stage::Body | Stage::Leaves | Stage::Output)
    }

    pub fn is_team(self, kernel: &Kernel) -> bool {
        kernel.is_team && self.has_own_indices()
    }
}

impl Kernel {
    /// For each scalar of a reducer's value, whether the join only adds there.
    pub(super) fn additions(&self, reduction: &Reduction) -> Vec<bool> {
        let ops = self.componentwise(reduction);
        let adds = |(k, &says): (usize, &bool)| says || ops.as_ref().is_some_and(|ops| ops[k] == BinaryOp::Add);
        reduction.adds.iter().enumerate().map(adds).collect()
    }

    /// Whether its values need levels, and [`Stage::Body`] does not do.
    pub fn needs_levels(&self) -> bool {
        self.output.is_some() || self.reduction.iter().any(|reduction| self.additions(reduction).contains(&false))
    }
}

/// The parameters and the statements of a stage.
pub(super) fn build(b: &Builder<Op>, subject: Subject) -> (Vec<Val>, Tree) {
    let Subject { kernel, stage, .. } = subject;
    b.go_to(kernel.start);
    let index: Vec<_> = match stage.has_own_indices() {
        true => kernel.body.parameters.iter().map(|parameter| b.register(parameter.ty)).collect(),
        false => vec![b.register(Scalar::U64)],
    };
    let mut in_memory = HashSet::new();
    loop {
        let mut structurer = Structurer::new(b, subject, in_memory.clone());
        let (tree, ()) = b.capture(|| structurer.stage(stage, &index));
        if structurer.in_memory == in_memory {
            return (index, tree);
        }
        in_memory = structurer.in_memory;
    }
}

/// The number of an index or a thread within a launch, in row-major order. `start` begins the first axis.
pub(super) fn position(b: &Builder<Op>, kernel: &Kernel, index: &[Val], start: Val) -> Val {
    let from = |index: Val, lower| b.to_word(b.sub(index, b.of_word(lower, index.ty)));
    let Some((&first, others)) = index.split_first() else {
        return b.add(b.mul(b.sub(b.add(TEAM, word::part_start(kernel)), start), SIZE), RANK);
    };
    others.iter().zip(1..).fold(from(first, start), |position, (&index, axis)| {
        b.add(b.mul(position, word::extent(kernel, axis)), from(index, word::lower(kernel, axis)))
    })
}

impl Structurer<'_> {
    fn stage(&mut self, stage: Stage, index: &[Val]) {
        let Structurer { b, kernel, .. } = *self;
        let Some(reduction) = &kernel.reduction else {
            self.call(&kernel.body, index);
            return;
        };
        let load = |operand, at: &[Val]| -> Vec<Val> {
            let scalar = |(k, ty)| b.load(ty, Place::of(operand, Role::Values, at, k * SLOT));
            reduction.types().enumerate().map(scalar).collect()
        };
        let slots = |operand, at: &[Val]| -> Vec<Place> {
            (0..reduction.adds.len()).map(|k| Place::of(operand, Role::Working, at, k * SLOT)).collect()
        };
        let store = |operand, at: &[Val], value: Vec<Val>| {
            slots(operand, at).into_iter().zip(value).for_each(|(place, scalar)| b.effect(Op::Store(place, scalar)));
        };
        // The left value, joined with the one at a position of the level if the condition holds.
        let extended = |s: &mut Self, left: Vec<Val>, condition, at| {
            s.branch(condition, &mut |s, holds| match holds {
                true => s.call(&reduction.join, &[&left[..], &load(Operand::Level, &[at])].concat()),
                false => left.clone(),
            })
        };
        let own = || [position(b, kernel, index, word::lower(kernel, 0))];
        let [zero, one, two] = [0, 1, 2].map(Val::size);
        match stage {
            Stage::Body => {
                for (place, scalar) in slots(Operand::Total, &[]).into_iter().zip(self.call(&kernel.body, index)) {
                    b.effect(Op::Update(place, BinaryOp::Add, scalar));
                }
            }
            Stage::Leaves => store(Operand::Target, &own(), self.call(&kernel.body, index)),
            Stage::Up => {
                let left = b.mul(index[0], two);
                let right = b.add(left, one);
                let pair = extended(self, load(Operand::Level, &[left]), b.lt(right, word::level_len(kernel)), right);
                store(Operand::Target, index, pair);
            }
            Stage::Root => {
                let identity = self.call(&reduction.identity, &[]);
                store(Operand::Target, &[zero], identity.clone());
                store(Operand::Total, &[], extended(self, identity, b.lt(zero, word::level_len(kernel)), zero));
            }
            Stage::Down => {
                let before_pair = load(Operand::Prefixes, &[b.div(index[0], two)]);
                let is_right = b.is(b.rem(index[0], two), 1);
                store(Operand::Target, index, extended(self, before_pair, is_right, b.sub(index[0], one)));
            }
            Stage::Output => {
                let output = kernel.output.as_ref().expect("only a scan has this stage");
                self.call(output, &[index, &load(Operand::Prefixes, &own())].concat());
            }
            Stage::Finish => {
                self.call(kernel.finish.as_ref().expect("the total stays on the device"), &load(Operand::Total, &[]));
            }
        }
    }
}
