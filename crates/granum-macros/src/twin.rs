//! The *twin* of a function: the same signature with an access mode added. It runs the body on the CPU, and the type of
//! what it returns identifies the description of that instantiation.

use crate::body::{Function, Walk, argument_mask};
use crate::syntax::{hidden, runtime, unsupported};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Expr, FnArg, Ident, Pat, Result, ReturnType, Signature, Type, parse_quote};

/// The twin's signature, in which `mode` names the added parameter.
pub fn signature(original: &Signature, name: Ident, mode: &Ident) -> Signature {
    let (rt, output) = (runtime(Span::call_site()), output(original));
    let mut signature = Signature { ident: name, constness: None, ..original.clone() };
    signature.inputs.push(parse_quote!(#mode: #rt::Mode));
    signature.output = parse_quote!(-> #rt::Call<#output, impl #rt::Describe>);
    signature
}

pub fn output(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

/// The variant of `Receiver` that describes the function.
pub fn receiver(signature: &Signature) -> TokenStream {
    match signature.receiver().map(|receiver| &*receiver.ty) {
        Some(Type::Reference(reference)) if reference.mutability.is_some() => quote!(Mutable),
        Some(Type::Reference(_)) => quote!(Shared),
        _ => quote!(Value),
    }
}

/// The whole twin, or its declaration if there is no body.
pub fn twin(original: &Signature, body: Option<&Block>, name: Ident) -> Result<TokenStream> {
    let rt = runtime(Span::call_site());
    let mut signature = signature(original, name, &hidden("mode"));
    let Some(body) = body else { return Ok(quote!(#signature;)) };
    let (mut slots, mut patterns) = (quote!(), quote!());
    for (position, input) in signature.inputs.iter_mut().take(original.inputs.len()).enumerate() {
        let value = match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(typed) => {
                let (value, pattern) = (hidden(format_args!("argument{position}")), &typed.pat);
                patterns.extend(quote!(let #pattern = #value;));
                *typed.pat = parse_quote!(#value);
                value.to_token_stream()
            }
        };
        let slot = parameter_slot(position);
        slots.extend(quote!(let #slot = #rt::slot_of(&#value);));
    }
    let (Function { run, .. }, describe) = translate(original, body, &output(original))?;
    let describer = hidden("describer");
    Ok(quote!(#signature {
        use #rt::twins::*;
        #slots
        let #describer = move || #describe;
        #patterns
        #rt::Call(#run, #describer)
    }))
}

pub fn parameter_slot(position: usize) -> Ident {
    hidden(format_args!("parameter{position}"))
}

/// Also returns an expression for the function's `Def`, which needs each [`parameter_slot`] in scope.
pub fn translate(signature: &Signature, body: &Block, output: &Type) -> Result<(Function, TokenStream)> {
    if let Some(token) = signature.unsafety {
        return unsupported(token, "an `unsafe` function");
    } else if let Some(token) = signature.asyncness {
        return unsupported(token, "an `async` function");
    }
    let pattern = |input: &FnArg| match input {
        FnArg::Typed(typed) if typed.attrs.is_empty() => Ok((*typed.pat).clone()),
        FnArg::Typed(typed) => unsupported(&typed.attrs[0], "an attribute on a parameter"),
        FnArg::Receiver(receiver) => Ok(Pat::Ident(syn::PatIdent {
            attrs: Vec::new(),
            by_ref: None,
            mutability: receiver.mutability.filter(|_| receiver.reference.is_none()),
            ident: receiver.self_token.into(),
            subpat: None,
        })),
    };
    let patterns = signature.inputs.iter().map(pattern).collect::<Result<Vec<_>>>()?;
    let body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: body.clone() });
    let mut walk = Walk::in_function();
    let function = walk.function(signature.ident.span(), patterns.iter().zip((0..).map(argument_mask)), &body)?;

    let rt = runtime(Span::call_site());
    let (parameters, slots, witness) = (&function.parameters, (0..).map(parameter_slot), &function.witness);
    let witness = quote!(#(let #parameters = #slots.get();)* #witness);
    let output =
        if matches!(output, Type::ImplTrait(_)) { quote!(#rt::slot()) } else { quote!(#rt::slot::<#output>()) };
    let describe = walk.describe(&function, receiver(signature), output, witness);
    Ok((function, describe))
}
