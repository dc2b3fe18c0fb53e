//! What RunEcho has done to a session's cost: what lean mode and routing saved, less what RunEcho itself cost.

use std::ops::{AddAssign, Range};

use jiff::Timestamp;
use runecho_session::spend::{Intervention, InterventionKind, PricedRequest};
use runecho_session::{dollars, tokens};
use runecho_workspace::config::LeanSettings;
use runecho_workspace::text::counted;
use serde::Serialize;

use super::replay::{Levers, Replay};
use super::thread::{self, Step, Thread};
use super::without_lean_mode::Deeds;

/// How much text makes a token. It is on the low side, so that RunEcho's cost is not understated.
const BYTES_PER_TOKEN: usize = 3;

/// An estimate of what RunEcho has saved and cost in some sessions.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Receipt {
    /// The compactions that lean mode has caused, and those of them that came while the user was away.
    pub compactions: usize,
    pub idle_compactions: usize,
    pub long_cache: bool,
    /// What the main thread would have cost more without lean mode.
    pub lean_saved_usd: f64,
    /// How many subagents and turns were given another model.
    pub routed: usize,
    pub routing_saved_usd: f64,
    /// The cost of the summaries of lean mode's compactions.
    pub summaries_usd: f64,
    /// The size of RunEcho's text, and its cost in every request that carried it.
    pub injected_tokens: u64,
    pub injected_usd: f64,
    /// The cost of the requests that the agent made because RunEcho sent it back or asked for a note.
    pub extra_requests_usd: f64,
    /// The cost of RunEcho's own calls to a model.
    pub own_calls_usd: f64,
    /// The savings less the costs. A loss is negative.
    pub net_saved_usd: f64,
}

impl Receipt {
    /// Returns the receipt for those of one session's `requests` that lie within `times`.
    ///
    /// A session in which RunEcho has done nothing has none.
    pub fn of(
        requests: &[PricedRequest],
        interventions: &[Intervention],
        times: &Range<Timestamp>,
    ) -> Option<Self> {
        if interventions.is_empty() {
            return None;
        }
        let (mut receipt, recorded) = (Self::default(), &Thread::recorded(requests));
        receipt.count_lean_mode(&Deeds::of(requests, recorded, interventions), recorded, times);
        receipt.count_injected_text(&recorded.steps, interventions, times);
        receipt.count_extra_requests(requests, interventions, times);
        // These figures are for the whole session, and stand at its last request.
        let ends_in_period = requests.last().is_some_and(|it| times.contains(&it.request.at));
        for intervention in interventions {
            if let InterventionKind::End { routed, routing_saved_usd, own_calls_usd } =
                intervention.kind
                && ends_in_period
            {
                receipt = Self { routed, routing_saved_usd, own_calls_usd, ..receipt };
            }
        }
        receipt.net_saved_usd =
            receipt.lean_saved_usd + receipt.routing_saved_usd - receipt.own_cost_usd();
        let has_acted = receipt.compactions > 0 || receipt.long_cache || receipt.routed > 0;
        if has_acted || receipt.own_cost_usd() > 0.0 { Some(receipt) } else { None }
    }

