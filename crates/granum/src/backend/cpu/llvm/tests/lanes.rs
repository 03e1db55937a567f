//! Random routines give the same results and faults with any number of lanes, and stay within their arrays.

use super::generate::{Generated, MOST_CELLS, MOST_TRIPS, generate, word};
use super::oracle::Oracle;
use crate::backend::cpu::call::Entry;
use crate::backend::cpu::llvm::{Availability, Compiler, api, compile};
use crate::sync::lock;
use granum_ir::ir::text::to_text;
use granum_ir::ir::{Builder, SiteId};
use granum_ir::vectorise::machine::Machine;
use granum_ir::vectorise::routine::{Op, Routine};
use granum_ir::vectorise::{frame, llvm, run_passes};

/// No smaller than a page of any system.
const PAGE: usize = 1 << 16;
const LAUNCHES: usize = 16;

/// Memory between two pages that kill the process if they are touched.
struct Guarded(*mut u8);

impl Guarded {
    fn new() -> Guarded {
        // SAFETY: this makes a new mapping, and opens the middle of it.
        unsafe {
            let start =
                libc::mmap(std::ptr::null_mut(), 3 * PAGE, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
            assert_eq!(libc::mprotect(start.add(PAGE), PAGE, libc::PROT_READ | libc::PROT_WRITE), 0);
            Guarded(start.add(PAGE).cast())
        }
    }

    /// Random numbers, mostly small, which touch one of the guards.
    fn fill(&mut self, len: usize, random: &mut fastrand::Rng) -> &mut [u32] {
        // SAFETY: the page is open and aligned, and only this borrow reaches it.
        let page = unsafe { std::slice::from_raw_parts_mut(self.0.cast(), PAGE / size_of::<u32>()) };
        let start = if random.bool() { 0 } else { page.len() - len };
        page[start..][..len].fill_with(|| random.u32(..) >> [0, 23, 23, 29][random.usize(..4)]);
        &mut page[start..][..len]
    }
}

/// A small number, or one that is a little below the end of an array or of a type.
fn awkward(len: usize, random: &mut fastrand::Rng) -> u64 {
    let edges = [0, 100, 100, 100, len as u64, 1 << 8, 1 << 15, 1 << 31, 1 << 32, 1 << 63];
    if random.bool() { random.u64(..9) } else { edges[random.usize(..edges.len())].wrapping_sub(random.u64(..100)) }
}

/// Returns the code, and whether any loop has got lanes.
fn build(compiler: &Compiler, seed: u64, b: &Builder<Op>, routine: Routine) -> (Entry, bool) {
    let lanes = [None, Some(1), Some(2), Some(4), Some(8), Some(16), Some(32)][seed as usize % 7];
    let machine = Machine { lanes, has_fast_gathers: seed.is_multiple_of(2), ..compiler.machine };
    let (routine, choices) = run_passes(b, routine, machine, false);
    let mut module = llvm::print(&routine, machine);
    let name = format!("random_{seed}");
    module.text = module.text.replace(llvm::ENTRY, &name);
    let object = compile(&compiler.llvm, &compiler.target, &module, api::OBJECT);
    let object = object.unwrap_or_else(|problem| panic!("seed {seed}: {problem}\n{}", to_text(&routine)));
    let address = lock(&compiler.linker).link(&compiler.llvm, &name, &object).unwrap();
    // SAFETY: this is the type of the function in every module.
    let entry = unsafe { std::mem::transmute::<*const (), Entry>(address as *const ()) };
    (entry, choices.iter().any(|choice| choice.lanes.is_ok()))
}

#[test]
fn random_routines_agree_with_an_interpreter() {
    let Availability::Compiler(compiler) = crate::backend::cpu::availability().unwrap() else {
        return println!("skipped: there is no libLLVM");
    };
    let seeds: Vec<u64> = std::env::var("GRANUM_FUZZ_ROUTINES")
        .map_or(vec![0, 200], |range| range.split("..").map(|bound| bound.parse().expect("a range")).collect());
    let mut memories = [Guarded::new(), Guarded::new()];
    // Plain loops that got lanes, parallel ones that did, launches that faulted, and launches that did not.
    let mut seen = [0; 4];
    for seed in seeds[0]..seeds[1] {
        let random = &mut fastrand::Rng::with_seed(seed).fork();
        let b = &Builder::default();
        let Generated { body, is_parallel } = generate(b, random.fork());
        let routine = || Routine { body: body.clone(), kernel_words: word::PARAMETERS.end, constants: Vec::new() };
        let (entry, has_lanes) = build(compiler, seed, b, routine());
        seen[usize::from(is_parallel)] += usize::from(has_lanes);
        for _ in 0..LAUNCHES {
            let len = MOST_TRIPS * MOST_CELLS + random.usize(..9);
            let [input, output] = memories.each_mut().map(|memory| memory.fill(len, random));
            let mut words: [u64; word::PARAMETERS.end] = std::array::from_fn(|_| awkward(len, random));
            words[word::LEN] = len as u64;
            words[word::TRIPS] = random.usize(..=MOST_TRIPS) as u64;
            let Oracle { output: expected, faults, .. } = Oracle::run(&body, &words, input, output);

            let mut message = 0;
            let mut frame = [0; frame::len(0)];
            words[word::INPUT] = input.as_ptr() as u64;
            words[word::OUTPUT] = output.as_mut_ptr() as u64;
            frame[frame::MESSAGE] = &raw mut message as u64;
            // SAFETY: the routine has only these words and small locals, and the oracle has stayed within the arrays.
            let status = unsafe { entry(words.as_ptr(), frame.as_ptr()) };
            let is_right = match status {
                frame::DONE => faults.is_empty() && *output == expected,
                _ => faults.contains(&(SiteId::new(status as usize - 1), message)),
            };
            assert!(is_right, "seed {seed} returns {status} for the words {words:?}\n{}", to_text(&routine()));
            seen[2 + usize::from(status == frame::DONE)] += 1;
        }
    }
    println!("{seen:?}");
    assert!(seeds[1] - seeds[0] < 200 || seen.iter().all(|&count| count >= 10), "the routines are too tame: {seen:?}");
}
