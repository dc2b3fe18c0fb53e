//! Checks what a text says of a project's code, and notices when the code's structure changes.
//!
//! Precision comes first. A name is reported only if it is nowhere in the code, the text speaks of
//! it as existing, and something shows that it is meant as this project's.

mod after_stop;
mod check;
mod doubts;
mod drift;
mod nearest;
mod project_files;
pub(crate) mod prose;
mod reference;
pub(crate) mod spelling;
pub(crate) mod stance;
mod symbols;
#[cfg(test)]
mod tests;

pub(crate) use after_stop::review_reply;
pub use after_stop::{start_review, tell_findings};
pub use check::{Background, Checker, Mismatch, Report};
pub use symbols::Symbols;
