//! The record of a work tree, step by step, from which a step can be undone.
//!
//! The store has the last known state of every file in an index, the files' contents as git objects,
//! and one file for each step. Around each call that may write, the tree is compared with the index, and
//! what differs goes to the calls that are running. Nothing is written to the project or to its repository.

mod calls;
mod command_text;
mod index;
mod loss;
mod objects;
mod patch;
mod recording;
mod scan;
mod session;
mod step;
mod store;
mod undo;
mod upkeep;
mod version;

pub use self::calls::{Caller, Ending};
pub use self::loss::{Loss, have_same_words, is_tools_output};
pub use self::session::{NetChange, SessionStart};
pub use self::step::{Cause, Step};
pub use self::store::StepStore;
pub use self::undo::{Reversal, UndoPlan};
pub use self::version::{Change, ChangeKind, Unsaved, Version};
