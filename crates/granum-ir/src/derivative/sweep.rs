//! Puts the passes together for each mode.

use super::activity::Activity;
use super::copy::tidy;
use super::emit::emit;
use super::gather::{Gatherer, Stencil};
use super::prune::{exposed_loads, prune};
use super::reverse::Reverse;
use super::saving::Saving;
use super::stage::{self, Stage};
use super::tree::{Memory, Op, Owner, Place, Region, Role, Tree, any, visit, visit_mut};
use super::{Indices, Mode, Operand, Pass, Usage, Wish, forward, word};
use crate::ir::{Array, ArrayId, BinaryOp, Builder, Effect, Home, Kernel, Location, Scalar, Stmt, Val, walk_deep};
use crate::lower::Refusal;
use std::collections::BTreeSet;

/// A stage of a kernel that was lowered for derivatives.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub stage: Stage,
    /// The words of the captured numbers that may vary.
    pub numbers: &'a [usize],
    /// Whether the device gives each thread one run of a nested range, and does not deal the indices out in turn.
    pub shares_in_runs: bool,
}

/// The way forth with its saves, and then the way back.
struct Adjoint {
    tree: Tree,
    /// The way forth alone, which reports the depth of the stack, if there is one.
    measuring: Option<Tree>,
    refusal: Option<Refusal>,
}

