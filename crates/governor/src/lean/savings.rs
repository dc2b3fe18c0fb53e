//! What lean mode would have saved on the user's own history.

use std::ops::Range;
use std::path::Path;
use std::ptr;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use runecho_session::spend::{LedgerSession, PricedRequest, SpendLedger};
use runecho_workspace::config::LeanSettings;
use runecho_workspace::{Environment, LeanSupport, local_date};
use serde::Serialize;

use super::replay::{Levers, Replay, Replayed};
use super::thread::{self, Thread};
use super::without_lean_mode::Deeds;
use crate::subscription::{self, Payer};

/// The share of the cost that the long cache must save, so that a few pauses do not decide.
const LEAST_CACHE_SAVING: f64 = 0.01;
/// A smaller saving is none.
const CENT: f64 = 0.01;

/// The result of replaying the user's sessions with and without lean mode.
#[derive(Debug, Serialize)]
pub struct Savings {
    /// The day of the first request that was replayed.
    pub since: Option<Date>,
    pub sessions: usize,
    /// What the requests have really cost.
    pub total_cost_usd: f64,
    /// What they cost in the replay with no lever on.
    pub baseline_usd: f64,
    /// What the levers that lean mode would use save together. A loss is negative.
    pub saved_usd: f64,
    pub added_compactions: usize,
    pub levers: Vec<LeverSaving>,
    /// What the reader must know of these figures.
    pub assumption: &'static str,
    /// Whether the user has a subscription, so that the dollars only say what the API would have charged.
    pub api_equivalent: bool,
    /// Why the figures may not be whole.
    pub caveats: Vec<String>,
}

/// One of the things that lean mode can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Lever {
    EarlyCompaction,
    IdleCompaction,
    LongCache,
}

/// What one lever would have saved.
#[derive(Debug, Serialize)]
pub struct LeverSaving {
    pub lever: Lever,
    /// What it saves on top of the levers before it that are on.
    pub saved_usd: f64,
    /// What it saves with no other lever on.
    pub saved_alone_usd: f64,
    /// Whether lean mode would use it, with the user's present settings.
    pub on: bool,
    /// Whether it is among the levers that save most for this user.
    pub pays: bool,
    /// Whether it would cost more than it saves beside those.
    pub loses: bool,
}

/// The main threads of some sessions as they would have gone without lean mode, and what their other requests have cost.
struct History {
    times: Range<Timestamp>,
    settings: LeanSettings,
    threads: Vec<Thread>,
    /// The cost of the requests that no lever changes, such as subagents'.
    fixed_usd: f64,
}

impl Savings {
    /// Replays every session, and adds up the requests from `start` on.
    pub fn since(ledger: &SpendLedger<'_>, start: Timestamp) -> Result<Self> {
        Self::of_sessions(ledger, &ledger.sessions_since(start)?, start)
    }

    pub(super) fn of_sessions(
        ledger: &SpendLedger<'_>,
        sessions: &[LedgerSession],
        start: Timestamp,
    ) -> Result<Self> {
        let workspace = ledger.workspace();
        let mut savings = Self {
            since: sessions.iter().map(|it| local_date(it.first_request_at.max(start))).min(),
            sessions: sessions.len(),
            total_cost_usd: 0.0,
            baseline_usd: 0.0,
            saved_usd: 0.0,
            added_compactions: 0,
            levers: Vec::new(),
            assumption: "This is an estimate. It assumes that the agent would have done the same \
                         work after each compaction, which nobody has measured.",
            api_equivalent: subscription::payer(workspace) == Payer::Subscription,
            caveats: ledger.caveats(),
        };
        let mut history = History {
            times: start..Timestamp::MAX,
            settings: workspace.settings().lean,
            threads: Vec::new(),
            fixed_usd: 0.0,
        };
        let mut has_unpriced = false;
        ledger.at_once(|| {
            for session in sessions {
                let requests = ledger.requests(session)?;
                let counted = requests.iter().filter(|it| it.request.at >= start);
                has_unpriced |= counted.clone().any(|it| it.cost_usd().is_none());
                savings.total_cost_usd += counted.filter_map(PricedRequest::cost_usd).sum::<f64>();
                history.add(workspace.env(), session, &requests);
            }
            Ok(())
        })?;
        if has_unpriced {
            let caveat = "requests to models with no known price are left out; `ai-session spend` names them";
            savings.caveats.push(caveat.to_owned());
        }
        savings.weigh_levers(&history);
        Ok(savings)
    }

    /// Returns `usd` as a share of the baseline, in per cent.
    pub fn percent(&self, usd: f64) -> f64 {
        100.0 * usd / self.baseline_usd.max(f64::MIN_POSITIVE)
    }

