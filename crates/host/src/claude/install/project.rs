//! What only a project with domains gets: the data guard and the skills, both kept out of git.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::{HostFacts, Workspace, file};

use super::FoundSettings;
use crate::Hook;
use crate::claude::ClaudeCode;
use crate::claude::install::config_folder::HostConfig;
use crate::claude::install::entries_for;
use crate::install::hooks_file::HookEntry;
use crate::install::{Plan, shipped};

const FOLDER: &str = ".claude";
/// The entry names this machine's wrapper, so it is not for the settings that a team shares.
const SETTINGS: &str = "settings.local.json";

/// Adds all that to the project, or takes it out. Returns what was passed over.
pub fn set_up_domains(workspace: &Workspace, is_wanted: bool) -> Result<Vec<String>> {
    let (env, project) = (workspace.env(), workspace.project());
    let (host, dir) = (HostConfig::of(env)?, project.root().join(FOLDER));
    let folders =
        ["", SETTINGS, "skills"].map(|name| dir.join(name).components().collect::<PathBuf>());
    if let Some(link) = folders.iter().find(|path| path.is_symlink()) {
        anyhow::bail!(
            "{} is a link, which RunEcho does not write through; put the real one there",
            link.display()
        );
    }
    let found = FoundSettings::open_at(dir.join(SETTINGS))?;
    let (mut plan, settings) = (Plan::in_folder(&dir), &found.contents);
    plan.depend_on(&found.path, found.text.as_deref());
    let before = settings.entries();
    // Other hosts read the skills too, and need no entry.
    let is_used = ClaudeCode.is_installed(env) || !env.hosts.iter().any(|it| it.is_installed(env));
    let has_entry = is_wanted && is_used;
    settings.replace(is_data_guard, &if has_entry { entries(&host)? } else { Vec::new() });
    found.write(&before, &mut plan);
    if is_wanted {
        let names = shipped::DOMAIN_SKILLS.iter().map(|(name, _)| *name).chain([SETTINGS]);
        runecho_workspace::exclude_from_git(
            project.root(),
            names.map(|name| format!("{FOLDER}/{name}")),
        )?;
        shipped::plan_files(&dir, shipped::DOMAIN_SKILLS.iter().copied(), &mut plan);
    } else {
        shipped::plan_removal(&dir, shipped::DOMAIN_SKILLS.iter().copied(), &mut plan);
    }
    plan.apply().map(|()| plan.passed_over)
}

/// Uninstalling cannot find the projects that have this entry, so it must outlive its wrapper quietly.
fn entries(host: &HostConfig<'_>) -> Result<Vec<HookEntry>> {
    let tolerant = |entry: HookEntry| {
        let script = &entry.command;
        HookEntry { command: format!("[ ! -f {script} ] || exec {script}"), ..entry }
    };
    Ok(entries_for(host, Hook::DataGuard)?.into_iter().map(tolerant).collect())
}

fn is_data_guard(entry: &HookEntry) -> bool {
    entry.command.starts_with("[ ! -f ") && entry.command.contains("data-guard.sh")
}

/// Returns whether a host that is started in `folder` runs the data guard.
pub(crate) fn has_data_guard(folder: &Path) -> bool {
    let settings = file::read_text(&folder.join(FOLDER).join(SETTINGS));
    settings.ok().flatten().is_some_and(|text| text.contains(Hook::DataGuard.name()))
}
