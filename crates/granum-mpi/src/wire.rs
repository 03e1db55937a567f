//! The calls of MPI that move bytes.
//!
//! A receive must never match a longer message. The standard makes that an error, but between the ranks of one node
//! Open MPI 4.1 first writes the whole message past the end of the buffer. So ranks agree on sizes before they move
//! data, on communicators that nothing else uses.

use mpi::datatype::{Equivalence, UncommittedDatatypeRef, UserDatatype};
use mpi::ffi::{self, MPI_Datatype, MPI_Request};
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::{Address, point_to_point::Source, raw::AsRaw};
use std::ffi::{c_int, c_void};

/// The tags that every MPI has.
pub const TAGS: u16 = 1 << 15;
/// The most that MPI counts.
pub const MOST_COUNTED: usize = c_int::MAX as usize;

/// Memory that MPI can reach.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: *mut u8,
    pub bytes: usize,
}

impl Span {
    pub fn new<T>(start: *const T, len: usize) -> Span {
        Span { start: start.cast_mut().cast(), bytes: len * size_of::<T>() }
    }

    pub fn part(self, first: usize, bytes: usize) -> Span {
        assert!(first + bytes <= self.bytes);
        Span { start: self.start.wrapping_add(first), bytes }
    }
}

/// Which bytes from some address on make a message.
pub struct Extent {
    count: c_int,
    /// `None` for bytes. MPI keeps a datatype for as long as an operation uses it.
    datatype: Option<UserDatatype>,
}

impl Extent {
    pub fn contiguous(bytes: usize) -> Extent {
        const CHUNK: usize = 1 << 30;
        if let Ok(count) = c_int::try_from(bytes) {
            return Extent { count, datatype: None };
        }
        let byte = u8::equivalent_datatype();
        let rest = bytes % CHUNK;
        let chunk = UserDatatype::contiguous(CHUNK as c_int, &byte);
        let counts = [bytes / CHUNK, rest].map(|count| count as c_int);
        let offsets = [0, (bytes - rest) as Address];
        let types: [UncommittedDatatypeRef; 2] = [(&chunk).into(), byte.into()];
        Extent { count: 1, datatype: Some(UserDatatype::structured(&counts, &offsets, &types)) }
    }

    /// Boxes one after another. They must not have more than [`MOST_COUNTED`] bytes in all.
    pub fn boxes(boxes: &[Runs]) -> Extent {
        let describe = |Runs { bytes, axes, .. }: &Runs| {
            let run = UserDatatype::contiguous(*bytes as c_int, &u8::equivalent_datatype());
            axes.iter().fold(run, |inner, &(extent, stride)| {
                UserDatatype::heterogeneous_vector(extent as c_int, 1, stride as Address, &inner)
            })
        };
        let types: Vec<_> = boxes.iter().map(describe).collect();
        let types: Vec<_> = types.iter().map(UserDatatype::as_ref).collect();
        let offsets: Vec<_> = boxes.iter().map(|runs| runs.offset as Address).collect();
        Extent { count: 1, datatype: Some(UserDatatype::structured(&vec![1; boxes.len()], &offsets, &types)) }
    }

    fn datatype(&self) -> MPI_Datatype {
        self.datatype.as_ref().map_or_else(|| u8::equivalent_datatype().as_raw(), AsRaw::as_raw)
    }
}

/// A box of bytes.
pub struct Runs {
    pub offset: usize,
    /// In each run.
    pub bytes: usize,
    /// The extent and the stride of each axis along which the runs repeat, fastest first.
    pub axes: Vec<(usize, usize)>,
}

/// Operations that have begun.
#[derive(Default)]
pub struct Requests(Vec<MPI_Request>);

impl Requests {
    /// Lets MPI work, and says whether all are complete.
    pub fn test(&mut self) -> bool {
        let mut are_done = 0;
        // SAFETY: each request is one that MPI made, and has not completed.
        unsafe { ffi::MPI_Testall(self.count(), self.0.as_mut_ptr(), &mut are_done, ffi::RSMPI_STATUSES_IGNORE) };
        if are_done != 0 {
            self.0.clear();
        }
        are_done != 0
    }

    /// Waits for all, and for nothing else. Outside [`crate::progress`] that could starve a receive.
    pub fn block(&mut self) {
        // SAFETY: as in `test`.
        unsafe { ffi::MPI_Waitall(self.count(), self.0.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE) };
        self.0.clear();
    }

    fn count(&self) -> c_int {
        self.0.len() as c_int
    }

    fn room(&mut self) -> *mut MPI_Request {
        // SAFETY: the constant is never written.
        self.0.push_mut(unsafe { ffi::RSMPI_REQUEST_NULL })
    }
}

/// A communicator of our own. Its errors end the job, so no call here returns one.
pub struct Channel(SimpleCommunicator);

