//! Joins tasks, sessions, scope drift, verify results and cost into one record for each task.

mod csv;
mod export;
mod lineage;
mod loop_run;
mod progress;
mod render;
mod review;
pub mod search;
pub mod telemetry;
mod trend;

pub use csv::csv;
pub use export::{Export, SessionEntry, Summary, export, list};
pub use lineage::{LineageEntry, TaskOutcome, lineage};
pub use loop_run::{Diffstat, Ending, Finding, LoopRun, Rows, duration, loop_runs};
pub use progress::{Progress, ScopeDrift};
pub use review::{Review, TaskHistory};
pub use trend::{Alert, Metric, Trend};
