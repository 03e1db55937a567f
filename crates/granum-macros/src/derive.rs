//! `#[derive(DeviceType)]`.

use crate::derived::Derived;
use crate::syntax::{hidden, is_capitalised, library, member_name, quiet, runtime, start};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Data, DeriveInput, Error, Fields, Generics, Ident, Result, Type, ext::IdentExt, parse_quote, visit::Visit};

/// A struct, or a variant of an enum.
pub struct Case<'a> {
    variant: Option<&'a Ident>,
    fields: &'a Fields,
}

pub fn cases(input: &DeriveInput) -> Result<Vec<Case<'_>>> {
    let is_packed = |attribute: &&syn::Attribute| {
        let hints = attribute.meta.require_list().ok().filter(|list| list.path.is_ident("repr"));
        hints.is_some_and(|hints| hints.tokens.clone().into_iter().any(|hint| hint.to_string() == "packed"))
    };
    if let Some(packed) = input.attrs.iter().find(is_packed) {
        return Err(Error::new_spanned(packed, "a GPU needs aligned fields, so remove `packed` from this device type"));
    }
    match &input.data {
        Data::Struct(data) => Ok(vec![Case { variant: None, fields: &data.fields }]),
        Data::Enum(data) if let Some(odd) = data.variants.iter().find(|variant| !is_capitalised(&variant.ident)) => {
            Err(Error::new_spanned(
                &odd.ident,
                "device code tells variants by their capitals, so give this one a capital",
            ))
        }
        Data::Enum(data) if !data.variants.is_empty() => {
            Ok(data.variants.iter().map(|v| Case { variant: Some(&v.ident), fields: &v.fields }).collect())
        }
        _ => Err(Error::new_spanned(&input.ident, "a device type is a struct, or an enum with at least one variant")),
    }
}

