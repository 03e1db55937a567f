//! Lends arrays to other libraries, and borrows their memory.

use crate::array::allocation::{Allocation, Keeper};
use crate::array::raw::Space;
use crate::array::users::Work;
use crate::array::{Array, Shape, View};
use crate::backend::cpu;
use crate::error::{Error, Result};
use crate::language::Element;
use crate::queue::Queue;
use crate::sync::lock;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

/// Gives another library a queue's stream and the addresses of arrays, within [`Queue::foreign`].
pub struct Foreign<'a> {
    queue: &'a Queue,
    stream: *mut c_void,
    /// With whether each is written.
    uses: Vec<(&'a Allocation, bool)>,
}

/// What another library needs to work on one view, from [`Queue::with_raw`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawView<T, const N: usize> {
    /// The address of the first element, on the device.
    pub pointer: *mut T,
    /// As [`View::strides`] gives them.
    pub strides: [usize; N],
    /// As [`Foreign::stream`] gives it.
    pub stream: *mut c_void,
}

impl Queue {
    /// Lets another library, such as cuBLAS, put work on this queue.
    ///
    /// `work` asks for the address of each array that it needs, and gives those and the stream to the library. Granum
    /// then orders the library's work with all other uses of the arrays, as if it were a kernel. On a CPU there is no
    /// stream, and the library must be done when `work` returns. The example `cublas` has a whole program.
    ///
    /// If an earlier kernel on the queue can fault, this waits for it first.
    ///
    /// # Errors
    /// On OpenCL and `check`, whose memory no other code can reach; if earlier work failed; or whatever `work` returns.
    #[doc(alias = "getPtrNative")]
    pub fn foreign<'a, R>(&'a self, work: impl FnOnce(&mut Foreign<'a>) -> Result<R>) -> Result<R> {
        self.settle()?;
        work(&mut Foreign { queue: self, stream: self.stream()?, uses: Vec::new() })
    }

    /// As [`foreign`](Self::foreign), for work that reads or writes one view.
    pub fn with_raw<T: Element, R, const N: usize>(
        &self,
        view: &mut View<T, N>,
        work: impl FnOnce(RawView<T, N>) -> R,
    ) -> Result<R> {
        let strides = view.strides();
        self.foreign(|foreign| Ok(work(RawView { pointer: foreign.write(view)?, strides, stream: foreign.stream() })))
    }

    pub(super) fn stream(&self) -> Result<*mut c_void> {
        let device = self.device();
        let closed =
            || Error::invalid(format!("no other library can reach the memory of {device}; use CUDA, HIP or `cpu`"));
        self.backend().foreign_stream()?.ok_or_else(closed)
    }

    /// Prepares for elements in someone else's memory, which work on the stream may still be writing.
    pub(super) fn admit_memory<T>(&self, label: &str, start: *const T) -> Result<()> {
        self.stream()?;
        if start.is_null() || !start.is_aligned() {
            let needs = format!("it must not be null, and must be a multiple of {}", align_of::<T>());
            return Err(Error::invalid(format!("{label:?} cannot begin at the address {start:p}; {needs}")));
        }
        self.device().note_foreign_memory()?;
        self.backend().note_foreign_work();
        Ok(())
    }
}

