//! The code index, `.ai/ir.json`, and the ranking of files for a prompt.
//!
//! The same sources give the same index bytes on every machine.

mod codebase;
mod entry;
mod federation;
mod find;
mod imports;
mod index;
mod languages;
mod manifest;
mod outline;
pub mod rank;
mod references;
mod role;
mod source;
mod walk;

pub use codebase::Codebase;
pub use entry::{Kind, Symbol, Visibility};
pub use federation::{Federation, Origin};
pub use find::Definition;
pub use imports::Imports;
pub use index::{Progress, Report, stored_root_hash, update};
pub use languages::grammar_for;
pub use manifest::root_hash;
pub use references::{Link, Reference, Target, Texts, references};
pub use role::Role;
pub use source::{SkipReason, SourceFile, source_text, symbols_in};
pub use walk::{Sources, source_filter};
