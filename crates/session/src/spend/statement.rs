//! Squares the requests of one run of the host with the total that it stated at its exit.
//!
//! The host's total is exact, and has requests that no line shows. But it leaves out a run that was
//! killed. So it is used only where it covers the lines, and then it is shared out among them, which
//! keeps each dollar on the day and the task of its request.

use runecho_model::{PriceTable, Pricing, Tariff, Usage};
use runecho_workspace::transcript::{StatedModel, Statement};

use super::{Charge, ChargeKind};

/// The model of an amount that the host states for no model, where no line names one either.
const UNNAMED_MODEL: &str = "unknown";

/// Returns what `later` has beyond `earlier`. A total that has fallen has started again from nothing.
pub(super) fn increase(earlier: &Statement, later: &Statement) -> Statement {
    let mut increase = later.clone();
    if later.total_usd < earlier.total_usd {
        return increase;
    }
    increase.total_usd -= earlier.total_usd;
    for stated in &mut increase.models {
        if let Some(before) = earlier.models.iter().find(|it| it.model == stated.model) {
            stated.cost_usd = (stated.cost_usd - before.cost_usd).max(0.0);
            stated.usage = stated.usage.beyond(before.usage);
        }
    }
    increase
}

/// Gives the `charges` of a run their shares of `stated`, and returns charges for what they leave out.
pub(super) fn settle(stated: &Statement, mut charges: Vec<&mut Charge>) -> Vec<Charge> {
    let mut unlisted = Vec::new();
    let is_of = |family, model: &str| PriceTable::family(model) == family;
    let mut families: Vec<_> =
        stated.models.iter().map(|it| PriceTable::family(&it.model)).collect();
    families.sort_unstable();
    families.dedup();

    // Behind a gateway, the total may have the name that was asked for and the lines another.
    let is_stated =
        |charge: &&mut Charge| families.contains(&PriceTable::family(&charge.tariff.model));
    if families.is_empty() || !charges.iter().all(is_stated) {
        let models: Vec<_> = stated.models.iter().collect();
        let part = StatedPart { usd: stated.total_usd, ..StatedPart::of(stated, &models) };
        return Vec::from_iter(part.share_among(charges));
    }
    for family in families {
        let models: Vec<_> = stated.models.iter().filter(|it| is_of(family, &it.model)).collect();
        let own = charges.extract_if(.., |it| is_of(family, &it.tariff.model)).collect();
        unlisted.extend(StatedPart::of(stated, &models).share_among(own));
    }
    unlisted
}

/// What the host has stated for some of its models.
struct StatedPart<'a> {
    model: &'a str,
    usd: f64,
    usage: Usage,
    /// Whether the host has only guessed the price.
    is_guess: bool,
}

