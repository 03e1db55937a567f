//! The CPU's compiler: a libLLVM that is loaded at run time.

mod api;
mod compile;
mod errata;
mod find;
mod link;
#[cfg(test)]
mod tests;

use crate::cache::Entry;
use crate::error::{Error, ErrorKind, Result};
use crate::fork;
use crate::loader::{Missing, file_of};
use crate::settings::{self, LlvmChoice};
use crate::sync::lock;
use api::Api;
use compile::{Target, compile, optimised_text};
use granum_ir::vectorise::llvm::{ENTRY, Module};
use granum_ir::vectorise::machine::{Instructions, Machine};
use libloading::Library;
use link::Linker;
use std::ffi::CString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

const ARCHITECTURE: Option<&str> = cfg_select! {
    all(target_arch = "x86_64", target_pointer_width = "64") => Some("X86"),
    all(target_arch = "aarch64", target_endian = "little") => Some("AArch64"),
    _ => None,
};
/// From this version on, LLVM's linker keeps the sections of an object together.
const COMPACT_LINKER: u32 = 17;
const REMEDY: &str = "install LLVM 15 or later (the package `libllvm19` or similar of Debian, Ubuntu or conda-forge), \
                      or copy its library beside the program, or name that in GRANUM_LLVM";

pub(super) struct Compiler {
    llvm: Api,
    pub version: u32,
    pub file: PathBuf,
    pub machine: Machine,
    target: Target,
    linker: Mutex<Linker>,
}

/// How the `cpu` device runs kernels.
pub(super) enum Availability {
    Compiler(Box<Compiler>),
    /// `GRANUM_LLVM` asks for the native copy.
    Off,
    Missing(Missing),
}

