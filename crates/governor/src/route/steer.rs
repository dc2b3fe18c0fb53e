//! Whether the main thread should answer a prompt with a cheaper model than the user chose.
//!
//! Each model has a prompt cache of its own, so a switch pays for writing the whole context again.

use runecho_model::{PriceTable, Tariff, Tier, Usage, usable_context};
use serde::{Deserialize, Serialize};

use crate::route::{Decision, Source};

/// Room for the turn itself.
const HEADROOM_TOKENS: u64 = 30_000;

/// The main thread as the host reports it.
#[derive(Debug, Clone, Default)]
pub struct Thread {
    /// The id of the model that the user chose.
    pub chosen: String,
    pub context_tokens: u64,
    /// Whether the model that answered last still has the context in its cache.
    pub is_cache_warm: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub to: Tier,
    /// The size of context beyond which the user's model takes over again, even during the turn.
    pub max_context_tokens: u64,
}

/// Returns the model that the main thread is to switch to, if that saves money.
///
/// `last` is the model that the previous prompt was steered to. `model_for_tier` gives the model
/// that the user has told the host to use for a tier.
pub fn decide<'a>(
    decision: &Decision,
    thread: &Thread,
    last: Option<Tier>,
    model_for_tier: impl FnOnce(Tier) -> Option<&'a str>,
    prices: PriceTable<'_>,
) -> Option<Switch> {
    let to =
        decision.tier().filter(|tier| decision.sure && Some(*tier) < Tier::of(&thread.chosen))?;
    let target = model_for_tier(to).unwrap_or(to.newest());
    let max_context_tokens = usable_context(target) - HEADROOM_TOKENS;

    let cost = |model, is_warm| turn_cost_usd(model, to, thread.context_tokens, is_warm, prices);
    let switching = cost(target, thread.is_cache_warm && last == Some(to));
    let pays = switching < cost(&thread.chosen, thread.is_cache_warm);
    let fits = thread.context_tokens <= max_context_tokens;
    if fits && (pays || decision.source == Source::User) {
        Some(Switch { to, max_context_tokens })
    } else {
        None
    }
}

/// A typical turn of the kind that `work` is given. What the turn adds to the context is left out:
/// the user's model writes that to its cache in any case, now or when it takes over again.
fn turn_cost_usd(
    model: &str,
    work: Tier,
    context: u64,
    is_warm: bool,
    prices: PriceTable<'_>,
) -> f64 {
    let (requests, output_tokens) = if work == Tier::Haiku { (3, 400) } else { (8, 700) };
    let price = |usage| prices.cost_usd(&Tariff::standard(model, usage), usage);
    let warm = price(Usage { cache_read_tokens: context, output_tokens, ..Usage::default() });
    let cold = price(Usage { cache_write_5m_tokens: context, output_tokens, ..Usage::default() });
    (if is_warm { warm } else { cold }) + warm * f64::from(requests - 1)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::route::Route;

    fn steered(
        route: Route,
        chosen: Tier,
        context_tokens: u64,
        change: fn(&mut Case),
    ) -> Option<Tier> {
        let mut case = Case {
            decision: Decision::sample(route, Source::Local),
            thread: Thread {
                chosen: chosen.newest().to_owned(),
                context_tokens,
                is_cache_warm: true,
            },
            last: None,
            target: None,
        };
        change(&mut case);
        let Case { decision, thread, last, target } = case;
        decide(&decision, &thread, last, |_| target, PriceTable::new(&BTreeMap::new()))
            .map(|it| it.to)
    }

    struct Case {
        decision: Decision,
        thread: Thread,
        last: Option<Tier>,
        target: Option<&'static str>,
    }

    #[test]
    fn it_goes_only_down_and_only_when_sure() {
        assert_eq!(steered(Route::Haiku, Tier::Opus, 20_000, |_| ()), Some(Tier::Haiku));
        assert_eq!(
            steered(Route::Opus, Tier::Sonnet, 0, |it| it.decision =
                Decision::sample(it.decision.route, Source::User)),
            None
        );
        assert_eq!(steered(Route::Pipeline, Tier::Opus, 0, |_| ()), None);
        assert_eq!(steered(Route::Sonnet, Tier::Opus, 0, |it| it.decision.sure = false), None);
        assert_eq!(
            steered(Route::Haiku, Tier::Opus, 0, |it| it.thread.chosen = "gateway".into()),
            None
        );
    }

    #[test]
    fn a_warm_cache_is_given_up_only_for_a_larger_saving() {
        assert_eq!(steered(Route::Sonnet, Tier::Opus, 10_000, |_| ()), Some(Tier::Sonnet));
        let long = |change| steered(Route::Sonnet, Tier::Opus, 150_000, change);
        assert_eq!(long(|_| ()), None);
        assert_eq!(long(|it| it.thread.is_cache_warm = false), Some(Tier::Sonnet));
        assert_eq!(long(|it| it.last = Some(Tier::Sonnet)), Some(Tier::Sonnet));
        assert_eq!(
            long(|it| it.decision = Decision::sample(it.decision.route, Source::User)),
            Some(Tier::Sonnet)
        );
    }

    #[test]
    fn the_context_must_fit_the_model_behind_the_alias() {
        let long = |change| steered(Route::Haiku, Tier::Opus, 250_000, change);
        assert_eq!(long(|it| it.thread.is_cache_warm = false), Some(Tier::Haiku));
        let older = |it: &mut Case| {
            it.decision = Decision::sample(it.decision.route, Source::User);
            it.target = Some("claude-haiku-4-5");
        };
        assert_eq!(long(older), None);
    }
}
