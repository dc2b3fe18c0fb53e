//! `ai-pipeline orchestrate` and `ai-pipeline exec`.

use std::io;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use runecho_governor::pipeline::Pipeline;
use runecho_orchestrate::{Event, Options, Orchestrator, Outcome, Part, Plan, Report, Waiting};
use runecho_privacy::{excerpt, printable};
use runecho_session::dollars;
use runecho_task::Task;
use runecho_workflow::tasks;
use runecho_workspace::Environment;
use runecho_workspace::config::Settings;
use serde_json::json;

use crate::terminal::{self, BAD, GOOD, NOTABLE, note, say, say_json, table, warn};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Have a model split a task, unless .ai/plans/TASK.yaml exists, and show the plan for approval
    Plan {
        /// The task's id
        task: String,
        /// Ask the model even if there is a plan; the old one is kept in .ai/orchestration
        #[arg(long)]
        again: bool,
        #[command(flatten)]
        host: HostArgs,
    },
    /// Run a task's subtasks in dependency order; the same command resumes
    Run {
        /// The task's id
        task: String,
        /// How many subtasks run at once; with more than one, each has a worktree and is merged
        #[arg(long, short, value_name = "N", default_value = "1")]
        jobs: NonZeroUsize,
        #[command(flatten)]
        run: RunArgs,
    },
}

