//! The history of the index, `.ai/history.db`, and of the work tree, and what changed between two points of them.

mod churn;
pub mod contents;
mod damage;
mod diff;
mod history;
mod lineage;
mod schema;
pub mod steps;
mod tree;

pub use churn::{Churn, Hotspot};
pub use damage::news_of_damage;
pub use diff::{Diff, FileChange, FileDiff};
pub use history::{History, SESSION_END, SESSION_START, Snapshot};
pub use lineage::{SymbolChange, SymbolEvent};
pub use tree::Tree;
