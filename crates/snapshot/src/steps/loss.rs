//! Whether a command has destroyed work that git cannot bring back.
//!
//! Files are compared by their words, so a formatter loses nothing, whatever it is called.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_exec::{Deadline, git};
use runecho_privacy::excerpt;
use runecho_workspace::glob::NamePattern;
use runecho_workspace::regenerated;
use runecho_workspace::text::{counted, first_few};

use super::command_text::{self, is_building, names};
use super::objects::ObjectId;
use super::{Cause, Change, Step, StepStore, Version};

/// How many of a step's files are looked at. A loss among so many shows in the first of them too.
const MAX_EXAMINED_FILES: usize = 300;
/// How many earlier steps are searched for where a file came from.
const MAX_EARLIER_STEPS: usize = 200;
const NAMED_FILES: usize = 3;
/// The share of a file's uncommitted words whose loss is more than an edit.
const LOST_SHARE: f64 = 1.0 / 3.0;

/// The files that tools write and rewrite.
const TOOLS_FILES: &str = "*.log *.lock *-lock.json *-lock.yaml go.sum *.out *.tmp *.bak *.orig *.rej *.swp *~ *.snap *.map \
    *.min.js *.min.css *.pid *.prof *.test";
/// The ignored files that are most likely the user's own. Of the others, nobody can tell.
const PRECIOUS_FILES: &str =
    ".env .env.* .git *.db *.sqlite *.sqlite3 *.pem *.key *.local *.local.* data";

/// The files whose uncommitted contents one command has deleted or overwritten.
#[derive(Debug)]
pub struct Loss {
    step_number: u64,
    command: String,
    files: Vec<(PathBuf, Change)>,
}

/// How often each word is in a text.
type WordCounts<'a> = HashMap<&'a [u8], usize>;

impl StepStore<'_> {
    /// Returns the work that `step` has destroyed, if it is a command's and there is any.
    pub fn loss_in(&self, step: &Step, deadline: Deadline) -> Result<Option<Loss>> {
        let Some(command) = step.command() else { return Ok(None) };
        let mut files = Vec::new();
        for (path, change) in suspects(step, command).take(MAX_EXAMINED_FILES) {
            if self.has_lost_words(change, &[])? {
                files.push((path, change));
            }
        }
        self.drop_what_sessions_made(step, command, &mut files)?;
        for revision in step.head.iter().map(String::as_str).chain(git::RECENT_REVISIONS) {
            let paths: Vec<_> = files.iter().map(|(path, _)| path.as_path()).collect();
            let in_git = git::files_at(self.root(), revision, &paths, deadline)?;
            let mut lost = Vec::new();
            for ((path, change), in_git) in files.into_iter().zip(in_git) {
                if in_git.map_or(Ok(true), |in_git| self.has_lost_words(change, &in_git))? {
                    lost.push((path, change));
                }
            }
            files = lost;
        }
        let loss = Loss { step_number: step.number, command: step.title(), files };
        Ok(if loss.files.is_empty() { None } else { Some(loss) })
    }

    /// Returns whether `change` has lost much of what the file had beyond the version `in_git`.
    fn has_lost_words(&self, change: Change, in_git: &[u8]) -> Result<bool> {
        // Of a file that was not saved, all that is known is whether git has one at all.
        let Some(before) = self.contents(change.before)? else { return Ok(in_git.is_empty()) };
        if in_git.starts_with(b"version https://git-lfs") {
            return Ok(false);
        }
        let after = self.contents(change.after)?.unwrap_or_default();
        let [before, after, in_git] = [&before, &after, in_git].map(word_counts);
        let (mut uncommitted, mut lost) = (0, 0);
        for (word, count) in before {
            let beyond = |other: &WordCounts<'_>| {
                count.saturating_sub(other.get(word).copied().unwrap_or(0))
            };
            uncommitted += beyond(&in_git);
            lost += beyond(&in_git).min(beyond(&after));
        }
        Ok(lost > 0 && lost as f64 >= uncommitted as f64 * LOST_SHARE)
    }

    /// Drops the files that an earlier command generated, and the agent's own that `command` names.
    fn drop_what_sessions_made(
        &self,
        step: &Step,
        command: &str,
        files: &mut Vec<(PathBuf, Change)>,
    ) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let earlier =
            self.steps_since(0)?.filter_map(Result::ok).filter(|it| it.number < step.number);
        let earlier: Vec<_> = earlier.take(MAX_EARLIER_STEPS).collect();
        let is_own = |other: &&Step| other.session == step.session && other.cause != Cause::Outside;
        // A file that the session has made, and that nobody else has touched since.
        let is_own_creation = |path: &Path| {
            let mut steps =
                earlier.iter().filter(|it| it.changes.contains_key(path)).take_while(is_own);
            steps.any(|it| it.has_created(path))
        };
        let mut kept = Vec::new();
        for (path, change) in files.drain(..) {
            let last = earlier
                .iter()
                .find(|it| it.changes.get(&path).is_some_and(|it| it.after == change.before));
            let is_generated = last.is_some_and(|last| {
                last.command().is_some_and(|it| {
                    command_text::are_alike(it, command)
                        || last.has_created(&path) && is_building(it)
                })
            });
            let is_scratch = is_own_creation(&path)
                && path.ancestors().any(|it| names(command, it) && is_own_creation(it));
            let is_revised = last.is_some_and(|it| is_own(&it))
                && command_text::substitutes_in(command, &path)
                && self.length(change.after)? * 10 >= self.length(change.before)? * 9;
            if !is_generated && !is_scratch && !is_revised {
                kept.push((path, change));
            }
        }
        *files = kept;
        Ok(())
    }

    fn length(&self, version: Option<Version>) -> Result<usize> {
        Ok(self.contents(version)?.map_or(0, |contents| contents.len()))
    }
}

