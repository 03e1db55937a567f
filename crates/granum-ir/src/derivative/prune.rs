//! Removes what nothing needs, and finds the loads that may see the launch's own writes.

use super::tree::{Memory, Op, Place, Region, Tree, visit};
use crate::ir::{Stmt, Val};
use std::collections::HashSet;

/// The results of the loads that may read what an earlier statement has written.
///
/// Another thread's write counts only behind a barrier, and so is earlier in the text, or in the same loop.
pub(super) fn exposed_loads(tree: &[Stmt<Op>]) -> HashSet<Val> {
    let mut exposed = HashSet::new();
    expose(tree, &mut Vec::new(), &mut exposed);
    exposed
}

/// `None` stands for the whole of the memory.
type Write<'a> = (Memory, Option<&'a Place>);

fn write_of(stmt: &Stmt<Op>) -> Option<Write<'_>> {
    match stmt {
        Stmt::Do(Op::Store(place, _) | Op::Update(place, ..) | Op::Take(_, place)) => Some((place.memory, Some(place))),
        _ => stmt.changed().map(|memory| (memory, None)),
    }
}

fn expose<'a>(tree: &'a [Stmt<Op>], writes: &mut Vec<Write<'a>>, exposed: &mut HashSet<Val>) {
    for stmt in tree {
        match stmt {
            Stmt::Do(Op::Load(to, place)) if stmt.is_fleeting() => {
                let reaches = |&(memory, at): &Write| memory == place.memory && at.is_none_or(|at| at.may_be(place));
                exposed.extend(writes.iter().any(reaches).then_some(*to));
            }
            Stmt::Do(Op::Take(to, _)) => _ = exposed.insert(*to),
            Stmt::Do(Op::Branch(branch)) => {
                let before = writes.len();
                expose(&branch.arms[0].body, writes, exposed);
                let of_first = writes.split_off(before);
                expose(&branch.arms[1].body, writes, exposed);
                writes.extend(of_first);
            }
            Stmt::Do(Op::Repeat(repeat)) => {
                visit(&repeat.body.body, &mut |inner| writes.extend(write_of(inner)));
                let after = writes.len();
                expose(&repeat.body.body, writes, exposed);
                writes.truncate(after);
            }
            _ => {}
        }
        writes.extend(write_of(stmt));
    }
}

/// Keeps the barriers, the writes to the memory that `is_kept`, and what those need.
pub(super) fn prune(tree: &[Stmt<Op>], is_kept: &dyn Fn(Memory) -> bool) -> Tree {
    let mut needs = Needs { is_kept, keeps_barriers: true, exposed: exposed_loads(tree), ..Needs::none() };
    needs.settle(tree)
}

/// Keeps only what gives the values. That includes no write.
pub(super) fn slice(tree: &[Stmt<Op>], wanted: &[Val]) -> Tree {
    Needs { values: wanted.iter().copied().collect(), ..Needs::none() }.settle(tree)
}

struct Needs<'a> {
    is_kept: &'a dyn Fn(Memory) -> bool,
    keeps_barriers: bool,
    exposed: HashSet<Val>,
    values: HashSet<Val>,
    /// The memory whose writes a load that is needed may see.
    seen: HashSet<Memory>,
}

impl Needs<'_> {
    fn none() -> Self {
        let (exposed, values, seen) = Default::default();
        Needs { is_kept: &|_| false, keeps_barriers: false, exposed, values, seen }
    }

    fn settle(&mut self, tree: &[Stmt<Op>]) -> Tree {
        loop {
            let before = (self.values.len(), self.seen.len());
            let kept = self.keep(tree);
            if before == (self.values.len(), self.seen.len()) {
                return kept;
            }
        }
    }

    fn keep(&mut self, tree: &[Stmt<Op>]) -> Tree {
        let mut kept: Tree = tree.iter().rev().filter_map(|stmt| self.statement(stmt)).collect();
        kept.reverse();
        kept
    }

    fn region(&mut self, region: &Region, is_needed: &[bool]) -> Region {
        let yields = chosen(&region.yields, is_needed);
        self.values.extend(&yields);
        Region { body: self.keep(&region.body), yields }
    }

    fn statement(&mut self, stmt: &Stmt<Op>) -> Option<Stmt<Op>> {
        use super::tree::{Branch, Repeat};
        let gives = stmt.results().iter().any(|result| self.values.contains(result));
        match stmt {
            Stmt::Do(Op::Branch(branch)) => {
                let is_needed: Vec<_> = branch.results.iter().map(|result| self.values.contains(result)).collect();
                let arms = branch.arms.each_ref().map(|arm| self.region(arm, &is_needed));
                (gives || arms.iter().any(|arm| !arm.body.is_empty())).then(|| {
                    self.values.insert(branch.condition);
                    let results = chosen(&branch.results, &is_needed);
                    Stmt::Do(Op::Branch(Branch { condition: branch.condition, arms, results }))
                })
            }
            Stmt::Do(Op::Repeat(repeat)) => {
                let is_used = |value| self.values.contains(&value);
                let is_needed: Vec<_> =
                    repeat.carried.iter().map(|one| is_used(one.result) || is_used(one.inner)).collect();
                let body = self.region(&repeat.body, &is_needed);
                let carried = chosen(&repeat.carried, &is_needed);
                (gives || !body.body.is_empty()).then(|| {
                    self.values.extend(carried.iter().map(|one| one.initial).chain(repeat.count).chain([repeat.stop]));
                    Stmt::Do(Op::Repeat(Repeat { carried, body, ..*repeat }))
                })
            }
            Stmt::Do(Op::Barrier) => self.keeps_barriers.then(|| stmt.clone()),
            _ => {
                let is_wanted = |memory| (self.is_kept)(memory) || self.seen.contains(&memory);
                (gives || stmt.changed().is_some_and(is_wanted)).then_some(())?;
                if let Stmt::Do(Op::Load(to, place) | Op::Take(to, place)) = stmt
                    && self.exposed.contains(to)
                {
                    self.seen.insert(place.memory);
                }
                self.values.extend(stmt.operands());
                Some(stmt.clone())
            }
        }
    }
}

fn chosen<T: Copy>(all: &[T], is_needed: &[bool]) -> Vec<T> {
    all.iter().zip(is_needed).filter(|pair| *pair.1).map(|pair| *pair.0).collect()
}
