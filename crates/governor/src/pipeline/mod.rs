//! Pipelines: stages that each run as a subagent on a model of their own.

mod definition;
mod envelope;

pub use definition::{DEFAULT, Pipeline, Scope, Stage};
pub use envelope::{Envelope, StageRun, Status};
