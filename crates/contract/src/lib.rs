//! What a session is held to: its task, its scope, the rules of its domain, and the proof that it is done.
//!
//! Every command that RunEcho runs to check work goes through [`execution`], and only under the
//! rule in [`trust`], since the command may have come with the repository.

mod approval;
mod contract;
pub mod execution;
pub mod permission;
pub mod private_work;
mod scripts;
pub mod session_changes;
pub mod session_tasks;
pub mod stop;
pub mod trust;
pub mod verify;

pub use crate::contract::{Contract, Synced, active_task};
pub use crate::execution::{AwaitsHostRun, Executed};
pub use crate::verify::Checked;
