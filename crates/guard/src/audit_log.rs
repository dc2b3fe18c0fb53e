//! The per-user log of every call that was asked about or denied.

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_workspace::Workspace;
use runecho_workspace::state::UserFile;
use serde_json::json;

use crate::Finding;

const MAX_LOGGED_BYTES: usize = 16 << 10;

/// What a finding is about, as the log records it.
#[derive(Debug, Clone)]
pub enum Judged {
    Command(String),
    FilePath(String),
    /// A tool's name. Its input is left out, since that may be private.
    Tool(String),
    /// Why the call could not be judged.
    Error(String),
}

/// Logs that the hook called `hook` has objected to a call.
pub fn record(workspace: &Workspace, hook: &str, finding: &Finding, judged: &Judged) -> Result<()> {
    let (field, text) = match judged {
        // Whatever such a command holds is a secret, whether or not it looks like one.
        Judged::Command(_) if let Some(secret) = finding.about_secrets() => {
            ("command", &secret.subject)
        }
        Judged::Command(command) => ("command", command),
        Judged::FilePath(path) => ("file_path", path),
        Judged::Tool(tool) => ("tool", tool),
        Judged::Error(cause) => ("error", cause),
    };
    workspace.state().user_file(UserFile::AuditLog).append(&json!({
        "ts": runecho_workspace::now(),
        "session": workspace.session_id(),
        "hook": hook,
        "decision": finding.verdict,
        "pattern": finding.rule,
        "reason": finding.reason,
        field: excerpt(text, MAX_LOGGED_BYTES),
        "cwd": workspace.env().cwd.to_string_lossy(),
    }))
}
