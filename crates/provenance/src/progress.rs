//! `.ai/progress.jsonl`: one line for each session, and for each planning that needed none.

use std::collections::BTreeMap;

use anyhow::Result;
use runecho_governor::route::feedback::Scores;
use runecho_model::Usage;
use runecho_session::LastTestRun;
use runecho_task::{Numbering, RefersToTasks, Task};
use runecho_workspace::{Project, layout, local_date, rounded};
use serde::{Deserialize, Serialize};

const SCORED_SESSIONS: usize = 20;
const PLANNING: &str = "planning";
const UNKNOWN_MODEL: &str = "unknown";
/// What adding up prices can be off by.
const ROUNDING_USD: f64 = 1e-6;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub session_id: String,
    pub timestamp: String,
    pub turns: u32,
    pub cost_usd: f64,
    pub ir_hash_start: String,
    pub ir_hash_end: String,
    pub files_changed: usize,
    pub tasks_touched: Option<Vec<String>>,
    /// The lasting identity of each task that the record names. Earlier releases recorded none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub task_uids: BTreeMap<String, String>,
    pub handoff_path: String,
    /// Whether it had to do with a task that was private then.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    pub status: String,
    pub scope_drift: ScopeDrift,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_passed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_cmd: Option<String>,
    /// Why the verify command was not run at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_skipped: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_test_run: Option<LastTestRun>,
    pub cost_estimated: bool,
    /// Each task's cost. These add up to `cost_usd`, if the session had a task.
    pub cost_by_task: BTreeMap<String, f64>,
    pub cost_by_model: BTreeMap<String, f64>,
    pub usage_by_model: BTreeMap<String, Usage>,
    /// The part of `cost_usd` that a fork began with. Only earlier releases stored one, and it is taken off as they are read.
    pub inherited_usd: f64,
    /// The tokens of each model that has no known price. They are not part of any cost.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unpriced_tokens: BTreeMap<String, u64>,
    /// The subagents' cost, by type of agent. It is part of the models' cost.
    pub cost_by_subagent: BTreeMap<String, f64>,
    /// RunEcho's own model calls, which the host's total does not include.
    pub runecho_cost_usd: f64,
    #[serde(skip_serializing_if = "Scores::is_empty")]
    pub routes: Scores,
    /// An estimate: the same tokens at the displaced models' prices.
    pub routing_saved_usd: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeDrift {
    pub drifted: bool,
    pub files: Option<Vec<String>>,
    pub task_scope: String,
    pub task_id: String,
}

