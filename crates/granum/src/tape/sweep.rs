//! Carries derivatives through the calls of a tape, forwards or backwards.

use super::call::{Argument, Call, KernelCall, Work};
use super::record::{Block, Entry};
use super::replay::replay;
use super::runner::Runner;
use super::shadows::{Shadows, Use};
use super::window::Window;
use crate::error::{Error, ErrorKind, Result};
use granum_ir::derivative::{LARGEST_GATHER, Mode, Operand, Role, View, Wish};
use granum_ir::ir::ArrayId;
use std::collections::{BTreeMap, HashMap, HashSet};

/// A gather visits every element, so it serves only a launch with at least one index for so many.
const SPARSEST_GATHER: u64 = 16;

/// What a sweep asks of one call.
pub(super) struct Demand {
    /// As in a [`Wish`].
    pub varied: Vec<Operand>,
    pub wanted: Vec<Operand>,
    /// The variables whose shadows are of no use once the sweep has passed the call.
    expired: Vec<usize>,
}

pub(super) struct Sweep<'s> {
    pub runner: &'s Runner,
    pub mode: Mode,
    pub shadows: Shadows,
    /// By the number of the call. Those without one lie on no path from an input to an output.
    demands: HashMap<usize, Demand>,
    /// The variables that vary in the end.
    pub varied: HashSet<usize>,
}

fn entries<'b, 'a>(block: &'b Block<'a>) -> &'b [Entry<'a>] {
    match block {
        Block::Entry(entry) => std::slice::from_ref(entry),
        Block::Segment(segment) => &segment.entries,
    }
}

impl<'s> Sweep<'s> {
    /// Plans a sweep between variables, over the calls whose numbers are below `end`.
    pub fn new(
        runner: &'s Runner,
        mode: Mode,
        blocks: &[Block],
        end: usize,
        collectives: &[usize],
        [inputs, outputs]: [HashSet<usize>; 2],
    ) -> Result<Self> {
        let is_collective = |call: &Call| collectives.binary_search(&call.number).is_ok();
        let mut varied = inputs;
        let mut active = Vec::new();
        for call in blocks.iter().flat_map(entries).map(|entry| &*entry.call).take_while(|call| call.number < end) {
            let before: Vec<_> = call
                .arguments
                .iter()
                .filter(|argument| varied.contains(&argument.id()))
                .map(|argument| argument.operand)
                .collect();
            let after = match &call.work {
                _ if before.is_empty() && !is_collective(call) => continue,
                Work::Kernel(kernel) => kernel.staged.varied_after(&call.label, &before)?,
                Work::Rule(_, usage) => &usage.writes,
            };
            let born: Vec<_> = call.among(after).map(Argument::id).filter(|&id| varied.insert(id)).collect();
            active.push((call, before, after, born));
        }

        let mut useful = outputs;
        let mut demands = HashMap::new();
        for (call, before, after, born) in active.into_iter().rev() {
            let is_wanted = |argument: &&Argument| after.contains(&argument.operand) && useful.contains(&argument.id());
            let wanted: Vec<_> =
                call.among(&call.usage().writes).filter(is_wanted).map(|argument| argument.operand).collect();
            if !wanted.is_empty() || is_collective(call) {
                let sources = call.among(&before).filter(|argument| call.usage().loads.contains(&argument.operand));
                let last_read: Vec<_> = sources.map(Argument::id).filter(|&id| useful.insert(id)).collect();
                let expired = if mode == Mode::Reverse { born } else { last_read };
                demands.insert(call.number, Demand { varied: before, wanted, expired });
            }
        }
        Ok(Sweep { runner, mode, shadows: Shadows::new(&runner.q), demands, varied })
    }

    pub fn run(&mut self, blocks: &[Block]) -> Result<()> {
        for position in 0..blocks.len() {
            match &blocks[if self.mode == Mode::Reverse { blocks.len() - 1 - position } else { position }] {
                Block::Entry(entry) => {
                    let Some(demand) = self.demands.remove(&entry.call.number) else { continue };
                    self.refuse_repeats(&entry.call, &demand)?;
                    match &entry.call.work {
                        Work::Kernel(kernel) => self.kernel(entry, kernel, &demand)?,
                        Work::Rule(rule, _) => {
                            self.rule(entry, rule.borrow_mut().as_deref_mut().expect("it has run"), &demand)?
                        }
                    }
                    demand.expired.into_iter().for_each(|variable| self.shadows.remove(variable));
                }
                Block::Segment(segment)
                    if segment.entries.iter().any(|entry| self.demands.contains_key(&entry.call.number)) =>
                {
                    self.run(&replay(self.runner, segment)?.blocks)?;
                }
                Block::Segment(_) => {}
            }
        }
        Ok(())
    }

