//! Where a project stands: the job, the last test result, today's spend, and what needs attention.

use anyhow::Result;
use jiff::Timestamp;
use runecho_check::test_evidence;
use runecho_context::JobSummary;
use runecho_contract::private_work::{is_private_task, is_private_work};
use runecho_exec::{Deadline, git};
use runecho_ir::Codebase;
use runecho_privacy::excerpt;
use runecho_provenance::Progress;
use runecho_provenance::spend::{Grouping, Period, Spend};
use runecho_session::{LastTestRun, dollars, enter_session};
use runecho_snapshot::steps::StepStore;
use runecho_task::{Ledger, VerifyResult};
use runecho_workspace::Workspace;
use runecho_workspace::file::modified_at;
use runecho_workspace::text::counted;
use serde::Serialize;

use super::attention;
use crate::locate;
use crate::terminal::{self, say, say_json, table};

const MAX_COMMAND_BYTES: usize = 120;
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

/// Returns the latest among the runs of the last session, of earlier ones, and of the tasks' verify commands.
fn last_test_run(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    let recorded = [last_verify_run(workspace)?, last_run_in_a_record(workspace)?];
    let recorded = recorded.into_iter().flatten().max_by_key(|run| run.at);
    let in_session = last_run_in_the_session(workspace)?;
    match recorded {
        Some(mut run) if in_session.as_ref().is_none_or(|other| other.at < run.at) => {
            run.code_changed_after |= was_code_saved_after(workspace, run.at)?;
            Ok(Some(run))
        }
        _ => Ok(in_session),
    }
}

fn last_verify_run(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    let Some(result) = VerifyResult::recent(workspace.project())?.pop() else { return Ok(None) };
    // Nobody can tell any more whether a task that is gone was private.
    let is_gone = Ledger::read(workspace.project())?.get(&result.task_id).is_err();
    if is_gone || is_private_task(workspace, &result.task_id)? {
        return Ok(None);
    }
    let Ok(at) = result.timestamp.parse() else { return Ok(None) };
    let command = excerpt(&result.cmd, MAX_COMMAND_BYTES);
    Ok(Some(LastTestRun { command, passed: result.passed, at, code_changed_after: false }))
}

fn last_run_in_a_record(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    let records = Progress::recent(workspace.project())?.into_iter();
    let latest = records.max_by_key(|record| record.last_test_run.as_ref().map(|run| run.at));
    let Some(record) = latest.filter(|record| !record.is_private) else { return Ok(None) };
    for id in record.task_ids() {
        if is_private_task(workspace, id)? {
            return Ok(None);
        }
    }
    Ok(record.last_test_run)
}

fn last_run_in_the_session(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    if workspace.session().is_none() || is_private_work(workspace) {
        return Ok(None);
    }
    // What the user has changed since the agent's last call bears on the result.
    if let Some(store) = StepStore::if_on(workspace).filter(StepStore::exists)
        && workspace.state().is_writable()
    {
        store.catch_up()?;
    }
    test_evidence::last_run(workspace)
}

/// Returns whether a source file has been saved in a later second than `time`.
fn was_code_saved_after(workspace: &Workspace, time: Timestamp) -> Result<bool> {
    let project = workspace.project();
    let code = Codebase::survey(project, &workspace.settings().index, Deadline::NEVER)?;
    let mut times =
        code.files().iter().filter_map(|it| modified_at(&project.root().join(&it.path)));
    Ok(times.any(|saved| saved.as_second() > time.as_second()))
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
