//! Runs a graph without preparing each launch again.

use super::state::{Buffer, State};
use super::{Driver, Gpu, log::Log, variant};
use crate::backend::damage::Condition;
use crate::backend::{Launch, Recording, diagnostics};
use crate::error::Result;
use granum_ir::legalise::{Geometry, layout::word};
use std::{any::Any, sync::Arc};

/// One program of a launch, with all that the driver needs.
pub(crate) struct Node<M: 'static> {
    pub module: &'static M,
    pub words: Vec<u64>,
    pub geometry: Geometry,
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
    /// Returns `false`, and runs nothing, if the launches must be made one by one.
    ///
    /// # Safety
    /// As for [`Backend::replay`](crate::backend::Backend::replay).
    pub(super) unsafe fn replay_frozen(&self, recording: &mut Recording) -> Result<bool> {
        let mut state = self.state()?;
        if state.must_wait() {
            self.wait(&mut state)?;
        }
        let frozen = loop {
            let earlier = recording.prepared.take().map(|earlier| earlier.downcast::<Frozen<D>>().expect("one queue"));
            match earlier.filter(|earlier| earlier.buffers == state.buffers()) {
                Some(frozen) => break recording.prepared.insert(frozen).downcast_mut::<Frozen<D>>().expect("as above"),
                // A launch may outgrow a buffer that an earlier one refers to, and then this takes a second round.
                // SAFETY: as the caller promises.
                None => recording.prepared = Some(Box::new(unsafe { self.freeze(&mut state, recording) }?)),
            }
        };
        // Only a single launch finds out whether it reads the damage or overwrites it.
        if frozen.needs_host || frozen.conditions.iter().any(|condition| condition.is_damaged()) {
            return Ok(false);
        }
        state.pending.push_graph(frozen.log.clone());
        // SAFETY: `freeze` set the words for these modules, the buffers have not moved, and the caller vouches for the
        // views.
        let launched = unsafe { self.driver.launch_all(&frozen.nodes, &mut frozen.native) };
        self.issue_launch(frozen.can_fault);
        self.reporting(launched).map(|()| true)
    }

    /// # Safety
    /// As for [`Recording::each`].
    unsafe fn freeze(&self, state: &mut State, recording: &mut Recording) -> Result<Frozen<D>> {
        let buffers = state.buffers();
        let mut nodes = Vec::new();
        let mut log = Log::default();
        let mut can_fault = false;
        let mut needs_host = false;
        let add = |launch: &mut Launch| {
            let (geometry, modules) = variant::prepare(&self.driver, &self.device, launch)?;
            diagnostics::explain(launch.label, &self.device, || variant::describe(launch, &geometry));
            state.provide(&self.driver, launch, &geometry)?;
            can_fault |= modules.can_fault;
            needs_host |= modules.copy_words || launch.kernel.analysis.prints;
            let numbers = state.numbers(modules.in_order.len());
            log.push_launch(numbers.clone(), launch, false);
            for (module, number) in modules.in_order.iter().zip(numbers) {
                launch.words[launch.kernel.words + word::LAUNCH] = number;
                nodes.push(Node { module, words: launch.words.clone(), geometry: geometry.clone() });
            }
            Ok(())
        };
        // SAFETY: as the caller promises.
        unsafe { recording.each(add)? };
        Ok(Frozen {
            buffers,
            nodes,
            conditions: log.conditions(),
            log: Arc::new(log),
            can_fault,
            needs_host,
            native: None,
        })
    }
}
