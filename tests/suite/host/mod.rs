//! The real hosts, after a real install into a throwaway home, against the scripted API.

mod audit_loop;
mod caps;
mod claims;
mod codex;
mod compaction;
mod decisions;
mod domains;
mod every_host;
mod evidence;
mod goals;
mod guards;
mod lean;
mod lean_on_the_wire;
mod main_job;
mod mcp;
mod opencode;
mod orchestrate;
mod package;
mod plugin;
mod rig;
mod routing;
mod sandboxed;
mod spend;
mod tasks;
mod terminal;
mod upgrade;