impl Subject<'_> {
    /// The operand, if the memory outlasts the launch.
    fn lasting(&self, owner: Owner) -> Option<Operand> {
        match owner {
            Owner::Operand(Operand::Array(array)) if self.kernel.arrays[array].is_scratch() => None,
            Owner::Operand(Operand::Stack) | Owner::Local(_) => None,
            Owner::Operand(operand) => Some(operand),
        }
    }

    /// Unless it is `in_place`, the loads that see none of the launch's own writes read the old values.
    fn tree(&self, b: &Builder<Op>, in_place: bool) -> (Vec<Val>, Tree) {
        let is_kept = |memory: Memory| self.lasting(memory.owner).is_some();
        let (index, tree) = stage::build(b, *self);
        let mut tree = prune(&tidy(b, &prune(&tree, &is_kept)), &is_kept);
        let exposed = exposed_loads(&tree);
        visit_mut(&mut tree, &mut |stmt| {
            if let Stmt::Do(Op::Load(to, place)) = stmt
                && is_kept(place.memory)
                && !exposed.contains(to)
            {
                place.memory.role = Role::Values;
            }
        });
        let mut tree = prune(&tidy(b, &tree), &is_kept);
        // Tidying drops more once it knows the old values. A replay must load nothing that `usage` does not list.
        let written = self.operands(&tree, Stmt::changed);
        visit_mut(&mut tree, &mut |stmt| {
            if let Stmt::Do(Op::Load(_, place)) = stmt
                && in_place
                && self.lasting(place.memory.owner).is_some_and(|operand| written.contains(&operand))
            {
                place.memory.role = Role::Working;
            }
        });
        (index, tree)
    }

    fn operands(&self, tree: &[Stmt<Op>], memory_of: impl Fn(&Stmt<Op>) -> Option<Memory>) -> BTreeSet<Operand> {
        let mut found = BTreeSet::new();
        visit(tree, &mut |stmt| found.extend(memory_of(stmt).and_then(|memory| self.lasting(memory.owner))));
        found
    }

    pub fn usage(&self) -> Usage {
        let b = &Builder::default();
        let (index, tree) = self.tree(b, false);
        let loaded = |stmt: &Stmt<Op>| match stmt {
            Stmt::Do(Op::Load(_, place)) if place.memory.role != Role::Shadow => Some(place.memory),
            _ => None,
        };
        let loads = self.operands(&tree, loaded);
        let writes = self.operands(&tree, Stmt::changed);

        let all: Vec<_> = loads.union(&writes).copied().collect();
        let activity = Activity::of(&tree, &all);
        let is_kept = |memory: Memory| memory.role == Role::Shadow;
        let both = [forward::tangents(b, &tree, &activity), self.adjoint(b, &index, tree.clone(), &activity, &[]).tree];
        let needs: BTreeSet<_> = both.iter().flat_map(|tree| self.operands(&prune(tree, &is_kept), loaded)).collect();
        Usage {
            loads: loads.into_iter().collect(),
            writes: writes.into_iter().collect(),
            needs: needs.into_iter().collect(),
        }
    }

    /// The operands that vary after the stage, given those that do before.
    pub fn varied_after(&self, varied: &[Operand]) -> Vec<Operand> {
        let (_, tree) = self.tree(&Builder::default(), false);
        Activity::of(&tree, varied).owners.into_iter().filter_map(|owner| self.lasting(owner)).collect()
    }

    /// The launches to make, in order.
    pub fn passes(&self, wish: &Wish) -> Result<Vec<Pass>, Refusal> {
        self.refuse_fences()?;
        let b = &Builder::default();
        let (index, tree) = self.tree(b, wish.mode == Mode::Replay);
        let is_among =
            |owner, operands: &[Operand]| self.lasting(owner).is_some_and(|operand| operands.contains(&operand));
        let mut activity = Activity::of(&tree, &wish.varied);
        activity.drop_unread(&tree, |owner| is_among(owner, &wish.wanted));

        let mut passes = Vec::new();
        let mut push = |index: &[Val], tree: &Tree, indices: Indices| {
            if any(tree, |stmt| stmt.changed().is_some_and(|memory| self.lasting(memory.owner).is_some())) {
                let (kernel, views) = emit(b, self.kernel, index, tree)?;
                passes.push(Pass { kernel, views, indices });
            }
            Ok(())
        };
        let finished = |tree: &Tree, role, kept: &[Operand]| {
            let is_kept = |memory: Memory| memory.role == role && is_among(memory.owner, kept);
            prune(&tidy(b, &prune(tree, &is_kept)), &is_kept)
        };
        let mut stencils: Vec<Vec<Stencil>> = Vec::new();
        match wish.mode {
            Mode::Replay => push(&index, &finished(&tree, Role::Working, &wish.wanted), Indices::Own)?,
            Mode::Forward => {
                push(
                    &index,
                    &finished(&forward::tangents(b, &tree, &activity), Role::Shadow, &wish.wanted),
                    Indices::Own,
                )?;
            }
            Mode::Reverse => {
                let adjoint = self.adjoint(b, &index, tree, &activity, &wish.shared);
                adjoint.refusal.map_or(Ok(()), Err)?;
                let tree = finished(&adjoint.tree, Role::Shadow, &wish.varied);
                let gatherer = Gatherer::new(b, self.kernel, &index, &tree);
                for group in &wish.gathered {
                    let mut found: Vec<_> = group
                        .iter()
                        .filter_map(|&array| gatherer.stencil(array, wish.blank.contains(&array)))
                        .collect();
                    while let Some(axes) = found.first().map(|stencil| stencil.axes.clone()) {
                        stencils.push(found.extract_if(.., |stencil| stencil.axes == axes).collect());
                    }
                }
                for group in &stencils {
                    let (element, gather) = gatherer.gather(&Vec::from_iter(group));
                    push(&element, &gather, Indices::Elements(group[0].array, group[0].axes.clone()))?;
                }
                let all: Vec<_> = stencils.iter().flatten().collect();
                push(&index, &gatherer.edges(&all), Indices::Own)?;
                let rest = finished(&gatherer.rewritten(&all, &|_, _, _| {}), Role::Shadow, &wish.varied);
                let uses_stack = |stmt: &Stmt<Op>| {
                    stmt.changed().is_some_and(|memory| memory.owner == Owner::Operand(Operand::Stack))
                };
                if let Some(measuring) = adjoint.measuring.filter(|_| any(&rest, uses_stack)) {
                    push(&index, &finished(&measuring, Role::Working, &[Operand::Depths]), Indices::Measuring)?;
                }
                push(&index, &rest, Indices::Own)?;
            }
        }
        for (pass, group) in passes.iter_mut().zip(&stencils) {
            for view in pass.views.iter_mut().filter(|view| view.role == Role::Shadow) {
                view.is_overwritten =
                    group.iter().any(|stencil| stencil.overwrites && view.operand == Operand::Array(stencil.array));
            }
        }
        Ok(passes)
    }

    fn adjoint(&self, b: &Builder<Op>, index: &[Val], tree: Tree, activity: &Activity, shared: &[Operand]) -> Adjoint {
        let is_shared = |owner| match owner {
            Owner::Operand(operand @ Operand::Array(_)) => self.kernel.is_team || shared.contains(&operand),
            _ => false,
        };
        let whole = Region { body: tree, yields: Vec::new() };
        let (start, saving) = b.capture(|| {
            let row = match self.stage.has_own_indices() {
                true => stage::position(b, self.kernel, index, word::part_start(self.kernel)),
                false => b.sub(index[0], word::part_start(self.kernel)),
            };
            Saving::new(b, row)
        });
        let mut reverse = Reverse::new(b, activity, &is_shared, saving);
        let (way_back, _) = b.capture(|| {
            let own: BTreeSet<_> = activity.owners.iter().filter(|&&owner| self.lasting(owner).is_none()).collect();
            own.into_iter().for_each(|&owner| b.effect(Op::Clear(Memory { owner, role: Role::Shadow })));
            reverse.region(&whole, None, &[])
        });
        let Reverse { saving, refusal, .. } = reverse;
        let way_forth = [start, saving.way_forth(&whole)].concat();
        let measuring = saving.has_stack.then(|| [&way_forth[..], &b.capture(|| saving.report_depth()).0].concat());
        Adjoint { tree: [way_forth, way_back].concat(), measuring, refusal }
    }

    fn refuse_fences(&self) -> Result<(), Refusal> {
        let mut location = self.kernel.start;
        let mut fence = None;
        for function in self.kernel.functions() {
            walk_deep(&function.body, &mut |stmt| {
                location = self.kernel.location(stmt).unwrap_or(location);
                fence = fence.or(matches!(stmt, Stmt::Do(Effect::Fence(_))).then_some(location));
            });
        }
        let reason = "with a fence, what threads see depends on their order; use two launches";
        fence.map_or(Ok(()), |location| Err(Refusal { location, reason: reason.into() }))
    }
}

/// A loop over the elements of an array, which adds the floats of its values to its shadow. It has no words of its own.
pub fn addition(rank: usize, element_size: usize, floats: Vec<(usize, Scalar)>) -> Pass {
    let b = &Builder::default();
    let mut source = Kernel::empty(Location { file: file!(), line: line!() });
    let index: Vec<_> = (0..rank.max(1)).map(|_| b.register(Scalar::U64)).collect();
    let array = ArrayId::new(0);
    let (tree, ()) = b.capture(|| {
        for &(offset, ty) in &floats {
            let place = Place::of(Operand::Array(array), Role::Values, &index[..rank], offset);
            b.effect(Op::Update(place.clone().shadow(), BinaryOp::Add, b.load(ty, place)));
        }
    });
    let narrowest_scalar = floats.iter().map(|float| float.1.bytes()).min().unwrap_or(1);
    source.arrays.push(Array { home: Home::Captured(0), element_size, narrowest_scalar, floats, rank, written: false });
    let (kernel, views) = emit(b, &source, &index, &tree).expect("nothing in it is opaque");
    Pass { kernel, views, indices: Indices::Elements(array, (0..rank).collect()) }
}
