//! Installs lean mode: its module, and the compaction window that stands in wherever the module does not load.

use runecho_governor::lean::module_works;
use runecho_session::tokens;
use runecho_workspace::config::{Config, LeanSettings};

use super::config_folder::HostConfig;
use super::settings_file::SettingsFile;
use crate::claude::compaction::{self, ReplacedWindow, WINDOW_SETTING};
use crate::doctor::{Check, REINSTALL};
use crate::install::shipped::{self, Files, embedded};
use crate::install::{Action, Plan};

/// Lean mode's module. It is a plugin of its own, so that only those who want it load it.
pub(crate) const LEAN_MODULE: Files = embedded!("hooks/lean-module" => "skills/runecho-lean":
    "hooks/lean.js",
    "hooks/hooks.json",
    ".claude-plugin/plugin.json",
);

pub(super) fn plan_module(host: &HostConfig<'_>, plan: &mut Plan) {
    if lean_settings(host).enabled {
        shipped::plan_files(&host.dir, host.with_bin_dir(LEAN_MODULE), plan);
    } else {
        shipped::plan_removal(&host.dir, LEAN_MODULE.iter().copied(), plan);
    }
}

/// Returns the window that the user's settings for lean mode ask for.
pub(super) fn wanted_window(host: &HostConfig<'_>) -> Option<u64> {
    let settings = lean_settings(host);
    if !settings.compacts_early() {
        return None;
    }
    Some(compaction::window_for(host.env, settings.turn_tokens.0))
}

/// Sets the `wanted` window in `settings`, unless the user's is smaller. With none, the user's comes back.
///
/// A new note of the user's window joins `plan`. Returns the removal of an old one, which must follow the saving of `settings`.
pub(super) fn set_window(
    host: &HostConfig<'_>,
    settings: &SettingsFile,
    wanted: Option<u64>,
    plan: &mut Plan,
) -> Option<Action> {
    let (path, noted) = (ReplacedWindow::path(&host.dir), ReplacedWindow::read(&host.dir));
    let users = ReplacedWindow::users_window(noted, settings.compaction_window());
    let is_users_smaller = |lean| users.is_some_and(|it| it <= lean && compaction::is_heeded(it));
    let Some(lean) = wanted.filter(|lean| !is_users_smaller(*lean)) else {
        settings.set_compaction_window(users);
        return noted.map(|_| Action::Remove(path));
    };
    settings.set_compaction_window(Some(lean));
    let note = ReplacedWindow { lean, users };
    if noted != Some(note) {
        let text = format!("{}\n", serde_json::json!(note));
        plan.actions.push(Action::BackUp { path, text });
    }
    None
}

/// Says how lean mode is really in force, if it is on.
pub(super) fn check(host: &HostConfig<'_>) -> Option<Check> {
    let (name, settings) = ("lean mode", lean_settings(host));
    if !settings.enabled {
        return None;
    }
    if settings.early_compaction && compaction::is_turned_off(host.env) {
        let detail = "Claude Code's automatic compaction is off, so nothing is compacted early";
        return Some(Check::warning(name, detail, "turn on auto-compact in `/config`"));
    }
    let fallback = match ReplacedWindow::read(&host.dir) {
        Some(_) => format!(
            "it falls back to Claude Code's `{WINDOW_SETTING}`, which compacts only at {} tokens",
            tokens(settings.turn_tokens.0)
        ),
        None => "Claude Code compacts only as your own settings say".to_owned(),
    };
    let is_installed =
        LEAN_MODULE.iter().all(|(name, _)| host.dir.join(name).symlink_metadata().is_ok());
    Some(match module_works(&host.env.state) {
        _ if !is_installed => {
            Check::warning(name, format!("the module is not installed, so {fallback}"), REINSTALL)
        }
        Some(false) => Check::warning(
            name,
            format!("the last session did not load the module, so {fallback}"),
            "start a new session; if that is no better, update Claude Code and look at `claude plugin list`",
        ),
        Some(true) => Check::ok(name, "is in force: the last session loaded the module"),
        None => Check::ok(
            name,
            format!("is installed; where the host does not load the module, {fallback}"),
        ),
    })
}

fn lean_settings(host: &HostConfig<'_>) -> LeanSettings {
    Config::load(host.env, None).settings.lean
}
