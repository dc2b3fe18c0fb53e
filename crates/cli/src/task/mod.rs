//! `ai-task`.

mod args;
mod drift;
mod github;
mod planning;
mod show;
mod workflow;

use std::process::ExitCode;

use anyhow::{Context, Result};
use runecho_contract::{Contract, Synced, active_task};
use runecho_hook::Transcripts;
use runecho_privacy::{printable, redact};
use runecho_session::Transcript;
use runecho_task::{Ledger, Status};
use runecho_workflow::{Proof, Worker};
use runecho_workspace::layout;

use self::args::Command;
use crate::flags;
use crate::terminal::{self, note, say, say_json};

pub(crate) use self::args::Cli;

pub fn main() -> ExitCode {
    let cli: Cli = flags::parse(2);
    terminal::run(|env| {
        let project = &env.project(cli.command.root())?;
        let settings = &terminal::load_config(env, Some(project)).settings;
        let named =
            cli.session.as_deref().filter(|id| !id.is_empty()).map(str::parse).transpose()?;
        let session = named.as_ref().or(env.session_id.as_ref());
        // Only the running session's own calls show what the host permits.
        let path = env.session_id.as_ref().and_then(|id| Transcripts::locate(env, id));
        let transcript = path.as_deref().map(|path| Transcript { path, format: &Transcripts });
        let worker = Worker { env, project, settings, session, transcript };
        // Nobody reads what a detached job prints.
        let is_detached = matches!(
            cli.command,
            Command::Github(github::Command::Sync { checkpoint: Some(_), .. })
        );
        let outcome = run(&worker, cli.command, cli.json);
        if !is_detached {
            terminal::tell_ledger_news(env, project);
        }
        outcome
    })
}

fn run(worker: &Worker<'_>, command: Command, json: bool) -> Result<ExitCode> {
    let project = worker.project;
    let (verb, task) = match command {
        Command::Add { title, fields } => {
            ("Added", worker.add(fields.into_change(Some(title.join(" "))))?)
        }
        Command::Edit { id, title, fields } => {
            ("Edited", worker.edit(&id, fields.into_change(title))?)
        }
        Command::Remove { id } => ("Removed", worker.remove(&id)?),
        Command::Update { id, status, force } => {
            let status =
                Status::named(&status).context("a status is `pending`, `in-progress` or `done`")?;
            let task = worker.set_status(
                &id,
                status,
                if force { Proof::Waived } else { Proof::Required },
            )?;
            return show::one(Some(&task), json);
        }
        Command::Claim { id } => return show::one(worker.claim(id.as_deref())?.as_ref(), json),
        Command::Next => return show::one(Ledger::read(project)?.ready().next(), json),
        Command::List { status } => {
            return show::list(&Ledger::read(project)?, status.as_deref(), json);
        }
        Command::Show { id } => {
            return show::details(project, Ledger::read(project)?.get(&id)?, json);
        }
        Command::Contract { task_id, .. } => {
            return write_contract(worker, task_id.as_deref(), json);
        }
        Command::DriftCheck { .. } => return drift::check(worker, json),
        Command::Replan { id, .. } => return drift::replan(project, &id, json),
        Command::Planning(command) => return planning::run(worker, command, json),
        Command::Workflow(command) => return workflow::run(worker, command, json),
        Command::Github(command) => return github::run(worker, command, json),
        Command::Sync { quiet } => return sync(worker, quiet, json),
        Command::Verify { id, .. } => return verify(worker, &id, json),
    };
    if json {
        say_json(&task)
    } else {
        say(printable(&format!("{verb} task #{}: {}", task.id, task.title)))
    }?;
    Ok(ExitCode::SUCCESS)
}

fn write_contract(worker: &Worker<'_>, id: Option<&str>, json: bool) -> Result<ExitCode> {
    let ledger = Ledger::read(worker.project)?;

    let task = match id.filter(|id| !id.is_empty()) {
        Some(id) => ledger.get(id)?,
        None => active_task(&ledger, &worker.bindings()?, None)
            .or_else(|| ledger.ready().next())
            .context("no task is open; add one with `ai-task add`")?,
    };
    Contract::write(worker.project, task)?;
    if json {
        return show::one(Some(task), json);
    }
    say(format_args!(
        "Wrote {} for {task}",
        worker.project.state().path(layout::CONTRACT).display()
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn sync(worker: &Worker<'_>, quiet: bool, json: bool) -> Result<ExitCode> {
    Ledger::save_if_merged(worker.project)?;
    let synced = Contract::read(worker.project)?
        .map(|contract| contract.sync(worker.project))
        .transpose()?;
    match synced {
        _ if quiet => {}
        Some(Synced::Found(task) | Synced::Added(task)) if json => say_json(&task)?,
        _ if json => say_json(&())?,
        None => say("There is no contract.")?,
        Some(Synced::Gone) => say("The contract's task has been removed.")?,
        Some(Synced::Found(task)) => say(format_args!("The contract is for {task}"))?,
        Some(Synced::Added(task)) => {
            say(printable(&format!("Added task #{}: {}", task.id, task.title)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn verify(worker: &Worker<'_>, id: &str, json: bool) -> Result<ExitCode> {
    let task = worker.current(id)?;
    let Some(command) = task.verify_command() else {
        note(format_args!(
            "Task {id} has no verify command; give it one with `ai-task edit {id} --verify`"
        ));
        return Ok(ExitCode::from(2));
    };
    note(format_args!("$ {}", printable(&redact(command))));
    let result = worker.verify(&task)?;
    if json {
        say_json(&result)?;
    }
    if !result.passed {
        anyhow::bail!("task {id}: {}", worker.describe_failure(&result));
    }
    note("Passed.");
    Ok(ExitCode::SUCCESS)
}
