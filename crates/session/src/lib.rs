//! What a session cost and did, and what it leaves for the next one. No host is known here.

mod checkpoint;
mod circles;
pub mod facts;
pub mod handoff;
pub mod headless;
mod host_calls;
mod last_test_run;
mod lines;
mod open;
mod pressure;
mod prompt_kind;
pub mod prose;
pub mod spend;
mod state;
mod task_core;
mod transcript;
mod underway;

pub use checkpoint::Checkpoint;
pub use circles::{Circle, Circles};
pub use host_calls::{HostCalls, HostRun};
pub use last_test_run::LastTestRun;
pub use open::{OpenSession, Stage};
pub use pressure::{Nudge, Pressure};
pub use prompt_kind::{PromptKind, asks_to_go_on, is_go_ahead};
pub use spend::cost::{
    Cost, CostSource, CostSplit, ModelCost, SubagentCost, dollars, priced_dollars, tokens,
};
pub use state::Session;
pub use task_core::{Author, Origin, TaskCore, TaskCores};
pub use transcript::{
    Message, enter_session, locate_transcript, messages, visit_recent_steps, whole_cost,
    words_never_met,
};
pub use underway::Underway;
