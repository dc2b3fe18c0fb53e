//! What only a project with domains gets: the data guard and the skills, both kept out of git.

use std::path::PathBuf;

use anyhow::{Context, Result};
use runecho_hook::Hook;
use runecho_workspace::Project;
use runecho_workspace::config::Environment;

use crate::install::host::HostConfig;
use crate::install::plan::{entries_for, open_file};
use crate::install::settings_file::Entry;
use crate::install::{Hosts, Plan, shipped};

const FOLDER: &str = ".claude";
/// The entry names this machine's wrapper, so it is not for the settings that a team shares.
const SETTINGS: &str = "settings.local.json";

/// Adds all that to `project`, or takes it out.
pub fn set_up(env: &Environment, project: &Project, is_wanted: bool) -> Result<Vec<String>> {
    let (host, dir) = (HostConfig::of(env)?, project.root().join(FOLDER));
    let folders =
        ["", SETTINGS, "skills"].map(|name| dir.join(name).components().collect::<PathBuf>());
    if let Some(link) = folders.iter().find(|path| path.is_symlink()) {
        anyhow::bail!(
            "{} is a link, which RunEcho does not write through; put the real one there",
            link.display()
        );
    }
    let (path, text, settings) = open_file(dir.join(SETTINGS))?;
    let (mut plan, before) = (Plan::in_folder(&dir, Some((path, text))), settings.entries());
    // opencode's plugin needs no entry.
    let has_entry = is_wanted && Hosts::installed(env) != Hosts::Opencode;
    settings.replace(is_data_guard, &if has_entry { entries(&host)? } else { Vec::new() });
    plan.write_settings(&before, &settings);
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
fn entries(host: &HostConfig<'_>) -> Result<Vec<Entry>> {
    let tolerant = |entry: Entry| {
        let script = entry.command.strip_prefix("bash ").context("a wrapper is run by bash")?;
        Ok(Entry { command: format!("[ ! -f {script} ] || exec bash {script}"), ..entry })
    };
    entries_for(host, Hook::DataGuard)?.into_iter().map(tolerant).collect()
}

fn is_data_guard(entry: &Entry) -> bool {
    entry.command.starts_with("[ ! -f ") && entry.command.contains("data-guard.sh")
}
