//! Launches that either run now or are recorded.

use granum::{Body, Element, Graph, Kernel, Policy, Queue, Reducer, Result, Tape, View};

/// A `&Queue`, which runs launches; a `&mut Graph`, which records them; or a `&mut Tape`, which runs them and can give
/// their derivatives. A routine that never waits takes any of these.
pub trait Launcher {
    /// The queue on which the launches run.
    fn queue(&self) -> &Queue;

    /// As [`Queue::parallel_for`].
    fn parallel_for<P: Policy>(
        &mut self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()>;

    /// As [`Queue::parallel_reduce_into`].
    fn parallel_reduce_into<P: Policy, T: Element>(
        &mut self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        result: &mut View<T, 0>,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<()>;
}

macro_rules! launchers {
    ($(impl$(<$inner:ident>)? for $launcher:ty: $target:ty, |$this:ident| $queue:expr;)*) => {$(
        impl$(<$inner: Launcher>)? Launcher for $launcher {
            fn queue(&self) -> &Queue {
                let $this = self;
                $queue
            }

            fn parallel_for<P: Policy>(
                &mut self,
                label: &str,
                policy: P,
                kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
            ) -> Result<()> {
                <$target>::parallel_for(self, label, policy, kernel)
            }

            fn parallel_reduce_into<P: Policy, T: Element>(
                &mut self,
                label: &str,
                policy: P,
                reducer: impl Reducer<T>,
                result: &mut View<T, 0>,
                kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
            ) -> Result<()> {
                <$target>::parallel_reduce_into(self, label, policy, reducer, result, kernel)
            }
        }
    )*};
}

launchers! {
    impl for &Queue: Queue, |q| q;
    impl for Graph: Graph, |graph| Graph::queue(graph);
    impl for Tape<'_>: Tape, |tape| Tape::queue(tape);
    impl<L> for &mut L: L, |launcher| L::queue(launcher);
}
