//! The commands that the host ran and the files that it wrote, each with its time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::File;
use jiff::{SignedDuration, Timestamp};
use runecho_exec::Deadline;
use runecho_workspace::glob::NamePattern;
use runecho_workspace::transcript::{Action, Call, CallOutcome, Step, Transcript};

use crate::lines::Cursor;

/// How far the file system's clock can be behind the host's.
const CLOCK_TICK: SignedDuration = SignedDuration::from_millis(20);
/// A formatter or a watcher rewrites a file this soon after an edit.
const AFTERMATH: SignedDuration = SignedDuration::from_secs(1);

/// A command that the host really ran.
#[derive(Debug, Clone)]
pub struct HostRun {
    pub command: String,
    /// The folder in which the command ran, if the host says.
    pub folder: Option<PathBuf>,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    /// The exit code. There is none if the command was sent to the background.
    pub exit_code: Option<i32>,
    /// The command's output, which is kept only for the command that was asked about.
    pub output: String,
}

/// What a session and its subagents have had the host do.
#[derive(Debug, Default)]
pub struct HostCalls {
    /// The commands that ran, in the order in which they ended.
    pub runs: Vec<HostRun>,
    /// Whether the host has shown that it runs commands in a sandbox.
    pub is_confined: bool,
    /// The start and end of each call of an edit tool, by its file.
    edits: HashMap<PathBuf, Vec<[Timestamp; 2]>>,
    /// The start of each command that has no result yet, and its text if the host gives it so early.
    running: HashMap<String, (Timestamp, Option<String>)>,
}

impl HostCalls {
    /// Reads a session's calls, and keeps the output of `command` alone.
    pub fn read(transcript: Transcript<'_>, command: &str) -> Result<Self> {
        let mut calls = Self::default();
        let (mut awaiting_result, mut finished) = (HashMap::new(), HashSet::new());
        let subagents = transcript.format.subagents(transcript.path);
        let paths = subagents.iter().map(|subagent| subagent.path.as_path());
        for path in [transcript.path].into_iter().chain(paths) {
            Cursor::default().advance(&File::open(path)?, Deadline::NEVER, |line| {
                for Step { at, action } in transcript.format.steps(line) {
                    let at = at.unwrap_or_default();
                    match action {
                        Action::Confinement => calls.is_confined = true,
                        // A call that was refused or cut off has no result.
                        Action::Reply(_) => calls.running.clear(),
                        Action::CommandBegan { id } => _ = calls.running.insert(id, (at, None)),
                        // A forked agent's file repeats its parent's calls.
                        Action::Call { id, call } if !finished.contains(&id) => {
                            let mut started_at = at;
                            if let Call::Command(text, _) = &call {
                                let running = calls.running.entry(id.clone());
                                started_at = running.or_insert((at, Some(text.clone()))).0;
                            }
                            awaiting_result.insert(id, (call, started_at));
                        }
                        Action::Result { id, outcome, output } => {
                            calls.running.remove(&id);
                            if let Some((call, started_at)) = awaiting_result.remove(&id) {
                                calls.finish(call, [started_at, at], &outcome, (command, output));
                            }
                            finished.insert(id);
                        }
                        _ => {}
                    }
                }
            })?;
        }
        calls.runs.sort_by_key(|run| run.ended_at);
        Ok(calls)
    }

    /// The last time that exactly `command` ran to its end in `folder`, which is canonical.
    pub fn last_run(&self, command: &str, folder: &Path) -> Option<&HostRun> {
        let is_there = |it: &PathBuf| it.canonicalize().is_ok_and(|it| it == folder);
        self.runs.iter().rfind(|run| {
            run.command == command
                && run.exit_code.is_some()
                && run.folder.as_ref().is_none_or(is_there)
        })
    }

