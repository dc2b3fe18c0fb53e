//! The languages that are indexed. A new one is a module and a line in [`LANGUAGES`].
//!
//! Each module walks declarations and never function bodies. That costs a few percent on top of
//! parsing, where tree-sitter's tag queries cost up to half as much again.

mod ecmascript;
mod go;
mod java;
mod python;
mod rust;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::Path;

use runecho_exec::Deadline;
use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::Role;
use crate::entry::Parsed;
use crate::outline::Outline;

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
        thread_local!(static PARSER: RefCell<Parser> = RefCell::default());
        let tree = PARSER.with_borrow_mut(|parser| {
            // This also forgets a parse that was cut off.
            parser.set_language(&(self.grammar)()).expect("the grammars match the runtime");
            let mut check = |_: &ParseState| {
                if deadline.has_passed() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            };
            let options = ParseOptions::new().progress_callback(&mut check);
            let mut read = |offset, _| source.get(offset..).unwrap_or_default();
            parser.parse_with_options(&mut read, None, Some(options))
        })?;
        let mut outline = Outline::new(source, Role::of(path) == Role::Test);
        (self.outline)(&mut outline, tree.root_node());
        Some(outline.finish(tree.root_node().has_error()))
    }
}

/// One line per symbol, for snapshots.
#[cfg(test)]
fn sketch(path: &str, source: &str) -> String {
    let language = Language::of(Path::new(path)).unwrap();
    let parsed = language.parse(path, source.as_bytes(), Deadline::NEVER).unwrap();
    let lines = parsed.symbols.iter().map(|symbol| {
        let crate::Symbol { name, kind, line, visibility, .. } = symbol;
        let parent = symbol.parent.as_ref().map_or(String::new(), |parent| format!("{parent}."));
        let test = if symbol.test { " (test)" } else { "" };
        format!("{line} {visibility:?} {kind:?} {parent}{name}{test}")
    });
    let reexports = parsed.reexports.iter().map(|name| format!("exports {name}"));
    lines.chain(reexports).collect::<Vec<_>>().join("\n")
}
