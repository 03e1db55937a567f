//! Programs that must not compile, and the first error that their author sees.
//!
//! In the `.txt` files a case is a line `## name | phrase | ..`, then statements for [`FRAME`]. The first error must
//! begin within `«` and `»` and contain each phrase. Its headline and its label may name nothing that a macro made,
//! unless a phrase records that; the notes that rustc adds about definitions may.
//! A case without phrases compiles. Run with `--nocapture` to read them.

use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use granum_checks::Project;
use std::{collections::HashMap, ops::Range};

const FRAME: &str = r#"#![allow(warnings)]
use granum::prelude::*;
fn main() -> granum::Result<()> {
let (q, n) = (Queue::auto()?, 8usize);
let x = Array::<f64, 1>::zeros(&q, "x", [n])?;
let mut y = Array::<f64, 1>::zeros(&q, "y", [n])?;
"#;

/// Parts of the names in the macros' output, and of the hidden items that it uses.
const GENERATED: [&str; 13] = [
    "__",
    "_marked_",
    "device_read",
    "device_change",
    "device_replace",
    "twin",
    "Twins",
    "Slot",
    "Describe",
    "Granum",
    "Captured",
    "HasParts",
    "Closures",
];

struct Case {
    name: String,
    phrases: Vec<&'static str>,
    source: String,
    marked: Range<usize>,
}

fn cases(text: &'static str) -> impl Iterator<Item = Case> {
    text.split("## ").skip(1).map(|case| {
        let (head, statements) = case.split_once('\n').expect("a case has statements");
        let (mut phrases, source) = (head.split(" | "), format!("{FRAME}{statements}Ok(()) }}\n"));
        let name = phrases.next().unwrap().replace(' ', "_");
        let marked = source.find('«').unwrap_or(0)..source.replace('«', "").find('»').unwrap_or(0);
        Case { name, phrases: phrases.collect(), source: source.replace(['«', '»'], ""), marked }
    })
}

impl Case {
    fn judge(&self, error: Option<&Diagnostic>) -> Result<(), String> {
        let Some(error) = error else {
            return if self.phrases.is_empty() { Ok(()) } else { Err("it compiles".into()) };
        };
        let text = error.rendered.as_deref().unwrap_or_default();
        println!("## {}\n{text}", self.name);
        let is_marked = |span: &cargo_metadata::diagnostic::DiagnosticSpan| {
            span.file_name.contains(&self.name) && self.marked.contains(&(span.byte_start as usize))
        };
        let labels = error.spans.iter().filter(|span| span.is_primary).flat_map(|span| span.label.as_deref());
        let words: String = labels.chain([&*error.message]).collect();
        if !error.spans.iter().any(|span| span.is_primary && is_marked(span)) {
            Err("the error is not on the marked tokens".into())
        } else if let Some(phrase) = self.phrases.iter().find(|phrase| !text.contains(**phrase)) {
            Err(format!("the error does not say {phrase:?}"))
        } else if let Some(name) =
            GENERATED.iter().find(|name| words.contains(**name) && !self.phrases.concat().contains(**name))
        {
            Err(format!("the error names {name:?}"))
        } else {
            Ok(())
        }
    }
}

#[test]
fn the_first_error_is_on_the_users_token_and_in_the_users_words() {
    let cases: Vec<_> = [include_str!("unsupported.txt"), include_str!("misuse.txt"), include_str!("hiding.txt")]
        .into_iter()
        .flat_map(cases)
        .collect();
    let project = Project::new("errors", &[("granum", "crates/granum")], "");
    cases.iter().for_each(|case| project.write(format!("src/bin/{}.rs", case.name), &case.source));

    // Assertions about generic parameters fail only in a full build.
    let output = project.cargo(&["build", "--keep-going", "--message-format=json"]).output().unwrap();
    let mut first = HashMap::new();
    for message in Message::parse_stream(&output.stdout[..]) {
        if let Message::CompilerMessage(message) = message.unwrap()
            && message.message.level == DiagnosticLevel::Error
        {
            first.entry(message.target.name).or_insert(message.message);
        }
    }
    let failure = |case: &Case| case.judge(first.get(&case.name)).err().map(|why| format!("{}: {why}", case.name));
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} cases:\n{}", failures.len(), cases.len(), failures.join("\n"));
}
