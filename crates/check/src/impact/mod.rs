//! Who a change reaches: the references to changed symbols, and the check before a commit.

mod check;
pub mod git_hook;
mod own_hooks;
mod reach;

pub use check::{Finding, Judgement, Rule, check};
pub use reach::{Impact, Reach, changed_symbols, of_changes, of_symbol, since};
/// What can happen to a file can happen to a symbol.
pub use runecho_snapshot::FileChange as Change;
