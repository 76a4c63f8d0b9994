//! Finds the paths into its own crate that a source file writes: in `use` lines, in code and in macros.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments of a path from the root of the crate.
type Path = Vec<String>;

#[derive(Default)]
pub struct Crate {
    modules: BTreeSet<Path>,
    /// The modules that are declared under `#[cfg(test)]`.
    test_modules: Vec<Path>,
    /// What each `use` binds: the path of the new name, and the path as it is written.
    imports: BTreeMap<Path, Path>,
    /// The module that defines each `#[macro_export]` macro.
    macros: BTreeMap<String, Path>,
    /// The file and the module of each path, and the path as it is written.
    written: Vec<(String, Path, Path)>,
}

pub struct Mention<'a> {
    pub file: &'a str,
    pub module: &'a [String],
    pub target: Path,
}

impl Crate {
    /// The names of the files are relative to the crate's `src/`.
    pub fn read<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Crate {
        let mut library = Crate::default();
        for (file, text) in files {
            let Some(stem) = file.strip_suffix(".rs") else { continue };
            let module: Path =
                stem.split('/').filter(|name| !["lib", "mod"].contains(name)).map(String::from).collect();
            library.modules.extend((1..=module.len()).map(|length| module[..length].to_vec()));
            library.scan(file, &module, lex(text));
        }
        library
    }

    pub fn is_module(&self, path: &[String]) -> bool {
        self.modules.contains(path)
    }

    /// The paths outside tests that lead into this crate.
    pub fn mentions(&self) -> impl Iterator<Item = Mention<'_>> {
        let is_test = |module: &Path| self.test_modules.iter().any(|test| module.starts_with(test));
        let written = self.written.iter().filter(move |(_, module, _)| !is_test(module));
        written.filter_map(|(file, module, path)| Some(Mention { file, module, target: self.resolve(module, path)? }))
    }

    /// Follows the imports of `module` and the re-exports of the root. Returns `None` for a path into another crate.
    fn resolve(&self, module: &[String], written: &[String]) -> Option<Path> {
        let (first, rest) = written.split_first()?;
        let local = [module, &written[..1]].concat();
        let mut path = match first.as_str() {
            "crate" => Vec::new(),
            "self" => module.to_vec(),
            "super" => module.split_last()?.1.to_vec(),
            _ if self.is_module(&local) => local,
            _ => self.resolve(module, self.imports.get(&local).filter(|import| import[0] != *first)?)?,
        };
        for segment in rest {
            match segment.as_str() {
                "self" => {}
                "super" => _ = path.pop(),
                name if path.is_empty() && !self.is_module(&[name.to_owned()]) => {
                    path = match (self.imports.get(&[name.to_owned()][..]), self.macros.get(name)) {
                        (Some(export), _) => self.resolve(&[], export)?,
                        (None, Some(home)) => [&home[..], &[name.to_owned()]].concat(),
                        (None, None) => vec![name.to_owned()],
                    }
                }
                name => path.push(name.to_owned()),
            }
        }
        Some(path)
    }

    fn scan(&mut self, file: &str, module: &[String], stream: TokenStream) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let child = |name: &dyn ToString| [module, &[name.to_string()]].concat();
        let (mut rest, mut is_exported) = (&tokens[..], false);
        while let [token, after @ ..] = rest {
            rest = match (token, after) {
                (_, [TokenTree::Group(attribute), item @ ..]) if is(token, "#") => {
                    let words = identifiers(&attribute.to_string());
                    is_exported |= words == ["macro_export"];
                    if words != ["cfg", "test"] {
                        item
                    } else {
                        let end = item.iter().position(ends_item).map_or(item.len(), |last| last + 1);
                        let declared = item[..end].windows(2).filter(|pair| is(&pair[0], "mod"));
                        self.test_modules.extend(declared.map(|pair| child(&pair[1])));
                        &item[end..]
                    }
                }
                (_, [_, TokenTree::Ident(name), after @ ..]) if is(token, "macro_rules") => {
                    if std::mem::take(&mut is_exported) {
                        self.macros.insert(name.to_string(), module.to_vec());
                    }
                    after
                }
                (_, [TokenTree::Ident(name), TokenTree::Group(body), after @ ..]) if is(token, "mod") => {
                    self.scan(file, &child(name), body.stream());
                    after
                }
                (TokenTree::Ident(_), _) if is(token, "use") || starts_with_colons(after) => {
                    let is_import = is(token, "use");
                    let mut found = Vec::new();
                    let after = tree(Vec::new(), if is_import { after } else { rest }, &mut found);
                    for (name, path) in found.into_iter().filter(|(_, path)| !path.is_empty()) {
                        if is_import {
                            self.imports.insert(child(&name), path.clone());
                        }
                        if path != ["crate"] {
                            self.written.push((file.to_owned(), module.to_vec(), path));
                        }
                    }
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.scan(file, module, group.stream());
                    after
                }
                _ => after,
            };
        }
    }
}

/// Reads a path, or a tree of them as in `a::{b, c::d as e}`. Adds each to `found` with the name that a `use` would
/// give it, and returns the tokens that follow.
fn tree<'a>(mut path: Path, mut tokens: &'a [TokenTree], found: &mut Vec<(String, Path)>) -> &'a [TokenTree] {
    loop {
        match tokens {
            [TokenTree::Group(group), after @ ..] if group.delimiter() == Delimiter::Brace => {
                let branches: Vec<_> = group.stream().into_iter().collect();
                for branch in branches.split(|token| is(token, ",")).filter(|branch| !branch.is_empty()) {
                    tree(path.clone(), branch, found);
                }
                return after;
            }
            [TokenTree::Ident(segment), after @ ..] => {
                if segment != "self" || path.is_empty() {
                    path.push(segment.to_string());
                }
                tokens = after;
                if !starts_with_colons(after) {
                    break;
                }
                tokens = &after[2..];
            }
            _ => break,
        }
    }
    let name = match tokens {
        [keyword, name, ..] if is(keyword, "as") => name.to_string(),
        [star, ..] if is(star, "*") => star.to_string(),
        _ => path.last().cloned().unwrap_or_default(),
    };
    found.push((name, path));
    tokens
}

/// The identifiers of the code, in order, without the words of comments and strings.
pub fn identifiers(text: &str) -> Vec<String> {
    fn collect(stream: TokenStream, words: &mut Vec<String>) {
        for token in stream {
            match token {
                TokenTree::Ident(word) => words.push(word.to_string()),
                TokenTree::Group(group) => collect(group.stream(), words),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }
    let mut words = Vec::new();
    collect(lex(text), &mut words);
    words
}

fn lex(text: &str) -> TokenStream {
    text.parse().expect("the source is Rust")
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

fn starts_with_colons(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is(first, ":") && is(second, ":"))
}

fn ends_item(token: &TokenTree) -> bool {
    is(token, ";") || matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}
