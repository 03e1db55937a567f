//! What a tape lists: *calls* on *variables*. A launch is one call, or several if it reduces or scans.

use super::rule::RuleCell;
use super::source::{Source, Staged};
use super::window::Placement;
use crate::backend::Launch;
use crate::error::Result;
use crate::queue::Queue;
use granum_ir::derivative::{Operand, Stage, Subject, Usage};
use granum_ir::ir::{Domain, Kernel};
use granum_ir::prove::Reach;
use std::rc::Rc;

/// An allocation that the tape has seen, or one that only a replay has.
pub(super) struct Variable {
    pub id: usize,
    pub label: Rc<str>,
    pub bytes: usize,
}

#[derive(Clone)]
pub(super) struct Argument {
    pub operand: Operand,
    pub variable: Rc<Variable>,
    pub placement: Placement,
}

impl Argument {
    pub fn id(&self) -> usize {
        self.variable.id
    }

    /// Whether it has every byte of its variable.
    pub fn is_whole(&self) -> bool {
        self.placement.bytes() == self.variable.bytes as u64 && !self.placement.may_repeat()
    }

    fn named(&self, operand: Operand) -> Argument {
        Argument { operand, ..self.clone() }
    }
}

pub(super) struct Call<'a> {
    /// Its position among all calls of the tape.
    pub number: usize,
    pub label: Rc<str>,
    pub arguments: Vec<Argument>,
    pub work: Work<'a>,
}

pub(super) enum Work<'a> {
    Kernel(KernelCall),
    Rule(RuleCell<'a>, Usage),
}

pub(super) struct KernelCall {
    pub staged: &'static Staged,
    pub words: Rc<[u64]>,
    pub domain: Rc<Domain>,
    pub level_len: u64,
    /// As in a [`Wish`](granum_ir::derivative::Wish).
    pub shared: Vec<Operand>,
}

impl Call<'_> {
    pub fn usage(&self) -> &Usage {
        match &self.work {
            Work::Kernel(kernel) => &kernel.staged.usage,
            Work::Rule(_, usage) => usage,
        }
    }

    pub fn position(&self, operand: Operand) -> usize {
        self.arguments.iter().position(|argument| argument.operand == operand).expect("a call has each of its operands")
    }

    pub fn argument(&self, operand: Operand) -> &Argument {
        &self.arguments[self.position(operand)]
    }

    /// Where it loads or writes an argument. `None` stands for all of that, which is assumed if the call has so many
    /// indices that a proof would hardly show less.
    pub fn reach(&self, operand: Operand, writes: bool) -> Option<Reach> {
        let (Work::Kernel(kernel), Operand::Array(array)) = (&self.work, operand) else { return None };
        let Subject { kernel: source, stage, .. } = kernel.staged.subject;
        let is_sparse = kernel.domain.count()?.saturating_mul(2) <= self.argument(operand).placement.len();
        (is_sparse && stage.has_own_indices()).then(|| Reach::of(source, &kernel.words, &kernel.domain, array, writes))
    }

    pub fn among<'s>(&'s self, operands: &'s [Operand]) -> impl Iterator<Item = &'s Argument> {
        self.arguments.iter().filter(|argument| operands.contains(&argument.operand))
    }
}

/// Numbers the calls and the variables of a tape.
#[derive(Default)]
pub(super) struct Counters {
    pub calls: usize,
    variables: usize,
}

impl Counters {
    pub fn variable(&mut self, label: &str, bytes: usize) -> Rc<Variable> {
        self.variables += 1;
        Rc::new(Variable { id: self.variables, label: label.into(), bytes })
    }

    pub fn call<'a>(&mut self, label: &Rc<str>, arguments: Vec<Argument>, work: Work<'a>) -> Rc<Call<'a>> {
        self.calls += 1;
        Rc::new(Call { number: self.calls - 1, label: label.clone(), arguments, work })
    }
}

/// The indices and the threads of a launch, whatever the device would choose for a derived kernel.
fn settled_domain(q: &Queue, Launch { kernel, domain, .. }: &Launch) -> Domain {
    let team_size = kernel.is_team.then(|| match kernel.analysis.sees_team_size {
        Some(_) => domain.team_size.unwrap_or_else(|| q.backend().team_size(kernel, domain.lanes)),
        None => q.backend().team_size(kernel, Some(1)),
    });
    Domain { team_size, lanes: None, ..**domain }
}

pub(super) fn range(extents: &[u64]) -> Domain {
    let mut domain = Domain { rank: extents.len().max(1), ..Domain::default() };
    domain.extents[0] = 1;
    domain.extents[..extents.len()].copy_from_slice(extents);
    domain
}

