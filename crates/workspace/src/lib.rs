//! The ground that every feature stands on: the project, its settings, the per-user state and the job queue.
//!
//! A [`Workspace`] holds all of that for one piece of work. Other crates reach a project's `.ai/`
//! folder only through [`AiDir`], which ignores generated files before it creates them and never
//! follows a link that a repository ships. They reach the per-user state only through [`State`].

mod ai_dir;
pub mod cache;
pub mod config;
pub mod database;
pub mod digest;
pub mod env;
mod errands;
pub mod file;
mod folder_id;
#[cfg(test)]
mod fuzz;
pub mod git_ignore;
pub mod glob;
mod host_facts;
mod ignore_rules;
pub mod keys;
pub mod layout;
pub mod limit;
mod log;
pub mod markdown;
mod messages;
pub mod programs;
mod project;
mod records;
pub mod regenerated;
pub mod secret_files;
mod session_id;
pub mod spelling;
mod stash;
pub mod state;
mod stored_path;
pub mod text;
pub mod tool_call;
pub mod transcript;
mod workspace;
pub mod yaml;

pub use ai_dir::AiDir;
pub use env::Environment;
pub use errands::Errands;
pub use file::{Durability, Lock};
pub use host_facts::{HostFacts, HostProfile, LeanSupport};
pub use ignore_rules::exclude_from_git;
pub use messages::{FailedStep, Messages};
pub use project::{Project, RootSearch};
pub use records::{Fault, HookRun, Signal, local_date, local_zone, now, rounded, today};
pub use session_id::SessionId;
pub use state::State;
pub use stored_path::StoredPath;
pub use workspace::{AgentThread, Workspace};
