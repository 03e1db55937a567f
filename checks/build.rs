//! Copies the fuzzer's items without Granum's attributes, for the side that passes through no macro.

use std::{env, fs, path::Path};

fn main() {
    const ITEMS: &str = "src/fuzz/items.rs";
    println!("cargo::rerun-if-changed={ITEMS}");
    let marked = fs::read_to_string(ITEMS).unwrap();
    let is_plain = |line: &&str| !line.contains("granum::") && !line.starts_with("//!");
    let plain: Vec<_> = marked.lines().filter(is_plain).collect();
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("plain_items.rs"), plain.join("\n")).unwrap();
}
