//! Brings the elements of views to where MPI can reach them, and back.

use crate::error::invalid;
use crate::gpu_support;
use crate::wire::Span;
use granum::__private::messages::{self, far_queue, is_host, reshape, reshape_mut};
use granum::__private::settings;
use granum::{Array, Element, Order, Queue, Result, View};

pub struct Staging {
    /// For buffers in the host's memory.
    pub host: Queue,
    /// The back end whose pointers MPI gets, if any. Those of the others go through pinned memory.
    direct: Option<&'static str>,
}

impl Staging {
    pub fn new(q: &Queue) -> Result<Staging> {
        let host = if is_host(q) { q.clone() } else { Queue::new(&"serial".parse()?)? };
        let is_direct = settings::mpi_device_pointers()? && !is_host(q);
        let direct = is_direct.then(|| direct_family(q)).transpose()?;
        Ok(Staging { host, direct })
    }

    /// Where a buffer for the view's elements belongs.
    pub fn queue_near<'a, T: Element, const N: usize>(&'a self, view: &'a View<T, N>) -> &'a Queue {
        far_queue(view).unwrap_or(&self.host)
    }

    /// A new buffer on the device of `q`. Every array that goes to [`source`](Self::source) or [`target`](Self::target)
    /// must come from here, because an MPI may be unable to share a GPU's usual memory with another process.
    ///
    /// # Safety
    /// No element may be read before it is written.
    pub unsafe fn buffer<T: Element>(&self, q: &Queue, label: &str, len: usize) -> Result<Array<T, 1>> {
        let allocate = if self.is_direct(q) { messages::unwritten_shareable } else { messages::unwritten };
        // SAFETY: as the caller promises.
        unsafe { allocate(q, label, len) }
    }

    /// The view's elements in row-major order, in a buffer of its own.
    pub fn pack<T: Element, const N: usize>(&self, view: &View<T, N>) -> Result<Array<T, 1>> {
        // SAFETY: there is no padding.
        unsafe { self.pack_padded(view, view.len()) }
    }

    /// As [`pack`](Self::pack), in a buffer of `len` elements, which must be enough.
    ///
    /// # Safety
    /// The padding must not be read until it is written.
    pub unsafe fn pack_padded<T: Element, const N: usize>(&self, view: &View<T, N>, len: usize) -> Result<Array<T, 1>> {
        // SAFETY: the copy writes all but the padding.
        let mut buffer = unsafe { self.buffer(self.queue_near(view), view.label(), len) }?;
        reshape_mut(&mut buffer, 0, view.shape(), Order::Right).copy_from(view).map(|()| buffer)
    }

    /// The view's elements, for MPI to read: in place if they are already packed on the host. The span lasts as long as
    /// the buffer and the borrow of the view.
    pub fn lend<T: Element, const N: usize>(&self, view: &View<T, N>) -> Result<(Span, Option<Array<T, 1>>)> {
        if let Some(span) = in_place(view) {
            return Ok((span, None));
        }
        self.pack(view).and_then(|buffer| Ok((self.source(&buffer)?, Some(buffer))))
    }

    /// As [`lend`](Self::lend), for MPI to write. The buffer, if there is one, is to be [unpacked](unpack).
    ///
    /// # Safety
    /// The buffer must not be read until all of it has been received.
    pub unsafe fn lend_mut<T: Element, const N: usize>(
        &self,
        view: &mut View<T, N>,
    ) -> Result<(Span, Option<Array<T, 1>>)> {
        if let Some(span) = in_place(view) {
            return messages::begin_write(view).map(|()| (span, None));
        }
        // SAFETY: as the caller promises.
        unsafe { self.room(self.queue_near(view), view.label(), view.len()) }.map(|(span, buffer)| (span, Some(buffer)))
    }

    /// A new buffer for MPI to write.
    ///
    /// # Safety
    /// As for [`target`](Self::target).
    pub unsafe fn room<T: Element>(&self, q: &Queue, label: &str, len: usize) -> Result<(Span, Array<T, 1>)> {
        // SAFETY: as the caller promises.
        unsafe { self.buffer(q, label, len).and_then(|mut buffer| Ok((self.target(&mut buffer)?, buffer))) }
    }

    /// Waits until MPI can read the buffer. The span lasts until the buffer is next written.
    pub fn source<T: Element>(&self, buffer: &Array<T, 1>) -> Result<Span> {
        let start = match self.direct_queue(buffer) {
            Some(q) => q.foreign(|foreign| foreign.read(buffer)).and_then(|start| q.fence().map(|()| start))?,
            None => buffer.host()?.as_ptr(),
        };
        Ok(Span::new(start, buffer.len()))
    }

    /// Waits until MPI can write the buffer. The span lasts until the buffer is next used.
    ///
    /// # Safety
    /// No element may be read until it has been received.
    pub unsafe fn target<T: Element>(&self, buffer: &mut Array<T, 1>) -> Result<Span> {
        let start = match self.direct_queue(buffer).cloned() {
            Some(q) => q.foreign(|foreign| foreign.write(buffer)).and_then(|start| q.fence().map(|()| start))?,
            // SAFETY: as the caller promises.
            None => unsafe { messages::overwrite_on_host(buffer) }?,
        };
        Ok(Span::new(start, buffer.len()))
    }

    fn direct_queue<'a, T: Element>(&self, buffer: &'a Array<T, 1>) -> Option<&'a Queue> {
        far_queue(buffer).filter(|q| self.is_direct(q))
    }

    fn is_direct(&self, q: &Queue) -> bool {
        self.direct == Some(messages::family(q.device()))
    }
}

/// The reverse of [`Staging::pack`].
pub fn unpack<T: Element, const N: usize>(view: &mut View<T, N>, buffer: &Array<T, 1>) -> Result<()> {
    view.copy_from(&reshape(buffer, 0, view.shape(), Order::Right))
}

/// The view's own memory, if that is the host's and is row-major without gaps.
fn in_place<T: Element, const N: usize>(view: &View<T, N>) -> Option<Span> {
    let mut axes = view.shape().into_iter().zip(view.strides()).rev().filter(|&(extent, _)| extent != 1);
    let len = axes.try_fold(1usize, |len, (extent, stride)| len.checked_mul(extent).filter(|_| stride == len))?;
    far_queue(view).is_none().then(|| Span::new(view.as_ptr(), len))
}

/// The back end of `q`, if MPI says that it takes its pointers.
fn direct_family(q: &Queue) -> Result<&'static str> {
    let device = q.device();
    let family = messages::family(device);
    if gpu_support::takes_pointers(family) {
        return Ok(family);
    }
    let problem =
        format!("GRANUM_MPI_DEVICE_POINTERS is on, but this MPI does not say that it takes the pointers of {device}");
    let remedy = "unset it, or use an MPI that was built for the GPU (on a Cray, set MPICH_GPU_SUPPORT_ENABLED=1)";
    Err(invalid(format!("{problem}; {remedy}")))
}
