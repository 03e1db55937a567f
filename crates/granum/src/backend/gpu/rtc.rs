//! NVRTC and hiprtc, which have one interface. Both give machine code.

use crate::cache::Entry;
use crate::error::{Error, ErrorKind, Result};
use crate::loader::{file_of, functions};
use granum_ir::ir::Program;
use granum_ir::print::{Dialect, print};
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
type Texts = *const *const c_char;

functions! {
    struct Api {
        fn Version(major: *mut c_int, minor: *mut c_int) -> c_int;
        fn CreateProgram(program: *mut Handle, source: *const c_char, name: *const c_char, count: c_int, headers: Texts, names: Texts) -> c_int;
        fn CompileProgram(program: Handle, count: c_int, options: Texts) -> c_int;
        fn GetProgramLogSize(program: Handle, bytes: *mut usize) -> c_int;
        fn GetProgramLog(program: Handle, log: *mut u8) -> c_int;
        fn GetCodeSize(program: Handle, bytes: *mut usize) -> c_int;
        fn GetCode(program: Handle, code: *mut u8) -> c_int;
        fn DestroyProgram(program: *mut Handle) -> c_int;
    }
}

/// A compiler, set up for one architecture.
pub(crate) struct Rtc {
    api: Api,
    dialect: Dialect,
    architecture: String,
    pub version: [c_int; 2],
    /// Tells apart builds of one version: NVRTC's has no patch level, and hiprtc's is always 9.0.
    build: String,
}

/// The source of a program, with the options that it needs.
pub(crate) struct Unit {
    source: String,
    options: Vec<&'static str>,
}

/// The path, the size and the time of the file that holds a function.
fn build_of(function: *const c_void) -> Option<String> {
    let file = file_of(function)?;
    let about = file.metadata().ok()?;
    Some(format!("{file:?} {} {:?}", about.len(), about.modified().ok()))
}

/// A compiler's refusal of generated source.
pub(crate) fn rejected(status: impl std::fmt::Display, log: &str) -> Error {
    let remedy = "GRANUM_DUMP=DIR saves the source for a bug report";
    Error::new(
        ErrorKind::Driver,
        format!("the compiler failed with {status}; {remedy}\n{}", log.trim_end_matches('\0')),
    )
}

impl Rtc {
    /// `None` if a function is missing.
    ///
    /// # Safety
    /// The library must be NVRTC if the dialect is CUDA, and otherwise hiprtc.
    pub unsafe fn new(library: &'static Library, dialect: Dialect, architecture: &str) -> Option<Rtc> {
        let symbol = |name: &str| match dialect {
            // Unlike PTX, machine code loads on a driver that is older than NVRTC.
            Dialect::Cuda => format!("nvrtc{}", name.replace("Code", "CUBIN")),
            _ => format!("hiprtc{name}"),
        };
        let [mut major, mut minor] = [0; 2];
        // SAFETY: the table follows `nvrtc.h` and `hiprtc.h`, and the call writes two numbers.
        let api = unsafe { Api::load(library, symbol).filter(|api| (api.Version)(&mut major, &mut minor) == 0)? };
        let option = if dialect == Dialect::Cuda { "--gpu-architecture" } else { "--offload-arch" };
        let build = build_of(api.CompileProgram as *const c_void).unwrap_or_default();
        Some(Rtc { api, dialect, architecture: format!("{option}={architecture}"), version: [major, minor], build })
    }

    pub fn unit(&self, program: &Program) -> Unit {
        let mut options = self.dialect.options(program.fast_math).to_vec();
        options.extend(program.origin.as_ref().and(self.dialect.line_option()));
        Unit { source: print(program, self.dialect), options }
    }

    /// Loads the unit's machine code, from the disk cache if it can. `driver` names the version of what loads it.
    pub fn module<M>(
        &self,
        Unit { source, options }: &Unit,
        more_options: &[&str],
        driver: c_int,
        load: impl Fn(&[u8]) -> Result<M>,
    ) -> Result<M> {
        let options = [options, more_options, &[self.architecture.as_str()]].concat();
        let entry = Entry::new(&format!("{:?} {} {driver} {options:?}", self.version, self.build), source);
        let compile = || {
            let code = self.compile(source, &options)?;
            load(&code).inspect(|_| entry.write(|| Some(code.clone())))
        };
        entry.load_or_else(|code| load(code).ok(), compile)
    }

