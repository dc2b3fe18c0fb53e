//! The store of one work tree's steps.

use std::cmp::Reverse;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runecho_workspace::state::{Job, ProjectFile, StateFile};
use runecho_workspace::{Project, Workspace, file};

use super::version::{Unsaved, Version};
use super::{Step, version};

const STEPS_FOLDER: &str = "steps";
const MAX_BYTES_IN_PROJECT: u64 = 1 << 30;
/// A folder that is no project may hold anything, such as downloads.
const MAX_BYTES_ELSEWHERE: u64 = 128 << 20;

/// The record of one work tree. It lies in the per-user state.
#[derive(Clone)]
pub struct StepStore<'a> {
    workspace: &'a Workspace,
    /// The project or, outside one, a stand-in for the folder in which the host was started.
    project: Project,
}

impl<'a> StepStore<'a> {
    /// Returns the store of the workspace's work tree. The home folder and those above it have none.
    pub fn of(workspace: &'a Workspace) -> Option<Self> {
        let env = workspace.env();
        let project = match workspace.project().if_any() {
            Some(project) => project.clone(),
            None => Project::none(
                &env.host_project_dir.as_ref().unwrap_or(&env.cwd).canonicalize().ok()?,
            ),
        };
        let home = env.home.as_ref().and_then(|home| home.canonicalize().ok());
        let is_too_wide = project.root().parent().is_none()
            || home.is_some_and(|it| it.starts_with(project.root()));
        if is_too_wide { None } else { Some(Self { workspace, project }) }
    }

    /// Returns the store, unless the user does not want their work recorded.
    pub fn if_on(workspace: &'a Workspace) -> Option<Self> {
        if workspace.settings().undo.enabled { Self::of(workspace) } else { None }
    }

    /// Returns whether anything has been recorded.
    pub fn exists(&self) -> bool {
        self.calls_file().exists()
    }

    pub fn root(&self) -> &Path {
        self.project.root()
    }

    /// Returns the steps from the number `first` on, the newest first. Each is read when it is asked for.
    pub fn steps_since(&self, first: u64) -> Result<impl Iterator<Item = Result<Step>>> {
        let mut numbers = self.step_numbers()?;
        numbers.retain(|number| *number >= first);
        Ok(numbers.into_iter().filter_map(|number| self.step(number).transpose()))
    }

    pub fn step(&self, number: u64) -> Result<Option<Step>> {
        let file = self.step_file(number);
        let Some(bytes) = file.read_bytes()? else { return Ok(None) };
        serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged", file.path().display()))
    }

    /// Returns the files of the last listing whose contents are not saved, each with the reason.
    pub fn unsaved_files(&self) -> Result<Vec<(PathBuf, Unsaved)>> {
        Ok(self.read_index()?.map(|index| index.unsaved()).unwrap_or_default())
    }

    /// Returns the contents of `version`, if it is a file that was saved.
    pub fn contents(&self, version: Option<Version>) -> Result<Option<Vec<u8>>> {
        version.and_then(Version::file).map(|id| self.read_object(id)).transpose()
    }

    /// Returns the numbers of the steps, the newest first.
    pub(super) fn step_numbers(&self) -> Result<Vec<u64>> {
        let mut numbers: Vec<u64> = Vec::new();
        for entry in file::if_present(fs_err::read_dir(self.file(STEPS_FOLDER).path()))?
            .into_iter()
            .flatten()
        {
            let name = entry?.file_name();
            numbers
                .extend(name.to_str().and_then(|it| it.strip_suffix(".json")?.parse::<u64>().ok()));
        }
        numbers.sort_unstable_by_key(|number| Reverse(*number));
        Ok(numbers)
    }

    /// Saves `step`, after what is already stored under its number. A step with no changes is not kept.
    pub(super) fn extend_step(&self, mut step: Step) -> Result<Option<Step>> {
        if let Some(mut stored) = self.step(step.number)? {
            version::append(&mut stored.changes, step.changes);
            step.changes = stored.changes;
            step.overlaps.extend(stored.overlaps);
        }
        if step.changes.is_empty() {
            self.step_file(step.number).remove()?;
            return Ok(None);
        }
        self.step_file(step.number).replace(&step)?;
        Ok(Some(step))
    }

    /// Returns what is at `path` in the work tree, without following any link on the way.
    pub(super) fn metadata_at(&self, path: &Path) -> Option<Metadata> {
        let metadata = |path| self.root().join(path).symlink_metadata().ok();
        let mut folders = path.ancestors().skip(1);
        if folders.all(|folder| metadata(folder).is_some_and(|it| it.is_dir())) {
            metadata(path)
        } else {
            None
        }
    }

    /// Returns how much room the objects may take up.
    pub(super) fn max_bytes(&self) -> u64 {
        if self.project.if_any().is_some() { MAX_BYTES_IN_PROJECT } else { MAX_BYTES_ELSEWHERE }
    }

    /// Has a worker tend the store.
    pub(super) fn call_worker(&self) -> Result<()> {
        self.workspace.moved_to(self.project.clone()).jobs().submit(Job::TendSteps)
    }

    pub(super) fn workspace(&self) -> &'a Workspace {
        self.workspace
    }

    pub(super) fn step_file(&self, number: u64) -> StateFile {
        self.file(&format!("{STEPS_FOLDER}/{number}.json"))
    }

    pub(super) fn file(&self, name: &str) -> StateFile {
        self.workspace.state().project_file(&self.project, ProjectFile::Steps(name))
    }
}
