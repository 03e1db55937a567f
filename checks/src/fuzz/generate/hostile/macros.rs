//! Macros with the names of std's, and std's under other names.

use super::observed;
use crate::fuzz::generate::Generator;

struct Macro {
    name: &'static str,
    /// A statement, in which `#` is the macro.
    call: &'static str,
    /// The rule of a macro that accepts the same call and does something else.
    rival: &'static str,
    /// Another of std's that accepts the same call.
    relative: &'static str,
}

const IGNORE: &str = "($($all:tt)*) => { () }";

#[rustfmt::skip]
const MACROS: &[Macro] = &[
    Macro { name: "assert", call: "#!(a % 4 != 1, \"one\");", rival: IGNORE, relative: "debug_assert" },
    Macro { name: "assert_eq", call: "#!(a % 4, b % 4, \"two\");", rival: IGNORE, relative: "assert_ne" },
    Macro { name: "assert_ne", call: "#!(a % 4, b % 4, \"two\");", rival: IGNORE, relative: "debug_assert_ne" },
    Macro {
        name: "debug_assert",
        call: "#!({ hash += 1; a % 4 != 1 }, \"three\");",
        rival: "($test:expr, $text:expr) => { let _ = $test; }",
        relative: "assert",
    },
    Macro { name: "panic", call: "if a % 4 == 1 { #!(\"four\"); }", rival: IGNORE, relative: "unreachable" },
    Macro { name: "unreachable", call: "if a % 4 == 1 { #!(\"five\"); }", rival: IGNORE, relative: "format_args" },
    Macro {
        name: "print",
        call: "if a % 4 == 1 { #!(\"\"); }",
        rival: "($text:expr) => { ::std::panic!(\"six\") }",
        relative: "todo",
    },
    Macro {
        name: "matches",
        call: "hash += #!(a % 4, 1 | 2) as u64;",
        rival: "($value:expr, $pattern:pat) => { match $value { $pattern => false, _ => true } }",
        relative: "matches",
    },
    Macro { name: "cfg", call: "hash += #!(any()) as u64;", rival: "($($all:tt)*) => { true }", relative: "cfg" },
];

/// What the expansion of one macro might call.
const HELPERS: [&str; 8] = ["panic", "assert", "format_args", "format", "line", "file", "vec", "cfg"];

impl Generator {
    pub(super) fn rival_macros(&mut self) -> String {
        let Macro { name, call, rival, relative } = &MACROS[self.random.usize(..MACROS.len())];
        let definition = format!("macro_rules! rival {{ {rival} }} pub(crate) use rival as {name};");
        let path = match self.random.u8(..8) {
            0 => {
                self.add_item(&format!("macro_rules! {name} {{ {rival} }}"));
                self.pick(&["", "", "std::"]).to_owned() + name
            }
            1 => format!("{}::{name}", self.add_module(&definition)),
            2 => {
                let module = self.add_module(&definition);
                self.add_item(&format!("use {module}::{name};"));
                name.to_string()
            }
            3 => {
                let library = self.pick(&["std", "core"]);
                self.add_item(&format!("mod {library} {{ {definition} }}"));
                format!("{}::{name}", self.pick(&[library, library, "::std"]))
            }
            4 => {
                self.add_item(&format!("use std::{relative} as {name};"));
                name.to_string()
            }
            5 => {
                self.add_item(&format!("use std::{name} as renamed;"));
                "renamed".into()
            }
            6 => format!("{}::{name}", self.add_module(&format!("pub use std::{relative} as {name};"))),
            _ => {
                let helper = self.pick(&HELPERS);
                self.add_item(&format!("macro_rules! {helper} {{ {IGNORE} }}"));
                if helper == *name { format!("std::{name}") } else { name.to_string() }
            }
        };
        call.replace('#', &path) + &observed("b")
    }
}
