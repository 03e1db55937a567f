//! Finds out whether the type of a derive also derives `Clone`, which device code then knows to be a copy.
//!
//! No trait tells a derived `impl` from one that was written by hand, and rustc hands a derive only the attributes that
//! follow its own. So this reads the others from the source file. Where that fails, the answer is no.

use syn::{Attribute, DeriveInput, Path, Token, parse::Parser, punctuated::Punctuated};

pub fn is_derived(input: &DeriveInput) -> bool {
    let derives_clone = |attribute: &Attribute| {
        let traits = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated);
        let is_clone = |path: &Path| path.segments.last().is_some_and(|name| name.ident == "Clone");
        attribute.path().is_ident("derive") && traits.is_ok_and(|traits| traits.iter().any(is_clone))
    };
    input.attrs.iter().chain(&attributes_so_far().unwrap_or_default()).any(derives_clone)
}

/// The attribute that invoked this derive, and those on the lines directly above it.
fn attributes_so_far() -> Option<Vec<Attribute>> {
    let invocation = proc_macro::Span::call_site();
    let source = std::fs::read_to_string(invocation.local_file()?).ok()?;
    let line_start: usize = source.split_inclusive('\n').take(invocation.line() - 1).map(str::len).sum();
    let at = line_start + source[line_start..].char_indices().nth(invocation.column() - 1)?.0;
    let mut start = source[..at].rfind("#[")?;
    let end = at + source[at..].find(']')?;

    let mut above = source[..start].split_inclusive('\n').rev();
    if source[..start].ends_with('\n') || above.next().is_some_and(|indent| indent.trim().is_empty()) {
        let is_attribute = |line: &&str| Attribute::parse_outer.parse_str(line).is_ok_and(|found| !found.is_empty());
        let own_line = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        // Text that is not an attribute may be half a token, which rustc would report.
        let lines = above.take_while(|line| line.trim_start().starts_with("#[") && line.trim_end().ends_with(']'));
        start = own_line - lines.take_while(is_attribute).map(str::len).sum::<usize>();
    }
    Attribute::parse_outer.parse_str(&source[start..=end]).ok()
}
