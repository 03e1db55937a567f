//! Finds an NVRTC that suits a card.

use crate::backend::gpu::Rtc;
use crate::backend::gpu::card::unavailable;
use crate::error::Result;
use crate::loader::{CUDA_TOOLKIT, functions};
use granum_ir::print::Dialect;
use libloading::Library;
use std::ffi::c_int;

const NAMES: &[&str] = match cfg!(windows) {
    true => &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"],
    false => &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"],
};

functions! {
    struct Api {
        fn nvrtcGetNumSupportedArchs(count: *mut c_int) -> c_int;
        fn nvrtcGetSupportedArchs(architectures: *mut c_int) -> c_int;
    }
}

fn architectures(library: &'static Library) -> Option<Vec<c_int>> {
    // SAFETY: the table follows `nvrtc.h`. NVRTC writes the count, and then that many numbers.
    unsafe {
        let api = Api::load(library, str::to_owned)?;
        let mut count = 0;
        (api.nvrtcGetNumSupportedArchs)(&mut count);
        let mut known = vec![0; count as usize];
        (count > 0 && (api.nvrtcGetSupportedArchs)(known.as_mut_ptr()) == 0).then_some(known)
    }
}

/// The first NVRTC that knows the architecture, and whose code a driver for this major version of CUDA loads.
pub(super) fn find(architecture: c_int, driver: c_int) -> Result<Rtc> {
    let found = CUDA_TOOLKIT.find("NVRTC", NAMES, |library, folder| {
        // SAFETY: the library has NVRTC's name.
        let rtc =
            unsafe { Rtc::new(library, Dialect::Cuda, &format!("sm_{architecture}")) }.ok_or("NVRTC is too old")?;
        let [major, minor] = rtc.version;
        let builtins = match cfg!(windows) {
            true => format!("nvrtc-builtins64_{major}{minor}.dll"),
            false => format!("libnvrtc-builtins.so.{major}.{minor}"),
        };
        // SAFETY: this is a part of NVRTC, which asks for it by its name alone, and finds it if it is loaded.
        std::mem::forget(unsafe { Library::new(folder.join(builtins)) });
        if major > driver {
            Err(format!("NVRTC {major}.{minor} is too new for the driver, which is for CUDA {driver}"))
        } else if !architectures(library).is_some_and(|known| known.contains(&architecture)) {
            Err(format!("NVRTC {major}.{minor} cannot compile for sm_{architecture}"))
        } else {
            Ok(rtc)
        }
    });
    // CUDA 13 dropped Volta.
    let package = if driver < 13 || architecture < 75 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
    let remedy =
        format!("install the CUDA toolkit and set CUDA_HOME, or `pip install {package}` in an active environment");
    found.map_err(|problem| unavailable(format!("{problem}; {remedy}")))
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    #[ignore = "needs NVRTC 13, and GRANUM_DUMP set to a folder of sources from a run on `check`"]
    fn nvrtc_compiles_the_dump_for_an_h100() {
        let refusal = |architecture, driver| find(architecture, driver).err().unwrap().to_string();
        assert!(
            refusal(90, 11).contains("too new for the driver") && refusal(1, 13).contains("cannot compile for sm_1")
        );
        crate::backend::gpu::compile_dump(&find(90, 13).unwrap(), 32, &[]);
    }
}
