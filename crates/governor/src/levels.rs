//! Decides which level of spending a session has reached, and what to say about it.

use runecho_session::{Cost, CostSplit, tokens};
use runecho_workspace::config::GovernorSettings;
use runecho_workspace::{Signal, Workspace};

use crate::subscription::{self, Payer};

const HEADING: &str = "SESSION GOVERNOR";
/// The last level that the settings name. Each later one is twice the one before.
pub const LAST_LEVEL: usize = 3;
/// Below this size of context, a compaction would save little.
const LARGE_CONTEXT_TOKENS: u64 = 60_000;
/// A smaller share of the cost is not worth naming.
const MIN_SHARE: f64 = 0.05;

/// A level that a session has reached.
#[derive(Debug, Clone, Copy)]
pub struct Reached<'a> {
    /// The level's number, from 1.
    pub level: usize,
    measure: Measure,
    /// Whether the user set this level, which makes it a budget.
    is_budget: bool,
    turns: u32,
    cost: &'a Cost,
}

/// What got there first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Measure {
    Turns,
    Tokens,
    Dollars,
}

/// Returns the highest level that the workspace's session has reached.
pub fn reached_level<'a>(workspace: &Workspace, turns: u32, cost: &'a Cost) -> Option<Reached<'a>> {
    let settings = &workspace.settings().governor;
    // Who pays is looked up only where it would matter.
    let reached = assess(settings, turns, cost, Payer::Api)?;
    if reached.measure == Measure::Dollars && subscription::payer(workspace) == Payer::Subscription
    {
        return assess(settings, turns, cost, Payer::Subscription);
    }
    Some(reached)
}

/// Returns the highest level that spending has reached, or turns if the user has set levels for them.
///
/// A subscription has no bill, so there dollars reach no level.
fn assess<'a>(
    settings: &GovernorSettings,
    turns: u32,
    cost: &'a Cost,
    payer: Payer,
) -> Option<Reached<'a>> {
    let (mut measure, mut level) = if settings.tokens.is_set() {
        (Measure::Tokens, settings.tokens.reached_by(cost.usage.total_tokens() as f64))
    } else if payer == Payer::Api {
        (Measure::Dollars, settings.cost_usd.reached_by(cost.total_cost_usd))
    } else {
        (Measure::Dollars, 0)
    };
    let by_turns = settings.turns.reached_by(turns.into());
    if by_turns > level {
        (measure, level) = (Measure::Turns, by_turns);
    }
    if level == 0 || !settings.enabled {
        return None;
    }
    let is_budget = measure != Measure::Dollars || by_turns >= LAST_LEVEL;
    Some(Reached { level, measure, is_budget, turns, cost })
}

/// Returns what the agent is told when the last level no longer holds, since the levels were raised.
pub(crate) fn withdrawal() -> String {
    format!(
        "{HEADING}: the levels have changed, so the earlier advice no longer holds. Work as usual."
    )
}

impl Reached<'_> {
    /// Returns the same level as one that the user has set.
    pub(crate) fn as_budget(self) -> Self {
        Self { is_budget: true, ..self }
    }

    /// Returns what the agent is told at the last level. It is to quote `ir_hash` in the file `handoff`.
    pub(crate) fn directive(&self, handoff: &str, ir_hash: Option<&str>) -> String {
        let when = if self.is_budget {
            "The user's budget is used up. Write the handoff now"
        } else {
            "Carry on with what the user has asked for. When that is done, write the handoff, this once"
        };
        format!(
            "{HEADING}: {}. {when}, to {handoff}: YAML front matter with {}a quoted \
             `next_session_intent`, then the sections `## Accomplished`, `## Decisions`, \
             `## In Progress` and `## Next Steps`. Keep the notes that are already there; files \
             and commands are added for you. Then suggest a fresh session.",
            self.describe(),
            ir_hash.map_or(String::new(), |hash| format!("`ir_hash: \"{hash}\"` and ")),
        )
    }

    /// Returns what the agent is told again after a compaction, if a budget still binds it.
    pub(crate) fn reminder(&self) -> Option<String> {
        if !self.is_budget || self.level < LAST_LEVEL {
            return None;
        }
        Some(format!(
            "{HEADING}: {}. Keep the handoff current, and suggest a fresh session.",
            self.describe()
        ))
    }

    /// Returns what the user is told: the amount, what it went on, and what would help.
    pub(crate) fn notice(&self, context_tokens: u64) -> String {
        let split = &self.cost.split;
        let spent_on =
            describe_split(split).map_or(String::new(), |it| format!(" It went on {it}."));
        format!("{HEADING}: {}.{spent_on} {}", self.describe(), remedy(split, context_tokens))
    }

    /// Returns the signal, value and context of the fault that records this level.
    pub(crate) fn fault(&self) -> (Signal, u64, String) {
        if self.measure == Measure::Turns {
            return (Signal::TurnFatigue, self.turns.into(), self.describe());
        }
        let cents = runecho_workspace::rounded(self.cost.total_cost_usd * 100.0);
        (Signal::CostFatigue, cents, self.describe())
    }

    fn describe(&self) -> String {
        let spent = if self.measure == Measure::Tokens {
            format!("{} tokens", tokens(self.cost.usage.total_tokens()))
        } else {
            self.cost.to_string()
        };
        format!("turn {}, {spent} so far (level {})", self.turns, self.level)
    }
}

