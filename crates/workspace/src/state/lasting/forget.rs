//! Removes sessions from every `.ai/` of a project, from its lasting copy, and from the per-user state.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use runecho_exec::git::layout::WorkTree;
use serde_json::Value;

use super::LastingCopy;
use super::work_tree::{Listing, list, session_of};
use crate::file::{self, Durability, PRIVATE_MODE, Replacement, if_present};
use crate::folder_id::folder_id;
use crate::layout::{self, LASTING_LOGS};
use crate::state::catalog::Folder;
use crate::state::{ProjectFile, SessionFile, UserFile};
use crate::{AiDir, Lock, Project, SessionId, digest, log};

/// The folders in which a file's name has its session's id.
const NAMED_AFTER_SESSIONS: [&str; 5] = [
    layout::HANDOFF_ARCHIVE,
    layout::TASK_CORE_ARCHIVE,
    layout::VERIFY_OUTPUT,
    layout::PRIVATE,
    layout::SCRATCH,
];

/// What goes with a whole project, beside its logs. The rest of `private/` is evidence or the user's own.
const OF_WHOLE_PROJECT: [&str; 11] = [
    layout::HANDOFF,
    layout::HANDOFF_ARCHIVE,
    layout::TASK_CORE,
    layout::TASK_CORE_ARCHIVE,
    layout::PRIVATE_HANDOFFS,
    layout::PRIVATE_TASK_CORES,
    layout::VERIFY_OUTPUT,
    layout::LOOP_PATCHES,
    layout::BRIDGE,
    layout::CHECKPOINT,
    layout::CHURN,
];

/// Every place where one project's sessions are stored. The lasting copy is locked meanwhile.
#[derive(Debug)]
pub struct Forgetting {
    copy: LastingCopy,
    work_trees: Vec<Project>,
    /// Every place where a work tree has been. Indexes in the per-user state are named after these.
    roots: BTreeSet<PathBuf>,
    /// The folders of its lasting copy, and of those that earlier projects at this path have left.
    copies: Vec<PathBuf>,
    _lock: Lock,
}

/// What was removed.
#[derive(Debug, Default)]
pub struct Removals {
    pub files: BTreeSet<PathBuf>,
    /// The logs and lists that have lost entries.
    pub shortened: BTreeSet<PathBuf>,
}

impl LastingCopy {
    /// Gathers the project's records, so that none is left to come back from a copy.
    pub fn begin_forgetting(&self) -> Result<Forgetting> {
        let main_root = self.project.main_root();
        let mut roots = BTreeSet::from([main_root.to_owned(), self.project.root().to_owned()]);
        roots.extend(WorkTree::at(main_root).iter().flat_map(WorkTree::linked_tops));
        roots.extend(self.contents()?.roots.iter().map(|root| root.get().to_owned()));
        let mut work_trees: Vec<_> = roots.iter().filter_map(|it| Project::at(it).ok()).collect();
        work_trees.retain(|it| it.id().as_ref() == Some(&self.project_id));
        for project in &work_trees {
            ensure!(
                !project.ai_dir().has_stand_in(),
                "a stash holds the records of {}, and would bring them back; pop or drop it first",
                project.root().display()
            );
            Self { project: project.clone(), ..self.clone() }.synchronize()?;
        }
        // An empty folder stands for the deleted project at its path. One that has moved may still live.
        let is_empty_folder =
            fs_err::read_dir(main_root)?.flatten().all(|it| it.file_name() == layout::AI_DIR);
        let (lock, mut copies) = (self.lock()?, Vec::new());
        for project_id in self.state.names_in(Folder::Records)? {
            let other = Self { project_id, ..self.clone() };
            let known = other.contents()?.work_trees;
            // A folder gets another project's id when `git init` is run in it.
            let is_same_folder = folder_id(main_root).is_some_and(|id| known.contains_key(&id));
            let was_here = known.values().any(|it| it.root.get() == main_root);
            if other.project_id == self.project_id || is_same_folder || was_here && is_empty_folder
            {
                copies.push(other.file("").path().to_owned());
            }
        }
        Ok(Forgetting { copy: self.clone(), work_trees, roots, copies, _lock: lock })
    }
}

impl Forgetting {
    pub fn work_trees(&self) -> &[Project] {
        &self.work_trees
    }

