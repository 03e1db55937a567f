//! Runs a segment again in memory of its own, and records that.

use super::call::{Argument, Call, Work};
use super::record::{Entry, Holder, Kept, Recorder, Segment, interval};
use super::runner::Runner;
use super::window::{Placement, Window};
use crate::array::allocation::Allocation;
use crate::error::Result;
use granum_ir::derivative::{Mode, Wish};
use std::collections::{HashMap, HashSet, hash_map};
use std::sync::Arc;

struct Replay<'r> {
    runner: &'r Runner,
    /// The variables that need memory here. The others are only read, or never are.
    changing: HashSet<usize>,
    /// Each with whether it is still all zeros, as its variable is.
    memories: HashMap<usize, (Arc<Allocation>, bool)>,
    fixed: HashMap<(usize, Placement), Kept>,
}

pub(super) fn replay<'a>(runner: &Runner, segment: &Segment<'a>) -> Result<Recorder<'a>> {
    let loaded = segment.variables(|call| &call.usage().loads);
    let written = segment.variables(|call| &call.usage().writes);
    let mut changing =
        segment.variables(|call| if let Work::Rule(_, usage) = &call.work { &usage.writes } else { &[] });
    changing.extend(loaded.iter().filter(|id| written.contains(id) || segment.is_blank[id]));
    let last_uses: HashMap<_, _> = segment
        .entries
        .iter()
        .flat_map(|entry| entry.call.arguments.iter().map(|argument| (argument.id(), entry.call.number)))
        .collect();

    let mut replay = Replay { runner, changing, memories: HashMap::new(), fixed: HashMap::new() };
    let mut recorder = Recorder::default();
    let mut steps = segment.steps.iter().enumerate().peekable();
    for (position, entry) in segment.entries.iter().enumerate() {
        if let Some(interval) = interval(segment.steps.len()) {
            while let Some((step, _)) = steps.next_if(|&(_, &first)| first == position) {
                recorder.begin_step(step, interval);
            }
        }
        replay.provide(entry, segment, &mut recorder)?;
        let call = &entry.call;
        // SAFETY: the memory that changes is this replay's own.
        unsafe {
            recorder.note(&runner.q, std::slice::from_ref(call), &|argument| replay.holder(argument))?;
            replay.run(call, &mut recorder)?;
        }
        runner.flush()?;
        for argument in call.among(&call.usage().writes) {
            replay.memories.entry(argument.id()).and_modify(|memory| memory.1 = false);
        }
        call.arguments
            .iter()
            .filter(|argument| last_uses[&argument.id()] == call.number)
            .for_each(|argument| _ = replay.memories.remove(&argument.id()));
    }
    Ok(recorder)
}

impl Replay<'_> {
    /// Brings in the values that the entry has kept.
    fn provide(&mut self, entry: &Entry, segment: &Segment, recorder: &mut Recorder) -> Result<()> {
        let q = &self.runner.q;
        for (argument, kept) in entry.call.arguments.iter().zip(&entry.values) {
            let id = argument.id();
            if !self.changing.contains(&id) {
                self.fixed.extend(kept.clone().map(|kept| ((id, argument.placement.clone()), kept)));
                continue;
            } else if let hash_map::Entry::Vacant(place) = self.memories.entry(id) {
                let is_filled = kept.is_some() && argument.is_whole();
                let memory = Allocation::new(q, &argument.variable.label, argument.variable.bytes, !is_filled)?;
                place.insert((Arc::new(memory), segment.is_blank[&id]));
            }
            if let Some(kept) = kept.as_deref().map(|kept| kept.borrow()) {
                let window = self.window(argument);
                recorder.rescue(q, &window, None)?;
                let _held = self.runner.ledger.hold(&kept.memory)?;
                // SAFETY: they have the argument's shape, the one is this replay's own, and writes to the other are held.
                unsafe { window.copy_from(q, &kept) }?;
            }
        }
        Ok(())
    }

    fn holder(&self, argument: &Argument) -> Holder {
        let placement = argument.placement.clone();
        match self.memories.get(&argument.id()) {
            Some((memory, is_zero)) => Holder::Changing(Window { memory: memory.clone(), placement }, *is_zero),
            None => self.fixed.get(&(argument.id(), placement)).cloned().map_or(Holder::Absent, Holder::Fixed),
        }
    }

    fn window(&self, argument: &Argument) -> Window {
        match self.holder(argument) {
            Holder::Changing(window, _) => window,
            Holder::Fixed(kept) => kept.borrow().clone(),
            Holder::Absent => unreachable!("what is loaded has been provided"),
        }
    }

    /// # Safety
    /// The call's values must have been provided.
    unsafe fn run(&self, call: &Call, recorder: &mut Recorder) -> Result<()> {
        let is_changing = |argument: &&Argument| self.changing.contains(&argument.id());
        match &call.work {
            Work::Kernel(kernel) => {
                let wanted =
                    call.among(&call.usage().writes).filter(is_changing).map(|argument| argument.operand).collect();
                let passes = kernel.staged.passes(&call.label, &Wish::new(Mode::Replay, Vec::new(), wanted))?;
                // SAFETY: the windows mirror the views of the launch.
                unsafe {
                    self.runner
                        .run(&call.label, kernel, passes, &mut |view| Ok(self.window(call.argument(view.operand))))
                }
            }
            Work::Rule(rule, usage) => {
                let own = |argument| match is_changing(&argument) {
                    true => Ok(self.window(argument)),
                    false => self.runner.duplicate(&self.window(argument)),
                };
                let windows = call.arguments.iter().map(own).collect::<Result<Vec<_>>>()?;
                // SAFETY: they mirror the views that the rule was first given, and are the tape's own.
                unsafe {
                    rule.borrow_mut().as_mut().expect("it has run").run(&windows)?;
                    if usage.needs.is_empty() {
                        Ok(())
                    } else {
                        recorder.note_result(&self.runner.q, self.holder(&call.arguments[0]))
                    }
                }
            }
        }
    }
}
