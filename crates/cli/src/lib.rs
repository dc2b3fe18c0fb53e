//! The command lines: one module for each binary. Flags are resolved here, and rules live elsewhere.

pub mod context;
pub mod document;
pub mod governor;
pub mod ir;
pub mod mcp_server;
pub mod pipeline;
pub mod provenance;
pub mod session;
pub mod session_end;
pub mod task;

mod flags;
mod input;
mod locate;
mod terminal;
