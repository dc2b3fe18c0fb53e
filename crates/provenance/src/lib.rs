//! Joins tasks, sessions, scope drift, verify results and cost into one record for each task.

mod export;
mod progress;
mod render;
mod review;
mod trend;

pub use export::{Export, SessionEntry, Summary, export, list};
pub use progress::{Progress, ScopeDrift};
pub use review::{Review, TaskHistory};
pub use trend::{Alert, Metric, Trend};
