//! `#[builtin(Family, facts..)]` and `#[builtin_twin(..)]`, for the functions that lowering knows by name.
//!
//! The body becomes that of the twin, where it sees `caller`. The method itself calls its twin with `Caller::Host`.
//! An intrinsic may stand in place of the family.

use crate::standard::is_among;
use crate::syntax::{inline, runtime, twin_name};
use crate::twin;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{
    Block, Expr, FnArg, Ident, ImplItemFn, Pat, Result, Signature, Token, TraitItemFn, Visibility,
    punctuated::Punctuated,
};

pub struct Arguments {
    family: Ident,
    facts: Punctuated<Expr, Token![,]>,
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> Result<Self> {
        let family = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Arguments { family, facts: Punctuated::parse_terminated(input)? })
    }
}

/// A function that may have no body, as in a trait.
pub struct Declaration(Visibility, TraitItemFn);

impl Parse for Declaration {
    fn parse(input: ParseStream) -> Result<Self> {
        input.call(syn::Attribute::parse_outer)?;
        Ok(Declaration(input.parse()?, input.parse()?))
    }
}

/// The twin alone, for a function that exists already.
pub fn twin(arguments: &Arguments, Declaration(visibility, function): &Declaration) -> TokenStream {
    twin_of(arguments, visibility, &function.sig, function.default.as_ref())
}

pub fn method(arguments: &Arguments, ImplItemFn { attrs, vis, mut sig, block, .. }: ImplItemFn) -> TokenStream {
    let rt = runtime(Span::call_site());
    let twin = twin_of(arguments, &vis, &sig, Some(&block));
    let twin_name = twin_name(&sig.ident);
    let value = |input: &mut FnArg| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(typed) => {
            if let Pat::Ident(binding) = &mut *typed.pat {
                binding.mutability = None;
            }
            typed.pat.to_token_stream()
        }
    };
    let values: Vec<_> = sig.inputs.iter_mut().map(value).collect();
    quote! {
        #(#attrs)* #[inline] #[track_caller]
        #vis #sig { Self::#twin_name(#(#values,)* #rt::Caller::Host).0 }
        #twin
    }
}

fn twin_of(arguments: &Arguments, visibility: &Visibility, original: &Signature, body: Option<&Block>) -> TokenStream {
    let Arguments { family, facts } = arguments;
    let passing = twin::passing(original);
    let caller = Ident::new("caller", Span::call_site());
    let description = twin::method_description(twin::Owner::Type, &passing);
    let signature = twin::signature(original, twin_name(&original.ident), &caller, description);
    let Some(Block { stmts, .. }) = body else { return quote!(#signature;) };
    let rt = runtime(Span::call_site());
    let inline = inline();
    let receiver = twin::receiver(original);
    let name = original.ident.to_string();
    let def = match is_among(family, "View Soa Team Nested") {
        true => quote!(#rt::builtin(#rt::Family::#family, #name, #rt::Receiver::#receiver, [#facts])),
        false => quote!(#rt::intrinsic(#rt::Intrinsic::#family, #rt::Receiver::#receiver, [#facts])),
    };
    // `std` takes its overflow checks from the crate that compiles the twin, which must be the caller's.
    let local = quote!(#[cfg_attr(debug_assertions, inline)]);
    quote! {
        #[doc(hidden)] #inline #local #[track_caller] #[allow(clippy::unit_arg)]
        #visibility #signature {
            let _ = caller;
            let describer = || #def;
            #rt::Call({ #(#stmts)* }, #rt::method::Method::new(describer))
        }
    }
}
