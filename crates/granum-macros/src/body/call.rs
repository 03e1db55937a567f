//! Calls and closures.

use super::mask::settled;
use super::names::qualified;
use super::place::Use;
use super::{DATA, Mask, Out, Walk, both, copies, trees, union};
use crate::syntax::{
    hidden, inline, is_capitalised, is_primitive, line, parenthesised, peeled, runtime, start, twin_name, unsupported,
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, Ident, Result};

/// Functions whose results the prover can follow from their arguments.
const TRANSPARENT: &str = "min max clamp saturating_sub div_ceil wrapping_add wrapping_sub wrapping_mul clone len \
    extent shape indices slice slice_mut league_rank league_size rank size threads lanes all grid simd nowait scratch \
    thread_scratch columns columns_mut scalars_view scalars_view_mut rev step_by enumerate";
/// Functions that pass a closure the items of their receiver first.
const ITERATING: &str = "for_each sum any all reduce scan map from_fn";
/// Methods of `std` that borrow their receiver for longer than the call, or that are common and never change it.
const READING: &str = "iter min max sqrt abs mul_add exp ln sin cos powi powf floor len is_nan to_bits";
/// The free functions of `std` that have twins in the library.
const LIBRARY: &str = "swap replace min max from_fn";

fn is_among(name: &Ident, names: &str) -> bool {
    names.split(' ').any(|listed| name == listed)
}