impl<'a> StatedPart<'a> {
    fn of(stated: &Statement, models: &[&'a StatedModel]) -> Self {
        let is_unknown =
            |it: &&StatedModel| PriceTable::BUILT_IN.pricing(&it.model) == Pricing::Unknown;
        Self {
            model: models.first().map_or(UNNAMED_MODEL, |it| &it.model),
            usd: models.iter().map(|it| it.cost_usd).sum(),
            usage: models.iter().map(|it| it.usage).sum(),
            is_guess: stated.has_unknown_model && models.iter().any(is_unknown),
        }
    }

    /// Returns whether this has at least the lines' `usage` of each kind or, if it gives no tokens, their cost.
    fn covers(&self, usage: Usage, usd: f64) -> bool {
        if self.usage == Usage::default() {
            return self.usd >= usd;
        }
        let kinds = |it: Usage| {
            [it.input_tokens, it.output_tokens, it.cache_read_tokens, it.cache_write_tokens()]
        };
        kinds(self.usage).into_iter().zip(kinds(usage)).all(|(stated, listed)| stated >= listed)
    }

    /// Shares this among `charges`, unless it leaves some of them out. Returns a charge for the rest.
    fn share_among(&self, charges: Vec<&mut Charge>) -> Option<Charge> {
        let (mut compactions, listed): (Vec<_>, Vec<_>) =
            charges.into_iter().partition(|it| it.kind == ChargeKind::Compaction);
        let listed_usage: Usage = listed.iter().map(|it| it.usage).sum();
        if !self.covers(listed_usage, listed.iter().map(|it| list_price(it)).sum()) {
            return None;
        }

        let mut rest = self.usage.beyond(listed_usage);
        // Not every host says which of its cache writes were for an hour.
        let writes =
            self.usage.cache_write_tokens().saturating_sub(listed_usage.cache_write_tokens());
        rest.cache_write_1h_tokens = rest.cache_write_1h_tokens.min(writes);
        rest.cache_write_5m_tokens = writes - rest.cache_write_1h_tokens;
        // Where the run has compacted, the summaries are nearly all that the lines leave out.
        for (sharers, compaction) in (1..=compactions.len() as u64).rev().zip(&mut compactions) {
            compaction.usage = Usage::from_counts(rest.counts().map(|count| count / sharers));
            rest = rest.beyond(compaction.usage);
        }
        let has_no_sharer = listed.is_empty() && compactions.is_empty();
        let mut unlisted = None;
        if rest != Usage::default() || has_no_sharer && self.usd > 0.0 {
            let model = listed.last().map_or(self.model, |it| &it.tariff.model).to_owned();
            let tariff = Tariff { model, ..Tariff::default() };
            unlisted = Some(Charge::new(ChargeKind::Unlisted, tariff, rest));
        }
        if !self.is_guess {
            let sharers: Vec<_> =
                listed.into_iter().chain(compactions).chain(&mut unlisted).collect();
            let whole_usd: f64 = sharers.iter().map(|it| list_price(it)).sum();
            let equal_share = 1.0 / sharers.len() as f64;
            for charge in sharers {
                let share =
                    if whole_usd > 0.0 { list_price(charge) / whole_usd } else { equal_share };
                charge.stated_usd = Some(self.usd * share);
            }
        }
        unlisted
    }
}

fn list_price(charge: &Charge) -> f64 {
    PriceTable::BUILT_IN.cost_usd(&charge.tariff, charge.usage)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SONNET: &str = "claude-sonnet-5-6";

    fn output(thousands: u64) -> Usage {
        Usage { output_tokens: thousands * 1000, ..Usage::default() }
    }

    /// Each line and the statement are thousands of output tokens, of which one costs a cent on Sonnet.
    fn cents(
        lines: &[(ChargeKind, u64)],
        model: &str,
        stated: u64,
        stated_cents: u32,
    ) -> Vec<Option<f64>> {
        let tariff = || Tariff { model: SONNET.to_owned(), ..Tariff::default() };
        let mut charges: Vec<_> =
            lines.iter().map(|&(kind, size)| Charge::new(kind, tariff(), output(size))).collect();
        let total_usd = f64::from(stated_cents) / 100.0;
        let models = vec![StatedModel {
            model: model.to_owned(),
            cost_usd: total_usd,
            usage: output(stated),
        }];
        let statement = Statement { total_usd, models, has_unknown_model: false };
        let unlisted = settle(&statement, charges.iter_mut().collect());
        charges.iter().chain(&unlisted).map(|it| Some((it.stated_usd? * 100.0).round())).collect()
    }

    #[test]
    fn what_no_line_shows_goes_to_the_compactions_or_else_stands_alone() {
        use ChargeKind::{Compaction, Reply};
        assert_eq!(cents(&[(Reply, 10), (Reply, 20)], SONNET, 33, 33), [10.0, 20.0, 3.0].map(Some));
        let compacted = [(Reply, 10), (Compaction, 50), (Compaction, 1)];
        assert_eq!(cents(&compacted, SONNET, 18, 18), [10.0, 4.0, 4.0].map(Some));
    }

    #[test]
    fn a_total_that_leaves_out_a_killed_run_is_not_used() {
        assert_eq!(cents(&[(ChargeKind::Reply, 10); 2], SONNET, 11, 11), [None, None]);
    }

    #[test]
    fn a_lower_price_for_the_same_tokens_is_used_under_any_name() {
        assert_eq!(cents(&[(ChargeKind::Reply, 10); 2], "my-gateway", 20, 10), [Some(5.0); 2]);
    }
}
