//! The code index, `.ai/ir.json`, and the ranking of files for a prompt.
//!
//! The same sources give the same index bytes on every machine. The grammars are in the `syntax`
//! crate, and are reached through a [`Parser`].

mod codebase;
mod content;
mod entry;
mod federation;
mod find;
#[cfg(test)]
mod fuzz;
mod imports;
mod index;
mod language;
mod last_update;
mod manifest;
mod parser;
pub mod rank;
mod references;
mod role;
mod shell_tree;
mod source;
mod text_search;
mod walk;

pub use codebase::Codebase;
pub use content::Content;
pub use entry::{Kind, Parsed, Symbol, Visibility};
pub use federation::{Federation, Origin, declared_members, parse_toml};
pub use find::{Definition, Findings};
pub use imports::{Family, Imports, outside_inline_modules};
pub use index::{Progress, Report, stored_root_hash, update, update_and_list};
pub use language::Language;
pub use manifest::root_hash;
pub use parser::{FileToParse, Grammars, Parser, Question, updated_root_hash};
pub use references::{Link, Reference, Target, Texts};
pub use role::Role;
pub use shell_tree::{ShellNode, ShellTree};
pub use source::{SkipReason, SourceFile, source_text};
pub use text_search::{TextMatch, Unread, whole_words};
pub use walk::{Sources, source_filter};
