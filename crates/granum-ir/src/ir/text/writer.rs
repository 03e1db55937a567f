//! Lays out the tokens of the text form.

use super::Text;
use crate::ir::{Local, Location, Register, Scalar, Table, Val};
use std::collections::HashMap;
use std::fmt::Display;

/// It puts the spaces between tokens itself. Its methods return it, so that calls chain.
#[derive(Default)]
pub struct Writer {
    text: String,
    depth: usize,
    /// The types of the registers that have been assigned so far.
    types: HashMap<Register, Scalar>,
    locations: Table<Register, Option<Location>>,
    /// What the last `line` statement said.
    location: Option<Location>,
}

impl Writer {
    pub fn finish(mut self) -> String {
        self.line();
        self.text
    }

    /// One token.
    pub fn word(&mut self, word: impl Display) -> &mut Self {
        if self.is_at_line_start() {
            self.text.push_str(&"    ".repeat(self.depth));
        } else if !self.text.ends_with(['(', '[']) {
            self.text.push(' ');
        }
        self.attach(word)
    }

    /// A token with no space before it, such as a comma.
    pub fn attach(&mut self, token: impl Display) -> &mut Self {
        self.text.push_str(&token.to_string());
        self
    }

    pub fn put(&mut self, part: &impl Text) -> &mut Self {
        part.write(self);
        self
    }

    /// A comma, and then a part.
    pub fn next(&mut self, part: &impl Text) -> &mut Self {
        self.attach(",").put(part)
    }

    /// A keyword, and then a part.
    pub fn field(&mut self, name: &str, part: &impl Text) -> &mut Self {
        self.word(name).put(part)
    }

    /// A [field](Self::field), unless the part has its default value.
    pub fn field_or<T: Text + PartialEq>(&mut self, name: &str, part: &T, default: T) -> &mut Self {
        if *part == default { self } else { self.field(name, part) }
    }

    /// A [field](Self::field), if there is a part.
    pub fn optional(&mut self, name: &str, part: &Option<impl Text>) -> &mut Self {
        match part {
            Some(part) => self.field(name, part),
            None => self,
        }
    }

    pub fn flag(&mut self, name: &str, is_set: bool) -> &mut Self {
        if is_set { self.word(name) } else { self }
    }

    /// Items with commas between them.
    pub fn separated<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) -> &mut Self {
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                self.attach(",");
            }
            write(self, item);
        }
        self
    }

    /// Ends the line, unless it is empty.
    pub fn line(&mut self) -> &mut Self {
        if !self.is_at_line_start() {
            self.text.push('\n');
        }
        self
    }

    fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    /// Indents the lines that `write` makes, between braces.
    pub fn braces(&mut self, write: impl FnOnce(&mut Self)) -> &mut Self {
        self.word("{");
        let start = self.text.len();
        self.depth += 1;
        write(self);
        self.depth -= 1;
        if self.text.len() == start { self.attach("}") } else { self.line().word("}") }
    }

    /// A register where it is assigned: `r3: f32`.
    pub fn definition(&mut self, value: Val) -> &mut Self {
        let Some(register) = value.register() else { return self.put(&value) };
        self.types.insert(register, value.ty);
        self.word(register).attach(":").put(&value.ty)
    }

    /// The [definitions](Self::definition) of several registers, in parentheses.
    pub fn parameters(&mut self, values: &[Val]) -> &mut Self {
        self.word("(").separated(values, |w, &value| _ = w.definition(value)).attach(")")
    }

    /// Declares locals, each on a line. That must come before their uses.
    pub fn locals<'a>(&mut self, locals: impl IntoIterator<Item = &'a Local>) -> &mut Self {
        for local in locals {
            self.line().field("local", &local.id).attach(":").put(&local.ty);
            if local.len != 1 {
                self.attach("[").put(&local.len).attach("]");
            }
        }
        self
    }

    /// From now on, statements are preceded by the locations of their registers.
    pub fn show_locations(&mut self, locations: &Table<Register, Option<Location>>) {
        self.locations = locations.clone();
    }

    /// Writes a `line` statement, if `value` is from another line than the register before it.
    pub(super) fn locate(&mut self, value: Val) {
        let location = value.register().and_then(|register| *self.locations.get(register)?);
        if location.is_some() && location != self.location {
            self.location = location;
            self.optional("line", &location).line();
        }
    }

    pub(super) fn type_of(&self, register: Register) -> Option<Scalar> {
        self.types.get(&register).copied()
    }
}
