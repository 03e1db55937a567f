//! Variants under the names of other variants, and constants and functions that look like variants.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::item::{DEVICE, DEVICE_TYPE};
use crate::fuzz::generate::literal::one_of;

impl Generator {
    /// Builds a value of an enum and matches it, naming its variants by their own paths or by misleading ones.
    pub(super) fn renamed_variants(&mut self) -> String {
        let has_field = self.random.bool();
        let mut names = match (self.random.bool(), has_field) {
            (true, true) => ["Some", "Ok", "Err"],
            (true, false) => ["None", "Less", "Greater"],
            (false, _) => ["First", "Second", "THIRD"],
        };
        self.random.shuffle(&mut names);
        let with = |path: &str, field: &str| if has_field { format!("{path}({field})") } else { path.into() };
        let variants = names.map(|name| with(name, "u64")).join(", ");
        self.add_item(&format!("{DEVICE_TYPE}#[derive(Clone, Copy, PartialEq)] pub enum Kind {{ {variants} }}"));

        // The variant at each position goes by the name at that position of `seeming`.
        let mut seeming = names;
        seeming.rotate_left(self.random.usize(..3));
        let pairs = || names.into_iter().zip(seeming);
        let imports: String = pairs().map(|(real, name)| format!("use Kind::{real} as {name}; ")).collect();
        let mut text = String::new();
        let mut is_pattern = true;
        let parent = match self.random.u8(..7) {
            0 => {
                self.add_item(&imports);
                ""
            }
            1 => {
                text += &imports;
                ""
            }
            2 | 3 => {
                let parent = self.pick(&["Other::", "Option::", "other::"]);
                let exports = imports.replace("use ", "pub use super::");
                self.add_item(&format!("pub mod {} {{ {exports} }}", parent.trim_end_matches(':')));
                parent
            }
            4 => {
                seeming = names;
                match self.random.bool() {
                    true => self.add_item("use Kind::*;"),
                    false => text += "use Kind::*; ",
                }
                ""
            }
            kind => {
                is_pattern = !has_field;
                let item = |(real, name)| match has_field {
                    true => format!("pub fn {name}(field: u64) -> Kind {{ Kind::{real}(!field) }} "),
                    false => format!("pub const {name}: Kind = Kind::{real}; "),
                };
                let items: String = pairs().map(item).collect();
                let mark = self.pick(&["", DEVICE]);
                self.add_item(&if kind == 5 {
                    items
                } else {
                    format!("pub struct Other;\n{mark}impl Other {{ {items} }}")
                });
                if kind == 5 { "" } else { "Other::" }
            }
        };
        let own = names.map(|name| format!("Kind::{name}"));
        let misleading = seeming.map(|name| format!("{parent}{name}"));
        let (built, matched) = match self.random.u8(..3) {
            0 if is_pattern => (&own, &misleading),
            1 if is_pattern => (&misleading, &misleading),
            _ => (&misleading, &own),
        };
        let value = one_of("a", &built.each_ref().map(|path| with(path, "b")));
        let field = if has_field { "field" } else { "b" };
        let arm = |at: usize| format!("{} => mix({at}, {field}), ", with(&matched[at], field));
        text += &observed(&format!("match {value} {{ {}{}_ => 0 }}", arm(0), arm(1)));
        // Outside the block that imports them, the same names are std's.
        let before = if text.starts_with("use") {
            observed("(if a < b { Some(a) } else { None }, Ok::<u64, u8>(b))")
        } else {
            String::new()
        };
        format!("{before}{{ {text} }}")
    }
}
