//! Keeps a session inside its budget: the levels that advise, the caps that stop, and the choice of models.

mod accounts;
mod caps;
pub mod classifier;
pub mod enforcement;
pub mod lean;
mod levels;
pub mod metering;
pub mod pipeline;
pub mod route;
pub mod status_line;
pub mod subscription;

pub use crate::accounts::{update_accounts, update_spending};
pub use crate::caps::{Allowance, Budget, Scope};
pub use crate::levels::{LAST_LEVEL, Reached, reached_level};
