//! `#[device]`.

use crate::attribute;
use crate::nesting::Flatten;
use crate::syntax::{KeepGrouping, hidden, inline, quiet, runtime, same_item, unsupported};
use crate::twin::{self, Owner, input_type, parameter_slot};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Error, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result, Signature, TraitItem,
    Visibility, parse_quote, visit_mut::VisitMut,
};

const OPERATORS: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];

/// rustc shows this name in its error.
const NOT_AN_OPERATOR_OF_STD: &str = "device_code_takes_a_trait_of_this_name_for_the_operator_of_std_so_rename_yours";

/// `of_trait` is the owner that the twins of a trait's methods have.
pub fn expand(mut item: Item, of_trait: Owner) -> Result<TokenStream> {
    Flatten::apply(&mut item, Flatten::visit_item_mut)?;
    attribute::refuse_macros(&item)?;
    KeepGrouping.visit_item_mut(&mut item);
    match item {
        Item::Fn(function) if is_method(&function) => {
            let twin = twin_of_method(&function.attrs, &function.vis, &function.sig, &function.block, Owner::Type)?;
            Ok(quote!(#function #twin))
        }
        Item::Fn(function) => free_function(&function),
        Item::Trait(definition) => trait_definition(definition, of_trait),
        Item::Impl(block) => match block.trait_.as_ref().and_then(|(path, _)| path.segments.last()) {
            Some(name) if name.ident == "PartialEq" => operator(None, block),
            Some(name) if OPERATORS.contains(&name.ident.to_string().trim_end_matches("Assign")) => {
                operator(Some(name.ident.clone()), block)
            }
            Some(_) => impl_block(block, of_trait),
            None => impl_block(block, Owner::Type),
        },
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a function, an `impl` block or a trait; a type takes `#[derive(DeviceType)]`",
        )),
    }
}

/// Every `impl` of a device trait must have this method. Without it, an unmarked `impl` that overrides a default would
/// inherit the default's twin.
fn marker() -> TokenStream {
    quote! {
        #[doc(hidden)]
        #[allow(dead_code)]
        fn trait_and_impl_both_need_the_granum_device_attribute_so_for_a_trait_of_std_write_an_inherent_method()
        where
            Self: Sized
    }
}

fn free_function(function: &ItemFn) -> Result<TokenStream> {
    let visibility = &function.vis;
    let name = &function.sig.ident;
    let (twin, opaque) = twin::free_function(&function.sig, &function.block)?;
    let attributes = attribute::of_twin(&function.attrs);
    let inline = inline();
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
    owner: Owner,
) -> Result<TokenStream> {
    let attributes = attribute::of_twin(attrs);
    let inline = inline();
    let twin = twin::method(signature, Some(body), owner)?;
    Ok(quote!(#attributes #inline #visibility #twin))
}

fn trait_definition(mut definition: ItemTrait, owner: Owner) -> Result<TokenStream> {
    for (position, item) in definition.items.clone().into_iter().enumerate() {
        if let TraitItem::Fn(original) = &mut definition.items[position] {
            attribute::make_recognisable(&mut original.attrs);
        }
        if let TraitItem::Fn(mut method) = item {
            method.sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized));
            let twin = twin::method(&method.sig, method.default.as_ref(), owner)?;
            let attributes = attribute::of_twin(&method.attrs);
            let inline = method.default.is_some().then(inline);
            definition.items.push(TraitItem::Verbatim(quote!(#attributes #inline #twin)));
        }
    }
    let marker = marker();
    definition.items.push(TraitItem::Verbatim(quote!(#marker;)));
    Ok(quote!(#definition))
}

fn impl_block(mut block: ItemImpl, owner: Owner) -> Result<TokenStream> {
    for item in block.items.clone() {
        match item {
            ImplItem::Fn(method) => {
                let twin = twin_of_method(&method.attrs, &method.vis, &method.sig, &method.block, owner)?;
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

/// The traits of `std` cannot take twins, so an operator runs the twin's body itself, as called by the host, and a
/// second `impl` describes it. `name` is `None` for `PartialEq`.
fn operator(name: Option<Ident>, mut block: ItemImpl) -> Result<TokenStream> {
    let mut methods = Vec::new();
    let mut output = None;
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
            "an operator's `impl` in device code has exactly one method; remove `ne`, and put any `#[cfg]` on the `impl`",
        ));
    };
    if !method.attrs.iter().any(|attribute| attribute.path().is_ident("inline")) {
        method.attrs.push(parse_quote!(#[inline(always)]));
    }
    let output = output.unwrap_or(twin::output(&method.sig));
    let (function, describe) = twin::translate(&method.sig, &method.block, &output)?;
    let rt = runtime(Span::call_site());
    let quiet = quiet();
    let slots = (0..).map(parameter_slot);
    let untouched = &method.block;
    let run = &function.run;
    let caller = hidden("caller");
    let describer = hidden("describer");
    let result = twin::output(&method.sig);
    let scope = &function.scope;
    method.block = parse_quote!({
        #[allow(unreachable_code, unused_braces, clippy::needless_return)]
        if false {
            return #untouched;
        }
        #quiet
        return #rt::immediately(#[inline(always)] || {
            #scope
            let (#caller, #describer) = (#rt::Caller::Host, ());
            #rt::Call::<#result, ()>(#run, #describer)
        }).0;
    });
    let types: Vec<_> = method.sig.inputs.iter().map(input_type).collect();
    let (path, _) = block.trait_.as_ref().expect("an operator is a trait");
    let right = match path.segments.last().map(|last| &last.arguments) {
        Some(syn::PathArguments::AngleBracketed(arguments)) => arguments.args.to_token_stream(),
        _ => quote!(Self),
    };
    let output = name.is_some().then(|| quote!(type Output = #output;));
    let ty = &block.self_ty;
    let (standard, described) = match name {
        Some(name) => (quote!(::core::ops::#name), quote!(#rt::Operator<#rt::op::#name, #right>)),
        None => (quote!(::core::cmp::PartialEq), quote!(#rt::Equality<#right>)),
    };
    let confirmation = same_item(path, standard, NOT_AN_OPERATOR_OF_STD);
    let (generics, _, bounds) = block.generics.split_for_impl();
    Ok(quote! {
        #block
        #quiet impl #generics #described for #ty #bounds {
            #output
            fn overload() -> ::core::option::Option<#rt::Def> {
                use #rt::twins::*;
                #confirmation
                #(let #slots = #rt::slot::<#types>();)*
                ::core::option::Option::Some(#describe)
            }
        }
    })
}
