//! `#[derive(Row)]`.

use crate::syntax::{hidden, library, runtime};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Data, DataStruct, DeriveInput, Error, Fields, Result, parse_quote};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let fields = match &input.data {
        Data::Struct(DataStruct { fields, .. }) if !fields.is_empty() => fields,
        _ => {
            return Err(Error::new_spanned(
                &input.ident,
                "a row is a struct with a field for each column, and at least one",
            ));
        }
    };
    let granum = library(Span::call_site());
    let rt = runtime(Span::call_site());
    let name = &input.ident;
    let (members, types): (Vec<_>, Vec<_>) = fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();

    let mut own = input.generics.clone();
    let bounds = &mut own.make_where_clause().predicates;
    if input.generics.type_params().next().is_some() {
        bounds.extend(types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #granum::Element) }));
    }
    let mut borrowed = own.clone();
    borrowed.params.insert(0, parse_quote!('granum));
    let at_name = library(name.span());
    own.make_where_clause().predicates.push(syn::parse_quote_spanned!(name.span()=> Self: #at_name::Element));
    let ((generics, arguments, bounds), (_, with_lifetime, _)) = (own.split_for_impl(), borrowed.split_for_impl());

    let [shared, unique] = ["Columns", "ColumnsMut"].map(|suffix| format_ident!("{name}{suffix}"));
    let structs = [(&shared, quote!(Column), quote!(Clone, Copy,)), (&unique, quote!(ColumnMut), quote!())].map(
        |(columns, alias, derives)| {
            let visibility = &input.vis;
            let bounds = &borrowed.where_clause;
            let declared = fields.iter().map(|syn::Field { vis, ident, colon_token, ty, .. }| {
                quote!(#[doc = "The column of the field of this name."] #vis #ident #colon_token #rt::#alias<'granum, #ty>)
            });
            let body = match fields {
                Fields::Named(_) => quote!(#bounds { #(#declared),* }),
                _ => quote!((#(#declared),*) #bounds;),
            };
            let doc = format!("A slice for each field of `{name}`, from a `Soa`.");
            quote!(#[doc = #doc] #[allow(dead_code)] #[derive(#derives #granum::DeviceType)] #visibility struct #columns #borrowed #body)
        },
    );
    let [cursor, row] = ["cursor", "row"].map(hidden);
    Ok(quote! {
        #(#structs)*
        unsafe impl #generics #granum::Row for #name #arguments #bounds {
            type Columns<'granum> = #shared #with_lifetime;
            type ColumnsMut<'granum> = #unique #with_lifetime;
            const FIELDS: &'static [#rt::FieldLayout] = &[#(#rt::FieldLayout::of::<#types>()),*];
            #[inline(always)]
            unsafe fn columns<'granum>(#cursor: &mut #rt::Cursor) -> Self::Columns<'granum> {
                unsafe { #shared { #(#members: #cursor.column::<#types>()),* } }
            }
            #[inline(always)]
            unsafe fn columns_mut<'granum>(#cursor: &mut #rt::Cursor) -> Self::ColumnsMut<'granum> {
                unsafe { #unique { #(#members: #cursor.column_mut::<#types>()),* } }
            }
            #[inline(always)]
            unsafe fn load_row(#cursor: &mut #rt::Cursor, #row: usize) -> Self {
                unsafe { Self { #(#members: #cursor.load(#row)),* } }
            }
            #[inline(always)]
            unsafe fn store_row(&self, #cursor: &mut #rt::Cursor, #row: usize) {
                unsafe { #(#cursor.store(#row, &self.#members);)* }
            }
        }
    })
}
