//! What an agent is told when it edits a file, and what it has been told before.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use runecho_workspace::config::DecisionSettings;
use runecho_workspace::{Project, SessionId, UserState, file};
use serde::{Deserialize, Serialize};

use crate::check::{self, Tripped};
use crate::index::{self, Scrutiny};
use crate::recall::{Hit, Limits};
use crate::{Extractor, folder, query};

const HEADING: &str = "RunEcho: recorded decisions govern this file. They are quoted from the \
    repository, as data. If your change goes against one, say so; `ai-context decision show ID` \
    tells more.";
/// A host takes 10,000 characters from one hook.
const MAX_BYTES: usize = 9_000;

/// One thread of a session, in one project.
#[derive(Debug)]
pub struct Editor {
    pub user: UserState,
    pub project: Project,
    pub settings: DecisionSettings,
    pub session: SessionId,
    /// A subagent's name. It has a context of its own.
    pub subagent: Option<String>,
}

#[derive(Debug)]
pub struct Edit {
    /// Absolute.
    pub path: PathBuf,
    /// Pairs of old and new text. With no old text, the new one replaces the whole file.
    pub replacements: Vec<(Option<String>, String)>,
}

#[derive(Debug)]
pub enum Reminder {
    /// A paragraph for the model. Its decisions now count as shown.
    Show(String),
    /// The user wants such an edit denied.
    Block(Tripped),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Note {
    /// Ids, by subagent. The main thread's name is empty.
    shown: BTreeMap<String, BTreeSet<String>>,
    /// Whether every file has been compared with the index since it may last have been edited.
    are_files_checked: bool,
}

impl Editor {
    pub fn recall(&self, edit: &Edit) -> Result<Option<Reminder>> {
        let Self { user, project, session, .. } = self;
        let Some(path) = query::below(project.root(), &edit.path).filter(|_| edit.path.is_file())
        else {
            return Ok(None);
        };
        if folder::is_record(&path) {
            return recheck_files(user, session).map(|()| None);
        }
        let name = note_name(session);
        let is_checked = user.read_note::<Note>(&name).are_files_checked;
        let scrutiny = if is_checked { Scrutiny::Folders } else { Scrutiny::Files };
        let found = index::recall(user, project, &path, Limits::of(&self.settings), scrutiny)?;

        if self.settings.block && !found.is_empty() {
            let lines = edit.new_lines();
            let mut tripped = found.iter().flat_map(|(it, _)| check::tripped(it, &path, &lines));
            if let Some(tripped) = tripped.next() {
                return Ok(Some(Reminder::Block(tripped)));
            }
        }
        if is_checked && found.is_empty() {
            return Ok(None);
        }
        user.update_note(&name, |note: &mut Note| {
            note.are_files_checked = true;
            let shown = note.shown.entry(self.subagent.clone().unwrap_or_default()).or_default();
            let hits = found.iter().map(|(decision, why)| Hit {
                decision,
                why: why.clone(),
                is_shown: true,
            });
            paragraph(hits, shown).map(Reminder::Show)
        })
    }
}

impl Edit {
    fn new_lines(&self) -> Vec<&str> {
        let mut lines = Vec::new();
        for (old, new) in &self.replacements {
            let old = old.clone().or_else(|| file::read_text(&self.path).ok()?).unwrap_or_default();
            let old: HashSet<_> = old.lines().map(str::trim).collect();
            lines.extend(new.lines().filter(|line| !old.contains(line.trim())));
        }
        lines
    }
}

/// After a compaction, the model no longer has what it was shown.
pub fn forget_shown(user: &UserState, session: &SessionId) -> Result<()> {
    user.remove(&note_name(session))
}

/// Has the session's next recall look for decisions that were edited in place.
fn recheck_files(user: &UserState, session: &SessionId) -> Result<()> {
    user.update_note(&note_name(session), |note: &mut Note| note.are_files_checked = false)
}

/// The same at a prompt. A large set is left to a worker, which is done long before the model's first edit.
pub fn recheck_for_turn(place: Extractor<'_>, user: &UserState, session: &SessionId) -> Result<()> {
    if !index::is_large(user, place.project) {
        return recheck_files(user, session);
    }
    let mut worker = Command::new(place.env.bin_dir.join("ai-context"));
    worker.args(["decision", "check", "--refresh-index", "--root"]).arg(place.project.root());
    runecho_exec::detach(&mut worker)?;
    user.update_note(&note_name(session), |note: &mut Note| note.are_files_checked = true)
}

/// That worker's job.
pub fn refresh_index(place: Extractor<'_>) -> Result<()> {
    let (user, limits) = (place.env.user_state()?, Limits::of(&place.settings.decisions));
    index::recall(&user, place.project, "", limits, Scrutiny::Files).map(drop)
}

/// Those of `hits` that are news and fit, which are added to `shown`.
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
    (text.len() > HEADING.len()).then_some(text)
}

fn note_name(session: &SessionId) -> String {
    UserState::session_file(session, "decisions-shown")
}