/// Each of these is unsafe in one way. The memory must stay valid until the operation is complete. Meanwhile nothing
/// else may write it, or read what is received. The other ranks must give the same sizes.
#[allow(clippy::missing_safety_doc, reason = "they share one")]
impl Channel {
    pub unsafe fn start_send(&self, to: usize, tag: u16, start: *mut u8, extent: &Extent, requests: &mut Requests) {
        let count = extent.count;
        let datatype = extent.datatype();
        let raw = self.0.as_raw();
        // SAFETY: as the caller promises.
        unsafe { ffi::MPI_Isend(start.cast(), count, datatype, to as c_int, tag.into(), raw, requests.room()) };
    }

    pub unsafe fn start_receive(
        &self,
        from: usize,
        tag: u16,
        start: *mut u8,
        extent: &Extent,
        requests: &mut Requests,
    ) {
        let count = extent.count;
        let datatype = extent.datatype();
        let raw = self.0.as_raw();
        // SAFETY: as the caller promises.
        unsafe { ffi::MPI_Irecv(start.cast(), count, datatype, from as c_int, tag.into(), raw, requests.room()) };
    }

    pub unsafe fn start_send_span(&self, to: usize, tag: u16, span: Span, requests: &mut Requests) {
        // SAFETY: as the caller promises.
        unsafe { self.start_send(to, tag, span.start, &Extent::contiguous(span.bytes), requests) }
    }

    pub unsafe fn start_receive_span(&self, from: usize, tag: u16, span: Span, requests: &mut Requests) {
        // SAFETY: as the caller promises.
        unsafe { self.start_receive(from, tag, span.start, &Extent::contiguous(span.bytes), requests) }
    }

    /// `all` has room for `mine` from each rank.
    pub unsafe fn start_all_gather(&self, mine: Span, all: *mut u8, requests: &mut Requests) {
        let extent = Extent::contiguous(mine.bytes);
        let count = extent.count;
        let datatype = extent.datatype();
        let raw = self.0.as_raw();
        let mine = mine.start.cast();
        let all = all.cast();
        // SAFETY: as the caller promises.
        unsafe { ffi::MPI_Iallgather(mine, count, datatype, all, count, datatype, raw, requests.room()) };
    }

    // The rest block, because MPIs that take device pointers do so in blocking collectives only. They follow an
    // agreement, which shows that no rank is waiting for anything else.

    pub unsafe fn all_gather(&self, mine: Span, all: Span) {
        // SAFETY: as the caller promises.
        unsafe { self.between_all(ffi::MPI_Allgather, mine, all) }
    }

    /// Each rank gets its share of `mine`, in the order of the ranks.
    pub unsafe fn all_to_all(&self, mine: Span, shares: Span) {
        // SAFETY: as the caller promises.
        unsafe { self.between_all(ffi::MPI_Alltoall, mine, shares) }
    }

    unsafe fn between_all(&self, collective: BetweenAll, from: Span, to: Span) {
        let extent = Extent::contiguous(to.bytes / self.size());
        let count = extent.count;
        let datatype = extent.datatype();
        // SAFETY: as the caller promises.
        unsafe { collective(from.start.cast(), count, datatype, to.start.cast(), count, datatype, self.0.as_raw()) };
    }

    pub unsafe fn broadcast(&self, root: usize, span: Span) {
        let extent = Extent::contiguous(span.bytes);
        // SAFETY: as the caller promises.
        unsafe { ffi::MPI_Bcast(span.start.cast(), extent.count, extent.datatype(), root as c_int, self.0.as_raw()) };
    }
}

type BetweenAll =
    unsafe extern "C" fn(*const c_void, c_int, MPI_Datatype, *mut c_void, c_int, MPI_Datatype, ffi::MPI_Comm) -> c_int;

/// Making one is collective.
impl Channel {
    pub fn like(communicator: &(impl Communicator + ?Sized)) -> Channel {
        let channel = Channel(communicator.duplicate());
        // SAFETY: both are valid handles.
        unsafe { ffi::MPI_Comm_set_errhandler(channel.0.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
        channel
    }

    pub fn duplicate(&self) -> Channel {
        Channel(self.0.duplicate())
    }

    /// The ranks that share this one's memory.
    pub fn node(&self) -> SimpleCommunicator {
        self.0.split_shared(0)
    }

    /// The source and the tag of a message that no receive has matched.
    pub fn unclaimed(&self) -> Option<(usize, u16)> {
        self.0.any_process().immediate_probe().map(|status| (status.source_rank() as usize, status.tag() as u16))
    }

    pub fn rank(&self) -> usize {
        self.0.rank() as usize
    }

    pub fn size(&self) -> usize {
        self.0.size() as usize
    }
}

pub fn start_barrier(communicator: &(impl Communicator + ?Sized)) -> Requests {
    let mut requests = Requests::default();
    // SAFETY: the handle is valid, and a barrier uses no memory.
    unsafe { ffi::MPI_Ibarrier(communicator.as_raw(), requests.room()) };
    requests
}

/// Whether MPI lets this thread call it, whatever the other threads do.
pub fn may_call_here() -> bool {
    let mut is_main = 0;
    // SAFETY: any thread may ask this.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    is_main != 0 || mpi::environment::threading_support() == mpi::Threading::Multiple
}
