//! The text of expressions and statements, for any kind of effect.

use super::operand::numbered;
use super::{Parsed, Parser, Text, Writer, keywords};
use crate::ir::{BinaryOp, Body, Expr, Handle, Local, Math, Register, Stmt, UnaryOp, Val};

/// The text of an effect is `results = name ..`, or `name ..` if it has no results. No name may be that of a statement.
pub trait EffectText: Sized {
    /// The registers that the effect assigns, apart from the parameters of its bodies.
    fn results(&self) -> Vec<Val>;

    /// Writes the name and what follows it. [`Writer::put`] takes nested bodies too.
    fn write(&self, w: &mut Writer);

    /// Parses what follows the name. Returns `None` for a name that it does not know.
    fn parse(name: &str, results: &[Val], p: &mut Parser) -> Parsed<Option<Self>>;
}

keywords! {
    BinaryOp, "an operation on two operands":
    Add "add", Sub "sub", Mul "mul", MulHigh "mul_high", Div "div", Rem "rem",
    And "and", Or "or", Xor "xor", Shl "shl", Shr "shr", Min "min", Max "max",
    Eq "eq", Ne "ne", Lt "lt", Le "le", Pow "pow", Log "log", Atan2 "atan2", Hypot "hypot", CopySign "copysign",
    Carry "carry", Underived "underived",
}

impl UnaryOp {
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            UnaryOp::Neg => "neg",
            UnaryOp::Not => "not",
            UnaryOp::CountOnes => "count_ones",
            UnaryOp::LeadingZeros => "leading_zeros",
            UnaryOp::ReverseBits => "reverse_bits",
            UnaryOp::InverseRoot => "inverse_root",
            UnaryOp::Math(function) => function.name(),
        }
    }

    fn from_keyword(word: &str) -> Option<UnaryOp> {
        use UnaryOp::{CountOnes, InverseRoot, LeadingZeros, Neg, Not, ReverseBits};
        let mut plain = [Neg, Not, CountOnes, LeadingZeros, ReverseBits, InverseRoot].into_iter();
        plain.find(|op| op.keyword() == word).or_else(|| Math::named(word).map(UnaryOp::Math))
    }
}

/// `l2[r5]`, or just `l2` for the first element.
fn write_element<'w>(w: &'w mut Writer, local: &Local, at: &Val) -> &'w mut Writer {
    w.put(local);
    if *at == Val::u32(0) { w } else { w.attach("[").put(at).attach("]") }
}

fn parse_element(p: &mut Parser) -> Parsed<(Local, Val)> {
    let local = p.take()?;
    let Some(at) = p.optional("[")? else { return Ok((local, Val::u32(0))) };
    p.expect("]")?;
    Ok((local, at))
}

fn write_expression(w: &mut Writer, expr: &Expr) {
    match expr {
        Expr::Unary(op, a) => w.field(op.keyword(), a),
        Expr::Binary(op, a, b) => w.field(op.keyword(), a).next(b),
        Expr::Fma(a, b, c) => w.field("fma", a).next(b).next(c),
        Expr::Select(condition, a, b) => w.field("select", condition).next(a).next(b),
        Expr::Cast(a) => w.field("cast", a),
        Expr::Bitcast(a) => w.field("bitcast", a),
        Expr::Pick(at, options) => w.field("pick", at).next(options),
        Expr::Get(local, at) => write_element(w.word("get"), local, at),
    };
}

fn parse_expression(name: &str, p: &mut Parser) -> Parsed<Option<Expr>> {
    Ok(Some(match name {
        "fma" => Expr::Fma(p.take()?, p.field(",")?, p.field(",")?),
        "select" => Expr::Select(p.take()?, p.field(",")?, p.field(",")?),
        "cast" => Expr::Cast(p.take()?),
        "bitcast" => Expr::Bitcast(p.take()?),
        "pick" => Expr::Pick(p.take()?, p.field(",")?),
        "get" => parse_element(p).map(|(local, at)| Expr::Get(local, at))?,
        _ if let Some(op) = UnaryOp::from_keyword(name) => Expr::Unary(op, p.take()?),
        _ if let Some(op) = BinaryOp::from_keyword(name) => Expr::Binary(op, p.take()?, p.field(",")?),
        _ => return Ok(None),
    }))
}

fn write_results(w: &mut Writer, results: &[Val]) {
    if let Some(&first) = results.first() {
        w.locate(first);
        w.separated(results, |w, &result| _ = w.definition(result)).word("=");
    }
}

/// A statement that computes something, or has an effect.
fn parse_operation<E: EffectText>(p: &mut Parser) -> Parsed<Stmt<E>> {
    let has_results = numbered(p.peek(), Register::PREFIX).is_some();
    let results = if has_results { p.separated("=", Parser::definition)? } else { Vec::new() };
    let name = p.token_as("a statement", Some)?;
    if let Some(expr) = parse_expression(name, p)? {
        let to = p.one_result(&results)?;
        p.define(to, &expr);
        return Ok(Stmt::Let(to, expr));
    }
    match E::parse(name, &results, p)? {
        Some(effect) if effect.results() == results => Ok(Stmt::Do(effect)),
        Some(_) => p.error(format!("`{name}` does not have these results")),
        None => p.error(format!("`{name}` is not an operation")),
    }
}

impl<E: EffectText> Text for Stmt<E> {
    fn write(&self, w: &mut Writer) {
        match self {
            Stmt::Let(to, expr) => {
                write_results(w, &[*to]);
                write_expression(w, expr);
            }
            Stmt::Do(effect) => {
                write_results(w, &effect.results());
                effect.write(w);
            }
            Stmt::Set(local, at, value) => _ = write_element(w.word("set"), local, at).next(value),
            Stmt::If(condition, then, otherwise) => {
                w.field("if", condition).put(then);
                if !otherwise.is_empty() {
                    w.field("else", otherwise);
                }
            }
            Stmt::Loop(body) => _ = w.field("loop", body),
            Stmt::For(counter, count, body) => {
                w.locate(*counter);
                w.word("for").definition(*counter).field("below", count).put(body);
            }
            Stmt::Block(label, body) => _ = w.field("block", label).put(body),
            Stmt::Break(label) => _ = w.field("break", label),
        }
    }

    fn parse(p: &mut Parser) -> Parsed<Stmt<E>> {
        while let Some(location) = p.optional("line")? {
            p.location = Some(location);
        }
        Ok(if p.flag("set") {
            let (local, at) = parse_element(p)?;
            Stmt::Set(local, at, p.field(",")?)
        } else if p.flag("if") {
            Stmt::If(p.take()?, p.take()?, p.field_or("else", Vec::new())?)
        } else if p.flag("loop") {
            Stmt::Loop(p.take()?)
        } else if p.flag("for") {
            Stmt::For(p.definition()?, p.field("below")?, p.take()?)
        } else if p.flag("block") {
            Stmt::Block(p.take()?, p.take()?)
        } else if p.flag("break") {
            Stmt::Break(p.take()?)
        } else {
            parse_operation(p)?
        })
    }
}

impl<E: EffectText> Text for Body<E> {
    fn write(&self, w: &mut Writer) {
        w.braces(|w| self.iter().for_each(|stmt| _ = w.line().put(stmt)));
    }

    fn parse(p: &mut Parser) -> Parsed<Body<E>> {
        p.expect("{")?;
        let mut body = Vec::new();
        while !p.flag("}") {
            body.push(p.take()?);
        }
        Ok(body)
    }
}
