//! Slots and facts: how what rustc infers in the witness reaches lowering.
//!
//! A slot is a zero-sized value whose type parameter is inferred inside the witness and read after it. rustc looks at
//! every unresolved type variable again and again, so only one slot per statement is declared up front. It stands for
//! the tuple of that statement's slots.

use super::names::witness_label;
use super::{Function, Out, Walk};
use crate::syntax::{hidden, library, parenthesised, peeled, runtime, start};
use crate::twin::Mode;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Ident, Result};

#[derive(Default)]
pub(super) struct Slots {
    /// The slots of the current statement.
    open: Vec<Ident>,
    /// Statements that the witness needs in front of the current one.
    prelude: TokenStream,
    /// For each finished statement, its slot and those that it stands for.
    groups: Vec<(Ident, Vec<Ident>)>,
    facts: Vec<TokenStream>,
    /// Expressions that have an error for their type if a call or an index is refused.
    required: Vec<TokenStream>,
}

impl Walk {
    /// Also returns what must precede the statement in the witness.
    pub(super) fn in_statement<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, TokenStream)> {
        let outer = (std::mem::take(&mut self.slots.open), std::mem::take(&mut self.slots.prelude));
        let out = walk(self)?;
        let slots = std::mem::replace(&mut self.slots.open, outer.0);
        let prelude = std::mem::replace(&mut self.slots.prelude, outer.1);
        if slots.is_empty() {
            return Ok((out, prelude));
        }
        let rt = runtime(Span::call_site());
        let group = hidden(format_args!("group{}", self.number()));
        let fresh = slots.iter().map(|_| quote!(#rt::slot()));
        let prelude = quote!(let (#(#slots,)*) = #rt::probe(#group, (#(#fresh,)*)); #prelude);
        self.slots.groups.push((group, slots));
        Ok((out, prelude))
    }

    pub(super) fn before_statement(&mut self, statement: TokenStream) {
        self.slots.prelude.extend(statement);
    }

    pub(super) fn slot(&mut self, span: Span) -> Ident {
        // rustc blames the slot for a bound that its type fails, and would show a hygienic one as the whole macro.
        let slot = format_ident!("__granum_slot{}", self.number(), span = span);
        self.slots.open.push(slot.clone());
        slot
    }

    /// Keeps the native copy from repeating an error that leaves a slot of this expression unknown. See [`gated`].
    pub(super) fn require(&mut self, use_of_slot: TokenStream) {
        self.slots.required.push(use_of_slot);
    }

    /// Records the fact that the method `maker` of the library's `Facts` makes from `arguments`, and returns its
    /// number.
    pub(super) fn fact(&mut self, span: Span, maker: &str, arguments: TokenStream) -> usize {
        let facts = hidden("facts");
        let maker = Ident::new(maker, span);
        self.slots.facts.push(quote_spanned!(span=> #facts.#maker(#arguments);));
        self.slots.facts.len() - 1
    }

    /// Likewise with a function of `DeviceType`, which gives a shorter error for another type than a bound does.
    fn fact_of_value(&mut self, span: Span, maker: &str, arguments: TokenStream) -> usize {
        let facts = hidden("facts");
        let granum = library(span);
        let maker = Ident::new(maker, span);
        self.slots.facts.push(quote_spanned!(span=> #granum::DeviceType::#maker(#arguments, &mut #facts);));
        self.slots.facts.len() - 1
    }

    /// Ties a new slot to the type of a value. The type that the context expects still reaches the expression.
    pub(super) fn probe(&mut self, span: Span, out: &mut Out) -> Ident {
        let rt = runtime(span);
        let slot = self.slot(span);
        let witness = &out.witness;
        (out.witness, out.slot) = (quote_spanned!(span=> #rt::probe(#slot, #witness)), Some(slot.clone()));
        slot
    }

    /// An expression that has the type of both `other` and `expr`. Unlike a function, it passes on to `expr` all that
    /// the context expects: the type that it is cast to, or the signature of a closure.
    pub(super) fn either(&mut self, other: TokenStream, expr: &impl ToTokens) -> TokenStream {
        let label = witness_label(self.number() as u32);
        quote_spanned!(start(expr)=> (#label: { if false { break #label #other; } #expr }))
    }

    /// Ties a slot to the type of the operand of a cast or of a unary operator.
    pub(super) fn operand_type(&mut self, span: Span, operand: &syn::Expr, out: &mut Out) -> Ident {
        if !ends_in_literal(operand) {
            return self.peek(span, out);
        }
        let slot = self.slot(span);
        out.witness = self.either(quote!(#slot.get()), &out.witness);
        slot
    }

    /// Ties a slot to the type of an operand, which is not moved and stays a place.
    pub(super) fn peek(&mut self, span: Span, out: &mut Out) -> Ident {
        out.slot.clone().unwrap_or_else(|| {
            let rt = runtime(span);
            let slot = self.slot(span);
            let witness = &out.witness;
            out.witness = parenthesised(span, quote_spanned!(span=> *#rt::peek(#slot, &(#witness))));
            slot
        })
    }

    /// A literal, which rustc evaluates a second time with the type that it has in the witness.
    pub(super) fn literal(&mut self, literal: &impl ToTokens) -> Out {
        let span = start(literal);
        let mut out = Out::new(super::both(|_| literal.to_token_stream()), quote!());
        let slot = self.probe(span, &mut out);
        let fact = self.fact_of_value(span, "granum_literal", quote!(#slot, #literal));
        Out { tree: quote!(Expr::Const(#fact)), ..out }
    }

    /// A named constant, as its witness and its fact. A closure evaluates it where its name is in scope, and `const`
    /// confirms that it is not a variable.
    pub(super) fn constant(&mut self, constant: &impl ToTokens) -> (TokenStream, usize) {
        let span = start(constant);
        let rt = runtime(span);
        let slot = self.slot(span);
        let witness = quote_spanned!(span=> #rt::named(#slot, || const { #constant }).0);
        (witness, self.fact_of_value(span, "granum_constant", quote!(#slot)))
    }

    /// An expression for the `Def` of the outermost function. `output` is a slot for its result.
    pub fn describe(
        &self,
        function: &Function,
        receiver: TokenStream,
        output: TokenStream,
        witness: TokenStream,
    ) -> TokenStream {
        let rt = runtime(Span::call_site());
        let facts = &self.slots.facts;
        let tree = &function.tree;
        let groups = self.slots.groups.iter().map(|(group, _)| group);
        let groups: Vec<_> = groups.collect();
        let fresh = groups.iter().map(|_| quote!(#rt::slot()));
        let slots = self.slots.groups.iter().map(|(_, slots)| quote!((#(#slots,)*)));
        let collected = hidden("facts");
        let byte = hidden("byte");
        let tree_name = hidden("tree");
        let implementation = match self.mode {
            Mode::Library { inherits_checks, .. } => {
                quote!(#rt::Implementation::Library { tree: #tree_name, inherits_checks: #inherits_checks })
            }
            Mode::User => quote!({
                // Inlined into another crate, it would take on that one's setting.
                #[inline(never)]
                fn probe(#byte: ::core::primitive::u8) -> ::core::primitive::u8 {
                    #byte + 1
                }
                #rt::Implementation::Source {
                    tree: #tree_name,
                    file: ::core::file!(),
                    tracks_caller: false,
                    checks_overflow: #rt::checks_overflow(
                        ::core::module_path!(),
                        ::core::option_env!("CARGO_PKG_VERSION"),
                        probe,
                        ::core::cfg!(debug_assertions),
                    ),
                }
            }),
        };
        let rival_items = self.rival_items();
        let verdict = hidden("verdict");
        let required = &self.slots.required;
        let judgement = (!self.is_library).then(|| {
            quote!(if false {
                loop {}
                #rt::same(#verdict, (#rt::slot::<#rt::Sound>(), #(#required),*).0);
            })
        });
        quote!({
            #rival_items
            let (#(#groups,)*) = (#(#fresh,)*);
            if false {
                loop {}
                #rt::returns(#output, || { loop {} #witness });
            }
            let (#(#slots,)*) = (#(#groups.open(),)*);
            #judgement
            let mut #collected = <#rt::fact::Facts as ::core::default::Default>::default();
            #(#facts)*
            let #tree_name = {
                use #rt::tree::{Arm, Binding, Expr, Function, Literal, Operator, Pat, Reach, Stmt, Stream};
                use ::core::option::Option::{None, Some};
                const TREE: &Function = &#tree;
                TREE
            };
            #rt::definition(#implementation, #rt::Receiver::#receiver, #collected)
        })
    }
}

/// The same value, unless the witness has had an error in a call or an index. The verdict's type is then unknown, and
/// this has an error for its type, of whose uses rustc says nothing.
pub fn gated(value: &impl ToTokens) -> TokenStream {
    let verdict = hidden("verdict");
    quote_spanned!(start(value)=> (if #verdict.open().holds() { #value } else { loop {} }))
}

/// Declares the hidden variables of a native copy that nothing hands them to. It must ask the thread who its caller is.
pub fn without_caller() -> TokenStream {
    let rt = runtime(Span::call_site());
    let caller = hidden("caller");
    let verdict = hidden("verdict");
    quote! {
        let #caller = #rt::Caller::Unknown;
        let #verdict = #rt::slot::<#rt::Sound>();
    }
}

/// Whether the type of a literal within the expression can come from a cast of the whole.
fn ends_in_literal(expr: &syn::Expr) -> bool {
    match peeled(expr) {
        syn::Expr::Lit(_) | syn::Expr::Const(_) => true,
        syn::Expr::Unary(unary) => !matches!(unary.op, syn::UnOp::Deref(_)) && ends_in_literal(&unary.expr),
        syn::Expr::Block(inner) => {
            matches!(inner.block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if ends_in_literal(last))
        }
        _ => false,
    }
}
