//! What installing or uninstalling would change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_workspace::file::{self, MAX_TEXT_BYTES};
use runecho_workspace::{Environment, Lock};

use super::{Action, shipped};
use crate::{HOSTS, Host};

/// The changes that bring the hosts' folders to the wanted state.
pub struct Plan {
    /// The folder that is locked while the plan is applied.
    folder: PathBuf,
    /// The changes, in an order that leaves a working set-up if it is cut short.
    pub actions: Vec<Action>,
    /// What is not installed, since the user has something of their own in its place.
    pub passed_over: Vec<String>,
    /// The files whose text the plan depends on, as it found them.
    found_texts: Vec<(PathBuf, Option<String>)>,
}

/// What is installed only on request. Once there, it stays until RunEcho is uninstalled.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extras {
    pub status_line: bool,
}

impl Plan {
    /// Plans to install RunEcho in `hosts`.
    pub fn install(env: &Environment, hosts: &[&dyn Host], extras: Extras) -> Result<Self> {
        let mut plan = Self::in_folder(&shipped::skills_home(env)?);
        for host in hosts {
            host.plan_install(env, extras, &mut plan)?;
        }
        shipped::plan_skills(env, &mut plan)?;
        Ok(plan)
    }

    /// Plans to take RunEcho out of `hosts`. The skills stay as long as any host has RunEcho.
    pub fn uninstall(env: &Environment, hosts: &[&dyn Host]) -> Result<Self> {
        let skills_home = &shipped::skills_home(env)?;
        let mut plan = Self::in_folder(skills_home);
        for host in hosts {
            host.plan_uninstall(env, &mut plan)?;
        }
        let is_leaving =
            |other: &dyn Host| hosts.iter().any(|it| it.profile().name == other.profile().name);
        if HOSTS.into_iter().all(|host| is_leaving(host) || !host.is_installed(env)) {
            shipped::plan_removal(skills_home, shipped::skills(), &mut plan);
        }
        Ok(plan)
    }

    /// Makes the changes, unless a file that they were planned for has changed meanwhile.
    pub fn apply(&self) -> Result<()> {
        if self.actions.is_empty() {
            return Ok(());
        }
        fs_err::create_dir_all(&self.folder)?;
        let _lock = Lock::on_folder(&self.folder)?;
        for (path, text) in &self.found_texts {
            ensure!(read(path)? == *text, "{} has just changed; run this again", path.display());
        }
        self.actions.iter().try_for_each(Action::apply)?;
        // This succeeds only if uninstalling has left the folder empty.
        let _ = std::fs::remove_dir(self.folder.join("hooks"));
        Ok(())
    }

    pub(crate) fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            actions: Vec::new(),
            passed_over: Vec::new(),
            found_texts: Vec::new(),
        }
    }

    /// Notes that the plan holds only while the file at `path` has this `text`.
    pub(crate) fn depend_on(&mut self, path: &Path, text: Option<&str>) {
        self.found_texts.push((path.to_owned(), text.map(str::to_owned)));
    }
}

/// Reads a file that is to be edited. It is not decoded, since an edit keeps every other byte.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let bytes = file::read_bytes(path, MAX_TEXT_BYTES)?;
    bytes.map(String::from_utf8).transpose().context("not UTF-8 text; save the file as UTF-8")
}
