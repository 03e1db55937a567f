//! One call from Python: its arrays come in, and its kernels run without the GIL.

use crate::error::{Exception, Result};
use crate::interrupt;
use crate::library::Library;
use crate::output::Out;
use crate::protocol;
use crate::queues::{Stream, automatic_device, chosen_device, queue_on};
use dlpark::python::ImportedDlpack;
use granum::{Array, Device, DlpackElement, Queue};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The first parameter of [`run!`](crate::run). It dereferences to the [`Queue`] that runs the kernels.
///
/// That is on the device of the arrays, or on that of [`Queue::auto`] if there are none. If `run!` or else
/// `GRANUM_DEVICE` names a device, the queue is on that one, and arrays that are elsewhere are copied there and back.
#[derive(Debug)]
pub struct Call {
    queue: Queue,
    /// Where results go, unless that is to NumPy.
    caller: Option<(Library, Device)>,
}

impl Deref for Call {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl Call {
    /// Makes an array a result for Python. It becomes one of the library and on the device of the first array among the
    /// arguments, or one of NumPy if there is none.
    pub fn output<T: DlpackElement, const N: usize>(&self, array: Array<T, N>) -> Out<T, N> {
        Out { array, caller: self.caller.clone() }
    }

    /// Gives the body a function of its own, for `return` to leave. Its faults come before any array is copied back.
    #[doc(hidden)]
    pub fn run<R>(&self, body: impl FnOnce(&Call) -> Result<R>) -> Result<R> {
        let result = body(self)?;
        self.queue.settle()?;
        Ok(result)
    }
}

/// The arrays of a call, while they are being imported.
pub struct Arguments<'py> {
    pub(crate) py: Python<'py>,
    /// The device for the kernels, unless that is left to the arrays.
    chosen: Option<Device>,
    first: Option<First>,
    /// Whether the libraries of all arrays so far work on the default stream of a GPU.
    has_one_stream: bool,
}

/// The first array, which the others must be with.
struct First {
    label: String,
    library: Option<Library>,
    stream: Stream,
    queue: Queue,
}

impl<'py> Arguments<'py> {
    /// `device` is the one that `run!` names.
    pub fn new(py: Python<'py>, device: Option<Device>) -> Result<Self> {
        let chosen = if device.is_some() { device } else { chosen_device()? };
        Ok(Arguments { py, chosen, first: None, has_one_stream: true })
    }

    /// The array's tensor, and the queue on which that is ready.
    pub(crate) fn tensor(
        &mut self,
        label: &str,
        array: &Bound<PyAny>,
        writes: bool,
    ) -> Result<(ImportedDlpack, &Queue)> {
        let library = Library::of(array)?;
        let array = library.map_or_else(|| Ok(array.clone()), |library| library.admit(label, array, writes))?;
        let offer = protocol::Offer::new(label, array)?;
        let unreachable = |error| PyValueError::new_err(format!("{label:?} cannot be used where it is: {error}"));
        let device = Device::from_dlpack(offer.device).map_err(unreachable)?;
        let like_first = self.first.as_ref().filter(|first| first.library == library).map(|first| first.stream);
        let stream = like_first.map_or_else(|| offer.stream(library), Ok)?;
        self.has_one_stream &= stream == Stream::Default;
        let first = match self.first.take() {
            Some(first) => first,
            None => {
                // The host's memory is that of several devices.
                let chosen = self.chosen.as_ref().filter(|chosen| chosen.to_dlpack() == device.to_dlpack());
                First { label: label.into(), library, stream, queue: queue_on(chosen.unwrap_or(&device), stream)? }
            }
        };
        let First { label: other, queue, .. } = self.first.insert(first);
        if queue.device().to_dlpack() != device.to_dlpack() {
            let problem = format!("{label:?} is on {device}, and {other:?} on {}", queue.device());
            return Err(PyValueError::new_err(format!("{problem}; move all arrays of a call to one device")).into());
        }
        Ok((offer.take(queue)?, queue))
    }

    /// Does the work without the GIL. It waits for the kernels, unless the libraries' later work follows them anyway.
    pub fn run<R: Send>(self, work: impl FnOnce(&Call) -> Result<R> + Send) -> PyResult<R> {
        let own = self.first.as_ref().map(|first| &first.queue);
        let is_in_place = |own: &&Queue| self.chosen.as_ref().is_none_or(|chosen| chosen == own.device());
        let in_place = own.filter(is_in_place);
        let queue = || match (in_place, &self.chosen) {
            (Some(own), _) => Ok(own.clone()),
            (None, Some(chosen)) => queue_on(chosen, Stream::Own),
            (None, None) => queue_on(&automatic_device()?, Stream::Own),
        };
        let is_ordered = in_place.is_some() && self.has_one_stream;
        let caller = self.first.as_ref().and_then(|first| Some((first.library?, first.queue.device().clone())));
        let call = Call { queue: queue().map_err(Exception::from)?, caller };
        let finish = || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&call)));
            // After an error or a panic too, or else a fault would be left for the next call.
            let finished = match in_place {
                Some(queue) if is_ordered => queue.settle(),
                Some(queue) => queue.fence(),
                None => call.queue.fence().and(own.map_or(Ok(()), Queue::fence)),
            };
            outcome.map(|result| finished.map_err(Exception::from).and(result))
        };
        let outcome = self.py.detach(|| interrupt::watch(finish))?;
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))?)
    }
}
