//! Finds out whether the type of a derive also derives `Clone`, which device code then knows to be a copy.
//!
//! No trait tells a derived `impl` from one that was written by hand, and rustc hands a derive only the attributes that
//! follow its own. So this reads the others from the source file. Where that fails, the answer is no.

use syn::{Attribute, DeriveInput, Path, Token, parse::Parser, punctuated::Punctuated};

/// The path by which the type derives `Clone`. The caller must confirm that it is the macro of `std`.
pub fn derived(input: &DeriveInput) -> Option<Path> {
    let earlier = attributes_so_far().unwrap_or_default();
    let derives = input.attrs.iter().chain(&earlier).filter(|attribute| attribute.path().is_ident("derive"));
    let lists = derives.flat_map(|derive| derive.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated));
    lists.flatten().find(|path| {
        let is_of_std = ["Clone", "core", "std"].iter().any(|root| path.segments[0].ident == root);
        is_of_std && path.segments.last().is_some_and(|name| name.ident == "Clone")
    })
}

/// The attribute that invoked this derive, and those that stand directly before it.
fn attributes_so_far() -> Option<Vec<Attribute>> {
    let invocation = proc_macro::Span::call_site();
    let source = std::fs::read_to_string(invocation.local_file()?).ok()?;
    let line_start: usize = source.split_inclusive('\n').take(invocation.line() - 1).map(str::len).sum();
    let at = line_start + source[line_start..].char_indices().nth(invocation.column() - 1)?.0;
    let start = source[..at].rfind("#[")?;
    let mut attributes = parse(&source[start..=at + source[at..].find(']')?])?;
    for line in source[..start].split_inclusive('\n').rev() {
        let code = line.split("//").next()?.trim();
        if !code.is_empty() {
            let Some(earlier) = parse(code) else { break };
            attributes.extend(earlier);
        }
    }
    Some(attributes)
}

/// Text of any other form may hold half a token, which rustc would report as an error.
fn parse(text: &str) -> Option<Vec<Attribute>> {
    let is_plain = text.starts_with("#[") && text.ends_with(']') && text.matches('"').count().is_multiple_of(2);
    is_plain.then(|| Attribute::parse_outer.parse_str(text).ok())?
}
