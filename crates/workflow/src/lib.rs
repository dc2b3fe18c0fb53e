//! The life of a task: adding, starting and finishing it, and the goals, gates and rungs around it.

pub mod consent;
pub mod domains;
pub mod evidence;
pub mod gates;
pub mod goal;
pub mod items;
pub mod rungs;
pub mod tasks;

pub use crate::items::{AskPerson, Placement};
pub use crate::rungs::{Climbed, Judgement};
pub use crate::tasks::Proof;
