//! `.ai/task-core.md`, the agent's note to itself, and whose it is.
//!
//! A work tree has one such file and may have several sessions. So each session's is copied to the
//! archive as soon as it is written, and its author is noted outside the repository.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::{self, Listing};
use runecho_workspace::state::{ProjectFile, SessionFile, StateFile};
use runecho_workspace::{Durability, Project, SessionId, State, Workspace, digest, layout};
use serde::{Deserialize, Serialize};

use crate::OpenSession;

const REMEMBERED_TEXTS: usize = 32;
const GIT_PATIENCE: Duration = Duration::from_millis(500);

/// The task cores of one work tree.
#[derive(Debug, Clone, Copy)]
pub struct TaskCores<'a> {
    project: &'a Project,
    state: &'a State,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub session: SessionId,
    pub task: Option<String>,
    /// Whether its work is private, so that its core is for no other session's model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
}

#[derive(Debug, Clone)]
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
    /// No hook saw the core being written.
    Unknown,
}

/// Who has written in a work tree.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Authorship {
    /// The author of each text by its fingerprint, the latest last.
    texts: Vec<(u64, Author)>,
    /// The author of the text that was last seen in the file. A person's correction leaves the core theirs.
    last_seen: Option<Author>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct SessionNote {
    /// The session as it was when its core was archived.
    author: Option<Author>,
    /// The fingerprint of the file before a call that may change it.
    before: Option<u64>,
}

impl Authorship {
    fn of(&self, text: &str) -> Option<&Author> {
        self.texts.iter().rfind(|(known, _)| *known == fingerprint(text)).map(|(_, author)| author)
    }
}

impl<'a> TaskCores<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { project: workspace.project(), state: workspace.state() }
    }

    /// Keeps the present text, before a call of `author`'s that may write the core. `replacement` is the
    /// new text, if the call says.
    pub fn before_call(self, author: &Author, replacement: Option<&str>) -> Result<()> {
        self.update(|authorship, present| {
            if authorship.of(present).is_none() && !present.trim().is_empty() {
                let name = format!(
                    "{}/by-hand-{:016x}.md",
                    layout::TASK_CORE_ARCHIVE,
                    fingerprint(present)
                );
                self.project.ai_dir().write(&name, Durability::Synced, present.as_bytes())?;
            }
            match replacement {
                Some(text) => self.credit(authorship, text, author),
                None => {
                    self.update_session(author, |note| note.before = Some(fingerprint(present)))
                }
            }
        })
    }

    /// Notes the core's author after such a call. A text is `author`'s if it is new since then, and nobody
    /// else's.
    pub fn after_call(self, author: &Author) -> Result<()> {
        self.update(|authorship, present| {
            let before = self.update_session(author, |note| note.before.take())?;
            if before.is_some_and(|it| it != fingerprint(present))
                && authorship.of(present).is_none()
            {
                self.credit(authorship, present, author)?;
            }
            authorship.last_seen = authorship.of(present).cloned().or(authorship.last_seen.take());
            Ok(())
        })
    }

    /// The core that `reader` may work from: its own or, with none, one that is nobody else's.
    pub fn of(self, reader: &Author) -> Result<Option<TaskCore>> {
        let ai_dir = self.project.ai_dir();
        let read = |name: &str, origin| -> Result<_> {
            let text = ai_dir.read_text(name)?.filter(|text| !text.trim().is_empty());
            Ok(text.map(|text| TaskCore { text, path: ai_dir.path(name), origin }))
        };
        // A core that was written before any task was taken up may well be about this one.
        let is_own = |author: &Author| {
            author.session == reader.session
                && (author.task.is_none() || author.task == reader.task)
        };
        let authorship: Authorship = self.authorship_file().read_cache();
        let current = read(layout::TASK_CORE, Origin::Unknown)?
            .filter(|core| authorship.of(&core.text).is_some() || !self.is_tracked());
        let author = current
            .as_ref()
            .and_then(|core| authorship.of(&core.text).or(authorship.last_seen.as_ref()));
        let note: SessionNote =
            self.state.session_file(&reader.session, SessionFile::TaskCore).read_cache();
        let with_origin = |origin| current.clone().map(|core| TaskCore { origin, ..core });
        if author.is_some_and(is_own) {
            return Ok(with_origin(Origin::ThisSession));
        }
        if let Some(author) = note.author.as_ref().filter(|it| is_own(it))
            && let Some(own) = read(&archive_name(author), Origin::ThisSession)?
        {
            return Ok(Some(own));
        }
        let Some(author) = author else { return Ok(current) };
        let is_inherited = author.task.is_some()
            && author.task == reader.task
            && !author.is_private
            && OpenSession::has_ended(self.state, &author.session);
        Ok(if is_inherited { with_origin(Origin::EarlierSession) } else { None })
    }

    /// Removes the core if `session` wrote it during private work. Its copy is among the private files.
    pub fn withdraw_if_private(self, session: &SessionId) -> Result<()> {
        let ai_dir = self.project.ai_dir();
        let Some(text) = ai_dir.read_text(layout::TASK_CORE)? else { return Ok(()) };
        let authorship: Authorship = self.authorship_file().read_cache();
        if authorship.of(&text).is_some_and(|it| it.is_private && it.session == *session) {
            fs_err::remove_file(ai_dir.readable(layout::TASK_CORE)?)?;
        }
        Ok(())
    }

    fn update(self, change: impl FnOnce(&mut Authorship, &str) -> Result<()>) -> Result<()> {
        // This has git ignore the core before it exists, and afterwards closes it to other users.
        self.project.ai_dir().writable(layout::TASK_CORE)?;
        let _lock = self.project.ai_dir().lock(layout::TASK_CORE)?;
        let text = self.project.ai_dir().read_text(layout::TASK_CORE)?.unwrap_or_default();
        self.authorship_file().update(|authorship| change(authorship, &text))?
    }

    fn update_session<T>(
        self,
        author: &Author,
        change: impl FnOnce(&mut SessionNote) -> T,
    ) -> Result<T> {
        self.state.session_file(&author.session, SessionFile::TaskCore).update(change)
    }

    fn credit(self, authorship: &mut Authorship, text: &str, author: &Author) -> Result<()> {
        self.project.ai_dir().write(&archive_name(author), Durability::Synced, text.as_bytes())?;
        authorship.texts.push((fingerprint(text), author.clone()));
        authorship.texts.drain(..authorship.texts.len().saturating_sub(REMEMBERED_TEXTS));
        self.update_session(author, |note| note.author = Some(author.clone()))
    }

    /// Returns whether git tracks the core, in which case it came with the repository.
    fn is_tracked(self) -> bool {
        let path = format!("{}/{}", layout::AI_DIR, layout::TASK_CORE);
        let files = || {
            git::files_below(
                self.project.root(),
                &path,
                Listing::Tracked,
                Deadline::after(GIT_PATIENCE),
            )
        };
        self.project.is_in_git() && !files().is_ok_and(|files| files.is_empty())
    }

    fn authorship_file(self) -> StateFile {
        self.state.project_file(self.project, ProjectFile::TaskCoreAuthors)
    }
}

/// However its lines end.
fn fingerprint(text: &str) -> u64 {
    digest::fingerprint(text.trim().replace('\r', ""))
}

fn archive_name(author: &Author) -> String {
    let name = format!("{}/{}.md", layout::TASK_CORE_ARCHIVE, author.session);
    if author.is_private { format!("{}/{name}", layout::PRIVATE) } else { name }
}
