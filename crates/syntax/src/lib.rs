//! The tree-sitter grammars of the indexed languages and of bash, and the code that reads their trees.
//!
//! The grammars are large, so only `ai-ir` links this crate. Other programs reach it through
//! [`runecho_ir::Parser`].

mod languages;
mod outline;
mod references;
mod shell;

use runecho_exec::Deadline;
use runecho_ir::{Grammars, Parsed, Reference, ShellTree, Target, Texts};

pub use crate::languages::{grammar_for, parse};

/// All the grammars.
pub struct TreeSitter;

impl Grammars for TreeSitter {
    fn parse(&self, path: &str, text: &[u8], deadline: Deadline) -> Option<Parsed> {
        parse(path, text, deadline)
    }

    fn references(&self, texts: &Texts<'_>, targets: &[Target]) -> Vec<Vec<Reference>> {
        references::references(texts, targets)
    }

    fn shell_tree(&self, script: &str) -> Option<ShellTree> {
        shell::tree(script)
    }
}
