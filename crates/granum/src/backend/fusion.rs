//! Decides whether a launch can become a part of the one before it.
//!
//! The bits and the faults must be those of the two launches. So no index may use what another writes, a reduction
//! keeps its own order, and at most the first launch can fault, and then only if the second writes nothing but its
//! total.

use super::{Backend, Job, Launch, Plan, diagnostics};
use crate::device::Device;
use crate::error::Result;
use granum_ir::ir::{ArrayId, Domain, Kernel, Location, Table};
use granum_ir::pass::fuse;
use granum_ir::source::view_words;
use std::fmt;

/// The most launches in one, and their most statements. More would gain little, and take long to compile.
const MOST_LAUNCHES: usize = 16;
const MOST_STATEMENTS: usize = 2000;
/// The most variables and captures, in bytes. It is far below what any device allows.
const MOST_BYTES: usize = 32 << 10;

/// One launch or several that are fused, apart from the job. The words may point into arrays that are not borrowed.
#[derive(Clone)]
pub(crate) struct Chain {
    pub label: String,
    pub plan: &'static Plan,
    pub kernel: &'static Kernel,
    pub domain: Domain,
    pub words: Vec<u64>,
    /// The kernel of each launch. Their words follow each other.
    parts: Vec<&'static Kernel>,
}

