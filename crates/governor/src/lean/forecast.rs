//! What the user's history says of lean mode, in a form that a hook has time to read.

use anyhow::Result;
use jiff::Timestamp;
use runecho_session::dollars;
use runecho_session::spend::SpendLedger;
use runecho_workspace::Workspace;
use runecho_workspace::state::{StateFile, UserFile};
use runecho_workspace::text::counted;
use serde::{Deserialize, Serialize};

use super::{Lever, Savings};

/// How many of the latest sessions stand for the user's habits.
const REPLAYED_SESSIONS: usize = 300;
/// A saving is worth a notice from this amount and this share on.
const LEAST_OFFERED_USD: f64 = 5.0;
const LEAST_OFFERED_PERCENT: f64 = 10.0;

/// What the last replay of the user's latest sessions has found.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Forecast {
    sessions: usize,
    saved_usd: f64,
    saved_percent: f64,
    api_equivalent: bool,
    wants_long_cache: bool,
}

/// Replays the user's latest sessions, unless no hook has a use for the result.
pub fn update_forecast(ledger: &SpendLedger<'_>) -> Result<()> {
    let workspace = ledger.workspace();
    if !workspace.settings().lean.enabled && offer_mark(workspace).exists() {
        return Ok(());
    }
    let sessions = ledger.sessions()?;
    let latest = &sessions[sessions.len().saturating_sub(REPLAYED_SESSIONS)..];
    let savings = Savings::of_sessions(ledger, latest, Timestamp::MIN)?;
    forecast_file(workspace).overwrite(&Forecast {
        sessions: savings.sessions,
        saved_usd: savings.saved_usd,
        saved_percent: savings.percent(savings.saved_usd),
        api_equivalent: savings.api_equivalent,
        wants_long_cache: savings.levers.iter().any(|it| it.lever == Lever::LongCache && it.on),
    })
}

/// Returns the notice of what lean mode would save, if that is much. A user gets it once.
pub fn take_offer(workspace: &Workspace) -> Option<String> {
    let Forecast { sessions, saved_usd, saved_percent, api_equivalent, .. } =
        forecast_file(workspace).read_cache();
    if saved_usd < LEAST_OFFERED_USD
        || saved_percent < LEAST_OFFERED_PERCENT
        || !workspace.settings().governor.enabled
        || workspace.is_orchestrated()
    {
        return None;
    }
    // Nobody may see the output of a script, so the first session with a screen is told too.
    let env = workspace.env();
    let mut mark = offer_mark(workspace);
    if !mark.exists() && env.host().is_some_and(|host| host.is_headless(env)) {
        mark = mark.companion("headless");
    }
    // Whoever has had lean mode on knows of it.
    if !mark.create().is_ok_and(|is_new| is_new) || workspace.settings().lean.enabled {
        return None;
    }
    let terms = if api_equivalent { " at API prices" } else { "" };
    Some(format!(
        "RunEcho: lean mode would have saved an estimated {}{terms} ({saved_percent:.0}%) on your \
         last {}. `ai-session savings` shows how, and `ai-session savings --apply` turns it on. \
         This is said only once.",
        dollars(saved_usd),
        counted(sessions, "session"),
    ))
}

/// Returns whether the user's pauses show that the long cache pays, and the settings allow it.
pub(super) fn wants_long_cache(workspace: &Workspace) -> bool {
    workspace.settings().lean.long_cache
        && forecast_file(workspace).read_cache::<Forecast>().wants_long_cache
}

fn forecast_file(workspace: &Workspace) -> StateFile {
    workspace.state().user_file(UserFile::LeanForecast)
}

fn offer_mark(workspace: &Workspace) -> StateFile {
    workspace.state().user_file(UserFile::LeanOffered)
}
