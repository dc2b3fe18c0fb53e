//! A module for each language that is indexed, which reads the declarations of a file.
//!
//! Each module walks declarations and never function bodies. That costs a few percent on top of
//! parsing, where tree-sitter's tag queries cost up to half as much again.

mod ecmascript;
mod go;
mod java;
mod python;
mod reader;
mod recovery;
mod rust;

use std::borrow::Cow;
use std::path::Path;

use runecho_exec::Deadline;
use runecho_ir::{Language, Parsed, Role};
use tree_sitter::{Node, Tree};

use crate::outline::Outline;

pub(crate) use self::reader::Reader;

/// How the files of one language are parsed and outlined.
#[derive(Debug)]
pub(crate) struct Grammar {
    /// Returns tree-sitter's parse tables.
    tables: fn() -> tree_sitter::Language,
    outline: fn(&mut Outline<'_>, Node<'_>),
    /// Rewrites, in place, valid code that the grammar does not know.
    respell: Option<fn(&mut [u8])>,
}

/// Returns the tree-sitter grammar with which the index parses `path`.
pub fn grammar_for(path: &Path) -> Option<tree_sitter::Language> {
    Grammar::of(path).map(|grammar| (grammar.tables)())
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
        })
    }

    /// Returns what `source` declares, or `None` if the deadline came first.
    pub(crate) fn parse(&self, path: &str, source: &[u8], deadline: Deadline) -> Option<Parsed> {
        let reader = Reader::new((self.tables)(), deadline);
        let (tree, text) = self.tree(&reader, source)?;
        let mut outline = Outline::new(source, &reader, Role::of(path) == Role::Test);
        let root = tree.root_node();
        if root.has_error() {
            recovery::outline(&mut outline, self, &reader, &text, root);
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
    let grammar = Grammar::of(Path::new(path)).unwrap();
    let parsed = grammar.parse(path, source.as_bytes(), Deadline::NEVER).unwrap();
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
