//! Which of Claude Code's events and tools each hook is registered for.

use crate::Hook;
use crate::install::hooks_file::Registration;

/// Returns the entries of `hook`.
///
/// The host runs an event's hooks in parallel, so each event and matcher has one, and order lives in its handler.
pub(crate) fn registrations(hook: Hook) -> Vec<Registration> {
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
