//! From goals to tasks: goal, milestone, stories, design, test plan, tasks.
//!
//! People write the documents, so reading one gives what could be understood and a list of
//! [`Problem`]s. A step that builds on a document refuses one with problems, and fills only gaps.

mod breakdown;
mod design;
mod documents;
mod facts;
mod for_brief;
mod goals;
mod markdown;
mod memory;
mod milestone;
mod problem;
mod target;
mod test_plan;
pub mod tree;

#[cfg(test)]
mod fuzz;

pub use self::for_brief::goals_for_brief;
pub use breakdown::{Breakdown, Planned, story};
pub use design::{Claim, Design};
pub use documents::{Created, Documents};
pub use facts::{Facts, NamedCommand};
pub use goals::{EntryKind, GoalEntry, Goals};
pub use memory::Note;
pub use milestone::{Feature, Milestone};
pub use problem::Problem;
pub use target::Target;
pub use test_plan::{Case, Outcome, Priority, TestPlan};
