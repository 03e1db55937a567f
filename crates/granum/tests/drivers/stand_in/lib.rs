//! A library that stands in for the drivers of CUDA, HIP and OpenCL, and for NVRTC and hiprtc. The tests build it with
//! `rustc`, and copy it to the name of each. Its memory is the host's, and its kernels do nothing.
//!
//! | Setting | Meaning |
//! |---|---|
//! | `--cfg 'release="old"'` | CUDA 12.0 and ROCm 6. `"new"` is CUDA 13.0 and ROCm 7, and `"stub"` is the toolkit's stub. |
//! | `STAND_IN_CUDA`, `STAND_IN_HIP`, `STAND_IN_OPENCL` | The cards, with commas between them. Each is a list of words. |
//! | `STAND_IN_FAIL=FUNCTION=STATUS` | That function fails. |
//!
//! What the tests want to know of its calls goes to standard output, in lines that begin with `driver: `.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

/// Exports functions that return a status, which is 0 unless the body returns another.
macro_rules! export {
    ($(fn $name:ident($($parameter:tt: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> c_int {
            if let Some(status) = crate::enter(stringify!($name)) {
                return status;
            }
            $body;
            0
        }
    )*};
}

mod compiler;
mod cuda;
mod hip;
mod opencl;

type Handle = *mut c_void;

const IS_NEW: bool = cfg!(release = "new");
const RELEASE: &str = if IS_NEW { "new" } else { "old" };
const MEMORY_BYTES: usize = 1 << 30;

unsafe extern "C" {
    fn calloc(count: usize, bytes: usize) -> Handle;
    fn free(block: Handle);
}

/// The status that the function is to fail with. Where a real driver might hang after a fork, this one aborts.
fn enter(function: &str) -> Option<c_int> {
    static PROCESS: OnceLock<u32> = OnceLock::new();
    assert_eq!(*PROCESS.get_or_init(std::process::id), std::process::id(), "a forked child called {function}");
    let failure = std::env::var("STAND_IN_FAIL").ok()?;
    failure.strip_prefix(function)?.strip_prefix('=')?.parse().ok()
}

struct Card(String);

impl Card {
    fn all(variable: &str) -> Vec<Card> {
        let cards = std::env::var(variable).unwrap_or_default();
        cards.split(',').filter(|card| !card.is_empty()).map(|card| Card(card.into())).collect()
    }

    fn is(&self, word: &str) -> bool {
        self.0.split(' ').any(|each| each == word)
    }

    /// The number in a word such as `bus=3`.
    fn number(&self, name: &str) -> Option<usize> {
        self.0.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }
}

/// A handle that differs from all others.
fn handle() -> Handle {
    Box::into_raw(Box::new(0u64)).cast()
}

/// The tests pass small numbers for the streams and events of other libraries.
fn name(handle: Handle) -> String {
    if handle.addr() < 4096 { format!("theirs {}", handle.addr()) } else { "ours".into() }
}