    pub fn does_any_lever_pay(&self) -> bool {
        self.levers.iter().any(|it| it.pays)
    }

    fn weigh_levers(&mut self, history: &History) {
        let cost_usd = |levers| history.replay(levers).cost_usd;
        let baseline = history.replay(Levers::default());
        self.baseline_usd = baseline.cost_usd;

        let mut best = Levers::default();
        for (early_compaction, idle_compaction) in [(true, false), (false, true), (true, true)] {
            let levers = Levers { early_compaction, idle_compaction, long_cache: false };
            if cost_usd(levers) < cost_usd(best) - CENT {
                best = levers;
            }
        }
        let LeanSettings { early_compaction, idle_compaction, long_cache, .. } = history.settings;
        let mut chosen = Levers { early_compaction, idle_compaction, long_cache: false };
        // A subscription has the long cache already, and its allowance is not spent on keeping one.
        if !self.api_equivalent {
            best.long_cache = history.does_long_cache_pay(best);
            chosen.long_cache = long_cache && history.does_long_cache_pay(chosen);
        }

        let mut before = Levers::default();
        for lever in Lever::ALL {
            self.levers.push(LeverSaving {
                lever,
                saved_usd: cost_usd(before) - cost_usd(before.with(lever)),
                saved_alone_usd: self.baseline_usd - cost_usd(Levers::default().with(lever)),
                on: chosen.has(lever),
                pays: best.has(lever),
                loses: cost_usd(best.with(lever)) > cost_usd(best) + CENT,
            });
            if chosen.has(lever) {
                before = before.with(lever);
            }
        }
        let lean = history.replay(chosen);
        self.saved_usd = baseline.cost_usd - lean.cost_usd;
        self.added_compactions = lean.added_compactions.saturating_sub(baseline.added_compactions);
    }
}

impl Lever {
    pub const ALL: [Self; 3] = [Self::EarlyCompaction, Self::IdleCompaction, Self::LongCache];

    /// Returns the name of the setting that turns it on.
    pub fn setting(self) -> &'static str {
        match self {
            Self::EarlyCompaction => "lean.early_compaction",
            Self::IdleCompaction => "lean.idle_compaction",
            Self::LongCache => "lean.long_cache",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::EarlyCompaction => "Compact early, at a natural break",
            Self::IdleCompaction => "Compact while you are away",
            Self::LongCache => "Keep the cache for an hour",
        }
    }
}

impl Levers {
    fn has(self, lever: Lever) -> bool {
        self.with(lever) == self
    }

    fn with(self, lever: Lever) -> Self {
        match lever {
            Lever::EarlyCompaction => Self { early_compaction: true, ..self },
            Lever::IdleCompaction => Self { idle_compaction: true, ..self },
            Lever::LongCache => Self { long_cache: true, ..self },
        }
    }
}

impl History {
    /// Adds the `requests` of `session`.
    fn add(&mut self, env: &Environment, session: &LedgerSession, requests: &[PricedRequest]) {
        let mut fixed: Vec<_> =
            requests.iter().filter(|it| self.times.contains(&it.request.at)).collect();
        let support = lean_support(env, session);
        if support != LeanSupport::None {
            let recorded = Thread::recorded(requests);
            let deeds = Deeds::of(requests, &recorded, &session.interventions);
            let is_of_lean_mode =
                |priced| deeds.compactions.iter().any(|it| ptr::eq(it.summary, priced));
            fixed.retain(|priced| !thread::is_step(priced) && !is_of_lean_mode(*priced));
            let has_only_threshold = support == LeanSupport::Threshold;
            self.threads.push(Thread { has_only_threshold, ..deeds.undo(&recorded) });
        }
        self.fixed_usd += fixed.into_iter().filter_map(PricedRequest::cost_usd).sum::<f64>();
    }

    fn replay(&self, levers: Levers) -> Replayed {
        let mut total = Replayed { cost_usd: self.fixed_usd, added_compactions: 0 };
        for thread in &self.threads {
            total += Replay { thread, levers, settings: &self.settings }.run(&self.times);
        }
        total
    }

    fn does_long_cache_pay(&self, levers: Levers) -> bool {
        let [without, with] =
            [levers, levers.with(Lever::LongCache)].map(|it| self.replay(it).cost_usd);
        with < without * (1.0 - LEAST_CACHE_SAVING)
    }
}

/// Returns how much of lean mode the host of `session` allows.
fn lean_support(env: &Environment, session: &LedgerSession) -> LeanSupport {
    let path = session.transcript.as_deref().unwrap_or(Path::new(""));
    env.host_of_transcript(path).map_or(LeanSupport::None, |host| host.profile().lean_support)
}
