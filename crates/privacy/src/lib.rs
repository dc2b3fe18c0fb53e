//! Makes text safe to log, store, inject or send.

mod class;
mod excerpt;
pub mod identifier;
mod redact;
mod secrets;

pub use class::{Class, Destination};
pub use excerpt::{clip, excerpt, printable};
pub use redact::{redact, redact_json};
