//! Finds every path by which one top-level module of a crate names something in another, in a `use` or elsewhere.

use granum_checks::repository;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use syn::Item;

pub struct Sources {
    /// How the crate's own code can name it, beside `crate`.
    pub name: String,
    /// Each path below `src`, with its text. The root is left out, since it names everything.
    pub files: Vec<(String, String)>,
}

pub struct Import {
    pub file: String,
    /// The top-level module that holds the file.
    pub from: String,
    /// What the path names in the crate's root, which should be a module.
    pub to: String,
}

impl Sources {
    pub fn of_package(package: &str) -> Sources {
        let mut files = Vec::new();
        read_folder(&repository().join("crates").join(package).join("src"), "", &mut files);
        files.retain(|(file, _)| file != "lib.rs");
        Sources { name: package.replace('-', "_"), files }
    }

    pub fn modules(&self) -> BTreeSet<String> {
        self.files.iter().map(|(file, _)| module_path(file)[0].into()).collect()
    }

    pub fn imports(&self) -> Vec<Import> {
        let mut imports = Vec::new();
        for (file, text) in &self.files {
            let module = module_path(file);
            if module.contains(&"tests") {
                continue;
            }
            let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{file} does not parse: {error}"));
            let mut finder = Finder { crate_name: &self.name, in_root: BTreeSet::new() };
            finder.items(&syntax.items, module.len());
            let others = finder.in_root.into_iter().filter(|to| to != module[0]);
            imports.extend(others.map(|to| Import { file: file.clone(), from: module[0].into(), to }));
        }
        imports
    }
}

fn read_folder(folder: &Path, prefix: &str, files: &mut Vec<(String, String)>) {
    for entry in fs::read_dir(folder).expect("the folder exists") {
        let entry = entry.expect("the folder can be read");
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            read_folder(&entry.path(), &format!("{name}/"), files);
        } else if name.ends_with(".rs") {
            files.push((name, fs::read_to_string(entry.path()).expect("the file is text")));
        }
    }
}

fn module_path(file: &str) -> Vec<&str> {
    file.trim_end_matches(".rs").split('/').filter(|&part| part != "mod").collect()
}

/// Below, a `depth` counts the modules from the root, which has depth 0.
struct Finder<'a> {
    crate_name: &'a str,
    /// The names that paths look up in the root.
    in_root: BTreeSet<String>,
}

impl Finder<'_> {
    fn items(&mut self, items: &[Item], depth: usize) {
        for item in items {
            match item {
                Item::Mod(module) if module.attrs.iter().any(is_for_tests) => {}
                // It expands in other crates, which can name only what the root exports.
                Item::Macro(rules) if rules.attrs.iter().any(|attribute| attribute.path().is_ident("macro_export")) => {
                }
                Item::Mod(syn::ItemMod { content: Some((_, inner)), .. }) => self.items(inner, depth + 1),
                // Tokens, unlike the syntax tree, also show the paths within macros.
                _ => self.tokens(item.to_token_stream(), depth),
            }
        }
    }

    fn tokens(&mut self, tokens: TokenStream, depth: usize) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.tokens(group.stream(), depth),
                TokenTree::Ident(name) if name == "crate" || name == self.crate_name => {
                    self.rest_of_path(&tokens[position + 1..], 0);
                }
                TokenTree::Ident(name) if name == "super" => self.rest_of_path(&tokens[position + 1..], depth - 1),
                _ => {}
            }
        }
    }

    /// `tokens` follow the name of the module at `depth`.
    fn rest_of_path(&mut self, tokens: &[TokenTree], depth: usize) {
        if let [first, second, rest @ ..] = tokens
            && is_punct(first, ':')
            && is_punct(second, ':')
        {
            self.path_within(rest, depth);
        }
    }

    fn path_within(&mut self, tokens: &[TokenTree], depth: usize) {
        match tokens {
            [TokenTree::Ident(name), rest @ ..] if name == "super" => self.rest_of_path(rest, depth - 1),
            [TokenTree::Group(list), ..] => {
                let list: Vec<_> = list.stream().into_iter().collect();
                list.split(|token| is_punct(token, ',')).for_each(|path| self.path_within(path, depth));
            }
            [name, ..] if depth == 0 => _ = self.in_root.insert(name.to_string()),
            _ => {}
        }
    }
}

fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|name| name == "test")
}
