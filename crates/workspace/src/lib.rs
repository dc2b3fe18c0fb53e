//! Where things are kept, and how they are written so that nothing is lost.
//!
//! Other crates reach a project's `.ai/` folder only through [`StateDir`], which ignores generated
//! files before it creates them and never follows a link that a repository ships.

pub mod cache;
pub mod config;
pub mod digest;
mod errands;
pub mod file;
pub mod glob;
mod ignore_rules;
pub mod keys;
pub mod layout;
mod log;
pub mod markdown;
mod permits;
mod project;
mod records;
pub mod regenerated;
mod session_id;
mod state_dir;
mod sweep;
pub mod text;
mod trust;
mod user_state;
pub mod yaml;

pub use errands::Errands;
pub use file::{Durability, Lock};
pub use ignore_rules::exclude_from_git;
pub use permits::{Permit, Permits};
pub use project::{Project, RootSearch};
pub use records::{Fault, HookRun, Signal, now, rounded, today};
pub use session_id::SessionId;
pub use state_dir::StateDir;
pub use sweep::sweep;
pub use trust::Trust;
pub use user_state::UserState;
