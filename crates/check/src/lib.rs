//! Checks of the code: what a text claims of it, how its tests stand, and whom a change to it reaches.

pub mod affected_tasks;
pub mod claims;
pub mod impact;
pub mod indexing;
mod last_test_run;
pub mod test_evidence;

pub use crate::last_test_run::last_test_run;
