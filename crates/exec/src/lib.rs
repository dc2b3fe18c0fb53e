//! Everything that can hang: child processes, git, and work that must answer in time.

pub mod commits;
mod deadline;
pub mod git;
mod process;
pub mod staging;

pub use deadline::{Deadline, Unfinished};
pub use process::{Ran, detach, is_alive, run, run_attended, run_tethered, run_watched};