    /// Returns a sentence for each part of the receipt, and one for the result.
    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.compactions > 0 || self.long_cache {
            sentences.push(format!(
                "Lean mode {}, which {}.",
                self.deeds_of_lean_mode(),
                effect(self.lean_saved_usd)
            ));
        }
        if self.routed > 0 {
            let times = counted(self.routed, "time");
            let effect = effect(self.routing_saved_usd);
            sentences.push(format!("Routing chose another model {times}, which {effect}."));
        }
        let text = format!("{} tokens of its text", tokens(self.injected_tokens));
        let mut costs = Vec::new();
        for (usd, what) in [
            (self.summaries_usd, "the summaries"),
            (self.injected_usd, &text),
            (self.extra_requests_usd, "requests that it asked the agent for"),
            (self.own_calls_usd, "its own model calls"),
        ] {
            if usd > 0.0 {
                costs.push(format!("{} for {what}", dollars(usd)));
            }
        }
        if !costs.is_empty() {
            sentences.push(format!("RunEcho itself cost {}.", costs.join(", ")));
        }
        sentences.push(format!("That is an estimated {}.", self.result()));
        sentences
    }

    /// Returns the result and what has led to it, in a few words.
    pub fn summary(&self) -> String {
        let mut parts = vec![self.result()];
        if self.compactions > 0 {
            parts.push(counted(self.compactions, "compaction"));
        }
        if self.long_cache {
            parts.push("long cache".to_owned());
        }
        if self.routed > 0 {
            parts.push(format!("{} routed", self.routed));
        }
        parts.join(", ")
    }

    fn result(&self) -> String {
        let noun = if self.net_saved_usd < 0.0 { "loss" } else { "saving" };
        format!("{noun} of {}", dollars(self.net_saved_usd.abs()))
    }

    fn own_cost_usd(&self) -> f64 {
        self.summaries_usd + self.injected_usd + self.extra_requests_usd + self.own_calls_usd
    }

    fn deeds_of_lean_mode(&self) -> String {
        let mut deeds = Vec::new();
        if self.compactions > 0 {
            let away = match self.idle_compactions {
                0 => String::new(),
                count => format!(" ({count} while you were away)"),
            };
            deeds.push(format!("compacted {}{away}", counted(self.compactions, "time")));
        }
        if self.long_cache {
            deeds.push("kept the cache for an hour".to_owned());
        }
        deeds.join(" and ")
    }

    /// Counts lean mode's compactions, and replays the thread as if they had not happened.
    fn count_lean_mode(&mut self, deeds: &Deeds<'_>, recorded: &Thread, times: &Range<Timestamp>) {
        for compaction in
            deeds.compactions.iter().filter(|it| times.contains(&it.summary.request.at))
        {
            self.compactions += 1;
            self.idle_compactions += usize::from(compaction.is_idle);
            self.summaries_usd += compaction.summary.cost_usd().unwrap_or(0.0);
        }
        self.long_cache = deeds.has_lengthened_cache;
        if self.long_cache || !deeds.compactions.is_empty() {
            let (levers, settings) = (Levers::default(), &LeanSettings::default());
            let cost_usd = |thread| Replay { thread, levers, settings }.run(times).cost_usd;
            self.lean_saved_usd = cost_usd(&deeds.undo(recorded)) - cost_usd(recorded);
        }
    }

    /// Prices RunEcho's text: a write when it is new or its cache is lost, and a read in every other request.
    fn count_injected_text(
        &mut self,
        steps: &[Step],
        interventions: &[Intervention],
        times: &Range<Timestamp>,
    ) {
        let mut pending = interventions.iter().peekable();
        let (mut descriptions, mut carried) = (0, 0);
        for step in steps {
            if step.is_fresh_start {
                carried = 0;
            }
            let mut new = 0;
            let known_descriptions = descriptions;
            while let Some(intervention) = pending.next_if(|it| it.at <= step.at) {
                match intervention.kind {
                    InterventionKind::Descriptions { bytes } => {
                        descriptions = bytes / BYTES_PER_TOKEN;
                    }
                    InterventionKind::Text { bytes } => new += bytes / BYTES_PER_TOKEN,
                    _ => {}
                }
            }
            if times.contains(&step.at) {
                let write = step.prices.write(step.has_long_cache);
                let price_if = |is_cached| if is_cached { step.prices.read } else { write };
                self.injected_usd += descriptions as f64 * price_if(step.cached_tokens > 0)
                    + carried as f64 * price_if(step.cached_tokens >= step.starting_tokens)
                    + new as f64 * write;
                self.injected_tokens +=
                    (new + descriptions.saturating_sub(known_descriptions)) as u64;
            }
            carried += new;
        }
    }

    fn count_extra_requests(
        &mut self,
        requests: &[PricedRequest],
        interventions: &[Intervention],
        times: &Range<Timestamp>,
    ) {
        let mut steps = requests.iter().filter(|it| thread::is_step(it));
        for asked in interventions.iter().filter(|it| it.kind == InterventionKind::ExtraRequest) {
            if let Some(next) = steps.find(|it| it.request.at > asked.at)
                && times.contains(&next.request.at)
            {
                self.extra_requests_usd += next.capped_usd();
            }
        }
    }
}

impl AddAssign for Receipt {
    fn add_assign(&mut self, other: Self) {
        self.compactions += other.compactions;
        self.idle_compactions += other.idle_compactions;
        self.long_cache |= other.long_cache;
        self.lean_saved_usd += other.lean_saved_usd;
        self.routed += other.routed;
        self.routing_saved_usd += other.routing_saved_usd;
        self.summaries_usd += other.summaries_usd;
        self.injected_tokens += other.injected_tokens;
        self.injected_usd += other.injected_usd;
        self.extra_requests_usd += other.extra_requests_usd;
        self.own_calls_usd += other.own_calls_usd;
        self.net_saved_usd += other.net_saved_usd;
    }
}

fn effect(saved_usd: f64) -> String {
    if saved_usd < 0.0 {
        format!("cost {} more", dollars(-saved_usd))
    } else {
        format!("saved {}", dollars(saved_usd))
    }
}
