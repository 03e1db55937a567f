//! Code for the witness that compiles only if a name means what the walk takes it to mean.
//!
//! The walk sees spellings. Each function here turns one of its assumptions into a question for rustc. The library's
//! module `language::method` explains those about methods.

use super::Walk;
use super::names::variant_name;
use crate::standard::Trait;
use crate::surroundings::Surroundings;
use crate::syntax::{comes_from_macro, hidden, is_primitive, runtime, same_item, start};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::{ExprPath, Ident, Pat, Path, ext::IdentExt, parse_quote_spanned};

/// rustc shows these names in its errors, so each is the message.
const NOT_A_MACRO_OF_STD: &str = "device_code_has_only_the_macros_of_std_so_call_a_device_function_instead";
const NOT_A_VARIANT_OF_STD: &str = "device_code_takes_this_name_for_the_variant_of_std_so_name_yours_with_its_enum";
const EARLIER_METHOD: &str = "an_unmarked_method_hides_the_device_method_so_call_the_latter_by_its_path";
const NOT_A_TRAIT_OF_STD: &str = "device_code_takes_this_name_for_the_trait_of_std_so_rename_yours";
const NOT_OF_NUM_TRAITS: &str = "device_code_takes_this_name_for_the_trait_of_num_traits_so_rename_yours";

const HIDDEN_TRAIT_METHOD: &str = "Rust calls a method without `#[granum::device]` here, which hides the method of a \
    device trait; mark that method too, or call the trait's by its path, as in `Trait::method(&x)`";
const HIDDEN_METHOD_OF_STD: &str = "Rust calls a method without `#[granum::device]` here, which hides the method of \
    this trait; put `#[granum::device]` on it";

impl Walk {
    /// Confirms a name once for each scope of items.
    fn confirm_once(&mut self, path: &Path, confirmation: TokenStream) {
        if !self.is_library && self.confirmed.insert(path.to_token_stream().to_string()) {
            self.before_statement(confirmation);
        }
    }

