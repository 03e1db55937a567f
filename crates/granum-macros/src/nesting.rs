//! Keeps the syntax of a body shallow.
//!
//! `a + b + c + ..` is a tree as deep as the sum is long, and so is a chain of methods or of `else if`. The macro and
//! rustc both recurse through such a tree, on a stack of a fixed size. So long chains become lists that mean the same,
//! in every copy of the body, and what is too deep even then is refused.

use crate::syntax::{hidden, start};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Arm, Error, Expr, ExprIf, Ident, Result, Stmt, parse_quote, parse_quote_spanned};

/// How deeply brackets may nest, and expressions once the long chains are lists.
const MAX_DEPTH: usize = 256;
/// How deeply closures may nest, with that of the kernel. Each level doubles the time that rustc's borrow checker takes.
const MAX_CLOSURES: usize = 12;
/// A chain of up to this many links stays as it is. A longer one is cut into pieces of this length.
const LINKS: usize = 32;

fn too_deep(span: Span, what: &str, limit: usize) -> Error {
    let remedy = "give inner parts a name with `let`, or move them into `#[granum::device]` functions";
    Error::new(span, format!("{what} in device code may nest {limit} levels deep, and these nest deeper; {remedy}"))
}

/// Refuses tokens that the parser could overflow its stack on.
pub fn check_brackets(tokens: TokenStream) -> Result<()> {
    let mut open = vec![tokens.into_iter()];
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) if open.len() > MAX_DEPTH => {
                return Err(too_deep(group.span_open(), "brackets", MAX_DEPTH));
            }
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    Ok(())
}

/// Rewrites long chains, and remembers the first place that is too deep.
#[derive(Default)]
pub struct Flatten {
    depth: usize,
    closures: usize,
    refusal: Option<Error>,
}

impl Flatten {
    /// Applies a visit of the flattener, such as `Flatten::visit_expr_mut`, to `syntax`.
    pub fn apply<T>(syntax: &mut T, visit: fn(&mut Flatten, &mut T)) -> Result<()> {
        let mut flatten = Flatten::default();
        visit(&mut flatten, syntax);
        flatten.refusal.map_or(Ok(()), Err)
    }
}

impl VisitMut for Flatten {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if std::iter::successors(Some(&*expr), |link| first_operand(link)).nth(LINKS + 1).is_some() {
            cut_chain(expr);
        } else if std::iter::successors(as_branch(expr), |branch| next_branch(branch)).nth(LINKS).is_some() {
            list_branches(expr);
        }
        if self.depth == MAX_DEPTH {
            self.refusal.get_or_insert_with(|| too_deep(first_token(expr), "expressions", MAX_DEPTH));
            return;
        }
        // Parentheses have been counted as brackets.
        let level = usize::from(!matches!(expr, Expr::Paren(_) | Expr::Group(_)));
        self.depth += level;
        syn::visit_mut::visit_expr_mut(self, expr);
        self.depth -= level;
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        if self.closures == MAX_CLOSURES {
            self.refusal.get_or_insert_with(|| too_deep(first_token(&closure.body), "closures", MAX_CLOSURES));
        }
        self.closures += 1;
        syn::visit_mut::visit_expr_closure_mut(self, closure);
        self.closures -= 1;
    }
}

/// The span of a name or a literal in an expression that is too deep to print.
fn first_token(expr: &Expr) -> Span {
    struct Finder(Option<Span>, usize);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            if let Expr::Path(_) | Expr::Lit(_) = expr {
                self.0.get_or_insert_with(|| start(expr));
            } else if self.0.is_none() && self.1 < MAX_DEPTH {
                self.1 += 1;
                syn::visit::visit_expr(self, expr);
            }
        }
    }
    let mut finder = Finder(None, 0);
    finder.visit_expr(expr);
    finder.0.unwrap_or_else(Span::call_site)
}

/// The operand that Rust evaluates first, if `expr` is a link of a chain.
fn first_operand(expr: &Expr) -> Option<&Expr> {
    match expr {
        // The variables of a `let` in a condition must stay in scope for the links after it.
        Expr::Binary(binary) if [&binary.left, &binary.right].iter().any(|side| matches!(***side, Expr::Let(_))) => {
            None
        }
        Expr::Binary(binary) => Some(&binary.left),
        Expr::MethodCall(call) => Some(&call.receiver),
        _ => None,
    }
}

