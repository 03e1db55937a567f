//! Reads the tokens of the text form. Each method of [`Parser`] undoes one of [`Writer`](super::Writer).

use super::Text;
use crate::ir::{Expr, Local, LocalId, Location, Register, Scalar, Source, Table, Val};
use std::collections::HashMap;
use std::fmt;

#[derive(Debug)]
pub struct ParseError {
    /// Counted from 1.
    pub line: usize,
    pub problem: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}

impl std::error::Error for ParseError {}

pub type Parsed<T> = Result<T, ParseError>;

struct Token<'a> {
    text: &'a str,
    line: usize,
}

/// What the text has said about a register.
#[derive(Clone, Default)]
struct Assignment {
    ty: Option<Scalar>,
    definition: Option<Expr>,
    location: Option<Location>,
}

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    /// The position of the next token.
    at: usize,
    registers: Table<Register, Assignment>,
    locals: HashMap<LocalId, Local>,
    /// What the last `line` statement said.
    pub(super) location: Option<Location>,
}

/// The length of the word, the string or the punctuation mark with which `text` begins. `None` for an open string.
fn token_length(text: &str) -> Option<usize> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.->".contains(c);
    let first = text.chars().next()?;
    if is_in_word(first) {
        return Some(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
    } else if first != '"' {
        return Some(first.len_utf8());
    }
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (at, '"') => return Some(at + 1),
            (_, '\\') => _ = characters.next(),
            _ => {}
        }
    }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Parsed<Parser<'a>> {
        let mut tokens = Vec::new();
        for (line, content) in (1..).zip(text.lines()) {
            let mut rest = content.trim_start();
            while !rest.is_empty() && !rest.starts_with(';') {
                let unclosed = || ParseError { line, problem: "a string does not end".into() };
                let (text, after) = rest.split_at(token_length(rest).ok_or_else(unclosed)?);
                tokens.push(Token { text, line });
                rest = after.trim_start();
            }
        }
        Ok(Parser { tokens, at: 0, registers: Table::new(), locals: HashMap::new(), location: None })
    }

    pub fn finish(self) -> Parsed<()> {
        if self.at == self.tokens.len() { Ok(()) } else { self.expected("the end") }
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.text)
    }

    /// An error at the token that was taken last.
    pub fn error<T>(&self, problem: impl Into<String>) -> Parsed<T> {
        let line = self.tokens[..self.at].last().map_or(1, |token| token.line);
        Err(ParseError { line, problem: problem.into() })
    }

    /// An error at the next token.
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.tokens.get(self.at) {
            Some(&Token { text, line }) => {
                Err(ParseError { line, problem: format!("expected {what}, found `{text}`") })
            }
            None => self.error(format!("expected {what}, found the end")),
        }
    }

    /// Takes the next token, which `convert` must understand. `what` describes it for the error.
    pub fn token_as<T>(&mut self, what: &str, convert: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let converted = self.tokens.get(self.at).and_then(|token| convert(token.text));
        let Some(converted) = converted else { return self.expected(what) };
        self.at += 1;
        Ok(converted)
    }

    /// Takes the next token if it is `name`.
    pub fn flag(&mut self, name: &str) -> bool {
        let is_there = self.peek() == name;
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.flag(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn take<T: Text>(&mut self) -> Parsed<T> {
        T::parse(self)
    }

    /// A keyword or a punctuation mark, and then a part.
    pub fn field<T: Text>(&mut self, name: &str) -> Parsed<T> {
        self.expect(name)?;
        self.take()
    }

    pub fn field_or<T: Text>(&mut self, name: &str, default: T) -> Parsed<T> {
        Ok(self.optional(name)?.unwrap_or(default))
    }

    pub fn optional<T: Text>(&mut self, name: &str) -> Parsed<Option<T>> {
        self.flag(name).then(|| self.take()).transpose()
    }

    /// Items with commas between them, and then the token `end`.
    pub fn separated<T>(&mut self, end: &str, mut parse: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.flag(end) {
            if !items.is_empty() && !self.flag(",") {
                return self.expected(&format!("`,` or `{end}`"));
            }
            items.push(parse(self)?);
        }
        Ok(items)
    }

    /// A register where it is assigned: `r3: f32`.
    pub fn definition(&mut self) -> Parsed<Val> {
        let register = self.take()?;
        let ty = self.field(":")?;
        while self.registers.get(register).is_none() {
            self.registers.push(Assignment::default());
        }
        self.registers[register] = Assignment { ty: Some(ty), definition: None, location: self.location };
        Ok(Val { ty, source: Source::Register(register) })
    }

    pub fn parameters(&mut self) -> Parsed<Vec<Val>> {
        self.expect("(")?;
        self.separated(")", Self::definition)
    }

    /// The result of an operation that has one.
    pub fn one_result(&self, results: &[Val]) -> Parsed<Val> {
        match *results {
            [result] => Ok(result),
            _ => self.error(format!("the operation has one result, not {}", results.len())),
        }
    }

    /// Any number of declarations of locals.
    pub fn locals(&mut self) -> Parsed<Vec<Local>> {
        let mut locals = Vec::new();
        while let Some(id) = self.optional("local")? {
            let mut local = Local { id, ty: self.field(":")?, len: 1 };
            if let Some(len) = self.optional("[")? {
                local.len = len;
                self.expect("]")?;
            }
            self.locals.insert(id, local);
            locals.push(local);
        }
        Ok(locals)
    }

    /// For each register so far, the expression that gives its value, if one does.
    pub fn definitions(&self) -> Table<Register, Option<Expr>> {
        self.registers.iter().map(|assignment| assignment.definition.clone()).collect()
    }

    /// For each register so far, its location.
    pub fn locations(&self) -> Table<Register, Option<Location>> {
        self.registers.iter().map(|assignment| assignment.location).collect()
    }

    pub(super) fn define(&mut self, value: Val, expr: &Expr) {
        let register = value.register().expect("results are registers");
        self.registers[register].definition = Some(expr.clone());
    }

    pub(super) fn type_of(&self, register: Register) -> Option<Scalar> {
        self.registers.get(register)?.ty
    }

    pub(super) fn local(&self, id: LocalId) -> Option<Local> {
        self.locals.get(&id).copied()
    }
}
