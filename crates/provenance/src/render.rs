//! An export as facts and a table, for a terminal or a pull request.

use runecho_privacy::excerpt;
use runecho_session::{dollars, priced_dollars, tokens};
use runecho_workspace::digest::abbreviate;
use runecho_workspace::text::counted;

use crate::{Export, SessionEntry};

const LISTED_RUNS: usize = 10;

impl Export {
    pub fn headline(&self) -> String {
        let unverified = if self.unverified { ", unverified" } else { "" };
        format!("Task #{}: {} [{}{unverified}]", self.task_id, self.title, self.status)
    }

    /// Labels, and what there is to say under each.
    pub fn facts(&self) -> Vec<[String; 2]> {
        let list = |costs: &std::collections::BTreeMap<String, f64>| {
            costs
                .iter()
                .map(|(name, usd)| format!("{name} {}", dollars(*usd)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let estimate = if self.cost_estimated { " (estimate)" } else { "" };
        let (sessions, turns) =
            (counted(self.sessions.len(), "session"), counted(self.total_turns as usize, "turn"));
        let unpriced: Vec<_> = self
            .unpriced_tokens
            .iter()
            .map(|(model, count)| format!("{model}, {} tokens", tokens(*count)))
            .collect();
        let loops: Vec<_> =
            self.loop_runs.iter().map(|run| format!("{} ({})", run.id, run.outcome())).collect();
        let facts = [
            ("Scope", self.scope.clone().unwrap_or_default()),
            ("Verify", self.verify.clone().unwrap_or_default()),
            ("Runs", self.describe_runs()),
            (
                "Cost",
                format!(
                    "{}{estimate} over {sessions} and {turns}",
                    priced_dollars(
                        self.total_cost_usd,
                        self.unpriced_tokens.values().copied().fold(0, u64::saturating_add)
                    )
                ),
            ),
            ("Audit loops", loops.join(", ")),
            ("Models", list(&self.cost_by_model)),
            ("Unpriced", unpriced.join("; ")),
            ("Of which subagents", list(&self.cost_by_subagent)),
            (
                "RunEcho's own calls",
                if self.runecho_cost_usd > 0.0 {
                    dollars(self.runecho_cost_usd)
                } else {
                    String::new()
                },
            ),
        ];
        facts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| [label.to_owned(), excerpt(&text, 500)])
            .collect()
    }

    /// Returns how many verify runs there were, and how many of them passed.
    pub fn count_runs(&self) -> String {
        let passed = self.verify_runs.iter().filter(|run| run.passed).count();
        format!("{} in all, {passed} passed", counted(self.verify_runs.len(), "run"))
    }

    fn describe_runs(&self) -> String {
        let latest = &self.verify_runs[self.verify_runs.len().saturating_sub(LISTED_RUNS)..];
        let outcomes = latest.iter().map(|run| outcome(run.passed)).collect::<Vec<_>>().join(", ");
        match self.verify_runs.len() {
            0 => String::new(),
            1..=LISTED_RUNS => format!("{}: {outcomes}", self.count_runs()),
            _ => format!("{}; the last {LISTED_RUNS}: {outcomes}", self.count_runs()),
        }
    }

    /// A header, and a row for each session.
    pub fn timeline(&self) -> Vec<[String; 8]> {
        let header =
            ["Date", "Session", "Turns", "Cost", "Index", "Verify", "Outside the scope", "Faults"];
        let row = |session: &SessionEntry| {
            [
                session.date.clone(),
                abbreviate(&session.session_id, 8).to_owned(),
                session.turns.to_string(),
                priced_dollars(session.cost_usd, session.unpriced_tokens),
                [&session.ir_hash_start, &session.ir_hash_end]
                    .map(|hash| abbreviate(hash, 8))
                    .join(" → "),
                session.verify_ok.map_or("", outcome).to_owned(),
                excerpt(&session.drifted_files.join(", "), 200),
                excerpt(&session.faults.join(", "), 200),
            ]
        };
        [header.map(str::to_owned)].into_iter().chain(self.sessions.iter().map(row)).collect()
    }

    pub fn markdown(&self) -> String {
        let mut lines = vec![format!("### {}\n", escape(&self.headline()))];
        lines.extend(
            self.facts().iter().map(|[label, text]| format!("- **{label}:** {}", escape(text))),
        );
        let mut rows: Vec<_> = self
            .timeline()
            .iter()
            .map(|row| format!("| {} |", row.each_ref().map(|cell| escape(cell)).join(" | ")))
            .collect();
        rows.insert(1, format!("{}|", "|---".repeat(8)));
        if !self.sessions.is_empty() {
            lines.push(format!("\n{}", rows.join("\n")));
        }
        lines.join("\n")
    }
}

fn outcome(passed: bool) -> &'static str {
    if passed { "passed" } else { "failed" }
}

/// A title or path stays text on the page.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in runecho_privacy::printable(text).chars() {
        if "\\`*_[]<>|&~#@$!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
