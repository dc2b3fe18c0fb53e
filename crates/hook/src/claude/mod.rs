//! The adapter for Claude Code.

pub(crate) mod activity;
mod agents;
mod compaction;
mod headless;
pub(crate) mod metering;
mod module;
mod payload;
mod reply;

pub use self::headless::Headless;
pub(crate) use self::payload::{origin_from, parse};
pub(crate) use self::reply::reply;

use crate::Hook;

/// A hook's entry in `settings.json`.
#[derive(Debug, Clone, Copy)]
pub struct Registration {
    pub event: &'static str,
    pub matcher: Option<&'static str>,
    pub timeout_seconds: u32,
}

/// The host runs an event's hooks in parallel, so each event and matcher has one, and order lives in its handler.
pub fn registrations(hook: Hook) -> Vec<Registration> {
    let on = |event, timeout_seconds| Registration { event, matcher: None, timeout_seconds };
    let before_tool = |tools| Registration { matcher: Some(tools), ..on("PreToolUse", 5) };
    match hook {
        Hook::SessionStart => vec![on("SessionStart", 5), on("PostModelSwitch", 5)],
        Hook::Prompt => vec![on("UserPromptSubmit", 10)],
        Hook::CommandGuard => {
            vec![before_tool("Bash|PowerShell|ExitWorktree"), on("PreSkillShellCommand", 5)]
        }
        Hook::WriteGuard => vec![before_tool("Edit|Write|MultiEdit|NotebookEdit|Read|Grep")],
        Hook::DataGuard => vec![before_tool(
            "Read|Grep|Glob|LSP|NotebookRead|WebFetch|WebSearch|ReadMcpResourceTool|mcp__.*",
        )],
        Hook::ModelEnforcer => vec![before_tool("Agent|Task")],
        Hook::ToolBatch => vec![on("PostToolBatch", 70)],
        Hook::PreCompact => vec![on("PreCompact", 5)],
        Hook::Stop => vec![on("Stop", 1800)],
        Hook::SessionEnd => vec![on("SessionEnd", 5)],
    }
}

/// Whether a host that is started in `folder` runs the data guard.
pub fn has_data_guard(folder: &std::path::Path) -> bool {
    let settings = runecho_workspace::file::read_text(&folder.join(".claude/settings.local.json"));
    settings.ok().flatten().is_some_and(|text| text.contains(Hook::DataGuard.name()))
}

/// How the host's own messages start when they come by the way of a prompt.
const BACKGROUND_RESULT: &str = "<task-notification>";
