//! A subscription's limits: how much of each is used, and when the user hears of that.
//!
//! Only the status line is told of them. It writes them down for the hooks and the commands.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_workspace::state::{SessionFile, StateFile, UserFile};
use runecho_workspace::{Workspace, local_date, local_zone};
use serde::{Deserialize, Serialize};

/// The percentages of a limit at which the user is told.
const NOTICE_PERCENTAGES: [f64; 2] = [80.0, 95.0];
/// Two reports are of one window if their times of reset are this close.
const SAME_RESET: SignedDuration = SignedDuration::from_mins(10);
/// How long after the last limit was reset a user still counts as a subscriber.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

/// What pays for a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    /// An account that is billed for each token.
    Api,
    /// A plan with limits, for which dollars only say what the API would have charged.
    Subscription,
}

/// The stretch of time that a limit is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    FiveHour,
    SevenDay,
}

/// How much of one limit is used.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limit {
    pub window: Window,
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

/// What is known of the user's limits, whichever session has reported it.
#[derive(Debug, Default, Serialize, Deserialize)]
struct KnownLimits {
    by_window: BTreeMap<Window, KnownLimit>,
    /// What paid for the request that was last reported.
    latest_payer: Option<Payer>,
}

#[derive(Debug, Serialize, Deserialize)]
struct KnownLimit {
    limit: Limit,
    /// The highest percentage that the user has been told of in this window.
    told_percent: f64,
}

/// What the status line last saw of one session.
#[derive(Debug, Default, Serialize, Deserialize)]
struct SessionBilling {
    payer: Option<Payer>,
    /// The cost in the last report, if that had no limits.
    cost_without_limits_usd: Option<f64>,
}

/// Writes down what the host has said of the workspace's session: its `limits`, and its cost so far.
pub(crate) fn note(workspace: &Workspace, limits: &[Limit], cost_usd: f64) -> Result<()> {
    let payer =
        workspace.session_file(SessionFile::Billing).update(|seen: &mut SessionBilling| {
            // The host learns the limits from a reply, so their absence says nothing until the cost has grown without them.
            let has_grown = seen.cost_without_limits_usd.is_some_and(|before| cost_usd > before);
            seen.cost_without_limits_usd = if limits.is_empty() { Some(cost_usd) } else { None };
            let payer = match limits {
                [] if has_grown => Some(Payer::Api),
                [] => None,
                _ => Some(Payer::Subscription),
            };
            seen.payer = payer.or(seen.payer);
            payer
        })?;
    let file = limits_file(workspace);
    if payer == Some(Payer::Subscription) || payer.is_some() && file.exists() {
        file.update(|known: &mut KnownLimits| {
            known.latest_payer = payer;
            for limit in limits {
                known.take_in(*limit);
            }
        })?;
    }
    Ok(())
}

/// Returns what pays for the workspace's session. Without word of that session, the latest one that had any decides.
pub fn payer(workspace: &Workspace) -> Payer {
    if workspace.session().is_some()
        && let Some(payer) =
            workspace.session_file(SessionFile::Billing).read_cache::<SessionBilling>().payer
    {
        return payer;
    }
    let (known, now): (KnownLimits, _) = (limits_file(workspace).read_cache(), Timestamp::now());
    let is_recent =
        known.by_window.values().any(|it| now.duration_since(it.limit.resets_at) < REMEMBERED_FOR);
    if is_recent { known.latest_payer.unwrap_or(Payer::Api) } else { Payer::Api }
}

/// Returns the limits as they were last reported, without those that have been reset since.
pub fn current_limits(workspace: &Workspace) -> Vec<Limit> {
    let known: KnownLimits = limits_file(workspace).read_cache();
    known.by_window.values().map(|it| it.limit).filter(Limit::is_current).collect()
}

/// Returns what the user has yet to hear of the limits. Each sentence is returned once, to one session.
pub(crate) fn take_notices(workspace: &Workspace) -> Vec<String> {
    let file = limits_file(workspace);
    let is_any_due = file.read_cache::<KnownLimits>().by_window.values().any(KnownLimit::is_due);
    if !is_any_due
        || !workspace.settings().governor.enabled
        || payer(workspace) != Payer::Subscription
    {
        return Vec::new();
    }
    let take = |known: &mut KnownLimits| {
        let due = known.by_window.values_mut().filter(|it| it.is_due());
        due.map(KnownLimit::take_notice).collect()
    };
    // What cannot be marked as told would be repeated at every step.
    file.update(take).unwrap_or_default()
}

impl KnownLimits {
    /// Takes in a report. An idle session repeats an old one, so within a window the highest holds.
    fn take_in(&mut self, limit: Limit) {
        let new = KnownLimit { limit, told_percent: 0.0 };
        let Some(known) = self.by_window.get_mut(&limit.window) else {
            self.by_window.insert(limit.window, new);
            return;
        };
        let later_by = limit.resets_at.duration_since(known.limit.resets_at);
        if later_by.abs() <= SAME_RESET {
            known.limit.used_percent = known.limit.used_percent.max(limit.used_percent);
        } else if later_by.is_positive() {
            *known = new;
        }
    }
}

impl KnownLimit {
    fn is_due(&self) -> bool {
        let is_new =
            |percent: &f64| self.told_percent < *percent && *percent <= self.limit.used_percent;
        NOTICE_PERCENTAGES.iter().any(is_new) && self.limit.is_current()
    }

    fn take_notice(&mut self) -> String {
        self.told_percent = self.limit.used_percent;
        let Limit { window, used_percent, .. } = self.limit;
        format!(
            "RunEcho: {:.0}% of your {window} limit is used. It resets at {}.",
            used_percent.floor(),
            self.limit.reset_time()
        )
    }
}

impl Limit {
    pub fn is_current(&self) -> bool {
        self.resets_at > Timestamp::now()
    }

    /// Returns when it is reset, on the user's clock, with the day unless that is today.
    pub fn reset_time(&self) -> String {
        let is_today = local_date(self.resets_at) == local_date(Timestamp::now());
        let time = local_zone().to_datetime(self.resets_at);
        time.strftime(if is_today { "%H:%M" } else { "%a %H:%M" }).to_string()
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {:.0}% (resets {})",
            self.window,
            self.used_percent.floor(),
            self.reset_time()
        )
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FiveHour => "5-hour",
            Self::SevenDay => "weekly",
        })
    }
}

fn limits_file(workspace: &Workspace) -> StateFile {
    workspace.state().user_file(UserFile::SubscriptionLimits)
}
