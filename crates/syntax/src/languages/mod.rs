//! Reads the declarations of a file, in each language that is indexed.
//!
//! Go, Java, JavaScript, Python and Rust have a module each. The other languages have a query file,
//! which `queried` runs, or hold JavaScript, which `component` finds.
//!
//! All of them walk declarations and never function bodies. In a module, that costs a few percent on
//! top of parsing, where tree-sitter's tag queries cost up to half as much again.

mod component;
mod ecmascript;
#[cfg(test)]
mod fixtures;
mod go;
mod java;
mod python;
mod queried;
mod reader;
mod recovery;
mod respell;
mod rust;

use std::borrow::Cow;
use std::path::Path;

use runecho_exec::Deadline;
use runecho_ir::{Language, Parsed, Role};
use tree_sitter::{Node, Tree};

use crate::outline::Outline;

use self::queried::QueriedGrammar;
pub(crate) use self::reader::Reader;

/// How the files of a language with its own module are parsed and outlined.
#[derive(Debug)]
pub(crate) struct Grammar {
    /// Returns tree-sitter's parse tables.
    tables: fn() -> tree_sitter::Language,
    outline: fn(&mut Outline<'_>, Node<'_>),
    /// Rewrites, in place, valid code that the grammar does not know.
    respell: Option<fn(&mut [u8])>,
}

/// Returns what `source` declares, unless the deadline comes first or `path` is no source file's.
pub fn parse(path: &str, source: &[u8], deadline: Deadline) -> Option<Parsed> {
    if let Some(grammar) = Grammar::of(Path::new(path)) {
        return grammar.parse(path, source, deadline);
    }
    match Language::of(Path::new(path))? {
        language @ (Language::Astro | Language::Svelte | Language::Vue) => {
            component::parse(language, path, source, deadline)
        }
        language => QueriedGrammar::of(language)?.parse(path, source, deadline),
    }
}

/// Returns the tree-sitter grammar with which the index parses `path`. A component has none, since
/// the grammar of its scripts depends on their tags.
pub fn grammar_for(path: &Path) -> Option<tree_sitter::Language> {
    if let Some(grammar) = Grammar::of(path) {
        return Some((grammar.tables)());
    }
    Some(QueriedGrammar::of(Language::of(path)?)?.tables.into())
}

impl Grammar {
    pub(crate) fn of(path: &Path) -> Option<&'static Self> {
        Some(match Language::of(path)? {
            Language::Go => &go::GO,
            Language::Java => &java::JAVA,
            Language::JavaScript => &ecmascript::JAVASCRIPT,
            Language::Python => &python::PYTHON,
            Language::Rust => &rust::RUST,
            Language::Tsx => &ecmascript::TSX,
            Language::TypeScript => &ecmascript::TYPESCRIPT,
            _ => return None,
        })
    }

    /// Returns what `source` declares, or `None` if the deadline came first.
    pub(crate) fn parse(&self, path: &str, source: &[u8], deadline: Deadline) -> Option<Parsed> {
        let reader = Reader::new((self.tables)(), deadline);
        let (tree, text) = self.tree(&reader, source)?;
        let mut outline = Outline::new(source, &reader, Role::of(path) == Role::Test);
        let root = tree.root_node();
        if root.has_error() {
            recovery::outline(&mut outline, &self.outline, &reader, &text, root);
        } else {
            (self.outline)(&mut outline, root);
        }
        (!reader.was_cut_off()).then(|| outline.finish(root.has_error()))
    }

    /// Returns the syntax tree and the text that was parsed for it. That text may be respelled, but
    /// every position in it is the same as in `source`.
    pub(crate) fn tree<'a>(
        &self,
        reader: &Reader,
        source: &'a [u8],
    ) -> Option<(Tree, Cow<'a, [u8]>)> {
        let mut text = Cow::Borrowed(source);
        let mut tree = reader.parse(&text, &[])?;
        if let Some(respell) = self.respell
            && tree.root_node().has_error()
        {
            respell(text.to_mut());
            if text != source {
                drop(tree);
                tree = reader.parse(&text, &[])?;
            }
        }
        Some((tree, text))
    }
}

/// Returns one line for each symbol, for snapshot tests.
#[cfg(test)]
fn sketch(path: &str, source: &str) -> String {
    let parsed = parse(path, source.as_bytes(), Deadline::NEVER).unwrap();
    let lines = parsed.symbols.iter().map(|symbol| {
        let runecho_ir::Symbol { name, kind, line, end_line, visibility, .. } = symbol;
        let end = if end_line == line { String::new() } else { format!("-{end_line}") };
        let parent = symbol.parent.as_ref().map_or(String::new(), |parent| format!("{parent}."));
        let test = if symbol.test { " (test)" } else { "" };
        format!("{line}{end} {visibility:?} {kind:?} {parent}{name}{test}")
    });
    let reexports = parsed.reexports.iter().map(|name| format!("exports {name}"));
    let errors = parsed.has_errors.then(|| "syntax errors".to_owned());
    lines.chain(reexports).chain(errors).collect::<Vec<_>>().join("\n")
}
