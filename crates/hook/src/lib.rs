//! Answers a host's hook calls.
//!
//! An adapter turns the host's payload into an [`event::Event`], a handler turns that into an
//! [`event::Outcome`], and the adapter turns that into the host's reply. Handlers know no host.

mod call;
pub mod claude;
pub mod closing;
mod event;
mod explain;
mod handlers;
mod health;
mod hook;
pub mod opencode;
mod runtime;
mod transcripts;

#[cfg(test)]
mod fuzz;

pub use explain::{explain_command, explain_write};
pub use hook::Hook;
pub use runtime::{Caller, answer, close_session};
pub use transcripts::Transcripts;
