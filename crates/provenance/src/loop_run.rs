//! The record of an audit loop's run, in `loop-runs.jsonl`.

use std::fmt;

use anyhow::Result;
use runecho_privacy::printable;
use runecho_session::dollars;
use runecho_workspace::text::counted;
use runecho_workspace::{Project, layout};
use serde::{Deserialize, Serialize};

use crate::render::escape;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopRun {
    pub id: String,
    pub session_id: String,
    pub is_hunt: bool,
    pub focus: Option<String>,
    /// How the run ended. There is no ending while it is live.
    pub ending: Option<Ending>,
    pub reason: String,
    pub started_at: String,
    pub seconds: u64,
    pub iterations: u32,
    pub budget: u32,
    /// What its session spent meanwhile, subagents included.
    pub cost_usd: f64,
    pub cost_estimated: bool,
    pub start_commit: Option<String>,
    pub diffstat: Option<Diffstat>,
    pub closed: Vec<Finding>,
    /// The findings that left the backlog with no iteration of their own, as a declined one does.
    pub dropped: Vec<Finding>,
    /// Highs and Mediums.
    pub open: Vec<Finding>,
    /// Lows.
    pub carried: Vec<Finding>,
    pub blocked: Vec<Finding>,
    pub proposed: Vec<String>,
    pub rows: Rows,
    pub evaluations: u32,
    pub last_verify: Option<String>,
    /// The files that hold reverted work.
    pub patches: Vec<String>,
    /// The reasons why a declaration in the run's last turn was refused.
    pub refusals: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Converged,
    Hunted,
    Budget,
    Time,
    Stall,
    Blocked,
    Cancelled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub severity: String,
    pub text: String,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Diffstat {
    pub files: usize,
    pub insertions: u64,
    pub deletions: u64,
}

/// The surface inventory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rows {
    pub total: usize,
    pub swept: usize,
    pub unswept: usize,
    pub unreachable: Vec<String>,
}

/// The runs that have ended, oldest first.
pub fn loop_runs(project: &Project) -> Result<Vec<LoopRun>> {
    let mut runs: Vec<LoopRun> = project.records().all(layout::LOOP_RUNS)?;
    runs.retain(|run| !run.id.is_empty());
    Ok(runs)
}

impl LoopRun {
    pub fn log(&self, project: &Project) -> Result<()> {
        project.records().append(layout::LOOP_RUNS, self)
    }

    pub fn outcome(&self) -> String {
        self.ending.map_or("live".to_owned(), |ending| ending.to_string())
    }

    pub fn headline(&self) -> String {
        let kind = if self.is_hunt { "Hunt" } else { "Audit loop" };
        let reason =
            if self.reason.is_empty() { String::new() } else { format!(": {}", self.reason) };
        format!("{kind} {} [{}]{reason}", self.id, self.outcome())
    }

    /// Labels, and what there is to say under each.
    pub fn facts(&self) -> Vec<[String; 2]> {
        let tasks = |tasks: &[Finding]| {
            tasks
                .iter()
                .map(|task| format!("{} ({})", task.id, task.severity))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let or_none = |text: String| if text.is_empty() { "none".to_owned() } else { text };
        let changes = self.diffstat.map(|it| {
            format!("{}, +{} -{}", counted(it.files, "file"), it.insertions, it.deletions)
        });
        let rows = (!self.is_hunt).then(|| format!("{} of {}", self.rows.swept, self.rows.total));
        let estimate = if self.cost_estimated { " (estimate)" } else { "" };
        let facts = [
            ("Focus", self.focus.clone().unwrap_or_default()),
            (
                "Iterations",
                format!("{} of {}, in {}", self.iterations, self.budget, duration(self.seconds)),
            ),
            ("Cost", format!("{}{estimate}", dollars(self.cost_usd))),
            ("Closed", or_none(tasks(&self.closed))),
            ("Dropped without a fix", tasks(&self.dropped)),
            ("Changes", changes.unwrap_or_default()),
            ("Rows swept", rows.unwrap_or_default()),
            ("Unreachable", self.rows.unreachable.join(", ")),
            ("Still open", tasks(&self.open)),
            ("Carried", tasks(&self.carried)),
            ("Blocked", tasks(&self.blocked)),
            ("Proposed", self.proposed.join("; ")),
            ("Reverted", self.patches.join(", ")),
            ("Last verify", self.last_verify.clone().unwrap_or_else(|| "not run".to_owned())),
        ];
        let refusals = self.refusals.iter().map(|refusal| ("Refused", refusal.clone()));
        let facts = facts.into_iter().chain(refusals).filter(|(_, text)| !text.is_empty());
        facts.map(|(label, text)| [label.to_owned(), text]).collect()
    }

    pub fn markdown(&self) -> String {
        let facts: Vec<_> = self
            .facts()
            .iter()
            .map(|[label, text]| format!("- **{label}:** {}", escape(text)))
            .collect();
        format!("### {}\n\n{}", escape(&self.headline()), facts.join("\n"))
    }
}

impl fmt::Display for LoopRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.headline()))?;
        self.facts()
            .iter()
            .try_for_each(|[label, text]| write!(f, "\n  {label}: {}", printable(text)))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub fn duration(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds} s"),
        60..3600 => format!("{} min", seconds / 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