/// Returns the shares of the cost, largest first.
fn describe_split(split: &CostSplit) -> Option<String> {
    let mut parts = vec![
        (split.carried_context, "carrying the context"),
        (split.new_context, "new or uncached context"),
        (split.output, "output"),
        (split.subagents, "subagents"),
    ];
    let total: f64 = parts.iter().map(|(usd, _)| usd).sum();
    parts.retain(|(usd, _)| *usd > total * MIN_SHARE);
    parts.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shares = parts.iter().map(|(usd, what)| format!("{what} ({:.0}%)", 100.0 * usd / total));
    if parts.is_empty() { None } else { Some(shares.collect::<Vec<_>>().join(", ")) }
}

/// Returns what would most reduce the largest part of the cost.
fn remedy(split: &CostSplit, context_tokens: u64) -> String {
    let context = split.carried_context + split.new_context;
    if split.subagents > context.max(split.output) {
        "Fewer subagents, or a cheaper `model` in their definitions, would help most.".to_owned()
    } else if split.output > context {
        "A cheaper model or a lower effort (/model) would help most.".to_owned()
    } else if context_tokens >= LARGE_CONTEXT_TOKENS {
        format!(
            "Each request now carries {} tokens, so /compact at a break, or a fresh session for the next job, would help most.",
            tokens(context_tokens)
        )
    } else {
        "The context is small now. A cheaper model (/model) for routine work would help most."
            .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(
        settings: &GovernorSettings,
        turns: u32,
        usd: f64,
        tokens: u64,
    ) -> Option<(usize, Measure)> {
        let mut cost = Cost { total_cost_usd: usd, ..Cost::default() };
        cost.usage.cache_read_tokens = tokens;
        assess(settings, turns, &cost, Payer::Api).map(|reached| (reached.level, reached.measure))
    }

    #[test]
    fn by_default_only_money_counts_and_each_doubling_is_a_level() {
        let levels = [7.99, 8.0, 16.0, 32.0, 63.0, 64.0, 300.0]
            .map(|usd| level(&GovernorSettings::default(), 500, usd, 0).map_or(0, |it| it.0));
        assert_eq!(levels, [0, 1, 2, 3, 3, 4, 6]);
    }

    #[test]
    fn levels_that_the_user_sets_in_turns_or_tokens_count() {
        let levels = || vec![10.0, 20.0, 30.0].try_into().unwrap();
        let subscriber = &GovernorSettings { tokens: levels(), ..GovernorSettings::default() };
        assert_eq!(level(subscriber, 1, 99.0, 9), None);
        assert_eq!(level(subscriber, 1, 0.0, 20), Some((2, Measure::Tokens)));
        let counting = &GovernorSettings { turns: levels(), ..GovernorSettings::default() };
        assert_eq!(level(counting, 20, 9.0, 0), Some((2, Measure::Turns)));
        assert_eq!(level(counting, 10, 17.0, 0), Some((2, Measure::Dollars)));
    }

    #[test]
    fn the_notice_names_the_largest_part_first_and_its_remedy() {
        let notice = |split, context_tokens| {
            let cost = Cost { total_cost_usd: 10.0, split, ..Cost::default() };
            assess(&GovernorSettings::default(), 4, &cost, Payer::Api)
                .unwrap()
                .notice(context_tokens)
        };
        let long =
            CostSplit { carried_context: 6.0, new_context: 2.8, output: 1.0, subagents: 0.2 };
        assert_eq!(
            notice(long, 142_000),
            "SESSION GOVERNOR: turn 4, $10.00 so far (level 1). It went on carrying the context (60%), \
             new or uncached context (28%), output (10%). Each request now carries 142k tokens, so /compact \
             at a break, or a fresh session for the next job, would help most."
        );
        assert!(!notice(long, 20_000).contains("/compact"));
        assert!(notice(CostSplit { subagents: 12.0, ..long }, 142_000).contains("Fewer subagents"));
    }
}
