//! Places: variables, fields, elements and dereferences.

use super::expr::literal_in;
use super::{DATA, Out, Walk};
use crate::syntax::{delimited, hidden, line, member_name, parenthesised, peeled, runtime, start};
use proc_macro2::{Delimiter, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, Expr, ExprIndex, ExprUnary, Ident, Result, UnOp};

/// What happens to a place, which decides how the CPU reaches an element of a view.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    /// It is borrowed mutably, or a part of it is assigned.
    Change,
    /// All of it is assigned.
    Replace,
    /// A method is called on it, and only rustc knows whether that takes `&mut self`.
    Receive,
}

impl Walk {
    /// The left side of an assignment. If it lies in an element, this also returns statements that compute its indices.
    pub(super) fn target_place(&mut self, expr: &Expr, usage: Use) -> Result<(Out, Option<TokenStream>)> {
        // Moving the indices in front of a call would change their order.
        let outer = std::mem::replace(&mut self.indices, matches!(root(expr), Expr::Path(_)).then(TokenStream::new));
        let place = self.place(expr, usage)?;
        let indices = std::mem::replace(&mut self.indices, outer);
        Ok((place, has_index(expr).then(|| indices.unwrap_or_default())))
    }

    pub(super) fn place(&mut self, expr: &Expr, usage: Use) -> Result<Out> {
        if let Some(variable) = self.variable(expr)? {
            return Ok(variable);
        } else if let Some(capture) = self.capture(expr)? {
            return match usage {
                Use::Replace => Err(Error::new_spanned(
                    expr,
                    "a kernel cannot assign to a captured variable; write to a view, or use a reduction",
                )),
                _ => Ok(capture),
            };
        }
        let of_whole = if usage == Use::Replace { Use::Change } else { usage };
        match expr {
            Expr::Paren(syn::ExprParen { expr: inner, .. }) | Expr::Group(syn::ExprGroup { expr: inner, .. }) => {
                let out = self.place(inner, usage)?;
                let [run, witness] = out.copies().map(|copy| parenthesised(start(expr), copy));
                Ok(Out { run, witness, ..out })
            }
            Expr::Field(field) => {
                let (base, dot, member) = (self.place(&field.base, of_whole)?, field.dot_token, &field.member);
                let (tree, name) = (&base.tree, member_name(member));
                Ok(Out::new(
                    base.copies().map(|base| quote!(#base #dot #member)),
                    quote!(Expr::Field(&#tree, #name)),
                    base.mask,
                ))
            }
            Expr::Unary(ExprUnary { op: star @ UnOp::Deref(_), expr: inner, .. }) => {
                let reference = self.place(inner, of_whole)?;
                let (copies, tree) = (reference.copies().map(|copy| quote!(#star #copy)), &reference.tree);
                Ok(Out::new(copies, quote!(Expr::Deref(&#tree)), reference.mask))
            }
            Expr::Index(element) => {
                let base = self.place(&element.expr, of_whole)?;
                self.element(element, base, usage)
            }
            _ => self.value(expr),
        }
    }

    fn element(&mut self, element: &ExprIndex, base: Out, usage: Use) -> Result<Out> {
        let (span, indices) = (element.bracket_token.span.join(), self.indices.take());
        let mut index = self.expr(&element.index)?;
        if let Some(earlier) = indices {
            let name = self.temporary();
            let value = std::mem::replace(&mut index.run, quote!(#name));
            self.indices = Some(quote!(#earlier let #name = #value;));
        }
        let (rt, mode, mask) = (runtime(span), hidden("mode"), base.mask | index.mask);
        let ([base_run, base_witness], at) = (base.copies(), &index.run);
        let access = quote_spanned!(span=> #rt::Access::new(#mode, #mask));
        let guard = |method| {
            let method = Ident::new(method, span);
            parenthesised(span, quote_spanned!(span=> *#base_run.#method(#at, #access)))
        };
        let run = match usage {
            Use::Read => guard("device_read"),
            Use::Change => guard("device_change"),
            Use::Replace => guard("device_replace"),
            Use::Receive => quote_spanned!(span=> #base_run[#rt::At(#at, #access, &mut #rt::Held::new())]),
        };
        let brackets = delimited(Delimiter::Bracket, span, &index.witness);
        let (line, base_tree, index_tree) = (line(span), &base.tree, &index.tree);
        // `at[0]` is more likely one axis of an index than a load.
        let is_component = literal_in(&element.index).is_some() && self.is_local_or_shape(&element.expr)?;
        Ok(Out::new(
            [run, quote!(#base_witness #brackets)],
            quote!(Expr::Index(#line, #mask, &#base_tree, &#index_tree)),
            if is_component { base.mask } else { DATA },
        ))
    }

    fn is_local_or_shape(&mut self, expr: &Expr) -> Result<bool> {
        let is_shape = matches!(peeled(expr), Expr::MethodCall(call) if call.method == "shape");
        Ok(is_shape || self.variable(expr)?.is_some())
    }
}

/// Whether the place lies in an element of something.
pub(super) fn has_index(place: &Expr) -> bool {
    match peeled(place) {
        Expr::Index(_) => true,
        Expr::Field(field) => has_index(&field.base),
        Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr, .. }) => has_index(expr),
        _ => false,
    }
}

/// What the place is a part of.
fn root(place: &Expr) -> &Expr {
    match peeled(place) {
        Expr::Index(ExprIndex { expr: whole, .. })
        | Expr::Field(syn::ExprField { base: whole, .. })
        | Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr: whole, .. }) => root(whole),
        other => other,
    }
}