    /// Returns the sessions that have left a handoff, a task core, a line in a log or a job.
    pub fn sessions(&self) -> Result<BTreeSet<String>> {
        let mut sessions = BTreeSet::new();
        for folder in self.folders()? {
            for name in logs() {
                sessions.extend(
                    log::lines(&log::whole(&folder.readable(name)?)?).filter_map(session_of),
                );
            }
            let archives = [
                layout::HANDOFF_ARCHIVE,
                layout::TASK_CORE_ARCHIVE,
                layout::PRIVATE_HANDOFFS,
                layout::PRIVATE_TASK_CORES,
            ];
            for archive in archives {
                let files = files_in(&folder, archive)?;
                let stems = files.iter().filter_map(|path| path.file_stem()?.to_str());
                sessions.extend(stems.filter(|it| !it.starts_with("by-hand-")).map(str::to_owned));
            }
        }
        // A session that did nothing has no record, but the names of its jobs end in its work tree's key.
        let keys: Vec<_> = self.work_trees.iter().map(|it| key_of(it.root())).collect();
        for name in self.copy.state.names_in(Folder::Jobs)? {
            let start = keys.iter().find_map(|key| name.split_once(key.as_str())).map(|it| it.0);
            sessions
                .extend(start.and_then(|it| it.rsplit_once('.')).map(|(id, _job)| id.to_owned()));
        }
        sessions.remove(SessionId::unknown().as_str());
        Ok(sessions)
    }

    /// Removes what the project has of `session`. `is_its_handoff` is asked about a handoff's text.
    pub fn remove_from_project(
        &self,
        session: &SessionId,
        is_its_handoff: impl Fn(&str) -> bool,
        removals: &mut Removals,
    ) -> Result<()> {
        let (state, id) = (&self.copy.state, session.as_str());
        let mut handoffs: Vec<_> = (state.sessions_with(SessionFile::HandoffAtStart)?.iter())
            .map(|other| state.session_file(other, SessionFile::HandoffAtStart).path().to_owned())
            .collect();
        // A session's end rewrites these logs under their locks.
        let records = self.copy.project.records();
        let _locks = layout::ONE_LINE_PER_SESSION
            .iter()
            .map(|name| records.lock(name))
            .collect::<Result<Vec<_>>>()?;
        for folder in self.folders()? {
            handoffs.extend(folder.readable(layout::HANDOFF));
            let archived = files_in(&folder, layout::HANDOFF_ARCHIVE)?;
            handoffs
                .extend(archived.into_iter().filter(|path| name_of(path).starts_with("by-hand-")));
            remove_from_folder(&folder, id, removals)?;
        }
        for path in handoffs {
            if file::read_text(&path)?.is_some_and(|text| is_its_handoff(&text)) {
                removals.remove(&path)?;
            }
        }
        for project in self.roots.iter().map(|root| Project::none(root)) {
            for kind in [
                ProjectFile::TaskCoreAuthors,
                ProjectFile::DecisionQueue,
                ProjectFile::GitHubCheckpoints,
                ProjectFile::AuditLoopRun,
            ] {
                removals.remove_entries(state.project_file(&project, kind).path(), id)?;
            }
        }
        Ok(())
    }

    /// Removes all that the project has of its sessions, and its lasting copy.
    pub fn remove_project(&self, removals: &mut Removals) -> Result<()> {
        for project in &self.work_trees {
            let folder = project.ai_dir();
            for path in logs().chain(OF_WHOLE_PROJECT).flat_map(|name| folder.readable(name)) {
                removals.remove(&path)?;
            }
            for path in files_in(folder, layout::PRIVATE)? {
                if path.extension().is_some_and(|it| it == "log") && is_verify_output(&path) {
                    removals.remove(&path)?;
                }
            }
            for path in files_in(folder, layout::SCRATCH)? {
                if ["errands-", "otlp-"].iter().any(|start| name_of(&path).starts_with(start)) {
                    removals.remove(&path)?;
                }
            }
        }
        for path in files_below(&self.copy.state.folder(Folder::Projects))? {
            let is_of = |root: &PathBuf| name_of(&path).starts_with(&key_of(root));
            // The held rules are the user's settings, and no record.
            let is_rule =
                ["scope-lock.json", "settings-held"].iter().any(|it| name_of(&path).ends_with(it));
            if self.roots.iter().any(is_of) && !is_rule {
                removals.remove(&path)?;
            }
        }
        for root in &self.roots {
            let steps = self.copy.state.project_file(&Project::none(root), ProjectFile::Steps(""));
            removals.remove(steps.path())?;
        }
        self.copies.iter().try_for_each(|copy| removals.remove(copy))
    }

