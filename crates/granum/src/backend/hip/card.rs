//! Finds the cards, and holds what the streams of one share.

use super::runtime::{self, HOST_MAPPED_COHERENT, Handle, NO_DEVICE, Properties, Runtime};
use super::stream::RawStream;
use crate::backend::gpu::card::{AMD, Cards, Class, Facts, Found};
use crate::backend::gpu::{Pool, Rtc};
use crate::backend::if_room;
use crate::backend::spare::{Cache, Source};
use crate::error::Result;
use crate::loader::Missing;
use granum_ir::legalise::{MAX_THREADS, Target};
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs::File, io};

/// HIP's vote among the threads of a block takes some of the memory on the chip.
const VOTE_BYTES: usize = 1024;

pub(crate) struct Card {
    pub(super) facts: Facts,
    pub(super) compiler: Rtc,
    pub(super) runtime_version: c_int,
    pub(super) pool: Pool<RawStream>,
    pub(super) pinned: Cache,
    pub(super) pinned_source: Pinned,
    pub(super) context: Context,
    /// Whether an array has ever been made of memory that is not Granum's.
    pub(super) has_foreign_memory: AtomicBool,
}

/// One card in the runtime, which is also the source of its memory.
#[derive(Clone, Copy)]
pub(super) struct Context {
    runtime: &'static Runtime,
    number: c_int,
}

/// The source of pinned memory.
pub(super) struct Pinned(Context);

pub(crate) static CARDS: Cards<Card> = Cards::new("hip", find);

fn find() -> Found<Card> {
    let runtime = &*Box::leak(Box::new(Runtime::find()?));
    let mut count = 0;
    // SAFETY: the runtime starts itself, and writes the count.
    let status = unsafe { (runtime.hipGetDeviceCount)(&mut count) };
    if status != 0 {
        let problem = runtime.error(status).to_string();
        let is_absent = status == NO_DEVICE && !is_locked_out();
        let remedy = "see that `rocminfo` shows a GPU, which takes the amdgpu driver and access to /dev/kfd";
        return Err(if is_absent { Missing::Absent(problem) } else { Missing::Broken(problem) }.advising(remedy));
    }
    Ok((0..count).map(|number| Card::new(Context { runtime, number })).collect())
}

/// The runtime also says that there is no device if the user is not in the group that may open it.
fn is_locked_out() -> bool {
    File::open("/dev/kfd").is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Makes the card's later launches right for memory of any kind.
pub(crate) fn note_foreign_memory(number: usize) -> Result<()> {
    CARDS.get(number).map(|card| card.has_foreign_memory.store(true, Relaxed))
}

impl AsRef<Facts> for Card {
    fn as_ref(&self) -> &Facts {
        &self.facts
    }
}

impl Card {
    fn new(context @ Context { runtime, number }: Context) -> Result<Card> {
        // SAFETY: the card exists, and both outputs are plain numbers and bytes.
        let (about, runtime_version): (Properties, _) = unsafe {
            let about = runtime.output(|about| (runtime.hipGetDevicePropertiesR0600)(about, number))?;
            (about, runtime.output(|version| (runtime.hipRuntimeGetVersion)(version))?)
        };
        let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy();
        let target = Target {
            warp: about.warp as usize,
            processors: about.processors as usize,
            most_threads: MAX_THREADS.min(about.most_threads as usize),
            chip_bytes: about.chip_bytes.saturating_sub(VOTE_BYTES),
            local_bytes: Target::amd_local_bytes(about.warp as usize),
            adds_floats: true,
            is_fair: true,
            always_votes: false,
            lacks: &[],
            watches_for_races: false,
        };
        let facts = Facts {
            name: format!("{} ({})", text(&about.name), text(&about.architecture)),
            class: if about.is_integrated == 0 { Class::Discrete } else { Class::Integrated },
            target,
            memory_bytes: about.memory_bytes,
            largest_array: about.memory_bytes,
            platform: 0,
            vendor: AMD,
            slot: Some([about.domain, about.bus, about.device]),
        };
        Ok(Card {
            facts,
            compiler: runtime.compiler(runtime_version, &text(&about.architecture))?,
            runtime_version,
            pool: Pool(Cache::new()),
            pinned: Cache::new(),
            pinned_source: Pinned(context),
            context,
            has_foreign_memory: AtomicBool::new(false),
        })
    }
}

impl Context {
    /// The runtime, once this card is that of the calling thread.
    pub fn enter(&self) -> Result<&'static Runtime> {
        CARDS.refuse_inherited()?;
        // SAFETY: the card exists.
        self.runtime.checked(unsafe { (self.runtime.hipSetDevice)(self.number) }).map(|()| self.runtime)
    }

    /// Makes one call for this card.
    pub fn call(&self, call: impl FnOnce(&Runtime) -> runtime::Status) -> Result<()> {
        self.runtime.checked(call(self.enter()?))
    }

    /// Makes one call for this card, which writes a handle through its first parameter.
    pub fn create(&self, call: impl FnOnce(&Runtime, *mut Handle) -> runtime::Status) -> Result<Handle> {
        let runtime = self.enter()?;
        // SAFETY: a null handle is valid.
        unsafe { runtime.output(|handle| call(runtime, handle)) }
    }
}

impl Source for Context {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: the runtime writes the address.
        if_room(self.create(|hip, address| unsafe { (hip.hipMalloc)(address, bytes) }).map(|address| address as u64))
    }

    unsafe fn release(&self, address: u64, _: usize) {
        // SAFETY: the caller gives a block from `obtain`, and `hipFree` first waits for the work of all streams.
        self.call(|hip| unsafe { (hip.hipFree)(address as Handle) }).ok();
    }
}

impl Source for Pinned {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: the runtime writes the address.
        let address =
            self.0.create(|hip, address| unsafe { (hip.hipHostMalloc)(address, bytes, HOST_MAPPED_COHERENT) });
        if_room(address.map(|address| address as u64))
    }

    unsafe fn release(&self, address: u64, _: usize) {
        // SAFETY: the caller gives a block from `obtain` that nothing uses.
        self.0.call(|hip| unsafe { (hip.hipHostFree)(address as Handle) }).ok();
    }
}