/// Why a launch stays apart from those before it.
pub(crate) enum Obstacle {
    Own(&'static str),
    OfEarlier(&'static str),
    Other(&'static str),
    Fault(Location),
    EarlierFault(Location),
    /// The position of the array among those of the later kernel.
    Overlap(ArrayId),
    /// The first word of the view.
    Dependence(usize),
}

impl Chain {
    pub fn of(&Launch { label, plan, kernel, domain, ref words, .. }: &Launch) -> Chain {
        let words = words[..kernel.words].to_vec();
        Chain { label: label.into(), plan, kernel, domain: *domain, words, parts: vec![kernel] }
    }

    /// Whether a scope's chain already has this kernel, on the same arrays. So a time loop makes the same few chains
    /// over and over, and does not compile one for each window of its launches.
    pub fn ends_before(&self, next: &Launch, device: &Device) -> bool {
        let addresses = |words| next.kernel.views(words).map(|(_, view)| view[view_words::ADDRESS]);
        let mut rest = &self.words[..];
        let repeats = self.parts.iter().any(|&part| {
            let words = rest.split_off(..part.words).expect("each part has its words");
            std::ptr::eq(part, next.kernel) && addresses(words).eq(addresses(next.words))
        });
        if repeats {
            diagnostics::explain(next.label, device, || format!("not fused with {:?}, which it repeats", self.label));
        }
        repeats
    }

    /// `job` is that of the last launch.
    pub fn launch<'a>(&'a mut self, job: &'a dyn Job) -> Launch<'a> {
        let Chain { label, plan, kernel, domain, words, .. } = self;
        words.truncate(kernel.words);
        Launch { label, plan, kernel, domain, words, job }
    }

    /// Fuses the launch with this one if it can, and tells `GRANUM_EXPLAIN`.
    pub fn append(&mut self, next: &Launch, backend: &dyn Backend, device: &Device) -> Result<bool> {
        self.words.truncate(self.kernel.words);
        let outcome = self.fused_with(next, backend)?;
        diagnostics::explain(next.label, device, || match &outcome {
            Ok(_) => format!("fused with {:?}", self.label),
            Err(obstacle) => format!("not fused with {:?}, because {}", self.label, self.describe(obstacle, next)),
        });
        Ok(outcome.map(|fused| *self = fused).is_ok())
    }

    fn fused_with(&self, next: &Launch, backend: &dyn Backend) -> Result<Result<Chain, Obstacle>> {
        let (earlier_fault, shared) = match self.admit(next).and_then(|fault| Ok((fault, self.shared_arrays(next)?))) {
            Ok(found) => found,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let Some(plan) = self.plan.fused_with(next.label, next.plan, shared)? else {
            return Ok(Err(Obstacle::OfEarlier("has been fused in many ways already")));
        };
        let kernel = plan.kernel(next.label)?;
        let words = [&self.words[..], &next.words[..next.kernel.words]].concat();
        let proof = plan.proof(&words, &self.domain, 1);
        if let Some(array) = kernel.arrays.ids().find(|&array| !proof.exclusive[array]) {
            return Ok(Err(Obstacle::Dependence(kernel.first_word(array))));
        } else if let Some(reason) = backend.obstacle_to_fusing(kernel, &self.domain) {
            return Ok(Err(Obstacle::Other(reason)));
        }
        // The label is that of a fault, which only the first can have.
        let label =
            if earlier_fault.is_some() { self.label.clone() } else { format!("{} + {}", self.label, next.label) };
        let parts = [&self.parts[..], &[next.kernel]].concat();
        Ok(Ok(Chain { label, plan, kernel, domain: self.domain, words, parts }))
    }

    /// Looks at each of the two alone. Gives the place where this one may fault.
    fn admit(&self, next: &Launch) -> Result<Option<Location>, Obstacle> {
        let [first, second] = [self.kernel, next.kernel];
        let require = |holds: bool, obstacle| if holds { Ok(()) } else { Err(obstacle) };
        fuse::obstacle(first).map_or(Ok(()), |reason| Err(Obstacle::OfEarlier(reason)))?;
        fuse::obstacle(second).map_or(Ok(()), |reason| Err(Obstacle::Own(reason)))?;
        require(first.reduction.is_none(), Obstacle::OfEarlier("ends in a reduction"))?;
        let is_alike = self.domain == *next.domain && first.body.parameters[0].ty == second.body.parameters[0].ty;
        require(is_alike, Obstacle::Other("their policies differ"))?;
        let is_small = self.parts.len() < MOST_LAUNCHES
            && first.analysis.statements + second.analysis.statements <= MOST_STATEMENTS
            && first.stack_bytes + second.stack_bytes <= MOST_BYTES;
        require(is_small, Obstacle::Other("together they would be too large"))?;
        let order = first.analysis.traversal.compare(&self.domain, &self.words);
        let is_opposed = order.is_ne() && order.reverse() == second.analysis.traversal.compare(next.domain, next.words);
        require(!is_opposed, Obstacle::Other("their arrays favour different axes"))?;

        let own_fault = next.plan.proof(next.words, next.domain, 1).possible_fault(second);
        own_fault.map_or(Ok(()), |location| Err(Obstacle::Fault(location)))?;
        let writes = second.arrays.enumerate().any(|(id, array)| array.written && Some(id) != second.target());
        match self.plan.proof(&self.words, &self.domain, 1).possible_fault(first) {
            Some(location) if writes || second.reduction.is_none() => Err(Obstacle::EarlierFault(location)),
            fault => Ok(fault),
        }
    }

    /// For each array of the launch, the one of this kernel that is the same view.
    fn shared_arrays(&self, next: &Launch) -> Result<Table<ArrayId, Option<ArrayId>>, Obstacle> {
        let view = |kernel: &Kernel, words: &'_ [u64], id| {
            let array = &kernel.arrays[id];
            let first = kernel.first_word(id);
            (
                array.element_size,
                array.narrowest_scalar,
                first..first + view_words::count(array.rank),
                kernel.addresses(id, words),
            )
        };
        let find = |own: ArrayId| {
            let (size, scalar, words, bytes) = view(next.kernel, next.words, own);
            let mut same = None;
            for (id, array) in self.kernel.arrays.enumerate() {
                let (other_size, other_scalar, other_words, other_bytes) = view(self.kernel, &self.words, id);
                let overlaps = bytes.start.max(other_bytes.start) < bytes.end.min(other_bytes.end);
                if same.is_none()
                    && (size, scalar, &next.words[words.clone()])
                        == (other_size, other_scalar, &self.words[other_words])
                {
                    same = Some(id);
                } else if overlaps && (array.written || next.kernel.arrays[own].written) {
                    return Err(Obstacle::Overlap(own));
                }
            }
            Ok(same)
        };
        next.kernel.arrays.ids().map(find).collect()
    }

    fn describe(&self, obstacle: &Obstacle, next: &Launch) -> impl fmt::Display {
        let name = |view: &[u64]| next.allocation(view).map(|allocation| allocation.label.clone()).unwrap_or_default();
        match *obstacle {
            Obstacle::Own(reason) => format!("it {reason}"),
            Obstacle::OfEarlier(reason) => format!("that {reason}"),
            Obstacle::Other(reason) => reason.into(),
            Obstacle::Fault(location) => format!("it may fault at {location}"),
            Obstacle::EarlierFault(location) => format!("that may fault at {location}"),
            Obstacle::Overlap(array) => {
                format!(
                    "they have different views of {:?}, which is written",
                    name(&next.words[next.kernel.first_word(array)..])
                )
            }
            Obstacle::Dependence(word) => {
                let view =
                    word.checked_sub(self.words.len()).map_or_else(|| &self.words[word..], |own| &next.words[own..]);
                format!("one index may use an element of {:?} that another writes", name(view))
            }
        }
    }
}
