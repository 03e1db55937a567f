//! The arrays that a function returns.

use crate::error::Exception;
use crate::library::Library;
use crate::queues::{Stream, copy_if_elsewhere, queue_on};
use dlpark::ffi::DLDevice;
use dlpark::python::{DlpackExporter, ExportRequest, export_dlpack};
use dlpark::{DlpackFlags, legacy, versioned};
use granum::{Array, Device, DlpackElement};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::{intern, prelude::*};
use std::sync::{Mutex, PoisonError};
use std::{any::type_name, fmt::Display};

/// An array for a function to return, alone or in whatever PyO3 converts. [`Call::output`](crate::Call::output) makes
/// it.
pub struct Out<T, const N: usize> {
    pub(crate) array: Array<T, N>,
    pub(crate) caller: Option<(Library, Device)>,
}

impl<'py, T: DlpackElement, const N: usize> IntoPyObject<'py> for Out<T, N> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let Out { array, caller } = self;
        let moved = || -> granum::Result<_> {
            let (library, device) = caller.map_or_else(|| "cpu".parse().map(|cpu| (Library::NumPy, cpu)), Ok)?;
            let queue = queue_on(&device, Stream::Own)?;
            let array = copy_if_elsewhere(&queue, &array)?.unwrap_or(array);
            queue.fence().map(|()| (library, array))
        };
        let (library, array) = py.detach(moved).map_err(Exception::from)?;
        let device = array.device().to_dlpack().expect("Python's arrays are where DLPack reaches");
        let bytes = array.len() * size_of::<T>();
        let parcel = Parcel { device, array: Mutex::new(Some(Box::new(array))) };
        let module = library.module();
        let refusal = |how: &dyn Display| {
            let problem = format!("{module} cannot take a result of `{}` ({how})", type_name::<T>());
            PyTypeError::new_err(format!("{problem}; return another type{}", library.advice_on_types()))
        };
        let taken = py.import(module)?.call_method1(intern!(py, "from_dlpack"), (parcel,));
        let taken = taken.map_err(|cause| refusal(cause.value(py)))?;
        // By default JAX cuts numbers to 32 bits.
        if library == Library::Jax && taken.getattr(intern!(py, "nbytes"))?.extract::<usize>()? != bytes {
            return Err(refusal(&format_args!("it would hold {}", taken.getattr(intern!(py, "dtype"))?)));
        }
        Ok(taken)
    }
}

/// An array of any type and rank.
trait Export: Send {
    fn legacy(self: Box<Self>) -> granum::Result<legacy::Dlpack>;

    fn versioned(self: Box<Self>) -> granum::Result<versioned::Dlpack>;
}

impl<T: DlpackElement, const N: usize> Export for Array<T, N> {
    fn legacy(self: Box<Self>) -> granum::Result<legacy::Dlpack> {
        self.into_dlpack()
    }

    fn versioned(self: Box<Self>) -> granum::Result<versioned::Dlpack> {
        self.into_dlpack()
    }
}

/// What a library's `from_dlpack` gets. It gives its array once.
#[pyclass(frozen, module = "granum")]
struct Parcel {
    device: DLDevice,
    array: Mutex<Option<Box<dyn Export>>>,
}

#[pymethods]
impl Parcel {
    fn __dlpack_device__(&self) -> (u32, i32) {
        self.device.into()
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        export_dlpack(self, py, ExportRequest::parse(stream, max_version, dl_device, copy)?)
    }
}

impl Parcel {
    fn take(&self) -> PyResult<Box<dyn Export>> {
        let array = self.array.lock().unwrap_or_else(PoisonError::into_inner).take();
        array.ok_or_else(|| PyBufferError::new_err("this result has been taken"))
    }
}

impl DlpackExporter for Parcel {
    fn device(&self) -> DLDevice {
        self.device
    }

    fn flags(&self) -> DlpackFlags {
        DlpackFlags::empty()
    }

    /// The work on the array is over, so it is ready for any stream.
    fn prepare_export(&self, _: Python, _: &ExportRequest) -> PyResult<()> {
        Ok(())
    }

    fn export_legacy(&self, _: Python) -> PyResult<legacy::Dlpack> {
        Ok(self.take()?.legacy().map_err(Exception::from)?)
    }

    fn export_versioned(&self, _: Python) -> PyResult<versioned::Dlpack> {
        Ok(self.take()?.versioned().map_err(Exception::from)?)
    }
}
