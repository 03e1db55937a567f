//! Scheduling for uneven work.

use super::{Described, Policy};
use granum_ir::ir::Domain;

/// The chunks of a launch whose policy names no size for them.
const CHUNKS: u64 = 1 << 12;
/// A reduction keeps a value for each chunk.
const MOST_CHUNKS: u64 = 1 << 16;

/// A policy whose indices differ widely in their work. The threads of a CPU take small chunks of it, one after another.
///
/// Every launch is balanced as it runs, but in blocks that suit the work which the kernel's code suggests. This is for
/// work that data concentrate in a few indices. A GPU always schedules in small groups, and ignores it. The result of a
/// reduction depends on the size of a chunk, and not on which thread takes it.
///
/// ```
/// # use granum::{Dynamic, prelude::*};
/// # let q = Queue::auto()?;
/// let steps = kernel!(|start: u64| {
///     let mut n = start;
///     let mut steps = 0;
///     while n > 1 {
///         n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
///         steps += 1;
///     }
///     steps
/// });
/// assert_eq!(q.parallel_reduce("collatz", Dynamic::new(1..1000).chunk(16), Max, steps)?, 178);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("Schedule", "ChunkSize", "set_chunk_size"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Dynamic<P> {
    policy: P,
    chunk: Option<usize>,
}

impl<P: Policy> Dynamic<P> {
    /// The same indices or teams, in about 4096 chunks.
    pub fn new(policy: P) -> Self {
        Dynamic { policy, chunk: None }
    }

    /// Sets the indices or teams of a chunk. It is lengthened where a launch would have over 65,536 chunks.
    pub fn chunk(self, len: usize) -> Self {
        Dynamic { chunk: Some(len), ..self }
    }
}

#[diagnostic::do_not_recommend]
impl<P: Policy> Policy for Dynamic<P> {
    type Index = P::Index;
    type Steps = P::Steps;

    fn steps(&self) -> P::Steps {
        self.policy.steps()
    }

    fn domain(self) -> Result<Described, String> {
        let Described(domain) = self.policy.domain()?;
        let count = domain.count().expect("the policy checked it").max(1);
        let chunk = match self.chunk {
            Some(0) => return Err("its chunks have 0 indices; use at least 1".into()),
            Some(len) => count.div_ceil(MOST_CHUNKS).max(len as u64),
            None => count.div_ceil(CHUNKS),
        };
        Ok(Described(Domain { chunk: Some(chunk), ..domain }))
    }
}
