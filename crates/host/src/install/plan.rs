//! What installing or uninstalling would change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_exec::platform::PermissionsExt;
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
    /// What only the user can do, once the changes are made.
    pub users_steps: Vec<String>,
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
        let mut plan = Self::in_folder(&hosts.first().unwrap_or(&HOSTS[0]).skills_home(env)?);
        for host in hosts {
            host.plan_install(env, extras, &mut plan)?;
        }
        for folder in skills_homes(env, hosts)? {
            shipped::plan_skills(env, &folder, &mut plan);
        }
        Ok(plan)
    }

    /// Plans to bring the hosts that have an ordinary install in line with this version and the settings.
    pub fn renewal(env: &Environment) -> Result<Self> {
        let mut hosts = HOSTS.to_vec();
        hosts.retain(|host| host.is_installed(env));
        Self::install(env, &hosts, Extras::default())
    }

    /// Plans to take RunEcho out of `hosts`. Skills stay as long as a host that reads them has RunEcho.
    pub fn uninstall(env: &Environment, hosts: &[&dyn Host]) -> Result<Self> {
        let mut plan = Self::in_folder(&hosts.first().unwrap_or(&HOSTS[0]).skills_home(env)?);
        let mut staying = HOSTS.to_vec();
        for host in hosts {
            host.plan_uninstall(env, &mut plan)?;
            staying.retain(|other| other.profile().name != host.profile().name);
        }
        staying.retain(|host| host.is_installed(env));
        for folder in skills_homes(env, hosts)?.difference(&skills_homes(env, &staying)?) {
            shipped::plan_removal(folder, shipped::skills(), &mut plan);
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
            users_steps: Vec::new(),
            found_texts: Vec::new(),
        }
    }

    /// Plans to write the script at `path`, unless it has this `text` and can be run.
    pub(crate) fn write_wrapper(&mut self, path: PathBuf, text: String) {
        let is_current = fs_err::read(&path).is_ok_and(|found| found == text.as_bytes());
        let is_executable = path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
        if !is_current || !is_executable {
            self.actions.push(Action::WriteWrapper { path, text });
        }
    }

    /// Notes that the plan holds only while the file at `path` has this `text`.
    pub(crate) fn depend_on(&mut self, path: &Path, text: Option<&str>) {
        self.found_texts.push((path.to_owned(), text.map(str::to_owned)));
    }
}

fn skills_homes(env: &Environment, hosts: &[&dyn Host]) -> Result<BTreeSet<PathBuf>> {
    hosts.iter().map(|host| host.skills_home(env)).collect()
}

/// Reads a file that is to be edited. It is not decoded, since an edit keeps every other byte.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let bytes = file::read_bytes(path, MAX_TEXT_BYTES)?;
    bytes.map(String::from_utf8).transpose().context("not UTF-8 text; save the file as UTF-8")
}

/// Returns the file that `path` stands for, so that a link into the user's dotfiles stays a link.
pub(crate) fn behind_link(path: &Path) -> PathBuf {
    match fs_err::read_link(path) {
        Ok(target) => path.canonicalize().unwrap_or_else(|_| path.with_file_name("").join(target)),
        Err(_) => path.to_owned(),
    }
}

/// Returns the words for a file that cannot be edited.
pub(crate) fn left_untouched(path: &Path) -> String {
    format!("{} was left untouched; fix it and try again", path.display())
}

/// Returns `path` as one word of a shell command.
pub(crate) fn quote(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("{} is not UTF-8; choose another folder", path.display()))?;
    Ok(shlex::try_quote(text)?.into_owned())
}
