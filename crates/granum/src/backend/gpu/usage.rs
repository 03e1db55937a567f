//! Keeps a launch from reading what a fault has damaged, and notices when it overwrites that.
//!
//! The kernel is examined only if one of its arrays is damaged.

use crate::backend::Launch;
use crate::backend::damage::{Condition, Span};
use crate::error::Result;
use granum_ir::ir::{
    Array, ArrayId, Domain, Effect, Expr, Func, Home, Kernel, Scalar, Stmt, Val, jumps_out, walk_deep,
};
use granum_ir::source::view_words;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// A view that a launch captures.
pub(super) struct Capture<'a> {
    /// Its position among the kernel's arrays.
    pub number: ArrayId,
    pub array: &'a Array,
    words: &'a [u64],
    pub condition: &'a Arc<Condition>,
}

pub(super) fn captures<'a>(launch: &'a Launch) -> impl Iterator<Item = Capture<'a>> {
    launch.kernel.arrays.enumerate().filter_map(|(number, array)| {
        let Home::Captured(first) = array.home else { return None };
        let words = &launch.words[first..];
        Some(Capture { number, array, words, condition: launch.allocation(words)?.condition() })
    })
}

impl Capture<'_> {
    fn extents(&self) -> &[u64] {
        &self.words[view_words::extent(0)..][..self.array.rank]
    }

    pub fn span(&self) -> Span {
        let axes = view_words::axes(self.array.rank, self.words);
        Span::of_view(self.words[view_words::ADDRESS], self.array.element_size, axes)
    }

    /// Whether the launch is the first to give some of the view valid data.
    fn is_renewed(&self, launch: &Launch) -> bool {
        self.array.written && (self.condition.is_blank() || (self.condition.is_damaged() && overwrites(launch, self)))
    }
}

/// Fails if the launch would read damaged data. Otherwise returns whether it renews any view.
pub(super) fn admit(launch: &Launch) -> Result<bool> {
    let mut renews = false;
    for capture in captures(launch) {
        if capture.condition.is_damaged() && reads(launch.kernel, capture.number) {
            capture.condition.ensure_intact(&capture.span())?;
        }
        renews |= capture.is_renewed(launch);
    }
    Ok(renews)
}

/// Counts the views that a queued launch renews as valid. If it fails or is skipped, they are marked again.
pub(super) fn renew(launch: &Launch) {
    for capture in captures(launch).filter(|capture| capture.is_renewed(launch)) {
        capture.condition.set_blank(false);
        capture.condition.repair(&capture.span());
    }
}

fn reads(kernel: &Kernel, array: ArrayId) -> bool {
    let mut found = false;
    for function in kernel.functions() {
        walk_deep(&function.body, &mut |stmt| {
            found |= !matches!(stmt, Stmt::Do(Effect::Store(..))) && stmt.cells().any(|cell| cell.array == array);
        });
    }
    found
}

/// Whether the launch is certain to assign every element of the view, as `x[i] = ..` does on all indices of `x`.
fn overwrites(launch: &Launch, capture: &Capture) -> bool {
    let Launch { kernel, domain, .. } = *launch;
    let covers = |function: &Func, indices: &[Val]| {
        let mut stores = Stores { kernel, domain, capture, indices, elements: HashSet::new(), bytes: BTreeMap::new() };
        stores.follow(&function.body);
        stores.bytes.values().sum::<usize>() == capture.array.element_size
    };
    let mut per_index = [&kernel.body].into_iter().chain(&kernel.output).filter(|_| !kernel.is_team);
    per_index.any(|function| domain.count() != Some(0) && covers(function, &function.parameters[..domain.rank]))
        || kernel.finish.as_ref().is_some_and(|finish| covers(finish, &[]))
}

/// Finds the stores that every index of a launch makes to its own element of a view.
struct Stores<'a> {
    kernel: &'a Kernel,
    domain: &'a Domain,
    capture: &'a Capture<'a>,
    indices: &'a [Val],
    /// The registers that number that element.
    elements: HashSet<Val>,
    /// The size of the scalar that is stored at each offset within it.
    bytes: BTreeMap<u64, usize>,
}

impl Stores<'_> {
    /// Goes through the statements that are certain to run.
    fn follow(&mut self, body: &[Stmt<Effect>]) {
        for stmt in body {
            match stmt {
                Stmt::Block(_, inner) => self.follow(inner),
                Stmt::Do(Effect::Locate { element, access, root, .. })
                    if self.kernel.accesses[*access].array == self.capture.number && self.sweeps(root) =>
                {
                    self.elements.insert(*element);
                }
                Stmt::Do(Effect::Store(cell, value))
                    if cell.array == self.capture.number && self.elements.contains(&cell.element) =>
                {
                    self.bytes.extend(cell.offset.constant().map(|offset| (offset, value.ty.bytes())));
                }
                _ => {}
            }
            if jumps_out(std::slice::from_ref(stmt)) {
                return;
            }
        }
    }

    /// Whether the index takes every value within the view in the course of the launch.
    fn sweeps(&self, index: &[Val]) -> bool {
        let mut unused: Vec<_> = self.indices.iter().copied().enumerate().collect();
        index.iter().zip(self.capture.extents()).all(|(&value, &extent)| {
            let value = match value.register().and_then(|register| self.kernel.definitions[register].as_ref()) {
                Some(&Expr::Cast(narrow)) if value.ty == Scalar::U64 => narrow,
                _ => value,
            };
            let Some(position) = unused.iter().position(|&(_, index)| index == value) else { return extent == 1 };
            let (axis, _) = unused.remove(position);
            self.domain.lower[axis] == 0 && self.domain.extents[axis] >= extent
        })
    }
}
