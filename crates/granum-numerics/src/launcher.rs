//! Launches that either run now or are recorded.

use granum::{Body, Element, Graph, Kernel, Policy, Queue, Reducer, Result, View};

/// A `&Queue`, which runs launches, or a `&mut Graph`, which records them. A routine that never waits takes either.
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
    impl<L> for &mut L: L, |launcher| L::queue(launcher);
}
