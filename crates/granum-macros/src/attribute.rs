//! The attributes of marked items.

use crate::syntax::quiet;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Error, Meta, Result, Token, parse::Parser, parse_quote, punctuated::Punctuated, visit::Visit};

/// The attributes of Rust and of its tools, none of which changes what a function computes.
const INERT: &str = "allow automatically_derived cfg clippy cold deny deprecated diagnostic doc expect export_name \
    forbid inline link_section macro_export must_use no_mangle rustfmt track_caller unsafe warn";

/// Refuses the attribute macros that would run after `#[device]`, and so change a function but not its twin.
pub fn refuse_macros(item: &syn::Item) -> Result<()> {
    struct Finder(Result<()>);
    impl Visit<'_> for Finder {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            if !is_inert(&attribute.meta) {
                let text = "this attribute could change a function after device code was made of it; put it above \
                            `#[granum::device]`, or move the function to an unmarked `impl`";
                self.0 = Err(Error::new_spanned(attribute, text));
            }
        }

        // Bodies have a stricter rule of their own.
        fn visit_block(&mut self, _: &syn::Block) {}
    }
    let mut finder = Finder(Ok(()));
    finder.visit_item(item);
    finder.0
}

fn is_inert(meta: &Meta) -> bool {
    match conditional(meta) {
        Some((_, attributes)) => attributes.iter().all(is_inert),
        None => INERT.split(' ').any(|inert| meta.path().segments[0].ident == inert),
    }
}

/// A twin exists in the configurations in which its function does.
pub fn of_twin(original: &[Attribute]) -> TokenStream {
    let conditions = original.iter().filter_map(|attribute| condition(&attribute.meta));
    let quiet = quiet();
    quote!(#(#[#conditions])* #[doc(hidden)] #quiet)
}

/// The `#[track_caller]` of a function, which its twin needs too.
pub fn track_caller(original: &[Attribute]) -> Option<&Attribute> {
    original.iter().find(|attribute| attribute.path().is_ident("track_caller"))
}

/// The part of an attribute that can remove its item.
fn condition(meta: &Meta) -> Option<TokenStream> {
    if meta.path().is_ident("cfg") {
        return Some(quote!(#meta));
    }
    let (predicate, attributes) = conditional(meta)?;
    let conditions: Vec<_> = attributes.iter().filter_map(condition).collect();
    (!conditions.is_empty()).then(|| quote!(cfg_attr(#predicate, #(#conditions),*)))
}

/// The predicate and the attributes of a `cfg_attr`.
fn conditional(meta: &Meta) -> Option<(TokenStream, Punctuated<Meta, Token![,]>)> {
    let mut tokens = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?.tokens.clone().into_iter();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(comma) if comma.as_char() == ',');
    let predicate = tokens.by_ref().take_while(|token| !is_comma(token)).collect();
    Some((predicate, Punctuated::parse_terminated.parse2(tokens.collect()).ok()?))
}

/// Lets a witness tell that a call reaches this method of a trait. The library's `language::method` explains how.
pub fn make_recognisable(method: &mut Vec<Attribute>) {
    if !method.iter().any(|attribute| attribute.path().is_ident("deprecated")) {
        method.push(
            parse_quote!(#[cfg_attr(not(doc), deprecated(since = "TBD", note = "this only marks a device method"))]),
        );
    }
}
