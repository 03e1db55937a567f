//! Calls and closures.

use super::confirm::{associated_function, confirm_not_hidden};
use super::escape::yields_borrow;
use super::place::{Use, has_index, is_local_slice};
use super::{Out, Walk, both, copies, desugar, generic_float, trees, without_caller};
use crate::standard::{self, Trait};
use crate::surroundings::Surroundings;
use crate::syntax::{
    hidden, inline, is_capitalised, is_primitive, line, parenthesised, peeled, runtime, start, twin_name, unsupported,
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, Ident, Lit, LitStr, Path, Result, Token};
use syn::{parse_quote_spanned, punctuated::Punctuated};

/// How a call names its function.
enum Callee<'a> {
    /// With its receiver.
    Method(&'a ExprMethodCall, Out),
    Associated(&'a ExprPath),
    Free(&'a ExprPath),
}

impl Callee<'_> {
    /// What stands before the arguments in a call of the twin.
    fn twin(&self, receiver: Option<&TokenStream>, is_library: bool) -> TokenStream {
        match *self {
            Callee::Method(ExprMethodCall { dot_token, method, turbofish, .. }, _) => {
                let twin = twin_name(method);
                quote!(#receiver #dot_token #twin #turbofish)
            }
            Callee::Free(path) if !is_library => twin_of_free_function(path),
            Callee::Associated(path)
                if !is_library
                    && let Some(twin) =
                        generic_float::twin_of_cast(path).or_else(|| generic_float::twin_through_trait(path)) =>
            {
                twin
            }
            Callee::Associated(path) | Callee::Free(path) => {
                let mut twin = through_twins(path);
                let last = twin.path.segments.last_mut().expect("a path has a segment");
                last.ident = twin_name(&last.ident);
                match generic_float::import_for_constant(path).filter(|_| !is_library) {
                    Some(import) => quote_spanned!(start(path)=> ({ #import #twin })),
                    None => twin.into_token_stream(),
                }
            }
        }
    }
}

impl Walk {
    /// Imports the library's twins.
    pub(super) fn scope(&self) -> TokenStream {
        let rt = runtime(Span::call_site());
        let imports = &self.imports;
        quote!(use #rt::twins::*; #imports)
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Result<Out> {
        if !self.is_library && !self.methods.contains(&twin_name(&call.method)) {
            self.imports.extend(generic_float::import_for_method(&call.method));
            let rt = runtime(Span::call_site());
            self.imports
                .extend((call.method == "collect" && !self.names_heap).then(|| quote!(use #rt::CollectTwins as _;)));
        }
        let usage = match &call.method {
            _ if self.borrows_escape || self.is_library => Use::Pin,
            _ if is_local_slice(&call.receiver) => Use::Pin,
            name if standard::lends_mutably(name) => Use::Change,
            name if standard::only_reads(name) => Use::Read,
            _ => Use::Receive,
        };
        let (receiver, indices) = match usage {
            Use::Receive => self.target_place(&call.receiver, usage)?,
            _ => (self.place(&call.receiver, usage)?, None),
        };
        self.usage_of(&receiver).into_iter().for_each(|usage| usage.method(&call.method));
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
        let is_variable = self.is_variable(&call.func)?;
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
                let arguments = self.arguments(None, &call.args)?;
                let line = line(span);
                let tree = &closure.tree;
                let trees = trees(&arguments);
                return Ok(Out::new(applied(closure.copies(), &arguments), quote!(Expr::Apply(#line, &#tree, #trees))));
            }
        };
        let name = &path.path.segments.last().expect("a path has a segment").ident;
        if let Some(owner) =
            path.path.segments.iter().rev().nth(1).filter(|owner| standard::is_among(&owner.ident, "char u128 i128"))
        {
            return unsupported(
                owner,
                &format!("`{}`", owner.ident),
                "use bytes such as `b'a'`, or integers of 64 bits",
            );
        }
        if let Some((standard, named)) = trait_of(path) {
            self.confirm_trait(&named, standard);
            if let Some(operator) = standard.operator(name) {
                return self.expr(&desugar::operation(&operator, call)?);
            }
        }
        let of_num_traits = generic_float::trait_of(path).inspect(|named| self.confirm_trait_of_num_traits(named));
        // The constants of `FloatConst` are functions, although they have capitals.
        let is_function =
            !is_capitalised(name) || of_num_traits.is_some() || generic_float::import_for_constant(path).is_some();
        if is_associated(path) && is_function {
            return Ok(reborrowed(name, self.invoke(name, Callee::Associated(path), &call.args)?));
        } else if !is_capitalised(name) {
            return self.invoke(name, Callee::Free(path), &call.args);
        } else if path.qself.is_some() {
            return unsupported(path, "a qualified path to a constructor", "name the type instead");
        }
        let path = self.qualified(&path.path);
        let callee = path.to_token_stream();
        let values = self.arguments(None, &call.args)?;
        let members = (0..values.len()).map(|position| position.to_string());
        Ok(self.construct(&path, quote!((..)), applied([&callee, &callee], &values), members, &values, None))
    }

    fn arguments(&mut self, callee: Option<&Ident>, inputs: &Punctuated<Expr, Token![,]>) -> Result<Vec<Out>> {
        let argument = |(position, input): (usize, &Expr)| {
            let expected = callee.and_then(|callee| standard::arity_of_argument(callee, position, inputs.len()));
            match peeled(input) {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. })
                    if callee.is_some_and(|callee| callee == "expect") =>
                {
                    self.reason(text)
                }
                _ => match self.closure_for(input, callee, expected)? {
                    Some(closure) => self.expr(&closure),
                    None => self.expr(input),
                },
            }
        };
        inputs.iter().enumerate().map(argument).collect()
    }

    /// The text that `expect` gets. To lowering it is a closure that panics with it.
    fn reason(&mut self, text: &LitStr) -> Result<Out> {
        let format = LitStr::new(&super::message::escaped(&text.value()), text.span());
        let Out { witness, tree, .. } =
            self.expr(&parse_quote_spanned!(text.span()=> || -> () { ::std::panic!(#format) }))?;
        Ok(Out::new([quote!(#text), quote!(({ #witness; #text }))], tree))
    }

    /// Calls the twin of the function `name`.
    fn invoke(&mut self, name: &Ident, callee: Callee, inputs: &Punctuated<Expr, Token![,]>) -> Result<Out> {
        let receiver = if let Callee::Method(_, receiver) = &callee { Some(receiver) } else { None };
        let arguments = self.arguments(Some(name), inputs)?;

        let span = name.span();
        let caller = hidden("caller");
        let twin = callee.twin(receiver.map(|receiver| &receiver.run), self.is_library);
        // Such a twin also gets the function, to confirm that it is its own.
        let function = match callee {
            Callee::Free(path) if !self.is_library => Some(path),
            Callee::Associated(path) if standard::takes_its_function(name) && inputs.len() < 2 => Some(path),
            _ => None,
        };
        let values = copies(&arguments, 0);
        // rustc blames the receiver of `result` for a refused call, and says so once if that has the witness's span.
        let run = quote_spanned!(span=> (#twin(#(#values,)* #caller, #function),).0.result(()));

        let rt = runtime(span);
        let slot = self.slot(span);
        let source = (standard::is_among(name, "from try_from") && function.is_some() && inputs.len() == 1)
            .then(|| self.slot(span));
        self.require(quote_spanned!(span=> #slot.get().granum_is_described()));
        let witness = if self.is_library || matches!(callee, Callee::Free(_)) {
            let twin = callee.twin(receiver.map(|receiver| &receiver.witness), self.is_library);
            let values = copies(&arguments, 1).into_iter().map(|value| match &source {
                Some(source) => quote!(#rt::probe(#source, #value)),
                None => value.clone(),
            });
            quote_spanned!(span=> #twin(#(#values,)* #rt::Caller::Host, #function).tie((), #slot).get())
        } else {
            self.methods.insert(twin_name(name));
            self.confirmed_call(name, &callee, (&slot, source.as_ref()), function, &arguments)
        };

        let fact = self.fact(span, "callee", quote!(#slot));
        let line = line(span);
        let kind = if receiver.is_some() { quote!(Method) } else { quote!(Call) };
        let trees = receiver.into_iter().chain(&arguments).map(|argument| &argument.tree);
        let mut out = Out::new([run, witness], quote!(Expr::#kind(#line, #fact, &[#(#trees),*])));
        self.record_evidence(name, &slot, source.as_ref(), &mut out);
        Ok(out)
    }

    /// The witness of a call of a method or an associated function. It calls the function itself and the twin, which
    /// fills `slot`, with values of the same types. `source` gets the type of the first argument.
    fn confirmed_call(
        &mut self,
        name: &Ident,
        callee: &Callee,
        (slot, source): (&Ident, Option<&Ident>),
        named: Option<&ExprPath>,
        arguments: &[Out],
    ) -> TokenStream {
        let span = name.span();
        let rt = runtime(span);
        let mut types = Vec::new();
        let mut values = Vec::new();
        for (position, Out { witness, is_closure, .. }) in arguments.iter().enumerate() {
            let ty = hidden(format_args!("given{position}"));
            values.push(match is_closure {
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
                if standard::lends_mutably(name) && has_index(expr) {
                    lookup.extend(quote_spanned!(span=> #rt::method::Changes::confirm(#slot.get().passing());));
                }
                let opening = quote_spanned!(span=> let #place = #rt::place(&(#witness)););
                (opening, quote!(#receiver #dot_token #name #turbofish), lookup)
            }
            Callee::Associated(path) | Callee::Free(path) => (quote!(), associated_function(path), quote!()),
        };
        let result = hidden("result");
        let real = hidden("real");
        let call = quote_spanned!(span=> #function(#(#types.get()),*));
        // Where Rust itself finds no such method, the twin's receiver gets an error for its type, and is passed over.
        let twin = callee.twin(Some(&quote_spanned!(span=> (*(&#real, #place).1))), false);
        // A path through a trait cannot be hidden, and does not use the import that would show it.
        let can_be_hidden = !matches!(callee, Callee::Associated(path) if trait_of(path).is_some());
        let not_hidden = confirm_not_hidden(name, can_be_hidden, &call, slot, &real);
        let fresh = |position| {
            source.filter(|_| position == 0).map_or(quote_spanned!(span=> #rt::slot()), ToTokens::to_token_stream)
        };
        let fresh = (0..types.len()).map(fresh);
        quote_spanned!(span=> ({
            #opening
            #(let #types = #fresh;)*
            let #real = #call;
            let #result = (#twin(#(#values,)* #rt::Caller::Host, #named),).0.tie((), #slot);
            #lookup
            #not_hidden
            #result.beside(#real).unify();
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
        let outer = std::mem::replace(&mut self.borrows_escape, yields_borrow(&closure.body));
        let function = self.function(span, &closure.inputs, &closure.body)?;
        self.borrows_escape = outer;

        let ExprClosure { capture: moves, inputs, output, .. } = closure;
        let captures: BTreeSet<_> = self.used_captures[captures_before..].iter().collect();
        let variables = self.used_variables[variables_before..].iter().copied().filter(|&variable| variable <= outside);
        let used: BTreeSet<_> = variables.chain(captures.first().map(|_| 0)).collect();
        // `move` would take the kernel's only reference to a capture.
        let lent = captures.iter().filter(|_| moves.is_some()).map(|&&at| Walk::capture_name(at));
        let lend: TokenStream = lent.map(|name| quote!(let #name = &*#name;)).collect();
        let inline = inline();
        let super::Function { parameters, run, witness, tree, .. } = function;
        // A closure that is returned cannot borrow the function's hidden variables, so it has its own.
        let own = (self.returns_borrow && moves.is_none() && !self.is_library).then(without_caller);
        let copies = [
            quote_spanned!(span=> ({ #lend #inline #moves |#inputs| #output { #own #run } })),
            quote_spanned!(span=> ({ #lend #moves |#(#parameters),*| #output #witness })),
        ];
        let moves = moves.is_some();
        Ok(Out { is_closure: true, ..Out::new(copies, quote!(Expr::Closure(&#tree, &[#(#used),*], #moves))) })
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
    Out::new(copies, quote!(Expr::BorrowMut(&Expr::Deref(None, &#tree))))
}

/// The trait of `std` that a path such as `Ord::max` or `<T as Default>::default` goes through, and the path to that.
fn trait_of(path: &ExprPath) -> Option<(&'static Trait, Path)> {
    let mut named = path.path.clone();
    let method = named.segments.pop()?.ident;
    named.segments.pop_punct();
    let standard = Trait::named(&named.segments.last()?.ident)?;
    (standard.has_method(&method) || standard.operator(&method).is_some()).then_some((standard, named))
}

/// The same path, through the library's trait of twins if it goes through one of `std`.
fn through_twins(path: &ExprPath) -> ExprPath {
    let Some((standard, named)) = trait_of(path) else { return path.clone() };
    let span = start(&named);
    let rt = runtime(span);
    let method = path.path.segments.last();
    let is_adapter = standard.name == "Iterator" && method.is_some_and(|method| standard::adapts(&method.ident));
    let twins = Ident::new(&format!("{}Twins", if is_adapter { "Adapter" } else { standard.name }), span);
    match &path.qself {
        // The function that the twin gets decides its `Self`.
        _ if standard.name == "From" => parse_quote_spanned!(span=> #rt::twins::#twins::#method),
        Some(syn::QSelf { ty, .. }) if standard.has_parameter => {
            parse_quote_spanned!(span=> <#ty as #rt::twins::#twins<_>>::#method)
        }
        Some(syn::QSelf { ty, .. }) => parse_quote_spanned!(span=> <#ty as #rt::twins::#twins>::#method),
        None => parse_quote_spanned!(span=> #rt::twins::#twins::#method),
    }
}

/// Whether the path is spelled as going through a type or a trait. If it is a module instead, the twin is not found.
pub(super) fn is_associated(path: &ExprPath) -> bool {
    let parent = path.path.segments.iter().rev().nth(1).map(|parent| &parent.ident);
    let is_type = |name: &Ident| is_capitalised(name) || is_primitive(name) || standard::is_among(name, "f16 bf16");
    path.qself.is_some() || parent.is_some_and(is_type)
}

fn is_of_nalgebra(module: Option<&Ident>, name: &Ident) -> bool {
    let is_imported = || Surroundings::of(name).is_some_and(|file| file.imports().is_from(name, "nalgebra"));
    standard::is_among(name, "distance distance_squared center")
        && module.map_or_else(is_imported, |module| standard::is_among(module, "nalgebra na"))
}

fn twin_of_free_function(path: &ExprPath) -> TokenStream {
    let mut twin = path.clone();
    let last = twin.path.segments.last_mut().expect("a path has a segment");
    let name = last.ident.clone();
    let generics = std::mem::take(&mut last.arguments);
    let span = name.span();
    let rt = runtime(name.span());
    let alias = Ident::new("__granum_callee", name.span());
    let module = path.path.segments.iter().rev().nth(1).map(|module| &module.ident);
    let default = match standard::free_function(module, &name) {
        Some(twin) => quote_spanned!(span=> library::#twin),
        None if is_of_nalgebra(module, &name) => quote_spanned!(span=> nalgebra::#name),
        None => quote_spanned!(span=> Unmarked),
    };
    // An import cannot name a variable, such as a captured closure, so this hides any and gives the import a function.
    let stand_in = twin.path.get_ident().is_some().then(|| {
        twin.path.segments[0].ident.set_span(Span::mixed_site().located_at(span));
        quote!(fn #twin() {})
    });
    // Importing a function that has no twin brings no type, and so leaves the outer alias visible.
    let import = quote_spanned!(span=> { #stand_in use #twin as #alias; #alias::GRANUM_CALLEE });
    quote_spanned!(span=> ({ use #rt::#default as #alias; #import }).twin #generics)
}
