//! What stands out over the recent sessions: tasks that do not get done, trends, drift and faults.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use runecho_governor::route::feedback::Scores;
use runecho_session::dollars;
use runecho_task::{Ledger, Task};
use runecho_workspace::text::counted;
use runecho_workspace::{Fault, Project, Signal};
use serde::Serialize;

use crate::{Metric, Progress, Trend};

/// An open task that has taken this many sessions is stuck.
const STUCK_SESSIONS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Review {
    pub sessions_on_record: usize,
    /// The last few, oldest first.
    pub sessions: Vec<Progress>,
    /// The tasks that the last few sessions worked on.
    pub tasks: Vec<TaskHistory>,
    pub trends: Vec<Trend>,
    /// The number of faults in the last few sessions, by signal.
    pub faults: BTreeMap<String, usize>,
    /// Over the last twenty sessions.
    pub routes: Scores,
    /// An estimate, for the last few.
    pub routing_saved_usd: f64,
}

#[derive(Debug, Serialize)]
pub struct TaskHistory {
    pub task: Task,
    pub session_count: usize,
    pub cost_usd: f64,
    pub failed_verifies: usize,
    pub stuck: bool,
}

impl Review {
    /// Reviews the last `count` sessions. Only the logs' recent parts are read, so a hook can afford it.
    pub fn of(project: &Project, ledger: &Ledger, count: usize) -> Result<Self> {
        let all = Progress::recent(project)?;
        let sessions = all[all.len().saturating_sub(count)..].to_vec();

        let mut by_task = HashMap::<_, Vec<_>>::new();
        for session in &all {
            session.task_ids().for_each(|id| by_task.entry(id).or_default().push(session));
        }
        let is_reviewed = |id: &str| sessions.iter().any(|it| it.session_id == id);
        let history = |task: &Task| {
            let worked = by_task.get(&task.id)?;
            is_reviewed(&worked.last()?.session_id).then(|| TaskHistory::of(task, worked))
        };

        let mut faults = project.recent_faults()?;
        faults.retain(|it| {
            it.session_id().is_some_and(is_reviewed) && it.signal != Signal::TrendAlert.name()
        });
        Ok(Self {
            sessions_on_record: all.len(),
            tasks: ledger.tasks().into_iter().filter_map(history).collect(),
            trends: Metric::ALL.iter().filter_map(|it| Trend::of(*it, &all)).collect(),
            routes: Progress::route_scores(&all),
            routing_saved_usd: sessions.iter().fold(0.0, |sum, it| sum + it.routing_saved_usd),
            sessions,
            faults: Fault::tally(&faults),
        })
    }

    /// What a person should look at. With none, the review has no news.
    pub fn findings(&self) -> Vec<String> {
        let alerts = self.trends.iter().filter_map(Trend::warning);
        let alerts = alerts.map(|warning| format!("{}: {warning}", Signal::TrendAlert.name()));
        let counts: Vec<_> =
            self.faults.iter().map(|(name, count)| format!("{count} {name}")).collect();
        let faults = (!counts.is_empty()).then(|| format!("Faults: {}", counts.join(", ")));
        self.stuck().chain(alerts).chain(self.drift(1)).chain(faults).collect()
    }

    /// What an agent can do something about.
    pub fn advice(&self) -> Vec<String> {
        let is_fresh = self.sessions.last().is_some_and(|latest| latest.scope_drift.drifted);
        let mut found: Vec<_> = self.stuck().collect();
        if is_fresh {
            found.extend(self.drift(2));
        }
        found
    }

    /// Raises `TREND_ALERT`, once for each session and metric.
    pub fn raise_alerts(&self, project: &Project) -> Result<()> {
        let Some(latest) = self.sessions.last() else { return Ok(()) };
        for trend in &self.trends {
            let Some((alert, warning)) = trend.alert.zip(trend.warning()) else { continue };
            let percent = runecho_workspace::rounded(alert.percent());
            project.log_fault_once(&Fault::new(
                Signal::TrendAlert,
                &latest.session_id,
                percent,
                &warning,
            ))?;
        }
        Ok(())
    }

    fn stuck(&self) -> impl Iterator<Item = String> {
        let stuck = self.tasks.iter().filter(|it| it.stuck);
        stuck.map(|it| format!("Stuck: {} after {}", it.task, it.effort()))
    }

    fn drift(&self, min_sessions: usize) -> Option<String> {
        let drifted = self.sessions.iter().filter(|it| it.scope_drift.drifted);
        let files = drifted.clone().next_back()?.scope_drift.files.as_deref().unwrap_or_default();
        let (count, files) = (drifted.count(), runecho_privacy::excerpt(&files.join(", "), 200));
        let of = counted(self.sessions.len(), "session");
        (count >= min_sessions)
            .then(|| format!("Drift: {count} of the last {of} left their scope, lately in {files}"))
    }
}

impl TaskHistory {
    fn of(task: &Task, sessions: &[&Progress]) -> Self {
        let failed =
            |it: &&&Progress| it.scope_drift.task_id == task.id && it.verify_passed == Some(false);
        // A session that only read or chatted under a contract was no attempt.
        let attempts = sessions.iter().filter(|it| it.files_changed > 0 || failed(it)).count();
        Self {
            task: task.clone(),
            session_count: sessions.len(),
            cost_usd: sessions.iter().fold(0.0, |sum, it| sum + it.cost_of(&task.id)),
            failed_verifies: sessions.iter().filter(failed).count(),
            stuck: !task.is_done() && attempts >= STUCK_SESSIONS,
        }
    }

    pub fn effort(&self) -> String {
        let (sessions, cost) = (counted(self.session_count, "session"), dollars(self.cost_usd));
        match self.failed_verifies {
            0 => format!("{sessions} and {cost}"),
            failed => format!("{sessions} and {cost}; {failed} ended with its verify failing"),
        }
    }
}
