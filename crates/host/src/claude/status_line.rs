//! What Claude Code passes to the command that prints its status line.

use runecho_governor::status_line::HostFigures;
use runecho_workspace::{Environment, Workspace};
use serde_json::Value;

/// Returns the workspace and the figures that `payload` speaks of. What cannot be read is left out.
pub fn read(env: &Environment, payload: &[u8]) -> (Workspace, HostFigures) {
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    let cwd = payload["cwd"].as_str().map_or(env.cwd.clone(), Into::into);
    let session = payload["session_id"].as_str().and_then(|id| id.parse().ok());
    let figures = HostFigures {
        cost_usd: payload["cost"]["total_cost_usd"].as_f64(),
        context_percent: payload["context_window"]["used_percentage"].as_f64(),
    };
    (Workspace::around(&Environment { cwd, ..env.clone() }).with_session(session), figures)
}
