//! Installs RunEcho in Claude Code: the wrappers, their entries in `settings.json`, the agents and the MCP server.

mod backup;
mod checks;
mod config_folder;
mod lean;
mod mcp_entry;
mod project;
pub(crate) mod settings_file;
pub(crate) mod status_line;
mod switches;
mod trial;
mod wrappers;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_workspace::Environment;
use runecho_workspace::config::RoutingMode;

use self::config_folder::HostConfig;
use self::settings_file::SettingsFile;
use self::status_line::StatusLine;
use self::wrappers::Owner;
use super::registration::registrations;
use crate::Hook;
use crate::install::hooks_file::{HookEntry, describe};
use crate::install::shipped::{self, Files, embedded};
use crate::install::{Action, Extras, MCP_BINARY, Plan, plan};

pub(super) use self::checks::examine;
pub(crate) use self::lean::LEAN_MODULE;
pub(super) use self::project::has_data_guard;
pub use self::project::set_up_domains;
pub(super) use self::switches::off_switches;

/// The steering module. The host loads a plugin that lies among the skills. The manifest, which makes it one, comes last.
pub(crate) const MODULE: Files = embedded!("hooks/module" => "skills/runecho":
    "hooks/steer.js",
    "hooks/hooks.json",
    ".claude-plugin/plugin.json",
);

/// A settings file as it was found, with its contents open for editing.
struct FoundSettings {
    path: PathBuf,
    text: Option<String>,
    contents: SettingsFile,
}

pub(super) fn is_installed(env: &Environment) -> bool {
    HostConfig::of(env).is_ok_and(|host| !wrappers::installed(&host).is_empty())
}

/// Returns whether the user's settings run the installed wrapper of `hook`.
pub(super) fn is_registered(env: &Environment, hook: Hook) -> bool {
    let Ok(host) = HostConfig::of(env) else { return false };
    let wrapper = wrappers::path(&host, hook);
    let runs_it = |entry: &HookEntry| host.script_of(&entry.command).as_ref() == Some(&wrapper);
    wrappers::owner(&wrapper) == Owner::RunEcho
        && FoundSettings::open(&host)
            .is_ok_and(|found| found.contents.entries().iter().any(runs_it))
}

pub(super) fn plan_install(env: &Environment, extras: Extras, plan: &mut Plan) -> Result<()> {
    let host = HostConfig::of(env)?;
    let found = FoundSettings::open(&host)?;
    plan.depend_on(&found.path, found.text.as_deref());
    let settings = &found.contents;
    // A copy of the Go release's script may have been edited. A link loses nothing.
    for path in wrappers::installed(&host) {
        if wrappers::owner(&path) == Owner::GoRelease && !path.is_symlink() {
            let text = fs_err::read_to_string(&path)?;
            plan.actions
                .push(Action::BackUp { path: path.with_added_extension("go-release"), text });
        }
    }
    for hook in Hook::ALL {
        let (path, text) = (wrappers::path(&host, hook), wrappers::text(hook, &env.bin_dir)?);
        ensure!(
            wrappers::owner(&path) != Owner::User,
            "{} is in the way; rename it",
            path.display()
        );
        plan.write_wrapper(path, text);
    }
    let before = settings.entries();
    settings.replace(|entry| is_ours(&host, entry), &wanted_entries(&host)?);
    let status_line = status_line_of(settings);
    if status_line.has_ours || extras.status_line && !status_line.is_called_by_user() {
        settings.set_status_line(Some(&status_line.command_with_ours(&env.bin_dir)?));
    }
    let old_note = lean::set_window(&host, settings, lean::wanted_window(&host), plan);
    found.back_up_and_write(&host.dir, &before, plan);
    plan.actions.extend(old_note);

    let current = Hook::ALL.map(|hook| wrappers::path(&host, hook));
    let leftovers = wrappers::installed(&host).into_iter().filter(|path| !current.contains(path));
    plan.actions.extend(leftovers.map(Action::Remove));
    plan_agents_and_module(&host, plan);
    lean::plan_module(&host, plan);
    mcp_entry::plan(env, Some(env.bin_dir.join(MCP_BINARY)), plan);
    Ok(())
}