    fn compile(&self, source: &str, options: &[&str]) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).expect("sources and options have no NUL");
        let api = &self.api;
        let source = text(source);
        let options = options.iter().copied().map(text).collect::<Vec<_>>();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let checked = |status| if status == 0 { Ok(()) } else { Err(status) };
        let mut program = null_mut();
        // SAFETY: the texts outlive the program, which is valid until it is destroyed. Each buffer has the size asked
        // for.
        unsafe {
            checked((api.CreateProgram)(&mut program, source.as_ptr(), c"kernel".as_ptr(), 0, null(), null()))
                .map_err(|status| rejected(format_args!("status {status}"), ""))?;
            let fetch = |size: unsafe extern "C" fn(_, _) -> _, get: unsafe extern "C" fn(_, _) -> _| {
                let mut bytes = 0;
                checked(size(program, &raw mut bytes))?;
                let mut buffer = vec![0u8; bytes];
                checked(if bytes > 0 { get(program, buffer.as_mut_ptr()) } else { 0 }).map(|()| buffer)
            };
            let compiled = checked((api.CompileProgram)(program, pointers.len() as c_int, pointers.as_ptr()));
            let code = compiled.and_then(|()| fetch(api.GetCodeSize, api.GetCode)).map_err(|status| {
                let log = fetch(api.GetProgramLogSize, api.GetProgramLog).unwrap_or_default();
                rejected(format_args!("status {status}"), &String::from_utf8_lossy(&log))
            });
            (api.DestroyProgram)(&mut program);
            code
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::{Result, Rtc};
    use granum_ir::print::ENTRY;
    use std::fs;

    /// A compiler takes longer to start than to compile a kernel, so this many go into one source.
    const BATCH: usize = 64;

    impl Rtc {
        /// The machine code of a source, as a program with or without `fast_math` gets it.
        pub(crate) fn compile_text(&self, source: &str, fast_math: bool, more_options: &[&str]) -> Result<Vec<u8>> {
            self.compile(
                source,
                &[self.dialect.options(fast_math), more_options, &[self.architecture.as_str()]].concat(),
            )
        }
    }

    /// Compiles the sources of its dialect in the folder that `GRANUM_DUMP` names, and that are for this warp.
    pub(crate) fn compile_dump(rtc: &Rtc, warp: usize, options: &[&str]) {
        let prelude = rtc.dialect.prelude();
        let entry = ENTRY.to_str().unwrap();
        assert!(rtc.compile_text("not C++", false, options).is_err());
        let folder = fs::read_dir(crate::settings::dump_folder().expect("GRANUM_DUMP is set")).unwrap();
        let is_ours = |path: &std::path::PathBuf| path.extension().is_some_and(|end| end == rtc.dialect.extension());
        let files = folder.map(|entry| entry.unwrap().path()).filter(is_ours);
        let sources = files.map(|file| (fs::read_to_string(&file).unwrap(), file));
        let sources: Vec<_> =
            sources.filter(|(source, _)| source.contains(&format!("#define WARP {warp}\n"))).collect();
        assert!(!sources.is_empty(), "the folder has no sources for a warp of {warp}");
        assert!(!rtc.compile_text(&sources[0].0, true, options).unwrap().is_empty());
        for batch in sources.chunks(BATCH) {
            let kernels = batch.iter().enumerate().map(|(number, (source, file))| {
                let kernel = source.strip_prefix(prelude).unwrap();
                let name = file.file_name().unwrap();
                format!("#define {entry} kernel{number}\n#line 1 {name:?}\n{kernel}#undef {entry}\n#undef THREADS\n")
            });
            let code = rtc.compile_text(&(prelude.to_owned() + &kernels.collect::<String>()), false, options).unwrap();
            assert!(String::from_utf8_lossy(&code).contains(&format!("kernel{}", batch.len() - 1)));
        }
        println!("compiled {} kernels with {}", sources.len(), rtc.architecture);
    }
}