impl Step {
    /// Returns whether its change to the file at `path` is most likely a build's or a formatter's.
    pub fn has_built(&self, path: &Path) -> bool {
        self.command().is_some_and(|command| is_building(command) && !names(command, path))
    }

    /// Returns whether it has made something that may be the `unsaved` file or folder under another name.
    fn may_have_moved(&self, unsaved: Version) -> bool {
        let is_like = |made: Version| {
            made.is_folder() == unsaved.is_unsaved_folder() && made.mode == unsaved.mode
        };
        self.changes
            .values()
            .any(|change| change.before.is_none() && change.after.is_some_and(is_like))
    }

    /// Returns whether it has made what is at `path`, and not just moved it there.
    fn has_created(&self, path: &Path) -> bool {
        self.changes.get(path).is_some_and(|made| {
            made.before.is_none()
                && (made.is_of_folder() || self.changes.values().all(|it| it.before != made.after))
        })
    }
}

/// Returns whether the file at `path` is one that tools write and rewrite.
pub fn is_tools_output(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    // Among the sources, a folder called `build` is written by hand.
    let mut outside_sources = names.iter().take_while(|name| *name != "src");
    has_name_among(path, TOOLS_FILES)
        || names.iter().any(|name| regenerated::is_name(name))
        || outside_sources.any(|name| regenerated::is_output_name(name))
}

/// Returns the files of `step` whose contents are gone from the work tree, and may have been work.
fn suspects<'a>(step: &'a Step, command: &str) -> impl Iterator<Item = (PathBuf, Change)> + 'a {
    let still_there: HashSet<_> = step.changes.values().filter_map(|it| it.after?.file()).collect();
    let (is_building, nothing) = (is_building(command), Some(ObjectId::of(b"")));
    let is_suspect = move |path: &Path, change: Change| {
        let Some(before) = change.before else { return false };
        let is_deleted =
            change.after.is_none_or(|after| after.file().is_none() && after.unsaved().is_none());
        let is_emptied = change.after.and_then(Version::file) == nothing;
        let is_gone = match before.file() {
            _ if change.is_of_ignored() => {
                is_deleted && !is_building && has_name_among(path, PRECIOUS_FILES)
            }
            Some(id) => !still_there.contains(&id) && (is_deleted || is_emptied || !is_building),
            None => before.unsaved().is_some() && is_deleted,
        };
        is_gone
            && !is_tools_output(path)
            && (before.unsaved().is_none() || !step.may_have_moved(before))
    };
    let changes = step.changes.iter().map(|(path, change)| (path.clone(), *change));
    changes.filter(move |(path, change)| is_suspect(path, *change))
}

fn has_name_among(path: &Path, patterns: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    patterns.split_whitespace().any(|pattern| NamePattern::new(pattern).matches(&name))
}

fn word_counts(text: &[u8]) -> WordCounts<'_> {
    let mut counts = WordCounts::new();
    for word in text
        .split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

/// Returns whether two texts differ only in their layout and in the order of their parts.
pub fn have_same_words(a: &[u8], b: &[u8]) -> bool {
    let signs = |text: &[u8]| {
        let mut signs: Vec<_> =
            text.iter().copied().filter(|byte| b"!%&*+-/<=>^|~".contains(byte)).collect();
        signs.sort_unstable();
        signs
    };
    word_counts(a) == word_counts(b) && signs(a) == signs(b)
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step_number, command, files } = self;
        let names = files.iter().map(|(path, _)| excerpt(&path.to_string_lossy(), 80));
        let names = first_few(names, NAMED_FILES);
        write!(
            f,
            "{command} deleted or overwrote work that git cannot bring back: {}.",
            names.join(", ")
        )?;
        let unsaved = files
            .iter()
            .filter(|(_, change)| change.before.and_then(Version::unsaved).is_some())
            .count();
        match unsaved {
            0 => write!(f, " `ai-session undo {step_number}` restores it."),
            _ if unsaved == files.len() => {
                write!(f, " It was not saved; `ai-session changes {step_number}` says why.")
            }
            _ => write!(
                f,
                " `ai-session undo {step_number}` restores all but {}.",
                counted(unsaved, "unsaved file")
            ),
        }
    }
}
