//! Decision memory: why the code is the way it is.
//!
//! A decision is one JSON file that names the files it governs. Commands read them all
//! ([`Decisions`]); a hook reads only the few that an index points to ([`recall_at_edit`]). New ones
//! come from drafts ([`add`]), which a model or the agent writes about a [`Change`].

mod add;
mod background;
mod bridge;
mod change;
mod check;
mod decision;
mod diff;
mod draft;
mod extract;
mod finished;
mod folder;
mod graph;
mod index;
mod query;
mod recall;
mod reminder;
mod rewrite;
mod searchable;

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;

pub use add::{Added, add};
pub use background::{
    announce_request, begin_turn, do_job, end_turn, extraction_cost_usd, give_consent,
    is_consent_missing,
};
pub use change::Change;
pub use check::Tripped;
pub use decision::{Decision, Relations, Reminders, Source, SourceKind, Status};
pub use extract::{Extraction, extract};
pub use folder::{Decisions, Invalid, enable, is_enabled, purge};
pub use graph::Graph;
pub use query::Query;
pub use recall::{Hit, Limits, Signals, Why};
pub use reminder::{Reminder, forget_shown, recall_at_edit, recall_at_read, recalls};
pub use rewrite::{expire, migrate, supersede};
pub use searchable::SEARCHABLE;
