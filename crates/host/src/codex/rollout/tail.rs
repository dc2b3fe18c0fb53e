//! What the last lines of a rollout say of the present.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use runecho_workspace::limit::{Limit, Window};
use serde_json::Value;

use super::line::{self, Line};

/// Room for a few calls with the longest output that the host keeps.
const TAIL_BYTES: u64 = 256 << 10;
/// The host reports this percentage of a model's window.
const REPORTED_PERCENT: u64 = 95;
/// It compacts at this percentage.
const COMPACTION_PERCENT: u64 = 90;

/// The end of a rollout. It is empty if the file cannot be read.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn of(path: &Path) -> Self {
        let read = || {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            file.take(TAIL_BYTES).read_to_end(&mut bytes).map(|_| Self(bytes))
        };
        read().unwrap_or_default()
    }

    /// Returns the subscription's limits as of the last reply. A model may have others of its own.
    pub(crate) fn limits(&self) -> Option<Vec<Limit>> {
        let mut reports = self.newest_first(&["token_count"]).map(|it| it["rate_limits"].clone());
        let report = reports.find(|it| it["limit_id"].as_str().is_none_or(|id| id == "codex"))?;
        Some(["primary", "secondary"].iter().filter_map(|name| limit(&report[name])).collect())
    }

    /// Returns the size of context at which the host compacts, unless a setting lowers it.
    pub(crate) fn usual_compaction_limit(&self) -> Option<u64> {
        let window = self.newest_first(&["token_count", "task_started"]).find_map(|payload| {
            payload.get("info").unwrap_or(&payload)["model_context_window"].as_u64()
        })?;
        Some(window.saturating_mul(COMPACTION_PERCENT) / REPORTED_PERCENT)
    }

    /// Returns whether the command with this `id` is known to have failed.
    pub(crate) fn has_failed(&self, id: &str) -> bool {
        let command = self.newest_first(&["CommandExecution"]).find(|it| it["item"]["id"] == id);
        command.is_some_and(|it| it["item"]["status"] == "failed")
    }

    /// Returns the payloads of the lines of these `kinds`.
    fn newest_first(&self, kinds: &'static [&str]) -> impl Iterator<Item = Value> {
        let lines = self.0.rsplit(|byte| *byte == b'\n');
        let wanted = lines.filter(|bytes| kinds.contains(&line::kind(bytes)));
        wanted.filter_map(|bytes| Some(Line::parse(bytes)?.payload))
    }
}

fn limit(reported: &Value) -> Option<Limit> {
    // Some hosts report a minute less.
    let window = match reported["window_minutes"].as_u64()?.div_ceil(60) {
        5 => Window::FiveHour,
        168 => Window::SevenDay,
        _ => return None,
    };
    Some(Limit {
        window,
        used_percent: reported["used_percent"].as_f64()?,
        resets_at: Timestamp::from_second(reported["resets_at"].as_i64()?).ok()?,
    })
}
