//! Compiles CUDA C++ to machine code. Unlike PTX, that loads on a driver that is older than NVRTC.

use crate::{Error, ErrorKind, Result};
use cudarc::nvrtc::{result, sys};
use std::ffi::{CStr, CString};

fn failed(error: result::NvrtcError) -> Error {
    Error::new(ErrorKind::Driver, format!("NVRTC failed with {:?}", error.0))
}

/// Fails unless NVRTC is present and knows the architecture.
pub(super) fn require(architecture: i32) -> Result<()> {
    let unavailable = |problem: &str| {
        let remedy =
            "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` and add its `lib` to LD_LIBRARY_PATH";
        Err(Error::new(ErrorKind::Unavailable, format!("{problem}; {remedy}")))
    };
    // SAFETY: loading NVRTC runs only its initialisers. cudarc would panic if it were absent.
    if !unsafe { sys::is_culib_present() } {
        return unavailable("NVRTC was not found");
    }
    let mut count = 0;
    // SAFETY: NVRTC writes the count, and then that many numbers.
    let known = unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count).result().map_err(failed)?;
        let mut known = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(known.as_mut_ptr()).result().map_err(failed)?;
        known
    };
    if known.contains(&architecture) {
        Ok(())
    } else {
        unavailable(&format!("this version of NVRTC cannot compile for sm_{architecture}"))
    }
}

pub(super) fn compile(source: &str, architecture: i32, fast_math: bool) -> Result<Vec<u8>> {
    let source = CString::new(source).expect("the printer writes no NUL");
    let options = granum_ir::print::options(fast_math).map(String::from);
    let options: Vec<_> = options.into_iter().chain([format!("--gpu-architecture=sm_{architecture}")]).collect();
    let program = result::create_program(&source, None).map_err(failed)?;
    // SAFETY: the program is valid until it is destroyed, and NVRTC writes as many bytes as it said.
    unsafe {
        let cubin = result::compile_program(program, &options).and_then(|()| {
            let mut bytes = 0;
            sys::nvrtcGetCUBINSize(program, &mut bytes).result()?;
            let mut cubin = vec![0u8; bytes];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result().map(|()| cubin)
        });
        let cubin = cubin.map_err(|error| {
            let log =
                result::get_program_log(program).map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned());
            let remedy = "GRANUM_DUMP=DIR saves the source for a bug report";
            Error::new(ErrorKind::Driver, format!("{}; {remedy}\n{}", failed(error), log.unwrap_or_default()))
        });
        result::destroy_program(program).map_err(failed).and(cubin)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::{env, fs, thread};

    #[test]
    #[ignore = "needs NVRTC, and GRANUM_DUMP set to a folder of sources from a run on `check`"]
    fn nvrtc_compiles_every_dumped_kernel() {
        const H100: i32 = 90;
        super::require(H100).unwrap();
        assert!(super::compile("not C++", H100, false).is_err());
        let folder = env::var_os("GRANUM_DUMP").expect("GRANUM_DUMP is set");
        let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!files.is_empty(), "the folder has no sources");
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(file) = files.get(next.fetch_add(1, Relaxed)) {
                let compiled = super::compile(&fs::read_to_string(file).unwrap(), H100, false);
                assert!(!compiled.unwrap_or_else(|error| panic!("{}: {error}", file.display())).is_empty());
            }
        };
        thread::scope(|scope| (0..thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work)));
        println!("compiled {} kernels", files.len());
    }
}
