//! Joins tasks, sessions, scope drift, verify results and cost into one record for each task.

mod export;
mod forget;
mod lineage;
mod loop_run;
mod progress;
mod render;
mod review;
pub mod search;
mod sessions;
pub mod spend;
mod spreadsheet;
pub mod telemetry;
mod trend;

pub use export::{Export, SessionEntry, Summary, export, list};
pub use forget::Forgotten;
pub use lineage::{LineageEntry, TaskOutcome, lineage};
pub use loop_run::{Diffstat, Ending, Finding, LoopRun, Rows, duration, loop_runs};
pub use progress::{Progress, ScopeDrift};
pub use review::{Review, TaskHistory};
pub use sessions::ProjectSessions;
pub use spreadsheet::csv;
pub use trend::{Alert, Metric, Trend};