    fn refuse_repeats(&self, call: &Call, demand: &Demand) -> Result<()> {
        let Some(argument) = call.among(&demand.varied).find(|argument| argument.placement.may_repeat()) else {
            return Ok(());
        };
        let text = format!(
            "{:?} cannot be differentiated by {:?}, because several indices of that give one element; pass a copy",
            call.label, argument.variable.label
        );
        Err(Error::new(ErrorKind::Unsupported, text))
    }

    fn kernel(&mut self, Entry { call, values }: &Entry, kernel: &KernelCall, demand: &Demand) -> Result<()> {
        let runner = self.runner;
        let source = kernel.staged.subject.kernel;
        let mut wish = Wish::new(self.mode, demand.varied.clone(), demand.wanted.clone());
        // No kernel may write two views that overlap. So the later gets memory of its own, which is added afterwards.
        let mut apart = BTreeMap::new();
        if self.mode == Mode::Reverse {
            let read: Vec<_> = call
                .among(&demand.varied)
                .filter(|argument| !call.usage().writes.contains(&argument.operand))
                .collect();
            for (position, argument) in read.iter().enumerate() {
                if read[..position]
                    .iter()
                    .any(|other| other.id() == argument.id() && other.placement.may_overlap(&argument.placement))
                {
                    apart.insert(
                        argument.operand,
                        Window::new(&runner.q, &call.label, argument.placement.packed(), true)?,
                    );
                }
            }
            wish.shared = kernel.shared.clone();
            self.offer_gathers(call, kernel, &read, &mut wish);
        }

        let label = format!("the derivative of {}", call.label);
        let mut bind = |view: &View| {
            let position = call.position(view.operand);
            let kept = || values[position].as_ref().expect("the call has kept what it needs").borrow();
            let usage = match view {
                View { is_overwritten: true, .. } => Use::Overwrite,
                View { is_written: true, .. } => Use::Change,
                _ => Use::Read,
            };
            match view.role {
                Role::Values => Ok(kept().clone()),
                Role::Working => runner.duplicate(&kept()),
                Role::Shadow if let Some(window) = apart.get(&view.operand) => Ok(window.clone()),
                Role::Shadow => self.shadows.window(&call.arguments[position], usage),
            }
        };
        // SAFETY: each window has its argument's shape. Shadows mirror the launch's views, of which those that it wrote
        // are apart from all others, and those that it read have been parted above.
        unsafe { runner.run(&label, kernel, kernel.staged.passes(&call.label, &wish)?, &mut bind) }?;
        for (operand, window) in apart {
            let shadow = self.shadows.window(call.argument(operand), Use::Change)?;
            // SAFETY: both are the tape's own, with the operand's shape and elements.
            unsafe { runner.add(&label, &shadow, &window, &operand.array(source).floats) }?;
        }
        Ok(())
    }

    fn offer_gathers(&self, call: &Call, kernel: &KernelCall, read: &[&Argument], wish: &mut Wish) {
        let domain = &kernel.domain;
        let parameters = &kernel.staged.subject.kernel.body.parameters;
        let is_small = |(axis, parameter): (usize, &granum_ir::ir::Val)| {
            parameter.ty.integer(domain.lower[axis] & parameter.ty.mask()).abs() + i128::from(domain.extents[axis])
                < LARGEST_GATHER.into()
        };
        if parameters.is_empty()
            || !kernel.staged.subject.stage.has_own_indices()
            || !parameters.iter().enumerate().all(is_small)
        {
            return;
        }
        let mut groups = BTreeMap::<Vec<u64>, Vec<ArrayId>>::new();
        for argument in read {
            let Argument { operand: Operand::Array(array), placement, .. } = argument else { continue };
            let is_covered =
                domain.count().is_some_and(|count| count.saturating_mul(SPARSEST_GATHER) >= placement.len());
            if is_covered && placement.extents().all(|extent| extent < LARGEST_GATHER) {
                groups.entry(placement.extents().collect()).or_default().push(*array);
                let is_alone = call.arguments.iter().filter(|other| other.id() == argument.id()).count() == 1;
                wish.blank.extend((is_alone && argument.is_whole() && !self.shadows.has(argument)).then_some(*array));
            }
        }
        wish.gathered = groups.into_values().collect();
        wish.gathered.sort();
    }
}
