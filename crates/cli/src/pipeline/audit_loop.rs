//! `ai-pipeline loop`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use runecho_audit_loop::{Auditor, AwaitingConsent, Ceilings, Errand, Launch, LoopRun, NO_RUN};
use runecho_session::enter_session;
use runecho_workspace::{Environment, Errands, Project, SessionId, Workspace, now};

use crate::terminal::{self, note, say, say_json, warn};

const MAX_BUDGET: u32 = 1000;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Start a run in this agent session, and print its first instructions
    Start(Start),
    /// Run the loop under `opencode run`, which needs starting again for each iteration
    Drive(Drive),
    /// Show where the live run stands
    Status,
    /// Verify and commit the iteration's work, or revert it if it broke the tests
    Checkpoint,
    /// List what would refuse a declaration, without running the tests (exit 0 clean, 1 refused, 2 no run)
    Lint,
    /// End the live run, and keep its memory
    Cancel,
    /// Report on a run
    Report {
        /// The run's id [default: the live run, else the last]
        id: Option<String>,
    },
    /// Consent to a changed verify command, and to running it and the probes; it needs your own terminal
    Approve,
    /// Print the method and the forms that the agent follows
    Guide,
}

#[derive(clap::Args)]
pub(super) struct Start {
    /// How many iterations [default: 10, or 5 in a hunt], then what to concentrate on
    #[arg(value_name = "[N] FOCUS")]
    words: Vec<String>,
    /// Hunt: fix only High findings, and close on the first audit that finds none
    #[arg(long)]
    highs: bool,
    /// End the run after this long, such as 2h or 90m
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_time: Option<u64>,
    /// End the run after two iterations in a row that take longer than this
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_iteration_time: Option<u64>,
    /// Advise the agent once its context has grown by this much
    #[arg(long, value_name = "TOKENS")]
    max_context_growth: Option<u64>,
    /// Commit uncommitted work as SALVAGE, and end an orphaned run
    #[arg(long)]
    yes: bool,
    /// Commit checkpoints without git's pre-commit and commit-msg hooks
    #[arg(long)]
    skip_commit_hooks: bool,
    /// The session that is to run it [default: the one that runs this command]
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
}

#[derive(clap::Args)]
pub(super) struct Drive {
    /// How many iterations [default: 10, or 5 in a hunt], then what to concentrate on
    #[arg(value_name = "[N] FOCUS")]
    words: Vec<String>,
    /// Hunt: fix only High findings
    #[arg(long)]
    highs: bool,
    /// Commit uncommitted work as SALVAGE, and end an orphaned run
    #[arg(long)]
    yes: bool,
    /// Go on with this session's run instead
    #[arg(long, value_name = "ID", conflicts_with_all = ["words", "highs", "yes"])]
    session: Option<SessionId>,
    /// Flags for `opencode run`
    #[arg(last = true, value_name = "OPENCODE_FLAGS")]
    host_args: Vec<String>,
}

pub(super) fn run(env: &Environment, command: Command, json: bool) -> Result<ExitCode> {
    let mut workspace = Workspace::for_command(env, None)?;
    // An agent may have changed folder since its run began.
    if let Some(project) = workspace.audit_loop_project() {
        workspace = Workspace::in_project(env, project);
    }
    terminal::warn_of_settings(&workspace);
    let (state, project) = (&env.state, &workspace.project().clone());
    let session = match &command {
        Command::Start(start) => start.session.clone().or(env.session_id.clone()),
        Command::Checkpoint if env.session_id.is_some() => env.session_id.clone(),
        _ => runecho_audit_loop::owner_of(state, project),
    };
    let workspace = enter_session(workspace, session);
    let auditor = &Auditor::new(&workspace);
    // Only a hook can write a run's state from there.
    let errands = if env.is_in_sandbox() { env.session_id.as_ref() } else { None };
    let errands = errands.map(|session| Errand::of(project, session));
    match command {
        Command::Start(start) if let Some(errands) = &errands => {
            leave(errands, &Errand::Start(start.into_launch(env)?), json)
        }
        Command::Checkpoint if let Some(errands) = &errands => {
            leave(errands, &Errand::Checkpoint, json)
        }
        Command::Cancel if let Some(errands) = &errands => leave(errands, &Errand::Cancel, json),
        Command::Start(start) => {
            let launched = auditor.start(&start.into_launch(env)?, now())?;
            launched.notes.iter().for_each(note);
            if json { say_json(&launched) } else { say(launched.prompt) }
        }
        Command::Drive(Drive { mut words, highs, yes, session, host_args }) => {
            ensure!(
                !env.is_agent_session,
                "this starts a host of its own; in a session, use `/ai-loop`"
            );
            words.extend(
                [(highs, "--highs"), (yes, "--yes")]
                    .into_iter()
                    .filter(|it| it.0)
                    .map(|it| it.1.to_owned()),
            );
            runecho_host::opencode::drive(env, session.as_ref(), &words.join(" "), &host_args)
        }
        Command::Status => {
            let live = runecho_audit_loop::live_run(state, project, now())?;
            if let Some(live) = live.as_ref().filter(|live| live.is_orphaned) {
                warn(format_args!(
                    "its session has ended; resume session {} to go on",
                    live.session_id
                ));
            }
            show(live.as_ref(), json)
        }
        Command::Checkpoint => {
            let checkpoint = auditor.checkpoint()?;
            show(Some(&checkpoint), json)?;
            return Ok(u8::from(!checkpoint.problems.is_empty()).into());
        }
        Command::Lint => return lint(auditor, json),
        Command::Cancel => show(auditor.cancel(now())?.as_ref(), json),
        Command::Report { id } => show(Some(&report(auditor, project, id.as_deref())?), json),
        Command::Approve => approve(env, auditor),
        Command::Guide => say(runecho_audit_loop::GUIDE.trim_end()),
    }
    .map(|()| ExitCode::SUCCESS)
}

