//! Where the rollouts are, and which of them belong to one session.
//!
//! A rollout is `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl`, by the local time of its start. A thread's
//! id begins with that time too.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use runecho_workspace::SessionId;
use runecho_workspace::file::modified_at;
use runecho_workspace::transcript::Subagent;
use walkdir::WalkDir;

use super::line::{self, Heading, Line};

const SESSIONS: &str = "sessions";
/// The folder to which the host moves a session that the user archives. It has no folders for days.
const ARCHIVE: &str = "archived_sessions";
const ID_BYTES: usize = 36;
/// A first line holds the host's instructions, which are far shorter.
const MAX_HEADING_BYTES: u64 = 1 << 20;
/// The parent comes before the instructions.
const PARENT_WITHIN_BYTES: u64 = 8 << 10;
/// How long after the session's last line a subagent may still start another.
const AFTERMATH: SignedDuration = SignedDuration::from_hours(1);
/// How many days of a session are searched for its subagents.
const MAX_DAYS: usize = 366;
/// How deep subagents may be nested.
const MAX_DEPTH: usize = 16;

/// Returns the id of the thread whose rollout is at `path`.
pub(crate) fn thread_of(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    name.get(name.len().checked_sub(ID_BYTES)?..)
}

/// Returns the rollout of `thread`.
pub(crate) fn find(home: &Path, thread: &str) -> Option<PathBuf> {
    let started_at = start_of(thread)?;
    let folders = day_folders(&home.join(SESSIONS), started_at, started_at);
    let mut files = folders.into_iter().chain([home.join(ARCHIVE)]).flat_map(|it| entries(&it));
    files.find(|path| thread_of(path) == Some(thread))
}

/// Returns the rollout that was last written, of those that were started on the latest day.
pub(crate) fn newest(home: &Path) -> Option<PathBuf> {
    let mut folder = home.join(SESSIONS);
    for _ in ["year", "month", "day"] {
        folder = entries(&folder).filter(|path| path.is_dir()).max()?;
    }
    entries(&folder).filter(|path| thread_of(path).is_some()).max_by_key(|path| modified_at(path))
}

/// Returns every rollout, with its session. A subagent's goes with the session that has started it.
pub(crate) fn all(home: &Path) -> Vec<Result<(SessionId, PathBuf)>> {
    let (mut found, mut paths) = (Vec::new(), Vec::new());
    for folder in [SESSIONS, ARCHIVE].map(|name| home.join(name)).iter().filter(|it| it.exists()) {
        for entry in WalkDir::new(folder).max_depth(4) {
            match entry {
                Ok(entry) if thread_of(entry.path()).is_some() => paths.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => found.push(Err(error.into())),
            }
        }
    }
    let parents = parents_of(&paths);
    for path in &paths {
        let session = ancestors(&parents, thread_of(path).unwrap_or_default()).last();
        found.extend(session.and_then(|id| id.parse().ok()).map(|id| Ok((id, path.clone()))));
    }
    found
}

/// Returns the subagents of the thread at `transcript`, with theirs.
///
/// Only the first lines of the threads that were started during its life are read.
pub(super) fn subagents(transcript: &Path) -> Vec<Subagent> {
    let Some(thread) = thread_of(transcript) else { return Vec::new() };
    let candidates = started_during(transcript, thread).unwrap_or_default();
    let parents = parents_of(&candidates);
    let mut subagents = Vec::new();
    for path in &candidates {
        let id = thread_of(path).unwrap_or_default();
        if ancestors(&parents, id).any(|ancestor| ancestor == thread) {
            subagents.push(Subagent { id: id.to_owned(), path: path.clone() });
        }
    }
    subagents.sort();
    subagents
}

pub(super) fn heading(path: &Path) -> Option<Heading> {
    Some(Heading(Line::parse(&first_line(path, MAX_HEADING_BYTES)?)?.payload))
}

/// Returns the rollouts of the threads that were started while `thread` wrote its `transcript`.
fn started_during(transcript: &Path, thread: &str) -> Option<Vec<PathBuf>> {
    let sessions = transcript.ancestors().nth(4).filter(|folder| folder.ends_with(SESSIONS))?;
    let (start, end) = (start_of(thread)?, modified_at(transcript)?.checked_add(AFTERMATH).ok()?);
    let is_in_time = |path: &PathBuf| {
        thread_of(path)
            .is_some_and(|id| id > thread && start_of(id).is_some_and(|time| time <= end))
    };
    let files = day_folders(sessions, start, end).into_iter().flat_map(|folder| entries(&folder));
    Some(files.filter(is_in_time).collect())
}

/// Returns the parent of each subagent among the rollouts at `paths`, by its id.
fn parents_of(paths: &[PathBuf]) -> HashMap<&str, String> {
    let mut parents = HashMap::new();
    for path in paths {
        if let Some(thread) = thread_of(path)
            && let Some(parent) = parent_of(path)
        {
            parents.insert(thread, parent);
        }
    }
    parents
}

/// Returns the parent that the rollout at `path` names. This is asked of every rollout, so little is read.
fn parent_of(path: &Path) -> Option<String> {
    line::parent_in(&first_line(path, PARENT_WITHIN_BYTES)?).map(str::to_owned)
}

fn first_line(path: &Path, max_bytes: u64) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    BufReader::new(File::open(path).ok()?.take(max_bytes)).read_until(b'\n', &mut line).ok()?;
    Some(line)
}

/// Returns `thread`, its parent, and so on.
fn ancestors<'a>(
    parents: &'a HashMap<&str, String>,
    thread: &'a str,
) -> impl Iterator<Item = &'a str> {
    std::iter::successors(Some(thread), |id| parents.get(id).map(String::as_str)).take(MAX_DEPTH)
}

/// Returns the folders of the days from `start` to `end`, in any time zone.
fn day_folders(sessions: &Path, start: Timestamp, end: Timestamp) -> Vec<PathBuf> {
    let day = |time: Timestamp| TimeZone::UTC.to_datetime(time).date();
    let (first, last) = (day(start).saturating_sub(1.day()), day(end).saturating_add(1.day()));
    let days = first.series(1.day()).take_while(|day| *day <= last).take(MAX_DAYS);
    days.map(|day: Date| sessions.join(day.strftime("%Y/%m/%d").to_string())).collect()
}

/// Returns the time in the first twelve digits of `thread`, which is a UUID of version 7.
fn start_of(thread: &str) -> Option<Timestamp> {
    if thread.len() != ID_BYTES {
        return None;
    }
    let digits = thread.get(..13)?.replace('-', "");
    Timestamp::from_millisecond(i64::from_str_radix(&digits, 16).ok()?).ok()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
