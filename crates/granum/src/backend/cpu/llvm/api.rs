//! The part of LLVM's C interface that Granum calls. It is the same from version 15 on.

use crate::loader::functions;
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

/// Any of LLVM's objects. As a result it is often an error, which is null if there was none.
pub(super) type Handle = *mut c_void;
type Text = *const c_char;

#[repr(C)]
pub(super) struct Symbol {
    pub name: Handle,
    pub address: u64,
    pub flags: [u8; 2],
}

/// Exported and callable.
pub(super) const FUNCTION_FLAGS: [u8; 2] = [0b101, 0];
pub(super) const RETURN_STATUS: c_int = 2;
pub(super) const OPTIMISE: c_int = 2;
pub(super) const STATIC: c_int = 1;
pub(super) const POSITION_INDEPENDENT: c_int = 2;
pub(super) const SMALL_MODEL: c_int = 3;
pub(super) const LARGE_MODEL: c_int = 6;
pub(super) const ASSEMBLY: c_int = 0;
pub(super) const OBJECT: c_int = 1;

functions! {
    struct Api {
        fn ContextCreate() -> Handle;
        fn ContextDispose(context: Handle) -> ();
        fn CreateMemoryBufferWithMemoryRangeCopy(start: *const u8, len: usize, name: Text) -> Handle;
        fn GetBufferStart(buffer: Handle) -> *const u8;
        fn GetBufferSize(buffer: Handle) -> usize;
        fn DisposeMemoryBuffer(buffer: Handle) -> ();
        fn DisposeMessage(message: *mut c_char) -> ();
        fn GetErrorMessage(error: Handle) -> *mut c_char;
        fn DisposeErrorMessage(message: *mut c_char) -> ();
        fn ParseIRInContext(context: Handle, buffer: Handle, module: *mut Handle, message: *mut *mut c_char) -> c_int;
        fn VerifyModule(module: Handle, action: c_int, message: *mut *mut c_char) -> c_int;
        fn GetDefaultTargetTriple() -> *mut c_char;
        fn GetHostCPUName() -> *mut c_char;
        fn GetHostCPUFeatures() -> *mut c_char;
        fn GetTargetFromTriple(triple: Text, target: *mut Handle, message: *mut *mut c_char) -> c_int;
        fn CreateTargetMachine(
            target: Handle, triple: Text, cpu: Text, features: Text, level: c_int, relocation: c_int, model: c_int
        ) -> Handle;
        fn DisposeTargetMachine(machine: Handle) -> ();
        fn CreateTargetDataLayout(machine: Handle) -> Handle;
        fn DisposeTargetData(layout: Handle) -> ();
        fn SetModuleDataLayout(module: Handle, layout: Handle) -> ();
        fn SetTarget(module: Handle, triple: Text) -> ();
        fn CreatePassBuilderOptions() -> Handle;
        fn PassBuilderOptionsSetSLPVectorization(options: Handle, is_on: c_int) -> ();
        fn DisposePassBuilderOptions(options: Handle) -> ();
        fn RunPasses(module: Handle, passes: Text, machine: Handle, options: Handle) -> Handle;
        fn PrintModuleToString(module: Handle) -> *mut c_char;
        fn TargetMachineEmitToMemoryBuffer(
            machine: Handle, module: Handle, kind: c_int, message: *mut *mut c_char, buffer: *mut Handle
        ) -> c_int;
        fn OrcCreateLLJIT(jit: *mut Handle, builder: Handle) -> Handle;
        fn OrcLLJITGetMainJITDylib(jit: Handle) -> Handle;
        fn OrcLLJITMangleAndIntern(jit: Handle, name: Text) -> Handle;
        fn OrcAbsoluteSymbols(symbols: *mut Symbol, count: usize) -> Handle;
        fn OrcJITDylibDefine(library: Handle, unit: Handle) -> Handle;
        fn OrcLLJITAddObjectFile(jit: Handle, library: Handle, object: Handle) -> Handle;
        fn OrcLLJITLookup(jit: Handle, address: *mut u64, name: Text) -> Handle;
    }
}

impl Api {
    /// Also returns the major version. `None` if the library is not LLVM, or is older than 15.
    pub fn of(library: &'static Library) -> Option<(Api, u32)> {
        type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
        // SAFETY: these are the types in LLVM's headers. The first symbol came with version 15, and the second with 16.
        unsafe {
            library.get::<Handle>("LLVMGetAggregateElement").ok()?;
            let mut version = [15, 0, 0];
            if let Ok(get_version) = library.get::<GetVersion>("LLVMGetVersion") {
                let [major, minor, patch] = &mut version;
                get_version(major, minor, patch);
            }
            Some((Api::load(library, |name| format!("LLVM{name}"))?, version[0]))
        }
    }

    /// Frees a string of LLVM's, which may be null, and returns its text.
    ///
    /// # Safety
    /// The caller must own the string.
    pub unsafe fn message(&self, message: *mut c_char) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: as the caller promises.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.DisposeMessage)(message);
            text
        }
    }

    /// Makes a call that returns whether it has failed, and may leave a message.
    ///
    /// # Safety
    /// The call must leave a string that the caller owns, or none.
    pub unsafe fn attempt(&self, call: impl FnOnce(*mut *mut c_char) -> c_int) -> Result<(), String> {
        let mut message = std::ptr::null_mut();
        let has_failed = call(&raw mut message) != 0;
        // SAFETY: as the caller promises.
        let text = unsafe { self.message(message) };
        if has_failed { Err(text) } else { Ok(()) }
    }

    /// # Safety
    /// `error` must be null, or an error that the caller owns.
    pub unsafe fn check(&self, error: Handle) -> Result<(), String> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: as the caller promises. Taking the message frees the error.
        unsafe {
            let message = (self.GetErrorMessage)(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.DisposeErrorMessage)(message);
            Err(text)
        }
    }

    /// A buffer that the caller owns.
    pub fn buffer(&self, bytes: &[u8]) -> Handle {
        // SAFETY: LLVM copies the bytes and the name.
        unsafe { (self.CreateMemoryBufferWithMemoryRangeCopy)(bytes.as_ptr(), bytes.len(), c"kernel".as_ptr()) }
    }
}

/// Registers the code generator that LLVM calls `architecture`. `None` if the library lacks it.
pub(super) fn initialise(library: &Library, architecture: &str) -> Option<()> {
    ["TargetInfo", "Target", "TargetMC", "AsmPrinter"].into_iter().try_for_each(|part| {
        // SAFETY: each of these takes nothing, and may be called again by another user of the library.
        unsafe { library.get::<unsafe extern "C" fn()>(format!("LLVMInitialize{architecture}{part}")).ok()?() };
        Some(())
    })
}
