//! The attributes of marked items.

use crate::syntax::quiet;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Meta, Result, Token, parse_quote, punctuated::Punctuated, visit::Visit};

/// The attributes of Rust and of its tools, none of which changes what a function computes.
const INERT: &str = "allow automatically_derived cfg clippy cold deny deprecated diagnostic doc expect export_name \
    forbid inline link_section must_use no_mangle rustfmt track_caller unsafe warn";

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
    let name = &meta.path().segments[0].ident;
    match meta {
        Meta::List(list) if name == "cfg_attr" => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            parts.is_ok_and(|parts| parts.iter().skip(1).all(is_inert))
        }
        _ => INERT.split(' ').any(|inert| name == inert),
    }
}

/// A twin exists in the configurations in which its function does.
pub fn of_twin(original: &[Attribute]) -> TokenStream {
    let conditions = original.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let quiet = quiet();
    quote!(#(#conditions)* #[doc(hidden)] #quiet)
}

/// Lets a witness tell that a call reaches this method of a trait. The library's `language::method` explains how.
pub fn make_recognisable(method: &mut Vec<Attribute>) {
    if !method.iter().any(|attribute| attribute.path().is_ident("deprecated")) {
        method.push(
            parse_quote!(#[cfg_attr(not(doc), deprecated(since = "TBD", note = "this only marks a device method"))]),
        );
    }
}
