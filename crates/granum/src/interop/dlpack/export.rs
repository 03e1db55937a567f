//! Arrays as tensors for other libraries.

use super::element::{DlpackElement, Typed, inner_shape};
use crate::array::raw::Raw;
use crate::array::{Array, Slice, View};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::queue::Queue;
use crate::work::ForeignOrder;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase, metadata::Dynamic, tensor::compact_strides, versioned};
use std::{ffi::c_void, fmt::Display, sync::Arc};

/// What a tensor keeps alive.
struct Exported<A> {
    queue: Queue,
    _array: A,
}

/// A consumer may release a tensor while its kernels still use it, and does not say on which streams.
impl<A> Drop for Exported<A> {
    fn drop(&mut self) {
        // SAFETY: the array has been lent, and the order has no handle. A device that fails here runs nothing more.
        unsafe { self.queue.backend().order_with_foreign(ForeignOrder::AfterDevice) }.ok();
    }
}

/// These need the feature `dlpark-0_10`. None copies the elements. When the consumer releases a tensor on a GPU, the
/// host waits for all streams of that, as `cudaFree` does.
///
/// # Errors
/// If the device is one of OpenCL or `check`, or work on the array failed.
impl<T: Element, const N: usize> Array<T, N> {
    /// Gives the array to another library, which may write it. This waits for the work on it.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// let q = Queue::new(&"cpu".parse()?)?;
    /// let points = Array::full(&q, "points", [5], [0.0f32; 3])?;
    /// let tensor: dlpark::versioned::Dlpack = points.into_dlpack()?;
    /// assert_eq!(tensor.validate().unwrap().shape(), [5, 3]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn into_dlpack<M: ManagedTensorBase>(self) -> Result<Managed<M>>
    where
        T: DlpackElement,
    {
        self.give(Queue::fence)
    }

    /// As [`into_dlpack`](Self::into_dlpack), but the consumer's stream waits in the host's place.
    ///
    /// # Safety
    /// As for [`Queue::precede_stream`].
    pub unsafe fn into_dlpack_on<M: ManagedTensorBase>(self, stream: *mut c_void) -> Result<Managed<M>>
    where
        T: DlpackElement,
    {
        // SAFETY: as the caller promises.
        self.give(|queue| unsafe { queue.precede_stream(stream) })
    }

    fn give<M: ManagedTensorBase>(mut self, make_ready: impl FnOnce(&Queue) -> Result<()>) -> Result<Managed<M>>
    where
        T: DlpackElement,
    {
        let queue = self.allocation().queue.clone();
        queue.foreign(|foreign| foreign.write(&mut self).map(drop))?;
        make_ready(&queue)?;
        // SAFETY: the tensor owns the array.
        unsafe { describe(self.raw, DlpackFlags::empty(), Exported { queue, _array: self }) }
    }

    /// Lets another library read the view that `part` makes of the array, such as a slice, a transpose or one field.
    /// The tensor is marked read-only, and holds a clone of the `Arc`. This waits for the work on the array.
    pub fn share_dlpack<U: DlpackElement, const M: usize>(
        self: &Arc<Self>,
        part: impl FnOnce(&View<T, N>) -> Slice<'_, U, M>,
    ) -> Result<versioned::Dlpack> {
        let part = part(self);
        if (*part).raw.origin != self.raw.origin {
            let problem = format!("cannot share a view of {:?} as a part of {:?}", part.label(), self.label());
            return Err(Error::invalid(format!("{problem}; make the view from the closure's argument")));
        }
        let queue = self.allocation().queue.clone();
        queue.foreign(|foreign| foreign.read(&part).map(drop))?;
        queue.fence()?;
        // SAFETY: the array cannot change or end while the tensor shares it.
        unsafe { describe((*part).raw, DlpackFlags::READ_ONLY, Exported { queue, _array: self.clone() }) }
    }
}

/// # Safety
/// The keeper must keep the view valid, for the uses that the flags allow.
unsafe fn describe<T: DlpackElement, const N: usize, M: ManagedTensorBase>(
    view: Raw<T, N>,
    flags: DlpackFlags,
    keeper: Exported<impl Send>,
) -> Result<Managed<M>> {
    let label = View::of(&view).label().to_owned();
    let unfit = |error: &dyn Display| Error::invalid(format!("DLPack cannot describe {label:?}: {error}"));
    let device = keeper.queue.device().to_dlpack().expect("the array has been lent");
    let inner = inner_shape::<T>();
    let scalars: i64 = inner.iter().product();
    let shape: Vec<_> = view.shape.into_iter().chain(inner.iter().map(|&extent| extent as usize)).collect();
    let mut strides: Vec<_> = view.strides.iter().map(|&stride| (stride as i64).wrapping_mul(scalars)).collect();
    strides.extend(compact_strides(&inner).map_err(|error| unfit(&error))?);

    let mut tensor = Dynamic::new(shape, strides).initialize_as(Box::new(keeper)).map_err(|error| unfit(&error))?;
    tensor.set_data(view.start.cast()).set_dtype(T::Leaf::DATA_TYPE).set_device(device);
    tensor.set_flags(flags).map_err(|error| unfit(&error))?;
    // SAFETY: the description is that of the view, which the keeper keeps valid.
    Ok(unsafe { tensor.finish() })
}
