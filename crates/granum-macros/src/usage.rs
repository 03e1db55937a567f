//! Lists the fields and the methods that device code uses of a value. The library's `language::partial` says why.

use crate::syntax::{hidden, member_name, peeled, runtime, start};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::visit::Visit;
use syn::{Block, Expr, Ident, Member, Signature};

#[derive(Clone, Default)]
pub struct Usage {
    fields: Vec<Member>,
    methods: Vec<Ident>,
    /// How often the value is named, less the times that a field or a method follows.
    others: usize,
}

/// The function that lists what a method uses.
fn list_name(method: &Ident) -> Ident {
    format_ident!("{}_uses_for_granum", method, span = Span::call_site())
}

impl Usage {
    pub fn mention(&mut self) {
        self.others += 1;
    }

    /// The last mention was for this field.
    pub fn field(&mut self, member: &Member) {
        self.others -= 1;
        if self.fields.iter().all(|known| member_name(known) != member_name(member)) {
            self.fields.push(member.clone());
        }
    }

    /// The last mention was for this method.
    pub fn method(&mut self, name: &Ident) {
        self.others -= 1;
        if !self.methods.contains(name) {
            self.methods.push(name.clone());
        }
    }

    /// Statements that import what the list needs, and the list for the reference `owner`.
    fn list(&self, owner: &Ident) -> (TokenStream, TokenStream) {
        let rt = runtime(Span::call_site());
        let lists: Vec<_> = self.methods.iter().map(list_name).collect();
        let imports = quote! {
            use #rt::usage::{InPart as _, InVain as _, Otherwise as _};
            trait Unlisted {
                #(fn #lists(&self) -> #rt::usage::Used<'_, Self, #rt::usage::Unlisted> { #rt::usage::unlisted(self) })*
            }
            impl<T: ?::core::marker::Sized> Unlisted for T {}
        };
        let fields = self.fields.iter().map(|member| {
            let name = member_name(member);
            quote!(#rt::usage::field(#owner, |#owner| &#owner.#member).listed(|| #name))
        });
        let methods = self.methods.iter().zip(&lists).map(|(name, list)| {
            let name = format!("{name}()");
            quote!(#owner.#list().listed(|| #name))
        });
        let whole = (self.others > 0).then(|| quote!(#rt::usage::unlisted(#owner).listed(|| "self")));
        let own = quote!(#rt::usage::Captured(#owner).own_fields(|| "deref()"));
        let parts = [own].into_iter().chain(fields).chain(methods).chain(whole);
        (imports, quote!(#rt::usage::nothing_of(#owner) #(.and(#parts))*))
    }

    /// A reference to what a kernel takes of the capture at `path`.
    pub fn capture(&self, path: &Expr) -> TokenStream {
        let span = start(path);
        let Some(first) = self.methods.first().filter(|_| self.others == 0).map(list_name) else {
            return quote_spanned!(span=> &#path);
        };
        let rt = runtime(span);
        let whole = hidden("whole");
        let owner = hidden("owner");
        let (imports, list) = self.list(&owner);
        quote_spanned!(span=> {
            #imports
            let #whole = &#path;
            let #owner = #rt::usage::Captured(#whole).peeled().peeled().0;
            #rt::usage::choice(#whole, #owner, |#owner| (#list, #owner.#first())).taken()
        })
    }

    /// The function that lists what a method uses of `self`, if it borrows that.
    pub fn of_method(signature: &Signature, body: &Block) -> Option<TokenStream> {
        signature.receiver().filter(|receiver| matches!(receiver.kind, syn::ReceiverKind::Reference(..)))?;
        let mut usage = Usage::default();
        usage.visit_block(body);
        usage.methods.retain(|method| *method != signature.ident);
        let rt = runtime(Span::call_site());
        let name = list_name(&signature.ident);
        let owner = hidden("owner");
        let (imports, list) = usage.list(&owner);
        Some(
            quote!(fn #name(&self) -> #rt::usage::Used<'_, Self, impl #rt::partial::List<Self>> where for<'any> Self: Sized {
                #imports
                let #owner = self;
                #list
            }),
        )
    }
}

fn is_self(expr: &Expr) -> bool {
    matches!(peeled(expr), Expr::Path(path) if path.path.is_ident("self"))
}

fn mentions_self(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions_self(group.stream()),
        token => token.to_string() == "self" || token.to_string().contains("{self"),
    })
}

impl Visit<'_> for Usage {
    fn visit_expr(&mut self, expr: &Expr) {
        syn::visit::visit_expr(self, expr);
        match expr {
            Expr::Path(path) if path.path.is_ident("self") => self.mention(),
            Expr::Field(field) if is_self(&field.base) => self.field(&field.member),
            Expr::MethodCall(call) if is_self(&call.receiver) => self.method(&call.method),
            _ => {}
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        match call.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated) {
            Ok(arguments) if !call.tokens.to_string().contains("{self") => {
                arguments.iter().for_each(|argument| self.visit_expr(argument))
            }
            _ => self.others += usize::from(mentions_self(call.tokens.clone())),
        }
    }
}
