//! Tensors of other libraries, as imports.

use super::element::{DlpackElement, inner_shape};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::interop::import::{Import, ImportMut, Parts};
use crate::queue::Queue;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase, tensor::compact_strides};

impl<T: DlpackElement, const N: usize> Import<T, N> {
    /// Imports a tensor with no copy, and keeps it until the import is dropped and the work on it is over. This needs the
    /// feature `dlpark-0_10`.
    ///
    /// # Errors
    /// If the tensor has another type, rank or device, or as [`from_raw_parts`](Self::from_raw_parts). Nothing is
    /// converted.
    ///
    /// # Safety
    /// As for `from_raw_parts`. So either give the tensor's producer the stream of `q`, which [`Queue::foreign`] tells,
    /// or call [`Queue::wait_for_stream`] with the producer's.
    pub unsafe fn from_dlpack<M: ManagedTensorBase + 'static>(
        q: &Queue,
        label: &str,
        tensor: Managed<M>,
    ) -> Result<Self> {
        let parts = parts(q, label, &tensor)?;
        // SAFETY: as the caller promises.
        unsafe { Parts { lease: Some(Box::new(tensor)), ..parts }.for_reading(q, label) }
    }

    /// As [`from_dlpack`](Self::from_dlpack), but the caller keeps the tensor. On a queue that is on the producer's
    /// [stream](Queue::from_stream), dropping the import then waits for nothing.
    ///
    /// # Safety
    /// As there, and the tensor's memory must last as [`from_raw_parts`](Self::from_raw_parts) asks.
    pub unsafe fn from_dlpack_ref<M: ManagedTensorBase>(q: &Queue, label: &str, tensor: &Managed<M>) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { parts(q, label, tensor)?.for_reading(q, label) }
    }
}

impl<T: DlpackElement, const N: usize> ImportMut<T, N> {
    /// As [`Import::from_dlpack`].
    ///
    /// # Errors
    /// Also if the tensor is read-only, or is a copy whose changes its producer would not see.
    ///
    /// # Safety
    /// As there, and as for [`from_raw_parts`](Self::from_raw_parts).
    pub unsafe fn from_dlpack<M: ManagedTensorBase + 'static>(
        q: &Queue,
        label: &str,
        tensor: Managed<M>,
    ) -> Result<Self> {
        let parts = writable_parts(q, label, &tensor)?;
        // SAFETY: as the caller promises.
        unsafe { Parts { lease: Some(Box::new(tensor)), ..parts }.for_writing(q, label) }
    }

    /// As [`Import::from_dlpack_ref`], with the errors of [`from_dlpack`](Self::from_dlpack).
    ///
    /// # Safety
    /// As for both.
    pub unsafe fn from_dlpack_ref<M: ManagedTensorBase>(q: &Queue, label: &str, tensor: &Managed<M>) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { writable_parts(q, label, tensor)?.for_writing(q, label) }
    }
}

fn writable_parts<T: DlpackElement, const N: usize, M: ManagedTensorBase>(
    q: &Queue,
    label: &str,
    tensor: &Managed<M>,
) -> Result<Parts<T, N>> {
    if tensor.flags().contains(DlpackFlags::READ_ONLY) {
        return Err(Error::invalid(format!("{label:?} is read-only, and would be written; pass a copy")));
    } else if tensor.flags().contains(DlpackFlags::IS_COPIED) {
        let problem = format!("{label:?} was copied on its way here, so what is written to it would be lost");
        return Err(Error::invalid(format!("{problem}; pass an array that its library can share")));
    }
    parts(q, label, tensor)
}

fn parts<T: DlpackElement, const N: usize, M: ManagedTensorBase>(
    q: &Queue,
    label: &str,
    managed: &Managed<M>,
) -> Result<Parts<T, N>> {
    let malformed = |error| Error::invalid(format!("{label:?} is no valid tensor of DLPack: {error}"));
    let tensor = managed.validate().map_err(malformed)?;
    let device = Device::from_dlpack(tensor.device())?;
    if device.to_dlpack() != q.device().to_dlpack() {
        let problem = format!("{label:?} is on {device}, not on {}", q.device());
        return Err(Error::invalid(format!("{problem}; move it there, or use a queue of its own device")));
    }
    T::check_tensor(label, &tensor, N)?;

    let inner = inner_shape::<T>();
    let shape = tensor.shape();
    // CuPy divides a negative number of bytes as if it were unsigned. Such a stride is right once the address wraps.
    let bytes = size_of::<T::Leaf>() as i64;
    let wrapped = |stride: &i64| stride.wrapping_mul(bytes) / bytes;
    let strides: Vec<_> = tensor.strides_or_compact().map_err(malformed)?.iter().map(wrapped).collect();
    let dense = compact_strides(&inner).map_err(malformed)?;
    let scalars = inner.iter().product::<i64>().max(1);
    let fits = |axis: usize| if axis < N { strides[axis] % scalars == 0 } else { strides[axis] == dense[axis - N] };
    if tensor.num_elements() > 0 && (0..shape.len()).any(|axis| shape[axis] > 1 && !fits(axis)) {
        let remedy = "keep it row-major without gaps, or take it as an array of numbers with all its axes";
        let problem = format!("{label:?} has the strides {strides:?}, which do not step between whole elements");
        return Err(Error::invalid(format!("{problem} of shape {inner:?}; {remedy}")));
    }
    Ok(Parts {
        shape: std::array::from_fn(|axis| shape[axis] as usize),
        strides: std::array::from_fn(|axis| (strides[axis] / scalars) as isize),
        start: tensor.data_ptr().wrapping_byte_add(tensor.byte_offset() as usize).cast_mut().cast(),
        lease: None,
    })
}
