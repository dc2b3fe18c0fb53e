//! Everything that can hang: child processes, git, and work that must answer in time.

mod cancellation;
mod deadline;
pub mod gh;
pub mod git;
pub mod platform;
mod process;

pub use cancellation::Cancellation;
pub use deadline::{Deadline, Unfinished};
pub use platform::is_alive;
pub use process::{Dialogue, Ran, detach, run, run_attended, run_tethered, run_watched};
