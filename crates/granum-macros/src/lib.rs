//! The macros of Granum. They are documented where `granum` exports them.
//!
//! A body of device code is written out four times:
//!
//! 1. *untouched*, for rustc's own errors and borrows, and for calls on the host;
//! 2. *to run* on the CPU, with every index and call passing an access mode;
//! 3. *as a witness*, which never runs, but ties the types that rustc infers to zero-sized slots;
//! 4. *as a tree*, a constant that `granum-ir` lowers with the facts in those slots.

#![forbid(unsafe_code)]

mod body;
mod builtin;
mod derive;
mod item;
mod kernel;
mod returned;
mod row;
mod syntax;
mod twin;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    kernel::expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn device(arguments: TokenStream, input: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    let mut untouched = input.clone();
    item::expand(parse_macro_input!(input)).map(Into::into).unwrap_or_else(|error| {
        // Keeping the item spares the user an error at each of its uses.
        untouched.extend(TokenStream::from(error.into_compile_error()));
        untouched
    })
}

#[proc_macro_derive(DeviceType)]
pub fn derive_device_type(input: TokenStream) -> TokenStream {
    derive::device_type(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    derive::element(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Row)]
pub fn derive_row(input: TokenStream) -> TokenStream {
    row::expand(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin(arguments: TokenStream, input: TokenStream) -> TokenStream {
    builtin::method(&parse_macro_input!(arguments), parse_macro_input!(input)).into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn builtin_twin(arguments: TokenStream, input: TokenStream) -> TokenStream {
    builtin::twin(&parse_macro_input!(arguments), &parse_macro_input!(input)).into()
}
