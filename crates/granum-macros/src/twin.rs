//! The *twin* of a function: the same signature with a `Caller` added. It runs the body natively, and the type of
//! what it returns identifies the description of that instantiation.

use crate::attribute::track_caller;
use crate::body::{Function, Walk, gated, may_borrow};
use crate::standard::{is_among, takes_its_function};
use crate::syntax::{hidden, is_capitalised, last_name, runtime, start, twin_name, unsupported};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Attribute, Block, Expr, FnArg, GenericParam, Ident, Pat, ReceiverKind, Result, ReturnType, Signature, Type,
    TypeParam, WherePredicate,
};
use syn::{parse_quote, visit_mut::VisitMut};

const ITERATORS: &str = "Iterator DoubleEndedIterator ExactSizeIterator IntoIterator";

/// What a method belongs to, as far as hiding it goes.
#[derive(Clone, Copy)]
pub enum Owner {
    Trait,
    Type,
}

/// Whose code a function is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    User,
    /// See `#[kernel_std]`.
    Library { inherits_checks: bool, exhausts: bool },
}

/// The type that describes the twin of a method, whose receiver is passed as the type `passing` says.
pub fn method_description(owner: Owner, passing: &Ident) -> TokenStream {
    let rt = runtime(Span::call_site());
    let owner = match owner {
        Owner::Trait => quote!(OfTrait),
        Owner::Type => quote!(OfType),
    };
    quote!(#rt::method::Method<impl #rt::Describe, #rt::method::#owner, #rt::method::#passing, Self>)
}

/// The type that says how a function takes its receiver.
pub fn passing(signature: &Signature) -> Ident {
    match signature.receiver().map(receiver_type) {
        Some(Type::Reference(reference)) if reference.mutability.is_some() => format_ident!("ByMut"),
        Some(Type::Reference(_)) => format_ident!("ByRef"),
        _ => format_ident!("ByValue"),
    }
}

/// The twin's signature, in which `caller` names the added parameter.
pub fn signature(original: &Signature, name: Ident, caller: &Ident, description: TokenStream) -> Signature {
    let rt = runtime(Span::call_site());
    let output = output(original);
    let mut signature = Signature { ident: name, constness: None, ..original.clone() };
    signature.inputs.push(parse_quote!(#caller: #rt::Caller));
    signature.output = parse_quote!(-> #rt::Call<#output, #description>);
    signature
}

/// That of the twin of a method or of an associated function.
pub fn method_signature(original: &Signature, caller: &Ident, description: TokenStream) -> Signature {
    let mut signature = signature(original, twin_name(&original.ident), caller, description);
    if takes_its_function(&original.ident) && original.receiver().is_none() && original.inputs.len() < 2 {
        let types = original.inputs.iter().map(input_type);
        let result = &original.output;
        let is_opaque = types.clone().chain([output(original)]).any(|ty| is_opaque(&ty));
        let bound =
            if is_opaque { quote!(::core::marker::Sized) } else { quote!(::core::ops::FnOnce(#(#types),*) #result) };
        signature.inputs.push(parse_quote!(__granum_named: impl #bound));
    }
    signature
}

/// The parameters that a turbofish gives.
pub fn generic_arguments<'a>(signature: &'a Signature) -> Vec<&'a Ident> {
    let name = |parameter: &'a GenericParam| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    };
    signature.generics.params.iter().filter_map(name).collect()
}

pub fn output(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

/// The variant of `Receiver` that describes the function.
pub fn receiver(signature: &Signature) -> TokenStream {
    match signature.receiver().map(receiver_type) {
        Some(Type::Reference(reference)) if reference.mutability.is_some() => quote!(Mutable),
        Some(Type::Reference(_)) => quote!(Shared),
        _ => quote!(Value),
    }
}

/// The whole twin of a method, or its declaration if there is no body.
pub fn method(
    attributes: &[Attribute],
    original: &Signature,
    body: Option<&Block>,
    owner: Owner,
) -> Result<TokenStream> {
    let description = method_description(owner, &passing(original));
    let signature = method_signature(original, &hidden("caller"), description);
    let Some(body) = body else { return Ok(quote!(#signature;)) };
    let (function, describe) = translate_marked(attributes, original, body)?;
    let rt = runtime(Span::call_site());
    let describer = quote!(#rt::method::Method::new(move || #describe));
    Ok(assemble(signature, original.inputs.len(), &function, describer).into_token_stream())
}

/// The twin of a free function, and the type parameters that it needs of its `impl`. It is a method, because rustc
/// passes over a call of one on a value of unknown type, turbofish and all, when the function turns out to have no
/// twin.
///
/// It also takes the function that the caller named, to confirm that it is its own. A bound on that argument lets rustc
/// infer the function's generics, and must name each `impl Trait` to do so.
pub fn free_function(
    attributes: &[Attribute],
    original: &Signature,
    body: &Block,
) -> Result<(TokenStream, Vec<TypeParam>)> {
    let rt = runtime(Span::call_site());
    let mut named = original.clone();
    let mut opaque = NameOpaqueTypes::default();
    named.inputs.iter_mut().for_each(|input| opaque.visit_fn_arg_mut(input));
    let name = Ident::new("twin", original.ident.span());
    let mut signature = signature(&named, name, &hidden("caller"), quote!(impl #rt::Describe));
    signature.generics.make_where_clause().predicates.extend(std::mem::take(&mut opaque.bounds));
    opaque.visit_return_type_mut(&mut named.output);
    let types = named.inputs.iter().map(input_type);
    let result = &named.output;
    let argument = hidden(format_args!("argument{}", original.inputs.len()));
    let own = hidden("own");
    signature.inputs.push(parse_quote!(#argument: impl ::core::ops::FnOnce(#(#types),*) #result));

    let (function, describe) = translate_marked(attributes, original, body)?;
    let generics = generic_arguments(original);
    let name = &original.ident;
    let slots = (0..original.inputs.len()).map(parameter_slot);
    let callers = parameter_slot(original.inputs.len() + 1);
    let describer = quote!(move || {
        let #own = #name::<#(#generics),*>;
        if false {
            loop {}
            #own(#(#slots.get()),*);
        }
        #rt::function(#callers, #own, #describe)
    });
    let mut twin = assemble(signature, original.inputs.len(), &function, describer);
    twin.signature.inputs.insert(0, parse_quote!(self));
    Ok((twin.into_token_stream(), opaque.parameters))
}

/// As [`translate`], for a function with `#[device]` and these attributes.
fn translate_marked(attributes: &[Attribute], signature: &Signature, body: &Block) -> Result<(Function, TokenStream)> {
    let rt = runtime(Span::call_site());
    let (function, describe) = translate(signature, body, Mode::User)?;
    Ok((function, if track_caller(attributes).is_some() { quote!(#rt::tracking_caller(#describe)) } else { describe }))
}

/// Replaces each `impl Trait` with a new type parameter.
#[derive(Default)]
struct NameOpaqueTypes {
    parameters: Vec<TypeParam>,
    bounds: Vec<WherePredicate>,
}

impl VisitMut for NameOpaqueTypes {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        syn::visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            // Errors show this name.
            let first = bounds.iter().find_map(|bound| match bound {
                syn::TypeParamBound::Trait(bound) => Some(last_name(&bound.path)),
                _ => None,
            });
            let name = format_ident!("Impl_{}_{}", first.unwrap_or_default(), self.parameters.len());
            // `?Sized` must stand where the parameter is declared.
            let (relaxed, required): (Vec<_>, Vec<_>) = bounds
                .iter()
                .partition(|bound| matches!(bound, syn::TypeParamBound::Trait(bound) if bound.maybe.is_some()));
            self.bounds.push(parse_quote!(#name: #(#required)+*));
            self.parameters.push(parse_quote!(#name: #(#relaxed)+*));
            *ty = parse_quote!(#name);
        }
    }
}

pub fn input_type(input: &FnArg) -> Type {
    match input {
        FnArg::Receiver(receiver) => receiver_type(receiver),
        FnArg::Typed(typed) => (*typed.ty).clone(),
    }
}

fn receiver_type(receiver: &syn::Receiver) -> Type {
    let this = Ident::new("Self", receiver.self_token.span);
    match &receiver.kind {
        ReceiverKind::Typed(_, ty) => (**ty).clone(),
        ReceiverKind::Reference(and, lifetime, mutability) => parse_quote!(#and #lifetime #mutability #this),
        _ => parse_quote!(#this),
    }
}

pub struct Twin {
    signature: Signature,
    body: TokenStream,
}

impl ToTokens for Twin {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Twin { signature, body } = self;
        tokens.extend(quote!(#signature { #body }));
    }
}

/// The first `count` parameters are the function's own.
pub fn assemble(mut signature: Signature, count: usize, function: &Function, description: TokenStream) -> Twin {
    let rt = runtime(Span::call_site());
    let mut slots = quote!();
    let mut patterns = quote!();
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let value = match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(typed) if position >= count => typed.pat.to_token_stream(),
            FnArg::Typed(typed) => {
                let value = hidden(format_args!("argument{position}"));
                let pattern = &typed.pat;
                let given = if function.is_gated { gated(&value) } else { value.to_token_stream() };
                patterns.extend(quote!(let #pattern = #given;));
                *typed.pat = parse_quote!(#value);
                value.to_token_stream()
            }
        };
        let slot = parameter_slot(position);
        slots.extend(quote!(let #slot = #rt::slot_of(&#value);));
    }
    let (describer, Function { scope, run, .. }) = (hidden("describer"), function);
    let verdict = function.is_gated.then(|| hidden("verdict")).map(|verdict| quote!(let #verdict = #rt::slot();));
    let at = runtime(start(run));
    let call = quote_spanned!(start(run)=> #at::Call(#run, #describer));
    let body = quote! {
        #scope
        #slots
        #verdict
        let #describer = #description;
        #patterns
        #call
    };
    Twin { signature, body }
}

pub fn parameter_slot(position: usize) -> Ident {
    hidden(format_args!("parameter{position}"))
}

/// The witness cannot name an `impl Fn(..)` that is returned. So a closure at the end gets its types from that.
fn with_typed_closure(body: &Block, output: &Type) -> Block {
    let mut body = body.clone();
    if let Type::ImplTrait(opaque) = output
        && let Some(syn::TypeParamBound::Trait(bound)) = opaque.bounds.first()
        && let Some(syn::PathArguments::Parenthesized(given)) = bound.path.segments.last().map(|last| &last.arguments)
        && let Some(syn::Stmt::Expr(Expr::Closure(closure), None)) = body.stmts.last_mut()
    {
        for (pattern, ty) in closure.inputs.iter_mut().zip(&given.inputs) {
            if !matches!(pattern, Pat::Type(_)) {
                let typed: syn::PatType = parse_quote!(#pattern: #ty);
                *pattern = Pat::Type(typed);
            }
        }
    }
    body
}

fn is_opaque(ty: &Type) -> bool {
    ty.to_token_stream().to_string().contains("impl ")
}

/// The `T` of `impl Iterator<Item = T>`, from which rustc may have to infer types in the body.
fn item_of(output: &Type) -> Option<&Type> {
    let Type::ImplTrait(opaque) = output else { return None };
    let syn::TypeParamBound::Trait(bound) = opaque.bounds.first()? else { return None };
    let last = bound.path.segments.last().filter(|last| is_among(&last.ident, ITERATORS))?;
    let syn::PathArguments::AngleBracketed(given) = &last.arguments else { return None };
    let syn::GenericArgument::AssocType(item) = given.args.first()? else { return None };
    Some(&item.ty).filter(|ty| item.ident == "Item" && !is_opaque(ty))
}

/// The `dyn Trait` of a parameter that is a reference to one.
fn trait_object(input: &FnArg) -> Option<Type> {
    let Type::Reference(reference) = input_type(input) else { return None };
    matches!(*reference.elem, Type::TraitObject(_)).then_some(*reference.elem)
}

/// Also returns an expression for the function's `Def`, which needs each [`parameter_slot`] in scope.
pub fn translate(signature: &Signature, body: &Block, mode: Mode) -> Result<(Function, TokenStream)> {
    if let syn::Safety::Unsafe(token) = signature.safety {
        return unsupported(token, "an `unsafe` function", "remove the keyword");
    } else if let Some(token) = signature.asyncness {
        return unsupported(token, "an `async` function", "remove the keyword");
    } else if is_capitalised(&signature.ident) && signature.receiver().is_none() && mode == Mode::User {
        let remedy = "give it a lower-case name, because there a capital means a constructor";
        return unsupported(&signature.ident, "a function with a capitalised name", remedy);
    }
    if let Some(object) = signature.inputs.iter().find_map(trait_object) {
        return unsupported(object, "`dyn`", "write `impl` in its place, or use an enum");
    }
    let output = output(signature);
    let pattern = |input: &FnArg| match input {
        FnArg::Typed(typed) if typed.attrs.is_empty() => Ok((*typed.pat).clone()),
        FnArg::Typed(typed) => unsupported(&typed.attrs[0], "an attribute on a parameter", "remove it"),
        FnArg::Receiver(receiver) => Ok(Pat::Ident(syn::PatIdent {
            attrs: Vec::new(),
            by_ref: None,
            mutability: receiver.mutability,
            ident: receiver.self_token.into(),
            subpat: None,
        })),
    };
    let patterns = signature.inputs.iter().map(pattern).collect::<Result<Vec<_>>>()?;
    let body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: with_typed_closure(body, &output) });
    let mut walk = Walk::in_function(mode, may_borrow(&output));
    let function = walk.function(signature.ident.span(), &patterns, &body).or_else(|error| {
        // An empty twin spares the user an error at each call.
        walk = Walk::in_function(mode, false);
        let mut function = walk.function(signature.ident.span(), [], &parse_quote!({ loop {} }))?;
        function.scope.extend(error.into_compile_error());
        Ok::<_, syn::Error>(function)
    })?;

    let rt = runtime(Span::call_site());
    let parameters = &function.parameters;
    let slots = (0..).map(parameter_slot);
    let witness = &function.witness;
    let witness = quote!(#(let #parameters = #slots.get();)* #witness);
    let receiver = match mode {
        Mode::Library { exhausts: true, .. } => quote!(Exhausted),
        _ => receiver(signature),
    };
    let output = match item_of(&output) {
        Some(item) => quote!(#rt::slot_of_iterator::<#item, _>()),
        None if is_opaque(&output) => quote!(#rt::slot()),
        None => quote!(#rt::slot::<#output>()),
    };
    let describe = walk.describe(&function, receiver, output, witness);
    Ok((function, if signature.receiver().is_some() { quote!(#rt::method_of::<Self>(#describe)) } else { describe }))
}