pub(super) fn plan_uninstall(env: &Environment, plan: &mut Plan) -> Result<()> {
    let host = HostConfig::of(env)?;
    let found = FoundSettings::open(&host)?;
    plan.depend_on(&found.path, found.text.as_deref());
    let settings = &found.contents;
    let (before, installed_text) = (settings.entries(), settings.text());
    let is_this_release = |script: &PathBuf| wrappers::owner(script) != Owner::GoRelease;
    let was_added = |entry: &&HookEntry| {
        is_ours(&host, entry) && host.script_of(&entry.command).as_ref().is_none_or(is_this_release)
    };
    let ours: Vec<_> = before.iter().filter(was_added).cloned().collect();
    settings.replace(|entry| ours.contains(entry), &[]);
    let (installed_line, status_line) = (settings.status_line(), status_line_of(settings));
    if status_line.has_ours {
        settings.set_status_line(status_line.users_command.as_deref());
    }
    let installed_window = settings.compaction_window();
    let old_note = lean::set_window(&host, settings, None, plan);

    // Adding an entry can reflow its neighbours. If installing into a backup gives today's
    // file, nothing else has changed since, and that backup is the exact way back.
    let is_way_back = |text: &str| {
        SettingsFile::parse(text).is_ok_and(|earlier| {
            let was_clean = !earlier.entries().iter().any(|entry| is_ours(&host, entry))
                && earlier.status_line() == settings.status_line()
                && earlier.compaction_window() == settings.compaction_window();
            earlier.replace(|_| false, &ours);
            earlier.set_status_line(installed_line.as_deref());
            earlier.set_compaction_window(installed_window);
            !ours.is_empty() && was_clean && earlier.text() == installed_text
        })
    };
    let path = found.path.clone();
    if let Some((backup, text)) = backup::all(&host.dir).into_iter().find(|it| is_way_back(&it.1)) {
        let changes = describe(&before, &settings.entries());
        plan.actions
            .extend([Action::WriteSettings { path, text, changes }, Action::Remove(backup)]);
    } else if is_way_back("") && !host.settings_path().is_symlink() {
        plan.actions.push(Action::Remove(path));
    } else {
        found.back_up_and_write(&host.dir, &before, plan);
    }
    plan.actions.extend(old_note);
    plan.actions
        .extend(wrappers::installed(&host).into_iter().filter(is_this_release).map(Action::Remove));
    shipped::plan_removal(&host.dir, [shipped::AGENTS, MODULE, LEAN_MODULE].concat(), plan);
    mcp_entry::plan(env, None, plan);
    Ok(())
}

impl FoundSettings {
    /// Opens the real file behind the user's `settings.json`.
    fn open(host: &HostConfig<'_>) -> Result<Self> {
        Self::open_at(plan::behind_link(&host.settings_path()))
    }

    fn open_at(path: PathBuf) -> Result<Self> {
        let untouched = || plan::left_untouched(&path);
        let text = plan::read(&path).with_context(untouched)?;
        let contents =
            SettingsFile::parse(text.as_deref().unwrap_or_default()).with_context(untouched)?;
        Ok(Self { path, text, contents })
    }

    /// Plans to save the edited contents, if they differ from `before`, after a backup in `folder`.
    fn back_up_and_write(&self, folder: &Path, before: &[HookEntry], plan: &mut Plan) {
        if let Some(text) = self.text.clone()
            && !describe(before, &self.contents.entries()).is_empty()
        {
            plan.actions.push(Action::BackUp { path: backup::next_path(folder), text });
        }
        self.write(before, plan);
    }

    /// Plans to save the edited contents, if they differ from `before`.
    fn write(&self, before: &[HookEntry], plan: &mut Plan) {
        let changes = describe(before, &self.contents.entries());
        if !changes.is_empty() {
            let (path, text) = (self.path.clone(), self.contents.text());
            plan.actions.push(Action::WriteSettings { path, text, changes });
        }
    }
}

fn plan_agents_and_module(host: &HostConfig<'_>, plan: &mut Plan) {
    shipped::plan_files(&host.dir, host.with_bin_dir(shipped::AGENTS), plan);
    // The module sees every request, so only those who steer get it.
    if host.routing_mode() == RoutingMode::Steer || has_module(host) {
        shipped::plan_files(&host.dir, host.with_bin_dir(MODULE), plan);
    }
}

fn has_module(host: &HostConfig<'_>) -> bool {
    MODULE.iter().any(|(name, _)| shipped::installed(&host.dir.join(name)).is_some())
}

fn entries_for(host: &HostConfig<'_>, hook: Hook) -> Result<Vec<HookEntry>> {
    let command = host.command_for(&wrappers::path(host, hook))?;
    Ok(registrations(hook).into_iter().map(|it| it.entry(&command)).collect())
}

fn is_ours(host: &HostConfig<'_>, entry: &HookEntry) -> bool {
    host.script_of(&entry.command).is_some_and(|script| wrappers::is_ours(&script))
}

fn status_line_of(settings: &SettingsFile) -> StatusLine {
    StatusLine::parse(&settings.status_line().unwrap_or_default())
}

fn wanted_entries(host: &HostConfig<'_>) -> Result<Vec<HookEntry>> {
    let entries: Result<Vec<_>> = Hook::everywhere().map(|hook| entries_for(host, hook)).collect();
    Ok(entries?.concat())
}
