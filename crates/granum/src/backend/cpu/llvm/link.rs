//! Loads object files into the process, with LLVM's ORC. They stay for as long as it runs.

use super::api::{Api, FUNCTION_FLAGS, Handle, Symbol};
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;

pub(super) struct Linker {
    jit: Handle,
    /// The address of each function so far.
    functions: HashMap<String, u64>,
}

// SAFETY: ORC may be used from any thread.
unsafe impl Send for Linker {}

/// The functions of C that LLVM calls where a processor has no instruction. The program need not export them.
fn c_functions() -> Vec<(&'static str, *const ())> {
    macro_rules! exact {
        ($($double:literal $single:literal: |$($x:ident),*| $result:expr;)*) => {
            vec![$(
                ($double, {
                    extern "C" fn function($($x: f64),*) -> f64 { $result }
                    function as *const ()
                }),
                ($single, {
                    extern "C" fn function($($x: f32),*) -> f32 { $result }
                    function as *const ()
                }),
            )*]
        };
    }
    let mut functions = exact! {
        "fmod" "fmodf": |x, y| x % y;
        "fma" "fmaf": |x, y, z| x.mul_add(y, z);
        "floor" "floorf": |x| x.floor();
        "ceil" "ceilf": |x| x.ceil();
        "trunc" "truncf": |x| x.trunc();
        "round" "roundf": |x| x.round();
        "rint" "rintf": |x| x.round_ties_even();
    };
    functions.push(("memset", libc::memset as *const ()));
    functions.push(("memcpy", libc::memcpy as *const ()));
    functions.push(("memmove", libc::memmove as *const ()));
    functions
}

fn c_string(name: &str) -> CString {
    CString::new(name).expect("a symbol has no zero byte")
}

impl Linker {
    /// `host` are Granum's own functions that the code may call.
    pub fn new(llvm: &Api, host: &[(&'static str, *const ())]) -> Result<Linker, String> {
        let mut jit = null_mut();
        // SAFETY: a null builder asks for the defaults. Each call takes over the names or the unit that it is given.
        unsafe {
            llvm.check((llvm.OrcCreateLLJIT)(&raw mut jit, null_mut()))?;
            let symbol = |&(name, address): &(&str, *const ())| Symbol {
                name: (llvm.OrcLLJITMangleAndIntern)(jit, c_string(name).as_ptr()),
                address: address as u64,
                flags: FUNCTION_FLAGS,
            };
            let mut symbols: Vec<_> = c_functions().iter().chain(host).map(symbol).collect();
            let unit = (llvm.OrcAbsoluteSymbols)(symbols.as_mut_ptr(), symbols.len());
            llvm.check((llvm.OrcJITDylibDefine)((llvm.OrcLLJITGetMainJITDylib)(jit), unit))?;
        }
        Ok(Linker { jit, functions: HashMap::new() })
    }

    pub fn find(&self, name: &str) -> Option<u64> {
        self.functions.get(name).copied()
    }

    /// The address of the function `name`, which the object defines, unless an earlier one has.
    pub fn link(&mut self, llvm: &Api, name: &str, object: &[u8]) -> Result<u64, String> {
        if let Some(address) = self.find(name) {
            return Ok(address);
        }
        let mut address = 0;
        // SAFETY: the JIT is alive, and takes over the buffer.
        unsafe {
            let library = (llvm.OrcLLJITGetMainJITDylib)(self.jit);
            llvm.check((llvm.OrcLLJITAddObjectFile)(self.jit, library, llvm.buffer(object)))?;
            llvm.check((llvm.OrcLLJITLookup)(self.jit, &raw mut address, c_string(name).as_ptr()))?;
        }
        self.functions.insert(name.into(), address);
        Ok(address)
    }
}
