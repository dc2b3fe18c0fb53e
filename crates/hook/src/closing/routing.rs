//! What a session's end makes of its routes: scores, the saving, and the pipeline's envelope.

use anyhow::Result;
use runecho_governor::pipeline::{Envelope, Pipeline};
use runecho_governor::route::{Journal, feedback};
use runecho_provenance::Progress;
use runecho_session::Cost;
use runecho_session::facts::Facts;
use runecho_session::spend::InterventionKind;
use runecho_task::VerifyResult;
use runecho_workspace::digest::abbreviate;

use crate::closing::Closing;

impl Closing<'_> {
    /// Returns the record of the pipeline `name`, with whatever is known of this session.
    pub fn envelope(&self, name: &str) -> Result<Envelope> {
        let measured = self.workspace.transcript().map(|it| self.measure(it)).transpose()?;
        let (facts, cost) = measured.unwrap_or_default();
        self.envelope_from(&Pipeline::load(self.workspace.project(), name)?, &facts, &cost)
    }

    pub(crate) fn save_envelope(&self, facts: &Facts, cost: &Cost) -> Result<()> {
        let name = Journal::of(self.workspace).routing().pipeline;
        // As in the hooks, the built-in one stands in for a file that cannot be read.
        let pipeline =
            name.map(|name| Pipeline::load(self.workspace.project(), &name).unwrap_or_default());
        pipeline.map_or(Ok(()), |it| {
            self.envelope_from(&it, facts, cost)?.save(self.workspace.project())
        })
    }

    /// Adds the scores, the saving and the classifier's cost to the session's record.
    pub(crate) fn score_routes(
        &self,
        facts: &Facts,
        cost: &Cost,
        progress: &mut Progress,
    ) -> Result<()> {
        let (turns, spawns) = Journal::of(self.workspace).entries()?;
        let mut runs = VerifyResult::recent(self.workspace.project())?;
        runs.retain(|run| run.session_id == progress.session_id);
        progress.routes = feedback::score(&turns, &facts.write_times, &runs);
        progress.runecho_cost_usd += turns.iter().map(|turn| turn.decision.cost_usd).sum::<f64>();

        let steered = if turns.iter().any(|turn| turn.steered_to.is_some()) {
            self.workspace.transcript()
        } else {
            None
        };
        let messages = steered.map(runecho_session::messages).transpose()?.unwrap_or_default();
        let prices = self.workspace.prices();
        progress.routing_saved_usd = feedback::saved_usd(&turns, &spawns, &messages, cost, prices);
        Ok(())
    }

    /// Puts what routing has saved, and what RunEcho's own calls have cost, on the session's receipt.
    pub(crate) fn close_receipt(&self, progress: &Progress) -> Result<()> {
        let (turns, spawns) = Journal::of(self.workspace).entries()?;
        let steered = turns.iter().filter(|turn| turn.steered_to.is_some());
        let displaced = spawns.iter().filter(|spawn| spawn.displaced.is_some());
        let end = InterventionKind::End {
            routed: steered.count() + displaced.count(),
            routing_saved_usd: progress.routing_saved_usd,
            own_calls_usd: progress.runecho_cost_usd,
        };
        end.record(self.workspace)
    }

    pub(crate) fn learn_from_routes(&self) -> Result<()> {
        let scores = Progress::route_scores(&Progress::recent(self.workspace.project())?);
        feedback::learn(self.workspace.project(), self.workspace.session_id().as_str(), &scores)
    }

    fn envelope_from(&self, pipeline: &Pipeline, facts: &Facts, cost: &Cost) -> Result<Envelope> {
        let (_, spawns) = Journal::of(self.workspace).entries()?;

        let duration =
            facts.started_at.zip(facts.ended_at).map(|(start, end)| end.duration_since(start));
        let [ir_hash_start, ir_hash_end] =
            self.index_hashes().map(|hash| abbreviate(&hash, 12).to_owned());
        Ok(Envelope {
            ir_hash_start,
            ir_hash_end,
            duration_ms: duration.and_then(|it| it.as_millis().try_into().ok()).unwrap_or(0),
            ..Envelope::of(
                self.workspace.project(),
                self.workspace.session_id().as_str(),
                pipeline,
                &spawns,
                cost,
            )?
        })
    }
}
