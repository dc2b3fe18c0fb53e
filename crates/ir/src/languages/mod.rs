//! The languages that are indexed. A new one is a module and a line in [`LANGUAGES`].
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
use tree_sitter::{Node, Tree};

use crate::Role;
use crate::entry::Parsed;
use crate::outline::Outline;

pub(crate) use self::reader::Reader;

static LANGUAGES: &[Language] = &[
    ecmascript::JAVASCRIPT,
    ecmascript::TSX,
    ecmascript::TYPESCRIPT,
    go::GO,
    java::JAVA,
    python::PYTHON,
    rust::RUST,
];

#[derive(Debug)]
pub(crate) struct Language {
    pub(crate) name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    outline: fn(&mut Outline<'_>, Node<'_>),
    /// Rewrites, in place, valid code that the grammar does not know.
    respell: Option<fn(&mut [u8])>,
}

/// The grammar that the index parses `path` with.
pub fn grammar_for(path: &Path) -> Option<tree_sitter::Language> {
    Language::of(path).map(|language| (language.grammar)())
}

impl Language {
    pub(crate) fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?;
        LANGUAGES.iter().find(|language| language.extensions.contains(&extension))
    }

    /// What can be read of `source`, or `None` if the deadline came first.
    pub(crate) fn parse(&self, path: &str, source: &[u8], deadline: Deadline) -> Option<Parsed> {
        let reader = Reader::new((self.grammar)(), deadline);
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

    /// With the text that it is the tree of, in which all stands where it does in `source`.
    pub(crate) fn tree<'a>(
        &self,
        reader: &Reader,
        source: &'a [u8],
    ) -> Option<(Tree, Cow<'a, [u8]>)> {
        let mut text = Cow::Borrowed(source);
        let mut tree = reader.parse(&text, &[])?;
        if let Some(respell) = self.respell.filter(|_| tree.root_node().has_error()) {
            respell(text.to_mut());
            if text != source {
                drop(tree);
                tree = reader.parse(&text, &[])?;
            }
        }
        Some((tree, text))
    }
}

/// One line per symbol, for snapshots.
#[cfg(test)]
fn sketch(path: &str, source: &str) -> String {
    let language = Language::of(Path::new(path)).unwrap();
    let parsed = language.parse(path, source.as_bytes(), Deadline::NEVER).unwrap();
    let lines = parsed.symbols.iter().map(|symbol| {
        let crate::Symbol { name, kind, line, end_line, visibility, .. } = symbol;
        let end = if end_line == line { String::new() } else { format!("-{end_line}") };
        let parent = symbol.parent.as_ref().map_or(String::new(), |parent| format!("{parent}."));
        let test = if symbol.test { " (test)" } else { "" };
        format!("{line}{end} {visibility:?} {kind:?} {parent}{name}{test}")
    });
    let reexports = parsed.reexports.iter().map(|name| format!("exports {name}"));
    let errors = parsed.has_errors.then(|| "syntax errors".to_owned());
    lines.chain(reexports).chain(errors).collect::<Vec<_>>().join("\n")
}
