//! Puts RunEcho into the hosts' configuration, and takes it out again.
//!
//! Installing and uninstalling first make a [`Plan`], so a preview is exactly what would be done.
//! Each host adds its own part to the plan.

mod action;
pub(crate) mod hooks_file;
mod link;
pub(crate) mod plan;
pub(crate) mod shipped;

pub use self::shipped::description_bytes;
pub use action::Action;
pub(crate) use action::{MCP_BINARY, MCP_SERVER_NAME};
pub use plan::{Extras, Plan};
