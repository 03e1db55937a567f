//! Compiles a program, with the float atomics that the card's memory allows.
//!
//! By default hiprtc turns an atomic addition of floats into a compare-and-swap loop, which is slow under contention.
//! The hardware's instruction is lost without a trace on fine-grained memory, such as that of `hipHostMalloc` and
//! `hipMallocManaged`. Granum's arrays come from `hipMalloc` and are coarse-grained, but foreign memory may be either.

use super::card::Card;
use super::runtime::{HARDWARE_FLOAT_ATOMICS, Handle};
use crate::backend::on_deep_stack;
use crate::error::{Error, Result};
use granum_ir::ir::{Instruction, Program, Stmt, walk};
use granum_ir::print::{Dialect, entry};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
struct Function(Handle);

// SAFETY: any thread may use the runtime's handles.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

type Compile = Box<dyn FnOnce() -> Result<Function> + Send>;

pub(crate) struct Module {
    function: Function,
    /// The program with compare-and-swap loops, if `function` has the hardware's float atomics.
    for_any_memory: Option<LazyLock<Result<Function>, Compile>>,
    pub(super) threads: u32,
    /// The word that each parameter takes.
    pub(super) parameters: Vec<usize>,
}

impl Module {
    pub(super) fn new(card: &'static Card, program: &Program) -> Result<Module> {
        let unit = card.compiler.unit(program);
        let name = entry(program);
        let compile = move |options: &[&str]| {
            card.compiler.module(&unit, options, card.runtime_version, |code| {
                // The runtime may read the code for as long as the module is loaded, which is for good.
                let code = code.to_vec().leak().as_ptr();
                // SAFETY: the code is hiprtc's, and the runtime writes each output.
                let function = unsafe {
                    let module = card.context.create(|hip, module| (hip.hipModuleLoadData)(module, code.cast()))?;
                    card.context.create(|hip, function| (hip.hipModuleGetFunction)(function, module, name.as_ptr()))
                };
                function.map(Function)
            })
        };
        let uses_hardware = has_float_atomics(program) && !card.has_foreign_memory.load(Relaxed);
        let function = compile(if uses_hardware { &[HARDWARE_FLOAT_ATOMICS] } else { &[] })?;
        let later: Compile = Box::new(move || on_deep_stack(|| compile(&[]))?);
        Ok(Module {
            function,
            for_any_memory: uses_hardware.then(|| LazyLock::new(later)),
            threads: program.threads as u32,
            parameters: Dialect::Hip.words(program),
        })
    }

    /// The function that is right for any array that the card has now.
    pub(super) fn function(&self, card: &Card) -> Result<Handle> {
        match &self.for_any_memory {
            Some(function) if card.has_foreign_memory.load(Relaxed) => {
                function.as_ref().map(|function| function.0).map_err(Error::clone)
            }
            _ => Ok(self.function.0),
        }
    }
}

fn has_float_atomics(program: &Program) -> bool {
    let mut found = false;
    walk(&program.body, &mut |stmt| {
        found |= matches!(stmt, Stmt::Do(Instruction::Atomic { value, .. }) if value.ty.is_float());
    });
    found
}
