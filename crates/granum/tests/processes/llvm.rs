//! How the `cpu` device finds libLLVM, and what it does without it.

use crate::child::{Child, child_argument};
use crate::rerun;
use granum::{Result, prelude::*};
use std::{fs, path::PathBuf, process::Command};

/// Makes the loader miss every library with "LLVM" in its name.
const HIDER: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
void *dlopen(const char *name, int flags) {
    void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    return next(name && strstr(name, "LLVM") ? "/absent" : name, flags);
}
"#;

/// Sums in which any change of order shows.
fn sums(q: &Queue) -> Result<String> {
    let x = Array::from_fn(q, "x", [37, 1001], kernel!(|[i, j]| ((1001 * i + j) as f64).sin() * 1e3))?;
    let double = q.parallel_reduce("double", x.indices(), Sum, kernel!(|at| x[at]))?;
    let single = q.parallel_reduce("single", x.indices(), Sum, kernel!(|at| [x[at] as f32, x[at].atan() as f32]))?;
    let rows = kernel!(|i: usize| simd(i..1001).sum(|j| x[[i, j]].min(90.0) as f32));
    let nested = q.parallel_scan("nested", 0..37, Sum, rows, kernel!(|_, _| {}))?;
    Ok(format!("{double:?} {single:?} {nested:?}"))
}

/// In a child, prints the device's description and the sums, or the error, and returns `true`.
fn has_run() -> bool {
    if child_argument().is_none() {
        return false;
    }
    match Queue::auto().and_then(|q| Ok((sums(&q)?, q.device().description()))) {
        Ok((sums, description)) => println!("> sums {sums}\n> device {description}"),
        Err(error) => println!("> {error:?}"),
    }
    true
}

fn child() -> Child {
    ["GRANUM_LLVM", "GRANUM_LANES", "GRANUM_INSTRUCTIONS"].into_iter().fold(rerun("cpu:3"), Child::without)
}

/// The library that is found by default.
fn library() -> Option<PathBuf> {
    let output = child().run();
    let found = output.lines("> device")[0].split_once("by LLVM").and_then(|(_, rest)| rest.split_once(" in "));
    found.map(|(_, file)| file.into()).or_else(|| {
        println!("skipped: there is no libLLVM");
        None
    })
}

#[test]
fn sums_have_the_same_bits_with_any_lanes_and_without_the_library() {
    if has_run() {
        return;
    }
    let serial = child().env("GRANUM_DEVICE", "serial").run();
    let lanes = ["auto", "off", "2", "8", " 32\r"].map(|lanes| ("GRANUM_LANES", lanes));
    let lesser = ("GRANUM_INSTRUCTIONS", if cfg!(target_arch = "x86_64") { "SSE2" } else { "Neon" });
    for (variable, value) in lanes.into_iter().chain([lesser, ("GRANUM_LLVM", "Off"), ("GRANUM_DEVICE", "cpu:1")]) {
        assert_eq!(child().env(variable, value).run().lines("> sums"), serial.lines("> sums"), "{variable}={value}");
    }
    assert!(!serial.lines("> sums")[0].contains("NaN"), "{}", serial.stdout);
}

#[test]
fn a_missing_library_is_mentioned_once_with_the_remedy() {
    if has_run() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [source, hider] = ["hider.c", "hider.so"].map(|name| folder.path().join(name));
    fs::write(&source, HIDER).unwrap();
    assert!(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&hider, &source]).status().unwrap().success());

    let output = child().env("LD_PRELOAD", &hider).run();
    assert!(output.lines("> device")[0].contains("3 threads without vectors"), "{}", output.stdout);
    assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
    assert!(["install LLVM 15 or later", "GRANUM_LLVM"].iter().all(|part| output.stderr.contains(part)));
    assert_eq!(child().env("LD_PRELOAD", &hider).env("GRANUM_LLVM", "off").run().stderr, "");
}

#[test]
fn the_library_may_be_named_by_its_file_or_its_folder_or_lie_beside_the_program() {
    if has_run() {
        return;
    }
    let Some(library) = library() else { return };
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).or_else(|_| tempfile::tempdir()).unwrap();
    let folder = folder.path().canonicalize().unwrap();
    let [carried, program] = ["libLLVM.so", "program"].map(|name| folder.join(name));
    for (from, to) in [(&library, &carried), (&std::env::current_exe().unwrap(), &program)] {
        fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop)).unwrap();
    }

    let named = child().env("GRANUM_LLVM", format!(" {}\r", library.display()));
    let cases = [(named, library.canonicalize().unwrap()), (child().env("GRANUM_LLVM", &folder), carried.clone())];
    for (child, file) in cases.into_iter().chain([(child().program(&program), carried)]) {
        let output = child.run();
        assert!(output.lines("> device")[0].ends_with(file.to_str().unwrap()), "{file:?}: {}", output.stdout);
    }
}

#[test]
fn a_setting_that_cannot_be_followed_is_an_error() {
    if has_run() {
        return;
    }
    let empty = tempfile::tempdir().unwrap();
    let foreign = if cfg!(target_arch = "x86_64") { ("neon", "NEON") } else { ("avx2", "AVX2") };
    for (variable, value, part) in [
        ("GRANUM_LLVM", "/absent/libLLVM.so", "/absent/libLLVM.so"),
        ("GRANUM_LLVM", empty.path().to_str().unwrap(), "the folder has no libLLVM"),
        ("GRANUM_LLVM", "libm.so.6", "not an LLVM of version 15 or later"),
        ("GRANUM_LANES", "3", "a power of two from 1 to 32"),
        ("GRANUM_INSTRUCTIONS", "mmx", "`avx2`"),
        ("GRANUM_INSTRUCTIONS", foreign.0, foreign.1),
    ] {
        let output = child().env(variable, value).run();
        let error = output.lines("> InvalidInput").concat();
        assert!(error.contains(variable) && error.contains(part), "{variable}={value}: {}", output.stdout);
    }
}
