//! Decides which budget level a session has reached, and what to say about it.

use runecho_session::{Cost, tokens};
use runecho_workspace::Signal;
use runecho_workspace::config::GovernorSettings;

const HEADING: &str = "SESSION GOVERNOR";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    ConsiderWrappingUp = 1,
    FinishTheTask = 2,
    HandOffNow = 3,
}

/// A level that a session has reached.
#[derive(Debug, Clone, Copy)]
pub struct Reached<'a> {
    pub level: Level,
    measure: Measure,
    turns: u32,
    cost: &'a Cost,
    counts_tokens: bool,
}

/// What got there first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Measure {
    Turns,
    Spending,
}

/// The highest level that either turns or spending has reached.
pub fn assess<'a>(settings: &GovernorSettings, turns: u32, cost: &'a Cost) -> Option<Reached<'a>> {
    let counts_tokens = settings.tokens.is_set();
    let by_turns = settings.turns.reached_by(turns.into());
    let by_spending = if counts_tokens {
        settings.tokens.reached_by(cost.usage.total_tokens() as f64)
    } else {
        settings.cost_usd.reached_by(cost.total_cost_usd)
    };
    let level = match by_turns.max(by_spending) {
        0 => return None,
        1 => Level::ConsiderWrappingUp,
        2 => Level::FinishTheTask,
        _ => Level::HandOffNow,
    };
    let measure = if by_spending >= by_turns { Measure::Spending } else { Measure::Turns };
    if settings.enabled {
        Some(Reached { level, measure, turns, cost, counts_tokens })
    } else {
        None
    }
}

impl Reached<'_> {
    /// What the model is told. The last level has it quote `ir_hash` in the handoff at `handoff`.
    pub fn directive(&self, handoff: &str, ir_hash: Option<&str>) -> String {
        let advice = match self.level {
            Level::ConsiderWrappingUp => {
                "At the next natural break, suggest wrapping up or running /compact.".to_owned()
            }
            Level::FinishTheTask => "Finish the task at hand and start nothing new.".to_owned(),
            Level::HandOffNow => format!(
                "Write the handoff now, to {handoff}: YAML front matter with {}a quoted \
                 `next_session_intent`, then the sections `## Accomplished`, `## Decisions`, \
                 `## In Progress` and `## Next Steps`. Keep the notes that are already there; files \
                 and commands are added for you. Then suggest a fresh session.",
                ir_hash.map_or(String::new(), |hash| format!("`ir_hash: \"{hash}\"` and ")),
            ),
        };
        format!("{HEADING}: {}. {advice}", self.describe())
    }

    /// What the model is told again, after it has lost the directive.
    pub fn reminder(&self) -> String {
        let advice = match self.level {
            Level::ConsiderWrappingUp => "",
            Level::FinishTheTask => " Finish the task at hand and start nothing new.",
            Level::HandOffNow => " Keep the handoff current, and suggest a fresh session.",
        };
        format!("{HEADING}: {}.{advice}", self.describe())
    }

    /// What the user is told.
    pub fn notice(&self) -> String {
        let advice = match self.level {
            Level::ConsiderWrappingUp => "Consider wrapping up, or /compact.",
            Level::FinishTheTask => "Finish the task at hand, then start a fresh session.",
            Level::HandOffNow => {
                "The agent is asked to write the handoff now; a fresh session starts from it."
            }
        };
        format!("{HEADING}: {}. {advice}", self.describe())
    }

    /// Returns the signal, value and context of the fault that records this level.
    pub(crate) fn fault(&self) -> (Signal, u64, String) {
        let cents = runecho_workspace::rounded(self.cost.total_cost_usd * 100.0);
        let (signal, value) = match self.measure {
            Measure::Turns => (Signal::TurnFatigue, self.turns.into()),
            Measure::Spending => (Signal::CostFatigue, cents),
        };
        (signal, value, self.describe())
    }

    fn describe(&self) -> String {
        let spent = if self.counts_tokens {
            format!("{} tokens", tokens(self.cost.usage.total_tokens()))
        } else {
            self.cost.to_string()
        };
        format!("turn {}, {spent} so far (level {} of 3)", self.turns, self.level as u8)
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
    ) -> Option<(u8, Measure)> {
        let mut cost = Cost { total_cost_usd: usd, ..Cost::default() };
        cost.usage.cache_read_tokens = tokens;
        assess(settings, turns, &cost).map(|reached| (reached.level as u8, reached.measure))
    }

    #[test]
    fn whichever_comes_first_sets_the_level() {
        let defaults = &GovernorSettings::default();
        assert_eq!(level(defaults, 14, 0.99, 0), None);
        assert_eq!(level(defaults, 15, 0.99, 0), Some((1, Measure::Turns)));
        assert_eq!(level(defaults, 15, 3.0, 0), Some((2, Measure::Spending)));
        assert_eq!(level(defaults, 35, 3.0, 0), Some((3, Measure::Turns)));
    }

    #[test]
    fn token_levels_replace_cost_levels() {
        let tokens = vec![10.0, 20.0, 30.0].try_into().unwrap();
        let subscriber = &GovernorSettings { tokens, ..GovernorSettings::default() };
        assert_eq!(level(subscriber, 1, 99.0, 9), None);
        assert_eq!(level(subscriber, 1, 0.0, 20), Some((2, Measure::Spending)));
    }
}
