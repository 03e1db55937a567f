//! Calls and closures.

use super::confirm::{associated_function, confirm_not_hidden};
use super::place::{Use, has_index};
use super::{Out, Walk, both, copies, trees};
use crate::syntax::{
    hidden, inline, is_capitalised, is_primitive, line, parenthesised, peeled, runtime, start, twin_name, unsupported,
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, Ident, Result, Token, punctuated::Punctuated};

/// Methods of `std` that borrow their receiver for longer than the call, or that are common and never change it.
const READING: &str = "iter min max sqrt abs mul_add exp ln sin cos powi powf floor len is_nan to_bits";
/// The free functions of `std` that have twins in the library.
const LIBRARY: &str = "swap replace min max from_fn";

fn is_among(name: &Ident, names: &str) -> bool {
    names.split(' ').any(|listed| name == listed)
}

/// How a call names its function.
enum Callee<'a> {
    /// With its receiver.
    Method(&'a ExprMethodCall, Out),
    Associated(&'a ExprPath),
    Free(&'a ExprPath),
}

impl Callee<'_> {
    /// What stands before the arguments in a call of the twin.
    fn twin(&self, receiver: Option<&TokenStream>) -> TokenStream {
        match *self {
            Callee::Method(ExprMethodCall { dot_token, method, turbofish, .. }, _) => {
                let twin = twin_name(method);
                quote!(#receiver #dot_token #twin #turbofish)
            }
            Callee::Associated(path) => {
                let mut twin = path.clone();
                let last = twin.path.segments.last_mut().expect("a path has a segment");
                last.ident = twin_name(&last.ident);
                twin.into_token_stream()
            }
            Callee::Free(path) => twin_of_free_function(path),
        }
    }
}

impl Walk {
    /// Imports the library's twins. The trait never applies, and words the error for a method that has no twin.
    pub(super) fn scope(&self) -> TokenStream {
        let rt = runtime(Span::call_site());
        let methods = &self.methods;
        let explanation = quote! {
            trait MarkedForGranum { #(fn #methods(&mut self) {})* }
            impl<T: #rt::DeviceFunction + ?::core::marker::Sized> MarkedForGranum for T {}
        };
        let explanation = (!methods.is_empty()).then_some(explanation);
        quote!(use #rt::twins::*; #explanation)
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Result<Out> {
        let usage = match &call.method {
            name if name == "iter_mut" => Use::Change,
            name if is_among(name, READING) => Use::Read,
            _ => Use::Receive,
        };
        let (receiver, indices) = match usage {
            Use::Receive => self.target_place(&call.receiver, usage)?,
            _ => (self.place(&call.receiver, usage)?, None),
        };
        let mut out = self.invoke(&call.method, Callee::Method(call, receiver), &call.args)?;
        if let Some(indices) = indices {
            // The statement ends the hold on the element, which stores what the method changed.
            let span = call.method.span();
            let result = self.temporary();
            let run = out.run;
            out.run = parenthesised(span, quote_spanned!(span=> { #indices let #result = #run; #result }));
        }
        Ok(reborrowed(&call.method, out))
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Out> {
        let span = call.paren_token.span.join();
        let is_variable = self.variable(&call.func)?.is_some();
        let applied = |callee: [&TokenStream; 2], arguments: &[Out]| {
            both(|copy| {
                let callee = callee[copy];
                let arguments = copies(arguments, copy);
                let arguments = parenthesised(span, quote!(#(#arguments),*));
                quote!(#callee #arguments)
            })
        };
        let path = match peeled(&call.func) {
            Expr::Path(path) if !is_variable => path,
            _ => {
                let closure = self.expr(&call.func)?;
                let arguments = self.exprs(&call.args)?;
                let line = line(span);
                let tree = &closure.tree;
                let trees = trees(&arguments);
                return Ok(Out::new(applied(closure.copies(), &arguments), quote!(Expr::Apply(#line, &#tree, #trees))));
            }
        };
        let name = &path.path.segments.last().expect("a path has a segment").ident;
        if is_associated(path) && !is_capitalised(name) {
            return Ok(reborrowed(name, self.invoke(name, Callee::Associated(path), &call.args)?));
        } else if !is_capitalised(name) {
            return self.invoke(name, Callee::Free(path), &call.args);
        } else if path.qself.is_some() {
            return unsupported(path, "a qualified path to a constructor", "name the type instead");
        }
        let path = self.qualified(&path.path);
        let callee = path.to_token_stream();
        let values = self.exprs(&call.args)?;
        let members = (0..values.len()).map(|position| position.to_string());
        Ok(self.construct(&path, quote!((..)), applied([&callee, &callee], &values), members, &values, None))
    }

    /// Calls the twin of the function `name`.
    fn invoke(&mut self, name: &Ident, callee: Callee, inputs: &Punctuated<Expr, Token![,]>) -> Result<Out> {
        let receiver = if let Callee::Method(_, receiver) = &callee { Some(receiver) } else { None };
        let arguments = self.exprs(inputs)?;

        let span = name.span();
        let caller = hidden("caller");
        let twin = callee.twin(receiver.map(|receiver| &receiver.run));
        // The twin of a free function also gets the function, to confirm that it is its own.
        let function = if let Callee::Free(path) = callee { Some(path) } else { None };
        let values = copies(&arguments, 0);
        let run = quote_spanned!(span=> #twin(#(#values,)* #caller, #function).result());

        let rt = runtime(span);
        let slot = self.slot(span);
        let witness = if function.is_some() {
            let values = copies(&arguments, 1);
            quote_spanned!(span=> #rt::called(#slot, #twin(#(#values,)* #rt::Caller::Host, #function)).get())
        } else {
            self.methods.insert(twin_name(name));
            self.confirmed_call(name, &callee, &slot, inputs.iter().zip(&arguments))
        };

        let fact = self.fact(span, "callee", quote!(#slot));
        let line = line(span);
        let kind = if receiver.is_some() { quote!(Method) } else { quote!(Call) };
        let trees = receiver.into_iter().chain(&arguments).map(|argument| &argument.tree);
        Ok(Out::new([run, witness], quote!(Expr::#kind(#line, #fact, &[#(#trees),*]))))
    }

    /// The witness of a call of a method or an associated function. It calls the twin, which fills `slot`, and then
    /// the function itself with values of the same types.
    fn confirmed_call<'a>(
        &mut self,
        name: &Ident,
        callee: &Callee,
        slot: &Ident,
        arguments: impl Iterator<Item = (&'a Expr, &'a Out)>,
    ) -> TokenStream {
        let span = name.span();
        let rt = runtime(span);
        let mut types = Vec::new();
        let mut values = Vec::new();
        for (position, (input, Out { witness, .. })) in arguments.enumerate() {
            let ty = hidden(format_args!("given{position}"));
            values.push(match ends_in_closure(input) {
                true => self.either(quote!(#ty.get()), witness),
                false => quote_spanned!(span=> #rt::probe(#ty, #witness)),
            });
            types.push(ty);
        }
        let place = Ident::new("__granum_receiver", span);
        let receiver = quote_spanned!(span=> (*#place));
        let (opening, function, lookup) = match callee {
            Callee::Method(ExprMethodCall { receiver: expr, dot_token, turbofish, .. }, Out { witness, .. }) => {
                let mut lookup = self.confirm_no_earlier_method(name, &place, &types, slot);
                if name == "iter_mut" && has_index(expr) {
                    lookup.extend(quote_spanned!(span=> #rt::method::changes_receiver(#slot);));
                }
                let opening = quote_spanned!(span=> let #place = #rt::place(&(#witness)););
                (opening, quote!(#receiver #dot_token #name #turbofish), lookup)
            }
            Callee::Associated(path) | Callee::Free(path) => (quote!(), associated_function(path), quote!()),
        };
        let twin = callee.twin(Some(&receiver));
        let result = hidden("result");
        let not_hidden = confirm_not_hidden(span, quote_spanned!(span=> #function(#(#types.get()),*)), slot, &result);
        quote_spanned!(span=> ({
            #opening
            #(let #types = #rt::slot();)*
            let #result = #rt::called(#slot, #twin(#(#values,)* #rt::Caller::Host));
            #lookup
            #not_hidden
            #result.get()
        }))
    }

    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Out> {
        if let Some(keyword) = closure.asyncness {
            return unsupported(keyword, "an `async` closure", "remove the keyword");
        } else if let Some(binder) = &closure.lifetimes {
            return unsupported(binder, "`for<..>` on a closure", "remove it, or write a `#[granum::device]` function");
        }
        let span = start(closure);
        let outside = self.numbers;
        let variables_before = self.used_variables.len();
        let captures_before = self.used_captures.len();
        let function = self.function(span, &closure.inputs, &closure.body)?;

        let ExprClosure { capture: moves, inputs, output, .. } = closure;
        let moved =
            self.used_variables[variables_before..].iter().filter(|&&variable| moves.is_some() && variable <= outside);
        // `move` would take the kernel's only reference to a capture.
        let lent =
            self.used_captures[captures_before..].iter().filter(|_| moves.is_some()).map(|&at| Walk::capture_name(at));
        let lend: TokenStream = lent.map(|name| quote!(let #name = &*#name;)).collect();
        let (inline, super::Function { parameters, run, witness, tree, .. }) = (inline(), function);
        let copies = [
            quote_spanned!(span=> ({ #lend #inline #moves |#inputs| #output { #run } })),
            quote_spanned!(span=> ({ #lend #moves |#(#parameters),*| #output #witness })),
        ];
        Ok(Out::new(copies, quote!(Expr::Closure(&#tree, &[#(#moved),*]))))
    }
}

/// The twin of a `Soa`'s `scalars_mut` returns a hold on an element, as indexing does. `&mut *` keeps that a temporary,
/// and changes nothing for another method of this name that returns `&mut`.
fn reborrowed(method: &Ident, out: Out) -> Out {
    if method != "scalars_mut" {
        return out;
    }
    let span = method.span();
    let tree = &out.tree;
    let copies = out.copies().map(|call| parenthesised(span, quote_spanned!(span=> &mut *#call)));
    Out::new(copies, quote!(Expr::BorrowMut(&Expr::Deref(&#tree))))
}

fn ends_in_closure(expr: &Expr) -> bool {
    match peeled(expr) {
        Expr::Closure(_) => true,
        Expr::Block(inner) => {
            matches!(inner.block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if ends_in_closure(last))
        }
        _ => false,
    }
}

/// Whether the path is spelled as going through a type or a trait. If it is a module instead, the twin is not found.
fn is_associated(path: &ExprPath) -> bool {
    let parent = path.path.segments.iter().rev().nth(1).map(|parent| &parent.ident);
    path.qself.is_some() || parent.is_some_and(|parent| is_capitalised(parent) || is_primitive(parent))
}

fn twin_of_free_function(path: &ExprPath) -> TokenStream {
    let mut twin = path.clone();
    let last = twin.path.segments.last_mut().expect("a path has a segment");
    let name = last.ident.clone();
    let generics = std::mem::take(&mut last.arguments);
    let span = name.span();
    let rt = runtime(name.span());
    let alias = Ident::new("__granum_callee", name.span());
    let default =
        if is_among(&name, LIBRARY) { quote_spanned!(span=> library::#name) } else { quote_spanned!(span=> Unmarked) };
    // An import cannot name a variable, such as a captured closure, so this hides any and gives the import a function.
    let stand_in = twin.path.get_ident().is_some().then(|| {
        twin.path.segments[0].ident.set_span(Span::mixed_site().located_at(span));
        quote!(fn #twin() {})
    });
    // Importing a function that has no twin brings no type, and so leaves the outer alias visible.
    let import = quote_spanned!(span=> { #stand_in use #twin as #alias; #alias::twin #generics });
    quote_spanned!(span=> ({ use #rt::#default as #alias; #import }))
}
