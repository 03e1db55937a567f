//! `#[device]`.

use crate::nesting::Flatten;
use crate::standard::{Trait, instead_of_trait};
use crate::surroundings::Surroundings;
use crate::syntax::{KeepGrouping, inline, names_self, unsupported};
use crate::twin::{self, Mode, Owner};
use crate::usage::Usage;
use crate::{attribute, overload, own_macro};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Error, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result, Signature, TraitItem,
    Visibility, WherePredicate, parse_quote, visit_mut::VisitMut,
};

pub fn expand(mut item: Item) -> Result<TokenStream> {
    Flatten::apply(&mut item, Flatten::visit_item_mut)?;
    attribute::refuse_macros(&item)?;
    KeepGrouping.visit_item_mut(&mut item);
    match item {
        Item::Fn(function) if is_method(&function) => {
            let twin = twin_of_method(&function.attrs, &function.vis, &function.sig, &function.block, Owner::Type)?;
            Ok(quote!(#function #twin))
        }
        Item::Fn(function) => free_function(&function),
        Item::Trait(definition) => trait_definition(definition),
        Item::Impl(block) => match block.trait_.as_ref().and_then(|(path, _)| path.segments.last()) {
            Some(name) if let Some(standard) = of_std(&name.ident, &block) => {
                overload::expand(standard, block, Mode::User)
            }
            Some(name) if let Some(remedy) = methods(&block).find_map(|own| instead_of_trait(&name.ident, own)) => {
                unsupported(name, &format!("an `impl {}`", name.ident), remedy)
            }
            Some(name) if is_unmarked_trait(&block) => Err(Error::new_spanned(
                name,
                format!("put `#[granum::device]` on the trait `{}` too, and on each `impl` of it", name.ident),
            )),
            Some(_) => impl_block(block, Owner::Trait),
            None => impl_block(block, Owner::Type),
        },
        Item::Macro(definition) if definition.ident.is_some() => own_macro::define(definition),
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a function, an `impl` block, a trait or a `macro_rules!`; a type takes `#[derive(DeviceType)]`",
        )),
    }
}

fn is_unmarked_trait(block: &ItemImpl) -> bool {
    let name = block.trait_.as_ref().and_then(|(path, _)| path.get_ident());
    name.is_some_and(|name| Surroundings::of(name).is_some_and(|file| file.has_unmarked_trait(name)))
}

fn methods(block: &ItemImpl) -> impl Iterator<Item = &Ident> {
    block.items.iter().filter_map(|item| if let ImplItem::Fn(method) = item { Some(&method.sig.ident) } else { None })
}

/// The trait of `std` that an `impl` is of. A user's own may have its name, but will hardly have its methods too.
fn of_std(name: &Ident, block: &ItemImpl) -> Option<&'static Trait> {
    let original = || Surroundings::of(name)?.imports().original(name);
    let standard = Trait::named(name).or_else(|| Trait::named(&original()?))?;
    let mut methods = methods(block).peekable();
    let is_standard =
        |method: &Ident| standard.has_method(method) || standard.entries.iter().any(|entry| method == entry.0);
    (methods.peek().is_none() || methods.any(is_standard)).then_some(standard)
}

/// Every `impl` of a device trait must have this method. Without it, an unmarked `impl` that overrides a default would
/// inherit the default's twin.
fn marker() -> TokenStream {
    quote! {
        #[doc(hidden)]
        #[allow(dead_code)]
        fn trait_and_impl_both_need_the_granum_device_attribute_so_for_a_trait_of_std_write_an_inherent_method()
    }
}

pub fn free_function(function: &ItemFn) -> Result<TokenStream> {
    let visibility = &function.vis;
    let name = &function.sig.ident;
    let (twin, opaque) = twin::free_function(&function.attrs, &function.sig, &function.block)?;
    let attributes = attribute::of_twin(&function.attrs);
    let inline = inline();
    let tracking = attribute::track_caller(&function.attrs);
    let names: Vec<_> = opaque.iter().map(|parameter| &parameter.ident).collect();
    // A braced struct lives in the type namespace alone, so `use` imports it along with the function.
    Ok(quote! {
        #function
        #attributes #visibility struct #name<#(#opaque),*> { types: ::core::marker::PhantomData<(#(::core::marker::PhantomData<#names>,)*)> }
        #attributes impl<#(#opaque),*> #name<#(#names),*> {
            #visibility const GRANUM_CALLEE: Self = Self { types: ::core::marker::PhantomData };
            #inline #tracking #visibility #twin
        }
    })
}

/// A macro cannot see around its item, so an associated function that has no `Self` in its signature passes for a free
/// one.
fn is_method(function: &ItemFn) -> bool {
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
    let tracking = attribute::track_caller(attrs);
    let twin = twin::method(attrs, signature, Some(body), owner)?;
    let usage = Usage::of_method(signature, body).filter(|_| matches!(owner, Owner::Type));
    let usage = usage.map(|list| quote!(#attributes #[inline(always)] #visibility #list));
    Ok(quote!(#attributes #inline #tracking #visibility #twin #usage))
}

fn trait_definition(mut definition: ItemTrait) -> Result<TokenStream> {
    // The bound keeps `dyn` open to the host, but a slice or a view could not meet it.
    let name = &definition.ident;
    let is_for_unsized = Surroundings::of(name).is_some_and(|file| file.implements_for_unsized(name));
    let sized: Option<WherePredicate> = (!is_for_unsized).then(|| parse_quote!(Self: Sized));
    for (position, item) in definition.items.clone().into_iter().enumerate() {
        if let TraitItem::Fn(original) = &mut definition.items[position] {
            attribute::make_recognisable(&mut original.attrs);
        }
        if let TraitItem::Fn(mut method) = item {
            method.sig.generics.make_where_clause().predicates.extend(sized.clone());
            let twin = twin::method(&method.attrs, &method.sig, method.default.as_ref(), Owner::Trait)?;
            let attributes = attribute::of_twin(&method.attrs);
            let inline = method.default.is_some().then(inline);
            let tracking = attribute::track_caller(&method.attrs);
            definition.items.push(TraitItem::Verbatim(quote!(#attributes #inline #tracking #twin)));
        }
    }
    let marker = marker();
    definition.items.push(TraitItem::Verbatim(quote!(#marker where #sized;)));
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
