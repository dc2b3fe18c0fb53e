//! What Claude Code passes to the command that prints its status line.

use jiff::Timestamp;
use runecho_governor::status_line::HostFigures;
use runecho_session::locate_transcript;
use runecho_workspace::limit::{Limit, Window};
use runecho_workspace::{Environment, Workspace};
use serde_json::Value;

/// The host's name for each of a subscription's limits.
const WINDOWS: [(&str, Window); 2] =
    [("five_hour", Window::FiveHour), ("seven_day", Window::SevenDay)];

/// Returns the workspace and the figures that `payload` speaks of. What cannot be read is left out.
pub fn read(env: &Environment, payload: &[u8]) -> (Workspace, HostFigures) {
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    let cwd = payload["cwd"].as_str().map_or(env.cwd.clone(), Into::into);
    let session = payload["session_id"].as_str().and_then(|id| id.parse().ok());
    let figures = HostFigures {
        cost_usd: payload["cost"]["total_cost_usd"].as_f64(),
        context_percent: payload["context_window"]["used_percentage"].as_f64(),
        limits: WINDOWS
            .iter()
            .filter_map(|(name, window)| limit(&payload["rate_limits"][name], *window))
            .collect(),
    };
    let transcript = payload["transcript_path"].as_str().map(Into::into);
    let transcript = transcript.or_else(|| locate_transcript(env, session.as_ref()?));
    let workspace = Workspace::around(&Environment { cwd, ..env.clone() });
    (workspace.with_session(session).with_transcript(transcript), figures)
}

fn limit(reported: &Value, window: Window) -> Option<Limit> {
    Some(Limit {
        window,
        used_percent: reported["used_percentage"].as_f64()?,
        resets_at: Timestamp::from_second(reported["resets_at"].as_i64()?).ok()?,
    })
}
