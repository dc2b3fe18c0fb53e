//! Closes a session: writes its handoff and leaves the index current.
//!
//! This runs in a detached worker. Every stage can be repeated, so work that was cut off is simply
//! done again at the next start.

mod docs;
mod left_open;
mod narrative;
mod record;
mod recovery;
mod routing;
mod stages;
mod team;
mod worker;

pub(crate) use recovery::{Recovery, take_over};
pub use stages::{Closed, Closing, Written};
pub(crate) use worker::adopt_handoff_written_since;
pub use worker::do_job;
