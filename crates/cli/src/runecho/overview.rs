//! Where a project stands: the job, the last test result, today's spend, and what needs attention.

use anyhow::Result;
use jiff::Timestamp;
use runecho_check::last_test_run;
use runecho_context::JobSummary;
use runecho_exec::git;
use runecho_privacy::excerpt;
use runecho_provenance::spend::{Grouping, Period, Spend};
use runecho_session::{LastTestRun, dollars, enter_session};
use runecho_workspace::Workspace;
use runecho_workspace::text::counted;
use serde::Serialize;

use super::attention;
use crate::locate;
use crate::terminal::{self, say, say_json, table};

const SECONDS_IN_A_DAY: u64 = 24 * 60 * 60;

#[derive(Serialize)]
struct Overview {
    project: String,
    branch: Option<String>,
    /// This and the next three are missing if they could not be read, which `attention` then says.
    job: Option<JobSummary>,
    audit_loop: Option<String>,
    last_test_run: Option<LastTestRun>,
    today: Option<SpentToday>,
    attention: Vec<String>,
}

#[derive(Serialize)]
struct SpentToday {
    project_usd: f64,
    all_projects_usd: f64,
    /// Whether a part of the amounts is inferred.
    estimated: bool,
    /// Whether the user has a subscription, so that the dollars only say what the API would have charged.
    api_equivalent: bool,
}

pub(super) fn show(workspace: &Workspace, json: bool) -> Result<()> {
    // The caps, and the tests that have just run, are those of the session that worked last.
    let workspace = &enter_session(workspace.clone(), locate::latest_session(workspace));
    let mut problems = Vec::new();
    let mut note = |error: anyhow::Error| problems.push(format!("{error:#}"));
    let job = JobSummary::of(workspace).map_err(&mut note).ok();
    let last_test_run = last_test_run(workspace).map_err(&mut note).ok().flatten();
    let audit_loop = audit_loop(workspace).map_err(&mut note).ok().flatten();
    let today = spent_today(workspace, &mut problems);
    let today = today.map_err(|error| problems.push(format!("{error:#}"))).ok();

    let mut attention = attention::items(workspace);
    for problem in problems {
        if !attention.contains(&problem) {
            attention.push(problem);
        }
    }
    let root = workspace.project().root();
    let project = root.display().to_string();
    let branch = git::layout::current_branch(root);
    let overview = Overview { project, branch, job, audit_loop, last_test_run, today, attention };
    if json { say_json(&overview) } else { say(overview.text(workspace)) }
}

impl Overview {
    fn text(&self, workspace: &Workspace) -> String {
        let place = terminal::short_path(workspace.env(), workspace.project().root());
        let branch = self.branch.as_ref().map_or(String::new(), |name| format!(", on {name}"));
        let mut rows = vec![("Project", place + &branch)];
        rows.extend(self.job.iter().flat_map(job_rows));
        rows.extend(self.audit_loop.clone().map(|state| ("Loop", state)));
        rows.push((
            "Tests",
            self.last_test_run.as_ref().map_or("no run is on record".into(), tests),
        ));
        rows.extend(self.today.as_ref().map(|today| ("Today", today.text())));
        if self.attention.is_empty() {
            rows.push(("Attention", "nothing needs it".to_owned()));
        }
        for (index, item) in self.attention.iter().enumerate() {
            rows.push((if index == 0 { "Attention" } else { "" }, excerpt(item, 500)));
        }
        table(rows.into_iter().map(|(label, text)| [label.to_owned(), text]))
    }
}

impl SpentToday {
    fn text(&self) -> String {
        let mark = if self.estimated { "~" } else { "" };
        format!(
            "{mark}{} here, {mark}{} in all projects{}",
            dollars(self.project_usd),
            dollars(self.all_projects_usd),
            if self.api_equivalent { " (API-equivalent)" } else { "" }
        )
    }
}

fn job_rows(job: &JobSummary) -> Vec<(&'static str, String)> {
    let finished = job.finished_request.as_ref().map(|request| format!("finished: {request}"));
    let mut rows = match (job.task.clone(), job.next_session_intent.clone().or(finished)) {
        (Some(task), Some(intent)) => vec![("Job", task), ("Handoff", intent)],
        (Some(text), None) | (None, Some(text)) => vec![("Job", text)],
        (None, None) => vec![("Job", "none is open".to_owned())],
    };
    if job.open_tasks > 0 {
        let next = job.next_task.as_ref().map_or(String::new(), |it| format!("; next is {it}"));
        rows.push(("Tasks", counted(job.open_tasks, "open task") + &next));
    }
    rows
}

fn tests(run: &LastTestRun) -> String {
    let result = if run.passed { "passed" } else { "failed" };
    let since = if run.code_changed_after { ", and code has changed since" } else { "" };
    format!("`{}` {result} at {}{since}", run.command, terminal::local_time(run.at))
}

/// Returns where the audit loop's live run stands or, for a day after it, how the last run ended.
fn audit_loop(workspace: &Workspace) -> Result<Option<String>> {
    let (project, now) = (workspace.project(), Timestamp::now());
    if let Some(run) = runecho_audit_loop::live_run(workspace.state(), project, now)? {
        let state = if run.is_orphaned { "its session has ended in" } else { "running," };
        let (iteration, budget) = (run.iteration, run.budget);
        return Ok(Some(format!(
            "{state} iteration {iteration} of {budget}; see `ai-pipeline loop status`"
        )));
    }
    let Some(run) = runecho_audit_loop::past_runs(project)?.pop() else { return Ok(None) };
    let (Some(ending), Ok(started_at)) = (run.ending, run.started_at.parse()) else {
        return Ok(None);
    };
    if now.duration_since(started_at).as_secs().unsigned_abs() > run.seconds + SECONDS_IN_A_DAY {
        return Ok(None);
    }
    Ok(Some(format!("ended as `{ending}`; see `ai-pipeline loop report`")))
}

/// Returns today's spend, and adds to `notes` whatever the reader must act on.
fn spent_today(workspace: &Workspace, notes: &mut Vec<String>) -> Result<SpentToday> {
    let ledger = terminal::open_ledger(workspace)?;
    if workspace.state().is_writable() {
        runecho_governor::update_accounts(&ledger)?;
    }
    let today = Period::ending_on(runecho_workspace::local_date(Timestamp::now()), 1);
    let spend = Spend::of_all_projects(&ledger, today, Grouping::Project)?;
    notes.extend(attention::in_spend(&spend));
    let root = workspace.project().main_root().to_string_lossy();
    let own = spend.rows.iter().find(|row| row.key == root);
    Ok(SpentToday {
        project_usd: own.and_then(|row| row.cost_usd).unwrap_or(0.0),
        all_projects_usd: spend.total_cost_usd,
        estimated: spend.estimated,
        api_equivalent: spend.api_equivalent,
    })
}