    /// Whether the agent made the change to the file at `path` that happened at `time`.
    ///
    /// People edit while they wait for a build. So a command counts only if it names the file, or
    /// if the agent has edited that file after `since`, and `read_only_command` never does.
    pub fn has_changed(
        &self,
        path: &Path,
        time: Timestamp,
        since: Timestamp,
        read_only_command: &str,
    ) -> bool {
        let has_begun = |start: Timestamp| time.duration_since(start) >= -CLOCK_TICK;
        let edits = self.edits.get(path).into_iter().flatten();
        let last_edit = edits.filter(|[start, end]| has_begun(*start) && *end >= since).max();
        if last_edit.is_some_and(|[_, end]| time.duration_since(*end) <= AFTERMATH) {
            return true;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.commands().any(|(start, end, text)| {
            has_begun(start)
                && time <= end
                && text != Some(read_only_command)
                && (last_edit.is_some() || text.is_none_or(|text| names(text, &name)))
        })
    }

    /// Whether a call that ended after `since` may have changed the file at `path`.
    ///
    /// `modified` is the file's time, which one that is gone lacks.
    pub fn may_have_changed(
        &self,
        path: &Path,
        modified: Option<Timestamp>,
        since: Timestamp,
    ) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_edited = self.edits.get(path).into_iter().flatten().any(|[_, end]| *end > since);
        let is_during = |start: Timestamp, end: Timestamp| {
            modified.is_none_or(|time| time.duration_since(start) >= -CLOCK_TICK && time <= end)
        };
        is_edited
            || self.commands().any(|(start, end, text)| {
                // What is moved keeps its time, and its folder alone may be named.
                let may_reach = |text: &str| names(text, &name) || names(text, "mv");
                end > since && (is_during(start, end) || text.is_some_and(may_reach))
            })
    }

    /// Returns when the last edit or command ended.
    pub fn last_ended_at(&self) -> Option<Timestamp> {
        let edits = self.edits.values().flatten().map(|[_, end]| *end);
        edits.chain(self.runs.iter().map(|run| run.ended_at)).max()
    }

    /// Whether a command that ended after `since` names the relative `path`, or one of its folders.
    pub fn has_named(&self, path: &Path, since: Timestamp) -> bool {
        let is_named = |text| path.iter().any(|name| names(text, &name.to_string_lossy()));
        self.commands().any(|(_, end, text)| end >= since && text.is_none_or(is_named))
    }

    /// Returns each command's start, end and text.
    fn commands(&self) -> impl Iterator<Item = (Timestamp, Timestamp, Option<&str>)> {
        let ended = self.runs.iter().map(|run| (run.started_at, run.ended_at, Some(&*run.command)));
        let running = self.running.values();
        ended.chain(running.map(|(start, text)| (*start, Timestamp::MAX, text.as_deref())))
    }

    fn finish(
        &mut self,
        call: Call,
        [started_at, ended_at]: [Timestamp; 2],
        outcome: &CallOutcome,
        (wanted, output): (&str, String),
    ) {
        let exit_code = match outcome {
            CallOutcome::NotRun => return,
            CallOutcome::Unknown => None,
            CallOutcome::Succeeded | CallOutcome::Created(_) => Some(0),
            CallOutcome::Failed(how) => {
                Some(how.strip_prefix("exit ").and_then(|code| code.parse().ok()).unwrap_or(1))
            }
        };
        match call {
            Call::Command(command, folder) => {
                let command = command.trim().to_owned();
                let output = if command == wanted { output } else { String::new() };
                self.runs.push(HostRun {
                    command,
                    folder,
                    started_at,
                    ended_at,
                    exit_code,
                    output,
                });
            }
            Call::Write { path, .. } => {
                let path = PathBuf::from(path);
                let edits = self.edits.entry(path.canonicalize().unwrap_or(path)).or_default();
                edits.push([started_at, ended_at]);
            }
            _ => {}
        }
    }
}

/// Whether `command` has the file name `name` in it, in full or as a pattern.
fn names(command: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let is_whole = |(at, _): (usize, &str)| {
        !command[..at].ends_with(is_in_name) && !command[at + name.len()..].starts_with(is_in_name)
    };
    let words = command.split(|c: char| !is_in_name(c) && c != '*');
    let mut patterns = words.filter(|word| word.contains('*') && word.contains(is_in_name));
    command.match_indices(name).any(is_whole)
        || patterns.any(|it| NamePattern::new(it).matches(name))
}
