//! Calls an unmodified Kokkos tool, as Kokkos 4 would.
//!
//! Tools take no locks, follow one kernel at a time, and read the host's clock. So each call, and each pair around a
//! piece of work, holds one lock, and all queues are drained first unless the tool declines that.

use super::Observed;
use super::observed::watched_queues;
use super::{Block, Work};
use crate::error::{Error, Result};
use crate::fork::Process;
use crate::loader::loader_says;
use crate::settings;
use crate::sync::lock;
use crate::work::Memory;
use libloading::Library;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::{cell::Cell, ptr::null_mut};

const INTERFACE_VERSION: u64 = 20240906;
/// The kernel timer has room for 512 open regions, and does not check.
const DEEPEST_REGION: usize = 500;

type Text = *const c_char;

/// The name of a memory space, ended by a NUL.
#[repr(C)]
struct Space([u8; 64]);

#[repr(C, align(8))]
struct Settings {
    wants_fences: u8,
    _rest: [u8; 255],
}

/// What a tool may ask the library to do.
#[derive(Clone, Copy)]
#[repr(C)]
struct Actions {
    fence: extern "C" fn(device: u32),
    _rest: [usize; 31],
}

macro_rules! hooks {
    ($(fn $name:ident($($ty:ty),*);)*) => {
        /// A tool may lack any of them.
        struct Hooks {
            $($name: Option<unsafe extern "C" fn($($ty),*)>,)*
        }

        impl Hooks {
            /// # Safety
            /// The library must be a Kokkos tool.
            unsafe fn of(library: &'static Library) -> Hooks {
                // SAFETY: the types are those of the tools' interface, and the library is never unloaded.
                unsafe { Hooks { $($name: library.get(concat!("kokkosp_", stringify!($name))).ok().map(|hook| *hook),)* } }
            }
        }
    };
}

hooks! {
    fn init_library(c_int, u64, u32, *mut c_void);
    fn request_tool_settings(u32, *mut Settings);
    fn provide_tool_programming_interface(u32, Actions, *const Actions);
    fn parse_args(c_int, *mut *mut c_char);
    fn finalize_library();
    fn begin_parallel_for(Text, u32, *mut u64);
    fn begin_parallel_reduce(Text, u32, *mut u64);
    fn begin_parallel_scan(Text, u32, *mut u64);
    fn begin_fence(Text, u32, *mut u64);
    fn end_parallel_for(u64);
    fn end_parallel_reduce(u64);
    fn end_parallel_scan(u64);
    fn end_fence(u64);
    fn push_profile_region(Text);
    fn pop_profile_region();
    fn allocate_data(Space, Text, u64, u64);
    fn deallocate_data(Space, Text, u64, u64);
    fn begin_deep_copy(Space, Text, u64, Space, Text, u64, u64);
    fn end_deep_copy();
}

struct Tool {
    hooks: Hooks,
    wants_fences: bool,
    open_regions: usize,
}

/// `None` again once the tool is finalised.
static TOOL: Mutex<Option<Tool>> = Mutex::new(None);

/// The process that loaded the tool. In a forked child the tool would repeat the parent's report, and its lock may be
/// held for ever.
static OWNER: OnceLock<Process> = OnceLock::new();

thread_local!(static HAS_TURN: Cell<bool> = const { Cell::new(false) });

pub(crate) fn is_in_tool() -> bool {
    HAS_TURN.get()
}

