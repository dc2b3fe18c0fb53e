//! Checks of the code: what a text claims of it, and whom a change to it reaches.

pub mod affected_tasks;
pub mod claims;
pub mod impact;
pub mod indexing;