impl Walk {
    /// Imports the library's twins. The trait never applies, and words the error for a method that has no twin.
    pub(super) fn scope(&self) -> TokenStream {
        let (rt, methods) = (runtime(Span::call_site()), &self.methods);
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
        let (dot, twin, generics) = (call.dot_token, twin_name(&call.method), &call.turbofish);
        let callee = receiver.copies().map(|receiver| quote!(#receiver #dot #twin #generics));
        let mut out = self.invoke(&call.method, callee, Some(receiver), &call.args, None)?;
        if let Some(indices) = indices {
            // The statement ends the hold on the element, which stores what the method changed.
            let (span, result, run) = (call.method.span(), self.temporary(), out.run);
            out.run = parenthesised(span, quote_spanned!(span=> { #indices let #result = #run; #result }));
        }
        Ok(reborrowed(&call.method, out))
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Out> {
        let (span, is_variable) = (call.paren_token.span.join(), self.variable(&call.func)?.is_some());
        let applied = |callee: [&TokenStream; 2], arguments: &[Out]| {
            both(|copy| {
                let (callee, arguments) = (callee[copy], copies(arguments, copy));
                let arguments = parenthesised(span, quote!(#(#arguments),*));
                quote!(#callee #arguments)
            })
        };
        let path = match peeled(&call.func) {
            Expr::Path(path) if !is_variable => path,
            _ => {
                let (closure, arguments) = (self.expr(&call.func)?, self.exprs(&call.args)?);
                let (line, tree, trees) = (line(span), &closure.tree, trees(&arguments));
                return Ok(Out::new(
                    applied(closure.copies(), &arguments),
                    quote!(Expr::Apply(#line, &#tree, #trees)),
                    DATA,
                ));
            }
        };
        let name = &path.path.segments.last().expect("a path has a segment").ident;
        if !is_capitalised(name) {
            let (callee, is_free) = twin_of(path);
            let out = self.invoke(name, [callee.clone(), callee], None, &call.args, is_free.then_some(path))?;
            return Ok(if is_free { out } else { reborrowed(name, out) });
        } else if path.qself.is_some() {
            return unsupported(path, "a qualified path to a constructor", "name the type instead");
        }
        let path = qualified(&path.path);
        let (callee, values) = (path.to_token_stream(), self.exprs(&call.args)?);
        let members = (0..values.len()).map(|position| position.to_string());
        Ok(self.construct(&path, applied([&callee, &callee], &values), members, &values, None))
    }

    /// Calls the twin `callee` of the function `name`. That of a free function also gets the function.
    fn invoke<'a>(
        &mut self,
        name: &Ident,
        [run, witness]: [TokenStream; 2],
        receiver: Option<Out>,
        arguments: impl IntoIterator<Item = &'a Expr>,
        free_function: Option<&ExprPath>,
    ) -> Result<Out> {
        self.methods.extend(free_function.is_none().then(|| twin_name(name)));
        let items = if is_among(name, ITERATING) { union(&receiver) } else { DATA };
        let argument = |argument| match peeled(argument) {
            Expr::Closure(closure) => self.closure(closure, items),
            _ => self.expr(argument),
        };
        let arguments = arguments.into_iter().map(argument).collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = receiver.iter().chain(&arguments).collect();

        let (span, caller) = (name.span(), hidden("mode"));
        let masks = || all.iter().map(|argument| settled(argument.mask));
        let marked = (0u32..).zip(masks()).filter(|&(_, mask)| mask != 0);
        let marks = marked.map(|(position, mask)| quote!(.argument(#caller, #position, #mask)));
        let (rt, slot) = (runtime(span), self.slot(span));
        let [to_run, to_witness] = [0, 1].map(|copy| copies(&arguments, copy));
        let run = quote_spanned!(span=> #run(#(#to_run,)* #caller.call() #(#marks)*, #free_function).result());
        let witness = quote_spanned!(span=> #rt::called(#slot, #witness(#(#to_witness,)* #rt::Mode::HOST, #free_function)).result());

        let (fact, line) = (self.fact(span, "callee", quote!(#slot)), line(span));
        let kind = if receiver.is_some() { quote!(Method) } else { quote!(Call) };
        let pairs = masks().zip(&all).map(|(mask, Out { tree, .. })| quote!((#mask, #tree)));
        let tree = quote!(Expr::#kind(#line, #fact, &[#(#pairs),*]));
        Ok(Out::new([run, witness], tree, if is_among(name, TRANSPARENT) { settled(union(all)) } else { DATA }))
    }

    /// `first` is the mask of the first parameter.
    pub(super) fn closure(&mut self, closure: &ExprClosure, first: Mask) -> Result<Out> {
        if let Some(keyword) = closure.asyncness {
            return unsupported(keyword, "an `async` closure", "remove the keyword");
        } else if let Some(binder) = &closure.lifetimes {
            return unsupported(binder, "`for<..>` on a closure", "remove it, or write a `#[granum::device]` function");
        }
        let (span, outside, used) =
            (start(closure), self.numbers, (self.used_variables.len(), self.used_captures.len()));
        let masks = [first].into_iter().chain(std::iter::repeat(DATA));
        let function = self.function(span, closure.inputs.iter().zip(masks), &closure.body)?;

        let ExprClosure { capture: moves, inputs, output, .. } = closure;
        let moved = self.used_variables[used.0..].iter().filter(|&&variable| moves.is_some() && variable <= outside);
        // `move` would take the kernel's only reference to a capture.
        let lent = self.used_captures[used.1..].iter().filter(|_| moves.is_some()).map(|&at| Walk::capture_name(at));
        let lend: TokenStream = lent.map(|name| quote!(let #name = &*#name;)).collect();
        let (inline, super::Function { parameters, run, witness, tree, .. }) = (inline(), function);
        let copies = [
            quote_spanned!(span=> ({ #lend #inline #moves |#inputs| #output { #run } })),
            quote_spanned!(span=> ({ #lend #moves |#(#parameters),*| #output #witness })),
        ];
        Ok(Out::new(copies, quote!(Expr::Closure(&#tree, &[#(#moved),*])), DATA))
    }
}

/// The twin of a `Soa`'s `scalars_mut` returns a hold on an element, as indexing does. `&mut *` keeps that a temporary,
/// and changes nothing for another method of this name that returns `&mut`.
fn reborrowed(method: &Ident, out: Out) -> Out {
    if method != "scalars_mut" {
        return out;
    }
    let (span, tree) = (method.span(), &out.tree);
    let copies = out.copies().map(|call| parenthesised(span, quote_spanned!(span=> &mut *#call)));
    Out::new(copies, quote!(Expr::BorrowMut(&Expr::Deref(&#tree))), out.mask)
}

/// An expression for the twin of the function at `path`, and whether that is a free function.
fn twin_of(path: &ExprPath) -> (TokenStream, bool) {
    let mut twin = path.clone();
    let parent = path.path.segments.iter().rev().nth(1).map(|parent| &parent.ident);
    let last = twin.path.segments.last_mut().expect("a path has a segment");
    if path.qself.is_some() || parent.is_some_and(|parent| is_capitalised(parent) || is_primitive(parent)) {
        last.ident = twin_name(&last.ident);
        return (twin.into_token_stream(), false);
    }
    let (name, generics) = (last.ident.clone(), std::mem::take(&mut last.arguments));
    let (span, rt, alias) = (name.span(), runtime(name.span()), Ident::new("__granum_callee", name.span()));
    let default =
        if is_among(&name, LIBRARY) { quote_spanned!(span=> library::#name) } else { quote_spanned!(span=> Unmarked) };
    // An import cannot name a variable, such as a captured closure, so this hides any and gives the import a function.
    let stand_in = twin.path.get_ident().is_some().then(|| {
        twin.path.segments[0].ident.set_span(Span::mixed_site().located_at(span));
        quote!(fn #twin() {})
    });
    // Importing a function that has no twin brings no type, and so leaves the outer alias visible.
    let import = quote_spanned!(span=> { #stand_in use #twin as #alias; #alias::twin #generics });
    (quote_spanned!(span=> ({ use #rt::#default as #alias; #import })), true)
}
