//! Finds the borrows of elements that may outlive their statement, for which a copy of the element will not do.

use crate::standard;
use crate::syntax::peeled;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Block, Expr, Stmt, Type};

/// Whether a value of this type may borrow, as far as its spelling shows.
pub fn may_borrow(ty: &Type) -> bool {
    fn mentions_borrow(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => mentions_borrow(group.stream()),
            TokenTree::Punct(mark) => matches!(mark.as_char(), '&' | '\''),
            TokenTree::Ident(name) => standard::is_among(&name, "impl Item IntoIter"),
            TokenTree::Literal(_) => false,
        })
    }
    mentions_borrow(ty.to_token_stream())
}

/// Whether the value of an expression may be a borrow that it makes, or hold one.
pub(super) fn yields_borrow(expr: &Expr) -> bool {
    let of_block = |block: &Block| matches!(block.stmts.last(), Some(Stmt::Expr(last, None)) if yields_borrow(last));
    match peeled(expr) {
        Expr::Reference(_) => true,
        Expr::MethodCall(call) => {
            standard::lends(&call.method) || standard::passes_on(&call.method) && yields_borrow(&call.receiver)
        }
        Expr::Block(inner) => of_block(&inner.block),
        Expr::If(branch) => {
            of_block(&branch.then_branch) || branch.else_branch.iter().any(|(_, otherwise)| yields_borrow(otherwise))
        }
        Expr::Match(choice) => choice.arms.iter().any(|arm| yields_borrow(&arm.body)),
        Expr::Tuple(tuple) => tuple.elems.iter().any(yields_borrow),
        Expr::Array(array) => array.elems.iter().any(yields_borrow),
        Expr::Struct(literal) => literal.fields.iter().any(|field| yields_borrow(&field.expr)),
        Expr::Call(call) => {
            matches!(peeled(&call.func), Expr::Path(path) if path.path.is_ident("Some"))
                && call.args.iter().any(yields_borrow)
        }
        _ => false,
    }
}
