//! Who a change reaches: the references to changed symbols, and the check before a commit.

mod check;
pub mod git_hook;
mod reach;

pub use check::{Finding, Judgement, Rule, check};
pub use reach::{Change, Impact, changed_symbols, of_changes, of_symbol, since};
