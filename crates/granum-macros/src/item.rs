//! `#[device]`.

use crate::syntax::{KeepGrouping, inline, quiet, runtime, twin_name, unsupported};
use crate::twin::{self, parameter_slot, twin};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{
    Attribute, Error, FnArg, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result, TraitItem, parse_quote,
    visit_mut::VisitMut,
};

const OPERATORS: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];

pub fn expand(mut item: Item) -> Result<TokenStream> {
    KeepGrouping.visit_item_mut(&mut item);
    match item {
        Item::Fn(function) => free_function(&function),
        Item::Trait(definition) => trait_definition(definition),
        Item::Impl(block) => match block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()) {
            Some(name) if name.ident == "PartialEq" => operator(None, block),
            Some(name) if OPERATORS.contains(&name.ident.to_string().trim_end_matches("Assign")) => {
                operator(Some(name.ident.clone()), block)
            }
            _ => impl_block(block),
        },
        other => Err(Error::new_spanned(other, "`#[device]` goes on a function, an `impl` block or a trait")),
    }
}

/// A twin exists in the configurations in which its function does.
fn twin_attributes(original: &[Attribute]) -> TokenStream {
    let (conditions, quiet) = (original.iter().filter(|attribute| attribute.path().is_ident("cfg")), quiet());
    quote!(#(#conditions)* #[doc(hidden)] #quiet)
}

/// Every `impl` of a device trait must have this method. Without it, an unmarked `impl` that overrides a default would
/// inherit the default's twin.
fn marker() -> TokenStream {
    quote!(#[doc(hidden)] #[allow(dead_code)] fn this_impl_needs_the_granum_device_attribute() where Self: Sized)
}

fn free_function(function: &ItemFn) -> Result<TokenStream> {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let twin = twin(&function.sig, Some(&function.block), Ident::new("twin", name.span()))?;
    let (attributes, inline) = (twin_attributes(&function.attrs), inline());
    // A braced struct lives in the type namespace alone, so `use` imports it along with the function.
    Ok(quote! {
        #function
        #attributes #visibility struct #name {}
        #attributes impl #name { #inline #visibility #twin }
    })
}

fn trait_definition(mut definition: ItemTrait) -> Result<TokenStream> {
    for item in definition.items.clone() {
        if let TraitItem::Fn(mut method) = item {
            method.sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized));
            let twin = twin(&method.sig, method.default.as_ref(), twin_name(&method.sig.ident))?;
            let (attributes, inline) = (twin_attributes(&method.attrs), method.default.is_some().then(inline));
            definition.items.push(TraitItem::Verbatim(quote!(#attributes #inline #twin)));
        }
    }
    let marker = marker();
    definition.items.push(TraitItem::Verbatim(quote!(#marker;)));
    Ok(quote!(#definition))
}

fn impl_block(mut block: ItemImpl) -> Result<TokenStream> {
    for item in block.items.clone() {
        match item {
            ImplItem::Fn(method) => {
                let twin = twin(&method.sig, Some(&method.block), twin_name(&method.sig.ident))?;
                let (attributes, inline, visibility) = (twin_attributes(&method.attrs), inline(), &method.vis);
                block.items.push(ImplItem::Verbatim(quote!(#attributes #inline #visibility #twin)));
            }
            ImplItem::Macro(call) => return unsupported(call, "a macro that makes methods"),
            _ => {}
        }
    }
    let marker = marker();
    block.items.extend(block.trait_.is_some().then(|| ImplItem::Verbatim(quote!(#marker {}))));
    Ok(quote!(#block))
}

/// The traits of `std` cannot take twins, so the CPU runs an operator as written, and a second `impl` describes it.
/// `name` is `None` for `PartialEq`.
fn operator(name: Option<Ident>, mut block: ItemImpl) -> Result<TokenStream> {
    let (mut methods, mut output) = (Vec::new(), None);
    for item in &mut block.items {
        match item {
            ImplItem::Fn(method) => methods.push(method),
            ImplItem::Type(declared) => output = Some(declared.ty.clone()),
            _ => {}
        }
    }
    let [method] = &mut methods[..] else {
        return Err(Error::new_spanned(&block.self_ty, "an operator's `impl` in device code has exactly one method"));
    };
    if !method.attrs.iter().any(|attribute| attribute.path().is_ident("inline")) {
        method.attrs.push(parse_quote!(#[inline(always)]));
    }
    let method = method.clone();
    let (_, describe) = twin::translate(&method.sig, &method.block, &output.unwrap_or(twin::output(&method.sig)))?;
    let types = method.sig.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => &receiver.ty,
        FnArg::Typed(typed) => &typed.ty,
    });
    let (rt, quiet, slots) = (runtime(Span::call_site()), quiet(), (0..).map(parameter_slot));
    let right = match block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()).map(|last| &last.arguments) {
        Some(syn::PathArguments::AngleBracketed(arguments)) => {
            let right = &arguments.args;
            quote!(#right)
        }
        _ => quote!(Self),
    };
    let described = name.map_or(quote!(#rt::Equality<#right>), |name| quote!(#rt::Operator<#rt::op::#name, #right>));
    let ((generics, _, bounds), ty) = (block.generics.split_for_impl(), &block.self_ty);
    Ok(quote! {
        #block
        #quiet impl #generics #described for #ty #bounds {
            fn overload() -> ::core::option::Option<#rt::Def> {
                use #rt::twins::*;
                #(let #slots = #rt::slot::<#types>();)*
                ::core::option::Option::Some(#describe)
            }
        }
    })
}
