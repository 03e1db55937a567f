//! Shows regions as NVTX ranges, through the library that comes with the CUDA toolkit.

use super::kokkos::c_name;
use crate::loader::{CUDA_TOOLKIT, Search, functions};
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

const SEARCH: Search = Search { packages: &["nvidia/cu13", "nvidia/nvtx"], ..CUDA_TOOLKIT };

const NAMES: &[&str] = match cfg!(windows) {
    true => &["nvToolsExt64_1.dll"],
    false => &["libnvtx3interop.so.1", "libnvToolsExt.so.1"],
};

functions! {
    struct Api {
        fn nvtxRangePushA(name: *const c_char) -> c_int;
        fn nvtxRangePop() -> c_int;
    }
}

static API: OnceLock<Api> = OnceLock::new();

pub(super) fn load() -> Result<(), String> {
    // SAFETY: the table follows `nvToolsExt.h`.
    let api = |library, _: &_| unsafe { Api::load(library, str::to_owned) }.ok_or("NVTX lacks a function".into());
    let remedy = "set CUDA_HOME to a CUDA toolkit, or `pip install nvidia-nvtx` in an active environment";
    SEARCH.find("NVTX", NAMES, api).map(|api| _ = API.set(api)).map_err(|problem| format!("{problem}; {remedy}"))
}

pub(super) fn push(name: &str) {
    // SAFETY: NVTX copies the text.
    API.get().map(|api| unsafe { (api.nvtxRangePushA)(c_name(name).as_ptr()) });
}

pub(super) fn pop() {
    // SAFETY: this thread has pushed a range.
    API.get().map(|api| unsafe { (api.nvtxRangePop)() });
}