impl Progress {
    /// Returns the records as they were written. [`crate::ProjectSessions`] has the ledger's figures, and the other sessions.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        Ok(Self::corrected(project, project.records().all(layout::PROGRESS)?))
    }

    /// The records whose lines have one of `words`, oldest first.
    pub fn mentioning(project: &Project, words: &[String]) -> Result<Vec<Self>> {
        Ok(Self::corrected(project, project.records().mentioning(layout::PROGRESS, words)?))
    }

    /// What the model calls cost that planned `task` outside any session.
    pub fn of_planning(id: &str, task: &Task, cost_usd: f64) -> Self {
        Self {
            session_id: id.to_owned(),
            timestamp: runecho_workspace::now().to_string(),
            tasks_touched: Some(vec![task.id.clone()]),
            task_uids: BTreeMap::from([(task.id.clone(), task.uid())]),
            status: PLANNING.to_owned(),
            runecho_cost_usd: cost_usd,
            ..Self::default()
        }
    }

    /// Returns the recent sessions, oldest first. Planning is left out, since its zeros would pass for a
    /// trend.
    pub fn recent(project: &Project) -> Result<Vec<Self>> {
        let mut records: Vec<Self> = project.records().recent(layout::PROGRESS)?;
        records.retain(|it| it.status != PLANNING);
        Ok(Self::corrected(project, records))
    }

    /// Added up over the last of `sessions`, so that old misses are forgiven.
    pub fn route_scores(sessions: &[Self]) -> Scores {
        let mut total = Scores::new();
        for (route, score) in sessions.iter().rev().take(SCORED_SESSIONS).flat_map(|it| &it.routes)
        {
            *total.entry(*route).or_default() += *score;
        }
        total
    }

    /// Returns the day on which the session last ended, on the user's clock.
    pub fn date(&self) -> String {
        self.timestamp.parse().map_or(String::new(), |time| local_date(time).to_string())
    }

    /// Takes the place of the session's earlier line, so that a resumed session counts once.
    pub fn save(&self, project: &Project) -> Result<()> {
        project.records().replace_record(layout::PROGRESS, &self.session_id, self)
    }

    /// The tasks that it belongs to. The Go release named one only under `scope_drift`.
    pub fn task_ids(&self) -> impl Iterator<Item = &String> {
        let touched = self.tasks_touched.as_deref().unwrap_or_default();
        let judged =
            Some(&self.scope_drift.task_id).filter(|id| !id.is_empty() && !touched.contains(id));
        touched.iter().chain(judged)
    }

    /// Returns the session's cost by model. What the record leaves unexplained is an unknown model's.
    pub fn model_costs(&self) -> impl Iterator<Item = (&str, f64)> {
        let rest = self.cost_usd - self.cost_by_model.values().sum::<f64>();
        let known = self.cost_by_model.iter().map(|(model, usd)| (model.as_str(), *usd));
        let unknown = if rest > ROUNDING_USD { Some((UNKNOWN_MODEL, rest)) } else { None };
        known.chain(unknown)
    }

    /// Returns how many of its tokens have no known price.
    pub fn unpriced_total(&self) -> u64 {
        self.unpriced_tokens.values().fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// The one that cost the most.
    pub fn main_model(&self) -> &str {
        self.model_costs().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(UNKNOWN_MODEL, |it| it.0)
    }

    /// Returns each task's part of the session's cost.
    pub fn task_shares(&self) -> BTreeMap<&str, f64> {
        let ids = self.task_ids().chain(self.cost_by_task.keys());
        ids.map(|id| (id.as_str(), self.share_of(id))).collect()
    }

    pub(crate) fn cost_of(&self, task_id: &str) -> f64 {
        self.cost_by_task
            .get(task_id)
            .copied()
            .unwrap_or_else(|| self.cost_usd * self.share_of(task_id))
    }

    /// The part of its cost that is `task_id`'s, from 0 to 1.
    pub(crate) fn share_of(&self, task_id: &str) -> f64 {
        match self.cost_by_task.get(task_id) {
            Some(usd) if self.cost_usd > 0.0 => usd / self.cost_usd,
            None if self.cost_by_task.is_empty()
                && self.task_ids().next().is_some_and(|first| first == task_id) =>
            {
                1.0
            }
            _ => 0.0,
        }
    }

    /// Returns stored `records` with today's task numbers, and with only what each session spent itself.
    fn corrected(project: &Project, mut records: Vec<Self>) -> Vec<Self> {
        for record in records.iter_mut().filter(|it| it.inherited_usd > 0.0) {
            let own_share =
                (1.0 - std::mem::take(&mut record.inherited_usd) / record.cost_usd).max(0.0);
            let parts =
                [&mut record.cost_by_task, &mut record.cost_by_model, &mut record.cost_by_subagent];
            for usd in
                parts.into_iter().flat_map(BTreeMap::values_mut).chain([&mut record.cost_usd])
            {
                *usd *= own_share;
            }
            for usage in record.usage_by_model.values_mut() {
                *usage = Usage::from_counts(
                    usage.counts().map(|count| rounded(count as f64 * own_share)),
                );
            }
        }
        Numbering::correct(project, records)
    }
}

impl RefersToTasks for Progress {
    fn renumber(&mut self, numbering: &Numbering) {
        let (uids, written_at) = (std::mem::take(&mut self.task_uids), self.timestamp.parse().ok());
        let today =
            |id: &str| numbering.today(id, uids.get(id).map_or("", String::as_str), written_at);
        for id in self.tasks_touched.iter_mut().flatten().chain([&mut self.scope_drift.task_id]) {
            *id = today(id);
        }
        for (id, usd) in std::mem::take(&mut self.cost_by_task) {
            *self.cost_by_task.entry(today(&id)).or_default() += usd;
        }
        self.task_uids = uids.iter().map(|(id, uid)| (today(id), uid.clone())).collect();
    }
}
