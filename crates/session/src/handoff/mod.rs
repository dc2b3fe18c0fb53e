//! `.ai/handoff.md`: what one session leaves for the next.
//!
//! RunEcho, the agent and people all write in this file. RunEcho regenerates its own lines and
//! carries everyone else's over.

mod branch;
mod document;
mod draft;
mod file;
mod merge;
mod save;
mod story;
mod validate;

#[cfg(test)]
mod fuzz;

pub use self::document::{Handoff, Section, key, section};
pub use self::draft::{Draft, Occasion};
pub use self::file::HandoffFile;
pub use self::save::{
    Saved, archive_name, exists_for, move_to_private, private_name, save, save_apart, save_as,
    save_private,
};
pub use self::story::Story;
pub(crate) use self::story::constraints;
pub use self::validate::validate;
