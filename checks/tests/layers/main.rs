//! The modules of each crate import one way, and name the module that defines a thing.
//!
//! An import through the crate's root, such as `use crate::Queue`, would hide where it leads. Test code is exempt.

mod imports;

use imports::{Import, Sources};
use std::collections::BTreeSet;

/// The modules at the top of a crate, lowest layer first. Those of one layer may import each other, without a cycle.
type Layers<'a> = &'a [&'a [&'a str]];

const GRANUM: Layers = &[
    &["sync", "error", "fork", "settings", "panic_hook", "order", "device", "work", "cache", "loader", "profile"],
    &["language", "reducer"],
    &["backend"],
    &["discovery", "queue"],
    &["policy", "array", "team", "pattern", "copy", "soa"],
    &["algorithm", "container", "math", "random", "interop", "tape"],
];

const GRANUM_IR: Layers = &[
    &["source", "elementary"],
    &["ir"],
    &["lower"],
    &["pass", "derivative"],
    &["prove"],
    &["legalise", "vectorise"],
    &["print", "interpret"],
];

const GRANUM_IO: Layers =
    &[&["error", "element"], &["description", "replace"], &["source", "stream"], &["hdf5", "npz", "vtk"]];

const GRANUM_NUMERICS: Layers =
    &[&["error", "scalar", "engine", "launcher"], &["dense", "fft", "neighbours", "sparse"], &["solve"]];

const GRANUM_PYTHON: Layers = &[
    &["error", "library", "interrupt"],
    &["queues", "protocol"],
    &["output"],
    &["call"],
    &["loan", "argument"],
    &["autograd"],
];

const GRANUM_MPI: Layers = &[
    &["error", "signature", "gpu_support", "wire"],
    &["progress", "agreement", "staging", "placement"],
    &["comm", "point", "collective", "reduce", "job", "links"],
    &["distributed", "mesh", "particles"],
    &["taped"],
];

/// What is wrong with the crate's imports.
fn violations(sources: &Sources, layers: Layers) -> BTreeSet<String> {
    let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let modules = sources.modules();
    let imports = sources.imports();
    let mut found = BTreeSet::new();
    for module in modules.iter().filter(|module| layer_of(module).is_none()) {
        found.insert(format!("`{module}` is in no layer; add it to this test"));
    }
    for Import { file, from, to } in &imports {
        if !modules.contains(to) {
            found.insert(format!("{file} takes `{to}` from the root; name the module that defines it"));
        } else if layer_of(to) > layer_of(from) {
            found.insert(format!("{file} imports `{to}`, which is in a higher layer"));
        } else if layer_of(to) == layer_of(from) && reaches(&imports, to, from) {
            found.insert(format!("{file} imports `{to}`, which leads back to `{from}`"));
        }
    }
    found
}

fn reaches(imports: &[Import], start: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::from([start]);
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        let next = imports.iter().filter(|import| import.from == module).map(|import| import.to.as_str());
        pending.extend(next.filter(|&next| seen.insert(next)));
    }
    seen.contains(goal)
}

#[test]
fn imports_run_one_way() {
    let packages = [
        ("granum", GRANUM),
        ("granum-ir", GRANUM_IR),
        ("granum-io", GRANUM_IO),
        ("granum-mpi", GRANUM_MPI),
        ("granum-numerics", GRANUM_NUMERICS),
        ("granum-python", GRANUM_PYTHON),
    ];
    for (package, layers) in packages {
        let sources = Sources::of_package(package);
        assert!(sources.imports().len() > 10, "hardly any imports were found in {package}");
        let found = violations(&sources, layers);
        assert!(found.is_empty(), "in {package}: {found:#?}");
    }
}

/// The violations in a small crate to which `file` is added.
fn violations_with(file: &str, text: &str) -> Vec<String> {
    let files = [
        ("low/mod.rs", "pub(crate) struct Low;"),
        ("left.rs", "use crate::low::Low;"),
        ("middle.rs", "use crate::left::{self, Left};"),
        ("right/mod.rs", "use super::middle;"),
        ("high.rs", "use crate::{left::Left, right::Right};"),
        (file, text),
    ];
    let sources = Sources { name: "small".into(), files: files.map(|(file, text)| (file.into(), text.into())).into() };
    violations(&sources, &[&["low"], &["left", "middle", "right"], &["high"]]).into_iter().collect()
}

#[test]
fn an_upward_import_is_found_however_it_is_spelled() {
    for text in [
        "use crate::high::High;",
        "use crate::{low::Low, high::{self, High}};",
        "use super::super::high::High;",
        "use super::{Low, super::high::High};",
        "use small::high::High;",
        "mod inner { pub use super::super::super::high::*; }",
        "fn f() -> Option<crate::high::High> { None }",
        "macro_rules! m { () => { $crate::high::f() } }",
        "#[cfg(not(test))] use crate::high::High;",
    ] {
        // It closes cycles among the others too.
        let found = violations_with("low/a.rs", text);
        assert!(found.contains(&"low/a.rs imports `high`, which is in a higher layer".into()), "{text}: {found:?}");
    }
}

#[test]
fn a_cycle_is_found_at_each_of_its_imports() {
    let expected = [
        "left/a.rs imports `right`, which leads back to `left`",
        "middle.rs imports `left`, which leads back to `middle`",
        "right/mod.rs imports `middle`, which leads back to `right`",
    ];
    assert_eq!(violations_with("left/a.rs", "use crate::right::Right;"), expected);
}

#[test]
fn an_import_through_the_root_is_found() {
    for (text, name) in [("use crate::Low;", "Low"), ("use crate::{low, Low};", "Low"), ("use crate::*;", "*")] {
        let expected = format!("high/a.rs takes `{name}` from the root; name the module that defines it");
        assert_eq!(violations_with("high/a.rs", text), [expected]);
    }
}

#[test]
fn an_exported_macro_may_go_through_the_root() {
    assert_eq!(violations_with("high/a.rs", "#[macro_export] macro_rules! m { () => { $crate::Low } }"), [""; 0]);
}

#[test]
fn a_new_module_needs_a_layer() {
    assert_eq!(violations_with("new.rs", ""), ["`new` is in no layer; add it to this test"]);
}

#[test]
fn tests_comments_and_siblings_are_no_violations() {
    let text = "/// [`crate::High`]\nuse super::b::B; #[cfg(test)] mod tests { use crate::high::High; }";
    assert_eq!(violations_with("low/a.rs", text), [""; 0]);
    assert_eq!(violations_with("low/tests.rs", "use crate::High;"), [""; 0]);
}
