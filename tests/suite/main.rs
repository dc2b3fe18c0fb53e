//! Tests through the binaries. Those in `host` need real Claude Code, which `tests/run` provides.

#![allow(clippy::unwrap_used, reason = "a test's helper fails by panicking")]

mod support;

mod audit_loop;
mod budget;
mod cache;
mod caps;
mod claims;
mod classifier;
mod compaction;
mod compatibility;
mod context;
mod cost;
mod dashboard;
mod decisions;
mod design;
mod document;
mod domains;
mod edited_files;
mod egress;
mod faults;
mod federation;
mod github;
mod goals;
mod governor;
mod guard_losses;
mod guards;
mod handoff;
mod handoff_job;
mod health;
mod help;
mod host;
mod impact;
mod index;
mod install;
mod json;
mod lasting_records;
mod limits;
mod lineage;
mod manual;
mod mcp;
mod opencode;
mod orchestrate;
mod package;
mod parsing_worker;
mod pre_commit;
mod private_text;
mod profiles;
mod project;
mod provenance;
mod review;
mod rights;
mod routing;
mod search;
mod settings;
mod snapshots;
#[cfg(target_os = "linux")]
mod soak;
mod spend;
mod submodules;
mod subscription;
mod tasks;
mod team_ledger;
mod telemetry;
mod variants;
