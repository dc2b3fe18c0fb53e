//! The history of the index, `.ai/history.db`, and what changed between two points of it.

mod churn;
mod damage;
mod diff;
mod history;
mod lineage;
mod schema;
mod tree;
pub mod work_tree;

pub use churn::{Churn, Hotspot};
pub use damage::news_of_damage;
pub use diff::{Diff, FileChange, FileDiff};
pub use history::{History, SESSION_END, SESSION_START, Snapshot};
pub use lineage::{SymbolChange, SymbolEvent};
pub use tree::Tree;
pub use work_tree::WorkTree;
