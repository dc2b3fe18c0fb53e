//! Joins tasks, sessions, scope drift, verify results and cost into one record for each task.

mod export;
mod progress;
mod render;

pub use export::{Export, SessionEntry, Summary, export, list};
pub use progress::{Progress, ScopeDrift};