fn first_operand_mut(link: &mut Expr) -> &mut Expr {
    match link {
        Expr::Binary(binary) => &mut binary.left,
        Expr::MethodCall(call) => &mut call.receiver,
        _ => unreachable!("no other expression is a link"),
    }
}

/// Cuts `a + b + .. + z` into pieces, each of which starts with the value of the one before.
fn cut_chain(expr: &mut Expr) {
    let mut chain = std::iter::successors(Some(&*expr), |link| first_operand(link));
    if chain.any(|link| matches!(link, Expr::Binary(binary) if first_operand(link).is_none() && is_and(binary))) {
        return;
    }
    let mut links = Vec::new();
    let mut value = std::mem::replace(expr, Expr::PLACEHOLDER);
    while first_operand(&value).is_some() {
        let operand = std::mem::replace(first_operand_mut(&mut value), Expr::PLACEHOLDER);
        links.push(std::mem::replace(&mut value, operand));
    }
    let has_methods = links.iter().any(|link| matches!(link, Expr::MethodCall(_)));
    let length = if has_methods { LINKS.max(links.len().div_ceil(MAX_DEPTH / 4)) } else { LINKS };
    let part = hidden("part");
    let mut pieces = Vec::new();
    for (position, mut link) in links.into_iter().rev().enumerate() {
        if position > 0 && position % length == 0 {
            pieces.push(std::mem::replace(&mut value, parse_quote!(#part)));
        }
        *first_operand_mut(&mut link) = value;
        value = link;
    }
    *expr = in_parentheses(if has_methods { in_matches(&part, pieces, value) } else { in_lets(&part, pieces, value) });
}

/// `{ let part = piece; let part = piece; last }`.
fn in_lets(part: &Ident, pieces: Vec<Expr>, last: Expr) -> Expr {
    let bind = |piece| {
        let mut statement = parse_quote!(let #part = (););
        if let Stmt::Local(syn::Local { init: Some(init), .. }) = &mut statement {
            *init.expr = piece;
        }
        statement
    };
    let stmts = pieces.into_iter().map(bind).chain([Stmt::Expr(last, None)]).collect();
    let block = syn::Block { brace_token: Default::default(), stmts };
    Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block })
}

/// `match piece { part => match piece { part => last } }`. It nests, but keeps alive the temporaries that a method may
/// have borrowed, as in `[1, 2].iter()`.
fn in_matches(part: &Ident, pieces: Vec<Expr>, last: Expr) -> Expr {
    pieces.into_iter().rev().fold(last, |rest, piece| {
        let mut matching: syn::ExprMatch = parse_quote!(match () { #[allow(unused_mut)] mut #part => () });
        *matching.expr = in_parentheses(piece);
        *matching.arms[0].body = rest;
        Expr::Match(matching)
    })
}

fn is_and(binary: &syn::ExprBinary) -> bool {
    matches!(binary.op, syn::BinOp::And(_))
}

fn in_parentheses(expr: Expr) -> Expr {
    Expr::Paren(syn::ExprParen { attrs: Vec::new(), paren_token: Default::default(), expr: Box::new(expr) })
}

fn as_branch(expr: &Expr) -> Option<&ExprIf> {
    if let Expr::If(branch) = expr { Some(branch) } else { None }
}

fn next_branch(branch: &ExprIf) -> Option<&ExprIf> {
    as_branch(&branch.else_branch.as_ref()?.1)
}

/// `if a { x } else if b { y } .. else { z }` becomes `match () { _ if a => { x } _ if b => { y } .. _ => { z } }`.
fn list_branches(expr: &mut Expr) {
    let mut arms = Vec::new();
    let mut rest = std::mem::replace(expr, parse_quote!(match () {}));
    while let Expr::If(ExprIf { if_token, cond, then_branch, else_branch, .. }) = rest {
        let mut arm: Arm = parse_quote_spanned!(if_token.span=> _ if true => {});
        if let syn::Pat::Guard(guarded) = &mut arm.pat {
            guarded.guard = cond;
        }
        *arm.body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: then_branch });
        arms.push(arm);
        rest = else_branch.map_or_else(|| parse_quote!({}), |(_, otherwise)| *otherwise);
    }
    let mut last: Arm = parse_quote!(_ => {});
    *last.body = rest;
    arms.push(last);
    if let Expr::Match(matching) = expr {
        matching.arms = arms;
    }
}
