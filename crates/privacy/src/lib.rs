//! Makes text safe to log, store, inject or send.

mod excerpt;
mod redact;

pub use excerpt::{clip, excerpt, printable};
pub use redact::{redact, redact_json};