impl Start {
    fn into_launch(mut self, env: &Environment) -> Result<Launch> {
        let is_own =
            self.session.is_none() || env.session_id.is_none() || self.session == env.session_id;
        ensure!(is_own, "an agent session can start only a run of its own; leave out `--session`");
        let is_number =
            |word: &String| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
        let budget = self.words.first().is_some_and(is_number).then(|| {
            let budget =
                self.words.remove(0).parse().ok().filter(|it| (1..=MAX_BUDGET).contains(it));
            budget.with_context(|| format!("a run has 1 to {MAX_BUDGET} iterations"))
        });
        Ok(Launch {
            budget: budget.transpose()?,
            is_hunt: self.highs,
            focus: Some(self.words.join(" ")),
            ceilings: Ceilings {
                total_seconds: self.max_time,
                iteration_seconds: self.max_iteration_time,
                growth_tokens: self.max_context_growth,
            },
            has_consent: self.yes,
            skips_commit_hooks: self.skip_commit_hooks,
        })
    }
}

fn leave(errands: &Errands<'_>, errand: &Errand, json: bool) -> Result<()> {
    errands.leave(errand)?;
    if json {
        return say_json(&serde_json::json!({"deferred": true}));
    }
    say("This is the host's sandbox, so RunEcho does it as this call ends. Its answer follows.")
}

fn show(value: Option<&(impl serde::Serialize + std::fmt::Display)>, json: bool) -> Result<()> {
    match value {
        _ if json => say_json(&value),
        Some(value) => say(value),
        None => say(NO_RUN),
    }
}

fn lint(auditor: &Auditor<'_>, json: bool) -> Result<ExitCode> {
    let lint = auditor.lint()?;
    lint.iter().flat_map(|lint| &lint.warnings).for_each(warn);
    match &lint {
        _ if json => say_json(&lint),
        None => say(NO_RUN),
        Some(lint) if lint.refusals.is_empty() => {
            say("Nothing refuses a declaration, if the verify command passes.")
        }
        Some(lint) => {
            say(lint.refusals.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
        }
    }?;
    Ok(lint.map_or(2, |lint| u8::from(!lint.refusals.is_empty())).into())
}

fn report(auditor: &Auditor<'_>, project: &Project, id: Option<&str>) -> Result<LoopRun> {
    let mut runs = runecho_audit_loop::past_runs(project)?;
    runs.extend(auditor.report(now())?);
    runs.into_iter().rfind(|run| id.is_none_or(|id| run.id == id)).with_context(|| match id {
        Some(id) => format!("there is no run `{id}`; `ai-provenance runs` lists them"),
        None => "this project has had no run; `/ai-loop` starts one".to_owned(),
    })
}

fn approve(env: &Environment, auditor: &Auditor<'_>) -> Result<()> {
    let approvals = auditor.approvals()?;
    let AwaitingConsent { change, commands } = &approvals;
    if change.is_none() && commands.is_empty() {
        return say("Nothing in the loop waits for approval.");
    }
    // Shown whole and escaped, so that nothing in a command can hide.
    if let Some((old, new)) = change {
        say(format_args!(
            "The verify command was:\n  {}\nand is to be:\n  {}",
            old.escape_debug(),
            new.escape_debug()
        ))?;
    }
    if !commands.is_empty() {
        say("The loop wants to run, unattended:")?;
        commands
            .iter()
            .try_for_each(|command| say(format_args!("  {}", command.escape_debug())))?;
    }
    terminal::require_person(env, "ai-pipeline loop approve")?;
    terminal::confirm("Approve this?")?;
    auditor.approve(&approvals)?;
    say("Approved.")
}

fn seconds(text: &str) -> Result<u64> {
    let seconds =
        text.parse::<jiff::SignedDuration>().ok().and_then(|it| it.as_secs().try_into().ok());
    seconds.filter(|seconds| *seconds > 0).context("give a time such as 90s, 30m or 1h30m")
}
