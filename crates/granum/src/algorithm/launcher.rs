//! Lets an algorithm that never waits be written once, for queues and for graphs.

use crate::array::{Array, View};
use crate::error::Result;
use crate::language::{Body, Element, Kernel};
use crate::policy::Policy;
use crate::queue::Queue;
use crate::reducer::Reducer;
use std::ops::DerefMut;

/// Where the launches of an algorithm go.
pub(super) trait Launcher {
    type Temporary<T: Element, const N: usize>: DerefMut<Target = View<T, N>>;

    fn queue(&self) -> &Queue;

    /// The algorithm must write each element before it reads it.
    fn temporary<T: Element, const N: usize>(&self, label: &str, shape: [usize; N]) -> Result<Self::Temporary<T, N>>;

    fn each<P: Policy>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()>;

    /// The device must have memory of its own.
    fn each_on_gpu<P: Policy>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()>;

    fn assign<T: Element>(&self, to: &mut View<T, 1>, from: &View<T, 1>) -> Result<()>;

    /// A scan whose total nobody needs.
    ///
    /// # Safety
    /// As for [`Queue::scan_into`].
    unsafe fn scan_only<const IN_PLACE: bool, T: Element>(
        &self,
        label: &str,
        len: usize,
        reducer: impl Reducer<T>,
        input: Kernel<usize, T, impl Body<usize, T>>,
        output: Kernel<(usize, T), (), impl Body<(usize, T), ()>>,
    ) -> Result<()>;

    fn scan_without_total<T: Element>(
        &self,
        label: &str,
        len: usize,
        reducer: impl Reducer<T>,
        input: Kernel<usize, T, impl Body<usize, T>>,
        output: Kernel<(usize, T), (), impl Body<(usize, T), ()>>,
    ) -> Result<()> {
        // SAFETY: the scan is not in place.
        unsafe { self.scan_only::<false, T>(label, len, reducer, input, output) }
    }
}

impl Launcher for Queue {
    type Temporary<T: Element, const N: usize> = Array<T, N>;

    fn queue(&self) -> &Queue {
        self
    }

    fn temporary<T: Element, const N: usize>(&self, label: &str, shape: [usize; N]) -> Result<Array<T, N>> {
        Array::unwritten(self, label, shape)
    }

    fn each<P: Policy>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()> {
        self.parallel_for(label, policy, kernel)
    }

    fn each_on_gpu<P: Policy>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()> {
        self.for_each_on_gpu(label, policy, kernel)
    }

    fn assign<T: Element>(&self, to: &mut View<T, 1>, from: &View<T, 1>) -> Result<()> {
        self.copy(to, from)
    }

    unsafe fn scan_only<const IN_PLACE: bool, T: Element>(
        &self,
        label: &str,
        len: usize,
        reducer: impl Reducer<T>,
        input: Kernel<usize, T, impl Body<usize, T>>,
        output: Kernel<(usize, T), (), impl Body<(usize, T), ()>>,
    ) -> Result<()> {
        let mut total = self.temporary(label, [])?;
        // SAFETY: as the caller promises.
        unsafe { self.scan_into::<IN_PLACE, _, _>(label, 0..len, reducer, &mut total, input, output) }
    }
}
