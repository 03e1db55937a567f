//! `#[device]`.

use crate::syntax::{KeepGrouping, hidden, inline, quiet, runtime, unsupported};
use crate::twin::{self, input_type, parameter_slot};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Error, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result, Signature, TraitItem,
    Visibility, parse_quote, visit_mut::VisitMut,
};

const OPERATORS: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];

pub fn expand(mut item: Item) -> Result<TokenStream> {
    KeepGrouping.visit_item_mut(&mut item);
    match item {
        Item::Fn(function) if is_method(&function) => {
            let twin = twin_of_method(&function.attrs, &function.vis, &function.sig, &function.block)?;
            Ok(quote!(#function #twin))
        }
        Item::Fn(function) => free_function(&function),
        Item::Trait(definition) => trait_definition(definition),
        Item::Impl(block) => match block.trait_.as_ref().and_then(|(path, _)| path.segments.last()) {
            Some(name) if name.ident == "PartialEq" => operator(None, block),
            Some(name) if OPERATORS.contains(&name.ident.to_string().trim_end_matches("Assign")) => {
                operator(Some(name.ident.clone()), block)
            }
            _ => impl_block(block),
        },
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a function, an `impl` block or a trait; a type takes `#[derive(DeviceType)]`",
        )),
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
    quote!(#[doc(hidden)] #[allow(dead_code)] fn trait_and_impl_both_need_the_granum_device_attribute() where Self: Sized)
}

fn free_function(function: &ItemFn) -> Result<TokenStream> {
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let (twin, opaque) = twin::free_function(&function.sig, &function.block)?;
    let (attributes, inline) = (twin_attributes(&function.attrs), inline());
    // A braced struct lives in the type namespace alone, so `use` imports it along with the function.
    Ok(quote! {
        #function
        #attributes #visibility struct #name<#(#opaque),*> { types: ::core::marker::PhantomData<(#(#opaque,)*)> }
        #attributes impl<#(#opaque),*> #name<#(#opaque),*> { #inline #visibility #twin }
    })
}

/// A macro cannot see around its item, so an associated function that has no `Self` in its signature passes for a free
/// one.
fn is_method(function: &ItemFn) -> bool {
    fn names_self(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => names_self(group.stream()),
            token => matches!(token, TokenTree::Ident(name) if name == "Self"),
        })
    }
    function.sig.receiver().is_some() || names_self(function.sig.to_token_stream())
}

fn twin_of_method(
    attrs: &[Attribute],
    visibility: &Visibility,
    signature: &Signature,
    body: &Block,
) -> Result<TokenStream> {
    let (attributes, inline, twin) = (twin_attributes(attrs), inline(), twin::method(signature, Some(body))?);
    Ok(quote!(#attributes #inline #visibility #twin))
}

fn trait_definition(mut definition: ItemTrait) -> Result<TokenStream> {
    for item in definition.items.clone() {
        if let TraitItem::Fn(mut method) = item {
            method.sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized));
            let twin = twin::method(&method.sig, method.default.as_ref())?;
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
                let twin = twin_of_method(&method.attrs, &method.vis, &method.sig, &method.block)?;
                block.items.push(ImplItem::Verbatim(twin));
            }
            ImplItem::Macro(call) => {
                return unsupported(call, "a macro that makes methods", "let it make the whole `impl` instead");
            }
            _ => {}
        }
    }
    // In front, it gives the first error if the trait is not marked.
    let marker = marker();
    block.items.splice(..0, block.trait_.is_some().then(|| ImplItem::Verbatim(quote!(#marker {}))));
    Ok(quote!(#block))
}

/// The traits of `std` cannot take twins, so an operator runs the twin's body itself, in the mode of the host, and a
/// second `impl` describes it. `name` is `None` for `PartialEq`.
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
        return Err(Error::new_spanned(
            &block.self_ty,
            "an operator's `impl` in device code has exactly one method; remove `ne`",
        ));
    };
    if !method.attrs.iter().any(|attribute| attribute.path().is_ident("inline")) {
        method.attrs.push(parse_quote!(#[inline(always)]));
    }
    let output = output.unwrap_or(twin::output(&method.sig));
    let (function, describe) = twin::translate(&method.sig, &method.block, &output)?;
    let (rt, quiet, slots) = (runtime(Span::call_site()), quiet(), (0..).map(parameter_slot));
    let (untouched, run, mode, describer) = (&method.block, &function.run, hidden("mode"), hidden("describer"));
    let (result, scope) = (twin::output(&method.sig), &function.scope);
    method.block = parse_quote!({
        #[allow(unreachable_code, unused_braces, clippy::needless_return)]
        if false {
            return #untouched;
        }
        #quiet
        return #rt::immediately(#[inline(always)] || {
            #scope
            let (#mode, #describer) = (#rt::Mode::HOST, ());
            #rt::Call::<#result, ()>(#run, #describer)
        }).0;
    });
    let types: Vec<_> = method.sig.inputs.iter().map(input_type).collect();
    let right = match block.trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|last| &last.arguments) {
        Some(syn::PathArguments::AngleBracketed(arguments)) => {
            let right = &arguments.args;
            quote!(#right)
        }
        _ => quote!(Self),
    };
    let output = name.is_some().then(|| quote!(type Output = #output;));
    let described = name.map_or(quote!(#rt::Equality<#right>), |name| quote!(#rt::Operator<#rt::op::#name, #right>));
    let ((generics, _, bounds), ty) = (block.generics.split_for_impl(), &block.self_ty);
    Ok(quote! {
        #block
        #quiet impl #generics #described for #ty #bounds {
            #output
            fn overload() -> ::core::option::Option<#rt::Def> {
                use #rt::twins::*;
                #(let #slots = #rt::slot::<#types>();)*
                ::core::option::Option::Some(#describe)
            }
        }
    })
}