#[derive(clap::Args)]
pub(super) struct Exec {
    /// The job, in words
    prompt: String,
    /// Start from the first stage, even if this job has an unfinished run
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
pub(super) struct RunArgs {
    /// Let the changes stand that the last run reported outside a scope
    #[arg(long)]
    accept_outside_scope: bool,
    #[command(flatten)]
    host: HostArgs,
}

#[derive(clap::Args)]
pub(super) struct HostArgs {
    /// Flags for the host, such as `--permission-mode acceptEdits`
    #[arg(last = true, value_name = "HOST_ARGS")]
    args: Vec<String>,
}

pub(super) fn run(env: &Environment, command: Command, json: bool) -> Result<ExitCode> {
    match command {
        Command::Plan { task, again, host } => {
            with_orchestrator(env, &host, |it| plan(it, &task, again, json))
        }
        Command::Run { task, jobs, run } => with_orchestrator(env, &run.host, |orchestrator| {
            let (options, task) = (run.options(env, jobs.get())?, &open_task(orchestrator, &task)?);
            let path = Plan::path(orchestrator.workspace.project(), task)?;
            let how = format!("ai-pipeline orchestrate plan {}", task.id);
            let plan = &Plan::load(orchestrator.workspace.project(), task)?.with_context(|| {
                format!("task {} has no plan; run `{how}`, or write {}", task.id, path.display())
            })?;
            let waiting = orchestrator.waiting_in_plan(task, plan)?;
            if !waiting.is_empty() {
                note(describe(plan, orchestrator.workspace.settings()));
                ask(orchestrator, &waiting, &how)?;
            }
            conclude(&orchestrator.run_task(task, plan, options)?, json)
        }),
    }
}

pub(super) fn exec(env: &Environment, name: &str, args: &Exec, json: bool) -> Result<ExitCode> {
    with_orchestrator(env, &args.run.host, |orchestrator| {
        let (options, pipeline) =
            (args.run.options(env, 1)?, &Pipeline::load(orchestrator.workspace.project(), name)?);
        let waiting = orchestrator.waiting_in_pipeline(pipeline)?;
        if !waiting.is_empty() {
            ask(orchestrator, &waiting, "ai-pipeline exec")?;
        }
        let report = orchestrator.run_pipeline(pipeline, &args.prompt, options, args.restart)?;
        if let Some(last) = report.steps.last()
            && report.complete
            && !json
        {
            say(format_args!("{}\n", indented(&last.reply, "")))?;
        }
        conclude(&report, json)
    })
}

impl RunArgs {
    fn options(&self, env: &Environment, jobs: usize) -> Result<Options> {
        ensure!(
            !self.accept_outside_scope || env.is_person(),
            "an agent session or a script cannot accept changes outside a scope; run this in your own terminal"
        );
        Ok(Options { jobs, accepts_strays: self.accept_outside_scope })
    }
}

fn with_orchestrator(
    env: &Environment,
    HostArgs { args }: &HostArgs,
    command: impl FnOnce(&Orchestrator<'_>) -> Result<ExitCode>,
) -> Result<ExitCode> {
    ensure!(
        args.is_empty() || env.is_person(),
        "an agent session or a script cannot pass flags to the host, since they could widen its permissions; \
         run this in your own terminal"
    );
    let workspace = &terminal::open_workspace(env, None)?.with_session(None);
    let launcher = runecho_host::HOSTS.into_iter().find_map(|host| host.launcher(env, args));
    let launcher = launcher.context("no host can run headless sessions; install Claude Code")?;
    command(&Orchestrator { workspace, launcher: &*launcher, observer: &show })
}

fn open_task(orchestrator: &Orchestrator<'_>, id: &str) -> Result<Task> {
    let task = tasks::current(orchestrator.workspace, id)?;
    ensure!(
        !task.is_done(),
        "task {0} is done already; `ai-task update {0} pending` reopens it",
        task.id
    );
    Ok(task)
}

fn plan(orchestrator: &Orchestrator<'_>, id: &str, again: bool, json: bool) -> Result<ExitCode> {
    let (task, project) = (&open_task(orchestrator, id)?, orchestrator.workspace.project());
    let written = if again { None } else { Plan::load(project, task)? };
    let (plan, cost_usd) =
        written.map_or_else(|| orchestrator.draft_plan(task), |plan| Ok((plan, 0.0)))?;
    let path = Plan::path(project, task)?.display().to_string();
    if !json {
        say(format_args!(
            "Plan for {task}, in {path}\n\n{}",
            describe(&plan, orchestrator.workspace.settings())
        ))?;
    }
    if cost_usd > 0.0 {
        note(format_args!("Planning cost {}.", dollars(cost_usd)));
    }

    let mut waiting = orchestrator.waiting_in_plan(task, &plan).context(path.clone())?;
    let how = format!("ai-pipeline orchestrate plan {}", task.id);
    if !json && terminal::require_person(orchestrator.workspace.env(), &how).is_ok() {
        ask(orchestrator, &waiting, &how)?;
        waiting = orchestrator.waiting_in_plan(task, &plan)?;
    }
    if waiting.is_empty() {
        let ids: Vec<_> = orchestrator.adopt(task, &plan)?.into_iter().map(|it| it.id).collect();
        note(format_args!(
            "In the ledger as {}. Next: `ai-pipeline orchestrate run {}`, with `-- --permission-mode acceptEdits` unless your settings allow edits",
            ids.join(", "),
            task.id
        ));
    } else {
        list(&waiting);
        note(format_args!("To approve it, run `{how}` in your own terminal."));
    }
    if json {
        let subtasks = plan.subtasks;
        say_json(&json!({
            "task_id": task.id, "path": path, "cost_usd": cost_usd, "subtasks": subtasks, "waiting": waiting,
        }))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(plan: &Plan, settings: &Settings) -> String {
    let describe_part = |part: &Part| {
        let budget = dollars(part.budget_usd.unwrap_or(settings.orchestrate.budget_usd).0);
        let mut lines =
            vec![format!("{}: {} ({}, up to {budget})", part.id, part.title, part.model)];
        lines.extend(part.description.iter().flat_map(|it| it.lines()).map(|it| format!("  {it}")));
        lines.push(format!("  scope: {}", part.scope.globs().join(", ")));
        lines.push(format!("  verify: {}", part.verify));
        lines.extend(
            (!part.blocked_by.is_empty())
                .then(|| format!("  after: {}", part.blocked_by.join(", "))),
        );
        lines.iter().map(|line| printable(line).into_owned() + "\n").collect::<String>()
    };
    plan.subtasks.iter().map(describe_part).collect::<Vec<_>>().join("\n")
}

/// `command` is the one that a person can approve with.
fn ask(orchestrator: &Orchestrator<'_>, waiting: &Waiting, command: &str) -> Result<()> {
    list(waiting);
    terminal::require_person(orchestrator.workspace.env(), command)?;
    note("Approve this? [y/N]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(
        matches!(&*answer.trim().to_lowercase(), "y" | "yes"),
        "nothing was approved; run it again and answer `y` to approve"
    );
    orchestrator.approve(waiting)
}

fn list(Waiting { commands, models, budgets }: &Waiting) {
    let lists = [
        ("Commands to run unattended", commands),
        ("Dearer models", models),
        ("Larger budgets", budgets),
    ];
    for (heading, entries) in lists.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        note(format_args!("{heading}, which need your approval:"));
        for entry in entries {
            // Whole and escaped, so that nothing in it can hide.
            note(format_args!("  {}", entry.escape_debug()));
        }
    }
}

fn show(step: &str, event: Event<'_>) {
    let news = match event {
        Event::Started { model, attempt: 1 } => format!("started on {model}"),
        Event::Started { model, attempt } => format!("attempt {attempt} on {model}"),
        Event::Called(call) => excerpt(&format!("{} {}", call.tool, call.subject), 160),
        Event::Verifying(command) => format!("verifying: {}", excerpt(command, 160)),
        Event::Retrying(why) => format!("{NOTABLE}not yet:{NOTABLE:#} {}", indented(why, "  ")),
        Event::Merged => "merged".to_owned(),
        Event::Warning(warning) => return warn(format_args!("{step}: {warning}")),
        Event::Ended(report) => match &report.reason {
            None => format!("{GOOD}done{GOOD:#}, {}", dollars(report.cost_usd)),
            Some(why) => format!("{BAD}failed:{BAD:#} {}", indented(why, "  ")),
        },
    };
    note(format_args!("[{}] {news}", printable(step)));
}

fn conclude(report: &Report, json: bool) -> Result<ExitCode> {
    if json {
        say_json(report)?;
    } else {
        say(table(report.steps.iter().map(|step| {
            let waits = if step.outcome == Outcome::Blocked { step.reason.as_ref() } else { None };
            let outcome = step.outcome.label();
            let outcome = waits.map_or(outcome.to_owned(), |why| format!("{outcome}: {why}"));
            [step.id.clone(), step.model.to_string(), dollars(step.cost_usd), outcome]
        })))?;
        say(format_args!("Total: {}", dollars(report.cost_usd)))?;
    }
    let resumes = "the run is not complete; the same command resumes it";
    ensure!(report.complete, "{}", report.reason.as_deref().unwrap_or(resumes));
    Ok(ExitCode::SUCCESS)
}

/// Other people's text, with `margin` before each line but the first.
fn indented(text: &str, margin: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join(&format!("\n{margin}"))
}
