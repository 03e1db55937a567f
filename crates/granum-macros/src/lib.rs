//! The macros of Granum. They are documented where `granum` exports them.
//!
//! A body of device code is written out four times:
//!
//! 1. *untouched*, for rustc's own errors and borrows, and for calls on the host;
//! 2. *to run* natively, with every index checked and every call going to a twin;
//! 3. *as a witness*, which never runs, but ties the types that rustc infers to zero-sized slots;
//! 4. *as a tree*, a constant that `granum-ir` lowers with the facts in those slots.
//!
//! The macros see only spellings. Wherever a copy relies on what a name means, the witness has rustc confirm it.

#![forbid(unsafe_code)]

mod attribute;
mod body;
mod builtin;
mod derive;
mod derived;
mod element;
mod item;
mod kernel;
mod nesting;
mod returned;
mod row;
mod syntax;
mod twin;

use proc_macro::TokenStream;
use syn::{Error, parse, parse::Nothing};
use twin::Owner;

fn expand(expansion: impl FnOnce() -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    syntax::find_library();
    expansion().unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    expand(|| {
        nesting::check_brackets(input.clone().into())?;
        kernel::expand(parse(input)?)
    })
}

#[proc_macro_attribute]
pub fn device(arguments: TokenStream, input: TokenStream) -> TokenStream {
    expand(|| {
        parse::<Nothing>(arguments)?;
        // Keeping the item spares the user an error at each of its uses.
        let keep = |error: Error| [input.clone().into(), error.into_compile_error()].into_iter().collect();
        let translate = |()| item::expand(parse(input.clone())?, Owner::Trait);
        Ok(nesting::check_brackets(input.clone().into()).and_then(translate).unwrap_or_else(keep))
    })
}

/// As `device`, for a trait whose twins are those of the inherent methods of another crate's type.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn foreign_methods(_: TokenStream, input: TokenStream) -> TokenStream {
    expand(|| item::expand(parse(input)?, Owner::Type))
}

#[proc_macro_derive(DeviceType)]
pub fn derive_device_type(input: TokenStream) -> TokenStream {
    expand(|| derive::device_type(&parse(input)?))
}

#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    expand(|| element::expand(&parse(input)?))
}

#[proc_macro_derive(Row)]
pub fn derive_row(input: TokenStream) -> TokenStream {
    expand(|| row::expand(&parse(input)?))
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin(arguments: TokenStream, input: TokenStream) -> TokenStream {
    expand(|| Ok(builtin::method(&parse(arguments)?, parse(input)?)))
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin_twin(arguments: TokenStream, input: TokenStream) -> TokenStream {
    expand(|| Ok(builtin::twin(&parse(arguments)?, &parse(input)?)))
}
