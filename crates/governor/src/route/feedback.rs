//! How a session's routes turned out, what they saved, and which to be careful with from now on.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use anyhow::Result;
use jiff::Timestamp;
use runecho_model::{PriceTable, Tariff, Tier, Usage};
use runecho_session::{Cost, Message};
use runecho_task::VerifyResult;
use runecho_workspace::{Durability, Fault, Project, Signal};
use serde::{Deserialize, Serialize};

use crate::route::{Route, Source, Spawn, Turn};

const FAILING_ROUTES: &str = ".runecho/failing-routes.json";
const MIN_MISSES: u32 = 3;
const MIN_ACCURACY: f64 = 0.7;

pub type Scores = BTreeMap<Route, Score>;

/// A tally of the prompts that a classifier was sure of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub prompts: u32,
    /// How many of them led to work that passed the verify command. The next field counts those that failed
    /// it.
    pub passed: u32,
    pub failed: u32,
    /// The user asked for another model next.
    pub overridden: u32,
}

impl Score {
    /// The share that nothing spoke against.
    pub fn accuracy(&self) -> f64 {
        1.0 - f64::from(self.misses()) / f64::from(self.prompts.max(1))
    }

    fn misses(&self) -> u32 {
        self.failed.saturating_add(self.overridden)
    }

    fn is_failing(&self) -> bool {
        self.misses() >= MIN_MISSES && self.accuracy() < MIN_ACCURACY
    }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.prompts = self.prompts.saturating_add(other.prompts);
        self.passed = self.passed.saturating_add(other.passed);
        self.failed = self.failed.saturating_add(other.failed);
        self.overridden = self.overridden.saturating_add(other.overridden);
    }
}

/// A verify run speaks of the last turn before it that wrote files, and a turn's last run counts.
pub fn score(turns: &[Turn], write_times: &[Timestamp], runs: &[VerifyResult]) -> Scores {
    let mut verdicts = BTreeMap::new();
    for run in runs {
        let Ok(ran_at) = run.timestamp.parse::<Timestamp>() else { continue };
        // A run's time is in whole seconds.
        let ran_at = ran_at + jiff::SignedDuration::from_millis(999);
        let worked_at = write_times.iter().copied().filter(|at| *at <= ran_at).max();
        verdicts.extend(turn_at(turns, worked_at.unwrap_or(ran_at)).map(|turn| (turn, run.passed)));
    }

    let mut scores = Scores::new();
    for (at, turn) in turns.iter().enumerate() {
        if turn.decision.sure && turn.decision.source != Source::User {
            let overridden = turns.get(at + 1).is_some_and(|next| overrides(next, turn));
            let verdict = if overridden { None } else { verdicts.get(&at).copied() };
            *scores.entry(turn.decision.route).or_default() += Score {
                prompts: 1,
                passed: (verdict == Some(true)).into(),
                failed: (verdict == Some(false)).into(),
                overridden: overridden.into(),
            };
        }
    }
    scores
}

/// Returns what routing has saved: the same tokens at the displaced models' prices, less what they cost. It
/// may be negative.
pub fn saved_usd(
    turns: &[Turn],
    spawns: &[Spawn],
    messages: &[Message],
    cost: &Cost,
    prices: PriceTable<'_>,
) -> f64 {
    let at_price_of = |model: &str, usage: Usage| {
        prices.cost_usd(&Tariff { model: model.to_owned(), ..Tariff::default() }, usage)
    };
    let by_subagents = spawns.iter().filter_map(|spawn| {
        let agent = cost.subagent_of(&spawn.call_id)?;
        Some(at_price_of(spawn.displaced.as_ref()?, agent.usage) - agent.cost_usd)
    });
    let by_steering = messages.iter().filter_map(|Message { at, tariff, usage }| {
        let turn = &turns[turn_at(turns, (*at)?)?];
        if turn.steered_to? != Tier::of(&tariff.model)? {
            return None;
        }
        let chosen = turn.chosen.as_ref()?;
        Some(at_price_of(chosen, *usage) - prices.cost_usd(tariff, *usage))
    });
    by_subagents.chain(by_steering).fold(0.0, |sum, usd| sum + usd)
}

/// Makes the router careful with the routes that fail in `recent`, and raises `CLASSIFIER_DRIFT`
/// for each that has begun to.
pub fn learn(project: &Project, session_id: &str, recent: &Scores) -> Result<()> {
    let before = failing_routes(project);
    let failing: Vec<_> =
        recent.keys().copied().filter(|route| recent[route].is_failing()).collect();
    for route in failing.iter().filter(|route| !before.contains(route)) {
        let score = recent[route];
        let what = format!(
            "the {route} route was wrong for {} of {} recent prompts",
            score.misses(),
            score.prompts
        );
        let percent = runecho_workspace::rounded(score.accuracy() * 100.0);
        project.log_fault_once(&Fault::new(Signal::ClassifierDrift, session_id, percent, &what))?;
    }
    if failing == before {
        return Ok(());
    }
    project.records().write(FAILING_ROUTES, Durability::Rebuildable, &serde_json::to_vec(&failing)?)
}

pub(crate) fn failing_routes(project: &Project) -> Vec<Route> {
    let read = || serde_json::from_str(&project.records().read_text(FAILING_ROUTES).ok()??).ok();
    read().unwrap_or_default()
}

fn turn_at(turns: &[Turn], time: Timestamp) -> Option<usize> {
    turns.iter().rposition(|turn| turn.at <= time)
}

/// Returns whether `next` overrides the route of `turn`, by naming another model or by moving the session
/// up to one above the route's.
fn overrides(next: &Turn, turn: &Turn) -> bool {
    let [before, after] = [turn, next].map(|it| it.chosen.as_deref().and_then(Tier::of));
    let routed = turn.decision.tier();
    let is_moved_up = before.is_some() && routed.is_some() && after > before.max(routed);
    is_moved_up
        || next.decision.source == Source::User && next.decision.route != turn.decision.route
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::route::Decision;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn turn(second: i64, route: Route, source: Source, chosen: &str) -> Turn {
        let decision = Decision::sample(route, source);
        Turn { at: at(second), decision, chosen: Some(chosen.to_owned()), steered_to: None }
    }

    #[test]
    fn a_failure_is_the_editing_turns_and_not_that_of_the_summary_after_it() {
        let turns = [
            turn(10, Route::Sonnet, Source::Local, "opus"),
            turn(20, Route::Haiku, Source::Local, "opus"),
        ];
        let run = VerifyResult { timestamp: at(30).to_string(), ..VerifyResult::default() };
        let scores = score(&turns, &[at(15)], &[run]);
        assert_eq!([Route::Sonnet, Route::Haiku].map(|route| scores[&route].failed), [1, 0]);
    }

    #[test]
    fn naming_or_choosing_another_model_is_an_override() {
        let first = turn(0, Route::Haiku, Source::Local, "sonnet");
        for (next, expected) in [
            (turn(1, Route::Opus, Source::User, "sonnet"), true),
            (turn(1, Route::Sonnet, Source::Local, "opus"), true),
            (turn(1, Route::Haiku, Source::User, "sonnet"), false),
            (turn(1, Route::Opus, Source::Local, "sonnet"), false),
        ] {
            assert_eq!(overrides(&next, &first), expected, "{next:?}");
        }
    }
}
