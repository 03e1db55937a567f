//! NVRTC and hiprtc. The machine code of a program is the text of its options.

use crate::{IS_NEW, RELEASE};
use std::ffi::{CStr, CString, c_char, c_int};

type Program = *mut CString;
type Texts = *const *const c_char;

macro_rules! compiler {
    ($create:ident $compile:ident $log_size:ident $log:ident $code_size:ident $code:ident $destroy:ident) => {
        export! {
            fn $create(program: *mut Program, _: *const c_char, _: *const c_char, _: c_int, _: Texts, _: Texts) {
                *program = Box::into_raw(Box::default())
            }
            fn $compile(program: Program, count: c_int, options: Texts) {
                println!("driver: the {RELEASE} compiler runs");
                let options = (0..count as usize).map(|at| CStr::from_ptr(*options.add(at)).to_bytes());
                *program = CString::new(options.collect::<Vec<_>>().join(&b' ')).unwrap()
            }
            fn $log_size(_: Program, bytes: *mut usize) { *bytes = 0 }
            fn $log(_: Program, _: *mut u8) {}
            fn $code_size(program: Program, bytes: *mut usize) { *bytes = (*program).count_bytes() + 1 }
            fn $code(program: Program, code: *mut c_char) {
                code.copy_from((*program).as_ptr(), (*program).count_bytes() + 1)
            }
            fn $destroy(program: *mut Program) { drop(Box::from_raw(*program)) }
        }
    };
}

compiler!(nvrtcCreateProgram nvrtcCompileProgram nvrtcGetProgramLogSize nvrtcGetProgramLog nvrtcGetCUBINSize
    nvrtcGetCUBIN nvrtcDestroyProgram);
compiler!(hiprtcCreateProgram hiprtcCompileProgram hiprtcGetProgramLogSize hiprtcGetProgramLog hiprtcGetCodeSize
    hiprtcGetCode hiprtcDestroyProgram);

export! {
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) {
        *major = if IS_NEW { 13 } else { 12 };
        *minor = 0
    }
    fn nvrtcGetNumSupportedArchs(count: *mut c_int) { *count = 1 }
    fn nvrtcGetSupportedArchs(architectures: *mut c_int) { *architectures = 90 }
    fn hiprtcVersion(major: *mut c_int, minor: *mut c_int) {
        *major = 9;
        *minor = 0
    }
}
