//! Answers the hosts' hook calls.
//!
//! A host turns its payload into an event, a file in `events` runs that event's steps, and the host
//! turns the outcome into its reply. The rules that the steps apply are in the crates below.

pub mod closing;
mod events;
mod health;
mod own_cost;
mod runtime;

pub use runtime::{Caller, answer, close_session};
