//! The size of context at which Claude Code compacts, which is not the window that it reports.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use runecho_model::PriceTable;
use runecho_workspace::{Environment, rounded};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{settings, variables};

/// The host keeps the first free for a reply, and compacts the second before that.
const REPLY_TOKENS: u64 = 20_000;
const MARGIN_TOKENS: u64 = 13_000;
const USUAL_WINDOW: u64 = 400_000;
const SMALLEST_WINDOW: u64 = 100_000;
const LARGEST_WINDOW: u64 = 1_000_000;

/// The name of the host's setting for the window.
pub(super) const WINDOW_SETTING: &str = "autoCompactWindow";

/// The note that lean mode has set the window in the user's `settings.json`, and of what was there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ReplacedWindow {
    pub(super) lean: u64,
    pub(super) users: Option<u64>,
}

/// What the user has told the host about compacting.
#[derive(Debug, Clone, Copy, Default)]
struct CompactionPoint {
    window: Option<u64>,
    percent: Option<f64>,
    is_disabled: bool,
}

/// Returns the size of context, in tokens, at which the host compacts a thread on `model`.
pub(super) fn tokens(env: &Environment, model: &str, reported_window: u64) -> u64 {
    let files = settings::users_files(env, env.host_project_dir.as_deref());
    let files: Vec<_> = files.iter().filter_map(|path| settings::read(path)).collect();
    let window = files.iter().find_map(|settings| settings[WINDOW_SETTING].as_u64());
    let choices = CompactionPoint {
        window: env.variables.parsed(variables::COMPACT_WINDOW).or(window),
        percent: env.variables.parsed(variables::COMPACT_PERCENT),
        is_disabled: is_disabled(env, &files),
    };
    point(choices, model, reported_window)
}

/// Returns the window with which the host compacts at a context of this many `tokens`.
pub(super) fn window_for(env: &Environment, tokens: u64) -> u64 {
    let window = tokens.saturating_add(REPLY_TOKENS + MARGIN_TOKENS).min(USUAL_WINDOW);
    // The user's percentage would be taken of the smaller window too.
    match variable::<f64>(env, variables::COMPACT_PERCENT) {
        Some(percent) if (1.0..100.0).contains(&percent) => {
            window.max(rounded(tokens as f64 * 100.0 / percent).saturating_add(REPLY_TOKENS))
        }
        _ => window,
    }
}

/// Returns the window that `model` would have without lean mode, if the one `in_force` is lean mode's setting.
pub(super) fn window_without_lean_mode(
    env: &Environment,
    model: &str,
    in_force: u64,
) -> Option<u64> {
    let replaced = ReplacedWindow::read(&super::config_dir(env).ok()?)?;
    if replaced.lean != in_force {
        return None;
    }
    let usual = if has_usual_window(model) { USUAL_WINDOW } else { LARGEST_WINDOW };
    Some(replaced.users.filter(|window| is_heeded(*window)).unwrap_or(usual))
}

/// Returns the size of context at which the host compacts with this `window`.
pub(super) fn limit_of(window: u64) -> u64 {
    window.saturating_sub(REPLY_TOKENS + MARGIN_TOKENS)
}

/// Returns the size at which the host would compact without lean mode, if lean mode's setting is what makes it compact.
pub(super) fn limit_replaced_by_setting(env: &Environment) -> Option<u64> {
    let files = settings::files(env, env.host_project_dir.as_deref().unwrap_or(&env.cwd));
    let in_settings = || settings::find(files, &format!("/{WINDOW_SETTING}"))?.as_u64();
    let in_force = env.variables.parsed(variables::COMPACT_WINDOW).or_else(in_settings)?;
    window_without_lean_mode(env, "", in_force).map(limit_of)
}

/// Returns whether the host heeds this `window` in its settings.
pub(super) fn is_heeded(window: u64) -> bool {
    window >= SMALLEST_WINDOW
}

/// Returns whether the user has told the host never to compact by itself.
pub(super) fn is_turned_off(env: &Environment) -> bool {
    let files = settings::files(env, &env.cwd);
    let files: Vec<_> = files.iter().filter_map(|path| settings::read(path)).collect();
    is_disabled(env, &files)
}

impl ReplacedWindow {
    /// Returns the place of the note, in the host's configuration `folder`.
    pub(super) fn path(folder: &Path) -> PathBuf {
        folder.join("runecho-lean.json")
    }

    pub(super) fn read(folder: &Path) -> Option<Self> {
        serde_json::from_value(settings::read(&Self::path(folder))?).ok()
    }

    /// Returns the user's own value of the setting. That is the `present` one, unless lean mode has put it there.
    pub(super) fn users_window(replaced: Option<Self>, present: Option<u64>) -> Option<u64> {
        match replaced {
            Some(Self { lean, users }) if present == Some(lean) => users,
            _ => present,
        }
    }
}

fn is_disabled(env: &Environment, settings: &[Value]) -> bool {
    let is_enabled = settings.iter().find_map(|settings| settings["autoCompactEnabled"].as_bool());
    env.variables.is_on(variables::NO_AUTO_COMPACT) || is_enabled == Some(false)
}

/// Returns the variable `name` as the host has it or, outside a session, as its settings would set it.
fn variable<T: FromStr>(env: &Environment, name: &str) -> Option<T> {
    env.variables.parsed(name).or_else(|| settings::variable(env, name)?.parse().ok())
}

fn has_usual_window(model: &str) -> bool {
    let family = PriceTable::family(model);
    family.starts_with("claude-") && !family.starts_with("claude-sonnet-4")
}

fn point(choices: CompactionPoint, model: &str, reported_window: u64) -> u64 {
    let percent = choices.percent.filter(|it| *it > 0.0 && *it <= 100.0 && !choices.is_disabled);
    let window = match choices.window {
        // The user has to compact by hand before the window is full.
        _ if choices.is_disabled => reported_window,
        Some(window) => window.max(SMALLEST_WINDOW),
        None if has_usual_window(model) && percent.is_none() => USUAL_WINDOW,
        None => reported_window,
    };
    let usable = window.min(reported_window).saturating_sub(REPLY_TOKENS);
    let share = percent.map_or(usable, |it| rounded(usable as f64 * it / 100.0));
    share.min(usable.saturating_sub(MARGIN_TOKENS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_point_is_where_the_host_was_seen_to_compact() {
        let at = |model, reported, window, percent| {
            point(CompactionPoint { window, percent, is_disabled: false }, model, reported) / 1000
        };
        assert_eq!(at("claude-sonnet-5-6", 1_000_000, None, None), 367);
        assert_eq!(at("claude-opus-4-8", 1_000_000, None, None), 367);
        assert_eq!(at("claude-sonnet-4-6", 200_000, None, None), 167);
        assert_eq!(at("claude-sonnet-4-6", 200_000, Some(500_000), None), 167);
        assert_eq!(at("claude-sonnet-4-6", 200_000, None, Some(50.0)), 90);
        assert_eq!(at("claude-sonnet-5-6", 1_000_000, Some(300_000), None), 267);
        assert_eq!(at("claude-sonnet-5-6", 1_000_000, Some(50_000), None), 67);
        assert_eq!(at("claude-sonnet-5-6", 1_000_000, None, Some(50.0)), 490);
        assert_eq!(at("a-gateways-own-name", 1_000_000, None, None), 967);
    }
}
