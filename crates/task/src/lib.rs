//! The task ledger, `.ai/tasks.json`, and the records that tie sessions and verify runs to it.

mod binding;
mod drift;
mod identity;
mod ids;
mod item;
mod ledger;
mod numbering;
mod result;
mod state;
mod task;

pub use binding::{Binding, Bindings, Involvement};
pub use drift::{Affected, ChangedSymbol};
pub use item::{Item, Kind, Label};
pub use ledger::{Change, Ledger, Pin};
pub use numbering::{Listener, Numbering, RefersToTasks, ensure_agent_knows_numbers, take_news};
pub use result::VerifyResult;
pub use state::{Event, State};
pub use task::{Status, Subtask, Task};