    /// Confirms that a macro is the one of `std` that has its name.
    pub(super) fn confirm_macro(&mut self, path: &Path) {
        let name = &path.segments.last().expect("a path has a segment").ident;
        let standard = match path.segments.len() {
            // The two crates have a `panic!` each.
            2 if path.segments[0].ident == "core" => quote!(::core::#name),
            _ => quote!(::std::prelude::v1::#name),
        };
        self.confirm_once(path, same_item(path, standard, NOT_A_MACRO_OF_STD));
    }

    /// Confirms that a path names this trait of `std`.
    pub(super) fn confirm_trait(&mut self, path: &Path, standard: &Trait) {
        self.confirm_once(path, same_item(path, standard.path(start(path)), NOT_A_TRAIT_OF_STD));
    }

    /// Confirms that a path names the trait of `num_traits` that it ends in.
    pub(super) fn confirm_trait_of_num_traits(&mut self, path: &Path) {
        let name = &path.segments.last().expect("a path has a segment").ident;
        let rt = runtime(start(path));
        self.confirm_once(path, same_item(path, quote!(#rt::generic_float::#name), NOT_OF_NUM_TRAITS));
    }

    /// The full path of a bare `Some`, `None`, `Ok` or `Err`, which tells the variant. Any other path stays as it is.
    pub(super) fn qualified(&mut self, path: &Path) -> Path {
        // The segment may have generic arguments, as in `Ok::<T, E>`.
        let Some(variant) = path.segments.first().filter(|_| path.leading_colon.is_none() && path.segments.len() == 1)
        else {
            return path.clone();
        };
        let name = &variant.ident;
        let owner = match name.to_string().as_str() {
            "Some" | "None" => quote_spanned!(name.span()=> ::core::option::Option),
            "Ok" | "Err" => quote_spanned!(name.span()=> ::core::result::Result),
            _ => return self.imported_variant(variant).unwrap_or_else(|| path.clone()),
        };
        let bare = Path::from(name.clone());
        self.confirm_once(&bare, same_item(&bare, quote!(#owner::#name), NOT_A_VARIANT_OF_STD));
        parse_quote_spanned!(name.span()=> #owner::#variant)
    }

    /// The same for a variant that the source file imports.
    fn imported_variant(&mut self, variant: &syn::PathSegment) -> Option<Path> {
        let name = &variant.ident;
        let text = Surroundings::of(name).filter(|_| !self.is_library)?.imports().enum_of(name)?;
        let owner: Path = syn::LitStr::new(&text, name.span()).parse().ok()?;
        let mut bare = name.clone();
        bare.set_span(Span::mixed_site().located_at(name.span()));
        // A name that a glob imports may not hide another item from an import.
        self.confirm_once(&name.clone().into(), quote_spanned!(name.span()=> { use #owner::*; use #bare as _; }));
        Some(parse_quote_spanned!(name.span()=> #owner::#variant))
    }

    /// The items that the confirmations of a body's method calls need.
    pub(super) fn rival_items(&self) -> TokenStream {
        let rt = runtime(Span::call_site());
        let module = |(&arguments, names): (&usize, &BTreeSet<Ident>)| {
            let parameters = vec![quote!(_: impl ::core::marker::Sized); arguments];
            // rustc mentions such a method in the error for a misspelt one, and in each copy alike if it fits any type.
            let methods = names.iter().map(|name| quote!(fn #name<R>(self, #(#parameters),*) -> R { #rt::never() }));
            let methods: Vec<_> = methods.collect();
            let (module, every_type) = rival_names(arguments);
            quote!(mod #module {
                // rustc suggests importing it wherever it is visible and a method is missing.
                pub(super) trait #every_type: ::core::marker::Sized { #(#methods)* }
                impl<T> #every_type for T {}
                // Its methods are inherent, so that a trait which every type has, such as `Into`, does not clash.
                pub struct Padding;
                impl Padding { #(pub #methods)* }
            })
        };
        self.rivals.iter().map(module).collect()
    }

    /// Confirms that no method named `name` comes before the twin in `callee`, for the receiver `place` and arguments
    /// of the types in the slots `arguments`.
    pub(super) fn confirm_no_earlier_method(
        &mut self,
        name: &Ident,
        place: &Ident,
        arguments: &[Ident],
        callee: &Ident,
    ) -> TokenStream {
        let (module, every_type) = rival_names(arguments.len());
        self.rivals.entry(arguments.len()).or_default().insert(Ident::new_raw(&name.unraw().to_string(), name.span()));
        let rt = runtime(name.span());
        let step = |position| Ident::new(&format!("__granum_step{position}"), name.span());
        let steps: Vec<_> = (0..7).map(step).collect();
        let whole = step(7);
        let arguments = quote!(#(#arguments.get()),*);
        quote_spanned!(name.span()=> {
            use #module::#every_type as _;
            let ((#(#steps),*), #whole) = #rt::method::earlier_steps(#module::Padding, &*#place, #callee);
            let __granum_results = (#(#steps.#name(#arguments),)* #whole.granum_step().#name(#arguments));
            #rt::method::AllFree::confirm(__granum_results);
        })
    }
}

/// The module of the witness's own methods that take this many arguments, and their trait. They clash with any other of
/// their name at the same step.
fn rival_names(arguments: usize) -> (Ident, Ident) {
    (format_ident!("__granum_rivals{arguments}"), format_ident!("{EARLIER_METHOD}"))
}

/// Confirms that no unmarked inherent method hides the twin in `callee`. `call` has the function's own name, and
/// `real` is the result of another such call.
pub(super) fn confirm_not_hidden(
    name: &Ident,
    can_hide_std: bool,
    call: &TokenStream,
    callee: &Ident,
    real: &Ident,
) -> TokenStream {
    let span = name.span();
    let rt = runtime(span);
    let calls = quote_spanned!(span=> [#real, #call], #callee.get().owner().confirm());
    let traits: Vec<_> = Trait::with_receivers().filter(|standard| can_hide_std && standard.has_method(name)).collect();
    let paths = traits.iter().map(|standard| standard.path(span));
    let excuse = |standard: &Trait| {
        let marker = Ident::new(standard.name, span);
        let excuse = quote_spanned!(span=> #rt::excuse(#rt::op::#marker, #callee));
        match standard.name {
            "PartialEq" => quote_spanned!(span=> #excuse.eq(&())),
            "PartialOrd" => quote_spanned!(span=> #excuse.lt(&())),
            "Ord" => quote_spanned!(span=> #excuse.cmp(&())),
            "Clone" => quote_spanned!(span=> #excuse.clone()),
            "Into" => quote_spanned!(span=> [#excuse, #excuse.into()]),
            "Iterator" => quote_spanned!(span=> #excuse.size_hint()),
            "DoubleEndedIterator" => quote_spanned!(span=> #excuse.next_back()),
            "ExactSizeIterator" => quote_spanned!(span=> #excuse.len()),
            _ => quote_spanned!(span=> #excuse.into_iter()),
        }
    };
    let excuses = traits.iter().copied().map(excuse);
    let reason = HIDDEN_METHOD_OF_STD;
    let mut confirmation = quote_spanned!(span=> {
        #(#[deny(unused_imports, reason = #reason)] use #paths as _;)*
        #[deny(unfulfilled_lint_expectations)]
        #[expect(deprecated_in_future, reason = #HIDDEN_TRAIT_METHOD)]
        let _ = (#calls, #(#excuses),*);
    });
    if comes_from_macro(span) {
        let file = if traits.is_empty() { "expectation" } else { "expectation_of_std" };
        let expectation = format!("{}/src/body/{file}.rs", env!("CARGO_MANIFEST_DIR"));
        let excuses = Trait::with_receivers().filter(|_| !traits.is_empty()).map(excuse);
        confirmation.extend(quote! {
            macro_rules! __granum_real_call { () => { (#calls, #(#excuses),*) } }
            ::core::include!(#expectation);
        });
    }
    confirmation
}

/// The function at `path`. If that is spelled like `f64::sqrt`, this confirms that it is the primitive's: a module of
/// that name comes first for the functions that it has, and the twin's name would pass it by.
pub(super) fn associated_function(path: &ExprPath) -> TokenStream {
    let segments: Vec<_> = path.path.segments.iter().collect();
    let (None, [owner, function]) = (&path.qself, &segments[..]) else { return path.to_token_stream() };
    if !is_primitive(&owner.ident) {
        return path.to_token_stream();
    }
    let rt = runtime(start(path));
    let named = hidden("named");
    quote_spanned!(start(path)=> ({
        let #named = #path;
        #rt::same(#rt::slot_of(&#named), #rt::slot_of(&<#owner>::#function));
        #named
    }))
}

/// The path of the enum through which `path` names a variant, unless that is certain to be a type.
fn enum_of(path: &Path) -> Option<Path> {
    let mut owner = path.clone();
    owner.segments.pop();
    owner.segments.pop_punct();
    let is_of_core = owner.leading_colon.is_some() && owner.segments.first().is_some_and(|root| root.ident == "core");
    (!variant_name(path).is_empty() && !owner.is_ident("Self") && !is_of_core).then_some(owner)
}

/// Confirms that `value`, which `path` built or matched, has the type that `path` goes through.
pub(super) fn confirm_enum(path: &Path, value: TokenStream) -> TokenStream {
    let Some(owner) = enum_of(path) else { return quote!() };
    let rt = runtime(start(path));
    quote_spanned!(start(path)=> #rt::is_variant_of(#owner::device_code_needs_a_variant_named_with_its_enum(), &#value);)
}

/// The witness of a value that is matched with `patterns`, which confirms the enums that they name.
pub(super) fn confirm_enums_in<'a>(patterns: impl IntoIterator<Item = &'a Pat>, value: &TokenStream) -> TokenStream {
    let mut found = Vec::new();
    patterns.into_iter().for_each(|pattern| find_enums(pattern, &|inner| inner, &mut found));
    if found.is_empty() {
        return value.clone();
    }
    let rt = runtime(start(value));
    let place = hidden("scrutinee");
    let confirmations = found.iter().map(|(path, pattern)| {
        let confirmation = confirm_enum(path, hidden("variant").into_token_stream());
        quote!(if let #pattern = *#place { #confirmation })
    });
    quote_spanned!(start(value)=> (*{ let #place = #rt::place(&(#value)); #(#confirmations)* #place }))
}

/// The first variant in `pattern` that goes through what might be a module.
pub(super) fn unconfirmed_variant(pattern: &Pat) -> Option<Path> {
    let mut found = Vec::new();
    find_enums(pattern, &|inner| inner, &mut found);
    found.into_iter().next().map(|(path, _)| path)
}

/// Lists one variant of each enum, with a pattern that binds the value there and ignores all else. `around` makes that
/// from the same for this part.
fn find_enums(pattern: &Pat, around: &dyn Fn(TokenStream) -> TokenStream, found: &mut Vec<(Path, TokenStream)>) {
    let path = match pattern {
        Pat::Path(syn::PatPath { path, .. }) if super::pattern::is_unit_variant(path) => Some(path),
        Pat::TupleStruct(syn::PatTupleStruct { path, .. }) | Pat::Struct(syn::PatStruct { path, .. }) => Some(path),
        _ => None,
    };
    let spelling = |path: &Path| enum_of(path).map(|owner| owner.to_token_stream().to_string());
    if let Some(path) = path
        && spelling(path).is_some()
        && found.iter().all(|(other, _)| spelling(other) != spelling(path))
    {
        let variant = hidden("variant");
        found.push((path.clone(), around(quote!(#variant @ #path { .. }))));
    }
    let mut sequence = |items: Vec<&Pat>, enclose: &dyn Fn(TokenStream) -> TokenStream| {
        for (position, item) in items.iter().enumerate() {
            let among_siblings = |inner: TokenStream| {
                let sibling = |(other, sibling): (usize, &&Pat)| match other == position {
                    true => inner.clone(),
                    false if super::pattern::is_rest(sibling) => quote!(..),
                    false => quote!(_),
                };
                let items = items.iter().enumerate().map(sibling);
                around(enclose(quote!(#(#items,)*)))
            };
            find_enums(item, &among_siblings, found);
        }
    };
    match pattern {
        Pat::Tuple(tuple) => sequence(tuple.elems.iter().collect(), &|items| quote!((#items))),
        Pat::Slice(array) => sequence(array.elems.iter().collect(), &|items| quote!([#items])),
        Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }) => {
            sequence(elems.iter().collect(), &|items| quote!(#path(#items)));
        }
        Pat::Struct(syn::PatStruct { path, fields, .. }) => {
            for syn::FieldPat { member, pat, .. } in fields {
                find_enums(pat, &|inner| around(quote!(#path { #member: #inner, .. })), found);
            }
        }
        Pat::Reference(syn::PatReference { mutability, pat, .. }) => {
            find_enums(pat, &|inner| around(quote!(&#mutability (#inner))), found);
        }
        Pat::Or(alternatives) => alternatives.cases.iter().for_each(|case| find_enums(case, around, found)),
        Pat::Ident(syn::PatIdent { subpat: Some((_, pat)), .. })
        | Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Type(syn::PatType { pat, .. })
        | Pat::Guard(syn::PatGuard { pat, .. }) => find_enums(pat, around, found),
        _ => {}
    }
}
