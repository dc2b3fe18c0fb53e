//! Which model a prompt or a subagent gets, and how well that has worked.
//!
//! Haiku reads, Sonnet writes and Opus thinks. The rules are pure functions, in `subagent` and
//! `steer`; the hooks gather their inputs and act on their answers.

mod advice;
mod approval;
mod delegation;
pub mod feedback;
mod journal;
mod missing;
mod persona;
mod remote;
mod router;
pub mod steer;
pub mod subagent;
mod turn;

pub use self::delegation::{ModelChoice, SubagentRequest, route_subagent};
pub(crate) use self::missing::note_missing_model;
pub use self::turn::{approved_pipeline, route_prompt, steer_prompt};
pub use crate::classifier::Route;
pub use approval::ModelRequests;
pub use journal::{Journal, JournalLine, Routing, Spawn, Turn};
pub use missing::{MissingModels, RETRY_AFTER_DAYS};
pub use persona::Personas;
pub use remote::Failure;
pub use router::{Decision, Source, decide};