/// Takes one launch apart into [stages](Stage).
pub(super) struct Expansion<'e, 'a> {
    pub counters: &'e mut Counters,
    pub label: &'e Rc<str>,
    pub source: &'static Source,
    /// The arrays and the watched numbers that the launch captures.
    pub captured: &'e [Argument],
    pub calls: Vec<Rc<Call<'a>>>,
}

impl Expansion<'_, '_> {
    /// Returns the total of a reduction, and the number of the call behind the one that makes it.
    pub fn expand(&mut self, q: &Queue, launch: &Launch) -> Result<Option<(Argument, usize)>> {
        let kernel: &Kernel = &self.source.kernel;
        let words: Rc<[u64]> = launch.words[..kernel.words].into();
        let own = Rc::new(settled_domain(q, launch));
        let proof = (!kernel.is_team).then(|| launch.plan.proof(launch.words, launch.domain, 1));
        let shared = kernel.arrays.ids().filter(|&array| proof.as_ref().is_some_and(|proof| !proof.exclusive[array]));
        let shared: Vec<_> = shared.map(Operand::Array).collect();
        let is_number =
            |argument: &Argument| if let Operand::Number(word, _) = argument.operand { Some(word) } else { None };
        let numbers: Vec<_> = self.captured.iter().filter_map(is_number).collect();
        // `count` is the number of indices of a stage that does not take the launch's.
        let push = |this: &mut Self, stage: Stage, count, extra: &[Argument]| {
            let staged = this.source.stage(q, this.label, stage, &numbers)?;
            let is_used = |argument: &&Argument| {
                [&staged.usage.loads, &staged.usage.writes].iter().any(|all| all.contains(&argument.operand))
            };
            let arguments = this.captured.iter().chain(extra).filter(is_used).cloned().collect();
            let level = extra.iter().find(|argument| argument.operand == Operand::Level);
            let work = KernelCall {
                staged,
                words: words.clone(),
                domain: if stage.has_own_indices() { own.clone() } else { Rc::new(range(&[count])) },
                level_len: level.map_or(0, |level| level.placement.len()),
                shared: shared.clone(),
            };
            this.calls.push(this.counters.call(this.label, arguments, Work::Kernel(work)));
            Ok::<_, crate::error::Error>(())
        };
        if kernel.reduction.is_none() {
            return push(self, Stage::Body, 0, &[]).map(|()| None);
        }

        let total = self.temporary(Operand::Total, &[]);
        let only_total = std::slice::from_ref(&total);
        let end;
        if kernel.needs_levels() {
            let leaves = own.count().unwrap_or(u64::MAX).saturating_mul(own.team_size.unwrap_or(1) as u64);
            let lens = std::iter::successors(Some(leaves), |&len| (len > 1).then(|| len.div_ceil(2)));
            let levels: Vec<_> = lens.map(|len| self.temporary(Operand::Level, &[len])).collect();
            push(self, Stage::Leaves, 0, &[levels[0].named(Operand::Target)])?;
            for pair in levels.windows(2) {
                push(self, Stage::Up, pair[1].placement.len(), &[pair[0].clone(), pair[1].named(Operand::Target)])?;
            }
            let (top, lower) = levels.split_last().expect("there are leaves");
            let mut prefixes = self.temporary(Operand::Target, &[1]);
            push(self, Stage::Root, 1, &[top.clone(), total.clone(), prefixes.clone()])?;
            end = self.counters.calls;
            if kernel.output.is_some() {
                for level in lower.iter().rev() {
                    let len = level.placement.len();
                    let of_pairs = std::mem::replace(&mut prefixes, self.temporary(Operand::Target, &[len]));
                    push(
                        self,
                        Stage::Down,
                        len,
                        &[level.clone(), of_pairs.named(Operand::Prefixes), prefixes.clone()],
                    )?;
                }
                push(self, Stage::Output, 0, &[prefixes.named(Operand::Prefixes)])?;
            }
        } else {
            push(self, Stage::Body, 0, only_total)?;
            end = self.counters.calls;
        }
        if kernel.finish.is_some() {
            push(self, Stage::Finish, 1, only_total)?;
        }
        Ok(Some((total, end)))
    }

    /// Memory for values of the reducer, which begins as zeros.
    fn temporary(&mut self, operand: Operand, extents: &[u64]) -> Argument {
        let placement = Placement::dense(operand.array(&self.source.kernel).element_size, extents);
        let variable = self.counters.variable(self.label, placement.bytes().min(isize::MAX as u64) as usize);
        Argument { operand, variable, placement }
    }
}
