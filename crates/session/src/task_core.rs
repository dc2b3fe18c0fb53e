//! `.ai/task-core.md`, the agent's note to itself, and whose it is.
//!
//! A work tree has one such file and may have several sessions. So each session's is copied to the
//! archive as soon as it is written, and its author is noted outside the repository.

use std::path::PathBuf;

use anyhow::Result;
use runecho_store::{Durability, Project, SessionId, UserState, digest, layout};
use serde::{Deserialize, Serialize};

use crate::OpenSession;

#[derive(Debug, Clone, Copy)]
pub struct TaskCores<'a> {
    pub project: &'a Project,
    pub user: &'a UserState,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub session: SessionId,
    pub task: Option<String>,
}

#[derive(Debug)]
pub struct TaskCore {
    pub text: String,
    pub path: PathBuf,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    ThisSession,
    /// One that worked on the same task, and has ended.
    EarlierSession,
    /// No hook saw it being written.
    Unknown,
}

/// Who has written the current file.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Authorship {
    /// Of the text that was last archived.
    fingerprint: Option<u64>,
    author: Option<Author>,
    /// Who is about to write. The write may still be refused.
    announced: Option<Author>,
}

impl Authorship {
    /// A change that nobody announced is a person's correction, which leaves the core its author's.
    fn of(&self, text: &str) -> Option<&Author> {
        self.announced.as_ref().filter(|_| self.has_changed(text)).or(self.author.as_ref())
    }

    fn has_changed(&self, text: &str) -> bool {
        self.fingerprint != Some(digest::fingerprint(text))
    }
}

impl TaskCores<'_> {
    /// Keeps the current core, since `author` is about to write over it.
    pub fn announce(self, author: Author) -> Result<()> {
        self.update(|authorship, text| {
            let present = authorship.of(text).cloned();
            self.archive(authorship, text, present)?;
            authorship.announced = Some(author);
            Ok(())
        })
    }

    /// After a call of `author`'s that may have written the core.
    pub fn adopt_if_changed(self, author: Author) -> Result<()> {
        self.update(|authorship, text| {
            // Only reading a core that no hook has seen does not make it one's own.
            let is_new = authorship.fingerprint.is_some() || self.was_just_written();
            authorship.announced.take_if(|it| it.session == author.session);
            if is_new { self.archive(authorship, text, Some(author)) } else { Ok(()) }
        })
    }

    /// The core that `reader` may work from: its own or, with none, one that is nobody else's.
    pub fn of(self, reader: &Author) -> Result<Option<TaskCore>> {
        let state = self.project.state();
        let read = |name: &str, origin| -> Result<_> {
            let text = state.read_text(name)?.filter(|text| !text.trim().is_empty());
            Ok(text.map(|text| TaskCore { text, path: state.path(name), origin }))
        };
        // A core that was written before any task was taken up may well be about this one.
        let is_on_task = |author: &Author| author.task.is_none() || author.task == reader.task;
        let current = read(layout::TASK_CORE, Origin::Unknown)?;
        let authorship: Authorship = self.user.read_note(&self.note_name());
        let author = current.as_ref().and_then(|core| authorship.of(&core.text));
        if let Some(author) = author.filter(|it| it.session == reader.session) {
            return Ok(current
                .filter(|_| is_on_task(author))
                .map(|core| TaskCore { origin: Origin::ThisSession, ..core }));
        }
        let archived: Option<Author> = self.user.read_note(&session_note_name(&reader.session));
        if archived.is_some_and(|it| is_on_task(&it))
            && let Some(own) = read(&archive_name(&reader.session), Origin::ThisSession)?
        {
            return Ok(Some(own));
        }
        let Some(author) = author else { return Ok(current) };
        let is_inherited = author.task.is_some()
            && author.task == reader.task
            && OpenSession::has_ended(self.user, &author.session);
        Ok(current
            .filter(|_| is_inherited)
            .map(|core| TaskCore { origin: Origin::EarlierSession, ..core }))
    }

    fn update(self, change: impl FnOnce(&mut Authorship, &str) -> Result<()>) -> Result<()> {
        // This also has git ignore the core before it exists.
        let _lock = self.project.state().lock(layout::TASK_CORE)?;
        let text = self.project.state().read_text(layout::TASK_CORE)?.unwrap_or_default();
        self.user.update_note(&self.note_name(), |authorship| change(authorship, &text))?
    }

    fn archive(
        self,
        authorship: &mut Authorship,
        text: &str,
        author: Option<Author>,
    ) -> Result<()> {
        if text.trim().is_empty() || !authorship.has_changed(text) {
            return Ok(());
        }
        let fingerprint = digest::fingerprint(text);
        let by_hand = format!("{}/by-hand-{fingerprint:016x}.md", layout::TASK_CORE_ARCHIVE);
        let name = author.as_ref().map_or(by_hand, |it| archive_name(&it.session));
        self.project.state().write(&name, Durability::Synced, text.as_bytes())?;
        if let Some(Author { session, .. }) = &author {
            self.user.update_note(&session_note_name(session), |noted: &mut Option<Author>| {
                noted.clone_from(&author);
            })?;
        }
        (authorship.fingerprint, authorship.author) = (Some(fingerprint), author);
        Ok(())
    }

    fn was_just_written(self) -> bool {
        let modified = self.project.state().modified(layout::TASK_CORE);
        modified.is_some_and(|at| jiff::Timestamp::now().duration_since(at).as_mins() < 10)
    }

    fn note_name(self) -> String {
        UserState::project_file(self.project, "task-core.json")
    }
}

fn archive_name(session: &SessionId) -> String {
    format!("{}/{session}.md", layout::TASK_CORE_ARCHIVE)
}

fn session_note_name(session: &SessionId) -> String {
    UserState::session_file(session, "task-core.json")
}
