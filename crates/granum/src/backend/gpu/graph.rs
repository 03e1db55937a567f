//! Runs a graph without preparing each launch again, and without waiting after each round of its loop.
//!
//! Rounds are queued in *batches*. The launch that ends the loop makes all later ones do nothing, as a fault would.

use super::branches::{self, Branches, Footprint, Place};
use super::state::{Buffer, State};
use super::{Driver, Gpu, log::Log, variant};
use crate::backend::damage::Condition;
use crate::backend::{Backend, Launch, Recording, diagnostics};
use crate::error::Result;
use crate::profile;
use granum_ir::legalise::{Geometry, layout::word};
use std::num::NonZero;
use std::{any::Any, sync::Arc};

/// A wait costs about as much as skipping a few rounds. Batches grow with the loop, so that neither takes long.
const SHORTEST_BATCH: usize = 8;
const LONGEST_BATCH: usize = 64;

/// One program of a launch, with all that the driver needs.
pub(crate) struct Node<M: 'static> {
    pub module: &'static M,
    pub words: Vec<u64>,
    pub geometry: Geometry,
    /// The positions of the earlier nodes that it must wait for. It may overlap with any that neither it nor they wait
    /// for.
    pub after: Vec<usize>,
}

struct Frozen<D: Driver> {
    /// The queue's buffers that the words refer to.
    buffers: [Buffer; 2],
    nodes: Vec<Node<D::Module>>,
    log: Arc<Log>,
    conditions: Vec<Arc<Condition>>,
    can_fault: bool,
    /// Whether a launch prints, or has its words copied to the device.
    needs_host: bool,
    native: Option<Box<dyn Any + Send>>,
}

impl<D: Driver> Gpu<D> {
    /// # Safety
    /// As for [`Backend::replay`].
    pub(super) unsafe fn replay_in_batches(&self, recording: &mut Recording, rounds: usize) -> Result<Option<usize>> {
        let breaks = recording.breaks();
        let mut done = 0;
        while done < rounds {
            let batch =
                if breaks == 0 { 1 } else { (done / 2).clamp(SHORTEST_BATCH, LONGEST_BATCH).min(rounds - done) };
            // The lock keeps out the launches of other threads, which the end of the loop would skip too.
            let mut state = self.state()?;
            // SAFETY: as the caller promises.
            let Some(frozen) = (unsafe { self.frozen(&mut state, recording)? }) else {
                drop(state);
                // SAFETY: as the caller promises.
                let ending = unsafe { recording.repeat(rounds - done, |launch| self.launch(launch))? };
                return Ok(ending.map(|round| done + round));
            };
            state.pending.push_graph(frozen.log.clone());
            // SAFETY: `freeze` set the words for these modules, the buffers have not moved, and the caller vouches for
            // the views.
            let launched = (0..batch)
                .try_for_each(|_| unsafe { self.stream.driver.launch_all(&frozen.nodes, &mut frozen.native) });
            self.issue_launch(frozen.can_fault);
            let launched = self.reporting(launched);
            if let Some(breaks) = NonZero::new(breaks) {
                let ending = self.wait(&mut state).and_then(|()| state.end_batch(&self.stream));
                if let Some(passed) = launched.and(ending)? {
                    return Ok(Some(done + passed / breaks));
                }
            } else {
                launched?;
            }
            done += batch;
        }
        Ok(None)
    }

    /// `None` if the launches must be made one by one.
    ///
    /// # Safety
    /// As for [`Recording::each`].
    unsafe fn frozen<'r>(&self, state: &mut State, recording: &'r mut Recording) -> Result<Option<&'r mut Frozen<D>>> {
        if profile::is_on() {
            return Ok(None);
        } else if state.must_wait() {
            self.wait(state)?;
        }
        let frozen = loop {
            let earlier = recording.prepared.take().map(|earlier| earlier.downcast::<Frozen<D>>().expect("one queue"));
            match earlier.filter(|earlier| earlier.buffers == state.buffers()) {
                Some(frozen) => break recording.prepared.insert(frozen).downcast_mut::<Frozen<D>>().expect("as above"),
                // A launch may outgrow a buffer that an earlier one refers to, and then this takes a second round.
                // SAFETY: as the caller promises.
                None => recording.prepared = Some(Box::new(unsafe { self.freeze(state, recording) }?)),
            }
        };
        if self.stream.has_refused() {
            self.wait(state)?;
        }
        // Only a single launch finds out whether it reads the damage or overwrites it.
        let is_damaged = frozen.conditions.iter().any(|condition| condition.is_damaged());
        Ok((!frozen.needs_host && !is_damaged).then_some(frozen))
    }

    /// # Safety
    /// As for [`Recording::each`].
    unsafe fn freeze(&self, state: &mut State, recording: &mut Recording) -> Result<Frozen<D>> {
        let buffers = state.buffers();
        let mut nodes = Vec::new();
        let mut branches = Branches::default();
        let mut last_nodes = Vec::new();
        let mut log = Log::default();
        let mut can_fault = false;
        let mut needs_host = false;
        let add = |launch: &mut Launch, breaks| {
            let (geometry, modules) = variant::prepare(&self.stream.driver, &self.device, launch, breaks)?;
            diagnostics::explain(launch.label, &self.device, || variant::describe(launch, &geometry));
            // After a fault or a break, the earlier launches must have run whole, and the later ones not at all.
            let is_alone = modules.can_fault || breaks || geometry.work_bytes > branches::WORK_BYTES;
            let Place { branch, after } =
                branches.place(if is_alone { Footprint::Everything } else { Footprint::of(launch) });
            state.provide(&self.stream, launch, &geometry, branch)?;
            can_fault |= modules.can_fault;
            needs_host |= modules.copy_words || launch.kernel.analysis.prints;
            let numbers = state.numbers(modules.in_order.len());
            log.push_launch(numbers.clone(), launch, false);
            let mut after: Vec<_> = after.into_iter().map(|earlier| last_nodes[earlier]).collect();
            for (&module, number) in modules.in_order.iter().zip(numbers) {
                launch.words[launch.kernel.words + word::LAUNCH] = number;
                let after = std::mem::replace(&mut after, vec![nodes.len()]);
                nodes.push((module, launch.words.clone(), geometry.clone(), after));
            }
            last_nodes.push(nodes.len() - 1);
            Ok(())
        };
        // SAFETY: as the caller promises.
        unsafe { recording.each(add)? };
        // Only now, so that all the programs are compiled side by side.
        let nodes = nodes
            .into_iter()
            .map(|(module, words, geometry, after)| Ok(Node { module: module.wait()?, words, geometry, after }));
        Ok(Frozen {
            buffers,
            nodes: nodes.collect::<Result<_>>()?,
            conditions: log.conditions(),
            log: Arc::new(log),
            can_fault,
            needs_host,
            native: None,
        })
    }
}
