//! Whether a command has destroyed work that git cannot bring back.
//!
//! Files are compared by their words, so a formatter loses nothing, whatever it is called.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_exec::{Deadline, git};
use runecho_privacy::excerpt;
use runecho_workspace::glob::NamePattern;
use runecho_workspace::regenerated;
use runecho_workspace::text::counted;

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
/// The words of a command that builds, generates or formats. Such a command may overwrite files, but not delete work.
const BUILDING_WORDS: &str = "build compile generate gen codegen bundle fmt format lint fix install make cmake ninja tsc vite \
    webpack esbuild rollup gcc cc clang rustc javac gradle gradlew mvn protoc prettier eslint biome black ruff isort gofmt goimports rustfmt";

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
        for (path, change) in suspects(step, command).into_iter().take(MAX_EXAMINED_FILES) {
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

    /// Drops the files that an earlier command generated, and the agent's own scratch files that `command` names.
    fn drop_what_sessions_made(
        &self,
        step: &Step,
        command: &str,
        files: &mut Vec<(PathBuf, Change)>,
    ) -> Result<()> {
        let earlier =
            self.steps_since(0)?.filter(|it| it.as_ref().is_ok_and(|it| it.number < step.number));
        let mut touched_by_others = Vec::new();
        let mut earlier = earlier.take(MAX_EARLIER_STEPS);
        while !files.is_empty()
            && let Some(earlier) = earlier.next().transpose()?
        {
            files.retain(|(path, change)| {
                let Some(made) =
                    earlier.changes.get(path).filter(|_| !touched_by_others.contains(path))
                else {
                    return true;
                };
                if !matches!(earlier.cause, Cause::Command(_) | Cause::Edit) {
                    touched_by_others.push(path.clone());
                    return true;
                }
                let is_generated = made.after == change.before
                    && earlier.command().is_some_and(|it| {
                        it == command || made.before.is_none() && is_building(it)
                    });
                let was_moved_here = earlier.changes.values().any(|it| it.before == made.after);
                let is_own_scratch = made.before.is_none()
                    && !was_moved_here
                    && earlier.session == step.session
                    && names(command, path);
                !is_generated && !is_own_scratch
            });
        }
        Ok(())
    }
}

impl Step {
    /// Returns whether its change to the file at `path` is most likely a build's or a formatter's.
    pub fn has_built(&self, path: &Path) -> bool {
        let name = Path::new(path.file_name().unwrap_or_default());
        self.command().is_some_and(|command| is_building(command) && !names(command, name))
    }
}

/// Returns the files of `step` whose contents are gone from the work tree, and may have been work.
fn suspects(step: &Step, command: &str) -> Vec<(PathBuf, Change)> {
    let tools_files: Vec<_> = TOOLS_FILES.split_whitespace().map(NamePattern::new).collect();
    let is_output = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        tools_files.iter().any(|pattern| pattern.matches(&name))
            || path
                .iter()
                .map(|it| it.to_string_lossy())
                .any(|it| regenerated::is_name(&it) || regenerated::is_output_name(&it))
    };
    let still_there: std::collections::HashSet<_> =
        step.changes.values().filter_map(|it| it.after?.file()).collect();
    let is_building = is_building(command);
    let mut suspects = Vec::new();
    for (path, change) in &step.changes {
        let Some(before) = change.before.filter(|_| !change.is_of_ignored()) else { continue };
        let is_deleted =
            change.after.is_none_or(|after| after.file().is_none() && after.unsaved().is_none());
        let is_gone = match before.file() {
            Some(id) => !still_there.contains(&id) && (is_deleted || !is_building),
            None => before.unsaved().is_some() && is_deleted,
        };
        if is_gone && !is_output(path) {
            suspects.push((path.clone(), *change));
        }
    }
    suspects
}

fn is_building(command: &str) -> bool {
    let first_line = command.lines().next().unwrap_or_default();
    let mut words =
        first_line.split([' ', ':', ';']).map(|word| word.trim_start_matches(['-', '.', '/']));
    words.any(|word| BUILDING_WORDS.split_whitespace().any(|it| it == word.trim_end_matches(".sh")))
}

/// Returns whether `command` has the name of the file at `path`, or of one of its folders.
fn names(command: &str, path: &Path) -> bool {
    let mut words = command.split(|c: char| c.is_whitespace() || "'\";<>".contains(c));
    words.any(|word| {
        let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
        name != "*"
            && path.iter().any(|part| NamePattern::new(&name).matches(&part.to_string_lossy()))
    })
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
        let mut names: Vec<_> = files
            .iter()
            .take(NAMED_FILES)
            .map(|(path, _)| excerpt(&path.to_string_lossy(), 80))
            .collect();
        if files.len() > NAMED_FILES {
            names.push(format!("and {} more", files.len() - NAMED_FILES));
        }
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
