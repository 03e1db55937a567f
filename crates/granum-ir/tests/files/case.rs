//! One case of a file test, as its pass sees it.

use granum_ir::ir::text::{Text, from_text, to_text};
use granum_ir::ir::verify::{self, Verified};
use granum_ir::ir::{Kernel, Program};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;
use std::str::FromStr;

pub type Outcome<T = String> = Result<T, Box<dyn Error>>;

pub struct Case<'a> {
    pub input: &'a str,
    /// The options that the pass has not asked for yet. A flag has an empty value.
    options: RefCell<BTreeMap<&'a str, &'a str>>,
}

impl<'a> Case<'a> {
    pub fn new(options: impl Iterator<Item = &'a str>, input: &'a str) -> Case<'a> {
        let options = options.map(|option| option.split_once('=').unwrap_or((option, ""))).collect();
        Case { input, options: RefCell::new(options) }
    }

    pub fn unknown_option(&self) -> Option<&'a str> {
        self.options.borrow().keys().next().copied()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.options.borrow_mut().remove(name).is_some()
    }

    /// The values of `name=1,2,3`. There are none if the option is absent.
    pub fn list<T: FromStr>(&self, name: &str) -> Outcome<Vec<T>> {
        let values = self.options.borrow_mut().remove(name).unwrap_or_default().split_terminator(',');
        values.map(|value| value.parse().map_err(|_| format!("`{value}` is no value for `{name}`").into())).collect()
    }

    pub fn option<T: FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        Ok(self.list(name)?.pop())
    }

    /// The input, which must be valid.
    pub fn parse<T: Text>(&self, verify: impl Fn(&T) -> Verified) -> Outcome<T> {
        let ir = from_text(self.input)?;
        verify(&ir).map_err(|violation| format!("the input is broken: {violation}"))?;
        Ok(ir)
    }

    pub fn on_kernel(&self, pass: impl FnOnce(Kernel) -> Kernel) -> Outcome {
        show(&pass(self.parse(verify::kernel)?), verify::kernel)
    }

    pub fn on_program(&self, pass: impl FnOnce(Program) -> Program) -> Outcome {
        show(&pass(self.parse(verify::program)?), verify::program)
    }
}

/// The text of an output, which must be valid and must parse back. So every case tests the text form too.
pub fn show<T: Text>(ir: &T, verify: impl Fn(&T) -> Verified) -> Outcome {
    let text = to_text(ir);
    verify(ir).map_err(|violation| format!("the output is broken: {violation}\n{text}"))?;
    let parsed: T = from_text(&text).map_err(|error| format!("the output does not parse: {error}\n{text}"))?;
    match to_text(&parsed) {
        again if again == text => Ok(text),
        again => Err(format!("the output\n{text}parses back as\n{again}").into()),
    }
}