/// One thread's hold on the tool.
struct Turn(MutexGuard<'static, Option<Tool>>);

impl Turn {
    /// `None` if there is no tool, or if this thread is exiting the process during its own turn, as a hook may.
    fn take() -> Option<Turn> {
        OWNER.get().filter(|owner| owner.is_current())?;
        (!HAS_TURN.replace(true)).then(|| Turn(lock(&TOOL))).filter(|turn| turn.0.is_some())
    }

    fn tool(&mut self) -> &mut Tool {
        self.0.as_mut().expect("a turn has a tool")
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}

/// A label as tools can take it: the timer exits on an empty one, and memory-events has room for 255 bytes.
pub(super) fn c_name(label: &str) -> CString {
    let label = if label.is_empty() { "unnamed".into() } else { label.replace('\0', "\\0") };
    CString::new(&label[..label.floor_char_boundary(255)]).expect("there is no NUL left")
}

/// Tools abort on a space that Kokkos does not have, but compare only the start of a GPU's. The number is Kokkos's for
/// the kind of device, and then the device's own.
fn kokkos_terms(memory: Memory) -> (&'static str, u32, usize) {
    match memory {
        Memory::Host => ("Host", 6, 0),
        Memory::Cuda(number) => ("Cuda", 2, number),
        Memory::Hip(number) => ("HIP", 3, number),
        Memory::OpenCl(number) => ("SYCL (OpenCL)", 7, number),
        Memory::Interpreted(_) => ("Cuda (check)", 9, 0),
    }
}

impl Space {
    fn of(memory: Memory) -> Space {
        let name = kokkos_terms(memory).0.as_bytes();
        Space(std::array::from_fn(|position| name.get(position).copied().unwrap_or(0)))
    }
}

/// The kind of device, its number and the queue's, in 8, 7 and 17 bits.
fn device_id(queue: &dyn Observed) -> u32 {
    let (_, kind, number) = kokkos_terms(queue.works_in());
    kind << 24 | (number as u32 & 0x7f) << 17 | queue.times().number & 0x1_ffff
}

/// A tool that passes its calls on to a second one finds that among the global symbols.
///
/// # Safety
/// Loading runs the library's initialisers.
unsafe fn open(path: &OsStr) -> Result<Library, libloading::Error> {
    #[cfg(unix)]
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
    // SAFETY: as the caller promises.
    unsafe {
        cfg_select! {
            unix => Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL).map(Into::into),
            _ => Library::new(path),
        }
    }
}

/// Starts the tool that the environment names, and says whether there is one.
pub(super) fn load() -> Result<bool> {
    let Some(path) = settings::kokkos_tool() else { return Ok(false) };
    // SAFETY: the user vouches for the library by naming it.
    let library = unsafe { open(path.as_ref()) }.map_err(|error| {
        let remedy = "give the path of a Kokkos tool's shared library";
        Error::invalid(format!("KOKKOS_TOOLS_LIBS: cannot load {path:?}: {}; {remedy}", loader_says(&error)))
    })?;
    // The first word stands for the program. A tool may keep the words, and write to them.
    let words = settings::kokkos_tool_arguments().into_iter();
    let arguments = words.map(|word| CString::new(word).expect("variables have no NUL").into_raw());
    let arguments = Vec::leak(arguments.chain([null_mut()]).collect());
    let mut settings = Settings { wants_fences: 1, _rest: [0; 255] };
    // SAFETY: as above. The calls come in the order that Kokkos makes them, with valid arguments.
    let hooks = unsafe {
        let hooks = Hooks::of(Box::leak(Box::new(library)));
        hooks.init_library.inspect(|hook| hook(0, INTERFACE_VERSION, 0, null_mut()));
        hooks.request_tool_settings.inspect(|hook| hook(1, &mut settings));
        // Kokkos passes the actions by value, but some versions of the sampler read a pointer. On x86-64 the value goes
        // on the stack, which leaves the second register for that pointer. Elsewhere the value is passed as a pointer.
        let actions = Actions { fence: drain_all, _rest: [0; 31] };
        hooks.provide_tool_programming_interface.inspect(|hook| hook(1, actions, &actions));
        let count = arguments.len() as c_int - 1;
        hooks.parse_args.filter(|_| count > 0).inspect(|hook| hook(count, arguments.as_mut_ptr()));
        hooks
    };
    *lock(&TOOL) = Some(Tool { hooks, wants_fences: settings.wants_fences != 0, open_regions: 0 });
    OWNER.get_or_init(Process::current);
    Ok(true)
}

/// Waits for all queues. Like Kokkos, it ignores the device that a tool names.
extern "C" fn drain_all(_device: u32) {
    watched_queues().iter().for_each(|queue| queue.wait_until_idle());
}

impl Tool {
    /// The hook, once the devices are as idle as the tool wants them.
    fn fenced<F>(&self, hook: Option<F>) -> Option<F> {
        if self.wants_fences && hook.is_some() {
            drain_all(0);
        }
        hook
    }

    fn pop_region(&mut self) {
        self.open_regions -= 1;
        // SAFETY: a region is open.
        self.fenced(self.hooks.pop_profile_region).inspect(|hook| unsafe { hook() });
    }
}

/// Has the tool write its report, unless it has done so. It hears of nothing after that.
pub fn end_kokkos_tool() {
    let Some(mut turn) = Turn::take() else { return };
    let mut tool = turn.0.take().expect("a turn has a tool");
    tool.wants_fences = false;
    // Tools abort if a region is still open.
    (0..tool.open_regions).for_each(|_| tool.pop_region());
    // SAFETY: no call follows.
    tool.hooks.finalize_library.inspect(|hook| unsafe { hook() });
}

/// Says whether the region must be popped.
pub(super) fn push_region(name: &str) -> bool {
    let mut turn = Turn::take();
    let Some(tool) = turn.as_mut().map(Turn::tool).filter(|tool| tool.open_regions < DEEPEST_REGION) else {
        return false;
    };
    tool.open_regions += 1;
    // SAFETY: the text lasts for the call.
    tool.fenced(tool.hooks.push_profile_region).inspect(|hook| unsafe { hook(c_name(name).as_ptr()) });
    true
}

pub(super) fn pop_region() {
    Turn::take().iter_mut().for_each(|turn| turn.tool().pop_region());
}

/// Tools tell blocks apart by address and size, which empty ones may share.
pub(super) fn memory_changed(memory: Memory, change: Block, label: &str, address: u64, bytes: usize) {
    if let Some(Tool { hooks, .. }) = Turn::take().as_mut().map(Turn::tool).filter(|_| bytes > 0) {
        let hook = if change == Block::Allocated { hooks.allocate_data } else { hooks.deallocate_data };
        // SAFETY: the text lasts for the call.
        hook.inspect(|hook| unsafe { hook(Space::of(memory), c_name(label).as_ptr(), address, bytes as u64) });
    }
}

/// The time between a hook that begins something and the one that ends it, which runs when this is dropped.
pub(super) struct Call {
    turn: Turn,
    end: End,
}

enum End {
    /// A hook, and the number that the tool gave the work.
    Numbered(Option<unsafe extern "C" fn(u64)>, u64),
    Copy,
}

/// Calls a hook that gives the work a number.
fn numbered(hook: Option<unsafe extern "C" fn(Text, u32, *mut u64)>, queue: &dyn Observed, label: &str) -> u64 {
    let mut number = 0;
    // SAFETY: both pointers last for the call.
    hook.inspect(|hook| unsafe { hook(c_name(label).as_ptr(), device_id(queue), &mut number) });
    number
}

pub(super) fn begin(queue: &dyn Observed, label: &str, work: Work) -> Option<Call> {
    let mut turn = Turn::take()?;
    let tool @ Tool { hooks, .. } = &*turn.tool();
    let kernel = |begin, end, label: &str| End::Numbered(end, numbered(tool.fenced(begin), queue, label));
    let end = match work {
        Work::Kernel(scan) if scan.output.is_some() => {
            kernel(hooks.begin_parallel_scan, hooks.end_parallel_scan, label)
        }
        Work::Kernel(reduction) if reduction.reduction.is_some() => {
            kernel(hooks.begin_parallel_reduce, hooks.end_parallel_reduce, label)
        }
        Work::Kernel(_) => kernel(hooks.begin_parallel_for, hooks.end_parallel_for, label),
        Work::Zeroing { .. } => {
            let name = format!("Kokkos::View::initialization [{label}] via memset");
            kernel(hooks.begin_parallel_for, hooks.end_parallel_for, &name)
        }
        Work::Copy { memories, addresses: [to, from], bytes } => {
            let ([target, source], name) = (memories.map(Space::of), c_name(label));
            if let Some(hook) = tool.fenced(hooks.begin_deep_copy) {
                // SAFETY: the text lasts for the call.
                unsafe { hook(target, name.as_ptr(), to, source, name.as_ptr(), from, bytes as u64) };
            }
            End::Copy
        }
    };
    Some(Call { turn, end })
}

/// This only drains the queue. A real fence takes the queue's lock, which a launch holds while it waits for the tool's.
pub(super) fn fence(queue: &dyn Observed) {
    let Some(mut turn) = Turn::take() else { return };
    let hooks = &turn.tool().hooks;
    let end = End::Numbered(hooks.end_fence, numbered(hooks.begin_fence, queue, "granum::Queue::fence"));
    let _call = Call { turn, end };
    queue.wait_until_idle();
}

impl Drop for Call {
    fn drop(&mut self) {
        let tool = &*self.turn.tool();
        // SAFETY: each ends what the last call began.
        unsafe {
            match self.end {
                End::Numbered(hook, number) => _ = tool.fenced(hook).inspect(|hook| hook(number)),
                End::Copy => _ = tool.fenced(tool.hooks.end_deep_copy).inspect(|hook| hook()),
            }
        }
    }
}
