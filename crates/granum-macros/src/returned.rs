//! Refuses a function that returns a reference to an element of a view, which is held only for its statement.
//!
//! The borrow checker refuses that too, but gives no remedy.

use crate::syntax::{peeled, unsupported};
use quote::ToTokens;
use syn::{Block, Expr, FnArg, Pat, PatType, Result, Signature, Stmt, Type};

pub fn check_block(signature: &Signature, block: &Block) -> Result<()> {
    match block.stmts.last() {
        Some(Stmt::Expr(last, None)) => check(signature, last),
        _ => Ok(()),
    }
}

fn check(signature: &Signature, value: &Expr) -> Result<()> {
    match peeled(value) {
        Expr::Reference(reference) if is_element(signature, &reference.expr) => {
            let remedy = "return its value, or return its index and let the caller use that";
            unsupported(value, "a returned reference to an element of a view", remedy)
        }
        Expr::Block(inner) => check_block(signature, &inner.block),
        Expr::If(branch) => {
            check_block(signature, &branch.then_branch)?;
            branch.else_branch.iter().try_for_each(|(_, otherwise)| check(signature, otherwise))
        }
        Expr::Match(choice) => choice.arms.iter().try_for_each(|arm| check(signature, &arm.body)),
        _ => Ok(()),
    }
}

fn is_element(signature: &Signature, place: &Expr) -> bool {
    match peeled(place) {
        Expr::Index(index) => is_view(signature, &index.expr) || is_element(signature, &index.expr),
        Expr::Field(field) => is_element(signature, &field.base),
        _ => false,
    }
}

/// Whether this is a parameter whose type is spelled as a view.
fn is_view(signature: &Signature, base: &Expr) -> bool {
    let names_view = |ty: &Type| ty.to_token_stream().into_iter().any(|token| token.to_string() == "View");
    signature.inputs.iter().any(|input| match (input, peeled(base)) {
        (FnArg::Typed(PatType { pat, ty, .. }), Expr::Path(base)) => {
            matches!(&**pat, Pat::Ident(pat) if base.path.is_ident(&pat.ident)) && names_view(ty)
        }
        _ => false,
    })
}