    /// Removes the per-user files and audit lines of `sessions`, and the caches that may quote them.
    pub fn remove_from_user_state(
        &self,
        sessions: &[SessionId],
        removals: &mut Removals,
    ) -> Result<()> {
        let state = &self.copy.state;
        let ids: BTreeSet<_> = sessions.iter().map(SessionId::as_str).collect();
        for session in sessions {
            // A damaged day's account is rebuilt from the sessions' accounts, so the amounts stay, with no name.
            let _lock = state.user_file(UserFile::AccountChange).lock()?;
            let nameless = digest::fingerprint(format!("{session} {}", jiff::Timestamp::now()));
            let nameless: SessionId = format!("forgotten-{nameless:016x}").parse()?;
            let [from, to] =
                [session, &nameless].map(|id| state.session_file(id, SessionFile::Account));
            if_present(fs_err::rename(from.path(), to.path()))?;
            removals.remove(state.session_file(session, SessionFile::GoReleaseTurns).path())?;
        }
        for folder in [Folder::OpenSessions, Folder::Jobs, Folder::Sessions] {
            for path in files_below(&state.folder(folder))? {
                let name = name_of(&path);
                if name.match_indices('.').any(|(end, _)| ids.contains(&name[..end])) {
                    removals.remove(&path)?;
                }
            }
        }
        for path in files_below(&state.folder(Folder::ApprovalRequests))? {
            ids.iter().try_for_each(|id| removals.remove_entries(&path, id))?;
        }
        for path in state.user_file(UserFile::AuditLog).generations() {
            removals.remove_lines(&path, |line| {
                session_of(line).is_some_and(|it| ids.contains(&*it))
            })?;
        }
        let indexes = self
            .roots
            .iter()
            .map(|root| state.project_file(&Project::none(root), ProjectFile::SearchIndex));
        for database in indexes.chain([state.user_file(UserFile::ResultCache)]) {
            for ending in ["", "-journal", "-wal", "-shm"] {
                let mut path = database.path().as_os_str().to_owned();
                path.push(ending);
                removals.remove(path.as_ref())?;
            }
        }
        Ok(())
    }

    /// Returns each work tree's `.ai/`, and each that is in a lasting copy.
    fn folders(&self) -> Result<Vec<AiDir>> {
        let mut folders: Vec<_> = self.work_trees.iter().map(|it| it.ai_dir().clone()).collect();
        for copy in &self.copies {
            for part in fs_err::read_dir(copy)? {
                let part = part?.path();
                if part.is_dir() {
                    folders.push(AiDir::with_stand_in(&part, None));
                }
            }
        }
        Ok(folders)
    }
}

impl Removals {
    /// Removes the file or folder at `path`, if there is one.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        let Some(found) = if_present(fs_err::symlink_metadata(path))? else { return Ok(()) };
        if found.is_dir() { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) }?;
        self.files.insert(path.to_owned());
        Ok(())
    }

    fn remove_lines(&mut self, path: &Path, is_unwanted: impl Fn(&[u8]) -> bool) -> Result<()> {
        if log::lines(&log::whole(path)?).any(&is_unwanted) {
            log::rewrite(path, beside(path), |old| {
                log::join(log::lines(old).filter(|line| !is_unwanted(line)))
            })?;
            self.shortened.insert(path.to_owned());
        }
        Ok(())
    }

    /// Removes the entries of a JSON file that name `id`, or the file if it is about that session.
    fn remove_entries(&mut self, path: &Path, id: &str) -> Result<()> {
        let bytes = if_present(fs_err::read(path))?;
        let Some(old) = bytes.and_then(|it| serde_json::from_slice::<Value>(&it).ok()) else {
            return Ok(());
        };
        if is_about(&old, id) {
            return self.remove(path);
        }
        let mut new = old.clone();
        prune(&mut new, id);
        if new != old {
            beside(path).write(path, &serde_json::to_vec(&new)?)?;
            self.shortened.insert(path.to_owned());
        }
        Ok(())
    }
}