impl<'a> Foreign<'a> {
    /// The queue's `CUstream`, which is also a `cudaStream_t`, its `hipStream_t`, or null on a CPU. Its card, with the
    /// primary context, is current on this thread. The stream lasts as long as the queue.
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }

    /// The address of the view's first element, for work on the stream to read. [`View::strides`] leads to the others.
    ///
    /// # Errors
    /// If the view is not in the memory of the queue's device, or work that writes it failed.
    pub fn read<T: Element, const N: usize>(&mut self, view: &'a View<T, N>) -> Result<*const T> {
        self.lend(view, false).map(<*mut T>::cast_const)
    }

    /// As [`read`](Self::read), for work that may also write the view's elements.
    pub fn write<T: Element, const N: usize>(&mut self, view: &'a mut View<T, N>) -> Result<*mut T> {
        self.lend(view, true)
    }

    /// The threads of a CPU's queue, or `None` on a GPU.
    pub fn threads(&self) -> Option<usize> {
        self.queue.backend().host_threads()
    }

    /// Runs `task` once for each number below `tasks`, and waits for all. A CPU's queue gives them to the threads that
    /// run its kernels, so a library that is called in this way needs none of its own. A GPU's uses all of the host's.
    ///
    /// # Errors
    /// If the threads cannot be started.
    ///
    /// # Panics
    /// If a task panics, once the others have ended.
    pub fn share(&self, tasks: usize, task: impl Fn(usize) + Sync) -> Result<()> {
        let failure = Mutex::new(None);
        cpu::share(self.threads(), tasks as u64, &|number| {
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| task(number as usize))) {
                *lock(&failure) = Some(payload);
            }
        })?;
        let failure = lock(&failure).take();
        failure.map_or(Ok(()), |payload| panic::resume_unwind(payload))
    }

    fn lend<T: Element, const N: usize>(&mut self, view: &'a View<T, N>, writes: bool) -> Result<*mut T> {
        let allocation = view.allocation();
        let on_host = || format!("this is the host's copy of {:?}; lend the array itself", view.label());
        if let Some(obstacle) =
            (view.raw.space == Space::Host).then(on_host).or_else(|| allocation.obstacle(self.queue))
        {
            return Err(Error::invalid(format!("cannot lend an array to another library: {obstacle}")));
        }
        allocation.acquire(self.queue, writes)?;
        view.ensure_intact()?;
        self.uses.push((allocation, writes));
        Ok(view.raw.start)
    }
}

/// Only [`Queue::foreign`] ever owns one, so this always runs.
impl Drop for Foreign<'_> {
    fn drop(&mut self) {
        self.queue.backend().note_foreign_work();
        let mut work = Work::last_on(self.queue);
        self.uses.iter().for_each(|(allocation, writes)| allocation.record(&mut work, *writes));
    }
}

impl<T: Element, const N: usize> View<T, N> {
    /// The elements in memory from one index of each axis to the next. That is 0 along a broadcast axis. Along a
    /// reversed one it is negative, and reads so `as isize`.
    pub fn strides(&self) -> [usize; N] {
        self.raw.strides
    }

    /// The address of the first element: on the host for a view from [`Array::host`], and otherwise on the device.
    /// This waits for nothing. To use an address on the device, get it from [`Queue::foreign`].
    pub fn as_ptr(&self) -> *const T {
        // On a CPU the address is good for reading. The scope of a launch that was held reports its failure.
        self.raw.release().ok();
        self.raw.start
    }
}

impl<T: Element, const N: usize> Array<T, N> {
    /// An array in memory that someone else owns on the device of `q`. For other strides, see
    /// [`ImportMut`](crate::ImportMut).
    ///
    /// Dropping the array frees nothing. It waits for the work on the array, and sends back the changes of `host_mut`.
    /// [`resize`](Self::resize) moves the array to memory of its own.
    ///
    /// # Errors
    /// If `start` is null or misaligned, or the device is one of OpenCL or `check`.
    ///
    /// # Safety
    /// - `start` must point to valid elements of this shape and layout in the device's memory, once the work so far on
    ///   the stream of `q` is done.
    /// - Until the array is dropped, the memory must stay allocated, and others may use it only through
    ///   [`Queue::foreign`].
    /// - On a GPU, an atomic on fewer than 4 bytes needs the whole aligned word around them to be allocated.
    #[doc(alias("MemoryUnmanaged", "createView"))]
    pub unsafe fn from_raw_parts(q: &Queue, label: &str, shape: impl Shape<N>, start: *mut T) -> Result<Self> {
        q.admit_memory(label, start)?;
        let allocate = |bytes| Ok(Allocation::at(q, label, start as u64, bytes, Keeper::Foreign));
        Self::around(q, label, shape.into_layout(), allocate)
    }
}

impl std::fmt::Debug for Foreign<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Foreign").field("queue", self.queue).finish_non_exhaustive()
    }
}
