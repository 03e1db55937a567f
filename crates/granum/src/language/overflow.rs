//! Finds out whether a crate is built with overflow checks.
//!
//! Stable Rust has no `cfg` for them, and `debug_assertions` is another setting. So the macros put a *probe* beside
//! each function, `fn(x: u8) -> u8 { x + 1 }`, and this module sees whether it panics on 255.

use crate::panic_hook::panics_quietly;
use crate::sync::lock;
use std::hint::black_box;
use std::sync::Mutex;

/// The name and the version of a crate.
type Crate = (&'static str, Option<&'static str>);

/// Whether the crate that holds `module` and `probe` checks for overflow.
///
/// Where a panic aborts, the probe cannot run. The answer is then Cargo's default, which is `has_debug_assertions`.
pub fn checks_overflow(
    module: &'static str,
    version: Option<&'static str>,
    probe: fn(u8) -> u8,
    has_debug_assertions: bool,
) -> bool {
    // Only lowering comes here, and it delays forks.
    static PROBED: Mutex<Vec<(Crate, bool)>> = Mutex::new(Vec::new());
    if !cfg!(panic = "unwind") {
        return has_debug_assertions;
    }
    let asked = (module.split_once("::").map_or(module, |(root, _)| root), version);
    let mut probed = lock(&PROBED);
    if let Some(&(_, checks)) = probed.iter().find(|(known, _)| *known == asked) {
        return checks;
    }
    let checks = panics_quietly(|| _ = black_box(probe(black_box(u8::MAX))));
    probed.push((asked, checks));
    checks
}
