//! The size of context at which Claude Code compacts, which is not the window that it reports.

use runecho_model::PriceTable;
use runecho_workspace::Environment;

use super::{settings, variables};

/// The host keeps the first free for a reply, and compacts the second before that.
const REPLY_TOKENS: u64 = 20_000;
const MARGIN_TOKENS: u64 = 13_000;
const USUAL_WINDOW: u64 = 400_000;
const SMALLEST_WINDOW: u64 = 100_000;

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
    let window = files.iter().find_map(|settings| settings["autoCompactWindow"].as_u64());
    let is_enabled = files.iter().find_map(|settings| settings["autoCompactEnabled"].as_bool());
    let choices = CompactionPoint {
        window: env.variables.parsed(variables::COMPACT_WINDOW).or(window),
        percent: env.variables.parsed(variables::COMPACT_PERCENT),
        is_disabled: env.variables.is_on(variables::NO_AUTO_COMPACT) || is_enabled == Some(false),
    };
    point(choices, model, reported_window)
}

fn point(choices: CompactionPoint, model: &str, reported_window: u64) -> u64 {
    let percent = choices.percent.filter(|it| *it > 0.0 && *it <= 100.0 && !choices.is_disabled);
    let family = PriceTable::family(model);
    let has_usual_window = family.starts_with("claude-") && !family.starts_with("claude-sonnet-4");
    let window = match choices.window {
        // The user has to compact by hand before the window is full.
        _ if choices.is_disabled => reported_window,
        Some(window) => window.max(SMALLEST_WINDOW),
        None if has_usual_window && percent.is_none() => USUAL_WINDOW,
        None => reported_window,
    };
    let usable = window.min(reported_window).saturating_sub(REPLY_TOKENS);
    let share = percent.map_or(usable, |it| runecho_workspace::rounded(usable as f64 * it / 100.0));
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
