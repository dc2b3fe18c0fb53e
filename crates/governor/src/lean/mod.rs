//! Lean mode, which keeps a session's context small, since every request pays for all of it.
//!
//! One `policy` says when to compact. `directions` applies it to a running session, and `replay`
//! applies it to the requests of a past one. What lean mode would save and what it has saved are
//! both differences between two replays.

mod directions;
mod forecast;
mod policy;
mod receipt;
mod replay;
mod savings;
mod switch;
mod thread;
mod without_lean_mode;

pub use self::directions::{
    Cache, ColdContext, Compacting, Directions, Occasion, Report, direct, mid_work_threshold,
    module_works, note_cause_of_compaction, note_compacted, note_whether_module_works,
};
pub use self::forecast::{take_offer, update_forecast};
pub use self::receipt::Receipt;
pub use self::savings::{Lever, LeverSaving, Savings};
pub use self::switch::{SettingsChange, turn_on, undo};