/// Loads the library at the first call. It fails only if a setting is at fault. Generated code may call `host`.
pub(super) fn availability(host: &[(&'static str, *const ())]) -> Result<&'static Availability> {
    static FOUND: OnceLock<Result<Availability, String>> = OnceLock::new();
    let _delay = fork::delay();
    FOUND.get_or_init(|| look(host).map_err(|error| error.to_string())).as_ref().map_err(Error::invalid)
}

fn look(host: &[(&'static str, *const ())]) -> Result<Availability> {
    let instructions = instructions(settings::instructions()?)?;
    let machine = Machine { instructions, has_fast_gathers: has_fast_gathers(instructions), lanes: settings::lanes()? };
    let accept = |library| Compiler::new(library, machine, host).map(Box::new).map(Availability::Compiler);
    match settings::llvm() {
        LlvmChoice::Off => Ok(Availability::Off),
        LlvmChoice::Search if ARCHITECTURE.is_none() => {
            Ok(Availability::Missing(Missing::Absent("Granum generates code only for x86-64 and AArch64".into())))
        }
        LlvmChoice::Search => {
            Ok(find::anywhere(&accept).unwrap_or_else(|why| Availability::Missing(why.advising(REMEDY))))
        }
        LlvmChoice::At(path) => find::named(&path, &accept).map_err(|problem| {
            let remedy = "name a libLLVM of version 15 or later, or its folder, or use `off`";
            Error::invalid(format!("GRANUM_LLVM is {path:?}, but {problem}; {remedy}"))
        }),
    }
}

/// The vector instructions of this processor, the best first.
fn supported() -> Vec<Instructions> {
    let mut supported = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let has_avx2 = has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt" "f16c" "movbe");
        supported.extend(
            (has_avx2 && has!("avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512cd")).then_some(Instructions::Avx512),
        );
        supported.extend(has_avx2.then_some(Instructions::Avx2));
    }
    supported.push(if cfg!(target_arch = "aarch64") { Instructions::Neon } else { Instructions::Baseline });
    supported
}

/// Gathers take several times as long as plain loads on AMD's processors, and on Intel's before 2021, since their
/// microcode guards against Downfall. The instruction `serialize` marks the later ones.
fn has_fast_gathers(instructions: Instructions) -> bool {
    let is_recent_intel = cfg_select! {
        target_arch = "x86_64" => std::arch::x86_64::__cpuid_count(7, 0).edx >> 14 & 1 == 1,
        _ => false,
    };
    // Code for a lesser processor than this one is not tuned for it, so tests reach both kinds of load.
    let is_generic = instructions != supported()[0];
    matches!(instructions, Instructions::Avx512 | Instructions::Avx2) && (is_recent_intel || is_generic)
}

fn instructions(requested: Option<Instructions>) -> Result<Instructions> {
    let supported = supported();
    match requested {
        Some(requested) if !supported.contains(&requested) => {
            let [requested, best] = [requested, supported[0]].map(Instructions::name);
            let problem = format!("GRANUM_INSTRUCTIONS asks for {requested}, but this processor has {best}");
            Err(Error::invalid(format!("{problem}; unset it")))
        }
        _ => Ok(requested.unwrap_or(supported[0])),
    }
}

impl Compiler {
    fn new(
        library: &'static Library,
        machine: Machine,
        host: &[(&'static str, *const ())],
    ) -> Result<Compiler, String> {
        let (llvm, version) = Api::of(library).ok_or("it is not an LLVM of version 15 or later")?;
        ARCHITECTURE
            .and_then(|name| api::initialise(library, name))
            .ok_or("it has no code generator for this processor")?;
        // SAFETY: each call returns a new string.
        let [triple, mut cpu, mut features] =
            [llvm.GetDefaultTargetTriple, llvm.GetHostCPUName, llvm.GetHostCPUFeatures]
                .map(|get| unsafe { llvm.message(get()) });
        if machine.instructions != supported()[0] {
            cpu = if machine.instructions == Instructions::Avx2 { "x86-64-v3" } else { "x86-64" }.into();
            features.clear();
        }
        let [triple, cpu, features] = [triple, cpu, features].map(|text| CString::new(text).expect("it came from C"));
        Ok(Compiler {
            file: file_of(llvm.ContextCreate as *const _).unwrap_or_default(),
            target: Target {
                triple,
                cpu,
                features,
                is_scattered: version < COMPACT_LINKER || cfg!(windows),
                folds_masks: version >= errata::FOLDS_MASKS && machine.instructions == Instructions::Avx512,
            },
            linker: Mutex::new(Linker::new(&llvm, host)?),
            llvm,
            version,
            machine,
        })
    }

    /// The address of the function in a module, which comes from the disk cache if it is there. The caller must delay
    /// forks.
    pub fn build(&self, module: &Module) -> Result<u64> {
        let text = &module.text;
        let name = format!("kernel_{:016x}{:016x}", hash(&(0, text)), hash(&(1, text)));
        if let Some(address) = lock(&self.linker).find(&name) {
            return Ok(address);
        }
        let module = Module { text: text.replace(ENTRY, &name), ..*module };
        let link = |object: &[u8]| lock(&self.linker).link(&self.llvm, &name, object);
        let entry = Entry::new(&format!("LLVM {} {:?} {:?}", self.version, self.file, self.target), &module.text);
        entry.load_or_else(
            |object| link(object).ok(),
            || {
                let object = compile(&self.llvm, &self.target, &module, api::OBJECT)
                    .map_err(|problem| self.failure(&problem))?;
                let address = link(&object).map_err(|problem| self.failure(&problem))?;
                entry.write(|| Some(object));
                Ok(address)
            },
        )
    }

    /// What the module compiles to, for people to read.
    pub fn assembly(&self, module: &Module) -> String {
        let assembly = compile(&self.llvm, &self.target, module, api::ASSEMBLY);
        assembly.map_or_else(|problem| problem, |bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Whether LLVM's own vectoriser takes one of the loops that have no lanes.
    pub fn vectorises(&self, module: &Module) -> bool {
        optimised_text(&self.llvm, &self.target, module).is_ok_and(|text| text.contains("\nvector.body"))
    }

    fn failure(&self, problem: &str) -> Error {
        let remedy = "set GRANUM_LLVM to another libLLVM, or to `off`";
        Error::new(ErrorKind::Driver, format!("LLVM {} has failed: {}; {remedy}", self.version, problem.trim()))
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
