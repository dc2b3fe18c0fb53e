//! The numbers that leave the machine, and their labels. No other text of the records does.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use runecho_privacy::redact;
use runecho_task::VerifyResult;
use runecho_workspace::{Fault, SessionId, Workspace, digest, rounded};
use serde::{Deserialize, Serialize};

use crate::{Progress, ProjectSessions};

/// Amounts are whole numbers, so that parts add up and an unchanged figure compares equal.
pub(crate) const UNITS_PER_USD: f64 = 1e9;
const NO_TASK: &str = "none";

pub(crate) type Figures = BTreeMap<Series, Figure>;

/// A series' total, and when it was reached.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub(crate) amount: u64,
    pub(crate) time_ms: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Metric {
    Cost,
    OwnCost,
    Tokens,
    VerifyRuns,
    Faults,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Series {
    pub(crate) metric: Metric,
    pub(crate) session: String,
    pub(crate) project: String,
    pub(crate) task: String,
    pub(crate) model: String,
    /// The type of token, the result of a run or the signal of a fault.
    pub(crate) kind: String,
}

pub(crate) fn of(workspace: &Workspace, name: &str) -> Result<Figures> {
    let (project, records) = (workspace.project(), ProjectSessions::open(workspace)?.all()?);
    let sessions: HashMap<_, _> = records.iter().map(|it| (it.session_id.as_str(), it)).collect();
    let mut tally = Tally { project: name, sessions: &sessions, figures: Figures::new() };
    for session in sessions.values() {
        tally.session(session);
    }
    VerifyResult::all(project)?.iter().for_each(|run| tally.verify_run(run));
    project.all_faults()?.iter().for_each(|fault| tally.fault(fault));
    Ok(tally.figures)
}

struct Tally<'a> {
    project: &'a str,
    sessions: &'a HashMap<&'a str, &'a Progress>,
    figures: Figures,
}

impl Tally<'_> {
    fn session(&mut self, session: &Progress) {
        let id = owner(&session.session_id, &session.timestamp);
        let shares = session.task_shares();
        let mut split = |metric, model: &str, kind: &str, amount: f64| {
            let amount = rounded(amount);
            let (mut reached, mut given) = (0.0, 0);
            for (task, share) in &shares {
                reached += share;
                let part = rounded(amount as f64 * reached).min(amount).saturating_sub(given);
                self.add(metric, [&id, task, model, kind], part, &session.timestamp);
                given += part;
            }
            self.add(metric, [&id, NO_TASK, model, kind], amount - given, &session.timestamp);
        };
        for (model, usd) in session.model_costs() {
            split(Metric::Cost, model, "", usd * UNITS_PER_USD);
        }
        split(Metric::OwnCost, "", "", session.runecho_cost_usd * UNITS_PER_USD);
        for (model, usage) in &session.usage_by_model {
            for (kind, count) in [
                ("input", usage.input_tokens),
                ("output", usage.output_tokens),
                ("cache_read", usage.cache_read_tokens),
                ("cache_write", usage.cache_write_tokens()),
            ] {
                split(Metric::Tokens, model, kind, count as f64);
            }
        }
    }

    fn verify_run(&mut self, run: &VerifyResult) {
        let VerifyResult { session_id, timestamp, output_hash, duration_ms, tree, .. } = run;
        let id = owner(session_id, &format!("{timestamp} {output_hash} {duration_ms} {tree}"));
        let model = self.sessions.get(session_id.as_str()).map_or("", |it| it.main_model());
        let result = if run.passed { "passed" } else { "failed" };
        self.add(Metric::VerifyRuns, [&id, &run.task_id, model, result], 1, timestamp);
    }

    fn fault(&mut self, fault: &Fault) {
        let session_id = fault.session_id().unwrap_or_default();
        let id = owner(session_id, &serde_json::to_string(fault).unwrap_or_default());
        let session = self.sessions.get(session_id).copied();
        let task = session.and_then(|it| it.task_ids().last()).map_or(NO_TASK, String::as_str);
        self.add(
            Metric::Faults,
            [&id, task, session.map_or("", Progress::main_model), &fault.signal],
            1,
            fault.time().unwrap_or_default(),
        );
    }

    fn add(
        &mut self,
        metric: Metric,
        [session, task, model, kind]: [&str; 4],
        amount: u64,
        time: &str,
    ) {
        if amount == 0 {
            return;
        }
        let series = Series {
            metric,
            session: label(session),
            project: self.project.to_owned(),
            task: label(task),
            model: model_label(model),
            kind: label(kind),
        };
        let total = self.figures.entry(series).or_default();
        total.amount = total.amount.saturating_add(amount);
        let now = Timestamp::now();
        let time = time.parse().map_or(now, |time: Timestamp| time.min(now));
        total.time_ms = total.time_ms.max(time.as_millisecond());
    }
}

/// A record from outside any session stands alone, or two developers' would overwrite each other.
fn owner(session_id: &str, record: &str) -> String {
    if ["", SessionId::unknown().as_str()].contains(&session_id) {
        format!("none-{:016x}", digest::fingerprint(record))
    } else {
        session_id.to_owned()
    }
}

/// `vendor/model:size` is a name, but a local model's id can be a path, and a cloud's can name an account.
fn model_label(id: &str) -> String {
    let parts: Vec<_> = id.split(['/', ':', '@']).collect();
    let is_name = parts.len() <= 3
        && !id.starts_with(['/', '.'])
        && parts.iter().all(|part| label(part) == *part);
    if is_name { id.to_owned() } else { label(id) }
}

/// People and other tools write to the records too, so what is no plain name is sent as a hash.
fn label(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if name.len() <= 128 && name.bytes().all(is_plain) && redact(name) == name {
        name.to_owned()
    } else {
        format!("other-{:016x}", digest::fingerprint(name))
    }
}
