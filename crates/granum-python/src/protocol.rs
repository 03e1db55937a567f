//! Asks an array of Python for its tensor, by DLPack's protocol.

use crate::error::Exception;
use crate::library::Library;
use crate::queues::Stream;
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::consumer::stream::{self, DlpackStream, StreamArg};
use dlpark::python::{ImportRequest, ImportedDlpack, from_dlpack};
use granum::Queue;
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use pyo3::{intern, prelude::*};
use std::ffi::c_void;

/// An array that has told its device.
pub(crate) struct Offer<'a, 'py> {
    label: &'a str,
    array: Bound<'py, PyAny>,
    request: ImportRequest<'py>,
    pub device: DLDevice,
}

impl<'a, 'py> Offer<'a, 'py> {
    pub fn new(label: &'a str, array: Bound<'py, PyAny>) -> PyResult<Self> {
        let request = ImportRequest::new(array.as_borrowed()).map_err(|cause| unshared(array.py(), label, cause))?;
        let Ok(device) = request.device() else {
            let class = array.get_type().fully_qualified_name()?;
            let remedy = match class.to_cow()?.ends_with("Tracer") {
                true => "within `jax.jit`, call this through `jax.pure_callback`",
                false => "make one with `asarray` of NumPy, PyTorch, CuPy or JAX",
            };
            return Err(PyTypeError::new_err(format!("{label:?} is a `{class}`, and must be an array; {remedy}")));
        };
        Ok(Offer { label, array, request, device })
    }

    fn is_on_gpu(&self) -> bool {
        [DLDeviceType::CUDA, DLDeviceType::ROCM].contains(&self.device.device_type)
    }

    /// The stream for work on the array. That is the default one if its library is known to be working there, and so to use
    /// and free the array in order with it. Any other stream may be destroyed, or be capturing a graph.
    pub fn stream(&self, library: Option<Library>) -> PyResult<Stream> {
        static STREAM_OF_CUPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = self.array.py();
        let array = self.array.as_borrowed();
        let is_default = match library.filter(|_| self.is_on_gpu()) {
            Some(Library::PyTorch) => ExchangeApi::from_object(array)?
                .is_some_and(|api| api.with_tensor_view_no_sync(array, |_, stream| stream.is_null()).unwrap_or(false)),
            Some(Library::CuPy) => {
                let current = STREAM_OF_CUPY.import(py, "cupy.cuda", "get_current_stream")?;
                current.call1((self.device.device_id,))?.getattr(intern!(py, "ptr"))?.extract::<usize>()? == 0
            }
            _ => false,
        };
        Ok(if is_default { Stream::Default } else { Stream::Own })
    }

    /// The producer makes the queue's later work wait for its own.
    pub fn take(self, queue: &Queue) -> PyResult<ImportedDlpack> {
        let py = self.array.py();
        let handle = queue.foreign(|foreign| Ok(foreign.stream())).map_err(Exception::from)?;
        let consumer = self.is_on_gpu().then_some(Consumer { queue, handle });
        let tensor = match self.request.import(consumer.as_ref().map(|consumer| consumer as _), None) {
            // The protocol's rule for a producer that is older than the argument `max_version`.
            Err(error) if error.is_instance_of::<PyTypeError>(py) => {
                let keywords = PyDict::new(py);
                // For CUDA the protocol calls the default stream 1.
                let least = usize::from(self.device.device_type == DLDeviceType::CUDA);
                keywords.set_item("stream", consumer.map(|_| handle.addr().max(least)))?;
                let capsule = self.array.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
                capsule.and_then(|capsule| from_dlpack(capsule.as_borrowed(), None, None))
            }
            outcome => outcome,
        };
        tensor.map_err(|cause| unshared(py, self.label, cause))
    }
}

/// Adds the label to a producer's refusal.
fn unshared(py: Python, label: &str, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
        return cause;
    }
    // PyTorch adds a trace of C++.
    let text = cause.value(py).to_string();
    let problem = format!("the library of {label:?} cannot share it ({})", text.lines().next().unwrap_or_default());
    let error = PyBufferError::new_err(format!("{problem}; pass a dense array of plain numbers"));
    error.set_cause(py, Some(cause));
    error
}

/// The stream of a queue on a GPU.
struct Consumer<'a> {
    queue: &'a Queue,
    handle: *mut c_void,
}

// SAFETY: the stream lasts as long as the queue, which is on the array's device.
unsafe impl DlpackStream for Consumer<'_> {
    fn as_python_arg(&self, _: Python, device: DLDevice) -> PyResult<StreamArg> {
        if device.device_type == DLDeviceType::ROCM { stream::rocm(self.handle) } else { Ok(stream::cuda(self.handle)) }
    }

    unsafe fn wait_for_producer(&self, _: DLDevice, producer: *mut c_void) -> PyResult<bool> {
        if producer != self.handle {
            // SAFETY: the caller gives a live stream of the array's device.
            unsafe { self.queue.wait_for_stream(producer) }.map_err(Exception::from)?;
        }
        Ok(true)
    }
}