/// Requires `bound` of the fields whose types depend on a type parameter.
pub fn bounded(input: &DeriveInput, cases: &[Case], bound: TokenStream) -> Generics {
    struct Finder<'a>(&'a Generics, bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_ident(&mut self, name: &Ident) {
            self.1 |= self.0.type_params().any(|parameter| parameter.ident == *name);
        }
    }
    let mut generics = input.generics.clone();
    for ty in cases.iter().flat_map(|case| case.fields).map(|field| &field.ty) {
        let mut finder = Finder(&input.generics, false);
        finder.visit_type(ty);
        if finder.1 {
            generics.make_where_clause().predicates.push(parse_quote!(#ty: #bound));
        }
    }
    generics
}

pub fn device_type(input: &DeriveInput) -> Result<TokenStream> {
    let rt = runtime(Span::call_site());
    let cases = cases(input)?;
    let name = &input.ident;
    let granum = library(Span::call_site());
    let device_type = quote!(#granum::DeviceType);
    let words = hidden("words");
    let is_enum = cases[0].variant.is_some();
    let mut offset = quote!(#is_enum as usize);
    let [mut flat, mut flatten, mut bind, mut records, mut encode, mut decode] = std::array::from_fn(|_| Vec::new());
    for (tag, Case { variant, fields }) in (0u64..).zip(&cases) {
        let path = variant.map_or(quote!(Self), |variant| quote!(Self::#variant));
        let case = format_ident!("Case{tag}");
        let members = fields.members().collect::<Vec<_>>();
        let values: Vec<_> = (0..members.len()).map(|k| hidden(format_args!("field{k}"))).collect();
        let types: Vec<&Type> = fields.iter().map(|field| &field.ty).collect();
        let next = |ty: &&Type| {
            let end = quote!(#offset + <#ty as #device_type>::WORDS);
            std::mem::replace(&mut offset, end)
        };
        let starts: Vec<_> = types.iter().map(next).collect();
        let pattern = quote!(#path { #(#members: #values),* });
        let labels = members.iter().map(member_name);
        let offsets =
            members.iter().map(|m| if is_enum { quote!(0) } else { quote!(::core::mem::offset_of!(Self, #m)) });
        let record = quote!(#rt::record([#((#labels, #offsets, <#types as #device_type>::ty())),*]));
        let set_tag = is_enum.then(|| quote!(#words[0] = #tag;));
        let label = variant.map(|variant| variant.unraw().to_string());

        let flats = types.iter().map(|ty| {
            let granum = library(start(ty));
            quote_spanned!(start(ty)=> <#ty as #granum::DeviceType>::Flat)
        });
        flat.push(quote!(#case(#(#flats),*)));
        flatten.push(quote!(#pattern => GranumFlat::#case(#(#device_type::flatten(#values)),*)));
        bind.push(quote!(GranumFlat::#case(#(#values),*) => #path { #(#members: #device_type::bind(#values)),* }));
        records.push(if is_enum { quote!((#label, #record)) } else { record });
        encode.push(quote!(#pattern => { #set_tag #(#device_type::encode(#values, &mut #words[#starts..]);)* }));
        decode.push(quote!(#tag => #path { #(#members: #device_type::decode(&#words[#starts..])?),* }));
    }
    let (ty, tag) = match is_enum {
        true => (quote!(#rt::Type::enumeration([#(#records),*])), quote!(#words[0])),
        false => (quote!(#(#records)*), quote!(0u64)),
    };
    let derived = Derived::of(input);
    let (discriminants, equality) = without_fields(input, &cases, &derived).unwrap_or_default();
    let cloning = cloning(&cases, &derived);
    let all = bounded(input, &cases, device_type.clone());
    let quiet = quiet();
    let copy = hidden("flat");
    let (generics, arguments, bounds) = all.split_for_impl();
    // Lowering would see neither `deref` nor `drop`, so a type that has them gets conflicting implementations.
    let conflicts = ["Deref", "Drop"].map(|forbidden| {
        let rule = format_ident!("DeviceTypesMustNotImplement{forbidden}");
        let forbidden = format_ident!("{forbidden}");
        quote_spanned! {name.span()=>
            trait #rule {}
            impl<T: ::core::ops::#forbidden> #rule for T {}
            impl #generics #rule for #name #arguments #bounds {}
        }
    });
    Ok(quote!(#quiet const _: () = {
        pub enum GranumFlat #generics #bounds { #(#flat),* }
        #(#conflicts)*

        #[diagnostic::do_not_recommend]
        unsafe impl #generics #device_type for #name #arguments #bounds {
            type Flat = GranumFlat #arguments;
            type Owned = Self;
            const WORDS: usize = #offset;
            #[inline(always)]
            fn flatten(&self) -> GranumFlat #arguments { match self { #(#flatten),* } }
            #[inline(always)]
            unsafe fn bind(#copy: &mut GranumFlat #arguments) -> Self { unsafe { match #copy { #(#bind),* } } }
            fn ty() -> #rt::Type { #ty }
            #[inline]
            fn encode(&self, #words: &mut [u64]) { match self { #(#encode)* } }
            #[inline]
            fn decode(#words: &[u64]) -> ::core::option::Option<Self> {
                ::core::option::Option::Some(match #tag { #(#decode,)* _ => return ::core::option::Option::None })
            }
            #discriminants
            #cloning
        }
        #equality
    };))
}

/// The methods that say whether `clone` is a copy.
fn cloning(cases: &[Case], derived: &Derived) -> TokenStream {
    let Some(confirmation) = derived.confirm_clone() else {
        return quote!(
            fn clones_by_copying() -> bool {
                false
            }
        );
    };
    let rt = runtime(Span::call_site());
    let granum = library(Span::call_site());
    let types = cases.iter().flat_map(|case| case.fields).map(|field| &field.ty);
    quote! {
        fn clones_by_copying() -> bool { #confirmation true #(&& <#types as #granum::DeviceType>::clones_by_copying())* }
        fn hides_clone() -> bool where for<'any> Self: ::core::marker::Copy {
            !#rt::is_same_function(<Self>::clone, <Self as ::core::clone::Clone>::clone)
        }
    }
}

/// For an enum of unit variants, the method that lets it be cast and, if it derives `PartialEq`, the `impl`s that let it
/// be compared.
fn without_fields(input: &DeriveInput, cases: &[Case], derived: &Derived) -> Option<(TokenStream, TokenStream)> {
    let unit = |case: &Case| case.variant.filter(|_| matches!(case.fields, Fields::Unit)).cloned();
    let variants: Vec<_> = cases.iter().map(unit).collect::<Option<_>>()?;
    let discriminants = quote! {
        fn discriminants() -> ::std::vec::Vec<i128> { ::std::vec![#(Self::#variants as i128),*] }
    };
    let rt = runtime(Span::call_site());
    let name = &input.ident;
    let (generics, arguments, _) = input.generics.split_for_impl();
    let equality = derived.confirm_equality().map(|confirmation| {
        quote! {
            const _: () = #confirmation;
            impl #generics #rt::Structural for #name #arguments {}
            #[diagnostic::do_not_recommend]
            impl #generics #rt::Equality<Self> for #name #arguments {}
        }
    });
    Some((discriminants, equality.unwrap_or_default()))
}
