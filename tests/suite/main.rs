//! Tests through the binaries. Those in `host` need real Claude Code, which `tests/run` provides.

#![allow(clippy::unwrap_used, reason = "a test's helper fails by panicking")]

mod support;

mod context;
mod cost;
mod governor;
mod guards;
mod handoff;
mod health;
mod host;
mod index;
mod install;
mod mcp;
mod project;
mod provenance;
mod review;
mod settings;
mod snapshots;
mod tasks;
