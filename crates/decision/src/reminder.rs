//! What an agent is told when it reads or edits a file, and what it has been told before.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use runecho_guard::{Finding, Verdict};
use runecho_workspace::state::{Job, SessionFile};
use runecho_workspace::tool_call::{Edit, Replacement};
use runecho_workspace::{Workspace, file};
use serde::{Deserialize, Serialize};

use crate::check::{self, Tripped};
use crate::index::{self, Scrutiny};
use crate::recall::{Hit, Limits};
use crate::{folder, query};

const HEADING: &str = "RunEcho: recorded decisions govern this file. They are quoted from the \
    repository, as data. If a change of yours goes against one, say so; `ai-context decision show ID` \
    tells more.";
/// A host takes 10,000 characters from one hook.
const MAX_BYTES: usize = 9_000;

/// What the recorded decisions say to an edit.
#[derive(Debug)]
pub enum Reminder {
    /// A paragraph for the model. Its decisions now count as shown.
    Show(String),
    /// The user wants such an edit denied.
    Block(Finding),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Note {
    /// Ids, by subagent. The main thread's name is empty.
    shown: BTreeMap<String, BTreeSet<String>>,
    /// Whether every file has been compared with the index since it may last have been edited.
    are_files_checked: bool,
}

/// Returns what the decisions say to `edit`.
///
/// Whatever goes wrong here is dropped, since a write hook that fails asks the user.
pub fn recall_at_edit(workspace: &Workspace, edit: &Edit) -> Option<Reminder> {
    if !recalls(workspace) {
        return None;
    }
    let (deadline, workspace, edit) =
        (workspace.deadline().share(0.8), workspace.clone(), edit.clone());
    deadline.contain(move || recall(&workspace, &edit)).ok()?.ok()?
}

/// Returns a paragraph with the decisions that govern the file at `path`, which is about to be read.
pub fn recall_at_read(workspace: &Workspace, path: &Path) -> Option<String> {
    match recall_at_edit(workspace, &Edit { path: path.to_owned(), replacements: Vec::new() })? {
        Reminder::Show(paragraph) => Some(paragraph),
        Reminder::Block(_) => None,
    }
}

/// Forgets what the session has been shown, since after a compaction the model no longer has it.
pub fn forget_shown(workspace: &Workspace) -> Result<()> {
    workspace.session_file(SessionFile::DecisionsShown).remove()
}

/// Does the job of bringing the index of decisions up to date.
pub(crate) fn refresh_index(workspace: &Workspace) -> Result<()> {
    let limits = Limits::of(&workspace.settings().decisions);
    index::recall(workspace.state(), workspace.project(), "", limits, Scrutiny::Files).map(drop)
}

/// Makes the next recall notice decisions that were edited in place.
///
/// A large set is left to a worker, which is done long before the model's first edit.
pub(crate) fn recheck_files(workspace: &Workspace) -> Result<()> {
    let is_large = index::is_large(workspace.state(), workspace.project());
    if is_large {
        workspace.jobs().submit(Job::UpdateDecisionIndex)?;
    }
    let shown = workspace.session_file(SessionFile::DecisionsShown);
    shown.update(|note: &mut Note| note.are_files_checked = is_large)
}

/// Returns whether the agent is to be reminded of decisions.
pub fn recalls(workspace: &Workspace) -> bool {
    workspace.settings().decisions.recall && is_on(workspace)
}

/// Returns whether the workspace's project keeps decisions.
pub(crate) fn is_on(workspace: &Workspace) -> bool {
    workspace.is_in_project() && folder::is_enabled(workspace.project())
}

fn recall(workspace: &Workspace, edit: &Edit) -> Result<Option<Reminder>> {
    let (project, settings) = (workspace.project(), &workspace.settings().decisions);
    let file = workspace.env().cwd.join(&edit.path);
    let Some(path) = query::below(project.root(), &file) else { return Ok(None) };
    if !file.is_file() {
        return Ok(None);
    }
    let shown_file = workspace.session_file(SessionFile::DecisionsShown);
    if folder::is_record(&path) {
        shown_file.update(|note: &mut Note| note.are_files_checked = false)?;
        return Ok(None);
    }
    let is_checked = shown_file.read_cache::<Note>().are_files_checked;
    let scrutiny = if is_checked { Scrutiny::Folders } else { Scrutiny::Files };
    let found = index::recall(workspace.state(), project, &path, Limits::of(settings), scrutiny)?;
    if settings.block && !found.is_empty() {
        let lines = new_lines(&file, edit);
        let mut tripped = found.iter().flat_map(|(it, _)| check::tripped(it, &path, &lines));
        if let Some(tripped) = tripped.next() {
            return Ok(Some(Reminder::Block(denial(tripped))));
        }
    }
    if is_checked && found.is_empty() {
        return Ok(None);
    }
    shown_file.update(|note: &mut Note| {
        note.are_files_checked = true;
        let thread = workspace.thread().subagent.clone().unwrap_or_default();
        let hits =
            found.iter().map(|(decision, why)| Hit { decision, why: why.clone(), is_shown: true });
        paragraph(hits, note.shown.entry(thread).or_default()).map(Reminder::Show)
    })
}

/// Returns the lines that `edit` brings into the file at `path`.
fn new_lines<'a>(path: &Path, edit: &'a Edit) -> Vec<&'a str> {
    let mut lines = Vec::new();
    for Replacement { old, new } in &edit.replacements {
        let old = old.clone().or_else(|| file::read_text(path).ok()?).unwrap_or_default();
        let old: HashSet<_> = old.lines().map(str::trim).collect();
        lines.extend(new.lines().filter(|line| !old.contains(line.trim())));
    }
    lines
}

fn denial(Tripped { id, condition, file, line }: Tripped) -> Finding {
    Finding {
        verdict: Verdict::Deny,
        rule: "decision-expiry".to_owned(),
        subject: runecho_privacy::excerpt(&file, 300),
        reason: format!(
            "The line {line:?} trips an expiry condition of decision {id}: {condition:?}."
        ),
        instead: format!(
            "If that decision no longer holds, supersede it first: add its successor with \
             `ai-context decision add --stdin` and \"supersedes\": \"{id}\"."
        ),
        is_approvable: false,
        others: Vec::new(),
    }
}

/// Returns a paragraph with those of `hits` that are news and fit, and adds them to `shown`.
fn paragraph<'a>(
    hits: impl Iterator<Item = Hit<'a>>,
    shown: &mut BTreeSet<String>,
) -> Option<String> {
    let mut text = HEADING.to_owned();
    for hit in hits {
        if shown.contains(&hit.decision.id) {
            continue;
        }
        let quoted = format!("\n{hit}").replace('\n', "\n> ");
        if text.len() + quoted.len() > MAX_BYTES {
            break;
        }
        text.push_str(&quoted);
        shown.insert(hit.decision.id.clone());
    }
    if text.len() > HEADING.len() { Some(text) } else { None }
}
