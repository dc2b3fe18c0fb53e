//! Puts RunEcho into the hosts' configuration, takes it out again, and checks that it works.
//!
//! Installing and uninstalling first make a [`Plan`], so a preview is exactly what would be done.

mod action;
mod backup;
pub mod doctor;
mod host;
mod mcp_entry;
mod opencode;
mod plan;
pub mod profile;
pub mod project;
mod settings_file;
mod shipped;
mod switches;
mod wrappers;

pub use action::Action;
pub use host::Hosts;
pub use opencode::unsupported_opencode;
pub use plan::{Extras, Plan};
pub use switches::{OffSwitch, off_switches};