/// Removes the session `id` from one `.ai/`, but for the current handoff.
fn remove_from_folder(folder: &AiDir, id: &str, removals: &mut Removals) -> Result<()> {
    let current_core = folder.readable(layout::TASK_CORE)?;
    for archive in [layout::TASK_CORE_ARCHIVE, layout::PRIVATE_TASK_CORES] {
        let Ok(own) = folder.readable(&format!("{archive}/{id}.md")) else { continue };
        let own = file::read_text(&own)?;
        if own.is_some() && own == file::read_text(&current_core)? {
            removals.remove(&current_core)?;
        }
    }
    let runs = folder.all::<Value>(layout::LOOP_RUNS)?;
    for run in runs.iter().filter(|run| is_about(run, id)).filter_map(|run| run["id"].as_str()) {
        for patch in files_in(folder, layout::LOOP_PATCHES)? {
            if name_of(&patch).starts_with(&format!("{run}-")) {
                removals.remove(&patch)?;
            }
        }
    }
    for name in NAMED_AFTER_SESSIONS {
        for path in files_in(folder, name)? {
            if is_named_after(&path, id) {
                removals.remove(&path)?;
            } else if name == layout::SCRATCH && name_of(&path).starts_with("otlp-") {
                removals.remove_entries(&path, id)?;
            }
        }
    }
    removals.remove_entries(&folder.readable(layout::CHECKPOINT)?, id)?;
    for name in logs() {
        removals.remove_lines(&folder.readable(name)?, |line| {
            session_of(line).as_deref() == Some(id)
        })?;
    }
    Ok(())
}

/// Returns whether `path` is `ID.md` in an archive, the output of a verify run, or a list of errands.
fn is_named_after(path: &Path, id: &str) -> bool {
    let (name, parent) = (name_of(path), name_of(path.parent().unwrap_or(path)));
    if [layout::HANDOFF_ARCHIVE, layout::TASK_CORE_ARCHIVE].contains(&parent) {
        return name == format!("{id}.md");
    }
    if parent == layout::SCRATCH {
        return name.starts_with("errands-") && name.ends_with(&format!("-{id}.jsonl"));
    }
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let run =
        if is_verify_output(path) { stem.rsplit_once('-').map_or(stem, |it| it.0) } else { stem };
    let is_of_session = |run: &str| run.split_once('-').is_some_and(|(_, session)| session == id);
    match parent {
        layout::VERIFY_OUTPUT => is_of_session(stem) || is_of_session(run),
        layout::PRIVATE => is_verify_output(path) && is_of_session(run),
        _ => false,
    }
}

/// Returns whether a file's name ends in the twelve digits of a hash, as `TASK-SESSION-HASH.log` does.
fn is_verify_output(path: &Path) -> bool {
    let hash = path.file_stem().and_then(|stem| Some(stem.to_str()?.rsplit_once('-')?.1));
    hash.is_some_and(|it| it.len() == 12 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_about(value: &Value, id: &str) -> bool {
    value["session_id"] == id || value["session"] == id
}

/// Removes the items and fields of `value` that are about the session `id`. An item may be a pair.
fn prune(value: &mut Value, id: &str) {
    let is_unwanted = |item: &Value| {
        is_about(item, id)
            || item
                .as_array()
                .is_some_and(|pair| pair.iter().any(|it| it == id || is_about(it, id)))
    };
    match value {
        Value::Array(items) => items.retain(|item| !is_unwanted(item)),
        Value::Object(fields) => {
            fields.retain(|key, field| key != id && !is_about(field, id));
            fields.values_mut().for_each(|field| prune(field, id));
        }
        _ => {}
    }
}

fn logs() -> impl Iterator<Item = &'static str> {
    LASTING_LOGS.iter().copied().chain([layout::HOOK_RUNS, "hooks.jsonl.1"])
}

/// Returns the files below `name`. RunEcho writes through no link, so it has none behind one.
fn files_in(folder: &AiDir, name: &str) -> Result<Vec<PathBuf>> {
    folder.readable(name).map_or(Ok(Vec::new()), |path| files_below(&path))
}

fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut listing = Listing::new();
    list(folder, ".", &mut listing)?;
    Ok(listing.into_keys().map(|name| folder.join(name).components().collect()).collect())
}

/// Returns what stands for the work tree at `root` in the names of per-user files.
fn key_of(root: &Path) -> String {
    format!("{:016x}", digest::fingerprint(root.as_os_str().as_encoded_bytes()))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn beside(path: &Path) -> Replacement<'_> {
    Replacement {
        staging: path.parent().unwrap_or(path),
        mode: PRIVATE_MODE,
        durability: Durability::Synced,
    }
}
