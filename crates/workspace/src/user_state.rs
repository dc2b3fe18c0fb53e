//! Per-user state, outside any repository and readable by its owner alone.

use std::fs::DirBuilder;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err::{File, OpenOptions};
use runecho_exec::platform::DirBuilderExt;
use runecho_exec::platform::named::{FileExt, OpenOptionsExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::file::{Durability, Lock, PRIVATE_MODE, Replacement, if_present, open_locked};
use crate::log::{self, Rotation};
use crate::{Project, SessionId};

/// Everything in here is named after a session and expires.
const SESSIONS: &str = "sessions";

const LOGS: Rotation = Rotation { bytes: 4 << 20, generations: 5 };

#[derive(Debug, Clone)]
pub struct UserState {
    dir: PathBuf,
}

impl UserState {
    /// The folder of the sessions that still need a handoff.
    pub const OPEN_SESSIONS: &str = "open";

    /// What each day and task has cost. It expires like the sessions.
    pub const SPENDING: &str = "spending";
    /// What the guards have objected to, and the models that were changed.
    pub const AUDIT_LOG: &str = "safety-audit.jsonl";
    /// What is kept for each project and can be made again. It expires too.
    pub const PROJECTS: &str = "projects";
    pub(crate) const PERMITS: &str = "permits";
    pub(crate) const EXPIRING: [&str; 5] =
        [SESSIONS, Self::OPEN_SESSIONS, Self::SPENDING, Self::PROJECTS, Self::PERMITS];
    /// Files that are being written.
    pub(crate) const STAGING: &str = "staging";

    pub fn in_host_config(config_dir: &Path) -> Self {
        Self { dir: config_dir.join("hooks/.governor-state") }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// The name of one of a session's files.
    pub fn session_file(session: &SessionId, extension: &str) -> String {
        format!("{SESSIONS}/{session}.{extension}")
    }

    /// The name of one of a work tree's files.
    pub fn project_file(project: &Project, extension: &str) -> String {
        let root = project.root().as_os_str().as_encoded_bytes();
        format!("{}/{:016x}.{extension}", Self::PROJECTS, crate::digest::fingerprint(root))
    }

    /// A file in `folder` that a project's worktrees share, and that never expires.
    pub fn repository_file(folder: &str, project: &Project, extension: &str) -> String {
        let root = project.main_root().as_os_str().as_encoded_bytes();
        format!("{folder}/{}.{extension}", crate::digest::hex(root))
    }

    /// It says that the user turned domains on here, so that no stash or checkout turns them off.
    pub fn domains_marker(project: &Project) -> String {
        Self::repository_file("gates", project, "on")
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(if_present(fs_err::read(self.path(name)))?)
    }

    /// What [`Self::update_note`] stored. If that is missing or damaged, it starts afresh.
    pub fn read_note<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        self.try_read_note(name).ok().flatten().unwrap_or_default()
    }

    /// What [`Self::update_note`] stored, if anything. A damaged file is an error.
    pub fn try_read_note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(file) = if_present(File::open(self.path(name)))? else { return Ok(None) };
        file.lock_shared()?;
        let note = serde_json::from_str(&io::read_to_string(file)?);
        note.map(Some).with_context(|| format!("{} is damaged", self.path(name).display()))
    }

    /// The sessions that have a file with this `extension`.
    pub fn sessions_with_file(&self, extension: &str) -> Result<Vec<SessionId>> {
        let suffix = format!(".{extension}");
        let mut sessions = Vec::new();
        for entry in if_present(fs_err::read_dir(self.path(SESSIONS)))?.into_iter().flatten() {
            if let Some(id) = entry?.file_name().to_string_lossy().strip_suffix(&suffix) {
                sessions.extend(id.parse());
            }
        }
        Ok(sessions)
    }

    /// Whether this process can write here. Inside a host's sandbox it cannot.
    pub fn is_writable(&self) -> bool {
        let staging = self.path(Self::STAGING);
        make_folder(&staging).is_ok() && tempfile::tempfile_in(staging).is_ok()
    }

    /// Changes a small file in place, under its lock and in one write. Renaming a new one over it
    /// would make ext4 start writing to the disk, which takes as long as the rest of a hook.
    pub fn update_note<T: DeserializeOwned + Serialize + Default, R>(
        &self,
        name: &str,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        let path = self.writable(name)?;
        let mut file = open_locked(|| open_in_place(&path))?;
        let mut old = Vec::new();
        file.read_to_end(&mut old)?;
        let mut note = serde_json::from_slice(&old).unwrap_or_default();
        let result = change(&mut note);
        let new = serde_json::to_vec(&note)?;
        if new != old.trim_ascii_end() {
            overwrite(&file, old.len(), new)?;
        }
        Ok(result)
    }

    /// Replaces a file in the same way, for a caller that holds a lock on it and can rebuild it.
    pub fn overwrite_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let file = open_in_place(&self.writable(name)?)?;
        Ok(overwrite(&file, file.metadata()?.len().try_into()?, serde_json::to_vec(value)?)?)
    }

    pub fn write_json(
        &self,
        name: &str,
        durability: Durability,
        value: &impl Serialize,
    ) -> Result<()> {
        self.stream(name, durability, |out| Ok(serde_json::to_writer(out, value)?))
    }

    pub fn stream(
        &self,
        name: &str,
        durability: Durability,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.writable(name)?;
        let staging = &self.path(Self::STAGING);
        make_folder(staging)?;
        Replacement { staging, mode: PRIVATE_MODE, durability }.stream(&path, fill)
    }

    /// Appends to a log that is bounded by its size and never by its age.
    pub fn log(&self, name: &str, record: &impl Serialize) -> Result<()> {
        log::append(&self.writable(name)?, PRIVATE_MODE, Some(LOGS), record)
    }

    pub fn recent<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        log::recent(&self.path(name))
    }

    /// The path of `name`, which exists from now on, for a library that would create it for all to read.
    pub fn private_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.writable(name)?;
        OpenOptions::new().create(true).append(true).mode(PRIVATE_MODE).open(&path)?;
        Ok(path)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        Ok(if_present(fs_err::remove_file(self.path(name))).map(drop)?)
    }

    pub fn lock(&self, name: &str) -> Result<Lock> {
        Lock::acquire(&self.writable(name)?, PRIVATE_MODE)
    }

    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.writable(name)?, PRIVATE_MODE)
    }

    /// True the first time that a session asks about `topic`. If that cannot be remembered it is
    /// false, since silence is better than nagging.
    pub fn is_first_mention(&self, session: &SessionId, topic: &str) -> bool {
        self.writable(&mention(session, topic)).is_ok_and(|path| {
            OpenOptions::new().write(true).create_new(true).mode(PRIVATE_MODE).open(path).is_ok()
        })
    }

    pub fn was_mentioned(&self, session: &SessionId, topic: &str) -> bool {
        self.path(&mention(session, topic)).exists()
    }

    fn writable(&self, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        make_folder(path.parent().unwrap_or(&self.dir))?;
        Ok(path)
    }
}

fn mention(session: &SessionId, topic: &str) -> String {
    UserState::session_file(session, &format!("told-{:x}", crate::digest::fingerprint(topic)))
}

fn make_folder(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| format!("cannot create {}", path.display()))
}

fn open_in_place(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .mode(PRIVATE_MODE)
        .open(path)
}

/// Room is claimed with blanks first, so that a full disk leaves the old JSON whole.
fn overwrite(file: &File, old_length: usize, mut json: Vec<u8>) -> io::Result<()> {
    json.resize(json.len().max(old_length), b' ');
    file.write_all_at(&vec![b' '; json.len() - old_length], old_length as u64)?;
    file.write_all_at(&json, 0)
}
