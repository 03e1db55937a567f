//! From LLVM's text to an object file.

use super::api::{self, Api, Handle};
use super::errata;
use granum_ir::vectorise::llvm::Module;
use std::ffi::{CString, c_int};
use std::ptr::null_mut;

/// A processor, in LLVM's terms.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub triple: CString,
    pub cpu: CString,
    pub features: CString,
    /// Whether code must reach its constants wherever they are. LLVM's older linker maps each section by itself, and in
    /// a process with huge arrays they may land more than 2 GiB apart.
    pub is_scattered: bool,
    /// Whether LLVM may run the pass that [`errata`] describes.
    pub folds_masks: bool,
}

/// Frees an object of LLVM's when it is dropped.
struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: each is made from a new object and the function that frees its kind.
        unsafe { self.1(self.0) }
    }
}

/// `kind` is [`api::OBJECT`] or [`api::ASSEMBLY`]. Nothing is shared between calls, so threads can compile at once.
pub(super) fn compile(llvm: &Api, target: &Target, source: &Module, kind: c_int) -> Result<Vec<u8>, String> {
    let mut target = target.clone();
    let mut removed = Vec::new();
    while target.folds_masks {
        let object = emit(llvm, &target, source, api::OBJECT)?;
        let suspect = errata::suspect_features(&object).find(|feature| !removed.contains(feature));
        match suspect {
            Some(feature) => {
                let features = [target.features.as_bytes(), b",-", feature.as_bytes()].concat();
                target.features = CString::new(features).expect("no part has a zero");
                removed.push(feature);
            }
            None if kind == api::OBJECT => return Ok(object),
            None => break,
        }
    }
    emit(llvm, &target, source, kind)
}

fn emit(llvm: &Api, target: &Target, source: &Module, kind: c_int) -> Result<Vec<u8>, String> {
    let mut code = null_mut();
    // SAFETY: the machine and the module are alive, and the new buffer is until its bytes have been copied.
    optimise(llvm, target, source, |machine, module| unsafe {
        llvm.attempt(|message| (llvm.TargetMachineEmitToMemoryBuffer)(machine, module, kind, message, &raw mut code))?;
        let code = Owned(code, llvm.DisposeMemoryBuffer);
        Ok(std::slice::from_raw_parts((llvm.GetBufferStart)(code.0), (llvm.GetBufferSize)(code.0)).to_vec())
    })
}

/// The text of the module after LLVM's passes.
pub(super) fn optimised_text(llvm: &Api, target: &Target, source: &Module) -> Result<String, String> {
    // SAFETY: the module is alive, and the string is new.
    optimise(llvm, target, source, |_, module| Ok(unsafe { llvm.message((llvm.PrintModuleToString)(module)) }))
}

/// Lends `finish` the target machine and the optimised module.
fn optimise<R>(
    llvm: &Api,
    target: &Target,
    source: &Module,
    finish: impl FnOnce(Handle, Handle) -> Result<R, String>,
) -> Result<R, String> {
    let Target { triple, cpu, features, is_scattered, .. } = target;
    let (relocation, model) =
        if *is_scattered { (api::STATIC, api::LARGE_MODEL) } else { (api::POSITION_INDEPENDENT, api::SMALL_MODEL) };
    let mut architecture = null_mut();
    let mut module = null_mut();
    // SAFETY: each call gets live objects of the kinds that it takes. The parser frees its buffer, and the context its
    // module. The module is verified before any pass relies on it.
    unsafe {
        llvm.attempt(|message| (llvm.GetTargetFromTriple)(triple.as_ptr(), &raw mut architecture, message))?;
        let [triple, cpu, features] = [triple, cpu, features].map(|text| text.as_ptr());
        let machine = (llvm.CreateTargetMachine)(architecture, triple, cpu, features, api::OPTIMISE, relocation, model);
        let machine = Owned(machine, llvm.DisposeTargetMachine);
        let context = Owned((llvm.ContextCreate)(), llvm.ContextDispose);
        llvm.attempt(|message| {
            (llvm.ParseIRInContext)(context.0, llvm.buffer(source.text.as_bytes()), &raw mut module, message)
        })?;
        llvm.attempt(|message| (llvm.VerifyModule)(module, api::RETURN_STATUS, message))?;

        let layout = Owned((llvm.CreateTargetDataLayout)(machine.0), llvm.DisposeTargetData);
        (llvm.SetModuleDataLayout)(module, layout.0);
        (llvm.SetTarget)(module, triple);
        let options = Owned((llvm.CreatePassBuilderOptions)(), llvm.DisposePassBuilderOptions);
        (llvm.PassBuilderOptionsSetSLPVectorization)(options.0, source.wants_merging.into());
        llvm.check((llvm.RunPasses)(module, c"default<O2>".as_ptr(), machine.0, options.0))?;

        finish(machine.0, module)
    }
}
