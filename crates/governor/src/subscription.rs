//! A subscription's limits: how much of each is used, and when the user hears of that.
//!
//! A host tells its status line of them, or has them in its transcript. They are written down here for
//! the hooks and the commands.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_session::OpenSession;
use runecho_workspace::limit::{Limit, Window};
use runecho_workspace::state::{SessionFile, StateFile, UserFile};
use runecho_workspace::{HostFacts, Workspace};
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

/// A limit, with the host whose subscription it belongs to.
#[derive(Debug, Serialize)]
pub struct HostsLimit {
    host: &'static str,
    #[serde(skip)]
    title: &'static str,
    #[serde(flatten)]
    limit: Limit,
}

/// The limits by their host's name. Each host has a subscription of its own.
type LimitsByHost = BTreeMap<String, KnownLimits>;

/// What is known of the limits in one host, whichever session has reported it.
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

/// What was last reported of one session.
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
        file.update(|all: &mut LimitsByHost| {
            let known = all.entry(own_host(workspace).to_owned()).or_default();
            known.latest_payer = payer;
            for limit in limits {
                known.take_in(*limit);
            }
        })?;
    }
    Ok(())
}

/// Writes down the limits that are in the session's transcript, if its host puts them there.
pub(crate) fn note_recorded(workspace: &Workspace, cost_usd: f64) -> Result<()> {
    if let Some(host) = workspace.env().host()
        && let Some(transcript) = workspace.transcript()
        && let Some(limits) = host.recorded_limits(workspace.env(), Some(transcript.path))
    {
        note(workspace, &limits, cost_usd)?;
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
    let (known, now) = (known_limits(workspace, own_host(workspace)), Timestamp::now());
    let is_recent =
        known.by_window.values().any(|it| now.duration_since(it.limit.resets_at) < REMEMBERED_FOR);
    if is_recent { known.latest_payer.unwrap_or(Payer::Api) } else { Payer::Api }
}

/// Returns the limits in the session's host as they were last reported, without those that have been reset since.
pub fn current_limits(workspace: &Workspace) -> Vec<Limit> {
    known_limits(workspace, own_host(workspace)).current()
}

/// Returns the same for every host in which a subscription pays.
pub fn limits_in_all_hosts(workspace: &Workspace) -> Vec<HostsLimit> {
    let mut all = Vec::new();
    for host in &workspace.env().hosts {
        let profile = host.profile();
        for limit in limits_in(workspace, *host) {
            all.push(HostsLimit { host: profile.name, title: profile.title, limit });
        }
    }
    all
}

/// Returns what the user has yet to hear of the limits. Each sentence is returned once, to one session.
pub(crate) fn take_notices(workspace: &Workspace) -> Vec<String> {
    let host = own_host(workspace);
    if !known_limits(workspace, host).by_window.values().any(KnownLimit::is_due)
        || !workspace.settings().governor.enabled
        || payer(workspace) != Payer::Subscription
    {
        return Vec::new();
    }
    let take = |all: &mut LimitsByHost| {
        let limits = all.entry(host.to_owned()).or_default().by_window.values_mut();
        limits.filter(|it| it.is_due()).map(KnownLimit::take_notice).collect()
    };
    // What cannot be marked as told would be repeated at every step.
    let mut notices: Vec<String> = limits_file(workspace).update(take).unwrap_or_default();
    if let Some(last) = notices.last_mut() {
        last.extend(other_hosts_sentence(workspace));
    }
    notices
}

/// Returns the sentence that names the other hosts which could take the job over, if there are any.
fn other_hosts_sentence(workspace: &Workspace) -> Option<String> {
    OpenSession::of(workspace)?;
    let env = workspace.env();
    let mut titles = Vec::new();
    for host in &env.hosts {
        let profile = host.profile();
        let is_nearly_used_up = |limit: &Limit| limit.used_percent >= NOTICE_PERCENTAGES[1];
        if profile.name != own_host(workspace)
            && env.find_program(profile.name).is_some()
            && host.has_runecho(env)
            && !limits_in(workspace, *host).iter().any(is_nearly_used_up)
        {
            titles.push(profile.title);
        }
    }
    if titles.is_empty() {
        return None;
    }
    Some(format!(
        " The job can go on in {}: start it in this project and say \"go on\".",
        titles.join(" or ")
    ))
}

/// Returns the current limits in `host`, which need not have run a hook.
fn limits_in(workspace: &Workspace, host: &dyn HostFacts) -> Vec<Limit> {
    let mut known = known_limits(workspace, host.profile().name);
    if known.latest_payer == Some(Payer::Api) {
        known.by_window.clear();
    }
    for limit in host.recorded_limits(workspace.env(), None).unwrap_or_default() {
        known.take_in(limit);
    }
    known.current()
}

impl KnownLimits {
    fn current(&self) -> Vec<Limit> {
        self.by_window.values().map(|it| it.limit).filter(Limit::is_current).collect()
    }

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

impl HostsLimit {
    /// Returns whether so much is used that the user is told of it.
    pub fn is_running_out(&self) -> bool {
        self.limit.used_percent >= NOTICE_PERCENTAGES[0]
    }
}

impl fmt::Display for HostsLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Limit in {}: {}", self.title, self.limit)
    }
}

/// Returns what is known of the limits in the host with this `name`.
fn known_limits(workspace: &Workspace, name: &str) -> KnownLimits {
    limits_file(workspace).read_cache::<LimitsByHost>().remove(name).unwrap_or_default()
}

/// Returns the name of the host that the workspace's session runs in.
fn own_host(workspace: &Workspace) -> &'static str {
    workspace.env().host().map_or("", |host| host.profile().name)
}

fn limits_file(workspace: &Workspace) -> StateFile {
    workspace.state().user_file(UserFile::SubscriptionLimits)
}
